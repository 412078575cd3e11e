//! Complex scalars and arrays.
//!
//! The gradient of a real function of z = a + ib is ∂/∂a + i ∂/∂b, the direction of steepest ascent. A
//! real input always gets a real gradient. Each function here takes real arguments too.
//!
//! Do not call num-complex's own methods, such as `Complex::sqrt`, on a `Complex` of tracked or dual numbers. They branch on the
//! real and imaginary axes, and give wrong slopes there. [`elementwise`](crate::elementwise()) has their rules.
//!
//! ```
//! use chainrules_broadcast::complex::{abs2, complex, conj};
//! use chainrules_core::num_complex::Complex;
//!
//! let z = complex(3.0, 4.0);
//! assert_eq!((conj(z), abs2(z)), (Complex::new(3.0, -4.0), 25.0));
//! ```

pub(crate) mod holomorphic;
pub(crate) mod rule;

use chainrules_core::engine::pool::Buffer;

use chainrules_core::*;

use crate::formula::Function;
use crate::rules::Forms;
use crate::shape::extent;
use crate::{Broadcastable, broadcast};
pub use holomorphic::{FromParts, Holomorphic};
pub use rule::ComplexBroadcast;
use rule::ComplexOf;

/// The real parts of an `A`, or any other real function of each of its elements.
pub type RealOf<A> = At<<<A as Argument>::Form as Numeric>::Parts, <A as Argument>::Scalar>;

/// re + i · im, broadcast together. `complex(x, 0.0)` casts a real value.
///
/// # Panics
/// If the shapes do not broadcast together.
#[track_caller]
pub fn complex<A, B>(re: A, im: B) -> At<ComplexOf<(A::Form, B::Form)>, Promoted<(A, B)>>
where
    A: Argument<Form: Container>,
    B: Argument<Form: Container>,
    (A, B): Arguments,
    (A::Form, B::Form): Forms,
{
    apply(ComplexBroadcast(FromParts), (re, im))
}

/// The real parts.
#[track_caller]
pub fn re<A: Argument<Form: Numeric>>(z: A) -> RealOf<A> {
    apply(Part::Re, (z,))
}

/// The imaginary parts.
#[track_caller]
pub fn im<A: Argument<Form: Numeric>>(z: A) -> RealOf<A> {
    apply(Part::Im, (z,))
}

/// The complex conjugates.
#[track_caller]
pub fn conj<A: Argument<Form: Numeric>>(z: A) -> At<A::Form, A::Scalar> {
    apply(Conj, (z,))
}

/// |z|².
#[track_caller]
pub fn abs2<A: Argument<Form: Numeric>>(z: A) -> RealOf<A> {
    broadcast((re(ByRef(&z)), im(z)), |(re, im)| re * re + im * im)
}

/// |z|, with slope 0 at 0.
#[track_caller]
pub fn abs<A: Argument<Form: Numeric>>(z: A) -> RealOf<A> {
    (re(ByRef(&z)), im(z)).map_formula(Function(functions::Hypot))
}

/// The angle from the positive real axis, in [−π, π], with slope 0 at 0.
#[track_caller]
pub fn arg<A: Argument<Form: Numeric>>(z: A) -> RealOf<A> {
    (im(ByRef(&z)), re(z)).map_formula(Function(functions::Atan2))
}

/// A real-linear function of real arrays, such as a slice or a transpose, applied to a complex one.
///
/// ```
/// use chainrules_broadcast::{broadcast_to, complex::map_parts};
/// use chainrules_core::num_complex::Complex;
///
/// let z = Complex::new(1.0, 2.0);
/// assert_eq!(map_parts(z, |part| broadcast_to(part, 2)), ndarray::array![z, z]);
/// ```
#[track_caller]
pub fn map_parts<A: Argument<Form: Numeric>, Y>(
    z: A,
    f: impl Fn(RealOf<A>) -> Y,
) -> At<<Y::Form as Container>::Complex, Y::Scalar>
where
    Y: Argument<Form: Container>,
{
    complex(f(re(ByRef(&z))), f(im(z)))
}

/// Every `step`-th scalar from `offset` on.
fn every<T: Real>(scalars: &[T], offset: usize, step: usize) -> Buffer<T> {
    let mut part = Buffer::blank(scalars.len() / step, T::zero());
    for (part, number) in part.iter_mut().zip(scalars.chunks_exact(step)) {
        *part = number.get(offset).copied().unwrap_or_default();
    }
    part
}

/// The rules of [`re`] and [`im`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Part {
    /// The real part.
    Re,
    /// The imaginary part.
    Im,
}

impl Part {
    fn of<K: Numeric, T: Real>(self, z: &K::Ref<T>) -> Of<K::Parts, T> {
        let part = every(&K::elements::<T>(z), self as usize, K::Domain::WIDTH);
        K::Parts::from_elements(&extent::<K, K, T>(z), part.into_vec())
    }
}

impl<T: Real, Z: Differentiable<Scalar = T, Form: Numeric>> Rule1<Z> for Part {
    type Output = Of<<Z::Form as Numeric>::Parts, T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(Z,)>> {
        Some(Replay::new(*self))
    }

    both_modes! {
        fn(self, z: Z) {}
        linear: |z| self.of::<Z::Form, T>(z),
        pull: |dy, dz| dz.add_with(|dz| {
            let (mut dy, width) = (tangent::flatten(dy).into_iter(), <Z::Form as Arranged>::Domain::WIDTH);
            let mut parts = (0..width).cycle();
            Z::Form::runs_mut(dz, &mut |run: &mut [T]| {
                for (dz, _) in run.iter_mut().zip(&mut parts).filter(|(_, part)| *part == self as usize) {
                    *dz += dy.next().unwrap_or_default();
                }
            });
        }),
    }
}

/// The rule of [`conj`].
#[derive(Clone, Copy, Debug)]
pub struct Conj;

fn conjugated<K: Numeric, T: Real>(z: &K::Ref<T>) -> Of<K, T> {
    let mut parts = (0..K::Domain::WIDTH).cycle();
    K::map(z, &mut |x: T| if parts.next() == Some(0) { x } else { -x })
}

impl<T: Real, Z: Differentiable<Scalar = T, Form: Numeric>> Rule1<Z> for Conj {
    type Output = Tangent<Z>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(Z,)>> {
        Some(Replay::new(*self))
    }

    both_modes! {
        fn(self, z: Z) {}
        linear: |z| conjugated::<Z::Form, T>(z),
        pull: |dy, dz| dz.add_value(conjugated::<Z::Form, T>(engine::borrow::<Z::Form, T>(dy))),
    }
}
