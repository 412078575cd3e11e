//! A rule's view of its arguments.

use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use ndarray::{ArcArray, ArrayRef, Dimension};

use crate::engine::{borrow, pool::Pooled};
use crate::{Dense, Differentiable, Form, Real};

type Ref<V> = <<V as Differentiable>::Form as Form>::Ref<<V as Differentiable>::Scalar>;

/// An argument of a rule. It dereferences to the value, which for an array is an `ArrayRef` of any
/// layout.
pub struct Input<'a, V: Differentiable> {
    pub(crate) view: <V::Form as Form>::View<'a, V::Scalar>,
    pub(crate) shared: Option<&'a Kept<V>>,
    pub(crate) tracked: bool,
}

impl<V: Differentiable> Input<'_, V> {
    /// Whether this argument's derivative will be wanted. If not, the rule can skip the work and
    /// the storage that serve only that derivative.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.tracked
    }

    /// A handle on the value that a pullback can own. A tracked array or an `ArcArray` is shared,
    /// and anything else is copied.
    #[inline(never)]
    pub fn keep(&self) -> Kept<V> {
        self.shared.cloned().unwrap_or_else(|| {
            let copy = V::Form::copy::<V::Scalar>(&*self.view);
            Kept(Rc::new(Pooled::<V::Form, V::Scalar>::new(copy)))
        })
    }

    /// [`keep`](Self::keep), if the derivative of `other` will be wanted.
    #[inline]
    pub fn keep_for<W: Differentiable>(&self, other: &Input<W>) -> Option<Kept<V>> {
        other.tracked.then(|| self.keep())
    }
}

impl<V: Differentiable> Deref for Input<'_, V> {
    type Target = Ref<V>;

    #[inline]
    fn deref(&self) -> &Ref<V> {
        &self.view
    }
}

/// A shared handle on an argument's value, from [`Input::keep`].
pub struct Kept<V: Differentiable>(pub(crate) Rc<dyn Share<V::Form, V::Scalar>>);

impl<V: Differentiable> Clone for Kept<V> {
    #[inline]
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<V: Differentiable> Deref for Kept<V> {
    type Target = Ref<V>;

    #[inline]
    fn deref(&self) -> &Ref<V> {
        self.0.value()
    }
}

impl<V: Differentiable> fmt::Debug for Input<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shape = format_args!("{}", V::Form::shape(&**self));
        f.debug_struct("Input")
            .field("shape", &shape)
            .field("tracked", &self.tracked)
            .finish()
    }
}

impl<V: Differentiable> fmt::Debug for Kept<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Kept")
            .field("shape", &format_args!("{}", V::Form::shape(&**self)))
            .finish()
    }
}

/// Something that owns a value of form `K`.
pub trait Share<K: Form, T: Real> {
    /// The value.
    fn value(&self) -> &K::Ref<T>;
}

impl<K: Form, T: Real> Share<K, T> for Pooled<K, T> {
    fn value(&self) -> &K::Ref<T> {
        borrow::<K, T>(self)
    }
}

impl<D: Dimension + 'static, T: Real> Share<Dense<D>, T> for ArcArray<T, D> {
    fn value(&self) -> &ArrayRef<T, D> {
        self
    }
}
