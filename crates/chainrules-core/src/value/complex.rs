//! Complex numbers, as pairs of real ones. A cotangent is ∂/∂re + i ∂/∂im.

use std::slice;

use ndarray::{Array, ArrayRef, Dimension, Ix0};
use num_complex::Complex;

use crate::engine::{Extent, Held, pool};
use crate::{
    Argument, Arranged, Cell, Complexes, Dense, Differentiable, Form, Grid, Numeric, Point, Real,
    Shape,
};

impl Form for Complex<Point> {
    type Of<T: Real> = Complex<T>;
    type At<S: Real> = S::Compound<Self>;
    crate::__borrowed_whole!();

    fn shape<T: Real>(z: &Complex<T>) -> Shape {
        Point::shape(&z.re)
    }

    #[inline]
    fn runs<'a, T: Real>(z: &'a Complex<T>, f: &mut impl FnMut(&'a [T])) {
        f(slice::from_ref(&z.re));
        f(slice::from_ref(&z.im));
    }

    #[inline]
    fn runs_mut<'a, T: Real>(z: &'a mut Complex<T>, f: &mut impl FnMut(&'a mut [T])) {
        f(slice::from_mut(&mut z.re));
        f(slice::from_mut(&mut z.im));
    }

    #[inline]
    fn map<T: Real, U: Real>(z: &Complex<T>, f: &mut impl FnMut(T) -> U) -> Complex<U> {
        Complex::new(f(z.re), f(z.im))
    }

    #[inline]
    fn zip<T: Real, U: Real>(z: &mut Complex<T>, w: &Complex<U>, f: &mut impl FnMut(&mut T, U)) {
        f(&mut z.re, w.re);
        f(&mut z.im, w.im);
    }

    fn hold_flat<'a, T: Real>(_: &Shape, parts: &'a [T]) -> Option<Held<'a, Self, T>> {
        Some(Held::owned(Complex::new(parts[0], parts[1])))
    }
}

impl<T: Real> Differentiable for Complex<T> {
    type Scalar = T;
    type Form = Complex<Point>;
    type With<S: Real> = Complex<S>;

    fn to_tangent(&self) -> Self {
        *self
    }

    fn update(&mut self, tangent: &Self, update: crate::engine::Update<T>) {
        <Complex<Point> as Form>::zip(self, tangent, &mut |x, y| update.apply(x, y));
    }
}

impl<T: Real> Argument for Complex<T> {
    crate::__plain_argument!(Self);
}

impl<T: Real> Argument for &Complex<T> {
    crate::__plain_argument!(Complex<T>);
}

impl Arranged for Complex<Point> {
    type Domain = Complexes;
    type Dim = Ix0;

    fn dim<T: Real>(_: &Complex<T>) -> Ix0 {
        Ix0()
    }
}

impl Numeric for Complex<Point> {
    type Parts = Point;

    fn from_elements<T: Real>(_: &Extent<Ix0>, elements: Vec<T>) -> Complex<T> {
        let only = Complex::new(elements[0], elements[1]);
        pool::give(elements);
        only
    }
}

impl<D: Dimension + 'static> Arranged for Grid<Complex<Point>, D> {
    type Domain = Complexes;
    type Dim = D;

    fn dim<T: Real>(z: &ArrayRef<Complex<T>, D>) -> D {
        z.raw_dim()
    }
}

impl<D: Dimension + 'static> Numeric for Grid<Complex<Point>, D> {
    type Parts = Dense<D>;

    fn from_elements<T: Real>(extent: &Extent<D>, elements: Vec<T>) -> Array<Complex<T>, D> {
        <Complex<Point> as Cell>::array(extent.dim(), elements)
    }
}
