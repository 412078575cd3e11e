//! The checks of parameters.

use chainrules_core::engine::dim_if_within;
use chainrules_core::toolkit::Elements;
use chainrules_core::{Argument, Arranged, Error, Form, Shape};
use ndarray::{Dimension, IxDyn};

use crate::variates::{dim_of_shape, plain, shape_of};
use crate::violation;

/// The closed range in which a parameter must lie.
#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    low: f64,
    high: f64,
    text: &'static str,
}

macro_rules! requirements {
    ($($NAME:ident $text:literal: $low:expr, $high:expr;)*) => {$(
        #[doc = concat!("A parameter that must be ", $text, ".")]
        pub const $NAME: Requirement = Requirement::between($low, $high, $text);
    )*};
}

requirements! {
    NOT_NAN "a number": f64::NEG_INFINITY, f64::INFINITY;
    FINITE "finite": f64::MIN, f64::MAX;
    BELOW_INFINITY "finite or −∞": f64::NEG_INFINITY, f64::MAX;
    ABOVE_MINUS_INFINITY "finite or ∞": f64::MIN, f64::INFINITY;
    POSITIVE "positive and finite": 0.0_f64.next_up(), f64::MAX;
    NOT_NEGATIVE "finite and not negative": 0.0, f64::MAX;
    PROBABILITY "from 0 to 1": 0.0, 1.0;
    POSITIVE_PROBABILITY "above 0 and at most 1": 0.0_f64.next_up(), 1.0;
    COUNT "a whole number from 0 to 2⁵³": 0.0, 9007199254740992.0;
}

impl Requirement {
    /// The numbers from `low` to `high`, ends included. An error says that the parameter "must be `text`".
    pub const fn between(low: f64, high: f64, text: &'static str) -> Self {
        Self { low, high, text }
    }

    /// The parameter's shape.
    ///
    /// # Errors
    /// Unless all its elements meet the requirement.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn check<A: Argument<Form: Arranged>>(
        self,
        function: &'static str,
        parameter: &'static str,
        x: &A,
    ) -> Result<<A::Form as Arranged>::Dim, Error> {
        match self.dim_if_met(x) {
            Ok(dim) => Ok(dim),
            Err(value) => {
                let error = invalid(function, parameter, value, self.text);
                Err(locate(error, x, value))
            }
        }
    }

    /// The shape of `x`. A compiled model requires what this finds of a tracked `x` that meets the requirement.
    ///
    /// # Errors
    /// The first element that does not meet it.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn dim_if_met<A: Argument<Form: Arranged>>(
        self,
        x: &A,
    ) -> Result<<A::Form as Arranged>::Dim, f64> {
        dim_if_within(x, self.low, self.high)
    }

    /// [`require_inside`] for a point that is inside if all of `x` meets the requirement.
    pub(crate) fn inside(
        self,
        function: &'static str,
        x: &impl Argument<Form: Arranged>,
    ) -> Result<(), Error> {
        require_inside(self.dim_if_met(x).is_ok(), function)
    }
}

#[cold]
#[track_caller]
fn invalid(
    function: &'static str,
    parameter: &'static str,
    value: f64,
    requirement: &'static str,
) -> Error {
    violation::note();
    Error::InvalidParameter {
        function,
        parameter,
        value,
        requirement,
    }
}

/// `error`, about the first element of `x` that is `value`.
#[cold]
fn locate<A: Argument>(error: Error, x: &A, value: f64) -> Error {
    if const { !A::Form::IS_ON_HOST || A::Form::IS_SCALAR } {
        return error;
    }
    let is_it = |x: &f64| *x == value || (x.is_nan() && value.is_nan());
    match Elements::<f64>::of::<A::Form>(&plain(x))
        .iter()
        .position(is_it)
    {
        Some(position) => error.at_element(dim_of_shape::<IxDyn>(&shape_of(x)).slice(), position),
        None => error,
    }
}

