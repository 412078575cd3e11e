//! The beta distribution, and its images.

use chainrules_core::{ScalarRule, functions::LnBeta};

use super::gamma::ln_gamma_draw;
use crate::family::Requirement;
use crate::formulas::*;
use crate::inversion;

family! {
    /// The beta distribution on 0 ≤ x ≤ 1. The density is x^(α − 1) (1 − x)^(β − 1) / B(α, β).
    continuous Beta(alpha: A is POSITIVE, beta: B is POSITIVE);
    vectorised by BetaDensity;
}

impl Formula<3> for BetaDensity {
    const NAME: &'static str = "Beta";
    const SHARED_READS: [bool; 3] = [true, true, false];
    type Shared<T: Number> = (T, [T; 2]);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [alpha, beta, _]: [T; 3], wanted: [bool; 3]) -> Self::Shared<T> {
        let ln_beta = alpha.ln_beta(beta);
        match wanted[0] || wanted[1] {
            true => (ln_beta, LnBeta.partials([alpha, beta], ln_beta)),
            false => (ln_beta, [ln_beta; 2]),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(
        self,
        [alpha, beta, x]: [T; 3],
        (ln_beta, slopes): Self::Shared<T>,
    ) -> (T, [T; 3]) {
        let (k, m, rest, ln_x, ln_rest) = (alpha - 1.0, beta - 1.0, -x + 1.0, x.ln(), (-x).ln_1p());
        // The last term keeps a NaN point from vanishing where both powers are 0.
        let mut y = k.strong_mul(ln_x) + m.strong_mul(ln_rest) - ln_beta + x * 0.0;
        if T::any(k.constant(LARGE).less(k)) {
            y = binomial_term(y, (k + beta).ln(), (k, x), (m, rest));
        }
        let outside = is_off_half_line(x) | is_off_half_line(rest) | is_impossible(y);
        let (dalpha, dbeta) = (ln_x - slopes[0], ln_rest - slopes[1]);
        let dx = strong_div(k, x) - strong_div(m, rest);
        unless_outside(outside, (y, [dalpha, dbeta, dx]))
    }
}

/// The log odds of a beta variate with these shapes.
#[derive(Clone, Copy)]
pub(crate) struct LogitBeta<T>(pub(crate) T, pub(crate) T);

impl<T> Kind for LogitBeta<T> {}

impl<T: Double> Law<T> for LogitBeta<T> {
    fn ln_density(&self, t: T) -> T {
        let Self(a, b) = *self;
        let direct = -a * (-t).softplus() - b * t.softplus() - a.ln_beta(b);
        let ones = (Single(a), Single(t.logistic()));
        let others = (Single(b), Single((-t).logistic()));
        binomial_term(Single(direct), Single((a / (a + b) * b).ln()), ones, others).0
    }

    fn tails(&self, t: T) -> Probability<T> {
        Fraction::from_logit(t).beta_position(self.0, self.1)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let root = inversion::solve(&LogitBeta(self.0.plain(), self.1.plain()), p.plain());
        inversion::differentiate(self, root, p)
    }

    fn moments(&self) -> (T, T) {
        (
            self.0.digamma() - self.1.digamma(),
            self.0.trigamma() + self.1.trigamma(),
        )
    }

    fn center(&self) -> f64 {
        ln_ratio(self.0.plain(), self.1.plain())
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(ln_gamma_draw(self.0.plain(), rng) - ln_gamma_draw(self.1.plain(), rng))
    }
}

impl<T: Double> Law<T> for Beta<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::one())
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(BetaDensity, [self.alpha, self.beta, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        Fraction::of(x).beta_position(self.alpha, self.beta)
    }

    fn invert(&self, p: Probability<T>) -> T {
        LogitBeta(self.alpha, self.beta).invert(p).logistic()
    }

    fn moments(&self) -> (T, T) {
        let sum = self.alpha + self.beta;
        (
            self.alpha / sum,
            self.alpha / sum * (self.beta / sum) / (sum + 1.0),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Beta::new(self.alpha.plain(), self.beta.plain());
        from_sampler(rng, sampler)
    }
}

const PROPORTION: Requirement = Requirement::between(
    0.0_f64.next_up(),
    1.0_f64.next_down(),
    "above 0 and below 1",
);

family! {
    /// The [`Beta`] distribution with the mean `mu` and the precision `kappa`: its shapes are μκ and (1 − μ)κ.
    continuous BetaProportion(mu: M is PROPORTION, kappa: K is POSITIVE);
    vectorised by BetaProportionDensity;
}

impl Formula<3> for BetaProportionDensity {
    const NAME: &'static str = "BetaProportion";
    const SHARED_READS: [bool; 3] = BetaDensity::SHARED_READS;
    type Shared<T: Number> = (T, [T; 2]);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [mu, kappa, x]: [T; 3], wanted: [bool; 3]) -> Self::Shared<T> {
        BetaDensity.shared([mu * kappa, (-mu + 1.0) * kappa, x], wanted)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, kappa, x]: [T; 3], shared: Self::Shared<T>) -> (T, [T; 3]) {
        let rest = -mu + 1.0;
        let (y, [dalpha, dbeta, dx]) = BetaDensity.evaluate([mu * kappa, rest * kappa, x], shared);
        (
            y,
            [kappa * (dalpha - dbeta), mu * dalpha + rest * dbeta, dx],
        )
    }
}

