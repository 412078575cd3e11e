//! Forms: the type of a value with its scalar left open.

use std::borrow::Borrow;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::Deref;

use ndarray::{Array, ArrayRef, ArrayView, Dimension, Ix1, Ix2};

use crate::engine::Held;
use crate::engine::elements::{Elements, write_flat};
use crate::engine::pool::{self, Buffer};
use crate::{Argument, Differentiable, Real, Shape};

/// The type of a value with its scalar left open, such as "a matrix" or "a pair of vectors".
///
/// The forms are [`Point`], `Complex<Point>`, [`Dense`], [`Grid`](crate::Grid), and tuples, fixed
/// arrays, `Vec`s, `Option`s and derived structs of forms. A signature uses them to say what it takes and returns: a function of
/// `A: Argument<Form = Matrix>` that gives a vector returns `At<Vector, A::Scalar>`.
pub trait Form: Sized + 'static {
    /// The plain value of this form that holds scalars `T`. See [`Of`].
    type Of<T: Real>: Differentiable<Scalar = T, Form = Self>
        + Argument<Scalar = T, Form = Self>
        + Borrow<Self::Ref<T>>
        + Clone
        + Debug
        + PartialEq;

    /// What a function returns for this form when it computes in `S`. See [`At`].
    type At<S: Real>: Argument<Scalar = S, Form = Self> + Clone + 'static;

    /// The borrowed value: `ArrayRef` for an array, and otherwise the value's own type.
    type Ref<T: Real>: ?Sized + 'static;

    #[doc(hidden)]
    type View<'a, T: Real>: Deref<Target = Self::Ref<T>>;

    #[doc(hidden)]
    const IS_SCALAR: bool = false;

    /// If not, no closure or slice can reach the scalars.
    #[doc(hidden)]
    const IS_ON_HOST: bool = true;

    /// If not, a value's scalars can be one slice.
    #[doc(hidden)]
    const IS_NESTED: bool = true;

    #[doc(hidden)]
    fn view<T: Real>(x: &Self::Ref<T>) -> Self::View<'_, T>;

    #[doc(hidden)]
    fn shape<T: Real>(x: &Self::Ref<T>) -> Shape;

    #[doc(hidden)]
    #[inline]
    fn len<T: Real>(x: &Self::Ref<T>) -> usize {
        let mut len = 0;
        Self::runs(x, &mut |run: &[T]| len += run.len());
        len
    }

    /// Visits the scalars, as many at once as are stored together. Here and below the order is logical.
    #[doc(hidden)]
    fn runs<'a, T: Real>(x: &'a Self::Ref<T>, f: &mut impl FnMut(&'a [T]));

    /// Each array is one run, after its scalars have been moved into order if need be.
    #[doc(hidden)]
    fn runs_mut<'a, T: Real>(x: &'a mut Self::Of<T>, f: &mut impl FnMut(&'a mut [T]));

    #[doc(hidden)]
    #[inline]
    fn for_each<T: Real>(x: &Self::Ref<T>, f: &mut impl FnMut(T)) {
        Self::runs(x, &mut |run: &[T]| run.iter().for_each(|&x| f(x)));
    }

    #[doc(hidden)]
    fn elements<T: Real>(x: &Self::Ref<T>) -> Elements<'_, T> {
        let mut copy = Buffer::blank(Self::len::<T>(x), T::zero());
        write_flat::<Self, T>(&mut copy, x);
        Elements::Copied(copy)
    }

    /// For a form that is not nested.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [T] {
        assert!(!Self::IS_NESTED, "the scalars are in several places");
        let mut only: &mut [T] = &mut [];
        Self::runs_mut(x, &mut |run| only = run);
        only
    }

    /// A value in the shape of `x` whose scalars are arbitrary, for the caller to overwrite.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn blank_like<T: Real>(x: &Self::Ref<T>) -> Self::Of<T> {
        Self::zeros_like::<T>(x)
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn zeros_like<T: Real>(x: &Self::Ref<T>) -> Self::Of<T> {
        Self::map(x, &mut |_: T| T::zero())
    }

    #[doc(hidden)]
    fn map<T: Real, U: Real>(x: &Self::Ref<T>, f: &mut impl FnMut(T) -> U) -> Self::Of<U>;

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn copy<T: Real>(x: &Self::Ref<T>) -> Self::Of<T> {
        Self::map(x, &mut |x: T| x)
    }

    /// The caller has checked that the shapes are equal.
    #[doc(hidden)]
    fn zip<T: Real, U: Real>(x: &mut Self::Of<T>, y: &Self::Ref<U>, f: &mut impl FnMut(&mut T, U));

    #[doc(hidden)]
    fn same_shape<T: Real, U: Real>(x: &Self::Ref<T>, y: &Self::Ref<U>) -> bool {
        Self::shape(x) == Self::shape(y)
    }

    #[doc(hidden)]
    fn for_each_array<T: Real>(_: &mut Self::Of<T>, _: &mut impl ArrayVisitor) {}

    /// The value of this shape that has these scalars, if the form is a scalar or one array.
    #[doc(hidden)]
    fn hold_flat<'a, T: Real>(_shape: &Shape, _scalars: &'a [T]) -> Option<Held<'a, Self, T>> {
        None
    }

    /// Hands the value's buffers to the pool.
    #[doc(hidden)]
    fn recycle<T: Real>(_: Self::Of<T>) {}
}

