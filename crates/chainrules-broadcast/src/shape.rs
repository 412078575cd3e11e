//! NumPy's broadcasting of shapes, and its adjoint. Recursive arrays broadcast member by member.

use chainrules_core::engine::Extent;
use chainrules_core::engine::elements::{
    Elements, add_in_double_precision, strong_dot, strong_scale, sum,
};
use chainrules_core::engine::pool::{Buffer, checked_size};
use chainrules_core::toolkit::{floats, floats_mut, is_plain, scalars_as_mut};
use chainrules_core::{Arranged, Error, Numeric, Real, Shape};
use chainrules_math::slices::{Factor, repeat_each};
use ndarray::Dimension;

/// The shape of `x` as an operand of a result of form `J`.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn extent<K: Arranged, J: Arranged, T: Real>(x: &K::Ref<T>) -> Extent<K::Dim> {
    if const { K::IS_RECURSIVE && J::IS_RECURSIVE } {
        Extent::Nested(Box::new(K::shape::<T>(x)))
    } else {
        Extent::Axes(K::dim::<T>(x))
    }
}

/// A borrowed shape of any rank or nesting.
#[derive(Clone, Copy)]
pub(crate) enum Outline<'a> {
    Axes(&'a [usize]),
    Members(&'a [Shape]),
}

impl<'a> Outline<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn of<D: Dimension>(extent: &'a Extent<D>) -> Self {
        match extent {
            Extent::Axes(dim) => Self::Axes(dim.slice()),
            Extent::Nested(shape) => Self::of_shape(shape),
        }
    }

    fn of_shape(shape: &'a Shape) -> Self {
        match shape {
            Shape::Axes(axes) => Self::Axes(axes.slice()),
            Shape::Parts(members) => Self::Members(members),
            _ => unreachable!("a container has axes or members"),
        }
    }

    fn to_shape(self) -> Shape {
        match self {
            Self::Axes(axes) => axes.into(),
            Self::Members(members) => Shape::Parts(members.to_vec()),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn axes(self) -> &'a [usize] {
        match self {
            Self::Axes(axes) => axes,
            Self::Members(_) => unreachable!("the result is one array"),
        }
    }

    fn size(self) -> usize {
        match self {
            Self::Axes(axes) => axes.iter().product(),
            Self::Members(members) => members.iter().map(Shape::size).sum(),
        }
    }
}

/// The shape of the result of form `$J` of the operands `$x` of forms `$K`.
macro_rules! joined {
    ($J:ty, $T:ty, $function:expr, $($x:expr => $K:ty),*) => {
        $crate::shape::join::<$J, _>($function, [$($crate::shape::Outline::of(&$crate::shape::extent::<$K, $J, $T>($x))),*])
    };
}
pub(crate) use joined;

/// # Panics
/// If two operands conflict; `function` is named as the cause.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
pub(crate) fn join<J: Numeric, const N: usize>(
    function: &'static str,
    operands: [Outline; N],
) -> Extent<J::Dim> {
    if const { J::IS_RECURSIVE } {
        let mut joined = operands[0].to_shape();
        for &operand in &operands[1..] {
            joined = join_members(function, Outline::of_shape(&joined), operand);
        }
        return Extent::Nested(Box::new(joined));
    }
    let mut shapes = [&[][..]; N];
    for i in 0..N {
        shapes[i] = operands[i].axes();
    }
    Extent::Axes(join_axes(function, &shapes))
}

#[track_caller]
fn join_members(function: &'static str, a: Outline, b: Outline) -> Shape {
    match (a, b) {
        (Outline::Axes([]), only) | (only, Outline::Axes([])) => only.to_shape(),
        (Outline::Axes(a), Outline::Axes(b)) => Shape::Axes(join_axes(function, &[a, b])),
        (Outline::Members(a), Outline::Members(b)) => {
            assert!(
                a.len() == b.len(),
                "{function}: the operands have {} and {} members",
                a.len(),
                b.len()
            );
            let mut members = Vec::with_capacity(a.len());
            for (a, b) in a.iter().zip(b) {
                members.push(join_members(
                    function,
                    Outline::of_shape(a),
                    Outline::of_shape(b),
                ));
            }
            Shape::Parts(members)
        }
        _ => panic!(
            "{}",
            Error::shape_mismatch(function, a.to_shape(), b.to_shape())
        ),
    }
}

/// The shape that `shapes` broadcast to.
///
/// # Panics
/// If two conflict. It names `function` as the cause.
#[inline]
#[track_caller]
pub fn join_axes<D: Dimension>(function: &'static str, shapes: &[&[usize]]) -> D {
    #[cold]
    #[track_caller]
    fn refuse(function: &'static str, shapes: &[&[usize]]) {
        if let Err(error) = check_shapes(function, shapes) {
            panic!("{error}");
        }
    }
    let rank = D::NDIM.or_else(|| shapes.iter().map(|shape| shape.len()).max());
    let mut joined = D::zeros(rank.unwrap_or(0));
    joined.slice_mut().fill(1);
    for shape in shapes {
        for (joined, &len) in joined.slice_mut().iter_mut().rev().zip(shape.iter().rev()) {
            if *joined == 1 {
                *joined = len;
            } else if len != 1 && len != *joined {
                refuse(function, shapes);
            }
        }
    }

    checked_size(joined.slice());
    joined
}

