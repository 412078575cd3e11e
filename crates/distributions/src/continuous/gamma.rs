//! The gamma distribution, and its images.

use chainrules_broadcast::engine::Operands;
use chainrules_core::{Argument, Container, Error, Point};

use crate::family::POSITIVE;
use crate::formulas::*;
use crate::inversion;

family! {
    /// The exponential distribution with mean `theta`, on x ≥ 0. The density is exp(−x/θ)/θ.
    continuous Exponential(theta: S is POSITIVE);
    origins: 1;
    vectorised by ExponentialDensity;
    scored by ExponentialHazard => Hazard;
}

#[derive(Clone, Copy)]
struct ExponentialHazard;

impl Formula<2> for ExponentialHazard {
    const NAME: &'static str = "Exponential";
    shared_scale!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [scale, x]: [T; 2], theta: Scale<T>) -> (T, [T; 2]) {
        let zero = x.constant(0.0);
        let (z, [_, dtheta, dx]) = Standardised.evaluate([zero, scale, x], theta);
        at_ends(
            [(x.less(zero), 0.0), (is_top(x), f64::INFINITY)],
            (z, [dtheta, dx]),
        )
    }
}

/// The scale that belongs to a rate.
#[track_caller]
fn scale_of<R: Argument<Form: Container>>(
    function: &'static str,
    rate: R,
) -> Result<Scaled<R>, Error> {
    POSITIVE.check(function, "rate", &rate)?;
    Ok((&rate,).broadcast_as::<R::Form, R::Scalar, _>(|(rate,)| rate.recip()))
}

type Scaled<R> = chainrules_core::At<<R as Argument>::Form, <R as Argument>::Scalar>;

impl Exponential<Point> {
    /// The distribution with mean 1/`rate`.
    ///
    /// # Errors
    /// If the rate or its reciprocal is not positive and finite.
    #[track_caller]
    pub fn with_rate<R: Argument<Form: Container>>(
        rate: R,
    ) -> Result<Exponential<Scaled<R>>, Error> {
        Exponential::new(scale_of("Exponential", rate)?)
    }
}

impl Formula<2> for ExponentialDensity {
    const NAME: &'static str = "Exponential";
    shared_scale!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [_, x]: [T; 2], theta: Scale<T>) -> (T, [T; 2]) {
        let z = theta.divide(x);
        unless_outside(
            is_off_half_line(x),
            (-z - theta.ln, [theta.divide(z - 1.0), -theta.recip]),
        )
    }
}

impl<T: Double> Law<T> for Exponential<T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(ExponentialDensity, [self.theta, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((from - to) / self.theta)
    }

    fn tails(&self, x: T) -> Probability<T> {
        match x / self.theta {
            z if z.plain() < 1e-30 => Probability::from_ln_hazard(ln_ratio(x, self.theta)),
            z => Probability::from_ln_upper(-z),
        }
    }

    fn invert(&self, p: Probability<T>) -> T {
        -self.theta * p.ln_upper()
    }

    fn moments(&self) -> (T, T) {
        (self.theta, self.theta.powi(2))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.theta.plain() * rng.sample::<f64, _>(rand_distr::Exp1))
    }
}

family! {
    /// The gamma distribution with shape `alpha` and scale `theta`, on x ≥ 0.
    ///
    /// The density is x^(α − 1) exp(−x/θ) / (Γ(α) θ^α).
    continuous Gamma(alpha: A is POSITIVE, theta: S is POSITIVE);
    vectorised by GammaDensity;
}

impl<A: Argument<Form: Container>> Gamma<A, Point> {
    /// The distribution with the scale 1/`rate`, as Stan writes it.
    ///
    /// # Errors
    /// As for [`new`](Gamma::new), and if the rate is not positive and finite.
    #[track_caller]
    pub fn with_rate<R: Argument<Form: Container>>(
        alpha: A,
        rate: R,
    ) -> Result<Gamma<A, Scaled<R>>, Error> {
        Gamma::new(alpha, scale_of("Gamma", rate)?)
    }
}

