//! The special functions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use chainrules_math::special::{self, LN_SQRT_2PI, incomplete_beta, incomplete_gamma};

use crate::scalar::number::PerScalar;
use crate::{__scalar_rules, Dual, Number, Real, ScalarRule};

/// 1/√(2π).
const NORMAL_PEAK: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / 2.0;

__scalar_rules! {
    /// 1/(1 + e⁻ˣ).
    pub Logistic logistic(x) -> _ { special::logistic(x), [T::apply(LogisticSlope, [x])], lanes: x.logistic(), c: "(a < 0 ? exp(-fabs(a)) : 1) / (1 + exp(-fabs(a)))" }
    /// ln(p/(1 − p)).
    pub Logit logit(p) -> _ { special::logit(p), [T::apply(CoinVariance, [p]).recip()], lanes: p.logit() }
    /// ln(1 + eˣ).
    pub Softplus softplus(x) -> _ { special::softplus(x), [x.logistic()], lanes: x.softplus(), c: "fmax(a, (T)0) + log1p(exp(-fabs(a)))" }
    /// ln(1 − eˣ).
    pub Log1mexp log1mexp(x) -> _ { special::log1mexp(x), [T::apply(Log1mexpSlope, [x])], lanes: x.log1mexp() }
    /// ln(eᵃ + eᵇ).
    pub Logaddexp logaddexp(a, b) -> y { special::logaddexp(a, b), shares_of_mass(a, b, y), lanes: a.logaddexp(b) }
    /// x ln y, and 0 if x is 0.
    pub Xlogy xlogy(x, y) -> _ {
        if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() },
        [y.ln(), T::apply(StrongDiv, [x, y + 0.0])],
        lanes: (x.equal(0.0) & y.equal(y)).select(0.0, x * y.ln()),
        c: "a == 0 && b == b ? 0 : a * log(b)"
    }

    /// The error function.
    pub Erf erf(x) -> _ { special::erf(x), [bell(x) * FRAC_2_SQRT_PI], lanes: x.erf(), c: "erf(a)" }
    /// 1 − erf x.
    pub Erfc erfc(x) -> _ { special::erfc(x), [bell(x) * -FRAC_2_SQRT_PI], lanes: x.erfc(), c: "erfc(a)" }
    /// exp(x²) erfc x.
    pub Erfcx erfcx(x) -> _ { special::erfcx(x), [T::apply(ErfcxDerivative(1), [x])], lanes: x.erfcx() }
    /// The inverse of the error function.
    pub ErfInv erf_inv(x) -> y { special::erf_inv(x), [(y * y).exp() / FRAC_2_SQRT_PI] }
    /// Φ(x).
    pub NormalCdf normal_cdf(x) -> _ { special::normal_cdf(x), [normal_pdf(x)], lanes: x.normal_cdf() }
    /// ln Φ(x).
    pub NormalLogcdf normal_logcdf(x) -> _ { special::normal_logcdf(x), [pdf_over_cdf(x)], lanes: x.normal_logcdf() }
    /// Φ⁻¹(p).
    pub NormalQuantile normal_quantile(p) -> y { special::normal_quantile(p), [(y * y * 0.5 + LN_SQRT_2PI).exp()] }

    /// ln |Γ(x)|.
    pub LnGamma ln_gamma(x) -> _ { special::ln_gamma(x), [x.digamma()], lanes: x.ln_gamma(), c: "lgamma(a)" }
    /// ψ(x).
    pub Digamma digamma(x) -> _ { special::polygamma(0, x), [x.trigamma()], lanes: x.digamma(), c: "(T)digamma(a)" }
    /// ψ′(x).
    pub Trigamma trigamma(x) -> _ { special::polygamma(1, x), [T::apply(Polygamma(2), [x])] }
    /// ln B(a, b).
    pub LnBeta ln_beta(a, b) -> _ { special::ln_beta(a, b), [-digamma_gap(a, b), -digamma_gap(b, a)], lanes: a.ln_beta(b) }

    /// P(a, x).
    pub GammaP gamma_p(a, x) -> _ { incomplete_gamma(a, x).lower(), T::per_scalar::<Self, 2>([a, x]) }
    /// Q(a, x).
    pub GammaQ gamma_q(a, x) -> _ { incomplete_gamma(a, x).upper(), { let [da, dx] = GammaP.partials([a, x], a); [-da, -dx] } }
    /// Iₓ(a, b).
    pub BetaInc beta_inc(a, b, x) -> _ { incomplete_beta(a, b, x).lower(), T::per_scalar::<Self, 3>([a, b, x]) }
    /// ln I₀(x).
    pub LnBesselI0 ln_bessel_i0(x) -> _ { special::ln_bessel_i0(x), T::per_scalar::<Self, 1>([x]) }

    // These are rules of their own so that higher derivatives see no kink, cancellation or underflow.
    pub(super) LogisticSlope logistic_slope(x) -> y {
        { let e = (-x.abs()).exp(); e / ((e + 1.0) * (e + 1.0)) },
        [-y * (x * 0.5).tanh()],
        lanes: x.logistic() * (-x).logistic(),
        c: "exp(-fabs(a)) / ((1 + exp(-fabs(a))) * (1 + exp(-fabs(a))))"
    }
    CoinVariance coin_variance(p) -> _ { p * (1.0 - p) + 0.0, [p * -2.0 + 1.0], lanes: p * (-p + 1.0) + 0.0 }
    Log1mexpSlope log1mexp_slope(x) -> y { -x.exp() / (0.0 - x.exp_m1()), [y * (-y + 1.0)], lanes: -x.exp() / (x.constant(0.0) - x.exp_m1()) }
    StrongDiv strong_div(a, b) -> y {
        if a == 0.0 { 0.0 } else { a / b },
        [b.recip(), -T::apply(StrongDiv, [y, b])],
        lanes: a.equal(0.0).select(0.0, a / b),
        c: "a == 0 ? 0 : a / b"
    }
}

