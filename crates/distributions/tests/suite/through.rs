//! Any generic function of a vector as a rule, so that the rule tests can check it through both engines.

use autodiff_tape::{Var, pullback};
use chainrules_core::*;
use chainrules_test::Checker;
use ndarray::Array1;

#[derive(Clone, Copy)]
pub(crate) struct Through {
    pub(crate) forward: fn(&[Dual<f64>]) -> Result<Vec<Dual<f64>>, Error>,
    pub(crate) reverse: fn(&[Var<f64>]) -> Result<Vec<Var<f64>>, Error>,
    pub(crate) twice: fn(&[Dual<Dual<f64>>]) -> Result<Vec<Dual<Dual<f64>>>, Error>,
}

/// The [`Through`] of a function `fn<S>(&[S]) -> Result<Vec<S>, Error>`.
macro_rules! through {
    ($f:expr) => {
        $crate::through::Through {
            forward: $f,
            reverse: $f,
            twice: $f,
        }
    };
}
pub(crate) use through;

fn duals<T: Real>(x: impl IntoIterator<Item = T>, dx: &[f64]) -> Vec<Dual<T>> {
    x.into_iter()
        .zip(dx)
        .map(|(x, &dx)| Dual::new(x, [T::from_constant(dx)]))
        .collect()
}

impl Rule1<Array1<f64>> for Through {
    type Output = Array1<f64>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Array1<f64>>,
    ) -> Result<(Array1<f64>, impl Pullback1<Array1<f64>, Array1<f64>>), Infallible> {
        let (y, back) = pullback(
            |x: Var<Array1<f64>>| Array1::from((self.reverse)(&x.to_vec()).unwrap()),
            x.view(),
        );
        Ok((y, move |dy: &Array1<f64>, dx: Sink<Array1<f64>>| {
            dx.add(back.call(dy))
        }))
    }

    fn frule(
        self,
        x: Input<Array1<f64>>,
    ) -> Result<(Array1<f64>, impl Pushforward1<Array1<f64>, Array1<f64>>), Infallible> {
        let zeros = Array1::zeros(x.len());
        let along = move |dx: &Array1<f64>| {
            Array1::from((self.forward)(&duals(x.to_vec(), &dx.to_vec())).unwrap())
        };
        Ok((
            along(&zeros).mapv(Dual::value),
            move |dx: Option<&Array1<f64>>| along(dx.unwrap_or(&zeros)).mapv(|y| y.tangents()[0]),
        ))
    }
}

impl Through {
    /// Runs the rule tests, and compares a mixed second derivative with differences of the first.
    #[track_caller]
    pub(crate) fn check(self, name: &str, x: &[f64]) {
        let (checker, point) = (Checker::new().tolerance(1e-8), Array1::from(x.to_vec()));
        if let Err(mismatch) = checker
            .rrule(self, (&point,))
            .and_then(|()| checker.frule(self, (&point,)))
        {
            panic!("{name}: {mismatch}");
        }
        const STEP: f64 = 1e-5;
        let [u, v] = [1.0, 2.5]
            .map(|phase| Vec::from_iter((0..x.len()).map(|i| (phase * (i + 1) as f64).sin())));
        let slopes =
            |h: f64| (self.forward)(&duals(x.iter().zip(&v).map(|(x, v)| x + h * v), &u)).unwrap();
        let second = (self.twice)(&duals(duals(x.to_vec(), &v), &u)).unwrap();
        for (i, ((got, after), before)) in second
            .iter()
            .zip(slopes(STEP))
            .zip(slopes(-STEP))
            .enumerate()
        {
            let (got, want) = (
                got.tangents()[0].tangents()[0],
                (after.tangents()[0] - before.tangents()[0]) / (2.0 * STEP),
            );
            assert!(
                (got - want).abs() < 1e-5 * want.abs().max(1.0),
                "{name}: second derivative {i} is {got}, not {want}"
            );
        }
    }
}
