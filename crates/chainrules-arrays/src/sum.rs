//! Sums and means, accumulated in double precision.

use chainrules_broadcast::{broadcast_sum, complex::complex, elementwise, engine::short_sum};
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::{Extent, elements};
use chainrules_core::toolkit::{
    Buffer, add_in_double_precision, dim_of, len_of, write_elements, write_slice,
};
use chainrules_core::*;
use ndarray::{Array, Axis, Dimension, RemoveAxis};

use crate::checks::axis_len;
use crate::described;
use crate::lanes::{AxisLanes, Direction};
use crate::parts::{Like, by_parts};

/// The real form that has an element per lane along an axis of an `A`.
pub type PerLane<A> = Dense<<<<A as Argument>::Form as Arranged>::Dim as Dimension>::Smaller>;

/// The sum of all elements, real or complex.
#[inline]
#[track_caller]
pub fn sum<A: Argument<Form: Numeric>>(x: A) -> Like<A, Point> {
    by_parts!(A, |x| total(x), |re, im| complex(re, im))
}

#[inline]
#[track_caller]
fn total<A: Argument<Form: Container>>(x: A) -> A::Scalar {
    match short_sum(&x) {
        Some(sum) => sum,
        None => apply(Sum, (x,)),
    }
}

/// The mean of all elements, real or complex, which is NaN if there are none.
#[track_caller]
pub fn mean<A: Argument<Form: Numeric>>(x: A) -> Like<A, Point> {
    let count =
        A::Scalar::from_constant((len_of(&x) / <A::Form as Arranged>::Domain::WIDTH) as f64);
    by_parts!(A, |x| total(x) / count, |re, im| complex(re, im))
}

/// The [`sum`] along `axis`.
///
/// # Panics
/// If there is no such axis.
#[track_caller]
pub fn sum_axis<A: Argument<Form: Numeric<Dim: RemoveAxis>>>(
    x: A,
    axis: Axis,
) -> Like<A, PerLane<A>> {
    by_parts!(A, |x| apply(SumAxis(axis), (x,)), |re, im| complex(re, im))
}

/// The [`mean`] along `axis`.
///
/// # Panics
/// If there is no such axis.
#[track_caller]
pub fn mean_axis<A: Argument<Form: Numeric<Dim: RemoveAxis>>>(
    x: A,
    axis: Axis,
) -> Like<A, PerLane<A>> {
    let count = A::Scalar::from_constant(axis_len("mean_axis", dim_of(&x).slice(), axis) as f64);
    by_parts!(
        A,
        |x| elementwise(functions::Div, (apply(SumAxis(axis), (x,)), count)),
        |re, im| complex(re, im)
    )
}

/// Σ aᵢ bᵢ over all elements of two real arrays of one shape.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn dot<A, B>(a: A, b: B) -> Promoted<(A, B)>
where
    A: Argument<Form: Container, Scalar: Promote<B::Scalar>>,
    B: Argument<Form = A::Form>,
{
    fn shape<A: Argument>(x: &A) -> Shape {
        A::Form::shape::<<A::Scalar as engine::Level>::Inner>(&A::operand::<A::Scalar>(x).outline())
    }
    if shape(&a) != shape(&b) {
        panic!("{}", Error::shape_mismatch("dot", shape(&a), shape(&b)));
    }
    broadcast_sum((a, b), |(a, b)| a * b)
}

/// The rule of [`sum`].
#[derive(Clone, Copy, Debug)]
pub struct Sum;

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule1<X> for Sum {
    type Output = T;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        Some(x.elements().sum().into())
    }

    fn rrule(self, x: Input<X>) -> Result<(T, impl Pullback1<T, X>), Infallible> {
        let mut y = T::zero().widen();
        X::Form::runs(&x, &mut |run: &[T]| y += elements::sum(run).widen());
        Ok((T::narrow(y), |&dy: &T, dx: Sink<X>| {
            elements::write_runs(dx, |dx, add| match add {
                true => dx.iter_mut().for_each(|dx| *dx += dy),
                false => dx.fill(dy),
            });
        }))
    }
}

/// The rule of [`sum_axis`].
#[derive(Clone, Copy, Debug)]
pub struct SumAxis(pub Axis);

fn sums<T: Real, E: Dimension + 'static>((lanes, dim): &(AxisLanes, E), x: &[T]) -> Array<T, E> {
    let mut y = Buffer::filled(lanes.count(), T::zero());
    if lanes.inner == 1 {
        y.iter_mut()
            .zip(lanes.of(x))
            .for_each(|(y, lane)| *y = elements::sum(lane));
    } else if !x.is_empty() {
        add_in_double_precision(&mut y, |y| {
            for (y, block) in y
                .chunks_exact_mut(lanes.inner)
                .zip(x.chunks_exact(lanes.len * lanes.inner))
            {
                for row in block.chunks_exact(lanes.inner) {
                    y.iter_mut().zip(row).for_each(|(y, x)| *y += x.widen());
                }
            }
        });
    }
    Dense::from_elements(&Extent::Axes(dim.clone()), y.into_vec())
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container<Dim = D>>, D: RemoveAxis + 'static>
    Rule1<X> for SumAxis
{
    type Output = Array<T, D::Smaller>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        let (lanes, _) = Direction::<X::Form>::lanes::<T>(self.0, "sum_axis", &x.input);
        Some(described::sums(lanes, x.elements()).into())
    }

    both_modes! {
        fn(self, x: X) { let plan = Direction::<X::Form>::lanes::<T>(self.0, "sum_axis", &x); }
        linear: |x| sums(&plan, &X::Form::elements::<T>(x)),
        pull: |dy, dx| write_elements(dx, |dx, add| {
            let (AxisLanes { len, inner, .. }, dy) = (plan.0, Dense::elements(dy));
            for (block, dy) in dx.chunks_exact_mut((len * inner).max(1)).zip(dy.chunks_exact(inner.max(1))) {
                match (dy, add) {
                    (&[dy], true) => block.iter_mut().for_each(|dx| *dx += dy),
                    (&[dy], false) => block.fill(dy),
                    _ => block.chunks_exact_mut(inner).for_each(|row| write_slice(row, add, dy)),
                }
            }
        }),
    }
}
