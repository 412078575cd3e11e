//! `Vec`s, fixed arrays and `Option`s of differentiable values.

use std::borrow::Borrow;

use crate::engine::ArrayVisitor;
use crate::{Argument, Differentiable, Form, Real, Shape, Tangent, tangent};

/// `$map` applies `$f` to a reference to each member of `$x`.
macro_rules! sequence {
    ([$($generics:tt)*] $Sequence:ident<$($N:ident)?>, |$x:ident, $f:ident| $map:expr) => {
        impl<K: Form, $($generics)*> Form for $Sequence<K, $($N)?> {
            type Of<T: Real> = $Sequence<K::Of<T>, $($N)?>;
            type At<S: Real> = S::Compound<Self>;
            const IS_ON_HOST: bool = K::IS_ON_HOST;
            crate::__borrowed_whole!();

            fn shape<T: Real>(x: &Self::Of<T>) -> Shape {
                Shape::Parts(x.iter().map(|x| K::shape::<T>(x.borrow())).collect())
            }

            fn runs<'a, T: Real>(x: &'a Self::Of<T>, f: &mut impl FnMut(&'a [T])) {
                x.iter().for_each(|x| K::runs(x.borrow(), f));
            }

            fn runs_mut<'a, T: Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T])) {
                x.iter_mut().for_each(|x| K::runs_mut(x, f));
            }

            fn len<T: Real>(x: &Self::Of<T>) -> usize {
                x.iter().map(|x| K::len::<T>(x.borrow())).sum()
            }

            fn zeros_like<T: Real>($x: &Self::Of<T>) -> Self::Of<T> {
                let $f = |x: &K::Of<T>| K::zeros_like::<T>(x.borrow());
                $map
            }

            fn copy<T: Real>($x: &Self::Of<T>) -> Self::Of<T> {
                let $f = |x: &K::Of<T>| K::copy::<T>(x.borrow());
                $map
            }

            fn blank_like<T: Real>($x: &Self::Of<T>) -> Self::Of<T> {
                let $f = |x: &K::Of<T>| K::blank_like::<T>(x.borrow());
                $map
            }

            fn map<T: Real, U: Real>($x: &Self::Of<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U> {
                let $f = |x: &K::Of<T>| K::map(x.borrow(), f);
                $map
            }

            fn zip<T: Real, U: Real>(x: &mut Self::Of<T>, y: &Self::Of<U>, f: &mut impl FnMut(&mut T, U)) {
                x.iter_mut().zip(y).for_each(|(x, y)| K::zip(x, y.borrow(), f));
            }

            fn same_shape<T: Real, U: Real>(x: &Self::Of<T>, y: &Self::Of<U>) -> bool {
                x.iter().len() == y.iter().len()
                    && x.iter().zip(y).all(|(x, y)| K::same_shape::<T, U>(x.borrow(), y.borrow()))
            }

            fn for_each_array<T: Real>(x: &mut Self::Of<T>, visitor: &mut impl ArrayVisitor) {
                x.iter_mut().for_each(|x| K::for_each_array::<T>(x, visitor));
            }

            fn recycle<T: Real>(x: Self::Of<T>) {
                // The pool is a stack, so the next list of this shape gets the same buffers in the same order.
                x.into_iter().rev().for_each(K::recycle::<T>);
            }
        }

        impl<V: Differentiable, $($generics)*> Argument for $Sequence<V, $($N)?> {
            crate::__plain_argument!(Self);
        }

        impl<V: Differentiable, $($generics)*> Differentiable for $Sequence<V, $($N)?> {
            type Scalar = V::Scalar;
            type Form = $Sequence<V::Form, $($N)?>;
            type With<S: Real> = $Sequence<V::With<S>, $($N)?>;

            fn to_tangent(&self) -> Tangent<Self> {
                let ($x, $f) = (self, V::to_tangent);
                $map
            }

            fn update(&mut self, tangent: &Tangent<Self>, update: crate::engine::Update<V::Scalar>) {
                let lengths = [self.iter().len(), tangent.iter().len()];
                if lengths[0] != lengths[1] {
                    tangent::shape_mismatch("a value and its tangent", lengths[..1].into(), lengths[1..].into());
                }
                for (x, dx) in self.iter_mut().zip(tangent) {
                    x.update(dx, update);
                }
            }
        }
    };
}

type Fixed<V, const N: usize> = [V; N];

sequence!([] Vec<>, |x, f| x.iter().map(f).collect());
sequence!([] Option<>, |x, f| x.as_ref().map(f));
sequence!([const N: usize] Fixed<N>, |x, f| x.each_ref().map(f));
