//! Regular parts of an array.

use std::ops::Range;

use chainrules_broadcast::engine::short_part;
use chainrules_core::engine::known_form;
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::toolkit::{Buffer, add_into, into_array, write_slice};
use chainrules_core::*;
use ndarray::{Array, Dimension, SliceArg, SliceInfoElem};

/// A copy of the part of `x` that `s![..]` describes. Its pullback costs the size of that part.
///
/// # Panics
/// If an index is out of bounds, or a step is zero.
#[inline]
#[track_caller]
pub fn slice<A, D, I>(x: A, info: I) -> At<Dense<I::OutDim>, A::Scalar>
where
    A: Argument<Form = Dense<D>>,
    D: Dimension + 'static,
    I: SliceArg<D> + 'static,
{
    if const { matches!(I::OutDim::NDIM, Some(1)) }
        && let Some(run) = as_run(info.as_ref())
        && let Some(part) = short_part(&x, run)
    {
        return known_form::<Dense<I::OutDim>, _>(part);
    }
    engine::pick_out::<Dense<I::OutDim>, _, A>(Slice(info), x)
}

/// The rule of [`slice()`].
#[derive(Clone, Copy, Debug)]
pub struct Slice<I>(pub I);

impl<T: Real, D: Dimension + 'static, I: SliceArg<D> + 'static> Rule1<Array<T, D>> for Slice<I> {
    type Output = Array<T, I::OutDim>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<Array<T, D>>) -> Option<Description> {
        check_bounds(self.0.as_ref(), x.input.shape());
        Some(Seq::of_labels(x.labelled().slice(&self.0).to_owned()).into())
    }

    fn rrule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Self::Output, impl Pullback1<Self::Output, Array<T, D>>), Infallible> {
        check_bounds(self.0.as_ref(), x.shape());
        let run = as_run(self.0.as_ref());
        let y = match (run.clone(), x.as_slice()) {
            (Some(run), Some(x)) => {
                let mut dim = I::OutDim::zeros(1);
                dim[0] = run.len();
                into_array(dim, Buffer::copied(&x[run]).into_vec())
            }
            _ => Dense::copy::<T>(&x.slice(&self.0)),
        };
        Ok((y, move |dy: &Self::Output, dx: Sink<Array<T, D>>| {
            dx.add_with(|dx| match (run.clone(), dx.as_slice_mut(), dy.as_slice()) {
                (Some(run), Some(dx), Some(dy)) => write_slice(&mut dx[run], true, dy),
                _ => add_into(&mut dx.slice_mut(&self.0), dy),
            });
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

/// A plain range of a vector, which is how parameters are read, needs none of ndarray's arithmetic.
#[inline]
fn as_run(info: &[SliceInfoElem]) -> Option<Range<usize>> {
    match *info {
        [
            SliceInfoElem::Slice {
                start,
                end: Some(end),
                step: 1,
            },
        ] if (0..=end).contains(&start) => Some(start as usize..end as usize),
        _ => None,
    }
}

/// # Panics
/// If the slice does not fit. ndarray's own panic has neither the shape nor the caller's line.
#[track_caller]
pub fn check_bounds(info: &[SliceInfoElem], shape: &[usize]) {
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
