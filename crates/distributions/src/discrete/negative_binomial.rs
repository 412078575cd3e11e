//! Counts of failures before a number of successes.

use super::recurrence::Recurrence;
use crate::Poisson;
use crate::continuous::gamma::gamma_draw;
use crate::formulas::*;

/// A Poisson draw whose mean is a gamma draw.
fn overdispersed(rng: &mut dyn Rng, shape: f64, scale: f64) -> Option<f64> {
    let lambda = chainrules_core::Real::strong_mul(gamma_draw(shape, rng), scale);
    Poisson { lambda }.draw(rng)
}

family! {
    /// The number of failures before `r` successes, each with the probability `p`. `r` need not be whole.
    ///
    /// The mass at k is Γ(k + r) pʳ (1 − p)ᵏ / (k! Γ(r)).
    discrete NegativeBinomial(r: R is POSITIVE, p: P is POSITIVE_PROBABILITY);
    scored by ScoreByProbability => LnLower;
}

#[derive(Clone, Copy)]
struct ScoreByProbability;

impl Formula<3> for ScoreByProbability {
    const NAME: &'static str = "NegativeBinomial";
    const WHOLE: Option<fn() -> Self> = Some(|| Self);
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [r, p, x]: [T; 3], _: [bool; 3]) -> (T, [T; 3]) {
        let (q, ln_p, zero) = (-p + 1.0, p.ln(), x.constant(0.0));
        let masses = Recurrence {
            ln_first: r * ln_p,
            a: r * q,
            b: q,
        };
        let in_r = Recurrence {
            ln_first: ln_p,
            a: q,
            b: zero,
        };
        masses.score(
            Some(in_r),
            x,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |sum| [sum.slope, sum.last_share * (sum.k + r) / p, zero],
        )
    }
}

impl<T: Double> Law<T> for NegativeBinomial<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, k: T) -> T {
        let Self { r, p } = *self;
        let direct = ln_multichoose(Single(r), Single(k)).0 + r * p.ln() + xlog1py(k, -p);
        binomial_term(
            Single(direct),
            Single(ln_ratio(r, r + k)),
            (Single(k), Single(-p + 1.0)),
            (Single(r), Single(p)),
        )
        .0
    }

    fn tails(&self, k: T) -> Probability<T> {
        Fraction::of(self.p).beta_position(self.r, k + 1.0)
    }

    fn moments(&self) -> (T, T) {
        let mean = self.r * (-self.p + 1.0) / self.p;
        (mean, mean / self.p)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        overdispersed(rng, self.r.plain(), (1.0 - self.p.plain()) / self.p.plain())
    }
}

family! {
    /// The number of failures before the first success, which has the probability `p`.
    discrete Geometric(p: P is POSITIVE_PROBABILITY);
}

impl<T: Double> Law<T> for Geometric<T> {
    same_as!(@ d, NegativeBinomial { r: T::one(), p: d.p }; bounds() -> (T, T); moments() -> (T, T););

    fn ln_density(&self, k: T) -> T {
        self.p.ln() + xlog1py(k, -self.p)
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        Some(xlog1py(to - from, -self.p))
    }

    fn tails(&self, k: T) -> Probability<T> {
        match k.is_zero() {
            true => Probability::from_lower(self.p),
            false => Probability::from_ln_upper((k + 1.0) * (-self.p).ln_1p()),
        }
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Geometric::new(self.p.plain()).ok()?;
        // rand_distr's draws are integers, which a smaller p would overflow.
        (self.p.plain() > 1e-8).then(|| rng.sample(sampler) as f64)
    }
}

family! {
    /// The [`NegativeBinomial`] distribution with the mean μ = exp(`eta`) and the variance μ + μ²/`phi`.
    discrete NegativeBinomial2Log(eta: E is FINITE, phi: P is POSITIVE);
    vectorised by NegativeBinomial2LogMass;
    scored by ScoreByMean::<true> => LnLower;
}

/// By the mean, or by its logarithm.
#[derive(Clone, Copy)]
struct ScoreByMean<const LOG: bool>;

impl<const LOG: bool> Formula<3> for ScoreByMean<LOG> {
    const NAME: &'static str = "NegativeBinomial2";
    const WHOLE: Option<fn() -> Self> = Some(|| Self);
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [parameter, phi, x]: [T; 3], _: [bool; 3]) -> (T, [T; 3]) {
        let odds = (if LOG { parameter.exp() } else { parameter }) / phi;
        let (p, ln_p) = ((odds + 1.0).recip(), -odds.ln_1p());
        let q = odds * p;
        let masses = Recurrence {
            ln_first: phi * ln_p,
            a: phi * q,
            b: q,
        };
        let in_phi = Recurrence {
            ln_first: log1pmx_from(-q, ln_p),
            a: q * q,
            b: -q * p / phi,
        };
        masses.score(
            Some(in_phi),
            x,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |sum| {
                let of_mean = -sum.last_share * (sum.k + phi) * if LOG { q } else { p / phi };
                [of_mean, sum.slope, x.constant(0.0)]
            },
        )
    }
}

