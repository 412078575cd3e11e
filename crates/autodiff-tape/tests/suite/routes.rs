//! An answer does not depend on the length of a vector or on the mode, at extremes either.

use crate::prelude::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

#[derive(Clone, Copy, Debug)]
enum Step {
    Times(f64),
    Exp,
    Ln,
    Sqrt,
    Square,
}

macro_rules! run {
    ($steps:expr, $x:expr, $number:expr) => {
        $steps.iter().fold($x, |x, step| match *step {
            Step::Times(factor) => x * $number(factor),
            Step::Exp => x.exp(),
            Step::Ln => x.ln(),
            Step::Sqrt => x.sqrt(),
            Step::Square => x * x,
        })
    };
}

/// ln |slope| of each step, unless a value or a partial is out of ±`range` in its logarithm, or is ill-conditioned.
fn ln_partials(steps: &[Step], mut x: f64, range: f64) -> Option<Vec<f64>> {
    let each = steps.iter().map(|&step| {
        let (y, partial) = value_and_gradient(|x| run!([step], x, f64::from), &x);
        let is_tame =
            (partial * x / y).abs() < 1e3 && [y, partial].iter().all(|y| y.ln().abs() < range);
        x = y;
        is_tame.then_some(partial.ln())
    });
    each.collect()
}

/// Random chains whose slope is known from logarithms. Each mode must find it if what that mode carries is in range.
macro_rules! chains {
    ($name:ident, $T:ty, $range:expr, $tolerance:expr) => {
        #[test]
        fn $name() {
            let (mut rng, mut beyond_forward, number) =
                (StdRng::seed_from_u64(0), 0, |x: f64| x as $T);
            for _ in 0..3000 {
                let size =
                    |rng: &mut StdRng| number((rng.random_range(-1.0..1.0) * $range).exp()) as f64;
                let x = size(&mut rng);
                let steps: [Step; 4] = std::array::from_fn(|_| {
                    let factor = Step::Times(size(&mut rng));
                    [
                        factor,
                        factor,
                        Step::Exp,
                        Step::Ln,
                        Step::Sqrt,
                        Step::Square,
                    ][rng.random_range(0..6)]
                });
                let Some(partials) = ln_partials(&steps, x, $range) else {
                    continue;
                };
                let fits = |partials: &[f64]| partials.iter().sum::<f64>().abs() < $range;
                let (forwards, backwards) = (
                    (1..=4).all(|k| fits(&partials[..k])),
                    (0..4).all(|k| fits(&partials[k..])),
                );
                let (x, want) = (
                    number(x),
                    [
                        run!(steps, x, f64::from),
                        partials.iter().sum::<f64>().exp(),
                    ],
                );
                let mut answers = Vec::new();
                if backwards {
                    answers.push(value_and_gradient(|x| run!(steps, x, number), &x));
                    for len in [1, 16, 17, 40] {
                        let (y, slopes) = value_and_gradient(
                            |x| run!(steps, x, number).at(len - 1),
                            &Array1::from_elem(len, x),
                        );
                        answers.push((y, slopes[len - 1]));
                    }
                    beyond_forward += usize::from(!forwards);
                }
                if forwards {
                    answers.push(pushforward(|x| run!(steps, x, number), &x, &1.0));
                }
                for (y, slope) in answers {
                    let errors = [y as f64 / want[0] - 1.0, slope as f64 / want[1] - 1.0];
                    assert!(
                        errors.iter().all(|error| error.abs() < $tolerance),
                        "{steps:?} at {x:e}: {y:e} and {slope:e} are not {want:?}"
                    );
                }
            }
            assert!(beyond_forward > 5, "{beyond_forward}");
        }
    };
}
chains!(chains_in_double_precision, f64, 700.0_f64, 1e-9);
chains!(chains_in_single_precision, f32, 85.0_f64, 1e-3);

#[test]
fn a_pending_factor_stays_in_range() {
    let close =
        |got: f64, want: f64| assert!((got / want - 1.0).abs() < 1e-6, "{got:e} is not {want:e}");
    close(gradient(|x| (x * 1000.0).exp().ln(), &0.709), 1000.0);
    close(
        gradient(|x| ((x * 1000.0).exp() + (x * 1000.0).exp()).ln(), &0.7025),
        1000.0,
    );
    close(
        gradient(
            |x| chainrules_core::to_double(chainrules_core::to_single(x * 1e-60)),
            &1e60,
        ),
        1e-60,
    );
}

#[test]
fn many_terms_in_single_precision() {
    let slope = gradient(|x| (0..1_000_000).map(|_| x * 0.1_f32).sum(), &1.0_f32);
    assert_eq!(slope, 100_000.0);
    for len in [2, 17] {
        let slopes = gradient(
            |x| (0..10_000).map(|_| (x * 0.1_f32).sum()).sum(),
            &Array1::<f32>::ones(len),
        );
        assert!(
            slopes.iter().all(|slope| (slope - 1000.0).abs() < 1e-3),
            "{slopes}"
        );
    }
}

#[test]
fn a_fused_formula_rounds_once() {
    for len in [1, 2, 16, 17, 40] {
        for other in [1.0, 0.0] {
            let x = Array1::from_shape_fn(len, |i| if i == 0 { 1e30_f32 } else { other });
            let (y, slopes) =
                value_and_gradient(|x| broadcast((x,), |(x,)| (x * x).sqrt()).at(0), &x);
            let dual = broadcast((x.mapv(|x| Dual::new(x, [1.0])),), |(x,)| (x * x).sqrt())[0];
            let plain = broadcast((&x,), |(x,)| (x * x).sqrt())[0];
            assert_eq!(
                [y, plain, dual.value(), slopes[0], dual.tangents()[0]],
                [1e30, 1e30, 1e30, 1.0, 1.0]
            );
        }
    }
    assert_eq!(broadcast((1e30_f32,), |(x,)| (x * x).sqrt()), 1e30);
}

#[test]
fn the_passes_of_a_scan_take_the_same_side_of_a_jump() {
    let (y, slope) = value_and_gradient(
        |k| broadcast_scan((0.7_f32, &[10.0_f32], k), |(s, u, k)| (s * u).floor() * k).at(1),
        &1.0_f32,
    );
    assert_eq!(y, slope);
    let logarithms = Array1::from_shape_fn(200, |i| (i as f64 + 1.0).ln());
    let (y, slope) = value_and_gradient(
        |k: Var<f64>| {
            broadcast_scan((0.0_f64, &logarithms, k), |(_, u, k)| u.exp().floor() * k).sum()
        },
        &1.0,
    );
    assert_eq!(y, slope);
}
