//! What every distribution on the real line can do.

use chainrules_arrays::sum;
use chainrules_core::engine::Level;
use chainrules_core::engine::trace::Traced;
use chainrules_core::*;
use measure_base::Measure;

use crate::family::{Double, PROBABILITY};
use crate::law::{Kind, Law};
use crate::opaque::Scalars;
use crate::query::*;
use crate::{Affine, Truncated};

/// Points at which a `D` can be evaluated: a scalar or an array, plain or tracked, or integers or `bool`s.
#[diagnostic::on_unimplemented(
    message = "`{D}` cannot be evaluated at `{Self}`",
    note = "a variate is a number or an array of numbers on the host, in the precision of the parameters"
)]
pub trait Variates<D: Univariate> {
    /// The form that the points and the parameters broadcast to.
    type Form: Container;

    /// The scalar that they promote to.
    type Scalar: Real;

    #[doc(hidden)]
    type Numbers: Argument<Form: Container>;

    #[doc(hidden)]
    fn numbers(this: Self) -> Self::Numbers;
}

type Numbers<D, X> = <X as Term<<<D as Measure>::Scalar as Level>::Base>>::Numbers;
type FormOf<D, X> = <Numbers<D, X> as Argument>::Form;
type ScalarOf<D, X> = <Numbers<D, X> as Argument>::Scalar;

impl<D: Univariate, X> Variates<D> for X
where
    X: Term<<D::Scalar as Level>::Base, Numbers: Argument<Form: Container>>,
    D::Scalar: Promote<ScalarOf<D, X>>,
    D::Variate: Join<FormOf<D, X>>,
{
    type Form = <D::Variate as Join<FormOf<D, X>>>::Output;
    type Scalar = <D::Scalar as Promote<ScalarOf<D, X>>>::Output;
    type Numbers = Numbers<D, X>;

    #[inline(always)]
    fn numbers(this: X) -> Numbers<D, X> {
        Term::numbers(this)
    }
}

/// A distribution on the real line, or an array of independent ones if its parameters are arrays.
///
/// Parameters and points broadcast together as in NumPy. Every method is differentiable in both, except that
/// whole numbers have no derivative. A NaN point gives NaN.
///
/// # Panics
/// Each method panics if the points do not broadcast with the parameters.
pub trait Univariate: Measure<Variate: Container> + Kind {
    /// The name in error messages.
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    type Law<T: Double>: Law<T> + 'static;

    /// The shape that the parameters broadcast to.
    #[doc(hidden)]
    fn dim(&self) -> <Self::Variate as Arranged>::Dim;

    /// The law at each position of `shape`. If `S` is a plain float, derivatives are left behind.
    #[doc(hidden)]
    fn laws<S: Real>(&self, shape: &[usize])
    -> impl Fn(usize) -> Self::Law<S::Wide> + use<Self, S>;

    /// Adds the parameters as a trace knows them, each in a shape that broadcasts to the distribution's.
    #[doc(hidden)]
    fn push_scalars(&self, scalars: &mut Vec<Traced>);

    /// The law at one position, from those scalars.
    #[doc(hidden)]
    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T>;

    /// The answer at each point. `J` and `S` cover the parameters and the points.
    #[doc(hidden)]
    #[track_caller]
    fn answers<J: Container, S: Real>(
        &self,
        query: impl Query,
        x: &impl Argument<Form: Container>,
    ) -> At<J, S> {
        ask_each::<J, S, Self>(self, query, x)
    }

