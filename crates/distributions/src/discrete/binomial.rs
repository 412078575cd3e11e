//! Counts of successes in a fixed number of trials.

use crate::Beta;
use crate::formulas::*;

/// Where `k` is a number other than 0 and 1.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_no_outcome<T: Number>(k: T) -> T::Mask {
    !(is_zero(k) | is_zero(k - 1.0)) & k.equal(k)
}

family! {
    /// The distribution on 0 and 1 whose outcome 1 has the probability `p`.
    discrete Bernoulli(p: P is PROBABILITY);
    vectorised by BernoulliMass;
}

impl Formula<2> for BernoulliMass {
    const NAME: &'static str = "Bernoulli";
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [p, k]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        let y = T::select(is_zero(k), (-p).ln_1p(), (k * p).ln());
        unless_outside(
            is_no_outcome(k) | is_impossible(y),
            (y, [(p + (k - 1.0)).recip(), k.constant(0.0)]),
        )
    }
}

impl<T: Double> Law<T> for Bernoulli<T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::one())
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(BernoulliMass, [self.p, k])
    }

    fn tails(&self, _: T) -> Probability<T> {
        Probability::from_upper(self.p)
    }

    fn moments(&self) -> (T, T) {
        (self.p, self.p * (-self.p + 1.0))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(rng.random_bool(self.p.plain()).into())
    }
}

family! {
    /// The [`Bernoulli`] distribution whose outcome 1 has the log odds `logit_p`, which may be infinite.
    discrete BernoulliLogit(logit_p: L is NOT_NAN);
    vectorised by BernoulliLogitMass;
}
also_on_device!(BernoulliLogit(logit_p: L) by BernoulliLogitMass of 2);

impl Formula<2> for BernoulliLogitMass {
    const NAME: &'static str = "BernoulliLogit";
    unshared!(2);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [logit_p, k]: [T; 2], _: [bool; 2]) -> (T, [T; 2]) {
        // A NaN outcome stays NaN.
        let sign = (k * 2.0 - 1.0).signum();
        let against = -sign * logit_p;
        let outside = is_no_outcome(k) | is_impossible(-against);
        let (y, slope) = (-against.softplus(), sign * against.logistic());
        unless_outside(outside, (y, [slope, k.constant(0.0)]))
    }

    const SPLITS: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate_split<T: Number>(self, [logit_p, k]: [T; 2]) -> (T, T, [T; 2]) {
        let (zero, sign) = (k.constant(0.0), k * 2.0 - 1.0);
        let (e, towards) = ((-logit_p.abs()).exp(), sign * logit_p);
        let is_likely = zero.less(towards);
        let slope = sign * T::select(is_likely, e, k.constant(1.0)) / (e + 1.0);
        let (y, partials) = unless_outside(
            is_no_outcome(k) | is_impossible(towards),
            (T::select(is_likely, zero, towards), [slope, zero]),
        );
        (y, e, partials)
    }
}

impl<T: Double> Law<T> for BernoulliLogit<T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), T::one())
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(BernoulliLogitMass, [self.logit_p, k])
    }

    fn tails(&self, _: T) -> Probability<T> {
        Probability::from_logit(-self.logit_p)
    }

    fn moments(&self) -> (T, T) {
        (
            self.logit_p.logistic(),
            self.logit_p.logistic() * (-self.logit_p).logistic(),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let p = self.logit_p.logistic();
        Bernoulli { p }.draw(rng)
    }
}

/// ln C(n, k), which is exactly 0 at both ends.
#[cfg_attr(not(debug_assertions), inline(always))]
fn ln_choose<T: Number>(n: T, k: T) -> T {
    T::select(
        is_zero(k) | is_zero(n - k),
        k.constant(0.0),
        -(n + 1.0).ln() - (k + 1.0).ln_beta(n - k + 1.0),
    )
}

/// The log mass with its partials, from each outcome's probability and its logarithm.
#[cfg_attr(not(debug_assertions), inline(always))]
fn binomial_mass<T: Number>(
    n: T,
    k: T,
    (p, ln_p): (T, T),
    (q, ln_q): (T, T),
    slope: T,
) -> (T, [T; 3]) {
    let zero = k.constant(0.0);
    let mut y = ln_choose(n, k) + k.strong_mul(ln_p) + (n - k).strong_mul(ln_q);
    if T::any(k.constant(LARGE).less(k)) {
        y = binomial_term(y, zero, (k, p), (n - k, q));
    }
    unless_outside(
        is_no_count(k) | n.less(k) | is_impossible(y),
        (y, [zero, slope, zero]),
    )
}

family! {
    /// The number of successes in `n` trials, each with the probability `p`.
    discrete Binomial(n: N is COUNT, p: P is PROBABILITY);
    trials in P;
    require n "a whole number": |n| n.fract() == 0.0;
    vectorised by BinomialMass;
}

impl Formula<3> for BinomialMass {
    const NAME: &'static str = "Binomial";
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [n, p, k]: [T; 3], _: [bool; 3]) -> (T, [T; 3]) {
        let (n, q) = (n.floor(), -p + 1.0);
        let (ln_p, ln_q) = (p.ln(), (-p).ln_1p());
        let slope = strong_div(k, p) - strong_div(n - k, q);
        binomial_mass(n, k, (p, ln_p), (q, ln_q), slope)
    }
}

