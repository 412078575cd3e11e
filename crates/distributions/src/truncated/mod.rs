//! A distribution, given that it lies in an interval.

mod law;

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::engine::trace::Traced;
use chainrules_core::engine::{Level, borrow, trace};
use chainrules_core::toolkit::{Plain, dim_of, is_plain};
use chainrules_core::*;
use ndarray::Dimension;

use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::affine::With;
use crate::family::declare::Parameters;
use crate::family::{Double, NOT_NAN};
use crate::law::{Kind, Law};
use crate::opaque::{self, Perturbed, Scalars};

use crate::query::{Column, LogPdf, tabulate};

/// The distribution from [`Univariate::truncated`]. Its moments are by quadrature or summation.
///
/// ```
/// use distributions::*;
///
/// let positive_counts = Poisson::new(2.0)?.truncated(1.0, f64::INFINITY)?;
/// assert!((positive_counts.mean() - 2.0 / (1.0 - (-2.0_f64).exp())).abs() < 1e-14);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truncated<D, L, U> {
    base: D,
    lower: L,
    upper: U,
}

impl<D: Univariate, L: Argument<Form: Container>, U: Argument<Form: Container>> Truncated<D, L, U> {
    #[track_caller]
    pub(crate) fn new(base: D, lower: L, upper: U) -> Result<Self, Error> {
        let dims = (
            base.dim(),
            NOT_NAN.check("truncated", "lower", &lower)?,
            NOT_NAN.check("truncated", "upper", &upper)?,
        );
        let shapes = [dims.0.slice(), dims.1.slice(), dims.2.slice()];
        check_shapes("truncated", &shapes)?;
        let (truncated, dim): (_, ndarray::IxDyn) =
            (Self { base, lower, upper }, join_axes("truncated", &shapes));
        let check = || {
            (0..dim.size())
                .map(truncated.each::<f64>(dim.slice()))
                .try_for_each(|law| law.check())
        };
        let traces = const { D::Scalar::TRACES || L::Scalar::TRACES || U::Scalar::TRACES };
        opaque::checked(traces, check, || {
            opaque::require((&truncated.scalars(), dim.slice()), Self::rebuilt, |law| {
                law.check().is_ok()
            });
        })?;
        Ok(truncated)
    }

    fn scalars(&self) -> Vec<Traced> {
        let mut scalars = Vec::new();
        self.base.push_scalars(&mut scalars);
        scalars.extend([Traced::of(&self.lower), Traced::of(&self.upper)]);
        scalars
    }

    fn rebuilt<T: Double>(scalars: &mut Scalars<T>) -> Truncated<D::Law<T>, T, T> {
        Truncated {
            base: D::law_from(scalars),
            lower: scalars.scalar(),
            upper: scalars.scalar(),
        }
    }

    fn each<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Truncated<D::Law<S::Wide>, S::Wide, S::Wide> + use<D, L, U, S> {
        let (base, lower, upper) = (
            self.base.laws::<S>(shape),
            Column::of::<S, L>(&self.lower, shape),
            Column::of::<S, U>(&self.upper, shape),
        );
        move |index| Truncated {
            base: base(index),
            lower: lower.get(index),
            upper: upper.get(index),
        }
    }
}

impl<D: Kind, L, U> Kind for Truncated<D, L, U> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }
}

impl<D: Univariate, L, U> Univariate for Truncated<D, L, U>
where
    L: Argument<Form: Container> + Clone,
    U: Argument<Form: Container> + Clone,
    With<D, L, U>: Parameters,
{
    const NAME: &'static str = "truncated";
    type Law<T: Double> = Truncated<D::Law<T>, T, T>;

    fn dim(&self) -> <Self::Variate as Arranged>::Dim {
        join_axes(
            Self::NAME,
            &[
                self.base.dim().slice(),
                dim_of(&self.lower).slice(),
                dim_of(&self.upper).slice(),
            ],
        )
    }

    fn laws<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Self::Law<S::Wide> + use<D, L, U, S> {
        self.each::<S>(shape)
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        scalars.extend(self.scalars());
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
        Self::rebuilt(scalars)
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let dim = self.dim();
        let compute = || {
            let laws = self.each::<Self::Scalar>(dim.slice());
            tabulate::<Self::Variate, Self::Scalar>(&dim, |i| {
                Level::narrow(laws(i).ln_mass_unless_thin())
            })
        };
        let (ln_mass, is_thin) = trace::paused(|| {
            let ln_mass = compute();
            let is_thin =
                Self::Variate::elements::<Self::Scalar>(borrow::<Self::Variate, _>(&ln_mass))
                    .iter()
                    .any(|y| y.plain().is_nan());
            (ln_mass, is_thin)
        });
        if const { !is_plain::<Self::Scalar>() } && is_thin {
            return self.answers::<J, S>(LogPdf, x);
        }
        let ln_mass = if const { Self::Scalar::TRACES } && trace::is_on() {
            fn ask<L: Law<Perturbed>>(
                law: Truncated<L, Perturbed, Perturbed>,
                _: &mut Scalars<Perturbed>,
            ) -> Perturbed {
                law.ln_mass_unless_thin()
            }
            let elements = opaque::answers(
                Self::NAME,
                (&self.scalars(), dim.slice()),
                Self::rebuilt,
                (0, ask),
            );
            trace::labelled::<Self::Variate, Self::Scalar>(
                borrow::<Self::Variate, _>(&ln_mass),
                elements,
            )
        } else {
            ln_mass
        };
        (
            &self.base.densities::<J, S>(x),
            &ln_mass,
            &self.lower,
            &self.upper,
            x,
        )
            .broadcast_as::<J, S, _>(|(y, ln_mass, lower, upper, x)| {
                (x.lt(lower) | x.gt(upper) | y.eq(f64::NEG_INFINITY))
                    .select(f64::NEG_INFINITY, y - ln_mass)
            })
    }
}

as_measure!(
    [D: Univariate, L: Argument<Form: Container> + Clone, U: Argument<Form: Container> + Clone] Truncated<D, L, U> where [With<D, L, U>: Parameters]:
    <With<D, L, U> as Parameters>::Scalar, <With<D, L, U> as Parameters>::Form, origins: |_| 0
);