/// Checks that `shapes` broadcast together.
///
/// # Errors
/// If two of them conflict; `function` is named as the cause.
#[inline]
pub fn check_shapes(function: &'static str, shapes: &[&[usize]]) -> Result<(), Error> {
    for (i, shape) in shapes.iter().enumerate() {
        if let Some(earlier) = shapes[..i].iter().find(|earlier| conflict(earlier, shape)) {
            return Err(Error::shape_mismatch(function, *earlier, *shape));
        }
    }
    Ok(())
}

#[inline]
fn conflict(a: &[usize], b: &[usize]) -> bool {
    a.iter()
        .rev()
        .zip(b.iter().rev())
        .any(|(&a, &b)| a != b && a != 1 && b != 1)
}

/// Whether `small` can be stretched to exactly `large`.
pub(crate) fn stretches(small: Outline, large: Outline) -> bool {
    match (small, large) {
        (Outline::Axes([]), _) => true,
        (Outline::Axes(small), Outline::Axes(large)) => {
            let mut pairs = small.iter().rev().zip(large.iter().rev());
            small.len() <= large.len() && pairs.all(|(small, large)| small == large || *small == 1)
        }
        (Outline::Members(small), Outline::Members(large)) => {
            let mut pairs = small.iter().zip(large);
            small.len() == large.len()
                && pairs.all(|(small, large)| {
                    stretches(Outline::of_shape(small), Outline::of_shape(large))
                })
        }
        _ => false,
    }
}

/// Whether stretching `own` to `to` leaves its elements as they are.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn fills<D: Dimension, E: Dimension>(own: &Extent<D>, to: &Extent<E>) -> bool {
    match (own, to) {
        // One member can grow by as much as another shrinks to nothing.
        (Extent::Nested(own), Extent::Nested(to)) => own == to,
        _ => own.size() == to.size(),
    }
}

/// The scalars of `x` when it is stretched to the shape `to` of a result of form `J`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stretch<'a, K: Numeric, J: Numeric, T: Real>(
    x: &'a K::Ref<T>,
    to: &Extent<J::Dim>,
) -> Elements<'a, T> {
    stretch_elements(K::elements(x), &extent::<K, J, T>(x), to)
}

/// The scalars of `x`, seen as one array, when it is stretched to `shape`.
#[track_caller]
pub fn stretch_to<'a, K: Arranged, T: Real>(x: &'a K::Ref<T>, shape: &[usize]) -> Elements<'a, T> {
    stretch_elements(
        K::elements(x),
        &Extent::Axes(K::dim::<T>(x)),
        &Extent::Axes(ndarray::IxDyn(shape)),
    )
}

/// [`stretch`], except that a scalar stays one.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn flatten<'a, K: Numeric, J: Numeric, T: Real>(
    x: &'a K::Ref<T>,
    to: &Extent<J::Dim>,
) -> Elements<'a, T> {
    if const { K::IS_SCALAR } {
        K::elements(x)
    } else {
        stretch::<K, J, T>(x, to)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn stretch_elements<'a, T: Real, D: Dimension, E: Dimension>(
    x: Elements<'a, T>,
    own: &Extent<D>,
    to: &Extent<E>,
) -> Elements<'a, T> {
    if fills(own, to) {
        x
    } else {
        Elements::Copied(repeat(&x, Outline::of(own), Outline::of(to)))
    }
}

#[inline(never)]
fn repeat<T: Real>(x: &[T], own: Outline, to: Outline) -> Buffer<T> {
    let mut wide = Buffer::blank(to.size(), T::zero());
    let (mut x, mut rest) = (x, &mut wide[..]);
    pair_arrays(own, to, &mut |own, to| {
        let (x, wide) = (
            split_front(&mut x, own),
            rest.split_off_mut(..to.size()).expect(COUNTED),
        );
        // A scalar may stretch to members, which have no axes.
        match x {
            &[x] => wide.fill(x),
            _ => repeat_axes(x, own.axes(), wide, to.axes()),
        }
    });
    wide
}

/// Fills `wide`, of shape `to`, with `x`, of shape `own`.
fn repeat_axes<T: Real>(x: &[T], own: &[usize], wide: &mut [T], to: &[usize]) {
    match x {
        _ if wide.is_empty() => {}
        &[x] => wide.fill(x),
        _ if x.len() == wide.len() => wide.copy_from_slice(x),
        _ if is_plain::<T>() && own.len() == to.len() && own[0] == x.len() => {
            let count = wide.len() / x.len();
            repeat_each::<T::Base>(floats_mut(wide), floats(x), count);
        }
        _ if own.len() < to.len() || own[0] == 1 => {
            // Doubling what is there takes few copies, however short the rows are.
            let (inner, mut done) = (
                &own[usize::from(own.len() == to.len())..],
                wide.len() / to[0],
            );
            repeat_axes(x, inner, &mut wide[..done], &to[1..]);
            let mut run = done;
            while done < wide.len() {
                // A source that stays short stays in the cache.
                run = if done <= 1024 { done } else { run };
                let count = run.min(wide.len() - done);
                wide.copy_within(..count, done);
                done += count;
            }
        }
        _ => {
            let rows = wide.chunks_exact_mut(wide.len() / to[0]);
            for (wide, x) in rows.zip(x.chunks_exact(x.len() / own[0])) {
                repeat_axes(x, &own[1..], wide, &to[1..]);
            }
        }
    }
}

