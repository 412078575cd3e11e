//! A gradient is right, or the call fails loudly and the next one works.

use crate::prelude::*;
use crate::the_next_gradient_works;
use chainrules_core::*;

use crate::{assert_panics, assert_panics_here};

fn escaped<V: Differentiable>(x: &V) -> Var<V> {
    let mut escaped = None;
    gradient(
        |x| {
            escaped = Some(x);
            Var::<V::Scalar>::zero()
        },
        x,
    );
    escaped.unwrap()
}

#[test]
fn a_handle_of_an_ended_tape_is_refused() {
    let (scalar, array) = (escaped(&2.0), escaped(&array![1.0, 2.0]));
    let ended = &["tape that has ended"];
    assert_panics_here(ended, || gradient(|x| x * scalar, &1.0));
    assert_panics_here(ended, || gradient(|x| scalar * x, &1.0));
    assert_panics_here(ended, || gradient(|_| scalar.exp(), &1.0));
    assert_panics_here(ended, || gradient(|x| (x * scalar).sum(), &array![1.0]));
    assert_panics_here(ended, || gradient(|x| (x + array).sum(), &array![1.0, 2.0]));
    assert_panics_here(ended, || {
        gradient(|x| Var::from(array![x, scalar]).sum(), &1.0)
    });
    assert_panics_here(ended, || array.at(0));
    assert_panics_here(ended, || array.value());
    the_next_gradient_works();
}

#[test]
fn a_handle_of_an_ended_tape_at_another_scalar_is_refused() {
    let stale = escaped(&array![Dual::new(1.0, [1.0])]);
    assert_panics_here(&["ended"], || {
        gradient(|x| x * stale.sum().value().value(), &1.0)
    });
}

#[test]
fn no_conversion_detaches() {
    use num_traits::{NumCast, ToPrimitive};
    gradient(
        |x| {
            assert_eq!(
                (x.to_f64(), x.to_f32(), x.to_i64(), x.to_usize()),
                (None, None, None, None)
            );
            assert!(
                <Var<f64> as NumCast>::from(x).is_none() && <f64 as NumCast>::from(x * x).is_none()
            );
            assert_eq!(Var::constant(2.5).to_f64(), Some(2.5));
            x
        },
        &3.0,
    );
    assert_eq!(
        (
            Dual::new(3.0, [1.0]).to_f64(),
            Dual::<f64>::constant(3.0).to_f64()
        ),
        (None, Some(3.0))
    );
    assert_eq!(Var::constant(Dual::new(3.0, [1.0])).to_f64(), None);
}

#[test]
fn detaching_on_purpose_works() {
    assert_eq!(gradient(|x| x * x.value(), &3.0), 3.0);
    assert_eq!(
        gradient(|x| (x * ignore_derivatives(x)).sum(), &array![3.0]),
        array![3.0]
    );
    assert_eq!(
        hessian(|x| x * x * ignore_derivatives(x), &3.0),
        array![[6.0]]
    );
}

#[test]
fn an_inner_panic_leaves_the_outer_gradient_right() {
    let f = |x: Var<f64>| {
        let square = x * x.sin();
        assert_panics(&["inner"], || gradient(|_| panic!("inner"), &array![1.0]));
        square * x
    };
    assert_eq!(gradient(f, &1.0), gradient(|x| x * x.sin() * x, &1.0));
}

/// a Σb, with the derivative in b left to a function.
#[derive(Clone, Copy)]
struct Partly(fn(f64, Sink<Array1<f64>>));

impl Rule2<f64, Array1<f64>> for Partly {
    type Output = f64;
    type Error = Infallible;

    fn rrule(
        self,
        a: Input<f64>,
        b: Input<Array1<f64>>,
    ) -> Result<(f64, impl Pullback2<f64, f64, Array1<f64>>), Infallible> {
        let sum = b.sum();
        Ok((
            *a * sum,
            move |&dy: &f64, da: Sink<f64>, db: Sink<Array1<f64>>| {
                da.add(dy * sum);
                self.0(dy, db);
            },
        ))
    }
}

#[test]
fn a_missing_derivative_fails_only_when_it_is_needed() {
    let (rule, b) = (
        Partly(|_, db| db.add(NotImplemented::new("in b"))),
        array![1.0, 2.0],
    );
    assert_eq!(gradient(|a| apply(rule, (a, &b)), &5.0), 3.0);
    assert_eq!(derivative(|a| apply(rule, (a, &b)), 5.0), 3.0);
    assert_eq!(
        gradient(
            |b| {
                apply(rule, (5.0, b));
                b.sum()
            },
            &b
        ),
        array![1.0, 1.0]
    );

    let error = try_gradient(|b| Ok(apply(rule, (5.0, b))), &b).unwrap_err();
    assert!(matches!(error, Error::NotImplemented(_)) && error.to_string().contains(file!()));
    assert_panics_here(&["not implemented", "in b"], || {
        gradient(|b| apply(rule, (5.0, b)), &b)
    });
    assert_panics(&["not implemented"], || {
        derivative(|b| apply(rule, (5.0, &array![b])), 1.0)
    });
    the_next_gradient_works();
}

#[test]
fn a_cotangent_of_the_wrong_shape_is_refused() {
    let rule = Partly(|dy, db| db.add(array![dy]));
    assert_panics(&["cotangent", "[2]", "[1]"], || {
        gradient(|b| apply(rule, (1.0, b)), &array![1.0, 2.0])
    });
    the_next_gradient_works();
}

#[test]
fn a_pullback_works_again_after_its_sweep_panicked() {
    let rule = Partly(|dy, db| {
        assert!(dy > 0.0, "a negative cotangent");
        db.add(array![dy, dy]);
    });
    let (_, back) = pullback(
        |b| apply(rule, (1.0, b * 1.0)) + b.at(0) + b.sum(),
        &array![1.0, 2.0],
    );
    assert_panics(&["negative"], || back.call(&-1.0));
    assert_eq!(back.call(&1.0), array![3.0, 2.0]);
}

#[test]
fn the_thunk_of_a_constant_is_not_run() {
    let rule = Partly(|_, db| db.add(Thunk(|| -> Array1<f64> { panic!("the thunk ran") })));
    assert_eq!(gradient(|a| apply(rule, (a, &array![1.0, 2.0])), &5.0), 3.0);
}