/// The plain value of form `K` that holds scalars `T`: `Of<Vector, f64>` is `Array1<f64>`.
pub type Of<K, T> = <K as Form>::Of<T>;

/// The result of form `K` of a computation in the scalar `S`.
///
/// `At<Vector, f64>` is `Array1<f64>`, and `At<Vector, Var<f64>>` is `Var<Array1<f64>>`.
pub type At<K, S> = <K as Form>::At<S>;

/// The form of a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Point;

/// The form of an ndarray array with dimension `D`.
#[derive(Clone, Copy, Debug)]
pub struct Dense<D>(PhantomData<D>);

/// The form of an `Array1`.
pub type Vector = Dense<Ix1>;

/// The form of an `Array2`.
pub type Matrix = Dense<Ix2>;

/// A closure over arrays of any rank.
pub trait ArrayVisitor {
    /// Called for each array in a value. `nan` is an element whose scalars are NaN.
    fn visit<E: Copy, D: Dimension>(&mut self, array: &mut Array<E, D>, nan: E);
}

/// The items of a [`Form`] that is borrowed by plain reference.
#[doc(hidden)]
#[macro_export]
macro_rules! __borrowed_whole {
    () => {
        type Ref<T: $crate::Real> = Self::Of<T>;
        type View<'a, T: $crate::Real> = &'a Self::Of<T>;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn view<T: $crate::Real>(x: &Self::Ref<T>) -> Self::View<'_, T> {
            x
        }
    };
}

impl Form for Point {
    type Of<T: Real> = T;
    type At<S: Real> = S;
    const IS_SCALAR: bool = true;
    const IS_NESTED: bool = false;
    __borrowed_whole!();

    fn shape<T: Real>(_: &T) -> Shape {
        Shape::from(&[][..])
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn runs<'a, T: Real>(x: &'a T, f: &mut impl FnMut(&'a [T])) {
        f(std::slice::from_ref(x));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn runs_mut<'a, T: Real>(x: &'a mut T, f: &mut impl FnMut(&'a mut [T])) {
        f(std::slice::from_mut(x));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn elements<T: Real>(x: &T) -> Elements<'_, T> {
        Elements::Borrowed(std::slice::from_ref(x))
    }

    #[inline]
    fn map<T: Real, U: Real>(x: &T, f: &mut impl FnMut(T) -> U) -> U {
        f(*x)
    }

    #[inline]
    fn zip<T: Real, U: Real>(x: &mut T, y: &U, f: &mut impl FnMut(&mut T, U)) {
        f(x, *y);
    }

    fn hold_flat<'a, T: Real>(_: &Shape, scalars: &'a [T]) -> Option<Held<'a, Self, T>> {
        scalars.first().copied().map(Held::Inline)
    }

    #[inline]
    fn same_shape<T: Real, U: Real>(_: &T, _: &U) -> bool {
        true
    }
}

