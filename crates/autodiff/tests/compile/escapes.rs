//! The ways in which a tracked value could become a constant of a program. Each model is compiled at one point, and gives
//! another answer at the next if anything was frozen.

use autodiff::chainrules::{ScalarRule, non_differentiable};
use autodiff::{linalg, prelude::*};
use num_traits::ToPrimitive;
use rand::{SeedableRng, distr::Distribution, rngs::StdRng};

use crate::{Model, Scalar, Vector, compare, compiles, points, weighed};

fn apart() -> Vec<Vec<f64>> {
    vec![
        vec![0.5, 1.5, 2.5],
        vec![2.2, 0.7, -1.1],
        vec![-1.0, 0.0, 0.0],
        vec![1.0, 1.0, 1.0],
        vec![0.6, 1.4, 2.6],
    ]
}

/// Asserts that the model is never frozen, since it stays on the tape, and that the plan has this reason and this file.
#[track_caller]
fn stays_on_the_tape(reason: &str, model: Model) {
    let outcome = compare(model, &apart());
    let names_it = outcome.plan.contains(reason) && outcome.plan.contains("escapes.rs");
    assert!(outcome.by_program == 0 && names_it, "{}", outcome.plan);
}

/// Asserts that the model has a program, and the tape's answers on other paths too.
#[track_caller]
fn is_guarded(model: Model) {
    let outcome = compare(model, &apart());
    assert!(outcome.by_program > 0, "{}", outcome.plan);
}

non_differentiable! {
    /// The number of positive elements.
    fn positives(x: Array1<f64>) -> usize {
        x.iter().filter(|&&x| x > 0.0).count()
    }
}

#[test]
fn a_look_at_a_value_ends_the_trace() {
    let looks: [fn(Vector) -> f64; 9] = [
        |x| x.at(0).value(),
        |x| x.value()[0],
        |x| x.exp().sum().value(),
        |x| ignore_derivatives(x.at(0)).value(),
        |x| ignore_derivatives(x.at(0)).to_f64().unwrap(),
        |x| x.at(0).abs().floor().to_usize().unwrap() as f64,
        |x| format!("{:?}{:?}", x.at(0), x).len() as f64,
        |x| x.at(0).integer_decode().1.into(),
        |x| positives(x) as f64,
    ];
    for look in looks {
        // Formatting hides its caller, so the plan can only name an operation before it.
        stays_on_the_tape("read as a plain number", &|x| Ok(x.at(1) * look(x * 2.0)));
    }
}

#[test]
fn what_runs_on_another_type_or_tape_ends_the_trace() {
    let cases: [fn(Vector) -> Scalar; 8] = [
        |x| scan([x.at(0)], [x.at(1)], 0..3, |[s], [a], _| [s * a]).sum(),
        |x| broadcast_dual((x, 2.0), |(x, y)| if x > y { x * x } else { y }).sum(),
        |x| checkpointed(x, |x| x.exp().sum()),
        |x| gradient(|y| (Var::constant(x.at(0)) * y).powi(2), &x.at(1)),
        |x| x.to_single().to_double().sum(),
        |x| hook(x.at(0), |d| d * 2.0),
        |x| implicit_root(&1.0, x.at(0), |y, a| (y - 1.0) * (a * a + 1.0)).unwrap(),
        |x| {
            dropout(x, 0.5, &mut StdRng::seed_from_u64(1))
                .unwrap()
                .sum()
        },
    ];
    for (case, model) in cases.into_iter().enumerate() {
        println!("case {case}");
        stays_on_the_tape("runs on the tape", &|x| Ok(model(x * 2.0)));
    }
}

#[test]
fn draws_and_handled_errors_end_the_trace() {
    let draw = |x: Vector| {
        Ok(x.at(2) * Normal::new(x.at(0), x.at(1).exp())?.sample(&mut StdRng::seed_from_u64(1)))
    };
    compare(&draw, &apart());
    let factor = |x: Vector| Ok(cholesky(from_diag(x - 0.55)).map_or(x.at(0), trace));
    compare(&factor, &apart());
    compare(
        &|x| Ok(Normal::new(0.0, -x.at(2)).map_or(x.at(0), |normal| normal.logpdf(1.0))),
        &apart(),
    );
}

/// x to a power that a hand-written rule keeps.
#[derive(Clone, Copy)]
struct Power<const OPTS_IN: bool>(i32);

impl<const OPTS_IN: bool> ScalarRule<1> for Power<OPTS_IN> {
    const NAME: &'static str = "power";

    fn value(self, [x]: [f64; 1]) -> f64 {
        x.powi(self.0)
    }

    fn partials<T: autodiff::chainrules::Number>(self, [x]: [T; 1], _: T) -> [T; 1] {
        [x.powi(self.0 - 1) * f64::from(self.0)]
    }

