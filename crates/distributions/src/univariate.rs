//! What every distribution on the real line can do.

use chainrules_arrays::sum;
use chainrules_core::engine::Level;
use chainrules_core::engine::trace::Traced;
use chainrules_core::*;
use measure_base::Measure;

use crate::among::{All, Among};
use crate::family::{Double, NOT_NAN, PROBABILITY};
use crate::law::{Kind, Law};
use crate::opaque::Scalars;
use crate::query::*;
use crate::scores::Standard;
use crate::{Affine, Bernoulli, BernoulliLogit, Censored, CensoredData, Truncated, ZeroModified};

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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn numbers(this: X) -> Numbers<D, X> {
        Term::numbers(this)
    }
}

/// A distribution on the real line, or an array of independent ones if its parameters are arrays.
///
/// Parameters and points broadcast together as in NumPy. Every method is differentiable in both, except that
/// whole numbers have no derivative. A NaN point gives NaN.
///
/// The methods that make a new distribution can follow one another. But censoring a continuous distribution, or giving it
/// zeros, must come last, and so must censoring by observation. Anything after those is an error.
///
/// # Panics
/// Each method panics if the points do not broadcast with the parameters.
pub trait Univariate: Measure<Variate: Container> + Kind {
    /// The name in error messages.
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    type Law<T: Double>: Law<T> + Clone + 'static;

