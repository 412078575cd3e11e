//! A distribution, shifted and scaled.

use chainrules_broadcast::engine::Operands;
use chainrules_core::*;
use measure_base::engine::{plain_if, require_each};
use ndarray::Dimension;
use rand::Rng;

use super::{With, check_base, require_whole, wraps};
use crate::__as_measure as as_measure;
use crate::Univariate;
use crate::among::Among;
use crate::family::declare::Parameters;
use crate::family::{Double, FINITE, Probability};
use crate::law::{Kind, Law};
use crate::scores::{Signed, Standard};

/// The distribution from [`Univariate::affine`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine<D, A, B> {
    pub(crate) base: D,
    pub(crate) shift: A,
    pub(crate) scale: B,
}

impl<D: Univariate, A: Argument<Form: Container>, B: Argument<Form: Container>> Affine<D, A, B> {
    #[track_caller]
    pub(crate) fn new(base: D, shift: A, scale: B) -> Result<Self, Error> {
        let dims = (
            FINITE.check("affine", "shift", &shift)?,
            FINITE.check("affine", "scale", &scale)?,
        );
        let shapes = [dims.0.slice(), dims.1.slice()];
        check_base("affine", &base, shapes)?;
        let scales = tangent::flatten(&plain_if(&scale, 1, |x| x[0] != 0.0));
        require_each(
            ["affine", "scale", "other than 0"],
            (&scales, shapes[1]),
            |x| x != 0.0,
        )?;
        if base.on_integers() {
            require_whole(["affine", "shift"], &shift)?;
            require_whole(["affine", "scale"], &scale)?;
        }
        Ok(Self { base, shift, scale })
    }

    #[track_caller]
    fn preimage<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        (&self.shift, &self.scale, x)
            .broadcast_as::<J, S, _>(|(shift, scale, x)| (x - shift) / scale)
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
    wraps!("affine": Affine { shift: A, scale: B });
    type Scale = <D::Scale as Standard>::Symmetric;

    fn scores<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> At<G::Form<J>, S> {
        let mut z = self.preimage::<J, S>(x);
        if self.on_integers() {
            // In a mirror, an atom at z changes sides.
            z = (&z, &self.scale)
                .broadcast_as::<J, S, _>(|(z, scale)| scale.lt(0.0).select(z.ceil() - 1.0, z));
        }
        (
            &self.base.scores::<G, J, S>(among, &z),
            &among.of(&self.scale),
        )
            .map_as::<G::Form<J>, S>(Signed::<D::Scale>::default())
    }

    fn densities<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> At<J, S> {
        let at_base = self.base.densities::<J, S>(&self.preimage::<J, S>(x));
        if self.on_integers() {
            return at_base;
        }
        (&at_base, &self.scale).broadcast_as::<J, S, _>(|(y, scale)| {
            y.eq(f64::NEG_INFINITY).select(y, y - scale.abs().ln())
        })
    }
}

as_measure!(
    [D: Univariate, A: Argument<Form: Container> + Clone, B: Argument<Form: Container> + Clone] Affine<D, A, B>: With<D, A, B>, origins: 1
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
            true => crate::inversion::search(self, p),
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
