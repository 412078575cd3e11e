//! Regular parts of an array.

use chainrules_core::*;
use ndarray::{Array, Dimension, SliceArg, SliceInfoElem};

/// A copy of the part of `x` that `s![..]` describes. Its pullback costs the size of that part.
///
/// # Panics
/// If an index is out of bounds, or a step is zero.
#[track_caller]
pub fn slice<A, D, I>(x: A, info: I) -> At<Dense<I::OutDim>, A::Scalar>
where
    A: Argument<Form = Dense<D>>,
    D: Dimension + 'static,
    I: SliceArg<D> + 'static,
{
    apply(Slice(info), (x,))
}

/// The rule of [`slice()`].
#[derive(Clone, Copy, Debug)]
pub struct Slice<I>(pub I);

impl<T: Real, D: Dimension + 'static, I: SliceArg<D> + 'static> Rule1<Array<T, D>> for Slice<I> {
    type Output = Array<T, I::OutDim>;
    type Error = Infallible;

    #[inline]
    fn rrule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Self::Output, impl Pullback1<Self::Output, Array<T, D>>), Infallible> {
        check_bounds(self.0.as_ref(), x.shape());
        let y = Dense::map(&x.slice(&self.0), &mut |x: T| x);
        Ok((y, move |dy: &Self::Output, dx: Sink<Array<T, D>>| {
            dx.add_with(|dx| dx.slice_mut(&self.0).zip_mut_with(dy, |dx, &dy| *dx += dy));
        }))
    }

    fn frule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Self::Output, impl Pushforward1<Self::Output, Array<T, D>>), Infallible> {
        check_bounds(self.0.as_ref(), x.shape());
        linear(x, move |x| x.slice(&self.0).to_owned())
    }
}

/// ndarray's own panic has neither the shape nor the caller's line.
#[inline]
#[track_caller]
fn check_bounds(info: &[SliceInfoElem], shape: &[usize]) {
    let indexing = || info.iter().filter(|element| !element.is_new_axis());
    let fits = |(element, &len): (&SliceInfoElem, &usize)| {
        let len = len as isize;
        match *element {
            SliceInfoElem::Index(index) => (-len..len).contains(&index),
            SliceInfoElem::Slice { start, end, step } => {
                step != 0
                    && (-len..=len).contains(&start)
                    && end.is_none_or(|end| (-len..=len).contains(&end))
            }
            SliceInfoElem::NewAxis => true,
        }
    };
    if indexing().count() != shape.len() || !indexing().zip(shape).all(fits) {
        let info: Vec<_> = info.iter().map(ToString::to_string).collect();
        panic!(
            "slice: s![{}] does not fit the shape {shape:?}",
            info.join(", ")
        );
    }
}
