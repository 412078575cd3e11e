//! What a measure is.

use std::cmp::Ordering;
use std::iter::zip;

use chainrules_arrays::sum;
use chainrules_core::engine::assembled;
use chainrules_core::*;

use crate::region::Region;
use crate::requirement::require_shape;
use crate::variates::{scalars, shape_of, split};

/// The scalar of the density of `M` at an `X`.
pub(crate) type ScalarAt<M, X> =
    <<M as Measure>::Scalar as Promote<<X as Argument>::Scalar>>::Output;

/// A distribution whose total mass need not be 1.
///
/// A measure is defined by its density against a base measure, that one by its own base, and so on down to a
/// [`Root`](crate::Root). A new one supplies the three types, [`base_measure`](Self::base_measure),
/// [`link`](Self::link) and [`contains`](Self::contains).
///
/// ```
/// use chainrules_core::{Dual, Point, Real};
/// use measure_base::{Lebesgue, Measure, lift};
///
/// /// The density exp(−rate · x²), left as it is.
/// #[derive(Clone)]
/// struct Bell<T>(T);
///
/// impl<T: Real> Measure for Bell<T> {
///     type Scalar = T;
///     type Variate = Point;
///     type Base = Lebesgue;
///
///     fn base_measure(&self) -> Lebesgue {
///         Lebesgue::REALS
///     }
///
///     fn link<S: Real>(&self, &x: &S) -> S {
///         -lift::<S, _>(&self.0) * x * x
///     }
///
///     fn contains<S: Real>(&self, x: &S) -> bool {
///         x.is_finite()
///     }
/// }
///
/// assert_eq!(Bell(Dual::new(0.5, [1.0])).logdensityof(3.0).tangents(), [-9.0]);
/// ```
///
/// # Panics
/// The methods that take a variate panic if it has the wrong shape. [`checked_arg`](crate::checked_arg) gives
/// that as an error.
pub trait Measure: Clone {
    /// The scalar that the parameters promote to, and `f64` if there are none.
    type Scalar: Real;

    /// The form of a variate.
    type Variate: Form;

    /// The measure against which this one is defined.
    type Base: Measure<Variate = Self::Variate>;

    /// See [`Base`](Self::Base).
    fn base_measure(&self) -> Self::Base;

    /// The log density against the base, at a point of the support. `S` covers both the point and the
    /// parameters, which [`lift`](crate::lift) brings to it.
    fn link<S: Real>(&self, x: &Of<Self::Variate, S>) -> S;

    /// Whether `x`, which has the right shape, is in the support.
    fn contains<S: Real>(&self, x: &Of<Self::Variate, S>) -> bool;

    /// The shape of a variate.
    fn shape(&self) -> Shape {
        self.base_measure().shape()
    }

    /// The number of free real coordinates of a variate. A discrete measure has `None`.
    fn dof(&self) -> Option<usize> {
        self.base_measure().dof()
    }

    /// [`mass`](Self::mass) at the scalar `S`, for a measure that knows it.
    fn mass_at<S: Real>(&self) -> Mass<S> {
        Mass::Unknown
    }

    /// The total mass.
    fn mass(&self) -> Mass<Self::Scalar> {
        self.mass_at()
    }

    /// Whether `x` is in the support.
    #[track_caller]
    fn insupport<X: Argument<Form = Self::Variate>>(&self, x: X) -> bool
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        self.contains::<ScalarAt<Self, X>>(&variate("insupport", self, &x))
    }

    /// The log density against the base, with no test of the support.
    #[track_caller]
    fn logdensity_def<X: Argument<Form = Self::Variate>>(&self, x: X) -> ScalarAt<Self, X>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        self.link(&variate::<_, ScalarAt<Self, X>>("logdensity_def", self, &x))
    }

    /// The log density against the root. Outside the support it is −∞, with a zero gradient.
    #[track_caller]
    fn logdensityof<X: Argument<Form = Self::Variate>>(&self, x: X) -> ScalarAt<Self, X>
    where
        Self::Scalar: Promote<X::Scalar>,
    {
        self.log_density(&variate::<_, ScalarAt<Self, X>>("logdensityof", self, &x))
    }

    /// The log density against `other`. It is −∞ where only `other` has mass, or has an atom where this
    /// measure is continuous, +∞ in the opposite cases, and NaN outside both supports.
    ///
    /// # Errors
    /// If each is continuous in a coordinate in which the other has an atom.
    #[track_caller]
    fn logdensity_rel<N, X, S>(&self, other: &N, x: X) -> Result<S, Error>
    where
        N: Measure<Variate = Self::Variate, Scalar: Promote<ScalarAt<Self, X>, Output = S>>,
        X: Argument<Form = Self::Variate>,
        Self::Scalar: Promote<X::Scalar>,
        S: Real,
    {
        check_shape("logdensity_rel", other, &x);
        relative::<_, _, S>(self, other, &variate("logdensity_rel", self, &x))
    }

    /// The sum of the links down to the root.
    #[doc(hidden)]
    fn chain<S: Real>(&self, x: &Of<Self::Variate, S>) -> S {
        self.link::<S>(x) + self.base_measure().chain::<S>(x)
    }

    /// `logdensityof`, once the shape is known to be right.
    #[doc(hidden)]
    fn log_density<S: Real>(&self, x: &Of<Self::Variate, S>) -> S {
        if self.contains::<S>(x) {
            return self.chain::<S>(x);
        }
        tangent::flatten(x)
            .into_iter()
            .find(|x| x.is_nan())
            .unwrap_or(S::neg_infinity())
    }

    /// Appends whether the root counts each scalar of `x`, and does not integrate over it.
    #[doc(hidden)]
    fn atoms<S: Real>(&self, x: &Of<Self::Variate, S>, flags: &mut Vec<bool>) {
        self.base_measure().atoms::<S>(x, flags);
    }

    /// The test of `checked_arg`, once the shape is known to be right.
    #[doc(hidden)]
    fn accepts(&self, _x: &Of<Self::Variate, f64>) -> bool {
        true
    }

    /// The support of an array of this shape that holds variates. `S` covers the parameters.
    #[doc(hidden)]
    fn region<S: Real>(&self, _shape: &[usize]) -> Region<S> {
        Region::Other
    }

    /// The log densities of the `count` variates that `x` holds one after another.
    #[doc(hidden)]
    fn log_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S>
    where
        Self::Variate: Container,
    {
        let variates = each::<Self::Variate, _, S>(x, count, &self.shape());
        assembled::<Vector, S>(variates.iter().map(|x| self.log_density::<S>(x)).collect())
    }

    /// Their sum.
    #[doc(hidden)]
    fn summed_log_density<S: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> S
    where
        Self::Variate: Container,
    {
        sum(self.log_densities::<S>(x, count))
    }
}

