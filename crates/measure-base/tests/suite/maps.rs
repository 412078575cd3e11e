//! Maps of the user's own, the roots of their images, and single precision.

use std::f64::consts::LN_2;

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::Error;
use chainrules_core::tangent::flatten;
use measure_base::constraints::{Lower, Simplex, UnitVector};
use measure_base::*;
use ndarray::{Array1, array};
use rand::distr::Distribution;
use rand::{SeedableRng, rngs::StdRng};

use crate::assert_close;

#[test]
fn closures_may_capture_tracked_values() -> Result<(), Error> {
    // Each element is normal with the standard deviation s.
    let f = |s: Var<f64>| {
        let stretch = transform(
            2,
            move |z: Var<Array1<f64>>| (z * s, 2.0 * chainrules_core::num_traits::Float::ln(s)),
            move |x| x / s,
        );
        Ok(pushfwd(stretch, power(StdNormal, 2))?.logdensityof(&[2.0, 0.0]))
    };
    let want = [-0.5 - 2.0 * LN_2 - std::f64::consts::TAU.ln(), -0.5];
    assert_close(&flatten(&try_value_and_gradient(f, &2.0)?), &want);

    let exp = transform((), |x: f64| (x.exp(), x), f64::ln);
    assert_eq!(
        pushfwd(exp.clone(), StdNormal)?.logdensityof(-1.0),
        f64::NEG_INFINITY
    );
    assert!(
        exp.inverse()
            .apply(-1.0)
            .is_err_and(|error| error.is_rejection())
    );
    let shrinks = transform(2, |x: Array1<f64>| (array![x[0]], 0.0), |y| y);
    assert!(
        shrinks
            .apply(&[1.0, 2.0])
            .unwrap_err()
            .to_string()
            .contains("[2] and [1]")
    );
    Ok(())
}

#[test]
fn an_affine_map_has_slopes_in_its_parameters() -> Result<(), Error> {
    let f = |matrix| {
        Ok(pushfwd(
            AffineMap::new(&[1.0, 0.0], matrix)?,
            power(StdExponential, 2),
        )?
        .logdensityof(&[3.0, 4.0]))
    };
    // The point before the map is (1, 1). The gradient is A⁻ᵀ (1 zᵀ − I).
    let got = try_value_and_gradient(f, &array![[2.0, 0.0], [0.0, 4.0]])?;
    assert_close(&flatten(&got), &[-2.0 - 3.0 * LN_2, 0.0, 0.5, 0.25, 0.0]);
    let singular = AffineMap::new(&[0.0; 2], &array![[1.0, 2.0], [2.0, 4.0]]);
    assert!(
        singular
            .unwrap_err()
            .to_string()
            .starts_with("AffineMap: the matrix is singular")
    );
    Ok(())
}

#[test]
fn against_its_root_an_image_has_no_jacobian() -> Result<(), Error> {
    let log_normal = pushfwd(Lower::new(0.0)?, StdNormal)?;
    let (root, want) = (log_normal.root_measure(), StdNormal.logdensityof(LN_2));
    assert_close(
        &[
            log_normal.logdensity_without_jacobian(2.0),
            log_normal.logdensity_rel(&root, 2.0)?,
            root.logdensityof(2.0),
        ],
        &[want, want, -LN_2],
    );
    assert_eq!(
        log_normal.logdensity_without_jacobian(-1.0),
        f64::NEG_INFINITY
    );
    assert!(pushfwd(UnitVector(2), power(StdNormal, 2)).is_err());
    Ok(())
}

#[test]
fn a_tuple_may_be_borrowed() {
    let (pair, point) = (
        joint((StdUniform, power(StdExponential, 2))),
        (0.5, array![1.0, 2.0]),
    );
    assert!(pair.insupport(&point) && pair.logdensityof(&point) == -3.0);
}

#[test]
fn single_precision_goes_through_the_combinators() -> Result<(), Error> {
    macro_rules! all {
        ($T:ty, $precision:expr) => {{
            let (normal, exponential) = ($precision(StdNormal), $precision(StdExponential));
            let f = |x: Var<$T>| {
                let sum = superpose(weighted(x, normal)?, half(normal));
                let image = pushfwd(Lower::new(-x)?, normal)?;
                let shares = $precision(Simplex(2)).apply(array![x])?;
                Ok(sum.logdensityof(x)
                    + spike_mixture(exponential, x)?.logdensityof(x)
                    + image.logdensityof(x)
                    + image.smf(x)
                    + joint((normal, exponential)).logdensityof((x, x))
                    + power(exponential, 2).logdensityof(shares * shares)
                    + transport_to(exponential, normal)?.apply(x)?)
            };
            let (y, slope) = try_value_and_gradient(f, &(0.25 as $T))?;
            [y, slope].map(f64::from)
        }};
    }
    let (single, double) = (
        all!(f32, single_precision),
        all!(f64, std::convert::identity),
    );
    assert!(
        single
            .iter()
            .zip(double)
            .all(|(got, want)| (got / want - 1.0).abs() < 1e-5),
        "{single:?} {double:?}"
    );
    let draw: f32 = single_precision(StdExponential).sample(&mut StdRng::seed_from_u64(1));
    assert!(draw > 0.0);
    Ok(())
}
