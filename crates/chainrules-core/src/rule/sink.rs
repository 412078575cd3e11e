//! Where a pullback puts an argument's cotangent.

use std::cell::Cell;
use std::fmt;

use ndarray::{Array, ArrayView, Dimension};
use num_complex::Complex;

use crate::engine::{borrow, elements::add_into};
use crate::tangent::{self, assert_same_shape};
use crate::{
    Dense, Differentiable, Form, InplaceThunk, NoTangent, NotImplemented, Real, Tangent, Thunk,
    ZeroTangent,
};

/// The first missing derivative that a backward pass ran into.
pub type Failure = Cell<Option<NotImplemented>>;

/// The cotangent of one argument, which a pullback adds to.
///
/// The sink of a constant argument discards what it is given, and runs no thunk.
pub struct Sink<'a, V: Differentiable>(Option<Target<'a, V>>);

struct Target<'a, V: Differentiable> {
    /// `None` until something is added, which spares the first contribution a pass over zeros.
    total: &'a mut Option<Tangent<V>>,
    like: &'a Tangent<V>,
    failure: &'a Failure,
}

impl<'a, V: Differentiable> Sink<'a, V> {
    #[inline]
    pub(crate) fn optional(
        total: &'a mut Option<Tangent<V>>,
        like: Option<&'a Tangent<V>>,
        failure: &'a Failure,
    ) -> Self {
        Self(like.map(|like| Target {
            total,
            like,
            failure,
        }))
    }

    /// Whether the argument is tracked.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Adds a value, a [`ZeroTangent`] or [`NoTangent`], a [`Thunk`] or an [`InplaceThunk`]. Adding
    /// [`NotImplemented`] makes the gradient fail, if this argument is tracked.
    ///
    /// # Panics
    /// If the cotangent does not have the argument's shape.
    #[inline]
    #[track_caller]
    #[allow(
        clippy::should_implement_trait,
        reason = "this is `+=`, which cannot consume the sink"
    )]
    pub fn add(self, cotangent: impl Cotangent<V>) {
        cotangent.add_to(self);
    }

    /// Lets `add` add to the cotangent in place, so that a sparse contribution costs only its own
    /// size. It must add, never assign: the cotangent holds what other uses have contributed.
    ///
    /// # Panics
    /// If `add` changes an array's shape.
    #[inline]
    #[track_caller]
    pub fn add_with(self, add: impl FnOnce(&mut Tangent<V>)) {
        if let Some(Target { total, like, .. }) = self.0 {
            let total = total.get_or_insert_with(|| tangent::zero(like));
            add(total);
            // Comparing nested shapes would cost their whole size for every member that is read.
            if const { !V::Form::IS_NESTED } {
                check_shape::<V>(like, total);
            }
        }
    }

    /// A second handle on this sink, for a pullback that adds in several steps.
    #[inline]
    pub fn reborrow(&mut self) -> Sink<'_, V> {
        Sink(self.0.as_mut().map(|target| Target {
            total: target.total,
            ..*target
        }))
    }

    /// A value in the argument's shape, if it is tracked.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn like(&self) -> Option<&'a <V::Form as Form>::Ref<V::Scalar>> {
        self.0
            .as_ref()
            .map(|target| borrow::<V::Form, V::Scalar>(target.like))
    }

    /// The cotangent, if the argument is tracked, and whether it holds anything. If not, the caller overwrites it all.
    #[inline]
    pub(crate) fn into_total(self) -> Option<(&'a mut Tangent<V>, bool)> {
        let (like, total) = (self.like()?, self.0?.total);
        let holds_terms = total.is_some();
        if !holds_terms {
            *total = Some(V::Form::blank_like::<V::Scalar>(like));
        }
        Some((total.as_mut()?, holds_terms))
    }

    /// Whether the argument is tracked and nothing has been added yet.
    #[doc(hidden)]
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_some_and(|target| target.total.is_none())
    }

    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn add_value(self, cotangent: Tangent<V>) {
        let Some(Target { total, like, .. }) = self.0 else {
            return;
        };
        check_shape::<V>(like, &cotangent);
        match total {
            None => *total = Some(cotangent),
            Some(total) => {
                total.add_tangent(&cotangent);
                V::Form::recycle::<V::Scalar>(cotangent);
            }
        }
    }
}

#[inline]
#[track_caller]
fn check_shape<V: Differentiable>(like: &Tangent<V>, cotangent: &Tangent<V>) {
    let (like, cotangent) = (borrow::<V::Form, _>(like), borrow::<V::Form, _>(cotangent));
    assert_same_shape::<V::Form, V::Scalar, V::Scalar>(
        "an argument and its cotangent",
        like,
        cotangent,
    );
}

impl<V: Differentiable> fmt::Debug for Sink<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sink")
            .field("wanted", &self.is_wanted())
            .finish_non_exhaustive()
    }
}

/// Anything that can be added to the cotangent of a `V`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a cotangent of `{V}`")]
pub trait Cotangent<V: Differentiable> {
    #[doc(hidden)]
    #[track_caller]
    fn add_to(self, sink: Sink<V>);
}

impl<T: Real> Cotangent<T> for T {
    #[inline]
    fn add_to(self, sink: Sink<T>) {
        sink.add_value(self);
    }
}

macro_rules! by_value {
    ($([$($generics:tt)*] $Value:ty),*) => {$(
        impl<$($generics)*> Cotangent<Self> for $Value {
            #[inline]
            fn add_to(self, sink: Sink<Self>) {
                sink.add_value(self.into_tangent());
            }
        }
    )*};
}
by_value!(
    [T: Real, D: Dimension + 'static] Array<T, D>,
    [T: Real] Complex<T>,
    [T: Real, D: Dimension + 'static] Array<Complex<T>, D>,
    [V: Differentiable] Vec<V>,
    [V: Differentiable] Option<V>,
    [V: Differentiable, const N: usize] [V; N]
);

impl<T: Real, D: Dimension + 'static> Cotangent<Array<T, D>> for ArrayView<'_, T, D> {
    fn add_to(self, sink: Sink<Array<T, D>>) {
        match sink.0 {
            Some(Target {
                total: Some(total), ..
            }) => {
                assert_same_shape::<Dense<D>, T, T>("an argument and its cotangent", total, &self);
                add_into(total, &self);
            }
            Some(_) => sink.add_value(Dense::copy::<T>(&self)),
            None => {}
        }
    }
}

impl<V: Differentiable> Cotangent<V> for ZeroTangent {
    fn add_to(self, _: Sink<V>) {}
}

impl<V: Differentiable> Cotangent<V> for NoTangent {
    fn add_to(self, _: Sink<V>) {}
}

impl<V: Differentiable> Cotangent<V> for NotImplemented {
    fn add_to(self, sink: Sink<V>) {
        if let Some(Target { failure, .. }) = sink.0 {
            failure.set(failure.get().or(Some(self)));
        }
    }
}

impl<V: Differentiable, F: FnOnce() -> C, C: Cotangent<V>> Cotangent<V> for Thunk<F> {
    #[inline]
    fn add_to(self, sink: Sink<V>) {
        if sink.is_wanted() {
            self.unthunk().add_to(sink);
        }
    }
}

impl<V: Differentiable, F: FnOnce() -> Tangent<V>, G: FnOnce(&mut Tangent<V>)> Cotangent<V>
    for InplaceThunk<F, G>
{
    #[inline]
    fn add_to(self, sink: Sink<V>) {
        match sink.is_empty() {
            true => sink.add_value(self.unthunk()),
            false => sink.add_with(self.add),
        }
    }
}
