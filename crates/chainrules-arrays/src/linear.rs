//! What the rules of linear functions share.

use ndarray::Axis;

/// Implements `Rule1` for a type with the methods `check(shape)`, `value(x)` and `adjoint(dy, dx)`, of
/// which the last adds to the array `dx`.
macro_rules! linear_rule {
    ([$($generics:tt)*] $Rule:ty: $From:ty => $To:ty) => {
        impl<T: Real, $($generics)*> Rule1<Array<T, $From>> for $Rule {
            type Output = Array<T, $To>;
            type Error = Infallible;

            __moves_elements!(Rule1(x: Array<T, $From>));

            fn rrule(self, x: Input<Array<T, $From>>) -> Result<(Self::Output, impl Pullback1<Self::Output, Array<T, $From>>), Infallible> {
                self.check(x.shape());
                Ok((self.value(&x), move |dy: &Self::Output, dx: Sink<Array<T, $From>>| dx.add_with(|dx| self.adjoint(dy, dx))))
            }

            fn frule(self, x: Input<Array<T, $From>>) -> Result<(Self::Output, impl Pushforward1<Self::Output, Array<T, $From>>), Infallible> {
                self.check(x.shape());
                linear(x, move |x| self.value(x))
            }
        }
    };
}
pub(crate) use linear_rule;

/// The length of `axis`.
///
/// # Panics
/// If there is no such axis; `function` is named as the cause.
#[inline]
#[track_caller]
pub fn axis_len(function: &str, shape: &[usize], Axis(axis): Axis) -> usize {
    match shape.get(axis) {
        Some(&len) => len,
        None => panic!("{function}: there is no axis {axis} in the shape {shape:?}"),
    }
}

/// # Panics
/// If an index is out of bounds for `axis`. It names `function` as the cause.
#[inline]
#[track_caller]
pub fn check_indices(
    function: &str,
    shape: &[usize],
    axis: Axis,
    indices: impl IntoIterator<Item = usize>,
) {
    let len = axis_len(function, shape, axis);
    if let Some(index) = indices.into_iter().find(|&index| index >= len) {
        panic!(
            "{function}: the index {index} is out of bounds for axis {} of the shape {shape:?}",
            axis.0
        );
    }
}

#[cold]
#[track_caller]
pub(crate) fn shapes_differ(function: &'static str, left: &[usize], right: &[usize]) -> ! {
    panic!(
        "{}",
        chainrules_core::Error::shape_mismatch(function, left, right)
    )
}
