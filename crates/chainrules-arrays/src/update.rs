//! Copies of an array with some elements changed.

use chainrules_broadcast::broadcast_to;
use chainrules_core::engine::pool;
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::toolkit::dim_of;
use chainrules_core::*;
use ndarray::{Array, ArrayRef, Axis, Dimension, SliceArg, aview0};

use crate::checks::{axis_len, check_indices, shapes_differ};
use crate::select::{Gather, Select};
use crate::slice::check_bounds;

/// `x` with the part that `s![..]` describes replaced by `values`, which are broadcast to it.
///
/// ```
/// use ndarray::{array, s};
///
/// assert_eq!(chainrules_arrays::assign(&array![1.0, 2.0, 3.0], s![1..], 0.0), array![1.0, 0.0, 0.0]);
/// ```
///
/// # Panics
/// If an index is out of bounds, or the values do not fit.
#[track_caller]
pub fn assign<A, B, D, I>(x: A, info: I, values: B) -> At<Dense<D>, Promoted<(A, B)>>
where
    A: Argument<Form = Dense<D>, Scalar: Promote<B::Scalar>>,
    B: Argument<Form: Container>,
    D: Dimension + 'static,
    I: SliceArg<D> + 'static,
{
    let rule = Assign(info);
    let values = broadcast_to(values, rule.part(&dim_of(&x)));
    apply(rule, (x, values))
}

/// `x` with its subviews at `indices` along `axis` replaced by those of `values`, which are broadcast to
/// them. Where an index repeats the last write wins, in the value and in the gradient.
///
/// Each call copies `x`, so a loop of them is quadratic. To write one element at a time, take a tracked array's `to_array()`,
/// write to that, and join it again with `Var::from`.
///
/// # Panics
/// If the axis or an index is out of bounds, or the values do not fit.
#[track_caller]
pub fn put<A, B, D>(
    x: A,
    axis: Axis,
    indices: &[usize],
    values: B,
) -> At<Dense<D>, Promoted<(A, B)>>
where
    A: Argument<Form = Dense<D>, Scalar: Promote<B::Scalar>>,
    B: Argument<Form: Container>,
    D: Dimension + 'static,
{
    let values = broadcast_to(values, selected("put", &dim_of(&x), axis, indices));
    apply(Put(axis, indices), (x, values))
}

/// [`put`], but adding the values. Every repeat of an index counts.
///
/// # Panics
/// If the axis or an index is out of bounds, or the values do not fit.
#[track_caller]
pub fn scatter_add<A, B, D>(
    x: A,
    axis: Axis,
    indices: &[usize],
    values: B,
) -> At<Dense<D>, Promoted<(A, B)>>
where
    A: Argument<Form = Dense<D>, Scalar: Promote<B::Scalar>>,
    B: Argument<Form: Container>,
    D: Dimension + 'static,
{
    let values = broadcast_to(values, selected("scatter_add", &dim_of(&x), axis, indices));
    apply(ScatterAdd(axis, indices), (x, values))
}

/// The rule of [`assign`], for values of the part's own shape.
#[derive(Clone, Copy, Debug)]
pub struct Assign<I>(pub I);

/// The rule of [`put`], for values of the selection's own shape.
#[derive(Clone, Copy, Debug)]
pub struct Put<'a>(pub Axis, pub &'a [usize]);

/// The rule of [`scatter_add`], for values of the selection's own shape.
#[derive(Clone, Copy, Debug)]
pub struct ScatterAdd<'a>(pub Axis, pub &'a [usize]);

/// A checked way to write values of dimension `E` into an array of dimension `D`.
trait Update<D: Dimension + 'static, E: Dimension + 'static> {
    /// The elements of the result in a trace.
    fn describe<T: Real>(
        &self,
        x: &Described<Array<T, D>>,
        values: &Described<Array<T, E>>,
    ) -> Seq {
        let mut labels = Array::clone(&x.labelled());
        self.write(&mut labels, &values.labelled());
        Seq::of_labels(labels)
    }

    fn write<T: Real>(&self, y: &mut Array<T, D>, values: &ArrayRef<T, E>);

    /// The values' share of `dy`, which is left with the share of the array.
    fn take_share<T: Real>(&self, dy: &mut Array<T, D>) -> Array<T, E>;
}

impl<I> Assign<I> {
    #[track_caller]
    fn part<D: Dimension>(&self, dim: &D) -> I::OutDim
    where
        I: SliceArg<D>,
    {
        check_bounds(self.0.as_ref(), dim.slice());
        aview0(&())
            .broadcast(dim.clone())
            .expect("a scalar fits any shape")
            .slice(&self.0)
            .raw_dim()
    }
}

impl<D: Dimension + 'static, I: SliceArg<D> + 'static> Update<D, I::OutDim> for Assign<I> {
    fn write<T: Real>(&self, y: &mut Array<T, D>, values: &ArrayRef<T, I::OutDim>) {
        y.slice_mut(&self.0).assign(values);
    }

    fn take_share<T: Real>(&self, dy: &mut Array<T, D>) -> Array<T, I::OutDim> {
        dy.slice_mut(&self.0).map_mut(std::mem::take)
    }
}

#[track_caller]
fn selected<D: Dimension>(function: &str, dim: &D, axis: Axis, indices: &[usize]) -> D {
    axis_len(function, dim.slice(), axis);
    let mut dim = dim.clone();
    dim[axis.0] = indices.len();
    dim
}

