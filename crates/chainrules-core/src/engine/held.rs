//! An argument's value for the length of one call.

use std::ops::Deref;
use std::rc::Rc;

use ndarray::{ArcArray, ArrayRef, Dimension};

use super::pool::Pooled;
use super::{borrow, retype, trace};
use crate::rule::input::Share;
use crate::{Arranged, Dense, Differentiable, Form, Input, Kept, Real};

/// A value, however it is stored.
pub enum Held<'a, K: Form, T: Real> {
    /// Borrowed from the caller; a pullback that needs it copies it.
    Borrowed(K::View<'a, T>),
    /// A scalar, which is not worth sharing.
    Inline(K::Of<T>),
    /// Already behind a reference count.
    Shared(Kept<K::Of<T>>),
}

impl<'a, K: Form, T: Real> Held<'a, K, T> {
    /// Takes charge of `value`.
    #[inline]
    pub fn owned(value: K::Of<T>) -> Self {
        match K::IS_SCALAR {
            true => Self::Inline(value),
            false => Self::share(value),
        }
    }

    #[inline(never)]
    fn share(value: K::Of<T>) -> Self {
        Self::shared(Rc::new(Pooled::<K, T>::new(value)))
    }

    /// Shares the value in `owner`.
    #[inline]
    pub fn shared(owner: Rc<dyn Share<K, T>>) -> Self {
        Self::Shared(Kept(owner))
    }

    /// The same value, where `U` is known to be `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn retype<U: Real>(self) -> Held<'a, K, U> {
        type Convert<K, T, U> = for<'a> fn(Held<'a, K, T>) -> Held<'a, K, U>;
        retype::<Convert<K, T, T>, Convert<K, T, U>>(|held| held)(self)
    }

    /// The value as a rule sees it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn input(&self, tracked: bool) -> Input<'_, K::Of<T>> {
        let shared = if let Self::Shared(kept) = self {
            Some(kept)
        } else {
            None
        };
        Input {
            view: K::view(&**self),
            shared,
            tracked,
        }
    }

    /// The same for a rule whose argument has the type `V`. Nothing is shared.
    pub(crate) fn input_of<V: Differentiable<Form = K, Scalar = T>>(
        &self,
        tracked: bool,
    ) -> Input<'_, V> {
        Input {
            view: K::view(&**self),
            shared: None,
            tracked,
        }
    }
}

impl<'a, D: Dimension + 'static, T: Real> Held<'a, Dense<D>, T> {
    #[inline]
    pub(crate) fn borrowed_array(array: &'a ArrayRef<T, D>) -> Self {
        Self::Borrowed(array.view())
    }

    #[inline]
    pub(crate) fn shared_array(array: &ArcArray<T, D>) -> Self {
        Self::shared(Rc::new(array.clone()))
    }
}

impl<K: Form, T: Real> Deref for Held<'_, K, T> {
    type Target = K::Ref<T>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn deref(&self) -> &K::Ref<T> {
        match self {
            Self::Borrowed(view) => view,
            Self::Inline(value) => borrow::<K, T>(value),
            Self::Shared(kept) => kept,
        }
    }
}

/// An argument split by the engine `S` into its value and where its derivative lives.
pub struct Operand<'a, K: Form, S: Real> {
    /// The value, one level down. It is private, so that no value is read unseen by a trace.
    pub(crate) value: Held<'a, K, S::Inner>,
    /// `None` for a constant.
    pub link: Option<S::Link<K>>,
}

impl<'a, K: Form, S: Real> Operand<'a, K, S> {
    /// The operand with this value, one level down.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(value: Held<'a, K, S::Inner>, link: Option<S::Link<K>>) -> Self {
        Self { value, link }
    }

    /// The value. What follows may depend on it in any way, so a trace of it stops.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn peek(self) -> Held<'a, K, S::Inner> {
        if self.is_traced() {
            trace::stop(trace::Cause::Peek);
        }
        self.value
    }

    /// The value, for a caller that uses nothing but its shape.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn outline(self) -> Held<'a, K, S::Inner> {
        self.value
    }

    /// The value and the link, for an engine.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn into_parts(self) -> (Held<'a, K, S::Inner>, Option<S::Link<K>>) {
        (self.value, self.link)
    }

    /// The first scalar that is NaN or not from `low` to `high`. A trace requires that there is none.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(crate) fn first_outside(&self, low: f64, high: f64) -> Option<f64>
    where
        K: Arranged,
    {
        #[cold]
        #[track_caller]
        fn require(elements: trace::Seq, range: [f64; 2], outside: Option<f64>) {
            trace::begin(std::panic::Location::caller());
            match outside {
                None => elements.require_within(range[0], range[1]),
                Some(_) => trace::stop(trace::Cause::Failure),
            }
        }
        let outside = K::first_outside::<S::Inner>(&self.value, low, high);
        if const { S::TRACES } && self.is_traced() {
            require(self.elements(), [low, high], outside);
        }
        outside
    }

    /// The shape, seen as one array.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn dim(&self) -> K::Dim
    where
        K: Arranged,
    {
        K::dim::<S::Inner>(&self.value)
    }

    /// The value as a rule sees it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn input(&self) -> Input<'_, K::Of<S::Inner>> {
        self.value.input(self.link.is_some())
    }

    /// The same operand, with no borrow.
    pub fn into_owned<'b>(self) -> Operand<'b, K, S> {
        let value = match self.value {
            Held::Borrowed(view) => Held::owned(K::copy::<S::Inner>(&*view)),
            Held::Inline(value) => Held::Inline(value),
            Held::Shared(kept) => Held::Shared(kept),
        };
        Operand {
            value,
            link: self.link,
        }
    }

    /// The same operand, where `U` is known to be `S`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn retype<U: Real>(self) -> Operand<'a, K, U> {
        type Convert<K, S, U> = for<'a> fn(Operand<'a, K, S>) -> Operand<'a, K, U>;
        retype::<Convert<K, S, S>, Convert<K, S, U>>(|operand| operand)(self)
    }
}
