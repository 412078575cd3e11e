//! A probability that keeps its digits at both ends.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2, PI};

use chainrules_core::Real;
use chainrules_core::engine::Level;

/// A scalar in double precision: `f64`, or one that carries derivatives. An `f64` may stand to the right of an operator.
pub trait Double: Real<Base = f64> {
    /// `x`, with no derivative.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of(x: f64) -> Self {
        Self::from_constant(x)
    }
}

impl<T: Real<Base = f64>> Double for T {}

/// Below this logarithm, a probability p is lost in 1 − p.
const LN_TINY: f64 = -40.0;

/// The place of a point in a distribution: the mass below it, and with that the mass above.
///
/// It stays on the scale on which it was computed, so a transport between two normal distributions is
/// exact, and any other goes through the nearer tail.
#[derive(Clone, Copy, Debug)]
pub struct Probability<T> {
    scale: Scale,
    value: T,
    /// Whether the value describes the mass above.
    is_mirrored: bool,
}

/// The place of a point whose scalar is `S`, in double precision.
pub(crate) type Position<S> = Probability<<S as Level>::Wide>;

#[derive(Clone, Copy, Debug)]
enum Scale {
    Linear,
    Log,
    Normal,
}

impl<T: Double> Probability<T> {
    fn new(scale: Scale, value: T) -> Self {
        Self {
            scale,
            value,
            is_mirrored: false,
        }
    }

    /// The mass below is p.
    pub fn from_lower(p: T) -> Self {
        Self::new(Scale::Linear, p)
    }

    /// The mass above is q.
    pub fn from_upper(q: T) -> Self {
        Self::from_lower(q).mirrored()
    }

    /// The mass below is exp(`ln_p`).
    pub fn from_ln_lower(ln_p: T) -> Self {
        Self::new(Scale::Log, ln_p)
    }

    /// The mass above is exp(`ln_q`).
    pub fn from_ln_upper(ln_q: T) -> Self {
        Self::from_ln_lower(ln_q).mirrored()
    }

    /// The mass below is Φ(z).
    pub fn from_normal(z: T) -> Self {
        Self::new(Scale::Normal, z)
    }

    /// The mass below is logistic(z).
    pub fn from_logit(z: T) -> Self {
        match z.plain() < 0.0 {
            true => Self::from_ln_lower(-(-z).softplus()),
            false => Self::from_ln_upper(-z.softplus()),
        }
    }

    /// The mass above is exp(−eᵗ).
    pub fn from_ln_hazard(t: T) -> Self {
        match t.plain() < LN_TINY {
            true => Self::from_ln_lower(t - t.exp() * 0.5),
            false => Self::from_ln_upper(-t.exp()),
        }
    }

    /// The same, with the two sides swapped.
    pub fn mirrored(self) -> Self {
        self.mirrored_if(true)
    }

    /// [`mirrored`](Self::mirrored), if `condition` holds.
    pub fn mirrored_if(self, condition: bool) -> Self {
        Self {
            is_mirrored: self.is_mirrored != condition,
            ..self
        }
    }

    /// The same with no derivative.
    pub fn plain(self) -> Probability<f64> {
        Probability {
            scale: self.scale,
            value: self.value.plain(),
            is_mirrored: self.is_mirrored,
        }
    }

    /// NaN in place of a mass above 1, which shows that its formula was out of its depth.
    #[doc(hidden)]
    pub fn unless_above_one(self) -> Self {
        let one = match self.scale {
            Scale::Linear => 1.0,
            Scale::Log => 0.0,
            Scale::Normal => f64::INFINITY,
        };
        if self.value.plain() > one + 1e-9 {
            Self::from_lower(self.value * f64::NAN)
        } else {
            self
        }
    }

    /// Whether less than half of the mass is above.
    pub fn is_high(self) -> bool {
        let half = match self.scale {
            Scale::Linear => 0.5,
            Scale::Log => -LN_2,
            Scale::Normal => 0.0,
        };
        (self.value.plain() > half) != self.is_mirrored
    }

    /// The mass below.
    pub fn lower(self) -> T {
        let x = self.value;
        match (self.scale, self.is_mirrored) {
            (Scale::Linear, false) => x,
            (Scale::Linear, true) => -x + 1.0,
            (Scale::Log, false) => exp_in_halves(x),
            (Scale::Log, true) if x.plain() < LN_TINY => -exp_in_halves(x) + 1.0,
            (Scale::Log, true) => T::zero() - x.exp_m1(),
            (Scale::Normal, _) => self.normal().normal_cdf(),
        }
    }

    /// The mass above.
    pub fn upper(self) -> T {
        self.mirrored().lower()
    }

    /// The logarithm of the mass below.
    pub fn ln_lower(self) -> T {
        let x = self.value;
        match (self.scale, self.is_mirrored) {
            (Scale::Linear, false) => x.ln(),
            (Scale::Linear, true) => (-x).ln_1p(),
            (Scale::Log, false) => x,
            (Scale::Log, true) if x.plain() < LN_TINY => (T::zero() - exp_in_halves(x)).ln_1p(),
            (Scale::Log, true) => x.log1mexp(),
            (Scale::Normal, _) => self.normal().normal_logcdf(),
        }
    }

    /// The logarithm of the mass above.
    pub fn ln_upper(self) -> T {
        self.mirrored().ln_lower()
    }

    /// The inverse of [`from_logit`](Self::from_logit).
    pub fn logit(self) -> T {
        match self.scale {
            Scale::Linear => self.signed(self.value.logit()),
            _ => self.ln_lower() - self.ln_upper(),
        }
    }

    /// The inverse of [`from_ln_hazard`](Self::from_ln_hazard).
    pub fn ln_hazard(self) -> T {
        match self.ln_lower() {
            ln_p if ln_p.plain() < LN_TINY => ln_p + ln_p.exp() * 0.5,
            _ => (-self.ln_upper()).ln(),
        }
    }

    /// The inverse of [`from_normal`](Self::from_normal).
    pub fn normal(self) -> T {
        match self.scale {
            Scale::Normal => self.signed(self.value),
            Scale::Linear => self.signed(self.value.normal_quantile()),
            Scale::Log if self.is_high() => -normal_quantile_of_ln(self.ln_upper()),
            Scale::Log => normal_quantile_of_ln(self.ln_lower()),
        }
    }

    fn signed(self, z: T) -> T {
        if self.is_mirrored { -z } else { z }
    }
}

/// eˣ. Where that underflows, its product with a large slope of x need not.
fn exp_in_halves<T: Double>(x: T) -> T {
    match x.plain() < -700.0 {
        true => (x * 0.5).exp() * (x * 0.5).exp(),
        false => x.exp(),
    }
}

/// Φ⁻¹(exp(`ln_p`)).
fn normal_quantile_of_ln<T: Double>(ln_p: T) -> T {
    if ln_p.plain() >= -100.0 || !ln_p.is_finite() {
        return ln_p.exp().normal_quantile();
    }
    // Newton's method from the asymptote, which is right to four digits.
    let guess = -(-ln_p - ((-ln_p).ln() + (4.0 * PI).ln()) * 0.5).sqrt() / FRAC_1_SQRT_2;
    (0..4).fold(guess, |z, _| {
        z - (z.normal_logcdf() - ln_p) * (-z * FRAC_1_SQRT_2).erfcx() * FRAC_PI_2.sqrt()
    })
}