/// The adjoint of stretching `own` to `from`, applied to wide · factor and added to `out`.
#[inline(never)]
pub(crate) fn add_shrunk<T: Real>(
    mut out: &mut [T],
    own: Outline,
    mut wide: &[T],
    mut factor: Factor<T>,
    from: Outline,
) {
    pair_arrays(own, from, &mut |own, from| {
        let (out, wide) = (
            out.split_off_mut(..own.size()).expect(COUNTED),
            split_front(&mut wide, from),
        );
        match out {
            [out] => *out += weighted_sum(wide, factor),
            _ => add_unstretched(out, own.axes(), wide, factor, from.axes()),
        }
        factor = factor.skip(wide.len());
    });
}

/// Σ x · factor.
#[inline(never)]
pub(crate) fn weighted_sum<T: Real>(x: &[T], factor: Factor<T>) -> T {
    match factor {
        Factor::Uniform(factor) => sum(x).strong_mul(factor),
        Factor::Each(factors) => strong_dot(x, &factors[..x.len()]),
    }
}

/// From this length on, a kernel per row pays.
const LONG_ROW: usize = 16;

const COUNTED: &str = "a shape counts its elements";

fn split_front<'a, T>(elements: &mut &'a [T], shape: Outline) -> &'a [T] {
    elements.split_off(..shape.size()).expect(COUNTED)
}

/// Visits each array or scalar of `small` with the part of `large` that it stretches to.
fn pair_arrays(small: Outline, large: Outline, f: &mut impl FnMut(Outline, Outline)) {
    match (small, large) {
        (Outline::Members(small), Outline::Members(large)) => {
            for (small, large) in small.iter().zip(large) {
                pair_arrays(Outline::of_shape(small), Outline::of_shape(large), f);
            }
        }
        _ => f(small, large),
    }
}

/// Sums wide · factor, of shape `from`, over the axes along which `shape` was stretched, and adds the
/// result to `out`.
fn add_unstretched<T: Real>(
    out: &mut [T],
    shape: &[usize],
    wide: &[T],
    factor: Factor<T>,
    from: &[usize],
) {
    if wide.is_empty() {
        return;
    }
    let len_from_end = |axis: usize| shape.iter().rev().nth(axis).copied().unwrap_or(1);
    // The last axes that are all kept, or all summed, form one contiguous row.
    let mut axes = from
        .iter()
        .rev()
        .enumerate()
        .filter(|(_, len)| **len != 1)
        .map(|(axis, &len)| (len, len_from_end(axis) == len))
        .peekable();
    let row_is_kept = axes.peek().is_some_and(|&(_, kept)| kept);
    let mut row_len = 1;
    while let Some((len, _)) = axes.next_if(|&(_, kept)| kept == row_is_kept) {
        row_len *= len;
    }

    // Many short rows into one: sum them as long rows first.
    const RUN: usize = 128;
    if const { T::IS_DOUBLE }
        && out.len() == row_len
        && row_is_kept
        && row_len < LONG_ROW
        && wide.len() > 4 * RUN
    {
        let mut sums = Buffer::filled(RUN / row_len * row_len, T::zero());
        let run = sums.len();
        for (i, wide) in wide.chunks(run).enumerate() {
            strong_scale(&mut sums[..wide.len()], true, wide, factor.skip(i * run));
        }
        return add_unstretched(
            out,
            &[row_len],
            &sums,
            Factor::Uniform(T::one()),
            &[run / row_len, row_len],
        );
    }

    add_in_double_precision(out, |out| {
        for (mut row_index, row) in wide.chunks_exact(row_len).enumerate() {
            let factor = factor.skip(row_index * row_len);
            let (mut offset, mut stride) = (0, if row_is_kept { row_len } else { 1 });
            for (len, kept) in axes.clone() {
                if kept {
                    offset += row_index % len * stride;
                    stride *= len;
                }
                row_index /= len;
            }
            let term = |i: usize| row[i].strong_mul(factor.get(i)).widen();
            match (row_is_kept, row_len >= LONG_ROW) {
                (true, true) if let Some(out) = scalars_as_mut(&mut out[offset..][..row_len]) => {
                    strong_scale(out, true, row, factor)
                }
                (true, _) => (0..row_len).for_each(|i| out[offset + i] += term(i)),
                (false, true) => out[offset] += weighted_sum(row, factor).widen(),
                (false, false) => out[offset] += (0..row_len).map(term).sum(),
            }
        }
    });
}