impl Formula<3> for GammaDensity {
    const NAME: &'static str = "Gamma";
    const SHARED_READS: [bool; 3] = [true, true, false];
    type Shared<T: Number> = (Scale<T>, T, T);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [alpha, theta, _]: [T; 3], wanted: [bool; 3]) -> Self::Shared<T> {
        (
            Scale::new(theta),
            alpha.ln_gamma(),
            if wanted[0] { alpha.digamma() } else { alpha },
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(
        self,
        [alpha, _, x]: [T; 3],
        (theta, ln_gamma, digamma): Self::Shared<T>,
    ) -> (T, [T; 3]) {
        let ((z, ln_z), power) = (theta.divide_and_ln(x), alpha - 1.0);
        let y = poisson_term(
            power.strong_mul(ln_z) - z - ln_gamma - theta.ln,
            -theta.ln,
            power,
            z,
        );
        let (mut dalpha, cancels) = (ln_z - digamma, is_near_saddle(alpha, z));
        if T::any(cancels) {
            dalpha = T::select(
                cancels,
                ((z - alpha) / alpha).ln_1p() + (alpha.recip() / 12.0 + 0.5) / alpha,
                dalpha,
            );
        }
        let dx = T::select(
            is_zero(x),
            strong_div(power, x) - theta.recip,
            (power - z) / x,
        );
        unless_outside(
            is_off_half_line(x) | (is_zero(x) & is_impossible(y)),
            (y, [dalpha, theta.divide(z - alpha), dx]),
        )
    }
}

/// The logarithm of a gamma variate with this shape and scale 1.
#[derive(Clone, Copy)]
struct LnGamma<T>(T);

impl<T> Kind for LnGamma<T> {}

/// [`poisson_term`] outside a formula.
#[cfg_attr(not(debug_assertions), inline(always))]
fn scalar_poisson_term<T: Double>(direct: T, offset: T, k: T, lambda: T) -> T {
    poisson_term(Single(direct), Single(offset), Single(k), Single(lambda)).0
}

impl<T: Double> Law<T> for LnGamma<T> {
    fn ln_density(&self, t: T) -> T {
        let Self(alpha) = *self;
        let direct = alpha * t - t.exp() - alpha.ln_gamma();
        scalar_poisson_term(direct, alpha.ln(), alpha, t.exp())
    }

    fn tails(&self, t: T) -> Probability<T> {
        gamma_position(self.0, (t.exp(), t))
    }

    fn invert(&self, p: Probability<T>) -> T {
        let root = inversion::solve(&LnGamma(self.0.plain()), p.plain());
        inversion::differentiate(self, root, p)
    }

    fn moments(&self) -> (T, T) {
        (self.0.digamma(), self.0.trigamma())
    }

    fn center(&self) -> f64 {
        self.0.plain().ln()
    }
}

/// A gamma draw with scale 1.
pub(crate) fn gamma_draw(alpha: f64, rng: &mut dyn Rng) -> f64 {
    Gamma { alpha, theta: 1.0 }.variate(rng)
}

/// The logarithm of one, which does not underflow at a small shape.
pub(crate) fn ln_gamma_draw(alpha: f64, rng: &mut dyn Rng) -> f64 {
    gamma_draw(alpha + 1.0, rng).ln() - rng.sample::<f64, _>(rand_distr::Exp1) / alpha
}

/// The logarithm of a draw, if the shape is so small that the draw itself may underflow.
pub(crate) fn ln_tiny_gamma_draw(alpha: f64, rng: &mut dyn Rng) -> Option<f64> {
    (alpha < 0.05).then(|| ln_gamma_draw(alpha, rng))
}

impl<T: Double> Law<T> for Gamma<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(GammaDensity, [self.alpha, self.theta, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((self.alpha - 1.0).strong_mul(ln_ratio(to, from)) + (from - to) / self.theta)
    }

    fn tails(&self, x: T) -> Probability<T> {
        gamma_position(self.alpha, (x / self.theta, ln_ratio(x, self.theta)))
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.theta * LnGamma(self.alpha).invert(p).exp()
    }

    fn moments(&self) -> (T, T) {
        (self.alpha * self.theta, self.alpha * self.theta.powi(2))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let (alpha, theta) = (self.alpha.plain(), self.theta.plain());
        match ln_tiny_gamma_draw(alpha, rng) {
            Some(ln_draw) => Some((ln_draw + theta.ln()).exp()),
            None => from_sampler(rng, rand_distr::Gamma::new(alpha, theta)),
        }
    }
}

family! {
    /// The [`Gamma`] distribution with the whole shape `alpha`, which has no derivative, and the scale `theta`.
    continuous Erlang(alpha: A is POSITIVE, theta: S is POSITIVE);
    trials in S;
    require alpha "a whole number": |alpha| alpha.fract() == 0.0;
}

family! {
    /// The sum of the squares of `df` standard normal variates: [`Gamma`] with shape ν/2 and scale 2.
    continuous ChiSquared(df: N is POSITIVE);
}

same_as! {
    Erlang<T, T>: |d| Gamma { alpha: T::of(d.alpha.plain()), theta: d.theta };
    ChiSquared<T>: |d| Gamma { alpha: d.df * 0.5, theta: T::of(2.0) };
}

family! {
    /// The square root of a [`ChiSquared`] variate with `df` degrees of freedom, on x ≥ 0.
    continuous Chi(df: N is POSITIVE);
}

impl<T: Double> Law<T> for Chi<T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        let (half, energy) = (self.df * 0.5, x * x * 0.5);
        let direct = (self.df - 1.0).xlogy(x) - energy - (half - 1.0) * LN_2 - half.ln_gamma();
        scalar_poisson_term(direct, ln_ratio(self.df, x), half, energy)
    }

    fn tails(&self, x: T) -> Probability<T> {
        gamma_position(self.df * 0.5, (x * x * 0.5, x.ln() * 2.0 - LN_2))
    }

    fn invert(&self, p: Probability<T>) -> T {
        (LnGamma(self.df * 0.5).invert(p) * 0.5).exp() * SQRT_2
    }

    fn moments(&self) -> (T, T) {
        let ln_ratio = super::student_t::ln_gamma_half_ratio(Single(self.df * 0.5), false)
            .0
            .0;
        (
            self.df.sqrt() * ln_ratio.exp(),
            -self.df * (ln_ratio * 2.0).exp_m1(),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        match ln_tiny_gamma_draw(0.5 * self.df.plain(), rng) {
            Some(ln_draw) => Some((0.5 * (ln_draw + LN_2)).exp()),
            None => from_sampler(rng, rand_distr::ChiSquared::new(self.df.plain())).map(f64::sqrt),
        }
    }
}

