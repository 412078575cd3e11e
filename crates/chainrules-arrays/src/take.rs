//! Single elements, chosen from anywhere in an array.

use chainrules_core::engine::index_out_of_bounds;
use chainrules_core::toolkit::{dim_of, into_array};
use chainrules_core::*;
use ndarray::{Array, Array1, ArrayRef, Axis, Dimension, IntoDimension, Ix1, Ix2};

use crate::checks::{axis_len, shapes_differ};
use crate::select::{Gather, Select};

/// The element at each of `indices`, such as `[(0, 1), (2, 2)]`. Indices may repeat.
///
/// # Panics
/// If an index is out of bounds.
#[track_caller]
pub fn gather<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    indices: impl IntoIterator<Item: IntoDimension<Dim = D>>,
) -> At<Vector, A::Scalar> {
    let (dim, mut positions) = (dim_of(&x), Vec::new());
    for index in indices {
        let index = index.into_dimension();
        let pairs = || index.slice().iter().zip(dim.slice());
        if index.ndim() != dim.ndim() || pairs().any(|(i, len)| i >= len) {
            index_out_of_bounds(index.slice(), dim.slice());
        }
        positions.push(pairs().fold(0, |position, (i, len)| position * len + i));
    }
    engine::pick_out::<Vector, _, A>(Take(Array1::from(positions)), x)
}

/// The elements at which `mask` holds, in logical order.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn masked<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    mask: &ArrayRef<bool, D>,
) -> At<Vector, A::Scalar> {
    let dim = dim_of(&x);
    if dim != mask.raw_dim() {
        shapes_differ("masked", dim.slice(), mask.shape());
    }
    let positions = (0..)
        .zip(mask)
        .filter_map(|(position, &kept)| kept.then_some(position));
    apply(Take(Array1::from_iter(positions)), (x,))
}

/// The main diagonal of a matrix.
#[track_caller]
pub fn diag<A: Argument<Form = Matrix>>(x: A) -> At<Vector, A::Scalar> {
    let (rows, columns) = Ix2::into_pattern(dim_of(&x));
    apply(
        Take(Array::from_shape_fn(Ix1(rows.min(columns)), |i| {
            i * columns + i
        })),
        (x,),
    )
}

/// Each lane along `axis` in ascending order, with NaN last. Equal elements keep their order.
///
/// # Panics
/// If there is no such axis.
#[track_caller]
pub fn sort<A: Argument<Form = Dense<D>>, D: Dimension + 'static>(
    x: A,
    axis: Axis,
) -> At<Dense<D>, A::Scalar> {
    apply(Sort(axis), (x,))
}

/// The rule that moves each element to where it belongs in ascending order.
#[track_caller]
fn ascending<T: Real, D: Dimension + 'static>(values: &ArrayRef<T, D>, axis: Axis) -> Take<D> {
    axis_len("sort", values.shape(), axis);
    let keys = Dense::elements(values);
    let mut positions = into_array(values.raw_dim(), Vec::from_iter(0..keys.len()));
    for mut lane in positions.lanes_mut(axis) {
        let mut order = lane.to_vec();
        order.sort_by(|&i, &j| {
            let (a, b): (f64, f64) = (keys[i].plain(), keys[j].plain());
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        });
        lane.assign(&Array1::from(order));
    }
    Take(positions)
}

/// The rule of [`sort`], which finds the order anew in each call of a compiled model.
#[derive(Clone, Copy)]
struct Sort(Axis);

impl<T: Real, D: Dimension + 'static> Rule1<Array<T, D>> for Sort {
    type Output = Array<T, D>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Array<T, D>, impl Pullback1<Array<T, D>, Array<T, D>>), Infallible> {
        ascending(&x, self.0).rrule(x)
    }

    fn frule(
        self,
        x: Input<Array<T, D>>,
    ) -> Result<(Array<T, D>, impl Pushforward1<Array<T, D>, Array<T, D>>), Infallible> {
        ascending(&x, self.0).frule(x)
    }

    fn replay(&self) -> Option<Replay<(Array<T, D>,)>> {
        Some(Replay::new(*self))
    }
}

#[test]
fn the_rules_of_sorting_are_right() {
    chainrules_test::test_rule(
        Sort(Axis(1)),
        (&ndarray::array![[0.3, -1.0, 2.0], [1.5, 0.5, -0.5]],),
    );
}

/// The rule of [`gather`], [`masked`], [`diag`] and [`sort`]. It has the logical position of each
/// element of the result.
#[derive(Clone, Debug)]
pub struct Take<E: Dimension>(pub Array<usize, E>);

impl<E: Dimension + 'static> Take<E> {
    #[track_caller]
    fn plan<T: Real>(&self, len: usize) -> Gather {
        let positions = self.0.as_standard_layout();
        Gather::new::<T>(
            "take",
            Select(
                Axis(0),
                positions.as_slice().expect("the layout is standard"),
            ),
            &[len],
        )
    }

    fn value<T: Real, D: Dimension + 'static>(
        &self,
        gather: &Gather,
        x: &ArrayRef<T, D>,
    ) -> Array<T, E> {
        let taken = gather.apply(&ndarray::aview1(&Dense::elements(x)));
        into_array(self.0.raw_dim(), taken.into_raw_vec_and_offset().0)
    }
}

impl<T: Real, D: Dimension + 'static, E: Dimension + 'static> Rule1<Array<T, D>> for Take<E> {
    type Output = Array<T, E>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: Array<T, D>));

    both_modes! {
        fn(self, x: Array<T, D>) { let gather = self.plan::<T>(x.len()); }
        linear: |x| self.value(&gather, x),
        pull: |dy, dx| dx.add_with(|dx| gather.scatter_add(Dense::elements_mut(dx), &Dense::elements(dy))),
    }
}