/// # Errors
/// One about `parameter`, unless it `holds` to the requirement.
#[inline]
#[track_caller]
pub fn require(
    holds: bool,
    function: &'static str,
    parameter: &'static str,
    value: f64,
    requirement: &'static str,
) -> Result<(), Error> {
    match holds {
        true => Ok(()),
        false => Err(invalid(function, parameter, value, requirement)),
    }
}

/// # Errors
/// One about the first of `values` that fails `test`. They are the elements of `parameter`, which has this shape.
#[track_caller]
pub fn require_each(
    [function, parameter, requirement]: [&'static str; 3],
    (values, shape): (&[f64], &[usize]),
    test: impl Fn(f64) -> bool,
) -> Result<(), Error> {
    match values.iter().position(|&x| !test(x)) {
        Some(i) => Err(invalid(function, parameter, values[i], requirement).at_element(shape, i)),
        None => Ok(()),
    }
}

#[inline]
pub(crate) fn require_inside(is_inside: bool, function: &'static str) -> Result<(), Error> {
    match is_inside {
        true => Ok(()),
        false => Err(Error::OutsideSupport { function }),
    }
}

#[inline]
pub(crate) fn require_shape(
    function: &'static str,
    left: Shape,
    right: Shape,
) -> Result<(), Error> {
    match left == right {
        true => Ok(()),
        false => Err(Error::shape_mismatch(function, left, right)),
    }
}

/// How far a sum or a diagonal may be from 1, and, relative to its size, a matrix from its transpose.
const TOLERANCE: f64 = 1e-8;

/// What counts as 1.
pub const ONE: Requirement = Requirement::between(1.0 - TOLERANCE, 1.0 + TOLERANCE, "1");

/// Whether `x` counts as 1.
pub fn is_one(x: f64) -> bool {
    (x - 1.0).abs() <= TOLERANCE
}

/// Whether a sum of terms of this total magnitude counts as 0.
pub fn is_negligible(sum: f64, magnitude: f64) -> bool {
    sum.abs() <= TOLERANCE * magnitude
}

/// Whether `x` is a probability vector.
pub fn is_simplex<'a>(x: impl IntoIterator<Item = &'a f64>) -> bool {
    let share = |&x: &f64| if x >= 0.0 { x } else { f64::NAN };
    is_one(x.into_iter().map(share).sum())
}

/// The first difference between a square matrix and its transpose that is too large.
pub fn asymmetry(a: &ndarray::ArrayRef2<f64>) -> Option<f64> {
    let pairs = (0..a.nrows()).flat_map(|i| (0..i).map(move |j| (i, j)));
    let scale =
        |i: usize, j: usize| (a[(i, i)].abs().sqrt() * a[(j, j)].abs().sqrt()).max(a[(i, j)].abs());
    let gap = |(i, j)| a[(i, j)] - a[(j, i)];
    pairs
        .filter(|&pair| gap(pair) != 0.0)
        .find(|&(i, j)| !is_negligible(gap((i, j)), scale(i, j)))
        .map(gap)
}

/// The square matrix that has these elements.
///
/// # Panics
/// If their number is not a square.
pub fn square(elements: &[f64]) -> ndarray::ArrayView2<'_, f64> {
    ndarray::ArrayView2::from_shape([elements.len().isqrt(); 2], elements)
        .expect("the matrix is square")
}

/// Whether `l` is finite and lower triangular, with a positive diagonal.
pub fn is_cholesky_factor(l: &ndarray::ArrayRef2<f64>) -> bool {
    let fits = |i: usize, j: usize, x: f64| {
        x.is_finite() && (i > j || if i == j { x > 0.0 } else { x == 0.0 })
    };
    (0..l.nrows()).all(|i| (0..l.ncols()).all(|j| fits(i, j, l[(i, j)])))
}

/// Whether `l` is the Cholesky factor of a correlation matrix.
pub fn is_correlation_factor(l: &ndarray::ArrayRef2<f64>) -> bool {
    is_cholesky_factor(l) && l.rows().into_iter().all(|row| is_one(row.dot(&row)))
}
