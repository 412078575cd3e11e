//! Tangents that are not stored numbers, and their algebra.
//!
//! With `t` any ordinary tangent, and both operations commutative:
//!
//! | a + b | No | Zero | NotImpl | t | | a · b | No | Zero | NotImpl | t |
//! | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |
//! | No | No | No | NotImpl | t | | No | No | Zero | No | No |
//! | Zero | No | Zero | NotImpl | t | | Zero | Zero | Zero | Zero | Zero |
//! | NotImpl | NotImpl | NotImpl | NotImpl | NotImpl | | NotImpl | No | Zero | NotImpl | NotImpl |

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::panic::Location;

use ndarray::{Array, Dimension};

use crate::{Differentiable, Dual, Real};

/// The tangent of something that cannot be perturbed, such as an index or a flag. It acts as a zero
/// that also absorbs infinity and NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NoTangent;

/// A derivative that is known to be zero. It has no storage or shape, absorbs infinity and NaN, and
/// leaves a [`Thunk`] that it multiplies unevaluated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ZeroTangent;

/// A derivative that exists but was not written. It absorbs every tangent that is added to it, and
/// becomes an error once a result depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a derivative is not implemented: {message} (declared at {location})")]
pub struct NotImplemented {
    message: &'static str,
    location: &'static Location<'static>,
    /// The bits of the time at which an adjoint's solver stopped. This is the one failure that a pullback can report.
    stopped_at: Option<u64>,
}

impl NotImplemented {
    /// Remembers `message` and the caller's source line.
    #[track_caller]
    pub fn new(message: &'static str) -> Self {
        Self {
            message,
            location: Location::caller(),
            stopped_at: None,
        }
    }

    /// What becomes an [`Error::Integration`](crate::Error::Integration) once a result depends on it.
    #[doc(hidden)]
    pub fn integration(time: f64, cause: &'static str) -> Self {
        Self {
            stopped_at: Some(time.to_bits()),
            ..Self::new(cause)
        }
    }

    pub(crate) fn as_integration(self) -> Option<crate::Error> {
        Some(crate::Error::Integration {
            time: f64::from_bits(self.stopped_at?),
            cause: self.message,
        })
    }
}

/// A tangent that is computed only if someone wants it.
#[derive(Clone, Copy)]
pub struct Thunk<F>(pub F);

impl<F: FnOnce() -> V, V> Thunk<F> {
    /// Computes the tangent. Nothing is cached, so each copy of a thunk computes it anew.
    pub fn unthunk(self) -> V {
        self.0()
    }
}

/// A [`Thunk`] that can also add its value into an existing tangent without building it.
///
/// The two closures must agree. [`Sink::add_with`](crate::Sink::add_with) takes the second alone.
#[derive(Clone, Copy)]
pub struct InplaceThunk<F, G> {
    /// Builds the tangent, for when there is nothing yet to add it to.
    pub value: F,
    /// Adds the tangent to its argument.
    pub add: G,
}

impl<F: FnOnce() -> V, G, V> InplaceThunk<F, G> {
    /// Computes the tangent.
    pub fn unthunk(self) -> V {
        (self.value)()
    }
}

impl<F> fmt::Debug for Thunk<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Thunk(..)")
    }
}

impl<F, G> fmt::Debug for InplaceThunk<F, G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("InplaceThunk { .. }")
    }
}

/// `[generics] Left Operator Right => Output, |left, right| result;` per line.
macro_rules! operators {
    ($([$($generics:tt)*] $Left:ty, $Op:ident::$op:ident, $Right:ty => $Output:ty, |$a:pat_param, $b:pat_param| $result:expr;)*) => {$(
        impl<$($generics)*> $Op<$Right> for $Left {
            type Output = $Output;

            fn $op(self, other: $Right) -> $Output {
                let ($a, $b) = (self, other);
                $result
            }
        }
    )*};
}

