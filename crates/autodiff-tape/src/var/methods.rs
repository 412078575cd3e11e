//! The methods of tracked scalars and arrays.

use chainrules_broadcast::Broadcastable;
use chainrules_core::engine::{Engine, pool};
use chainrules_core::num_traits::Zero;
use chainrules_core::{
    Argument, Container, Dense, Differentiable, Of, Real, ScalarRule, Tangent, functions,
};
use ndarray::{Array, Array1, Axis, Dimension, IntoDimension, SliceArg};

use super::Var;
use super::operators::{Elementwise, elementwise};

macro_rules! methods {
    ($($doc:literal $name:ident $Rule:ident $other:tt;)*) => {
        $(methods!(@ $doc $name $Rule $other);)*
    };
    (@ $doc:literal $name:ident $Rule:ident ()) => {
        #[doc = $doc]
        #[inline(always)]
        #[track_caller]
        pub fn $name(self) -> Var<Tangent<V>> {
            self.apply(functions::$Rule)
        }
    };
    (@ $doc:literal $name:ident $Rule:ident ($other:ident)) => {
        #[doc = $doc]
        #[inline(always)]
        #[track_caller]
        pub fn $name<B>(self, $other: B) -> Elementwise<(Self, B), V>
        where
            (Self, B): Broadcastable<2>,
        {
            elementwise(functions::$Rule, (self, $other))
        }
    };
    (@ $doc:literal $name:ident $Rule:ident ($b:ident, $c:ident)) => {
        #[doc = $doc]
        #[track_caller]
        pub fn $name<B, C>(self, $b: B, $c: C) -> Var<Of<<(Self, B, C) as Broadcastable<3>>::Form, V::Scalar>>
        where
            (Self, B, C): Broadcastable<3>,
        {
            elementwise(functions::$Rule, (self, $b, $c))
        }
    };
}

/// Functions of each element, for scalars and arrays.
impl<V: Differentiable<Form: Container>> Var<V> {
    /// Any function of one scalar that has a rule, such as one from `scalar_rule!`.
    #[inline(always)]
    #[track_caller]
    pub fn apply(self, rule: impl ScalarRule<1>) -> Var<Tangent<V>> {
        elementwise(rule, (self,))
    }

    /// x to a whole power.
    #[inline(always)]
    #[track_caller]
    pub fn powi(self, n: i32) -> Var<Tangent<V>> {
        self.apply(functions::Powi(n))
    }

    chainrules_core::__float_functions!(methods);
    chainrules_core::__special_functions!(methods);

    /// The sum of all elements.
    #[track_caller]
    pub fn sum(self) -> Var<V::Scalar> {
        chainrules_arrays::sum(self)
    }
}

/// Arrays.
impl<T: Real, D: Dimension + 'static> Var<Array<T, D>> {
    /// The shape, in the form of ndarray's `dim`.
    #[track_caller]
    pub fn dim(self) -> D::Pattern {
        self.compound().value.dim()
    }

    /// The number of elements.
    #[track_caller]
    pub fn len(self) -> usize {
        self.compound().value.len()
    }

    /// Whether there are no elements.
    #[track_caller]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`, such as `2` or `(0, 1)`, in constant time.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[inline]
    #[track_caller]
    pub fn at(self, index: impl IntoDimension<Dim = D>) -> Var<T> {
        self.element_at(index.into_dimension())
    }

    /// The part that `s![..]` describes.
    ///
    /// # Panics
    /// If an index is out of bounds.
    #[track_caller]
    pub fn slice<I: SliceArg<D> + 'static>(self, info: I) -> Var<Array<T, I::OutDim>> {
        chainrules_arrays::slice(self, info)
    }

    /// The subviews at `indices` along `axis`. Indices may repeat.
    ///
    /// # Panics
    /// If the axis or an index is out of bounds.
    #[track_caller]
    pub fn select(self, axis: Axis, indices: &[usize]) -> Self {
        chainrules_arrays::select(self, axis, indices)
    }

    /// An array of tracked scalars, for code that changes elements. `Var::from` converts back.
    #[track_caller]
    pub fn to_array(self) -> Array<Var<T>, D> {
        Var::<T>::unpack::<Dense<D>>(self)
    }

    /// The elements in logical order, as tracked scalars.
    #[track_caller]
    pub fn to_vec(self) -> Vec<Var<T>> {
        self.to_array().into_raw_vec_and_offset().0
    }
}

/// Joins tracked scalars into one tracked array.
impl<T: Real, D: Dimension + 'static> From<Array<Var<T>, D>> for Var<Array<T, D>> {
    #[track_caller]
    fn from(scalars: Array<Var<T>, D>) -> Self {
        Argument::promote::<Var<T>>(&scalars)
    }
}

impl<T: Real> FromIterator<Var<T>> for Var<Array1<T>> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = Var<T>>>(scalars: I) -> Self {
        let scalars = scalars.into_iter();
        let mut buffer = pool::take(scalars.size_hint().0, Var::zero());
        buffer.clear();
        buffer.extend(scalars);
        let joined = Argument::promote::<Var<T>>(&&buffer);
        pool::give(buffer);
        joined
    }
}
