//! The broadcast of a holomorphic function over real and complex arguments.

use chainrules_core::engine::elements::{Elements, write_elements};
use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::{Extent, borrow};
use chainrules_core::num_complex::Complex;
use chainrules_core::num_traits::Zero;
use chainrules_core::*;
use chainrules_math::slices::Factor;

use super::holomorphic::{Holomorphic, at, strong_mul};
use crate::rules::{Forms, Joined};
use crate::shape::{Outline, add_shrunk, extent, fills, joined, stretch_elements};

/// The rule of [`elementwise`](crate::elementwise) where the result is complex. A real argument gets the
/// real part of its cotangent.
#[derive(Clone, Copy, Debug)]
pub struct ComplexBroadcast<R>(pub R);

/// The form of the complex result of arguments whose real parts have the forms `K`.
pub(crate) type ComplexOf<K> = <Joined<K> as Container>::Complex;

/// The numbers of `x`, stretched to the shape `to` of a result of form `J`.
fn numbers<K: Numeric, J: Numeric, T: Real>(
    x: &K::Ref<T>,
    to: &Extent<J::Dim>,
) -> Buffer<Complex<T>> {
    let (scalars, own, width) = (K::elements::<T>(x), extent::<K, J, T>(x), K::Domain::WIDTH);
    let mut numbers = Buffer::filled(to.size(), Complex::zero());
    for offset in 0..width {
        let part = Elements::Copied(super::every(&scalars, offset, width));
        for (z, &part) in numbers.iter_mut().zip(&*stretch_elements(part, &own, to)) {
            *[&mut z.re, &mut z.im][offset] = part;
        }
    }
    numbers
}

fn result<J: Numeric, T: Real>(
    extent: &Extent<J::Dim>,
    mut number: impl FnMut(usize) -> Complex<T>,
) -> Of<J, T> {
    let mut scalars = pool::take(2 * extent.size(), T::zero());
    for (index, parts) in scalars.as_chunks_mut().0.iter_mut().enumerate() {
        let Complex { re, im } = number(index);
        *parts = [re, im];
    }
    J::from_elements(extent, scalars)
}

/// The result, and the slope of each element in each tracked argument.
fn linearize<J: Numeric, T: Real, const N: usize>(
    rule: impl Holomorphic<N>,
    extent: &Extent<J::Dim>,
    arguments: [Buffer<Complex<T>>; N],
    tracked: [bool; N],
) -> (Of<J, T>, [Buffer<Complex<T>>; N]) {
    // Each argument's storage takes its slopes.
    let mut buffers = arguments;
    let y = result::<J, T>(extent, |index| {
        let z = buffers.each_ref().map(|z| z[index]);
        let y = at(rule, z);
        if tracked.contains(&true) {
            buffers
                .iter_mut()
                .zip(rule.slopes(z, y))
                .for_each(|(slopes, slope)| slopes[index] = slope);
        }
        y
    });
    (y, buffers)
}

fn pull<J: Numeric, V: Differentiable<Scalar = T, Form: Numeric>, T: Real>(
    dz: Sink<V>,
    dy: &[Complex<T>],
    slopes: &[Complex<T>],
    from: &Extent<J::Dim>,
) {
    let Some(like) = dz.like() else { return };
    let (own, width) = (
        extent::<V::Form, J, T>(like),
        <V::Form as Arranged>::Domain::WIDTH,
    );
    write_elements(dz, |out, add| {
        for offset in 0..width {
            let mut slopes = slopes.iter();
            let mut part = Buffer::mapped(dy, |dy| {
                let product = strong_mul(
                    dy,
                    slopes.next().expect("there is a slope per element").conj(),
                );
                [product.re, product.im][offset]
            });
            if !fills(&own, from) {
                let wide = std::mem::replace(&mut part, Buffer::filled(own.size(), T::zero()));
                add_shrunk(
                    &mut part,
                    Outline::of(&own),
                    &wide,
                    Factor::Uniform(T::one()),
                    Outline::of(from),
                );
            }
            for (out, &part) in out.iter_mut().skip(offset).step_by(width).zip(&*part) {
                *out = if add { *out + part } else { part };
            }
        }
    });
}

macro_rules! rule {
    ($Rule:ident $Pullback:ident $Pushforward:ident $N:literal $Parts:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        impl<R: Holomorphic<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Numeric>),*> $Rule<$($A),*> for ComplexBroadcast<R>
        where
            $Parts: Forms,
        {
            type Output = Of<ComplexOf<$Parts>, T>;
            type Error = Infallible;

            fn replay(&self) -> Option<Replay<($($A,)*)>> {
                Some(Replay::new(ComplexBroadcast(R::for_threads(self.0))))
            }

            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                let extent = joined!(ComplexOf<$Parts>, T, R::FUNCTION, $(&$a => $A::Form),*);
                let z = [$(numbers::<$A::Form, ComplexOf<$Parts>, T>(&$a, &extent)),*];
                let (y, slopes) = linearize::<ComplexOf<$Parts>, T, $N>(self.0, &extent, z, [$($a.is_tracked()),*]);
                Ok((y, move |dy: &Self::Output, $($da: Sink<$A>),*| {
                    let dy = numbers::<ComplexOf<$Parts>, ComplexOf<$Parts>, T>(borrow::<ComplexOf<$Parts>, T>(dy), &extent);
                    $(pull::<ComplexOf<$Parts>, $A, T>($da, &dy, &slopes[$i], &extent);)*
                }))
            }

            fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                let extent = joined!(ComplexOf<$Parts>, T, R::FUNCTION, $(&$a => $A::Form),*);
                let z = [$(numbers::<$A::Form, ComplexOf<$Parts>, T>(&$a, &extent)),*];
                let (y, slopes) = linearize::<ComplexOf<$Parts>, T, $N>(self.0, &extent, z, [true; $N]);
                Ok((y, move |$($da: Option<&Tangent<$A>>),*| {
                    let dz = [$($da.map(|dz| numbers::<$A::Form, ComplexOf<$Parts>, T>(borrow::<$A::Form, T>(dz), &extent))),*];
                    result::<ComplexOf<$Parts>, T>(&extent, |index| {
                        let terms = dz.iter().zip(&slopes).filter_map(|(dz, slopes)| Some(strong_mul(dz.as_ref()?[index], slopes[index])));
                        terms.sum()
                    })
                }))
            }
        }
    };
}
rule!(Rule1 Pullback1 Pushforward1 1 (<A::Form as Numeric>::Parts,): A a da 0);
rule!(Rule2 Pullback2 Pushforward2 2 (<A::Form as Numeric>::Parts, <B::Form as Numeric>::Parts): A a da 0, B b db 1);