pub(crate) fn each<K: Container, A: Argument, S: Real>(
    x: &A,
    count: usize,
    shape: &Shape,
) -> Vec<Of<K, S>> {
    split::<K, A::Form, S>(&scalars::<S, A>(x), count, shape)
}

#[track_caller]
fn check_shape(function: &'static str, measure: &impl Measure, x: &impl Argument) {
    if let Err(error) = require_shape(function, measure.shape(), shape_of(x)) {
        panic!("{error}");
    }
}

/// The scalars of `x`, which must have the shape of the measure's variates.
#[track_caller]
pub(crate) fn variate<X: Argument, S: Real>(
    function: &'static str,
    measure: &impl Measure,
    x: &X,
) -> Of<X::Form, S> {
    check_shape(function, measure, x);
    scalars::<S, X>(x)
}

pub(crate) fn atoms_of<M: Measure, S: Real>(measure: &M, x: &Of<M::Variate, S>) -> Vec<bool> {
    let mut flags = Vec::new();
    measure.atoms::<S>(x, &mut flags);
    flags
}

/// `Greater` if only `a` has mass at `x`, or has it on a set of fewer dimensions. One of them has some.
pub(crate) fn concentration<A: Measure, B: Measure<Variate = A::Variate>, S: Real>(
    a: &A,
    b: &B,
    x: &Of<A::Variate, S>,
) -> Option<Ordering> {
    match (a.contains::<S>(x), b.contains::<S>(x)) {
        (true, true) => {
            let pairs = zip(atoms_of::<A, S>(a, x), atoms_of::<B, S>(b, x));
            let mut orders = pairs.map(|(a, b)| a.cmp(&b));
            orders.try_fold(Ordering::Equal, |so_far, next| {
                (so_far.is_eq() || next != so_far.reverse()).then_some(so_far.then(next))
            })
        }
        (in_a, in_b) => Some(in_a.cmp(&in_b)),
    }
}

/// See [`Measure::logdensity_rel`].
pub(crate) fn relative<A: Measure, B: Measure<Variate = A::Variate>, S: Real>(
    a: &A,
    b: &B,
    x: &Of<A::Variate, S>,
) -> Result<S, Error> {
    match concentration::<A, B, S>(a, b, x) {
        Some(Ordering::Less) => Ok(S::neg_infinity()),
        Some(Ordering::Greater) => Ok(S::infinity()),
        Some(Ordering::Equal) => Ok(a.log_density::<S>(x) - b.log_density::<S>(x)),
        None => Err(Error::IncompatibleMeasures {
            function: "logdensity_rel",
            reason: "each measure is continuous in a coordinate in which the other has an atom",
        }),
    }
}

/// What is known of a measure's total mass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Mass<S> {
    /// It has this logarithm, which may be infinite.
    Ln(S),
    /// It is finite.
    Finite,
    /// Nothing.
    Unknown,
}

impl<S: Real> Mass<S> {
    /// The mass, if it is known.
    pub fn value(self) -> Option<S> {
        self.ln().map(S::exp)
    }

    /// Its logarithm, if it is known.
    pub fn ln(self) -> Option<S> {
        if let Self::Ln(ln) = self {
            Some(ln)
        } else {
            None
        }
    }

    /// What is known of a part of this mass.
    pub(crate) fn part(self) -> Self {
        match self {
            Self::Ln(ln) if ln < S::infinity() => Self::Finite,
            Self::Finite => Self::Finite,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let zero = Self::Ln(S::neg_infinity());
        if self == zero || other == zero {
            zero
        } else {
            self.combine(other, |a, b| a + b)
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        self.combine(other, S::logaddexp)
    }

    fn combine(self, other: Self, of_logarithms: impl FnOnce(S, S) -> S) -> Self {
        match (self, other) {
            (Self::Ln(a), Self::Ln(b)) => Self::Ln(of_logarithms(a, b)),
            _ if self.part() == other.part() => self.part(),
            _ => Self::Unknown,
        }
    }
}