impl<D: Dimension + 'static> Form for Dense<D> {
    type Of<T: Real> = Array<T, D>;
    type At<S: Real> = S::Compound<Self>;
    type Ref<T: Real> = ArrayRef<T, D>;
    type View<'a, T: Real> = ArrayView<'a, T, D>;
    const IS_NESTED: bool = false;

    #[inline]
    fn view<T: Real>(x: &ArrayRef<T, D>) -> ArrayView<'_, T, D> {
        x.view()
    }

    fn shape<T: Real>(x: &ArrayRef<T, D>) -> Shape {
        x.shape().into()
    }

    #[inline]
    fn len<T: Real>(x: &ArrayRef<T, D>) -> usize {
        x.len()
    }

    #[inline]
    fn runs<'a, T: Real>(x: &'a ArrayRef<T, D>, f: &mut impl FnMut(&'a [T])) {
        if let Some(x) = x.as_slice() {
            return f(x);
        }
        for x in x {
            f(std::slice::from_ref(x));
        }
    }

    #[inline]
    fn for_each<T: Real>(x: &ArrayRef<T, D>, f: &mut impl FnMut(T)) {
        for &x in &*Self::elements(x) {
            f(x);
        }
    }

    #[inline]
    fn runs_mut<'a, T: Real>(x: &'a mut Array<T, D>, f: &mut impl FnMut(&'a mut [T])) {
        #[cold]
        fn standardise<T: Real, D: Dimension + 'static>(x: &mut Array<T, D>) {
            *x = Dense::copy::<T>(x);
        }
        if !x.is_standard_layout() {
            standardise(x);
        }
        f(x.as_slice_mut().expect("the layout is standard"));
    }

    #[inline]
    fn elements<T: Real>(x: &ArrayRef<T, D>) -> Elements<'_, T> {
        Elements::of_view(x.view())
    }

    #[inline]
    fn blank_like<T: Real>(x: &ArrayRef<T, D>) -> Array<T, D> {
        pool::blank(x.raw_dim())
    }

    #[inline]
    fn map<T: Real, U: Real>(x: &ArrayRef<T, D>, f: &mut impl FnMut(T) -> U) -> Array<U, D> {
        let elements = &*Self::elements(x);
        let mut y = pool::take(elements.len(), U::zero());
        let out = &mut y[..elements.len()];
        for i in 0..elements.len() {
            out[i] = f(elements[i]);
        }
        pool::into_array(x.raw_dim(), y)
    }

    #[inline(never)]
    fn zeros_like<T: Real>(x: &ArrayRef<T, D>) -> Array<T, D> {
        pool::into_array(x.raw_dim(), Buffer::filled(x.len(), T::zero()).into_vec())
    }

    #[inline(never)]
    fn copy<T: Real>(x: &ArrayRef<T, D>) -> Array<T, D> {
        pool::into_array(x.raw_dim(), Self::elements(x).into_vec())
    }

    #[inline]
    fn zip<T: Real, U: Real>(
        x: &mut Array<T, D>,
        y: &ArrayRef<U, D>,
        f: &mut impl FnMut(&mut T, U),
    ) {
        let y = &*Self::elements(y);
        if let Some(x) = x.as_slice_mut() {
            for i in 0..x.len().min(y.len()) {
                f(&mut x[i], y[i]);
            }
            return;
        }
        for (i, x) in x.iter_mut().enumerate() {
            f(x, y[i]);
        }
    }

    #[inline]
    fn same_shape<T: Real, U: Real>(x: &ArrayRef<T, D>, y: &ArrayRef<U, D>) -> bool {
        x.raw_dim() == y.raw_dim()
    }

    fn for_each_array<T: Real>(x: &mut Array<T, D>, visitor: &mut impl ArrayVisitor) {
        visitor.visit(x, T::nan());
    }

    fn hold_flat<'a, T: Real>(shape: &Shape, scalars: &'a [T]) -> Option<Held<'a, Self, T>> {
        let Shape::Axes(axes) = shape else {
            return None;
        };
        ArrayView::from_shape(D::from_dimension(axes)?, scalars)
            .ok()
            .map(Held::Borrowed)
    }

    #[inline]
    fn recycle<T: Real>(x: Array<T, D>) {
        pool::give(x.into_raw_vec_and_offset().0);
    }
}
