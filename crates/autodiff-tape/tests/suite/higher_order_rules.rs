//! Rules that call back into differentiation.

use std::cell::Cell;

use crate::prelude::*;
use chainrules_core::*;
use chainrules_test::{FiniteDifferences, test_frule, test_rrule};

use crate::{assert_close, assert_panics};

/// Σ f(xᵢ).
#[derive(Clone, Copy)]
struct SumOf<C, F>(C, F);

impl<T: Real, C: RuleConfig<Value = T>, F: Fn(C::Scalar) -> C::Scalar> Rule1<Array1<T>>
    for SumOf<C, F>
{
    type Output = T;
    type Error = Infallible;

    fn rrule(self, x: Input<Array1<T>>) -> Result<(T, impl Pullback1<T, Array1<T>>), Infallible> {
        let (terms, pullbacks): (Vec<T>, Vec<_>) = x
            .iter()
            .map(|x| self.0.rrule_via_ad::<T, _>(&self.1, x))
            .unzip();
        Ok((
            terms.into_iter().sum(),
            move |dy: &T, dx: Sink<Array1<T>>| {
                dx.add(Array1::from_iter(
                    pullbacks.iter().map(|pullback| pullback.call(dy)),
                ));
            },
        ))
    }
}

fn on_the_tape<T: Real>() -> EngineConfig<Var<T>> {
    EngineConfig::default()
}

#[test]
fn every_config_answers_the_same() {
    let x = array![0.5, -1.0];
    let rule = SumOf(FiniteDifferences, |x: f64| x * x.sin());
    test_rrule(rule, (&x,));
    test_frule(rule, (&x,));
    test_rrule(
        SumOf(EngineConfig::default(), |x: Dual<f64>| x * x.sin()),
        (&x,),
    );
    test_rrule(SumOf(on_the_tape(), |x: Var<f64>| x * x.sin()), (&x,));

    let (y, dy) = on_the_tape().frule_via_ad(|x: Var<Array1<f64>>| x * x, &array![1.0, 10.0], &x);
    assert_eq!((y, dy), (array![0.25, 1.0], array![1.0, -20.0]));
}

#[test]
fn captured_values_get_their_cotangents() {
    fn through_the_rule<T: Real>(p: Var<Array1<T>>) -> Var<T> {
        let (a, w) = (p.at(0) * p.at(1), p.exp());
        apply(
            SumOf(on_the_tape(), |x: Var<T>| {
                (a * x).sin() * (w * x).sum() + w.at(1)
            }),
            (p,),
        ) * a
    }
    fn directly<T: Real>(p: Var<Array1<T>>) -> Var<T> {
        let (a, w) = (p.at(0) * p.at(1), p.exp());
        p.to_vec()
            .into_iter()
            .map(|x| (a * x).sin() * (w * x).sum() + w.at(1))
            .sum::<Var<T>>()
            * a
    }
    let p = array![0.3, -0.7, 1.1];
    assert_close(&gradient(through_the_rule, &p), &gradient(directly, &p));
    assert_close(&hessian(through_the_rule, &p), &hessian(directly, &p));
}

#[test]
fn an_element_of_a_captured_array_can_be_read_inside_and_outside() {
    for len in [3, 40] {
        let f = |w: Var<Array1<f64>>| {
            let scaled = SumOf(on_the_tape(), |x: Var<f64>| w.at(0) * x);
            apply(scaled, (&array![w.at(2) * 0.0 + 2.0, Var::constant(3.0)],)) + w.at(1)
        };
        let unread_before = |w: Var<Array1<f64>>| {
            apply(
                SumOf(on_the_tape(), |x: Var<f64>| w.at(0) * x),
                (&array![2.0, 3.0].mapv(Var::constant),),
            ) + w.at(1)
        };
        let (w, mut want) = (Array1::ones(len), Array1::zeros(len));
        (want[0], want[1]) = (5.0, 1.0);
        assert_eq!(
            [gradient(f, &w), gradient(unread_before, &w)],
            [want.clone(), want]
        );
    }
}

#[test]
fn a_capture_counts_even_if_every_argument_is_constant() {
    let x = array![Var::constant(2.0), Var::constant(3.0)];
    assert_eq!(
        gradient(
            |a| apply(SumOf(on_the_tape(), |x: Var<f64>| a * x), (&x,)),
            &7.0
        ),
        5.0
    );
}

#[test]
fn what_cannot_be_answered_is_refused() {
    let x = array![2.0];
    let captured = |a: Dual<f64>| {
        apply(
            SumOf(EngineConfig::default(), |x: Dual<f64>| a * x),
            (&array![a],),
        )
    };
    assert_panics(&["cannot capture"], || derivative(captured, 1.0));

    let plain = SumOf(EngineConfig::<f64>::default(), |x: f64| x * x);
    assert_eq!(apply(plain, (&x,)), 4.0);
    assert_panics(&["plain floats"], || gradient(|x| apply(plain, (x,)), &x));

    let leaked = Cell::new(Var::zero());
    let leaking = SumOf(on_the_tape(), |x: Var<f64>| leaked.replace(x));
    assert_panics(&["outside the closure"], || {
        gradient(|x| apply(leaking, (x,)) + leaked.get(), &x)
    });
}
