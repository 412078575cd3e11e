//! Pieces of formulas that would cancel or underflow if they were written as they read.

use chainrules_core::{Number, ScalarRule};
use chainrules_math::special::{LN_SQRT_2PI, Logged, Tails, beta_tails, gamma_tails};

use crate::family::{Double, Probability};

/// ln π.
pub(crate) const LN_PI: f64 = 1.1447298858494002;

/// From this count or shape on, the terms of a log density cancel to fewer than ten digits.
pub(crate) const LARGE: f64 = 1e4;

#[derive(Clone, Copy)]
pub(crate) struct LnRatio;

impl ScalarRule<2> for LnRatio {
    const NAME: &'static str = "ln_ratio";

    fn value(self, [a, b]: [f64; 2]) -> f64 {
        match a / b {
            0.5..=2.0 => ((a - b) / b).ln_1p(),
            ratio if ratio.is_normal() => ratio.ln(),
            _ => a.ln() - b.ln(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn partials<T: Number>(self, [a, b]: [T; 2], _: T) -> [T; 2] {
        [a.recip(), -b.recip()]
    }
}

/// ln(a/b).
pub(crate) fn ln_ratio<T: Double>(a: T, b: T) -> T {
    chainrules_core::engine::apply_scalar_rule(LnRatio, [a, b])
}

/// Σ uᵏ · `coefficient(k)` to the power 11, for a small u.
pub(crate) fn series<T: Double>(u: T, coefficient: impl Fn(u32) -> f64) -> T {
    (0..12)
        .rev()
        .fold(T::zero(), |sum, k| sum * u + coefficient(k))
}

/// ln(1 + ξ z)/ξ, which is z at ξ = 0.
pub(crate) fn ln_1p_over<T: Double>(xi: T, z: T) -> T {
    match xi * z {
        u if u.plain().abs() < 0.02 => z * series(-u, |k| f64::from(k + 1).recip()),
        u if u.plain() == f64::INFINITY => (xi.abs().ln() + z.abs().ln()) / xi,
        // Rounding can take the end of a support just past −1.
        u => (u + (-1.0 - u.plain()).max(0.0)).ln_1p() / xi,
    }
}

/// (exp(ξ z) − 1)/ξ, which is z at ξ = 0.
pub(crate) fn exp_m1_over<T: Double>(xi: T, z: T) -> T {
    match xi * z {
        u if u.plain().abs() < 0.02 => z * series(u, |k| factorial(k + 1).recip()),
        u => u.exp_m1() / xi,
    }
}

pub(crate) fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// x ln(1 + y), and 0 if x is 0.
pub(crate) fn xlog1py<T: Double>(x: T, y: T) -> T {
    x.strong_mul(y.ln_1p())
}

/// ln(1 + u) − u.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn log1pmx<T: Number>(u: T) -> T {
    log1pmx_from(u, u.ln_1p())
}

/// The same, where ln(1 + u) is at hand.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn log1pmx_from<T: Number>(u: T, ln_1p: T) -> T {
    let mut series = u.constant(0.0);
    for k in (2..10).rev() {
        series = -series * u + f64::from(k).recip();
    }
    T::select(u.abs().less(u.constant(0.01)), -series * u * u, ln_1p - u)
}

/// Where the count k is large and near its mean.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn is_near_saddle<T: Number>(k: T, mean: T) -> T::Mask {
    k.constant(LARGE).less(k) & (mean - k).abs().less(k * 0.5)
}

/// k ln λ − λ − ln k!, by Stirling's series with the large terms cancelled by hand.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn saddle<T: Number>(k: T, lambda: T) -> T {
    let r = k.recip();
    k * log1pmx((lambda - k) / k)
        - k.ln() * 0.5
        - LN_SQRT_2PI
        - r * (r * r * (-1.0 / 360.0) + 1.0 / 12.0)
}

/// `direct`, which is `offset` + k ln λ − λ − ln k!, with all its digits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn poisson_term<T: Number>(direct: T, offset: T, k: T, lambda: T) -> T {
    let cancels = is_near_saddle(k, lambda);
    if T::any(cancels) {
        T::select(cancels, saddle(k, lambda) + offset, direct)
    } else {
        direct
    }
}

/// `direct`, which is `offset` + ln(C(k + m, k) pᵏ qᵐ), with all its digits.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn binomial_term<T: Number>(direct: T, offset: T, (k, p): (T, T), (m, q): (T, T)) -> T {
    let n = k + m;
    let cancels = is_near_saddle(k, n * p) & is_near_saddle(m, n * q);
    if T::any(cancels) {
        T::select(
            cancels,
            saddle(k, n * p) + saddle(m, n * q) - saddle(n, n) + offset,
            direct,
        )
    } else {
        direct
    }
}

/// ln(Γ(k + r)/(k! Γ(r))), for a whole k.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn ln_multichoose<T: Number>(r: T, k: T) -> T {
    let zero = k.constant(0.0);
    let count = T::select(k.equal(zero), k.constant(1.0), k);
    T::select(k.equal(zero), zero, -count.ln() - count.ln_beta(r))
}

/// `gap` is the distance to the end of the tail, whose slope a logarithm of 0 could not carry.
fn position<T: Double>(tails: Tails<T>, gap: T) -> Probability<T> {
    let is_empty = tails.ln == T::neg_infinity() && gap.is_zero();
    let tail = if is_empty {
        Probability::from_lower(gap.strong_mul(tails.density))
    } else {
        Probability::from_ln_lower(tails.ln)
    };
    tail.mirrored_if(tails.is_upper)
}

/// The position of x in the gamma distribution with shape `a` and scale 1.
pub(crate) fn gamma_position<T: Double>(a: T, x: Logged<T>) -> Probability<T> {
    position(gamma_tails(a, x), x.0)
}

/// A number from 0 to 1 and its complement, each with its logarithm.
#[derive(Clone, Copy)]
pub(crate) struct Fraction<T>(Logged<T>, Logged<T>);

impl<T: Double> Fraction<T> {
    pub(crate) fn of(x: T) -> Self {
        Self((x, x.ln()), (-x + 1.0, (-x).ln_1p()))
    }

    pub(crate) fn from_logit(t: T) -> Self {
        Self(
            (t.logistic(), -(-t).softplus()),
            ((-t).logistic(), -t.softplus()),
        )
    }

    /// Its position in the beta distribution.
    pub(crate) fn beta_position(self, a: T, b: T) -> Probability<T> {
        let tails = beta_tails(a, b, self.0, self.1);
        position(tails, if tails.is_upper { self.1.0 } else { self.0.0 })
    }
}