/// `winner` results from the operation in either order.
macro_rules! wins {
    ($Op:ident::$op:ident: $([$($generics:tt)*] $Winner:ty > $Loser:ty),*) => {$(
        operators! {
            [$($generics)*] $Winner, $Op::$op, $Loser => $Winner, |winner, _| winner;
            [$($generics)*] $Loser, $Op::$op, $Winner => $Winner, |_, winner| winner;
        }
    )*};
}

wins!(Add::add: [] NoTangent > ZeroTangent, [] NotImplemented > NoTangent, [] NotImplemented > ZeroTangent);
wins!(Mul::mul: [] ZeroTangent > NoTangent, [] ZeroTangent > NotImplemented, [] NoTangent > NotImplemented);

macro_rules! absorbing {
    ($($Kind:ty),*) => {$(
        operators! {
            [] $Kind, Add::add, $Kind => $Kind, |kind, _| kind;
            [] $Kind, Mul::mul, $Kind => $Kind, |kind, _| kind;
            [V: Differentiable] $Kind, Mul::mul, V => $Kind, |kind, _| kind;
            [] f32, Mul::mul, $Kind => $Kind, |_, kind| kind;
            [] f64, Mul::mul, $Kind => $Kind, |_, kind| kind;
            [T: Real, const N: usize] Dual<T, N>, Mul::mul, $Kind => $Kind, |_, kind| kind;
            [T: Real, D: Dimension] Array<T, D>, Mul::mul, $Kind => $Kind, |_, kind| kind;
        }
        wins!(Mul::mul: [F] $Kind > Thunk<F>, [F, G] $Kind > InplaceThunk<F, G>);

        impl Neg for $Kind {
            type Output = Self;

            fn neg(self) -> Self {
                self
            }
        }
    )*};
}
absorbing!(NoTangent, ZeroTangent, NotImplemented);

macro_rules! zero {
    ($($Zero:ty),*) => {$(
        operators! {
            [V: Differentiable] $Zero, Add::add, V => V, |_, t| t;
            [V: Differentiable + Neg<Output = V>] $Zero, Sub::sub, V => V, |_, t| -t;
            [V: Real] $Zero, Div::div, V => $Zero, |zero, _| zero;
        }
        wins!(Add::add: [F] Thunk<F> > $Zero, [F, G] InplaceThunk<F, G> > $Zero);
        zero!(@right $Zero: [] f32, [] f64, [T: Real, const N: usize] Dual<T, N>, [T: Real, D: Dimension] Array<T, D>);
    )*};
    (@right $Zero:ty: $([$($generics:tt)*] $Value:ty),*) => {$(
        operators! {
            [$($generics)*] $Value, Add::add, $Zero => $Value, |t, _| t;
            [$($generics)*] $Value, Sub::sub, $Zero => $Value, |t, _| t;
        }
    )*};
}
zero!(NoTangent, ZeroTangent);

operators! {
    [V: Differentiable] NotImplemented, Add::add, V => NotImplemented, |missing, _| missing;
    [] f32, Add::add, NotImplemented => NotImplemented, |_, missing| missing;
    [] f64, Add::add, NotImplemented => NotImplemented, |_, missing| missing;
    [T: Real, const N: usize] Dual<T, N>, Add::add, NotImplemented => NotImplemented, |_, missing| missing;
    [T: Real, D: Dimension] Array<T, D>, Add::add, NotImplemented => NotImplemented, |_, missing| missing;
    [F: FnOnce() -> V, V: Differentiable + Add] Thunk<F>, Add::add, V => <V as Add>::Output, |thunk, t| thunk.unthunk() + t;
    [F: FnOnce() -> V, V: Mul<T>, T: Real] Thunk<F>, Mul::mul, T => <V as Mul<T>>::Output, |thunk, t| thunk.unthunk() * t;
    [F, G: FnOnce(&mut V), V: Differentiable] InplaceThunk<F, G>, Add::add, V => V, |thunk, mut t| {
        (thunk.add)(&mut t);
        t
    };
}
wins!(Add::add: [F] NotImplemented > Thunk<F>, [F, G] NotImplemented > InplaceThunk<F, G>);