family! {
    /// The inverse gamma distribution with shape `alpha` and scale `theta`, on x > 0.
    ///
    /// The density is θ^α x^(−α − 1) exp(−θ/x) / Γ(α).
    continuous InverseGamma(alpha: A is POSITIVE, theta: S is POSITIVE);
}

impl<T: Double> Law<T> for InverseGamma<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        let Self { alpha, theta } = *self;
        if x.is_zero() {
            return T::neg_infinity();
        }
        let direct = alpha * ln_ratio(theta, x) - theta / x - alpha.ln_gamma();
        scalar_poisson_term(direct, alpha.ln(), alpha, theta / x) - x.ln()
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((self.alpha + 1.0) * ln_ratio(from, to) + self.theta * (from.recip() - to.recip()))
    }

    fn tails(&self, x: T) -> Probability<T> {
        gamma_position(self.alpha, (self.theta / x, ln_ratio(self.theta, x))).mirrored()
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.theta * (-LnGamma(self.alpha).invert(p.mirrored())).exp()
    }

    fn moments(&self) -> (T, T) {
        let (alpha, mean) = (self.alpha.plain(), self.theta / (self.alpha - 1.0));
        (
            finite_if(alpha > 1.0, mean),
            finite_if(alpha > 2.0, mean.powi(2) / (self.alpha - 2.0)),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let (alpha, theta) = (self.alpha.plain(), self.theta.plain());
        match ln_tiny_gamma_draw(alpha, rng) {
            Some(ln_draw) => Some((theta.ln() - ln_draw).exp()),
            None => Gamma { alpha, theta: 1.0 }.draw(rng).map(|x| theta / x),
        }
    }
}

family! {
    /// The Lévy distribution with location `mu` and scale `sigma`, on x > μ.
    ///
    /// The density is exp(−1/(2z)) / (σ √(2π z³)), with z = (x − μ)/σ.
    continuous Levy(mu: M is FINITE, sigma: S is POSITIVE);
}

same_as! {
    Levy<T, T>: |d| crate::Affine { base: InverseGamma { alpha: T::of(0.5), theta: d.sigma * 0.5 }, shift: d.mu, scale: T::one() };
}
