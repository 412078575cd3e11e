//! The regularised incomplete gamma and beta functions.
//!
//! Each finds the logarithm of the tail on the side of x, so that both tails keep their digits. The
//! continued fraction for the beta function is that of DiDonato and Morris (1992), in which the
//! distance λ from the mean appears by itself and does not cancel. That for the lower tail of the
//! gamma function is its limit for large b.

use super::gamma::{LARGE, ln_gamma_gap, stirling_remainder};
use super::{LN_SQRT_2PI, Smooth};

/// A fraction takes about 10 ∛shape terms at the mean, so this allows shapes beyond [`NEARLY_NORMAL`].
const MAX_TERMS: u32 = 1 << 20;

/// From this shape on, a normal distribution with a term for the skew is right to 10⁻¹³.
const NEARLY_NORMAL: f64 = 1e14;

/// Well below the rounding error, since derivatives converge a little later than the value.
const NEGLIGIBLE: f64 = 1e-20;

/// A number and its logarithm, which is still right where the number has underflowed.
pub type Logged<T> = (T, T);

/// A distribution at one point.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tails<T> {
    /// The logarithm of the probability on one side of the point.
    pub ln: T,
    /// Whether that side is the upper one.
    pub is_upper: bool,
    /// The derivative of the lower tail in the point.
    pub density: T,
}

impl<T: Smooth> Tails<T> {
    /// The probability below the point.
    pub fn lower(self) -> T {
        if self.is_upper {
            T::zero() - self.ln.exp_m1()
        } else {
            self.ln.exp()
        }
    }

    /// The probability above the point.
    pub fn upper(self) -> T {
        self.mirrored().lower()
    }

    fn from_lower(ln: T, density: T) -> Self {
        Self {
            ln,
            is_upper: false,
            density,
        }
    }

    fn at_the_start(density: T) -> Self {
        Self::from_lower(T::neg_infinity(), density)
    }

    /// NaN, also in the derivatives that `arguments` has.
    fn undefined(arguments: T) -> Self {
        Self::from_lower(arguments * f64::NAN, arguments * f64::NAN)
    }

    fn mirrored(self) -> Self {
        Self {
            is_upper: !self.is_upper,
            ..self
        }
    }
}

/// P(a, x) and Q(a, x), for a finite a > 0 and x ≥ 0.
pub fn incomplete_gamma<T: Smooth>(a: T, x: T) -> Tails<T> {
    gamma_tails(a, (x, x.ln()))
}

/// [`incomplete_gamma`] at a point that is given with its logarithm.
pub fn gamma_tails<T: Smooth>(a: T, (x, ln_x): Logged<T>) -> Tails<T> {
    if !(is_shape(a) && x.plain() >= 0.0) {
        return Tails::undefined(a + x);
    } else if ln_x == T::neg_infinity() {
        return Tails::at_the_start(power_at_zero(x, a, || -ln_gamma(a)));
    } else if x.is_infinite() {
        return Tails::at_the_start(T::zero()).mirrored();
    }
    // ln(xᵃ e⁻ˣ / Γ(a)).
    let ln_weight = if a.plain() < LARGE {
        a * ln_x - x - ln_gamma(a)
    } else {
        deviance(a, x - a, || ln_x - a.ln()) + a.ln() * 0.5 - LN_SQRT_2PI - stirling_remainder(a)
    };
    let (density, lambda) = ((ln_weight - ln_x).exp(), a - x);

    if let Some(lower) = near_the_mean(a.recip(), T::zero(), lambda) {
        Tails::from_lower(lower.ln(), density)
    } else if a.plain() < 1.0 && x.plain() < 2.0 {
        let series = power_series(a, |n| (-x / n, T::one()));
        let ln_lower = a * ln_x - ln_gamma_gap(T::one(), a) + series.ln_1p();
        Tails::from_lower(ln_lower, density)
    } else if x <= a {
        let fraction = lower_fraction(a, lambda, T::one(), |_| (x, x, T::one()));
        Tails::from_lower(ln_weight + fraction.ln(), density)
    } else {
        let fraction = continued_fraction(-lambda + 1.0, |n| {
            (T::zero() + n, a - n, -lambda + (2.0 * n + 1.0))
        });
        Tails::from_lower(ln_weight + fraction.ln(), density).mirrored()
    }
}

/// Iₓ(a, b) and its complement, for a, b > 0 with a finite sum, and 0 ≤ x ≤ 1.
pub fn incomplete_beta<T: Smooth>(a: T, b: T, x: T) -> Tails<T> {
    beta_tails(a, b, (x, x.ln()), (-x + 1.0, (-x).ln_1p()))
}

/// [`incomplete_beta`] at a point that is given as x and y = 1 − x, with their logarithms.
pub fn beta_tails<T: Smooth>(a: T, b: T, x: Logged<T>, y: Logged<T>) -> Tails<T> {
    if !(is_shape(a) && is_shape(b) && (0.0..=1.0).contains(&x.0.plain())) {
        return Tails::undefined(a + b + x.0);
    }
    if (a + 1.0) * y.0 >= (b + 1.0) * x.0 {
        beta_from_below(a, b, x, y)
    } else {
        beta_from_below(b, a, y, x).mirrored()
    }
}