    /// The distribution of its [`scores`](Self::scores).
    #[doc(hidden)]
    type Scale: Standard;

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
        ask_where::<J, S, Self>(self, query, x, &f64::NAN)
    }

    #[doc(hidden)]
    #[track_caller]
    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        self.answers::<J, S>(LogPdf, x)
    }

    #[doc(hidden)]
    #[inline]
    #[track_caller]
    fn summed_density<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> S {
        self.summed_among::<_, J, S>(All, x)
    }

    /// The sum of the log densities of some observations. Unless that is all of them, `x` has an element for each.
    #[doc(hidden)]
    #[track_caller]
    fn summed_among<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> S {
        sum(among.taken::<J, S>(self.densities::<J, S>(x)))
    }

    /// The scores of some points. One that is NaN leaves its tails to the law.
    #[doc(hidden)]
    #[track_caller]
    fn scores<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> At<G::Form<J>, S> {
        among.taken::<J, S>(self.answers::<J, S>(LogOdds, x))
    }

    #[doc(hidden)]
    #[track_caller]
    fn tail_masses<const UPPER: bool, const LN: bool, J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
    ) -> At<J, S> {
        self.answers::<J, S>(Tail::new(UPPER, LN), x)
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
        self.tail_masses::<false, false, X::Form, X::Scalar>(&X::numbers(x))
    }

    /// ln P(X ≤ x), accurate in both tails.
    #[track_caller]
    fn logcdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.tail_masses::<false, true, X::Form, X::Scalar>(&X::numbers(x))
    }

    /// ln P(X > x), accurate in both tails.
    #[track_caller]
    fn logccdf<X: Variates<Self>>(&self, x: X) -> At<X::Form, X::Scalar> {
        self.tail_masses::<true, true, X::Form, X::Scalar>(&X::numbers(x))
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

    /// The distribution of X held from `lower` to `upper`, as by an instrument with a limited range. The log density at a
    /// bound is that of all the mass at it and beyond. A bound may be infinite, tracked or an array.
    ///
    /// # Errors
    /// Unless `lower < upper`, and the shapes broadcast together. For a discrete distribution, a finite bound must be whole.
    #[track_caller]
    fn censored<L: Argument<Form: Container>, U: Argument<Form: Container>>(
        self,
        lower: L,
        upper: U,
    ) -> Result<Censored<Self, L, U>, Error> {
        Censored::new(self, lower, upper)
    }

    /// The likelihood of observations y of which some are only known to be exceeded. Where `is_censored` is true or 1, the log
    /// density is ln P(X > y).
    ///
    /// # Errors
    /// If a flag is neither 0 nor 1, or the shapes do not broadcast together.
    #[track_caller]
    fn right_censored<F, N>(
        self,
        is_censored: F,
    ) -> Result<CensoredData<Self, At<N::Form, N::Scalar>>, Error>
    where
        F: Term<<Self::Scalar as Level>::Base, Numbers = N>,
        N: Argument<Form: Container>,
    {
        CensoredData::flagged(
            "right_censored",
            self,
            &F::numbers(is_censored),
            f64::INFINITY,
        )
    }

    /// [`right_censored`](Self::right_censored) for observations that are upper limits, whose log density is ln P(X ≤ y).
    ///
    /// # Errors
    /// If a flag is neither 0 nor 1, or the shapes do not broadcast together.
    #[track_caller]
    fn left_censored<F, N>(
        self,
        is_censored: F,
    ) -> Result<CensoredData<Self, At<N::Form, N::Scalar>>, Error>
    where
        F: Term<<Self::Scalar as Level>::Base, Numbers = N>,
        N: Argument<Form: Container>,
    {
        CensoredData::flagged(
            "left_censored",
            self,
            &F::numbers(is_censored),
            f64::NEG_INFINITY,
        )
    }

    /// The likelihood of observations that are only known to lie above y and at most at `upper`. The log density is
    /// ln P(y < X ≤ `upper`), but where the two are equal the observation is exact. Either may be infinite.
    ///
    /// # Errors
    /// If `upper` is NaN or −∞, or the shapes do not broadcast together.
    #[track_caller]
    fn interval_censored<U, N>(self, upper: U) -> Result<CensoredData<Self, N>, Error>
    where
        U: Term<<Self::Scalar as Level>::Base, Numbers = N>,
        N: Argument<Form: Container>,
    {
        CensoredData::up_to(self, U::numbers(upper))
    }

    /// The distribution that is 0 with the probability `p`, and otherwise X, which may be 0 too.
    ///
    /// # Errors
    /// Unless `p` is from 0 to 1, and the shapes broadcast together.
    #[track_caller]
    fn zero_inflated<P: Argument<Form: Container> + Clone>(
        self,
        p: P,
    ) -> Result<ZeroModified<Self, Bernoulli<P>, false>, Error> {
        PROBABILITY.check("zero_inflated", "p", &p)?;
        ZeroModified::new(self, Bernoulli { p })
    }

    /// [`zero_inflated`](Self::zero_inflated) by the log odds of p.
    ///
    /// # Errors
    /// If those are NaN, or the shapes do not broadcast together.
    #[track_caller]
    fn zero_inflated_logit<P: Argument<Form: Container> + Clone>(
        self,
        logit_p: P,
    ) -> Result<ZeroModified<Self, BernoulliLogit<P>, false>, Error> {
        NOT_NAN.check("zero_inflated", "logit_p", &logit_p)?;
        ZeroModified::new(self, BernoulliLogit { logit_p })
    }

    /// The distribution that is 0 with the probability `p`, and otherwise X given that it is not 0.
    ///
    /// # Errors
    /// Unless `p` is from 0 to 1, and the shapes broadcast together.
    #[track_caller]
    fn hurdle<P: Argument<Form: Container> + Clone>(
        self,
        p: P,
    ) -> Result<ZeroModified<Self, Bernoulli<P>, true>, Error> {
        PROBABILITY.check("hurdle", "p", &p)?;
        ZeroModified::new(self, Bernoulli { p })
    }

    /// [`hurdle`](Self::hurdle) by the log odds of p.
    ///
    /// # Errors
    /// If those are NaN, or the shapes do not broadcast together.
    #[track_caller]
    fn hurdle_logit<P: Argument<Form: Container> + Clone>(
        self,
        logit_p: P,
    ) -> Result<ZeroModified<Self, BernoulliLogit<P>, true>, Error> {
        NOT_NAN.check("hurdle", "logit_p", &logit_p)?;
        ZeroModified::new(self, BernoulliLogit { logit_p })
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
