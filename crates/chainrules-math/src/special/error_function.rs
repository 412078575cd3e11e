//! The error function, and the standard normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::lane;
use crate::{Lanes, Simd};

/// The Chebyshev fit of (1 + 2x) erfcx x in t = (x − 4)/(x + 4), for x ≥ 0, lowest power first.
/// Error: 1e-17.
const ERFCX_FIT: [f64; 25] = [
    1.2329951186255526,
    -0.13962111684056228,
    0.015379652102619974,
    0.06809705425466839,
    -0.10103906603631811,
    0.09373283499911264,
    -0.06633036581186058,
    0.037167515526338006,
    -0.01619773406293477,
    0.005031970069102256,
    -0.0007577732435942576,
    -0.0001992571524726518,
    0.00015062142608651945,
    -2.4397731143023292e-05,
    -1.1221135665965907e-05,
    5.70657829924074e-06,
    2.9173425573089733e-07,
    -8.210647933297337e-07,
    7.771943241086912e-08,
    1.0631817593818149e-07,
    -2.0725802488181963e-08,
    -1.2338731403798444e-08,
    3.2323973445082033e-09,
    9.297625263709659e-10,
    -2.764120233734578e-10,
];

/// The Chebyshev fit of erf(x)/x in x², for |x| ≤ ½. Error: 4e-18.
const ERF_FIT: [f64; 9] = [
    FRAC_2_SQRT_PI,
    -0.37612638903183476,
    0.11283791670925353,
    -0.026866170632887928,
    0.00522397737302147,
    -0.0008548297753674966,
    0.00012053335124353741,
    -1.4845849259707869e-05,
    1.4725865480556744e-06,
];

/// The error function.
pub fn erf(x: f64) -> f64 {
    libm::erf(x)
}

/// 1 − erf x.
pub fn erfc(x: f64) -> f64 {
    libm::erfc(x)
}

/// exp(x²) erfc x.
pub fn erfcx(x: f64) -> f64 {
    lane(x).erfcx().sum()
}

/// The derivative of that order of [`erfcx`]. It is NaN for orders above 100.
pub fn erfcx_derivative(order: u32, x: f64) -> f64 {
    if order > 100 {
        return f64::NAN;
    }
    // The derivatives obey Dₙ₊₁ = 2x Dₙ + 2n Dₙ₋₁, which cancels for a large x.
    let mut derivative = erfcx(x);
    if x < 2.0 {
        let mut lower = -FRAC_2_SQRT_PI;
        for n in 1..=order {
            (derivative, lower) = (
                2.0 * x * derivative + lower,
                2.0 * f64::from(n) * derivative,
            );
        }
    } else {
        // Run backwards, it gives the ratios Dₙ/Dₙ₋₁.
        let mut ratio = 0.0;
        for n in (1..=3 * order + 12 + (280.0 / (x * x)) as u32).rev() {
            ratio = 2.0 * f64::from(n) / (ratio - 2.0 * x);
            if n <= order {
                derivative *= ratio;
            }
        }
    }
    derivative
}

/// The inverse of [`erf`].
pub fn erf_inv(y: f64) -> f64 {
    if y.abs() <= 1.0 {
        statrs::function::erf::erf_inv(y)
    } else {
        f64::NAN
    }
}

/// Φ(x).
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * erfc(-x * FRAC_1_SQRT_2)
}

/// ln Φ(x).
pub fn normal_logcdf(x: f64) -> f64 {
    match x < -1.0 {
        true => (0.5 * erfcx(-x * FRAC_1_SQRT_2)).ln() - 0.5 * x * x,
        false => (-normal_cdf(-x)).ln_1p(),
    }
}

/// The inverse of [`normal_cdf`].
pub fn normal_quantile(p: f64) -> f64 {
    match (0.0..=1.0).contains(&p) {
        true => -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p),
        false => f64::NAN,
    }
}

impl<S: Simd> Lanes<S> {
    /// The error function.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn erf(self) -> Self {
        let far = (-self.abs().erfc() + 1.0).copysign(self);
        self.abs()
            .less(0.5)
            .select(self * (self * self).polynomial(&ERF_FIT), far)
    }

    /// 1 − erf x.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn erfc(self) -> Self {
        let tail = self.erfcx_of_abs() * self.exp_of_square(-1.0);
        self.less(0.0).select(-tail + 2.0, tail)
    }

    /// exp(x²) erfc x.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn erfcx(self) -> Self {
        let (y, negative) = (self.erfcx_of_abs(), self.less(0.0));
        if negative.any() {
            negative.select(self.exp_of_square(1.0).mul_add(2.0, -y), y)
        } else {
            y
        }
    }

    /// Φ(x).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn normal_cdf(self) -> Self {
        let tail = self.normal_tail();
        self.less(0.0).select(tail, -tail + 1.0)
    }

    /// ln Φ(x).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn normal_logcdf(self) -> Self {
        let left = ((self * FRAC_1_SQRT_2).erfcx_of_abs() * 0.5).ln() - self * 0.5 * self;
        self.less(0.0).select(left, (-self.normal_tail()).ln_1p())
    }

    /// Φ(−|x|).
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normal_tail(self) -> Self {
        (self * FRAC_1_SQRT_2).erfcx_of_abs() * 0.5 * self.exp_of_square(-0.5)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn erfcx_of_abs(self) -> Self {
        let bounded = self.abs().clamp(0.0, f64::MAX);
        ((bounded - 4.0) / (bounded + 4.0)).polynomial(&ERFCX_FIT) * 0.5 / (self.abs() + 0.5)
    }

    /// exp(c x²) for a power of two c. The square is split, since exp would magnify its rounding.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exp_of_square(self, c: f64) -> Self {
        let x = self.abs().clamp(0.0, 40.0);
        let high = x.map_bits(|bits| bits >> 27 << 27);
        let rest = (x - high) * (x + high) * c;
        (high * high * c).exp() * rest.mul_add(rest.mul_add(rest.mul_add(1.0 / 6.0, 0.5), 1.0), 1.0)
    }
}
