//! What a compiled model does over many calls.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autodiff::measures::observe;
use autodiff::prelude::*;

use crate::{Vector, WARM_UP, compare, points};

fn huber(x: Vector) -> Result<Var<f64>, Error> {
    Ok(x.iter()
        .map(|x| {
            if x.abs() < 1.0 {
                x * x
            } else {
                2.0 * x.abs() - 1.0
            }
        })
        .sum())
}

#[test]
fn a_path_that_takes_over_is_compiled() {
    let points = [vec![vec![0.5]], vec![vec![3.0]; 40]].concat();
    let outcome = compare(&huber, &points);
    assert!(
        outcome.by_program > 20 && outcome.plan.contains("compilations: 2"),
        "{}",
        outcome.plan
    );
}

#[test]
fn paths_that_keep_changing_end_on_the_tape_with_advice() {
    let points = Vec::from_iter(
        (0..400).map(|i| Vec::from_iter((1..12).map(|k| 2.0 * f64::from(i * k).sin()))),
    );
    let plan = compare(&huber, &points).plan;
    assert!(
        plan.contains("keeps taking other branches") && plan.contains("compilations: 4"),
        "{plan}"
    );
    assert!(
        plan.lines()
            .any(|line| line.contains("calls.rs") && line.contains("if_else")),
        "{plan}"
    );
}

#[test]
fn an_impure_model_is_an_error_and_then_runs_on_the_tape() {
    for change_at in [1, 10] {
        let (scale, mut slope) = (Cell::new(1.0), [0.0]);
        let mut fast = Compiled::new(|x| Ok(x.at(0) * scale.get()));
        let error = (0..50).find_map(|call| {
            scale.set(if call < change_at { 1.0 } else { 1.0 + 1e-9 });
            fast.try_gradient_into(&[1.0], &mut slope).err()
        });
        assert!(error.unwrap().to_string().contains("not a pure function"));
        assert_eq!(
            fast.try_gradient_into(&[1.0], &mut slope).unwrap(),
            scale.get()
        );
        assert!(!fast.is_compiled() && slope == [scale.get()]);
    }
}

#[test]
fn another_length_is_compiled_anew() {
    let outcome = compare(
        &|x| Ok(x.exp().sum()),
        &[points(2, 1.0), points(70, 1.0), vec![vec![]]].concat(),
    );
    assert!(outcome.plan.contains("compilations: 3"), "{}", outcome.plan);
}

#[test]
fn a_result_may_be_a_constant_or_an_input() {
    crate::compiles(2, &|_| Ok(Var::constant(1.5)));
    crate::compiles(2, &|x| Ok(x.at(1)));
    crate::compiles(1, &|x| Ok(x.sum()));
}

#[test]
fn a_panic_in_the_model_comes_through_and_leaves_no_trace_behind() {
    let mut fast = Compiled::new(|x: Vector| Ok(x.at(if x.at(0) < 0.0 { 5 } else { 0 }).exp()));
    for _ in 0..2 {
        let call = std::panic::AssertUnwindSafe(|| fast.try_gradient_into(&[-1.0], &mut [0.0]));
        assert!(std::panic::catch_unwind(call).is_err());
        assert_eq!(fast.try_gradient_into(&[0.0], &mut [0.0]).unwrap(), 1.0);
        assert!(fast.is_compiled());
    }
}

#[test]
fn an_observer_sees_what_is_reported() {
    let mut fast = Compiled::new(|x: Vector| {
        report("twice", 2.0 * x.at(0));
        Ok(x.at(0))
    });
    (0..WARM_UP).for_each(|_| _ = fast.try_gradient_into(&[1.0], &mut [0.0]));
    let quantities = observe(|| fast.try_gradient_into(&[4.0], &mut [0.0])).1;
    assert!(fast.is_compiled() && quantities[0].value.sum() == 8.0);
}

#[test]
fn a_model_may_call_a_compiled_model() {
    let inner = std::cell::RefCell::new(Compiled::new(|x: Vector| Ok(x.at(0).exp())));
    let outer = |x: Vector| Ok(x.sum() * inner.borrow_mut().try_gradient_into(&[1.0], &mut [0.0])?);
    let plan = crate::compare(&outer, &crate::points(2, 1.0)).plan;
    assert!(plan.contains("another differentiation"), "{plan}");
}

#[test]
fn a_model_past_the_budget_stays_on_the_tape_and_is_traced_once() {
    let calls = Cell::new(0);
    let mut fast = Compiled::new(|x: Vector| {
        calls.set(calls.get() + 1);
        Ok((0..300_000).fold(x.at(0), |y, _| y.sin()))
    });
    (0..3).for_each(|_| _ = fast.try_gradient_into(&[0.0], &mut [0.0]).unwrap());
    assert!(
        calls.get() == 3 && fast.plan().to_string().contains("past the budget"),
        "{}",
        fast.plan()
    );
}

#[test]
fn chains_share_a_program_and_repeat_with_their_seed() {
    let calls = AtomicUsize::new(0);
    let model = |theta: Vector| {
        calls.fetch_add(1, Relaxed);
        Ok(Normal::new(3.0, 2.0)?.loglikelihood(theta))
    };
    let sampler = Nuts::new(2).chains(2).warmup(200).draws(300).compile(true);
    let draws = sampler.sample(model).unwrap();
    // Each draw runs the model for what it reports.
    assert!(calls.load(Relaxed) < 600 + 30);
    assert!(
        draws
            .summary()
            .iter()
            .all(|row| (row.mean - 3.0).abs() < 0.4 && (row.sd - 2.0).abs() < 0.4)
    );
    assert_eq!(sampler.sample(model).unwrap(), draws);
}

#[test]
fn memory_and_code_are_freed_with_the_last_clone() {
    let cycle = || {
        let mut fast = Compiled::new(|x: Vector| Ok(x.at(0).exp() * x.at(1).erf_inv()));
        fast.try_gradient_into(&[1.0, 0.5], &mut [0.0; 2]).unwrap();
        let mut clone = fast.clone();
        drop(fast);
        (0..WARM_UP).for_each(|_| _ = clone.try_gradient_into(&[1.0, 0.5], &mut [0.0; 2]).unwrap());
        assert!(clone.is_compiled());
    };
    cycle();
    // Cranelift takes its pages from the global allocator.
    assert_eq!(
        allocation_counter::measure(|| (0..5).for_each(|_| cycle())).bytes_current,
        0
    );
}
