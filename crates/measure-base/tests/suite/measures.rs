//! Densities, masses and draws of the combinators.

use std::f64::consts::{LN_2, TAU};

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::tangent::flatten;
use chainrules_core::{Error, Point, Real, bundle};
use measure_base::constraints::{Lower, Simplex};
use measure_base::*;
use ndarray::array;
use rand::distr::Distribution;
use rand::{SeedableRng, rngs::StdRng};

use crate::assert_close;

const INF: f64 = f64::INFINITY;

/// The log density at `x`, after checking that it is the measure's own link plus that of its base.
#[track_caller]
fn at(
    measure: impl Measure<Variate = Point, Scalar = f64, Base: Measure<Scalar = f64>>,
    x: f64,
) -> f64 {
    assert_close(
        &[measure.logdensity_def(x) + measure.base_measure().logdensityof(x)],
        &[measure.logdensityof(x)],
    );
    measure.logdensityof(x)
}

#[test]
fn densities_are_sums_of_links() -> Result<(), Error> {
    let normal = |x: f64| -0.5 * (x * x + TAU.ln());
    assert_close(
        &[
            StdNormal.logdensity_def(3.0),
            at(StdNormal, 3.0),
            at(StdLogistic, -800.0),
        ],
        &[-4.5, normal(3.0), -800.0],
    );
    assert_close(
        &[
            at(half(StdNormal), 3.0),
            at(weighted(0.5, weighted(1.0, StdExponential)?)?, 3.0),
        ],
        &[normal(3.0) + LN_2, -1.5],
    );
    assert_close(
        &[
            at(superpose(StdNormal, StdNormal), 3.0),
            at(with_density(|x: f64| x, StdNormal), 3.0),
        ],
        &[normal(3.0) + LN_2, normal(3.0) + 3.0],
    );
    let spiked = spike_mixture(StdNormal, 0.25)?;
    assert_close(
        &[at(spiked, 0.0), at(spiked, 3.0)],
        &[0.75_f64.ln(), normal(3.0) + 0.25_f64.ln()],
    );
    assert_close(
        &[at(pushfwd(Lower::new(1.0)?, StdNormal)?, 3.0)],
        &[normal(LN_2) - LN_2],
    );
    assert_eq!(
        [
            at(Dirac(2.0), 2.0),
            at(Counting::INTEGERS, -3.0),
            at(pushfwd(Lower::new(0.0)?, Dirac(0.0))?, 1.0)
        ],
        [0.0; 3]
    );

    let outside = [
        half(StdNormal).logdensityof(-1.0),
        Dirac(2.0).logdensityof(1.0),
        Counting::INTEGERS.logdensityof(0.5),
        Lebesgue::on(0.0, 1.0)?.logdensityof(2.0),
        pushfwd(Lower::new(1.0)?, StdNormal)?.logdensityof(0.0),
        pushfwd(Lower::new(1.0)?, StdNormal)?.logdensityof(1.0),
        joint((StdNormal, StdUniform)).logdensityof((0.0, 2.0)),
    ];
    assert!(outside == [-INF; 7] && StdNormal.logdensityof(f64::NAN).is_nan());
    Ok(())
}

#[test]
fn relative_densities_compare_supports_and_dimensions() -> Result<(), Error> {
    let rel = |x| StdUniform.logdensity_rel(&restrict(|x| x > 0.25, StdExponential), x);
    assert!([rel(0.5)?, rel(2.0)?, rel(0.1)?] == [0.5, -INF, INF] && rel(-1.0)?.is_nan());
    assert_eq!(
        [
            Lebesgue::REALS.logdensity_rel(&Counting::INTEGERS, 1.0)?,
            Dirac(1.0).logdensity_rel(&StdNormal, 1.0)?
        ],
        [-INF, INF]
    );
    let (flat, atoms) = (Lebesgue::REALS, Counting::INTEGERS);
    assert!(
        joint((flat, atoms))
            .logdensity_rel(&joint((atoms, flat)), (1.0, 1.0))
            .is_err()
    );
    let on_simplex = pushfwd(Simplex(2), power(StdNormal, 1))?;
    assert_eq!(
        on_simplex.logdensity_rel(&power(flat, 2), &[0.5, 0.5])?,
        INF
    );
    Ok(())
}

#[test]
fn masses_and_degrees_of_freedom_combine() -> Result<(), Error> {
    let twice = weighted(LN_2, StdNormal)?;
    let masses = [
        power(twice, (2, 3)).mass(),
        power(twice, 0).mass(),
        superpose(twice, Counting::on(0.5, 3.0)?).mass(),
        joint((twice, Lebesgue::on(1.0, 4.0)?)).mass(),
    ];
    assert_close(
        &masses.map(|mass| mass.value().unwrap()),
        &[64.0, 1.0, 5.0, 6.0],
    );
    let positive = |x| x > 0.0;
    assert_eq!(
        [
            restrict(positive, twice).mass(),
            restrict(positive, Lebesgue::REALS).mass()
        ],
        [Mass::Finite, Mass::Unknown]
    );
    let dofs = [
        power(twice, (2, 3)).dof(),
        joint((twice, Dirac(1.0))).dof(),
        Counting::INTEGERS.dof(),
        pushfwd(Simplex(4), power(twice, 3))?.dof(),
    ];
    assert_eq!(dofs, [Some(6), Some(1), None, Some(3)]);
    Ok(())
}

