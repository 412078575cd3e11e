//! The masses of intervals.

use std::f64::consts::LN_2;

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::Error;
use chainrules_core::tangent::flatten;
use measure_base::constraints::{Interval, Lower, OffsetMultiplier, Upper};
use measure_base::*;

use crate::assert_close;

const INF: f64 = f64::INFINITY;

/// `smf` has the density for its slope, its differences are the masses, and `invsmf` inverts it.
#[track_caller]
fn check(measure: impl Cumulative<Scalar = f64>, [a, b]: [f64; 2], range: [f64; 2]) {
    let (mass, slope) = try_value_and_gradient(|x: Var<f64>| Ok(measure.smf(x)), &a).unwrap();
    let back = try_value_and_gradient(|mass: Var<f64>| measure.invsmf(mass), &mass).unwrap();
    assert_close(
        &[slope.ln(), back.0, back.1 * slope],
        &[measure.logdensityof(a), a, 1.0],
    );
    assert_close(
        &[
            measure.mass_between(a, b),
            measure.mass_between(b, a),
            measure.mass_between(-INF, INF),
        ],
        &[measure.smf(b) - mass, 0.0, range[1] - range[0]],
    );
    assert_close(&[measure.smf(-INF), measure.smf(INF)], &range);
    assert!(measure.smf(f64::NAN).is_nan() && measure.invsmf(f64::NAN).is_err());
    assert!(range[1] == INF || measure.invsmf(range[1] + 0.1).is_err());
}

#[test]
fn each_measure_agrees_with_its_density() -> Result<(), Error> {
    check(Lebesgue::REALS, [-2.0, 3.0], [-INF, INF]);
    check(Lebesgue::on(1.0, 4.0)?, [2.0, 9.0], [0.0, 3.0]);
    check(StdUniform, [0.25, 3.0], [0.0, 1.0]);
    check(StdExponential, [0.5, 3.0], [0.0, 1.0]);
    check(weighted(LN_2, StdLogistic)?, [-0.5, 3.0], [0.0, 2.0]);
    check(half(StdNormal), [0.5, 3.0], [0.0, 1.0]);
    check(
        pushfwd(Lower::new(1.0)?, StdNormal)?,
        [1.5, 3.0],
        [0.0, 1.0],
    );
    check(
        pushfwd(Interval::new(1.0, 2.0)?, StdLogistic)?,
        [1.2, 3.0],
        [0.0, 1.0],
    );
    // These two fall.
    check(
        pushfwd(Upper::new(1.0)?, weighted(LN_2, StdNormal)?)?,
        [-0.5, 3.0],
        [0.0, 2.0],
    );
    check(
        pushfwd(OffsetMultiplier::new(1.0, -2.0)?, StdExponential)?,
        [-3.0, 0.5],
        [0.0, 1.0],
    );
    Ok(())
}

#[test]
fn an_interval_has_its_right_end_and_not_its_left() -> Result<(), Error> {
    let (dice, spike) = (Counting::on(0.5, 6.0)?, Dirac(2.0));
    assert_close(
        &[
            dice.smf(-3.0),
            dice.smf(2.5),
            dice.smf(9.0),
            dice.mass_between(2.0, 4.0),
        ],
        &[0.0, 2.0, 6.0, 2.0],
    );
    assert_close(
        &[
            dice.invsmf(0.0)?,
            dice.invsmf(2.0)?,
            dice.invsmf(2.5)?,
            Counting::INTEGERS.invsmf(-2.5)?,
        ],
        &[1.0, 2.0, 3.0, -2.0],
    );
    assert_close(
        &[
            spike.mass_between(1.0, 2.0),
            spike.mass_between(2.0, 3.0),
            spike.invsmf(0.5)?,
        ],
        &[1.0, 0.0, 2.0],
    );
    Ok(())
}

#[test]
fn far_and_thin_intervals_keep_their_digits() -> Result<(), Error> {
    let width = 2.0_f64.powi(-40);
    assert_close(
        &[
            StdNormal.ln_mass_between(40.0, INF),
            half(StdLogistic).mass_between(-1.0, width),
            StdUniform.mass_between(2.0, 3.0),
        ],
        &[-804.608442013754, width / 2.0, 0.0],
    );
    let at_an_empty_interval =
        try_value_and_gradient(|b: Var<f64>| Ok(StdLogistic.mass_between(0.0, b)), &0.0)?;
    assert_close(&flatten(&at_an_empty_interval), &[0.0, 0.25]);
    Ok(())
}
