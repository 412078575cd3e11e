//! Reading constrained parameters off an unconstrained vector.

use std::fmt;
use std::ops::Range;

use chainrules_arrays::{reshape, slice, sum};
use chainrules_broadcast::broadcast;
use chainrules_core::engine::assembled;
use chainrules_core::engine::trace::is_observed;
use chainrules_core::toolkit::len_of;
use chainrules_core::{
    Argument, At, ByRef, Container, Error, Join, Matrix, Point, Promote, Real, Vector, to_scalars,
};
use ndarray::{Ix1, s};

use crate::constraints::*;
use crate::report::{count_jacobian, note_parameter};
use crate::variates::from_flat;
use crate::{Transform, lift};

/// A scalar or an array that is plain, or tracked as `S` is.
pub trait Bound<S>: Argument<Form: Container, Scalar: Promote<S, Output = S>> {}

impl<S, A: Argument<Form: Container, Scalar: Promote<S, Output = S>>> Bound<S> for A {}

macro_rules! sized {
    ($($method:ident $Constraint:ident $Output:ident $doc:literal;)*) => {$(
        #[doc = concat!($doc, ". See [`", stringify!($Constraint), "`].")]
        #[track_caller]
        pub fn $method(&mut self, size: usize) -> At<$Output, S> {
            self.read(&$Constraint(size)).expect("the map is defined everywhere")
        }
    )*};
}

/// A cursor over an unconstrained vector, plain or tracked. Each method takes the next coordinates u,
/// returns a parameter, and adds its term to the [log-Jacobian](Self::log_jacobian). The maps are
/// the [`constraints`](crate::constraints). An infinite bound is no bound.
///
/// # Panics
/// Every method panics if the vector has too few coordinates left.
pub struct Unconstrained<S: Real> {
    theta: At<Vector, S>,
    len: usize,
    read: usize,
    log_jacobian: S,
    /// Whether an observer has been told that there is a log-Jacobian.
    is_counted: bool,
}

impl<S: Real> Unconstrained<S> {
    /// Starts at the first coordinate of `theta`.
    #[inline]
    #[track_caller]
    pub fn new<A: Argument<Scalar = S, Form = Vector>>(theta: A) -> Self {
        let theta = A::promote::<S>(&theta);
        let len = len_of(&theta);
        Self {
            theta,
            len,
            read: 0,
            log_jacobian: S::zero(),
            is_counted: false,
        }
    }

    /// Any real number: u.
    #[inline]
    #[track_caller]
    pub fn real(&mut self) -> S {
        let u = self.coordinate();
        self.noted(u)
    }

    /// `len` real numbers.
    #[inline]
    #[track_caller]
    pub fn vector(&mut self, len: usize) -> At<Vector, S> {
        let u = self.coordinates(len);
        self.noted(u)
    }

    /// A positive number: eᵘ.
    #[inline]
    #[track_caller]
    pub fn positive(&mut self) -> S {
        let u = self.coordinate();
        self.log_jacobian += u;
        self.noted(u.exp())
    }

    /// `len` positive numbers.
    #[track_caller]
    pub fn positive_vector(&mut self, len: usize) -> At<Vector, S> {
        let u = self.coordinates(len);
        self.log_jacobian += sum(ByRef(&u));
        self.noted(broadcast((u,), |(u,)| u.exp()))
    }

    /// A matrix of real numbers, filled row by row.
    #[track_caller]
    pub fn matrix(&mut self, rows: usize, columns: usize) -> At<Matrix, S> {
        let u = self.coordinates(rows.saturating_mul(columns));
        self.noted(reshape(u, (rows, columns)))
    }

    /// A number above a bound, which may be tracked: bound + eᵘ.
    ///
    /// # Errors
    /// If the bound is NaN, or leaves no room.
    #[inline]
    #[track_caller]
    pub fn lower(&mut self, bound: impl Bound<S, Form = Point>) -> Result<S, Error> {
        let u = self.coordinate();
        self.map(&Lower::new(ByRef(&bound))?, u)
    }

    /// A number below a bound, which may be tracked: bound − eᵘ.
    ///
    /// # Errors
    /// If the bound is NaN, or leaves no room.
    #[inline]
    #[track_caller]
    pub fn upper(&mut self, bound: impl Bound<S, Form = Point>) -> Result<S, Error> {
        let u = self.coordinate();
        self.map(&Upper::new(ByRef(&bound))?, u)
    }

    /// A number between two bounds, which may be tracked: lower + (upper − lower) · logistic(u).
    ///
    /// # Errors
    /// Unless `lower < upper`.
    #[inline]
    #[track_caller]
    pub fn interval(
        &mut self,
        lower: impl Bound<S, Form = Point>,
        upper: impl Bound<S, Form = Point>,
    ) -> Result<S, Error> {
        let u = self.coordinate();
        let (lower, upper) = (lift::<S, _>(&lower), lift::<S, _>(&upper));
        self.map(&Interval::new(lower, upper)?, u)
    }

    /// `len` numbers above a bound, which is a scalar or has an element for each.
    ///
    /// # Errors
    /// If the bound is NaN, leaves no room, or has another length.
    #[track_caller]
    pub fn lower_vector(
        &mut self,
        bound: impl Bound<S>,
        len: usize,
    ) -> Result<At<Vector, S>, Error> {
        self.read(&Lower::new(ByRef(&bound))?.each(len)?)
    }