#[test]
fn densities_are_differentiable_in_points_parameters_and_captures() -> Result<(), Error> {
    let f = |(w, c, x, v): (Var<f64>, Var<f64>, Var<f64>, _)| {
        let tilted = with_density(move |x: Var<f64>| c * x, weighted(w, StdExponential)?);
        Ok(joint((tilted, power(weighted(w, StdExponential)?, 2))).logdensityof(bundle((x, v))))
    };
    let got = try_value_and_gradient(f, (&0.5, &3.0, &2.0, &array![1.0, 4.0]))?;
    assert_close(&flatten(&got), &[0.5, 3.0, 2.0, 2.0, -1.0, -1.0]);
    let shifted = try_value_and_gradient(
        |a| Ok(pushfwd(Lower::new(a)?, StdExponential)?.logdensityof(3.0)),
        &1.0,
    )?;
    assert_close(&flatten(&shifted), &[-2.0 * LN_2, 1.0]);
    Ok(())
}

#[test]
fn transports_invert_compose_and_refuse() -> Result<(), Error> {
    let (first, second) = (
        transport_to(StdLogistic, StdUniform)?,
        transport_to(StdExponential, StdLogistic)?,
    );
    let (y, log_jacobian) = first.then(second)?.with_log_jacobian(0.75)?;
    assert_close(
        &[first.apply(0.75)?, y, log_jacobian],
        &[3.0_f64.ln(), 2.0 * LN_2, 2.0 * LN_2],
    );
    let [one, other] = [0.0, 1.0].map(|ln_weight| weighted(ln_weight, StdNormal).unwrap());
    assert!(
        transport_to(one, StdUniform)?
            .then(transport_to(StdUniform, other)?)
            .is_err()
    );
    assert!(matches!(
        first.apply(1.5),
        Err(Error::OutsideSupport { .. })
    ));

    let parts = joint((
        half(StdLogistic),
        Dirac(7.0),
        pushfwd(Lower::new(1.0)?, StdNormal)?,
    ));
    let flatten = transport_to_power(StdUniform, parts)?;
    assert_close(
        &flatten.apply((3.0_f64.ln(), 7.0, 2.0))?.to_vec(),
        &[0.5, 0.5],
    );
    let (a, b, c) = flatten.inverse().apply(&[0.5, 0.5])?;
    assert_close(&[a, b, c], &[3.0_f64.ln(), 7.0, 2.0]);
    assert!(matches!(
        flatten.inverse().apply(&[0.5]),
        Err(Error::ShapeMismatch { .. })
    ));
    Ok(())
}

#[test]
fn draws_follow_their_measures() -> Result<(), Error> {
    #[track_caller]
    fn check(draws: impl Distribution<f64>, cdf: impl Fn(f64) -> f64) {
        let draws = Vec::from_iter(draws.sample_iter(StdRng::seed_from_u64(3)).take(10_000));
        for x in [-1.0, -0.01, 0.0, 0.3, 0.8, 2.0] {
            let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / 1e4;
            assert!(
                (share - cdf(x)).abs() < 0.025,
                "a share of {share} is at most {x}"
            );
        }
    }
    let (uniform, exponential) = (
        |x: f64| x.clamp(0.0, 1.0),
        |x: f64| 1.0 - (-x.max(0.0)).exp(),
    );
    check(StdUniform, uniform);
    check(StdLogistic, f64::logistic);
    check(half(StdNormal), |x| (2.0 * x.normal_cdf() - 1.0).max(0.0));
    check(
        superpose(weighted(3.0_f64.ln(), StdUniform)?, StdExponential),
        |x| 0.75 * uniform(x) + 0.25 * exponential(x),
    );
    check(spike_mixture(StdNormal, 0.25)?, |x| {
        0.25 * x.normal_cdf() + 0.75 * f64::from(x >= 0.0)
    });
    check(pushfwd(Lower::new(0.0)?, StdNormal)?, |x| {
        x.max(0.0).ln().normal_cdf()
    });
    check(
        bind(StdNormal, |mean: f64| StdNormal.map(move |z| mean + z)),
        |x| (x / 2.0_f64.sqrt()).normal_cdf(),
    );
    check(
        joint((power(StdExponential, 2), Dirac(0.0))).map(|(v, zero)| v[0].min(v[1]) + zero),
        |x| exponential(2.0 * x),
    );
    Ok(())
}

#[test]
#[should_panic(expected = "logdensityof: the shapes [2] and [3] do not match")]
fn a_variate_of_the_wrong_shape_panics() {
    power(StdNormal, 2).logdensityof(&[0.0; 3]);
}