/// Where both are −∞ there is no mass, and no slope.
#[cfg_attr(not(debug_assertions), inline(always))]
fn shares_of_mass<T: Number>(a: T, b: T, y: T) -> [T; 2] {
    let (zero, infinity) = (y.constant(0.0), y.constant(f64::INFINITY));
    let lead = T::select(a.equal(b) & a.abs().equal(infinity), zero, a - b);
    let empty = y.equal(-infinity);
    [
        T::select(empty, zero, lead.logistic()),
        T::select(empty, zero, (-lead).logistic()),
    ]
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn bell<T: Number>(x: T) -> T {
    (-(x * x)).exp()
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn normal_pdf<T: Number>(x: T) -> T {
    (x * x * -0.5).exp() * NORMAL_PEAK
}

/// φ(x)/Φ(x).
#[cfg_attr(not(debug_assertions), inline(always))]
fn pdf_over_cdf<T: Number>(x: T) -> T {
    let left = x.less(x.constant(0.0));
    // Φ(−|x|)/φ(x), without the kink of `abs`.
    let mills = (T::select(left, -x, x) * FRAC_1_SQRT_2).erfcx() * (0.5 / NORMAL_PEAK);
    let pdf = normal_pdf(x);
    T::select(left, mills.recip(), pdf / (-pdf * mills + 1.0))
}

/// ψ(x + h) − ψ(x). Where that cancels, it is ∫ ψ′ by Gauss's rule on three points.
#[cfg_attr(not(debug_assertions), inline(always))]
fn digamma_gap<T: Number>(x: T, h: T) -> T {
    /// (1 − √⅗)/2.
    const NODE: f64 = 0.11270166537925831;
    let (difference, close) = ((x + h).digamma() - x.digamma(), (h * 64.0).less(x));
    if !T::any(close) {
        return difference;
    }
    let outer = (x + h * NODE).trigamma() + (x + h * (1.0 - NODE)).trigamma();
    T::select(
        close,
        h * (outer * 5.0 + (x + h * 0.5).trigamma() * 8.0) / 18.0,
        difference,
    )
}

impl PerScalar<2> for GammaP {
    fn partials_at<T: Real<Base = f64>>([a, x]: [T; 2]) -> [T; 2] {
        let tails = incomplete_gamma(Dual::new(a, [T::one()]), Dual::constant(x));
        [tails.lower().tangents()[0], tails.density.value()]
    }
}

impl PerScalar<3> for BetaInc {
    fn partials_at<T: Real<Base = f64>>([a, b, x]: [T; 3]) -> [T; 3] {
        let (zero, one) = (T::zero(), T::one());
        let tails = incomplete_beta(
            Dual::new(a, [one, zero]),
            Dual::new(b, [zero, one]),
            Dual::constant(x),
        );
        let [da, db] = tails.lower().tangents();
        [da, db, tails.density.value()]
    }
}

impl PerScalar<1> for LnBesselI0 {
    fn partials_at<T: Real<Base = f64>>([x]: [T; 1]) -> [T; 1] {
        special::ln_bessel_i0(Dual::new(x, [T::one()])).tangents()
    }
}

/// A family of functions in which each is the derivative of the one before.
macro_rules! ladder {
    ($($(#[$doc:meta])* $visibility:vis $Rule:ident $function:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        $visibility struct $Rule($visibility u32);

        impl ScalarRule<1> for $Rule {
            const NAME: &'static str = stringify!($function);

            fn value(self, [x]: [f64; 1]) -> f64 {
                special::$function(self.0, x)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn partials<T: Number>(self, x: [T; 1], _: T) -> [T; 1] {
                [T::apply(Self(self.0.saturating_add(1)), x)]
            }

            fn compiled_value(self) -> Option<Box<dyn Fn([f64; 1]) -> f64 + Send + Sync>> {
                Some(Box::new(move |x| self.value(x)))
            }
        }
    )*};
}
ladder! {
    /// The derivative of the given order of the digamma function.
    pub Polygamma polygamma;
    ErfcxDerivative erfcx_derivative;
}
