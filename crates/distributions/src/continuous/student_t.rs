//! Student's t distribution, and its special case, the Cauchy distribution.

use super::symmetric::fold;
use crate::formulas::*;

family! {
    /// The Cauchy distribution with location `mu` and scale `sigma`, on ℝ.
    ///
    /// The density is 1 / (π σ (1 + z²)), with z = (x − μ)/σ.
    continuous Cauchy(mu: M is FINITE, sigma: S is POSITIVE);
    vectorised by CauchyDensity;
}

impl Formula<3> for CauchyDensity {
    const NAME: &'static str = "Cauchy";
    shared_scale!(3);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let z = sigma.divide(x - mu);
        let tail = Tail::new(z, z.constant(1.0));
        sigma.density(x, z, -tail.ln - LN_PI, tail.half_slope * -2.0)
    }
}

impl<T: Double> Law<T> for Cauchy<T, T> {
    same_as!(@ d, StudentT { df: T::one(), loc: d.mu, scale: d.sigma }; ln_change(points: [T; 2]) -> Option<T>;);

    fn ln_density(&self, x: T) -> T {
        on_scalars(CauchyDensity, [self.mu, self.sigma, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (distance, is_above) = fold(x - self.mu);
        let beyond = match distance / self.sigma {
            z if z.plain() < 1.0 => Probability::from_lower(-z.atan() * FRAC_1_PI + 0.5),
            z if z.plain() < 1e5 => Probability::from_lower(z.recip().atan() * FRAC_1_PI),
            z => Probability::from_ln_lower(
                ln_ratio(self.sigma, distance) - z.powi(-2) / 3.0 - LN_PI,
            ),
        };
        beyond.mirrored_if(is_above)
    }

    fn invert(&self, p: Probability<T>) -> T {
        let tail = p.mirrored_if(p.is_high()).lower();
        let distance = if tail.plain() < 0.25 {
            (tail * PI).tan().recip()
        } else {
            ((-tail + 0.5) * PI).tan()
        };
        self.mu + self.sigma * if p.is_high() { distance } else { -distance }
    }

    fn moments(&self) -> (T, T) {
        (T::nan(), T::nan())
    }

    fn center(&self) -> f64 {
        self.mu.plain()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sampler = rand_distr::Cauchy::new(self.mu.plain(), self.sigma.plain());
        from_sampler(rng, sampler)
    }
}

family! {
    /// Student's t distribution with `df` degrees of freedom, moved to `loc` and stretched by `scale`,
    /// on ℝ.
    ///
    /// The density is (1 + z²/ν)^(−(ν + 1)/2) / (scale √ν B(ν/2, ½)), with z = (x − loc)/scale.
    continuous StudentT(df: N is POSITIVE, loc: M is FINITE, scale: S is POSITIVE);
    vectorised by StudentTDensity;
}

impl Formula<4> for StudentTDensity {
    const NAME: &'static str = "StudentT";
    const SHARED_READS: [bool; 4] = [true, false, true, false];
    type Shared<T: Number> = (Scale<T>, (T, T));

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, [df, _, scale, _]: [T; 4], wanted: [bool; 4]) -> Self::Shared<T> {
        (Scale::new(scale), ln_gamma_half_ratio(df * 0.5, wanted[0]))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(
        self,
        [df, loc, _, x]: [T; 4],
        (scale, (ratio, ratio_slope)): Self::Shared<T>,
    ) -> (T, [T; 4]) {
        let z = scale.divide(x - loc);
        let Tail { ln, half_slope } = Tail::new(z, df);
        let ln_f = ratio - LN_SQRT_2PI - (df + 1.0) * 0.5 * ln;
        let (y, [dloc, dscale, dx]) = scale.density(x, z, ln_f, -(df + 1.0) * half_slope);

        // With w = z²/(ν + z²), ln − w is −ln(1 − w) − w, which cancels for small w.
        let w = z * half_slope;
        let excess = T::select(w.less(w.constant(0.01)), -log1pmx(-w), ln - w);
        let ddf = T::select(
            is_infinite(x),
            x.constant(0.0),
            (ratio_slope + w / df - excess) * 0.5,
        );
        (y, [ddf, dloc, dscale, dx])
    }
}

/// ln(1 + z²/ν), and half its slope in z.
struct Tail<T> {
    ln: T,
    half_slope: T,
}

impl<T: Number> Tail<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn new(z: T, df: T) -> Self {
        let t = z * z / df;
        let (ln, half_slope, overflowed) = (t.ln_1p(), z / (df + z * z), is_infinite(t));
        if !T::any(overflowed) {
            return Self { ln, half_slope };
        }
        Self {
            ln: T::select(overflowed, z.abs().ln() * 2.0 - df.ln(), ln),
            half_slope: T::select(overflowed, z.recip(), half_slope),
        }
    }
}

/// ln(Γ(h + ½) / (Γ(h) √h)), and its slope if that is wanted.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn ln_gamma_half_ratio<T: Number>(h: T, with_slope: bool) -> (T, T) {
    /// The coefficients of 1/h, 1/h³, … in the asymptotic series, which replaces a difference that cancels.
    const SERIES: [f64; 6] = [
        -1.0 / 8.0,
        1.0 / 192.0,
        -1.0 / 640.0,
        17.0 / 14336.0,
        -31.0 / 18432.0,
        691.0 / 180224.0,
    ];
    let r = h.recip();
    let (mut value, mut slope) = (h.constant(0.0), h.constant(0.0));
    for k in (0..SERIES.len()).rev() {
        value = value * r * r + SERIES[k];
        slope = slope * r * r - SERIES[k] * (2 * k + 1) as f64;
    }
    (value, slope) = (value * r, slope * r * r);

