//! How a sampler learns a model's constrained values without a second copy of the model.

use std::cell::RefCell;

use chainrules_core::engine::trace::{is_observed, set_observed};
use chainrules_core::engine::{Level, borrow};
use chainrules_core::toolkit::into_array;
use chainrules_core::{Argument, Arranged, Container, Form, detach};
use ndarray::{ArrayD, Dimension};

/// A named scalar or array of a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantity {
    /// The name given to [`report`], or `p0`, `p1` and so on for parameters.
    pub name: String,
    /// The value. A scalar has no axes.
    pub value: ArrayD<f64>,
}

#[derive(Default)]
struct Observed {
    reported: Vec<Quantity>,
    parameters: Vec<Quantity>,
    /// The cursors that have a log-Jacobian, less those whose log-Jacobian has been read.
    unread_jacobians: isize,
}

thread_local! {
    static OBSERVED: RefCell<Observed> = RefCell::default();
}

/// Names a scalar or array that a sampler's draws should hold: a parameter, or anything derived from
/// the parameters. Outside [`observe`] it does nothing, and costs one test of a flag.
#[inline]
#[track_caller]
pub fn report(name: &str, value: impl Argument<Form: Container>) {
    if is_observed() {
        let quantity = Quantity {
            name: name.into(),
            value: to_array(value),
        };
        OBSERVED.with_borrow_mut(|observed| observed.reported.push(quantity));
    }
}

/// [`report`] for a quantity that only the draws need, and that is computed only for them.
#[inline]
#[track_caller]
pub fn report_with<A: Argument<Form: Container>>(name: &str, value: impl FnOnce() -> A) {
    if is_observed() {
        report(name, value());
    }
}

#[cold]
pub(crate) fn note_parameter(value: impl Argument<Form: Container>) {
    let value = to_array(value);
    OBSERVED.with_borrow_mut(|Observed { parameters, .. }| {
        parameters.push(Quantity {
            name: format!("p{}", parameters.len()),
            value,
        });
    });
}

/// Counts a log-Jacobian that has come to be, or with −1 one that has been read.
#[cold]
pub(crate) fn count_jacobian(change: isize) {
    OBSERVED.with_borrow_mut(|observed| observed.unread_jacobians += change);
}

/// Inside [`observe`], whether an `Unconstrained` has a log-Jacobian that nothing has read so far.
pub fn has_unread_jacobian() -> bool {
    OBSERVED.with_borrow(|observed| observed.unread_jacobians > 0)
}

#[cold]
#[track_caller]
fn to_array<A: Argument<Form: Container>>(value: A) -> ArrayD<f64> {
    let value = detach(value);
    let value = borrow::<A::Form, _>(&value);
    let elements = A::Form::elements::<<A::Scalar as Level>::Base>(value);
    let dim = A::Form::dim::<<A::Scalar as Level>::Base>(value).into_dyn();
    into_array(dim, elements.iter().map(|&x| x.into()).collect())
}

/// Runs a model, and returns its result with what it passed to [`report`]. If it reported nothing,
/// the quantities are the parameters that it read from an [`Unconstrained`](crate::Unconstrained).
///
/// ```
/// use measure_base::{Unconstrained, observe, report};
///
/// let ((), quantities) = observe(|| {
///     let sigma: f64 = Unconstrained::new(&[0.0]).positive();
///     report("variance", 4.0 * sigma * sigma);
/// });
/// assert_eq!((&*quantities[0].name, quantities[0].value.sum()), ("variance", 4.0));
/// ```
pub fn observe<R>(model: impl FnOnce() -> R) -> (R, Vec<Quantity>) {
    // An enclosing observation goes on afterwards, also after a panic.
    let _restore = scopeguard::guard((set_observed(true), OBSERVED.take()), |(was, observed)| {
        set_observed(was);
        OBSERVED.set(observed);
    });
    let result = model();
    let observed = OBSERVED.take();
    match observed.reported.is_empty() {
        true => (result, observed.parameters),
        false => (result, observed.reported),
    }
}
