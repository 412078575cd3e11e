//! Counts of independent events.

use super::recurrence::Recurrence;
use crate::formulas::*;

/// k ln λ − λ − ln k!, and its `slope` in the parameter.
#[cfg_attr(not(debug_assertions), inline(always))]
fn poisson_mass<T: Number>(k: T, lambda: T, ln_lambda: T, slope: T) -> (T, [T; 2]) {
    let zero = k.constant(0.0);
    let direct = k.strong_mul(ln_lambda) - lambda - (k + 1.0).ln_gamma();
    let y = poisson_term(direct, zero, k, lambda);
    unless_outside(
        is_no_count(k)
            | (is_impossible(-ln_lambda) & k.equal(k))
            | (is_impossible(ln_lambda) & zero.less(k)),
        (y, [slope, zero]),
    )
}

family! {
    /// The Poisson distribution with mean `lambda`, whose mass at k is λᵏ exp(−λ)/k!.
    discrete Poisson(lambda: L is NOT_NEGATIVE);
    vectorised by PoissonMass;
    scored by PoissonScore::<false> => LnLower;
}

/// By the mean, or by its logarithm.
#[derive(Clone, Copy)]
struct PoissonScore<const LOG: bool>;

impl<const LOG: bool> Formula<2> for PoissonScore<LOG> {
    const NAME: &'static str = "Poisson";
    const WHOLE: Option<fn() -> Self> = Some(|| Self);
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [parameter, x]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        let lambda = if LOG { parameter.exp() } else { parameter };
        let zero = x.constant(0.0);
        let masses = Recurrence {
            ln_first: -lambda,
            a: lambda,
            b: zero,
        };
        masses.score(
            None,
            x,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |sum| match LOG {
                true => [-lambda * sum.last_share, zero],
                false => [-sum.last_share, zero],
            },
        )
    }
}

impl Formula<2> for PoissonMass {
    const NAME: &'static str = "Poisson";
    const SHARED_READS: [bool; 2] = [true, false];
    type Shared<T: Number> = T;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [lambda, _]: [T; 2], _: [bool; 2]) -> T {
        lambda.ln()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [lambda, k]: [T; 2], ln_lambda: T) -> (T, [T; 2]) {
        let slope = T::select(is_zero(k), k.constant(-1.0), (k - lambda) / lambda);
        poisson_mass(k, lambda, ln_lambda, slope)
    }
}

impl<T: Double> Law<T> for Poisson<T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(PoissonMass, [self.lambda, k])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some((to - from).xlogy(self.lambda) + ((from + 1.0).ln_gamma() - (to + 1.0).ln_gamma()))
    }

    fn tails(&self, k: T) -> Probability<T> {
        gamma_position(k + 1.0, (self.lambda, self.lambda.ln())).mirrored()
    }

    fn moments(&self) -> (T, T) {
        (self.lambda, self.lambda)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        match self.lambda.plain() {
            lambda @ (0.0 | f64::INFINITY) => Some(lambda),
            // From here on the skew is less than the spacing of the floats.
            lambda @ 1e16.. => from_sampler(rng, rand_distr::Normal::new(lambda, lambda.sqrt())),
            lambda => from_sampler(rng, rand_distr::Poisson::new(lambda)),
        }
    }
}

family! {
    /// The [`Poisson`] distribution with the mean exp(`log_lambda`).
    discrete PoissonLog(log_lambda: L is NOT_NAN);
    vectorised by PoissonLogMass;
    scored by PoissonScore::<true> => LnLower;
}
also_on_device!(PoissonLog(log_lambda: L) by PoissonLogMass of 2);

impl Formula<2> for PoissonLogMass {
    const NAME: &'static str = "PoissonLog";
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [eta, k]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        let lambda = eta.exp();
        poisson_mass(k, lambda, eta, k - lambda)
    }
}

impl<T: Double> Law<T> for PoissonLog<T> {
    same_as!(@ d, Poisson { lambda: d.log_lambda.exp() }; bounds() -> (T, T); moments() -> (T, T); draw(rng: &mut dyn Rng) -> Option<f64>;);

    fn ln_density(&self, k: T) -> T {
        on_scalars(PoissonLogMass, [self.log_lambda, k])
    }

    fn tails(&self, k: T) -> Probability<T> {
        gamma_position(k + 1.0, (self.log_lambda.exp(), self.log_lambda)).mirrored()
    }
}

family! {
    /// The difference of two independent [`Poisson`] counts with the means `mu1` and `mu2`, on ℤ.
    discrete Skellam(mu1: A is POSITIVE, mu2: B is POSITIVE);
}

impl<T: Double> Skellam<T, T> {
    fn swapped(&self) -> Self {
        Self {
            mu1: self.mu2,
            mu2: self.mu1,
        }
    }

    /// ln Σⱼ P(second = j) exp(`of_first`(k + j)), for k ≥ 0.
    fn convolve(&self, k: f64, of_first: impl Fn(Poisson<T>, T) -> T) -> T {
        let (first, second) = (Poisson { lambda: self.mu1 }, Poisson { lambda: self.mu2 });
        // The terms peak near j (j + k) = μ₁μ₂, and are so smooth that a few per standard deviation give the sum.
        let root = self.mu1.plain().sqrt() * self.mu2.plain().sqrt();
        let peak = (root / (0.5 * k / root + (0.5 * k / root).hypot(1.0))).floor();
        let stride = (peak.sqrt() / 8.0).floor().max(1.0);
        ln_sum((0.0, peak, f64::INFINITY), stride, |j| {
            second.ln_density(T::of(j)) + of_first(first, T::of(k + j))
        }) + stride.ln()
    }
}

impl<T: Double> Law<T> for Skellam<T, T> {
    fn ln_density(&self, k: T) -> T {
        (if k < T::zero() { self.swapped() } else { *self })
            .convolve(k.plain().abs(), |first, count| first.ln_density(count))
    }

    fn tails(&self, k: T) -> Probability<T> {
        if k < T::zero() {
            return self.swapped().tails(-k - 1.0).mirrored();
        }
        let is_upper = k + 0.5 >= self.mu1 - self.mu2;
        let ln_tail = self.convolve(k.plain(), |first, count| {
            first.tails(count).mirrored_if(is_upper).ln_lower()
        });
        Probability::from_ln_lower(ln_tail).mirrored_if(is_upper)
    }

    fn moments(&self) -> (T, T) {
        (self.mu1 - self.mu2, self.mu1 + self.mu2)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(Poisson { lambda: self.mu1 }.draw(rng)? - Poisson { lambda: self.mu2 }.draw(rng)?)
    }
}