    /// `len` numbers below a bound, which is a scalar or has an element for each.
    ///
    /// # Errors
    /// If the bound is NaN, leaves no room, or has another length.
    #[track_caller]
    pub fn upper_vector(
        &mut self,
        bound: impl Bound<S>,
        len: usize,
    ) -> Result<At<Vector, S>, Error> {
        self.read(&Upper::new(ByRef(&bound))?.each(len)?)
    }

    /// `len` numbers between two bounds, which are scalars or have an element for each.
    ///
    /// # Errors
    /// Unless the bounds fit that length, and `lower < upper`.
    #[track_caller]
    pub fn interval_vector<L, U>(
        &mut self,
        lower: L,
        upper: U,
        len: usize,
    ) -> Result<At<Vector, S>, Error>
    where
        L: Bound<S, Form: Join<U::Form>>,
        U: Bound<S>,
    {
        self.read(&Interval::new(lift::<S, L>(&lower), lift::<S, U>(&upper))?.each(len)?)
    }

    /// A matrix of numbers between two bounds, which broadcast to it. It is filled row by row.
    ///
    /// # Errors
    /// Unless the bounds fit that shape, and `lower < upper`.
    #[track_caller]
    pub fn interval_matrix<L, U>(
        &mut self,
        lower: L,
        upper: U,
        rows: usize,
        columns: usize,
    ) -> Result<At<Matrix, S>, Error>
    where
        L: Bound<S, Form: Join<U::Form>>,
        U: Bound<S>,
    {
        let map = Interval::new(lift::<S, L>(&lower), lift::<S, U>(&upper))?;
        self.transformed(&map.each((rows, columns))?)
    }

    /// `len` real numbers: offset + multiplier · u. The parameters are scalars or have an element for each.
    ///
    /// # Errors
    /// Unless they are finite and fit that length, and the multiplier is not 0.
    #[track_caller]
    pub fn offset_multiplier<A, B>(
        &mut self,
        offset: A,
        multiplier: B,
        len: usize,
    ) -> Result<At<Vector, S>, Error>
    where
        A: Bound<S, Form: Join<B::Form>>,
        B: Bound<S>,
    {
        let map = OffsetMultiplier::new(lift::<S, A>(&offset), lift::<S, B>(&multiplier))?;
        self.read(&map.each(len)?)
    }

    /// A matrix whose rows are probability vectors. See [`Simplex`] and [`EachRow`].
    #[track_caller]
    #[expect(clippy::missing_panics_doc, reason = "the map is defined everywhere")]
    pub fn simplex_rows(&mut self, rows: usize, columns: usize) -> At<Matrix, S> {
        self.read(&EachRow(Simplex(columns), rows))
            .expect("the map is defined everywhere")
    }

    sized! {
        ordered Ordered Vector "An increasing vector";
        positive_ordered PositiveOrdered Vector "An increasing vector of positive numbers";
        simplex Simplex Vector "A probability vector";
        stick_breaking StickBreaking Vector "A probability vector, by stick-breaking";
        sum_to_zero SumToZero Vector "A vector that sums to 0";
        unit_vector UnitVector Vector "A vector whose length is 1";
        covariance Covariance Matrix "A covariance matrix";
        covariance_cholesky CovarianceCholesky Matrix "The Cholesky factor of a covariance matrix";
        correlation Correlation Matrix "A correlation matrix";
        correlation_cholesky CorrelationCholesky Matrix "The Cholesky factor of a correlation matrix";
    }

    /// The image of the next coordinates under any map from vectors, such as a [`Transport`](crate::Transport).
    ///
    /// # Errors
    /// That of the map.
    #[track_caller]
    pub fn constrained<T>(&mut self, map: &T) -> Result<At<T::Output, S>, Error>
    where
        T: Transform<Input = Vector, Output: Container, Scalar: Promote<S, Output = S>>,
    {
        self.read(map)
    }

    /// [`constrained`](Self::constrained) for a map from scalars or from arrays of any shape, which the coordinates fill row by
    /// row.
    ///
    /// # Errors
    /// That of the map.
    #[track_caller]
    pub fn transformed<T>(&mut self, map: &T) -> Result<At<T::Output, S>, Error>
    where
        T: Transform<Input: Container, Output: Container, Scalar: Promote<S, Output = S>>,
    {
        let shape = map.shapes().0;
        let u = to_scalars(self.coordinates(shape.size())).to_vec();
        let u = assembled::<T::Input, S>(from_flat::<T::Input, S>(&shape, u));
        self.map(map, u)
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
        if self.is_counted {
            count_jacobian(-1);
        }
        self.log_jacobian
    }

    #[inline]
    fn noted<A: Argument<Form: Container>>(&mut self, parameter: A) -> A {
        if is_observed() {
            note_parameter(ByRef(&parameter));
            if !self.is_counted && !self.log_jacobian.is_zero() {
                self.is_counted = true;
                count_jacobian(1);
            }
        }
        parameter
    }

    #[inline]
    #[track_caller]
    fn read<T: Transform<Input = Vector, Output: Container>>(
        &mut self,
        map: &T,
    ) -> Result<At<T::Output, S>, Error> {
        let u = self.coordinates(map.shapes().0.size());
        self.map(map, u)
    }

    #[inline]
    fn map<T: Transform<Output: Container>>(
        &mut self,
        map: &T,
        u: At<T::Input, S>,
    ) -> Result<At<T::Output, S>, Error> {
        let (x, log_jacobian) = map.forward::<S>(u)?;
        self.log_jacobian += log_jacobian;
        Ok(self.noted(x))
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

impl<S: Real> fmt::Debug for Unconstrained<S> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Unconstrained")
            .field("len", &self.len)
            .field("read", &self.read)
            .finish_non_exhaustive()
    }
}
