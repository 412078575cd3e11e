//! A distribution, shifted and scaled.

use chainrules_broadcast::engine::{Operands, check_shapes, join_axes};
use chainrules_core::engine::trace::Traced;
use chainrules_core::toolkit::dim_of;
use chainrules_core::*;
use measure_base::engine::{plain_if, require};
use ndarray::Dimension;
use rand::Rng;

use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::family::declare::Parameters;
use crate::family::{Double, FINITE, Probability};
use crate::law::{Kind, Law};
use crate::opaque::Scalars;
use crate::query::Column;

/// The distribution from [`Univariate::affine`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine<D, A, B> {
    pub(crate) base: D,
    pub(crate) shift: A,
    pub(crate) scale: B,
}

/// The parameters of `D` as one argument, and two more.
pub(crate) type With<D, A, B> = (
    Of<<D as measure_base::Measure>::Variate, <D as measure_base::Measure>::Scalar>,
    A,
    B,
);

impl<D: Univariate, A: Argument<Form: Container>, B: Argument<Form: Container>> Affine<D, A, B> {
    #[track_caller]
    pub(crate) fn new(base: D, shift: A, scale: B) -> Result<Self, Error> {
        let dims = (
            FINITE.check("affine", "shift", &shift)?,
            FINITE.check("affine", "scale", &scale)?,
        );
        check_shapes(
            "affine",
            &[base.dim().slice(), dims.0.slice(), dims.1.slice()],
        )?;
        let (shifts, scales) = match base.on_integers() {
            true => (
                plain_if(&shift, 1, |x| x[0].fract() == 0.0),
                plain_if(&scale, 1, |x| x[0] != 0.0 && x[0].fract() == 0.0),
            ),
            false => (
                plain_if(&shift, 0, |_| true),
                plain_if(&scale, 1, |x| x[0] != 0.0),
            ),
        };
        for (parameter, values) in [
            ("shift", tangent::flatten(&shifts)),
            ("scale", tangent::flatten(&scales)),
        ] {
            for x in values {
                require(
                    x != 0.0 || parameter == "shift",
                    "affine",
                    parameter,
                    x,
                    "other than 0",
                )?;
                require(
                    x.fract() == 0.0 || !base.on_integers(),
                    "affine",
                    parameter,
                    x,
                    "whole for a discrete distribution",
                )?;
            }
        }
        Ok(Self { base, shift, scale })
    }
}

impl<D: Kind, A, B> Kind for Affine<D, A, B> {
    fn on_integers(&self) -> bool {
        self.base.on_integers()
    }
}

impl<D: Univariate, A, B> Univariate for Affine<D, A, B>
where
    A: Argument<Form: Container> + Clone,
    B: Argument<Form: Container> + Clone,
    With<D, A, B>: Parameters,
{
    const NAME: &'static str = "affine";
    type Law<T: Double> = Affine<D::Law<T>, T, T>;

    fn dim(&self) -> <Self::Variate as Arranged>::Dim {
        join_axes(
            Self::NAME,
            &[
                self.base.dim().slice(),
                dim_of(&self.shift).slice(),
                dim_of(&self.scale).slice(),
            ],
        )
    }

    fn laws<S: Real>(
        &self,
        shape: &[usize],
    ) -> impl Fn(usize) -> Self::Law<S::Wide> + use<D, A, B, S> {
        let (base, shift, scale) = (
            self.base.laws::<S>(shape),
            Column::of::<S, A>(&self.shift, shape),
            Column::of::<S, B>(&self.scale, shape),
        );
        move |index| Affine {
            base: base(index),
            shift: shift.get(index),
            scale: scale.get(index),
        }
    }

    fn push_scalars(&self, scalars: &mut Vec<Traced>) {
        self.base.push_scalars(scalars);
        scalars.extend([Traced::of(&self.shift), Traced::of(&self.scale)]);
    }

    fn law_from<T: Double>(scalars: &mut Scalars<T>) -> Self::Law<T> {
        Affine {
            base: D::law_from(scalars),
            shift: scalars.scalar(),
            scale: scalars.scalar(),
        }
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let z = (&self.shift, &self.scale, x)
            .broadcast_as::<J, S, _>(|(shift, scale, x)| (x - shift) / scale);
        let at_base = self.base.densities::<J, S>(&z);
        if self.on_integers() {
            return at_base;
        }
        (&at_base, &self.scale).broadcast_as::<J, S, _>(|(y, scale)| {
            y.eq(f64::NEG_INFINITY).select(y, y - scale.abs().ln())
        })
    }
}

as_measure!(
    [D: Univariate, A: Argument<Form: Container> + Clone, B: Argument<Form: Container> + Clone] Affine<D, A, B> where [With<D, A, B>: Parameters]:
    <With<D, A, B> as Parameters>::Scalar, <With<D, A, B> as Parameters>::Form, origins: |_| 1
);

impl<L, T: Double> Affine<L, T, T> {
    fn image(&self, z: T) -> T {
        if z.is_infinite() {
            z * self.scale.plain()
        } else {
            self.shift + self.scale * z
        }
    }

    fn is_mirror(&self) -> bool {
        self.scale < T::zero()
    }
}

impl<L: Law<T>, T: Double> Law<T> for Affine<L, T, T> {
    fn bounds(&self) -> (T, T) {
        let (low, high) = self.base.bounds();
        if self.is_mirror() {
            (self.image(high), self.image(low))
        } else {
            (self.image(low), self.image(high))
        }
    }

    fn ln_density(&self, x: T) -> T {
        let at_base = self.base.ln_pdf((x - self.shift) / self.scale);
        if self.on_integers() {
            at_base
        } else {
            at_base - self.scale.abs().ln()
        }
    }

    fn ln_change(&self, points: [T; 2]) -> Option<T> {
        self.base
            .ln_change(points.map(|x| (x - self.shift) / self.scale))
    }

    fn tails(&self, x: T) -> Probability<T> {
        let z = (x - self.shift) / self.scale;
        // In a mirror, an atom at z changes sides.
        self.base
            .position(if self.on_integers() && self.is_mirror() {
                z.ceil() - 1.0
            } else {
                z
            })
            .mirrored_if(self.is_mirror())
    }

    fn invert(&self, p: Probability<T>) -> T {
        match self.on_integers() {
            true => T::of(crate::inversion::search(self, p.plain().lower())),
            false => self.image(self.base.invert(p.mirrored_if(self.is_mirror()))),
        }
    }

    fn moments(&self) -> (T, T) {
        let (mean, variance) = self.base.moments();
        (self.image(mean), self.scale.powi(2) * variance)
    }

    fn center(&self) -> f64 {
        self.image(T::of(self.base.center())).plain()
    }

    fn draw(&self, rng: &mut dyn Rng) -> Option<f64> {
        Some(self.image(T::of(self.base.variate(rng))).plain())
    }
}
