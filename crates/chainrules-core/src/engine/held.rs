//! An argument's value for the length of one call.

use std::ops::Deref;
use std::rc::Rc;

use ndarray::{ArcArray, ArrayRef, Dimension};

use super::pool::Pooled;
use super::{borrow, retype};
use crate::rule::input::Share;
use crate::{Dense, Form, Input, Kept, Real};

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
    #[inline(always)]
    pub fn owned(value: K::Of<T>) -> Self {
        match K::IS_SCALAR {
            true => Self::Inline(value),
            false => Self::shared(Rc::new(Pooled::<K, T>::new(value))),
        }
    }

    /// Shares the value in `owner`.
    #[inline]
    pub fn shared(owner: Rc<dyn Share<K, T>>) -> Self {
        Self::Shared(Kept(owner))
    }

    /// The same value, where `U` is known to be `T`.
    #[inline(always)]
    pub fn retype<U: Real>(self) -> Held<'a, K, U> {
        type Convert<K, T, U> = for<'a> fn(Held<'a, K, T>) -> Held<'a, K, U>;
        retype::<Convert<K, T, T>, Convert<K, T, U>>(|held| held)(self)
    }

    /// The value as a rule sees it.
    #[inline(always)]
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

    #[inline(always)]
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
    /// The value, one level down.
    pub value: Held<'a, K, S::Inner>,
    /// `None` for a constant.
    pub link: Option<S::Link<K>>,
}

impl<'a, K: Form, S: Real> Operand<'a, K, S> {
    /// The value as a rule sees it.
    #[inline(always)]
    pub fn input(&self) -> Input<'_, K::Of<S::Inner>> {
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
    #[inline(always)]
    pub fn retype<U: Real>(self) -> Operand<'a, K, U> {
        type Convert<K, S, U> = for<'a> fn(Operand<'a, K, S>) -> Operand<'a, K, U>;
        retype::<Convert<K, S, S>, Convert<K, S, U>>(|operand| operand)(self)
    }
}
