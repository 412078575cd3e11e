//! Student's t distribution, and its special case, the Cauchy distribution.

use chainrules_broadcast::engine::Formula;
use chainrules_core::Number;
use chainrules_math::special::LN_SQRT_2PI;

use crate::family::family;
use crate::location_scale::{Scale, is_infinite};

const LN_PI: f64 = 1.1447298858494002;

family! {
    /// The Cauchy distribution with location `mu` and scale `sigma`, on ℝ.
    ///
    /// The density is 1 / (π σ (1 + z²)), with z = (x − μ)/σ.
    Cauchy(mu: M is FINITE, sigma: S is POSITIVE) with CauchyDensity of 3
}

impl Formula<3> for CauchyDensity {
    const NAME: &'static str = "Cauchy";
    const SHARED_READS: [bool; 3] = [false, true, false];
    type Shared<T: Number> = Scale<T>;

    #[inline(always)]
    fn shared<T: Number>(self, [_, sigma, _]: [T; 3], _: [bool; 3]) -> Scale<T> {
        Scale::new(sigma)
    }

    #[inline(always)]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let z = sigma.divide(x - mu);
        let tail = Tail::new(z, z.constant(1.0));
        sigma.density(x, z, -tail.ln - LN_PI, tail.half_slope * -2.0)
    }
}

family! {
    /// Student's t distribution with `df` degrees of freedom, moved to `loc` and stretched by `scale`,
    /// on ℝ.
    ///
    /// The density is (1 + z²/ν)^(−(ν + 1)/2) / (scale √ν B(ν/2, ½)), with z = (x − loc)/scale.
    StudentT(df: N is POSITIVE, loc: M is FINITE, scale: S is POSITIVE) with StudentTDensity of 4
}

impl Formula<4> for StudentTDensity {
    const NAME: &'static str = "StudentT";
    const SHARED_READS: [bool; 4] = [true, false, true, false];
    type Shared<T: Number> = (Scale<T>, (T, T));

    #[inline(always)]
    fn shared<T: Number>(self, [df, _, scale, _]: [T; 4], wanted: [bool; 4]) -> Self::Shared<T> {
        (Scale::new(scale), ln_gamma_half_ratio(df * 0.5, wanted[0]))
    }

    #[inline(always)]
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
        let mut series = w.constant(0.0);
        for k in (2..10).rev() {
            series = series * w + f64::from(k).recip();
        }
        let excess = T::select(w.less(w.constant(0.01)), series * w * w, ln - w);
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
    #[inline(always)]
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
#[inline(always)]
fn ln_gamma_half_ratio<T: Number>(h: T, with_slope: bool) -> (T, T) {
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

#[test]
fn the_rules_are_right() {
    use {crate::family::test_density, ndarray::array};
    let x = array![0.3, -2.0, 40.0, 0.31, 0.0];
    test_density!(CauchyDensity, (&0.3, &1.7, &x));
    test_density!(StudentTDensity, (&3.0, &0.3, &1.7, &x));
    test_density!(
        StudentTDensity,
        (
            &array![0.7, 5.0, 31.0, 33.0, 500.0],
            &0.3,
            &array![[1.7], [0.4]],
            &x
        )
    );
}
