//! The sizes of variates that are symmetric about 0, which are the usual priors of scales.

use super::normal::NormalDensity;
use super::student_t::{CauchyDensity, StudentTDensity};
use super::{Cauchy, Normal, StudentT};
use crate::formulas::*;

/// Twice a density, on x ≥ 0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn doubled<T: Number, const N: usize>(x: T, y: T, partials: [T; N]) -> (T, [T; N]) {
    unless_outside(is_off_half_line(x), (y + LN_2, partials))
}

/// The position of a point that is not near 0, from its position in the whole distribution.
fn folded<T: Double>(whole: Probability<T>) -> Probability<T> {
    Probability::from_ln_upper(whole.ln_upper() + LN_2)
}

/// The formula of a family whose one parameter is the scale of `$Whole`.
macro_rules! of_scale {
    ($Density:ident $name:literal: $Whole:ident) => {
        impl Formula<2> for $Density {
            const NAME: &'static str = $name;
            shared_scale!(2);

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn evaluate<T: Number>(self, [sigma, x]: [T; 2], scale: Scale<T>) -> (T, [T; 2]) {
                let (y, [_, dsigma, dx]) = $Whole.evaluate([x.constant(0.0), sigma, x], scale);
                doubled(x, y, [dsigma, dx])
            }
        }
    };
}
of_scale!(HalfNormalDensity "HalfNormal": NormalDensity);
of_scale!(HalfCauchyDensity "HalfCauchy": CauchyDensity);

family! {
    /// The size of a [`Normal`] variate with the mean 0 and the standard deviation `sigma`, on x ≥ 0.
    continuous HalfNormal(sigma: S is POSITIVE);
    vectorised by HalfNormalDensity;
}

impl<T: Double> Law<T> for HalfNormal<T> {
    same_as!(@ d, Normal { mu: T::zero(), sigma: d.sigma }; ln_change(points: [T; 2]) -> Option<T>;);

    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(HalfNormalDensity, [self.sigma, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        match x / self.sigma {
            z if z.plain() < 0.5 => Probability::from_lower((z * FRAC_1_SQRT_2).erf()),
            z => folded(Probability::from_normal(z)),
        }
    }

    fn invert(&self, p: Probability<T>) -> T {
        self.sigma
            * match p.is_high() {
                true => Probability::from_ln_upper(p.ln_upper() - LN_2).normal(),
                false => p.lower().erf_inv() * SQRT_2,
            }
    }

    fn moments(&self) -> (T, T) {
        (
            self.sigma * FRAC_2_PI.sqrt(),
            self.sigma.powi(2) * (1.0 - FRAC_2_PI),
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        let sigma = self.sigma.plain();
        Normal { mu: 0.0, sigma }.draw(rng).map(f64::abs)
    }
}

family! {
    /// The size of a [`Cauchy`] variate with the location 0 and the scale `sigma`, on x ≥ 0.
    continuous HalfCauchy(sigma: S is POSITIVE);
    vectorised by HalfCauchyDensity;
}

impl<T: Double> Law<T> for HalfCauchy<T> {
    same_as!(@ d, Cauchy { mu: T::zero(), sigma: d.sigma }; ln_change(points: [T; 2]) -> Option<T>;);

    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(HalfCauchyDensity, [self.sigma, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (mu, sigma) = (T::zero(), self.sigma);
        match x < sigma {
            true => Probability::from_lower((x / sigma).atan() * FRAC_2_PI),
            false => folded(Cauchy { mu, sigma }.tails(x)),
        }
    }

    fn invert(&self, p: Probability<T>) -> T {
        match p.is_high() {
            true => self.sigma / (p.upper() * FRAC_PI_2).tan(),
            false => self.sigma * (p.lower() * FRAC_PI_2).tan(),
        }
    }

    fn moments(&self) -> (T, T) {
        (T::infinity(), T::infinity())
    }

    fn center(&self) -> f64 {
        self.sigma.plain()
    }
}

family! {
    /// The size of a [`StudentT`] variate with `df` degrees of freedom, the location 0 and this `scale`, on x ≥ 0.
    continuous HalfStudentT(df: N is POSITIVE, scale: S is POSITIVE);
    vectorised by HalfStudentTDensity;
}

impl Formula<3> for HalfStudentTDensity {
    const NAME: &'static str = "HalfStudentT";
    const SHARED_READS: [bool; 3] = [true, true, false];
    type Shared<T: Number> = <StudentTDensity as Formula<4>>::Shared<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(
        self,
        [df, scale, x]: [T; 3],
        [in_df, in_scale, in_x]: [bool; 3],
    ) -> Self::Shared<T> {
        StudentTDensity.shared(
            [df, df.constant(0.0), scale, x],
            [in_df, false, in_scale, in_x],
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, [df, scale, x]: [T; 3], shared: Self::Shared<T>) -> (T, [T; 3]) {
        let (y, [ddf, _, dscale, dx]) =
            StudentTDensity.evaluate([df, x.constant(0.0), scale, x], shared);
        doubled(x, y, [ddf, dscale, dx])
    }
}

impl<T: Double> HalfStudentT<T, T> {
    fn whole(self) -> StudentT<T, T, T> {
        StudentT {
            df: self.df,
            loc: T::zero(),
            scale: self.scale,
        }
    }

    fn standard_density(&self, z: T) -> T {
        on_scalars(HalfStudentTDensity, [self.df, T::one(), z]).exp()
    }
}

impl<T: Double> Law<T> for HalfStudentT<T, T> {
    same_as!(@ d, d.whole(); ln_change(points: [T; 2]) -> Option<T>;);

    fn bounds(&self) -> (T, T) {
        from_zero()
    }

    fn ln_density(&self, x: T) -> T {
        on_scalars(HalfStudentTDensity, [self.df, self.scale, x])
    }

    fn tails(&self, x: T) -> Probability<T> {
        let (df, z) = (self.df, x / self.scale);
        if z.plain().powi(2) < 0.25 * df.plain().min(1.0) {
            Probability::from_lower(z * average(z, |t| self.standard_density(t)))
        } else if df.plain() >= 1.0 {
            folded(self.whole().tails(x))
        } else {
            // With few degrees of freedom, little of the mass is below even a large point.
            Fraction::from_logit(z.ln() * 2.0 - df.ln()).beta_position(T::of(0.5), df * 0.5)
        }
    }

    fn moments(&self) -> (T, T) {
        let (df, scale) = (self.df, self.scale);
        let mean = df / (df - 1.0) * self.standard_density(T::zero());
        (
            finite_if(df.plain() > 1.0, scale * mean),
            finite_if(
                df.plain() > 2.0,
                scale.powi(2) * (df / (df - 2.0) - mean * mean),
            ),
        )
    }

    fn center(&self) -> f64 {
        self.scale.plain()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        self.whole().draw(rng).map(f64::abs)
    }
}