impl Formula<3> for NegativeBinomial2LogMass {
    const NAME: &'static str = "NegativeBinomial2Log";
    const SHARED_READS: [bool; 3] = [false, true, false];

    /// ln φ, and ψ(φ) if the slope in φ is wanted.
    type Shared<T: Number> = (T, Option<T>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [_, phi, _]: [T; 3], wanted: [bool; 3]) -> (T, Option<T>) {
        (phi.ln(), if wanted[1] { Some(phi.digamma()) } else { None })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(
        self,
        [eta, phi, k]: [T; 3],
        (ln_phi, digamma): (T, Option<T>),
    ) -> (T, [T; 3]) {
        let (zero, t) = (k.constant(0.0), eta - ln_phi);
        let (q, p, ln_p) = (t.logistic(), (-t).logistic(), -t.softplus());
        let mut y = ln_multichoose(phi, k) - k * (-t).softplus() + phi * ln_p;
        if T::any(k.constant(LARGE).less(k)) {
            y = binomial_term(y, -(k / phi).ln_1p(), (k, q), (phi, p));
        }
        let mut dphi = zero;
        if let Some(digamma) = digamma {
            // ψ(k + φ) − ψ(φ) − k p/φ, whose first two terms are exactly k/φ up to k = 1.
            let of_count = T::select(
                k.less(k.constant(2.0)),
                k * q / phi,
                ((k + phi).digamma() - digamma) - k * p / phi,
            );
            dphi = of_count + log1pmx_from(-q, ln_p);
            let is_nearly_poisson = k.constant(1e3).less(phi) & t.less(zero);
            if T::any(is_nearly_poisson) {
                // The same by the asymptotic series of ψ, whose leading terms cancel.
                let (mean, r, s) = (eta.exp(), phi.recip(), (phi + k).recip());
                let series = k * r * s * ((r + s) * (-(r * r + s * s) / 120.0 + 1.0 / 12.0) + 0.5);
                dphi = T::select(
                    is_nearly_poisson,
                    log1pmx((k - mean) / (phi + mean)) + series,
                    dphi,
                );
            }
        }
        unless_outside(is_no_count(k), (y, [k * p - phi * q, dphi, zero]))
    }
}

impl<T: Double> Law<T> for NegativeBinomial2Log<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(NegativeBinomial2LogMass, [self.eta, self.phi, k])
    }

    fn tails(&self, k: T) -> Probability<T> {
        let (count, mean) = (k.plain(), self.eta.exp().plain());
        let mass = |j| self.ln_density(T::of(j));
        // Where it is nearly Poisson, the slope of the incomplete beta function in φ cancels.
        if self.phi.plain() < 1e3 * (count + mean) || count > 1e4 || self.phi.plain() < 1.0 {
            Fraction::from_logit(self.phi.ln() - self.eta).beta_position(self.phi, k + 1.0)
        } else if count + 0.5 < mean {
            Probability::from_ln_lower(ln_sum((0.0, count, count), 1.0, mass))
        } else {
            Probability::from_ln_upper(ln_sum((count + 1.0, count + 1.0, f64::INFINITY), 1.0, mass))
        }
    }

    fn moments(&self) -> (T, T) {
        let mean = self.eta.exp();
        (mean, mean + mean / self.phi * mean)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let scale = (self.eta - self.phi.ln()).exp().plain();
        overdispersed(rng, self.phi.plain(), scale)
    }
}

family! {
    /// The [`NegativeBinomial`] distribution with the mean `mu` and the variance μ + μ²/`phi`.
    discrete NegativeBinomial2(mu: M is POSITIVE, phi: P is POSITIVE);
    vectorised by NegativeBinomial2Mass;
    scored by ScoreByMean::<false> => LnLower;
}

impl Formula<3> for NegativeBinomial2Mass {
    const NAME: &'static str = "NegativeBinomial2";
    const SHARED_READS: [bool; 3] = NegativeBinomial2LogMass::SHARED_READS;
    type Shared<T: Number> = (T, Option<T>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, point: [T; 3], wanted: [bool; 3]) -> Self::Shared<T> {
        NegativeBinomial2LogMass.shared(point, wanted)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, phi, k]: [T; 3], shared: Self::Shared<T>) -> (T, [T; 3]) {
        let (y, [deta, dphi, dk]) = NegativeBinomial2LogMass.evaluate([mu.ln(), phi, k], shared);
        (y, [deta / mu, dphi, dk])
    }
}

same_as! {
    NegativeBinomial2<T, T>: |d| NegativeBinomial2Log { eta: d.mu.ln(), phi: d.phi };
}