impl<T: Double> Law<T> for Binomial<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), self.n.floor())
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(BinomialMass, [self.n, self.p, k])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        let ln_choices = |k: T| -(k + 1.0).ln_beta(self.n.floor() - k + 1.0);
        Some((to - from).strong_mul(self.p.logit()) + (ln_choices(to) - ln_choices(from)))
    }

    fn tails(&self, k: T) -> Probability<T> {
        Fraction::of(self.p)
            .beta_position(k + 1.0, self.n.floor() - k)
            .mirrored()
    }

    fn moments(&self) -> (T, T) {
        (
            self.n.floor() * self.p,
            self.n.floor() * self.p * (-self.p + 1.0),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Binomial::new(self.n.plain() as u64, self.p.plain()).ok()?;
        Some(rng.sample(sampler) as f64)
    }
}

family! {
    /// The [`Binomial`] distribution whose successes have the log odds `logit_p`, which may be infinite.
    discrete BinomialLogit(n: N is COUNT, logit_p: L is NOT_NAN);
    trials in L;
    require n "a whole number": |n| n.fract() == 0.0;
    vectorised by BinomialLogitMass;
}

impl Formula<3> for BinomialLogitMass {
    const NAME: &'static str = "BinomialLogit";
    unshared!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [n, t, k]: [T; 3], _: [bool; 3]) -> (T, [T; 3]) {
        let (n, p, q) = (n.floor(), t.logistic(), (-t).logistic());
        let (ln_p, ln_q) = (-(-t).softplus(), -t.softplus());
        binomial_mass(n, k, (p, ln_p), (q, ln_q), k * q - (n - k) * p)
    }
}

impl<T: Double> Law<T> for BinomialLogit<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), self.n.floor())
    }

    fn ln_density(&self, k: T) -> T {
        on_scalars(BinomialLogitMass, [self.n, self.logit_p, k])
    }

    fn tails(&self, k: T) -> Probability<T> {
        Fraction::from_logit(self.logit_p)
            .beta_position(k + 1.0, self.n.floor() - k)
            .mirrored()
    }

    fn moments(&self) -> (T, T) {
        let Self { n, logit_p } = *self;
        let (mean, variance) = BernoulliLogit { logit_p }.moments();
        (n.floor() * mean, n.floor() * variance)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let p = self.logit_p.logistic();
        Binomial { n: self.n, p }.draw(rng)
    }
}

family! {
    /// The [`Binomial`] distribution whose probability is drawn from [`Beta`] with the shapes `alpha` and `beta`.
    ///
    /// Its tails are sums of masses, and are NaN past four million terms.
    discrete BetaBinomial(n: N is COUNT, alpha: A is POSITIVE, beta: B is POSITIVE);
    trials in A;
    require n "a whole number": |n| n.fract() == 0.0;
}

impl<T: Double> BetaBinomial<T, T, T> {
    fn prior(&self) -> Beta<T, T> {
        let Self { alpha, beta, .. } = *self;
        Beta { alpha, beta }
    }

    /// ln P(X ≤ k), by the ratios of neighbouring masses.
    fn ln_up_to(&self, k: f64) -> T {
        let (n, Self { alpha, beta, .. }) = (self.n.plain(), *self);
        let mut ln_term = self.ln_density(T::of(k));
        let (mut ln_sum, is_log_concave) = (ln_term, alpha.min(beta).plain() >= 1.0);
        for j in (1..=k as u64).rev().map(|j| j as f64) {
            if is_log_concave && ln_term.plain() < ln_sum.plain() - 50.0 {
                break;
            } else if k - j > MOST_TERMS as f64 || (!is_log_concave && k > MOST_TERMS as f64) {
                return ln_sum * f64::NAN;
            }
            ln_term += ln_ratio((beta + (n - j)) * j, (alpha + (j - 1.0)) * (n - j + 1.0));
            ln_sum = ln_sum.logaddexp(ln_term);
        }
        ln_sum
    }
}

impl<T: Double> Law<T> for BetaBinomial<T, T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), self.n.floor())
    }

    fn ln_density(&self, k: T) -> T {
        let n = self.n.floor();
        let term = |shape, count| ln_multichoose(Single(shape), Single(count)).0;
        term(self.alpha, k) + term(self.beta, n - k) - term(self.alpha + self.beta, n)
    }

    fn tails(&self, k: T) -> Probability<T> {
        let k = k.plain();
        let mirror = Self {
            n: self.n,
            alpha: self.beta,
            beta: self.alpha,
        };
        let side = |is_upper: bool| match is_upper {
            true => Probability::from_ln_upper(mirror.ln_up_to(self.n.plain() - k - 1.0)),
            false => Probability::from_ln_lower(self.ln_up_to(k)),
        };
        let is_upper = k >= self.center();
        Some(side(is_upper))
            .filter(|p| p.plain().mirrored_if(is_upper).lower() < 0.9)
            .unwrap_or_else(|| side(!is_upper))
    }

    fn moments(&self) -> (T, T) {
        let n = self.n.floor();
        let (mean, variance) = self.prior().moments();
        (n * mean, n * variance * (self.alpha + self.beta + n))
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let (n, p) = (self.n.plain(), self.prior().variate(rng));
        Binomial { n, p }.draw(rng)
    }
}
