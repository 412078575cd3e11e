//! Reading constrained parameters off an unconstrained vector.

use std::fmt;
use std::ops::Range;

use chainrules_arrays::{slice, sum};
use chainrules_broadcast::broadcast;
use chainrules_core::{Argument, At, ByRef, Error, Point, Promote, Real, Vector};
use ndarray::{Ix1, s};

use crate::report::note_parameter;

/// A cursor over an unconstrained vector, plain or tracked. Each method takes the next coordinates u,
/// returns a parameter, and adds its term to the [log-Jacobian](Self::log_jacobian). The maps are
/// those of Stan.
///
/// # Panics
/// Every method panics if the vector has too few coordinates left.
pub struct Unconstrained<S: Real> {
    theta: At<Vector, S>,
    len: usize,
    read: usize,
    log_jacobian: S,
}

impl<S: Real> Unconstrained<S> {
    /// Starts at the first coordinate of `theta`.
    #[inline]
    #[track_caller]
    pub fn new<A: Argument<Scalar = S, Form = Vector>>(theta: A) -> Self {
        let theta = A::promote::<S>(&theta);
        let len = Argument::operand::<S>(&theta).value.len();
        Self {
            theta,
            len,
            read: 0,
            log_jacobian: S::zero(),
        }
    }

    /// Any real number: u.
    #[inline]
    #[track_caller]
    pub fn real(&mut self) -> S {
        noted(self.coordinate())
    }

    /// `len` real numbers.
    #[inline]
    #[track_caller]
    pub fn vector(&mut self, len: usize) -> At<Vector, S> {
        noted(self.coordinates(len))
    }

    /// A positive number: eᵘ.
    #[inline]
    #[track_caller]
    pub fn positive(&mut self) -> S {
        let u = self.coordinate();
        self.log_jacobian += u;
        noted(u.exp())
    }

    /// `len` positive numbers.
    #[track_caller]
    pub fn positive_vector(&mut self, len: usize) -> At<Vector, S> {
        let u = self.coordinates(len);
        self.log_jacobian += sum(ByRef(&u));
        noted(broadcast((u,), |(u,)| u.exp()))
    }

    /// A number between two bounds, which may be tracked: lower + (upper − lower) · logistic(u).
    ///
    /// # Errors
    /// Unless the bounds are finite and `lower < upper`.
    #[inline]
    #[track_caller]
    pub fn interval<L, U>(&mut self, lower: L, upper: U) -> Result<S, Error>
    where
        L: Argument<Form = Point, Scalar: Promote<S, Output = S>>,
        U: Argument<Form = Point, Scalar: Promote<S, Output = S>>,
    {
        let (lower, upper) = (L::promote::<S>(&lower), U::promote::<S>(&upper));
        let (u, width) = (self.coordinate(), upper - lower);
        if !(width > S::zero() && width.is_finite()) {
            let value = width.detach().into();
            return Err(Error::InvalidParameter {
                function: "interval",
                parameter: "upper − lower",
                value,
                requirement: "positive and finite",
            });
        }
        self.log_jacobian += width.ln() - (u.softplus() + (-u).softplus());
        // From the nearer bound, so that the distance to it keeps its digits.
        Ok(noted(if u > S::zero() {
            upper - width * (-u).logistic()
        } else {
            lower + width * u.logistic()
        }))
    }

    /// The logarithm of the absolute Jacobian determinant of all the maps. Add it to the log density.
    ///
    /// # Panics
    /// If some coordinates have not been read, since the density would be flat in them.
    #[inline]
    #[track_caller]
    pub fn log_jacobian(&self) -> S {
        assert!(
            self.read == self.len,
            "log_jacobian: the model read {} of the vector's {} coordinates",
            self.read,
            self.len
        );
        self.log_jacobian
    }

    #[inline]
    #[track_caller]
    fn advance(&mut self, count: usize) -> Range<usize> {
        let (start, end) = (self.read, self.read.saturating_add(count));
        assert!(
            end <= self.len,
            "Unconstrained: the model needs at least {end} coordinates, but the vector has {}",
            self.len
        );
        self.read = end;
        start..end
    }

    #[inline]
    #[track_caller]
    fn coordinate(&mut self) -> S {
        let index = self.advance(1).start;
        S::element(&self.theta, Ix1(index))
    }

    #[inline]
    #[track_caller]
    fn coordinates(&mut self, count: usize) -> At<Vector, S> {
        let range = self.advance(count);
        slice(ByRef(&self.theta), s![range])
    }
}

#[inline]
fn noted<A: Argument<Form: chainrules_core::Container>>(parameter: A) -> A {
    note_parameter(ByRef(&parameter));
    parameter
}

impl<S: Real> fmt::Debug for Unconstrained<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Unconstrained")
            .field("len", &self.len)
            .field("read", &self.read)
            .finish_non_exhaustive()
    }
}