    let small = h.less(h.constant(16.0));
    if T::any(small) {
        value = T::select(
            small,
            (h + 0.5).ln_gamma() - h.ln_gamma() - h.ln() * 0.5,
            value,
        );
        if with_slope {
            slope = T::select(small, (h + 0.5).digamma() - h.digamma() - r * 0.5, slope);
        }
    }
    (value, slope)
}

/// The position of z in the standard distribution.
fn standard_position<T: Double>(df: T, z: T) -> Probability<T> {
    let (nu, square) = (df.plain(), z.plain().powi(2));
    if nu > 1e4 && square < 0.01 * nu {
        // Hill's (1970) normal deviate, in which the slope in ν does not cancel.
        let (a, r) = (df - 0.5, df.recip());
        let w = z * ((-r * 0.5 + 1.0) * ln_1p_over(z * z * r, T::one())).sqrt();
        let (y, b) = (w * w, a * a * 48.0);
        let second = (((y * 0.4 + 3.3) * y + 24.0) * y + 85.5) / (y * y * 0.8 + b + 100.0);
        return Probability::from_normal(if b.is_infinite() {
            w
        } else {
            w + w * (y + 3.0 - second) / b
        });
    } else if square < 0.25 * nu.min(1.0) {
        return near_median(z, |t| {
            on_scalars(StudentTDensity, [df, T::zero(), T::one(), t])
        });
    }
    let (distance, is_above) = fold(z);
    let both =
        Fraction::from_logit(df.ln() - distance.ln() * 2.0).beta_position(df * 0.5, T::of(0.5));
    Probability::from_ln_lower(both.ln_lower() - LN_2).mirrored_if(is_above)
}

impl<T: Double> Law<T> for StudentT<T, T, T> {
    fn ln_density(&self, x: T) -> T {
        on_scalars(StudentTDensity, [self.df, self.loc, self.scale, x])
    }

    fn ln_change(&self, [from, to]: [T; 2]) -> Option<T> {
        let spread = self.df * self.scale.powi(2) + (from - self.loc).powi(2);
        Some(-(self.df + 1.0) * 0.5 * ((to - from) * (to + from - self.loc * 2.0) / spread).ln_1p())
    }

    fn tails(&self, x: T) -> Probability<T> {
        standard_position(self.df, (x - self.loc) / self.scale)
    }

    fn moments(&self) -> (T, T) {
        let variance = finite_if(
            self.df.plain() > 2.0,
            self.scale.powi(2) * self.df / (self.df - 2.0),
        );
        if self.df.plain() > 1.0 {
            (self.loc, variance)
        } else {
            (T::nan(), T::nan())
        }
    }

    fn center(&self) -> f64 {
        self.loc.plain()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let half = 0.5 * self.df.plain();
        if let Some(ln_draw) = super::gamma::ln_tiny_gamma_draw(half, rng) {
            let z: f64 = rng.sample(rand_distr::StandardNormal);
            let ln_size = z.abs().ln() + self.scale.plain().ln() + 0.5 * (half.ln() - ln_draw);
            return Some(self.loc.plain() + ln_size.exp().copysign(z));
        }
        from_sampler(rng, rand_distr::StudentT::new(self.df.plain()))
            .map(|z| self.loc.plain() + self.scale.plain() * z)
    }
}
