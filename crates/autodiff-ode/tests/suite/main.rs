//! Differential equations, through the facade.

mod equations;
mod events;
mod failures;
mod models;
mod references;
mod shapes;

use autodiff::ode::{Method, Sensitivity};
use autodiff::prelude::*;

type Vector = Var<Array1<f64>>;

const METHODS: [Method; 3] = [Method::Explicit, Method::Bdf, Method::Sdirk];
const SENSITIVITIES: [Sensitivity; 2] = [Sensitivity::Forward, Sensitivity::Adjoint];
const RTOL: f64 = 1e-7;

#[track_caller]
fn assert_near(
    got: impl IntoIterator<Item = f64>,
    want: impl IntoIterator<Item = f64>,
    what: &str,
) {
    let (got, want) = (Vec::from_iter(got), Vec::from_iter(want));
    let size = want.iter().fold(1.0, |size: f64, x| size.max(x.abs()));
    let is_near = got.len() == want.len()
        && got
            .iter()
            .zip(&want)
            .all(|(a, b)| (a - b).abs() <= 100.0 * RTOL * size);
    assert!(is_near, "{what}: {got:?}, not {want:?}");
}

/// Asserts that `solved` has the value and the Jacobian of `exact` at `x`, by each of the `methods` and both sensitivities.
#[track_caller]
fn agrees<U: autodiff::Tracked<Scalar = f64>, P: autodiff::Tracked<Scalar = f64>>(
    (ode, methods): (&Ode<U, P>, &[Method]),
    x: &[f64],
    solved: impl Fn(&Ode<U, P>, Vector) -> Result<Vector, Error>,
    exact: impl Fn(Vector) -> Vector,
) {
    let rows = |f: &dyn Fn(Vector) -> Result<Vector, Error>| {
        let (y, pullback) = try_pullback(f, x)?;
        let row = |i| pullback.try_call(&Array1::from_shape_fn(y.len(), |k| f64::from(k == i)));
        Ok::<_, Error>(((0..y.len()).map(row).collect::<Result<Vec<_>, _>>()?, y))
    };
    let (want_rows, want) = rows(&|x| Ok(exact(x))).unwrap();
    for (&method, sensitivity) in methods
        .iter()
        .flat_map(|method| SENSITIVITIES.map(|each| (method, each)))
    {
        let (ode, what) = (
            ode.clone()
                .rtol(RTOL)
                .method(method)
                .sensitivity(sensitivity),
            format!("{method:?}, {sensitivity:?}"),
        );
        let (got_rows, got) =
            rows(&|x| solved(&ode, x)).unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_near(got, want.clone(), &what);
        for (i, (got, want)) in got_rows.into_iter().zip(&want_rows).enumerate() {
            assert_near(got, want.clone(), &format!("{what}, row {i}"));
        }
    }
}