struct Overwrite(Axis, Vec<usize>);

impl Overwrite {
    #[track_caller]
    fn new(Put(axis, indices): Put, shape: &[usize]) -> Self {
        check_indices("put", shape, axis, indices.iter().copied());
        Self(axis, indices.to_vec())
    }

    /// The logical position that each of the values goes to.
    fn targets(&self, shape: &[usize]) -> impl DoubleEndedIterator<Item = usize> {
        let Self(Axis(axis), indices) = self;
        let (outer, len, inner): (usize, _, usize) = (
            shape[..*axis].iter().product(),
            shape[*axis],
            shape[axis + 1..].iter().product(),
        );
        let rows =
            (0..outer).flat_map(move |block| indices.iter().map(move |index| block * len + index));
        rows.flat_map(move |row| row * inner..(row + 1) * inner)
    }
}

impl<D: Dimension + 'static> Update<D, D> for Overwrite {
    fn write<T: Real>(&self, y: &mut Array<T, D>, values: &ArrayRef<T, D>) {
        let dim = y.raw_dim();
        let y = Dense::elements_mut(y);
        self.targets(dim.slice())
            .zip(values)
            .for_each(|(target, &value)| y[target] = value);
    }

    fn take_share<T: Real>(&self, dy: &mut Array<T, D>) -> Array<T, D> {
        let dim = dy.raw_dim();
        let (dy, mut share) = (
            Dense::elements_mut(dy),
            pool::blank(selected("put", &dim, self.0, &self.1)),
        );
        // Backwards, so that an earlier write to the same place finds nothing left.
        for (target, share) in self
            .targets(dim.slice())
            .rev()
            .zip(Dense::elements_mut(&mut share).iter_mut().rev())
        {
            *share = std::mem::take(&mut dy[target]);
        }
        share
    }
}

impl<D: Dimension + 'static> Update<D, D> for Gather {
    fn describe<T: Real>(
        &self,
        x: &Described<Array<T, D>>,
        values: &Described<Array<T, D>>,
    ) -> Seq {
        let (len, mut positions) = (x.input.len(), 0..);
        let targets = self.apply(&Dense::map(&*x.input, &mut |_: T| {
            T::from_constant(f64::from(positions.next().unwrap_or(0_u32)))
        }));
        let places =
            Vec::from_iter((0..len).chain(targets.iter().map(|target| target.plain() as usize)));
        Seq::join(&[x.elements(), values.elements()]).scatter(&places, len)
    }

    fn write<T: Real>(&self, y: &mut Array<T, D>, values: &ArrayRef<T, D>) {
        self.scatter_add(Dense::elements_mut(y), &Dense::elements(values));
    }

    fn take_share<T: Real>(&self, dy: &mut Array<T, D>) -> Array<T, D> {
        self.apply(dy)
    }
}

fn updated<T: Real, D: Dimension + 'static, E: Dimension + 'static>(
    update: &impl Update<D, E>,
    x: &ArrayRef<T, D>,
    values: &ArrayRef<T, E>,
) -> Array<T, D> {
    let mut y = Dense::copy::<T>(x);
    update.write(&mut y, values);
    y
}

/// `$plan` gives the shape that the values must have, and the `Update`.
macro_rules! update_rule {
    ($name:literal [$($generics:tt)*] $Rule:ty: $E:ty, |$this:ident, $x:ident| $plan:expr) => {
        impl<T: Real, D: Dimension + 'static, $($generics)*> Rule2<Array<T, D>, Array<T, $E>> for $Rule {
            type Output = Array<T, D>;
            type Error = Infallible;

            fn describe_to_trace(&$this, old: &Described<Array<T, D>>, values: &Described<Array<T, $E>>) -> Option<Description> {
                let $x = &old.input;
                Some(fitted($name, $plan, values.input.shape()).describe(old, values).into())
            }

            both_modes! {
                fn($this, $x: Array<T, D>, values: Array<T, $E>) { let update = fitted($name, $plan, values.shape()); }
                value: updated(&update, &$x, &values),
                push: |dx, dvalues| {
                    let zeros = (Array::zeros($x.raw_dim()), Array::zeros(values.raw_dim()));
                    updated(&update, dx.unwrap_or(&zeros.0), dvalues.unwrap_or(&zeros.1))
                },
                pull: |dy, dx, dvalues| {
                    let mut rest = dy.to_tangent();
                    dvalues.add(update.take_share(&mut rest));
                    dx.add(rest);
                },
            }
        }
    };
}

#[track_caller]
fn fitted<U>(function: &'static str, (part, update): (impl Dimension, U), values: &[usize]) -> U {
    if part.slice() != values {
        shapes_differ(function, part.slice(), values);
    }
    update
}

update_rule!("assign" [I: SliceArg<D> + 'static] Assign<I>: I::OutDim, |self, x| (self.part(&x.raw_dim()), self));
update_rule!("put" [] Put<'_>: D, |self, x| (selected("put", &x.raw_dim(), self.0, self.1), Overwrite::new(Put(self.0, self.1), x.shape())));
update_rule!("scatter_add" [] ScatterAdd<'_>: D, |self, x| (
    selected("scatter_add", &x.raw_dim(), self.0, self.1),
    Gather::new::<T>("scatter_add", Select(self.0, self.1), x.shape())
));
