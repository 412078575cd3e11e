//! The four standard measures.

use chainrules_core::*;
use chainrules_math::special::LN_SQRT_2PI;
use rand::distr::{Distribution, Open01};
use rand::{Rng, RngExt};
use rand_distr::{Exp1, StandardNormal};

use crate::probability::{Position, Probability};
use crate::{Lebesgue, Mass, Measure, Transportable, Weighted};

macro_rules! standard {
    ($($(#[$doc:meta])* $Measure:ident {
        base: $Base:ty = $base:expr,
        support: $support:expr,
        link: |$x:pat_param| $link:expr,
        position: $position:expr,
        variate: $variate:expr,
        sample: |$rng:ident| $sample:expr,
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $Measure;

        impl Measure for $Measure {
            type Scalar = f64;
            type Variate = Point;
            type Base = $Base;

            fn base_measure(&self) -> $Base {
                $base
            }

            fn link<S: Real>(&self, &$x: &S) -> S {
                $link
            }

            fn contains<S: Real>(&self, x: &S) -> bool {
                crate::primitive::is_within(*x, $support)
            }

            fn mass_at<S: Real>(&self) -> Mass<S> {
                Mass::Ln(S::zero())
            }
        }

        impl Transportable for $Measure {
            fn origins(&self) -> usize {
                0
            }

            fn positions<S: Real>(&self, x: &S, out: &mut Vec<Position<S>>) -> Result<(), Error> {
                let position: fn(S::Wide) -> _ = $position;
                out.push(position(x.widen()));
                Ok(())
            }

            fn variate_at<S: Real>(&self, positions: &[Position<S>]) -> Result<S, Error> {
                let variate: fn(Position<S>) -> _ = $variate;
                Ok(S::narrow(variate(positions[0])))
            }
        }

        impl Distribution<f64> for $Measure {
            fn sample<R: Rng + ?Sized>(&self, $rng: &mut R) -> f64 {
                $sample
            }
        }
    )*};
}

standard! {
    /// The uniform distribution on [0, 1].
    StdUniform {
        base: Lebesgue = Lebesgue::REALS,
        support: 0.0..=1.0,
        link: |_| S::zero(),
        position: Probability::from_lower,
        variate: Probability::lower,
        sample: |rng| rng.random(),
    }

    /// The exponential distribution with mean 1.
    StdExponential {
        base: Lebesgue = Lebesgue::REALS,
        support: 0.0..=f64::MAX,
        link: |x| -x,
        position: |x| Probability::from_ln_upper(-x),
        variate: |p| -p.ln_upper(),
        sample: |rng| rng.sample(Exp1),
    }

    /// The logistic distribution with location 0 and scale 1.
    StdLogistic {
        base: Lebesgue = Lebesgue::REALS,
        support: f64::MIN..=f64::MAX,
        link: |x| -x.softplus() - (-x).softplus(),
        position: Probability::from_logit,
        variate: Probability::logit,
        sample: |rng| rng.sample::<f64, _>(Open01).logit(),
    }

    /// The normal distribution with mean 0 and variance 1. Its constant is in its base.
    StdNormal {
        base: Weighted<Lebesgue, f64> = Weighted { ln_weight: -LN_SQRT_2PI, base: Lebesgue::REALS },
        support: f64::MIN..=f64::MAX,
        link: |x| x * S::from_constant(-0.5) * x,
        position: Probability::from_normal,
        variate: Probability::normal,
        sample: |rng| rng.sample(StandardNormal),
    }
}
