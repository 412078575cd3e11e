//! Declaring rules, and calling them with no engine.

use chainrules_core::ndarray::{Array1, array};
use chainrules_core::*;

/// x/‖x‖₁ for a positive x, with no forward rule of its own.
#[derive(Clone)]
struct Normalise;

impl<T: Real> Rule1<Array1<T>> for Normalise {
    type Output = Array1<T>;
    type Error = Error;

    fn rrule(
        self,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pullback1<Array1<T>, Array1<T>>), Error> {
        let total = x.sum();
        if total.is_zero() {
            return Err(Error::other("the sum is zero"));
        }
        let y = x.mapv(|x| x / total);
        Ok((y.clone(), move |dy: &Array1<T>, dx: Sink<Array1<T>>| {
            let mean = (dy * &y).sum();
            dx.add(dy.mapv(|dy| (dy - mean) / total));
        }))
    }
}

#[test]
fn the_default_forward_rule_transposes_the_pullback() -> Result<(), Error> {
    let x = array![1.0, 3.0];
    assert_eq!(
        frule(Normalise, (&array![16.0, 0.0],), (&x,))?,
        (array![0.25, 0.75], array![3.0, -3.0])
    );
    let duals = array![Dual::new(1.0, [16.0, 0.0]), Dual::new(3.0, [0.0, 16.0])];
    assert_eq!(try_apply(Normalise, (&duals,))?[0].tangents(), [3.0, -1.0]);
    chainrules_test::test_rule(Normalise, (&x,));
    Ok(())
}

#[test]
fn a_rules_error_reaches_every_caller() {
    let x = array![1.0, -1.0];
    let errors = [
        rrule(Normalise, (&x,)).err(),
        frule(Normalise, (&x,), (&x,)).err(),
        try_apply(Normalise, (&x,)).err(),
        try_apply(Normalise, (&x.mapv(|x| Dual::new(x, [1.0])),)).err(),
    ];
    assert!(errors.iter().all(|error| {
        error
            .as_ref()
            .is_some_and(|error| error.to_string() == "the sum is zero")
    }));
}

#[test]
#[should_panic(expected = "an argument and its tangent: the shapes [2] and [1]")]
fn a_tangent_needs_its_primals_shape() {
    let _ = frule(Normalise, (&array![1.0],), (&array![1.0, 3.0],));
}

#[test]
fn a_non_differentiable_function_gives_a_constant() {
    non_differentiable! {
        fn largest(x: Array1<f64>) -> f64 {
            x.fold(f64::NEG_INFINITY, |a, &b| a.max(b))
        }
    }
    let x = Dual::new(3.0, [1.0]);
    assert_eq!((x * largest(&array![x, x * 2.0])).tangents(), [6.0]);
}