    fn compiled_value(self) -> Option<Box<dyn Fn([f64; 1]) -> f64 + Send + Sync>> {
        OPTS_IN.then(|| Box::new(move |x| self.value(x)) as _)
    }
}

#[test]
fn a_hand_written_scalar_rule_compiles_only_if_it_opts_in() {
    stays_on_the_tape("`power`", &|x| Ok(x.apply(Power::<false>(2)).sum()));
    compiles(3, &|x| {
        Ok((2..5).map(|n| x.apply(Power::<true>(n)).sum()).sum())
    });
}

#[test]
fn comparisons_are_guards() {
    let tests: [fn(Scalar, Scalar) -> bool; 14] = [
        |a, b| a < b,
        |a, b| a <= b,
        |a, b| a > b,
        |a, b| a >= b,
        |a, b| a == b,
        |a, _| a > 1.0,
        |a, b| a.partial_cmp(&b) == Some(std::cmp::Ordering::Equal),
        |_, b| b.is_zero(),
        |a, _| a.is_one(),
        |a, _| a.ln().is_nan(),
        |_, b| b.recip().is_finite(),
        |_, b| b.is_normal(),
        |a, _| a.is_sign_negative(),
        |a, b| ignore_derivatives(a).floor() < b.floor(),
    ];
    for test in tests {
        is_guarded(&|x| {
            Ok(if test(x.at(0), x.at(1)) {
                x.at(2).exp()
            } else {
                x.at(2).sin()
            })
        });
    }
    is_guarded(&|x| {
        let mut y = x.at(0).exp();
        while y < 10.0 {
            y = y * 2.0 + x.at(1).exp();
        }
        Ok(y)
    });
}

#[test]
fn the_librarys_own_choices_are_made_afresh() {
    let far = [
        vec![800.0, 0.0, -1.0],
        vec![-2.0, 1.0, 900.0],
        vec![1e-200, 0.0, 3e-200],
        vec![1e200, -3e200, 1.0],
    ];
    let cases: [fn(Vector) -> Result<Scalar, Error>; 10] = [
        |x| Ok(weighed(Unconstrained::new(x).simplex(4))),
        |x| Ok(weighed(x.softmax()) + x.logsumexp()),
        |x| Ok(linalg::norm_lp(x, 3.0)? + x.norm()),
        |x| Ok(weighed(x.sort(Axis(0)))),
        |x| Ok(x.max_element() - 2.0 * x.min_element()),
        |x| Ok(weighed(linalg::lu(square(x))?.2.flatten())),
        |x| Ok(weighed(solve(square(x), x.tanh())?) + det(square(x))),
        |x| {
            Ok(Categorical::new(x.softmax())?.logpdf(1.0)
                + OrderedLogistic::new(x.at(0), &array![0.0, 1.0])?.logpdf(1.0))
        },
        |x| {
            Ok(Mixture::new(
                x.slice(s![1..]).softmax(),
                (Normal::new(x.at(0), 1.0)?, Normal::new(0.0, 1.0)?),
            )?
            .logpdf(0.5))
        },
        |x| {
            Ok(diff_eq_array(vec![x, x.sin()], array![0.0, 1.0])?
                .interpolate(0.3)?
                .sum())
        },
    ];
    fn square(x: Vector) -> Var<Array2<f64>> {
        outer(x.tanh(), &array![9.0, 1.0, 2.0]) + Array2::<f64>::eye(3)
    }
    for (case, model) in cases.into_iter().enumerate() {
        println!("case {case}");
        compare(&model, &[apart(), far.to_vec()].concat());
    }
}

#[test]
fn a_factor_that_is_zero_when_traced_is_not_left_out() {
    for len in [2, 16, 17, 70] {
        let points = [vec![vec![0.0; len]], points(len, 1.0)].concat();
        let cases: [fn(Vector) -> Vector; 5] = [
            |x| x * x.at(0),
            |x| x.at(0) * x.at(1).exp() * x.exp(),
            |x| broadcast((x.at(0), x.at(1), x), |(a, b, x)| a * b * x.cos()),
            |x| (x * 0.0 + x.at(0)).sin() * x,
            |x| (x.abs() + x.max(0.0)) * x.exp(),
        ];
        for case in cases {
            assert_eq!(
                compare(&|x| Ok(weighed(case(x))), &points).by_program,
                points.len()
            );
        }
    }
}

#[test]
fn zero_wins_over_an_infinite_slope_in_a_program_too() {
    let points = [vec![0.0, 1.0], vec![0.0, 2.0], vec![1.0, 0.0]];
    assert_eq!(
        compare(&|x| Ok((x.at(0).sqrt() * x.at(0)) * x.at(1)), &points).by_program,
        3
    );
}