/// For x up to about the mean.
fn beta_from_below<T: Smooth>(a: T, b: T, (x, ln_x): Logged<T>, (y, ln_y): Logged<T>) -> Tails<T> {
    let (least, most) = if a < b { (a, b) } else { (b, a) };
    let ln_beta = || ln_gamma(least) - ln_gamma_gap(most, least);
    if ln_x == T::neg_infinity() {
        return Tails::at_the_start(power_at_zero(x, a, || (b - 1.0) * ln_y - ln_beta()));
    }
    let (sum, lambda) = (a + b, a * y - b * x);
    // ln(xᵃ yᵇ / B(a, b)).
    let ln_weight = if least.plain() < LARGE {
        a * ln_x + b * ln_y - ln_beta()
    } else {
        deviance(a, -lambda, || ln_x + (b / a).ln_1p())
            + deviance(b, lambda, || ln_y + (a / b).ln_1p())
            + (a / sum * b).ln() * 0.5
            - LN_SQRT_2PI
            - (stirling_remainder(a) + stirling_remainder(b) - stirling_remainder(sum))
    };
    let ln_lower = if let Some(lower) = near_the_mean(a.recip(), b.recip(), lambda) {
        lower.ln()
    } else if a.plain() < 1.0 {
        let series = power_series(a, |n| (-x / n, b - n));
        a * ln_x + ln_gamma_gap(b, a) - ln_gamma_gap(T::one(), a) + series.ln_1p()
    } else {
        ln_weight + lower_fraction(a, lambda, y, |n| ((sum + (n - 1.0)) * x, x, b - n)).ln()
    };
    Tails::from_lower(ln_lower, (ln_weight - ln_x - ln_y).exp())
}

/// The lower tail by Edgeworth's expansion, if the shapes 1/p and 1/q are huge and the point is within three standard
/// deviations of the mean. Further out the fractions converge soon.
fn near_the_mean<T: Smooth>(p: T, q: T, lambda: T) -> Option<T> {
    let precision = p + q;
    if precision.plain() * NEARLY_NORMAL > 1.0 {
        return None;
    }
    let (z, skew) = (-lambda * precision.sqrt(), (p - q) * 2.0 / precision.sqrt());
    (z.plain().abs() < 3.0).then(|| {
        // (Φ(z) − ½)/φ(z) = z + z³/3 + z⁵/(3 · 5) + ⋯
        let series = (1..40)
            .rev()
            .fold(T::one(), |sum, n| sum * z * z / f64::from(2 * n + 1) + 1.0)
            * z;
        (z * z * -0.5 - LN_SQRT_2PI).exp() * (series - skew * (z * z - 1.0) / 6.0) + 0.5
    })
}

fn is_shape<T: Smooth>(a: T) -> bool {
    a.plain() > 0.0 && a.is_finite()
}

fn ln_gamma<T: Smooth>(a: T) -> T {
    ln_gamma_gap(T::one(), a) - a.ln()
}

/// xᵃ⁻¹ times a factor, at x = 0. For a large a the factor could overflow, and has no effect.
fn power_at_zero<T: Smooth>(x: T, a: T, ln_factor: impl FnOnce() -> T) -> T {
    if a.plain() < LARGE {
        x.powf(a - 1.0) * ln_factor().min(T::zero() + 700.0).exp()
    } else {
        T::zero()
    }
}

/// a ln(1 + d/a) − d. `ln_ratio` is that logarithm, for when 1 + d/a would cancel.
fn deviance<T: Smooth>(a: T, d: T, ln_ratio: impl FnOnce() -> T) -> T {
    let u = d / a;
    a * if u.plain() < -0.5 {
        ln_ratio()
    } else {
        u.ln_1p()
    } - d
}

/// The size of a factor that is zero at a whole shape. There the value's expansion ends, but not that
/// of its derivatives.
fn at_least_one<T: Smooth>(factor: T) -> f64 {
    factor.plain().abs().max(1.0)
}

/// a Σ r₁⋯rₙ/(a + n) from n = 1, where rₙ is the product of `ratio(n)`, which tends to at most ⅔.
fn power_series<T: Smooth>(a: T, ratio: impl Fn(f64) -> (T, T)) -> T {
    let (mut term, mut sum, mut size) = (T::one(), T::zero(), 1.0);
    for n in (1..200).map(f64::from) {
        let (rest, vanishing) = ratio(n);
        term = term * (rest * vanishing);
        sum = sum + term / (a + n);
        size *= rest.plain().abs() * at_least_one(vanishing);
        if size < NEGLIGIBLE && n > 3.0 {
            break;
        }
    }
    a * sum
}

/// The lower tail over its weight. `terms(n)` is (a + b + n − 1) x, x and b − n, or their limits.
fn lower_fraction<T: Smooth>(a: T, lambda: T, y: T, terms: impl Fn(f64) -> (T, T, T)) -> T {
    continued_fraction(a / (a + 1.0) * (lambda + 1.0), |n| {
        let (total, x, vanishing) = terms(n);
        let middle = a + (2.0 * n - 1.0);
        let share = x * n / middle;
        let drift = (a + n) / (middle + 2.0) * (lambda + 1.0 + (y + 1.0) * n);
        (
            (a + (n - 1.0)) / middle * total * share,
            vanishing,
            share * vanishing + drift + n,
        )
    })
}

/// 1/(β₀ + α₁/(β₁ + …)) by Lentz's method. `terms(n)` is two factors of αₙ, and βₙ.
fn continued_fraction<T: Smooth>(first: T, terms: impl Fn(f64) -> (T, T, T)) -> T {
    // `change` bounds |c d − 1|.
    let (mut value, mut c, mut d, mut change) = (first, first, T::zero(), 1.0);
    for n in (1..MAX_TERMS).map(f64::from) {
        let (rest, vanishing, beta) = terms(n);
        d = (beta + rest * d * vanishing).recip();
        change *= (rest.plain() / c.plain() * d.plain()).abs() * at_least_one(vanishing);
        c = beta + rest / c * vanishing;
        value = value * (c * d);
        if change < NEGLIGIBLE || change.is_nan() {
            return value.recip();
        } else if change.is_infinite() {
            break;
        }
    }
    value * f64::NAN
}