same_as! {
    BetaProportion<T, T>: |d| Beta { alpha: d.mu * d.kappa, beta: (-d.mu + 1.0) * d.kappa };
}

family! {
    /// The odds of a [`Beta`] variate, on x ≥ 0. The density is x^(α − 1) (1 + x)^(−α − β) / B(α, β).
    continuous BetaPrime(alpha: A is POSITIVE, beta: B is POSITIVE);
}

impl<T: Double> Law<T> for BetaPrime<T, T> {
    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        let Self { alpha, beta } = *self;
        match x.plain() < 1.0 && alpha.plain() < LARGE || x.is_zero() {
            true => (alpha - 1.0).xlogy(x) - (alpha + beta) * x.ln_1p() - alpha.ln_beta(beta),
            false => LogitBeta(alpha, beta).ln_density(x.ln()) - x.ln(),
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        LogitBeta(self.alpha, self.beta).tails(x.ln())
    }

    fn invert(&self, p: Probability<T>) -> T {
        LogitBeta(self.alpha, self.beta).invert(p).exp()
    }

    fn moments(&self) -> (T, T) {
        let (beta, mean) = (self.beta.plain(), self.alpha / (self.beta - 1.0));
        (
            finite_if(beta > 1.0, mean),
            finite_if(beta > 2.0, mean * (mean + 1.0) / (self.beta - 2.0)),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        LogitBeta(self.alpha, self.beta).draw(rng).map(f64::exp)
    }
}

family! {
    /// Fisher's F distribution on x ≥ 0: the ratio of two [`ChiSquared`](crate::ChiSquared) variates, each over its
    /// degrees of freedom.
    continuous FDist(df1: M is POSITIVE, df2: N is POSITIVE);
}

impl<T: Double> FDist<T, T> {
    fn as_odds(&self) -> crate::Affine<BetaPrime<T, T>, T, T> {
        crate::Affine {
            base: BetaPrime {
                alpha: self.df1 * 0.5,
                beta: self.df2 * 0.5,
            },
            shift: T::zero(),
            scale: self.df2 / self.df1,
        }
    }
}

impl<T: Double> Law<T> for FDist<T, T> {
    same_as!(@ d, d.as_odds(); bounds() -> (T, T); ln_density(x: T) -> T; tails(x: T) -> Probability<T>; invert(p: Probability<T>) -> T; moments() -> (T, T););

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        // Both of rand_distr's χ² draws can underflow at small degrees of freedom.
        let sampler = rand_distr::FisherF::new(self.df1.plain(), self.df2.plain());
        from_sampler(rng, sampler)
            .filter(|_| self.df1.min(self.df2).plain() > 0.2)
            .or_else(|| self.as_odds().draw(rng))
    }
}

family! {
    /// The arcsine distribution on a ≤ x ≤ b. The density is 1 / (π √((x − a)(b − x))).
    continuous Arcsine(a: A is FINITE, b: B is FINITE);
    require b "greater than `a`": |a, b| a < b;
}

impl<T: Double> Law<T> for Arcsine<T, T> {
    fn bounds(&self) -> (T, T) {
        (self.a, self.b)
    }

    fn ln_density(&self, x: T) -> T {
        ((x - self.a).ln() + (self.b - x).ln()) * -0.5 - LN_PI
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (below, above) = (x - self.a, self.b - x);
        let ln_odds = if below < above {
            ln_ratio(below, above)
        } else {
            ln_ratio(above, below)
        };
        Probability::from_lower((ln_odds * 0.5).exp().atan() * FRAC_2_PI)
            .mirrored_if(below >= above)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let distance = (self.b - self.a)
            * (p.mirrored_if(p.is_high()).lower() * FRAC_PI_2)
                .sin()
                .powi(2);
        if p.is_high() {
            self.b - distance
        } else {
            self.a + distance
        }
    }

    fn moments(&self) -> (T, T) {
        (self.a * 0.5 + self.b * 0.5, (self.b - self.a).powi(2) / 8.0)
    }
}

family! {
    /// The Kumaraswamy distribution on 0 ≤ x ≤ 1. The distribution function is 1 − (1 − xᵃ)ᵇ.
    continuous Kumaraswamy(a: A is POSITIVE, b: B is POSITIVE);
}

impl<T: Double> Law<T> for Kumaraswamy<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::one())
    }

    fn ln_density(&self, x: T) -> T {
        let Self { a, b } = *self;
        let rest = match x.plain() {
            0.0 | 1.0 => xlog1py(b - 1.0, -x.powf(a)),
            _ => (b - 1.0) * Probability::from_ln_lower(a * x.ln()).ln_upper(),
        };
        a.ln() + b.ln() + (a - 1.0).xlogy(x) + rest
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_ln_hazard(
            self.b.ln() + Probability::from_ln_lower(self.a * x.ln()).ln_hazard(),
        )
    }

    fn invert(&self, p: Probability<T>) -> T {
        (Probability::from_ln_hazard(p.ln_hazard() - self.b.ln()).ln_lower() / self.a).exp()
    }

    fn moments(&self) -> (T, T) {
        let raw = |order: f64| self.b * (self.a.recip() * order + 1.0).ln_beta(self.b).exp();
        (raw(1.0), (raw(2.0) - raw(1.0).powi(2)).abs())
    }
}