    #[doc(hidden)]
    #[track_caller]
    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        self.answers::<J, S>(LogPdf, x)
    }

    #[doc(hidden)]
    #[track_caller]
    fn summed_density<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> S {
        sum(self.densities::<J, S>(x))
    }

    /// The log likelihood of a mixture of `_components`, if the family has one pass for it.
    #[doc(hidden)]
    fn mixed_density<S: Real>(_components: &[Self], _weights: &[S], _x: &[S::Base]) -> Option<S> {
        None
    }

    /// The log density at each point, or for a discrete distribution the log mass. Outside the support it is
    /// −∞, with a zero gradient.
    #[inline]
    #[track_caller]
    fn logpdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.densities::<X::Form, X::Scalar>(&X::numbers(x))
    }

    /// The sum of [`logpdf`](Self::logpdf).
    #[inline]
    #[track_caller]
    fn loglikelihood<X: Variates<Self>>(&self, x: X) -> X::Scalar {
        self.summed_density::<X::Form, X::Scalar>(&X::numbers(x))
    }

    /// P(X ≤ x).
    #[track_caller]
    fn cdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.answers::<X::Form, X::Scalar>(Tail::Lower, &X::numbers(x))
    }

    /// ln P(X ≤ x), accurate in both tails.
    #[track_caller]
    fn logcdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.answers::<X::Form, X::Scalar>(Tail::LnLower, &X::numbers(x))
    }

    /// ln P(X > x), accurate in both tails.
    #[track_caller]
    fn logccdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.answers::<X::Form, X::Scalar>(Tail::LnUpper, &X::numbers(x))
    }

    /// The least x at which [`cdf`](Self::cdf) reaches `p`. At 0 and 1 it gives the ends of the support.
    ///
    /// # Errors
    /// Unless `p` is from 0 to 1.
    #[track_caller]
    fn quantile<X: Variates<Self>>(&self, p: X) -> Result<At<X::Form, X::Scalar>, Error> {
        let p = X::numbers(p);
        PROBABILITY.check("quantile", "p", &p)?;
        Ok(self.answers::<X::Form, X::Scalar>(Quantile, &p))
    }

    /// The least and the greatest point of the support, which may be infinite.
    fn support(
        &self,
    ) -> (
        At<Self::Variate, Self::Scalar>,
        At<Self::Variate, Self::Scalar>,
    ) {
        (self.summary(Least), self.summary(Greatest))
    }

    /// Whether all the mass is on whole numbers.
    fn is_discrete(&self) -> bool {
        self.on_integers()
    }

    /// The distribution given that it lies from `lower` to `upper`, ends included. A bound may be infinite,
    /// tracked or an array.
    ///
    /// # Errors
    /// If a bound is NaN, the shapes do not broadcast together, or no mass lies between the bounds.
    #[track_caller]
    fn truncated<L: Argument<Form: Container>, U: Argument<Form: Container>>(
        self,
        lower: L,
        upper: U,
    ) -> Result<Truncated<Self, L, U>, Error>
    where
        Truncated<Self, L, U>: Univariate,
    {
        Truncated::new(self, lower, upper)
    }

    /// The distribution of `shift` + `scale` · X.
    ///
    /// # Errors
    /// If they are not finite, `scale` is 0, or the shapes do not broadcast together. For a discrete
    /// distribution both must be whole.
    #[track_caller]
    fn affine<A: Argument<Form: Container>, B: Argument<Form: Container>>(
        self,
        shift: A,
        scale: B,
    ) -> Result<Affine<Self, A, B>, Error> {
        Affine::new(self, shift, scale)
    }

    #[doc(hidden)]
    fn summary(&self, query: impl Query) -> At<Self::Variate, Self::Scalar> {
        self.answers::<Self::Variate, Self::Scalar>(
            query,
            &<Self::Scalar as Level>::Base::default(),
        )
    }

    #[doc(hidden)]
    fn axes(&self) -> Vec<usize> {
        ndarray::Dimension::slice(&self.dim()).to_vec()
    }
}

/// The mean and the variance of each element of a variate. One that diverges is infinite, and one that has no
/// value is NaN.
pub trait Moments: Measure {
    /// The mean.
    fn mean(&self) -> At<Self::Variate, Self::Scalar>;

    /// The variance.
    fn variance(&self) -> At<Self::Variate, Self::Scalar>;
}
