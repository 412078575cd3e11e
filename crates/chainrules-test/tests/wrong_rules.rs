//! Each check rejects a rule that has just the fault that it looks for.

use std::cell::Cell;

use chainrules_core::*;
use chainrules_test::{Checker, test_frule, test_rrule, test_rule};
use ndarray::{Array1, array};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    IgnoresCotangent,
    SlightlyOff,
    Assigns,
    WorksOnce,
    DividesByCotangent,
    NeedsBothTracked,
    ReadsMemoryOrder,
    Missing,
    WrongPushforward,
    PushesConstants,
    WrongForwardValue,
    Detaches,
    SkipsZeros,
}

/// a x.
#[derive(Clone, Copy)]
struct Scale(Fault);

impl<T: Real<Base = f64>> Rule2<T, Array1<T>> for Scale {
    type Output = Array1<T>;
    type Error = Infallible;

    fn rrule(
        self,
        a: Input<T>,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pullback2<Array1<T>, T, Array1<T>>), Infallible> {
        let (y, fault, called) = (x.mapv(|x| *a * x), self.0, Cell::new(false));
        let kept = match x.as_slice_memory_order() {
            Some(stored) if fault == Fault::ReadsMemoryOrder => Array1::from(stored.to_vec()),
            _ if fault == Fault::NeedsBothTracked && !x.is_tracked() => Array1::zeros(x.len()),
            _ => x.to_owned(),
        };
        let a = match fault {
            Fault::SlightlyOff => *a * (1.0 + 1e-7),
            Fault::Detaches => ignore_derivatives(*a),
            _ => *a,
        };
        Ok((
            y,
            move |dy: &Array1<T>, da: Sink<T>, dx: Sink<Array1<T>>| {
                if (fault == Fault::WorksOnce && called.replace(true))
                    || (fault == Fault::SkipsZeros && dy.iter().all(T::is_zero))
                {
                    return;
                }
                da.add((dy * &kept).sum());
                match fault {
                    Fault::IgnoresCotangent => dx.add(dy.mapv(|_| a)),
                    Fault::Assigns => dx.add_with(|dx| *dx = dy.mapv(|dy| a * dy)),
                    Fault::DividesByCotangent => dx.add(dy.mapv(|dy| a * dy * dy / dy)),
                    Fault::Missing => dx.add(NotImplemented::new("in x")),
                    _ => dx.add(dy.mapv(|dy| a * dy)),
                }
            },
        ))
    }

    fn frule(
        self,
        a: Input<T>,
        x: Input<Array1<T>>,
    ) -> Result<(Array1<T>, impl Pushforward2<Array1<T>, T, Array1<T>>), Infallible> {
        let one_if = move |fault| T::from_constant(f64::from(self.0 == fault));
        let y = x.mapv(|x| *a * x + one_if(Fault::WrongForwardValue));
        Ok((y, move |da: Option<&T>, dx: Option<&Array1<T>>| {
            let da = da.map_or(one_if(Fault::PushesConstants), |&da| {
                da * (one_if(Fault::WrongPushforward) + 1.0)
            });
            let dy = x.mapv(|x| da * x);
            dx.iter().fold(dy, |dy, dx| dy + dx.mapv(|dx| *a * dx))
        }))
    }
}

fn point() -> (f64, Array1<f64>) {
    (0.7, array![1.0, -2.0, 0.5])
}

#[test]
fn the_right_rule_passes() {
    let (a, x) = point();
    test_rule(Scale(Fault::None), (&a, &x));
    Checker::new()
        .constant(1)
        .rule(Scale(Fault::Missing), (&a, &x))
        .unwrap();
    Checker::new()
        .tolerance(1e-5)
        .seed(3)
        .rule(Scale(Fault::SlightlyOff), (&a, &x))
        .unwrap();
}

#[test]
fn each_fault_is_named_by_its_check() {
    let (a, x) = point();
    let reverse = |fault| Checker::new().rrule(Scale(fault), (&a, &x));
    let forward = |fault| Checker::new().frule(Scale(fault), (&a, &x));
    let second_order = |fault| Checker::new().rule(Scale(fault), (&a, &x));
    for (result, check) in [
        (
            reverse(Fault::IgnoresCotangent),
            "the pullback against finite differences",
        ),
        (
            reverse(Fault::SlightlyOff),
            "the pullback against finite differences",
        ),
        (reverse(Fault::Assigns), "adding to a sink that is not zero"),
        (reverse(Fault::WorksOnce), "a second call"),
        (reverse(Fault::DividesByCotangent), "a zero cotangent"),
        (
            reverse(Fault::NeedsBothTracked),
            "the pullback with arguments [0] tracked",
        ),
        (
            reverse(Fault::ReadsMemoryOrder),
            "the pullback in the layout Reversed",
        ),
        (reverse(Fault::Missing), "not implemented: in x"),
        (reverse(Fault::WrongPushforward), "the adjoint identity"),
        (
            forward(Fault::WrongPushforward),
            "the pushforward against finite differences",
        ),
        (
            forward(Fault::PushesConstants),
            "with arguments [1] tracked",
        ),
        (
            forward(Fault::WrongForwardValue),
            "the forward rule's value",
        ),
        (second_order(Fault::Detaches), "second order"),
        (second_order(Fault::SkipsZeros), "second order"),
    ] {
        let message = result.expect_err(check).to_string();
        assert!(message.contains(check), "`{message}` is not from `{check}`");
    }
}

#[test]
#[should_panic(expected = "finite differences")]
fn test_rrule_panics() {
    test_rrule(Scale(Fault::IgnoresCotangent), (&point().0, &point().1));
}

#[test]
#[should_panic(expected = "finite differences")]
fn test_frule_panics() {
    test_frule(Scale(Fault::WrongPushforward), (&point().0, &point().1));
}

#[test]
fn a_point_where_nothing_is_a_number_does_not_pass() {
    assert!(Checker::new().rrule(functions::Ln, (&-1.0,)).is_err());
    assert!(Checker::new().frule(functions::Sqrt, (&-1.0,)).is_err());
}
