//! Joining arrays.

use std::any::Any;
use std::marker::PhantomData;

use chainrules_core::engine::pool;
use chainrules_core::num_complex::Complex;
use chainrules_core::toolkit::{Elements, write_elements, write_slice};
use chainrules_core::*;
use ndarray::{Axis, DimMax, Dimension, Ix0, Ix1, Ix2, IxDyn};

use crate::checks::shapes_differ;

/// What joining the blocks `B` gives, with the dimension `E`.
type Joined<B, E> =
    At<<<<B as Bundle>::Form as Blocks>::Cell as Joins>::Array<E>, <B as Bundle>::Scalar>;
type DimOf<B> = <<B as Bundle>::Form as Blocks>::Dim;
type AtLeast<B, D> = <DimOf<B> as DimMax<D>>::Output;

/// The blocks one after the other along `axis`.
///
/// They are a tuple, which may mix ranks and plain and tracked values, or a list of one type. A block
/// of lower rank gains axes of length 1 at its end: a vector is a column, and a number or a tuple of
/// scalars is one element. Blocks may be empty.
///
/// ```
/// use chainrules_arrays::{hcat, vcat};
/// use ndarray::array;
///
/// let (v, m) = (array![1.0, 2.0], array![[3.0, 4.0], [5.0, 6.0]]);
/// assert_eq!(vcat((0.0, &v)), array![0.0, 1.0, 2.0]);
/// assert_eq!(hcat((&v, &m)), array![[1.0, 3.0, 4.0], [2.0, 5.0, 6.0]]);
/// ```
///
/// # Panics
/// If there is no block or no such axis, or the other axes differ.
#[track_caller]
pub fn cat<B: Bundle<Form: Blocks<Dim: DimMax<Ix1>>>>(
    axis: Axis,
    blocks: B,
) -> Joined<B, AtLeast<B, Ix1>> {
    join(Cat::<AtLeast<B, Ix1>>::along(axis), blocks)
}

/// [`cat`] along axis 0.
///
/// # Panics
/// If there is no block, or the other axes differ.
#[track_caller]
pub fn vcat<B: Bundle<Form: Blocks<Dim: DimMax<Ix1>>>>(blocks: B) -> Joined<B, AtLeast<B, Ix1>> {
    cat(Axis(0), blocks)
}

/// [`cat`] along axis 1, which gives at least a matrix.
///
/// # Panics
/// If there is no block, or the other axes differ.
#[track_caller]
pub fn hcat<B: Bundle<Form: Blocks<Dim: DimMax<Ix2>>>>(blocks: B) -> Joined<B, AtLeast<B, Ix2>> {
    join(
        Cat::<AtLeast<B, Ix2>> {
            least_rank: 2,
            ..Cat::along(Axis(1))
        },
        blocks,
    )
}

/// The blocks, which have one shape, side by side along a new axis.
///
/// # Panics
/// If there is no block, the shapes differ, or the axis is more than one past the last.
#[track_caller]
pub fn stack<B: Bundle<Form: Blocks>>(
    axis: Axis,
    blocks: B,
) -> Joined<B, <DimOf<B> as Dimension>::Larger> {
    join(
        Cat::<<DimOf<B> as Dimension>::Larger>::stacked(axis),
        blocks,
    )
}

#[track_caller]
fn join<B: Bundle<Form: Blocks>, E: Dimension + 'static>(rule: Cat<E>, blocks: B) -> Joined<B, E> {
    <B::Form as Blocks>::Cell::join::<B::Form, B::Scalar, E>(rule, bundle(blocks))
}

/// A kind of element, on the host or on a device, whose arrays can be joined.
pub trait Joins {
    /// The form of an array of them.
    type Array<D: Dimension + 'static>: Form;

    /// Applies the rule.
    #[track_caller]
    fn join<K: Blocks<Cell = Self>, S: Real, E: Dimension + 'static>(
        rule: Cat<E>,
        blocks: At<K, S>,
    ) -> At<Self::Array<E>, S>;
}

impl<C: Cell> Joins for C {
    type Array<D: Dimension + 'static> = C::Array<D>;

    fn join<K: Blocks<Cell = C>, S: Real, E: Dimension + 'static>(
        rule: Cat<E>,
        blocks: At<K, S>,
    ) -> At<C::Array<E>, S> {
        apply(rule, (blocks,))
    }
}

/// The form of a tuple or list of arrays and single elements, which all hold one kind of element.
#[diagnostic::on_unimplemented(
    message = "values of the forms `{Self}` cannot be joined into an array"
)]
pub trait Blocks: Form {
    /// The form of an element.
    type Cell: Joins;

    /// The highest dimension.
    type Dim: Dimension + 'static;

    /// The [`Block::storage`] of each block.
    #[doc(hidden)]
    fn storages<T: Real>(blocks: &mut Of<Self, T>) -> Vec<&mut dyn Any>;
}

/// The form of an array or of a single element.
pub trait Block: Form {
    /// The form of an element.
    type Cell: Joins;

    /// The dimension.
    type Dim: Dimension + 'static;

    /// What a device's rule needs of a block, whatever its rank.
    fn storage<T: Real>(block: &mut Of<Self, T>) -> &mut dyn Any {
        block
    }
}

macro_rules! blocks {
    ($([$($generics:tt)*] $Block:ty: $Cell:ty, $Dim:ty;)*) => {$(
        impl<$($generics)*> Block for $Block {
            type Cell = $Cell;
            type Dim = $Dim;
        }
    )*};
}
blocks! {
    [] Point: Point, Ix0;
    [D: Dimension + 'static] Dense<D>: Point, D;
    [] Complex<Point>: Self, Ix0;
    [D: Dimension + 'static] Grid<Complex<Point>, D>: Complex<Point>, D;
}

impl<K: Block> Blocks for Vec<K> {
    type Cell = K::Cell;
    type Dim = K::Dim;

    fn storages<T: Real>(blocks: &mut Vec<Of<K, T>>) -> Vec<&mut dyn Any> {
        blocks.iter_mut().map(K::storage::<T>).collect()
    }
}

impl<K: Block> Blocks for (K,) {
    type Cell = K::Cell;
    type Dim = K::Dim;

    fn storages<T: Real>((block,): &mut (Of<K, T>,)) -> Vec<&mut dyn Any> {
        vec![K::storage::<T>(block)]
    }
}

macro_rules! tuples {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $_da:ident $_i:tt),*) => {
        blocks! {
            [] ($(__repeat!($A Point),)*): Self, Ix0;
            [Dim: Dimension + 'static] Grid<($(__repeat!($A Point),)*), Dim>: ($(__repeat!($A Point),)*), Dim;
        }
        tuples!(@ $($A $a)*);
    };
    (@ $Only:ident $only:ident) => {};
    (@ $First:ident $first:ident $($A:ident $a:ident)*) => {
        impl<$First: Block, $($A: Block),*> Blocks for ($First, $($A),*)
        where
            ($($A,)*): Blocks<Cell = $First::Cell>,
            $First::Dim: DimMax<<($($A,)*) as Blocks>::Dim>,
        {
            type Cell = $First::Cell;
            type Dim = <$First::Dim as DimMax<<($($A,)*) as Blocks>::Dim>>::Output;

            fn storages<T: Real>(($first, $($a),*): &mut Of<Self, T>) -> Vec<&mut dyn Any> {
                vec![$First::storage::<T>($first), $($A::storage::<T>($a)),*]
            }
        }
    };
}
__for_each_arity!(tuples);

/// The rule of [`cat`] and [`stack`], for a tuple or `Vec` of blocks and a result of dimension `E`.
#[derive(Clone, Copy, Debug)]
pub struct Cat<E> {
    axis: Axis,
    is_new: bool,
    least_rank: usize,
    dimension: PhantomData<E>,
}

impl<E: Dimension + 'static> Cat<E> {
    /// Joins along an axis that the blocks have.
    pub fn along(axis: Axis) -> Self {
        Self {
            axis,
            is_new: false,
            least_rank: E::NDIM.unwrap_or(1),
            dimension: PhantomData,
        }
    }

    /// Joins along a new axis.
    pub fn stacked(axis: Axis) -> Self {
        Self {
            is_new: true,
            ..Self::along(axis)
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn plan(&self, blocks: Shape, scalars_per_cell: usize) -> Layout<E> {
        let (function, Axis(axis)) = (if self.is_new { "stack" } else { "cat" }, self.axis);
        let Shape::Parts(blocks) = blocks else {
            unreachable!("blocks come in a tuple or a list")
        };
        let axes = |block| {
            if let Shape::Axes(axes) = block {
                axes
            } else {
                IxDyn(&[])
            }
        };
        let blocks = Vec::from_iter(blocks.into_iter().map(axes));
        assert!(!blocks.is_empty(), "{function}: an empty list has no shape");

        let own_rank =
            blocks.iter().map(Dimension::ndim).max().unwrap_or(0) + usize::from(self.is_new);
        let rank = own_rank.max(self.least_rank);
        assert!(
            axis < rank,
            "{function}: there is no axis {axis} in a result of rank {rank}"
        );
        let padded = |block: &IxDyn| {
            let mut dim = E::zeros(rank);
            let mut lens = block.slice().iter().copied();
            for (k, len) in dim.slice_mut().iter_mut().enumerate() {
                *len = if self.is_new && k == axis {
                    1
                } else {
                    lens.next().unwrap_or(1)
                };
            }
            dim
        };

        let (mut dim, mut widths) = (padded(&blocks[0]), Vec::with_capacity(blocks.len()));
        dim[axis] = 0;
        for block in &blocks {
            let own = padded(block);
            if (0..rank).any(|k| k != axis && own[k] != dim[k])
                || (self.is_new && *block != blocks[0])
            {
                shapes_differ(function, blocks[0].slice(), block.slice());
            }
            dim[axis] = dim[axis].saturating_add(own[axis]);
            widths.push(own.slice()[axis..].iter().product::<usize>() * scalars_per_cell);
        }
        pool::allocatable::<f32>(dim.slice());
        Layout {
            rows: dim.slice()[..axis].iter().product(),
            dim,
            widths,
        }
    }
}

/// The result as `rows` rows of scalars, of which each block takes its width.
pub struct Layout<E> {
    /// The result's shape.
    pub dim: E,
    /// The number of rows.
    pub rows: usize,
    /// Each block's share of a row.
    pub widths: Vec<usize>,
}

impl<E: Dimension + 'static> Layout<E> {
    /// Calls `f` per row of a block, with its place among the blocks' scalars and in the result.
    fn for_each_piece(&self, mut f: impl FnMut(std::ops::Range<usize>, std::ops::Range<usize>)) {
        let (row_len, mut column) = (self.widths.iter().sum::<usize>(), 0);
        for &width in self.widths.iter().filter(|&&width| width > 0) {
            for row in 0..self.rows {
                let (source, target) = (column * self.rows + row * width, row * row_len + column);
                f(source..source + width, target..target + width);
            }
            column += width;
        }
    }

    fn value<K: Blocks<Cell: Cell>, T: Real>(
        &self,
        blocks: &K::Ref<T>,
    ) -> Of<<K::Cell as Cell>::Array<E>, T> {
        let x = K::elements::<T>(blocks);
        if self.rows == 1 {
            return K::Cell::array(self.dim.clone(), x.into_vec());
        }
        let mut y = pool::take(x.len(), T::zero());
        self.for_each_piece(|source, target| y[target].copy_from_slice(&x[source]));
        K::Cell::array(self.dim.clone(), y)
    }
}

type CellOf<X> = <<X as Differentiable>::Form as Blocks>::Cell;

impl<T: Real, X: Differentiable<Scalar = T, Form: Blocks<Cell: Cell>>, E: Dimension + 'static>
    Rule1<X> for Cat<E>
{
    type Output = Of<<CellOf<X> as Cell>::Array<E>, T>;
    type Error = Infallible;

    __moves_elements!(Rule1(blocks: X));

    both_modes! {
        fn(self, blocks: X) { let layout = self.plan(X::Form::shape::<T>(&blocks), CellOf::<X>::WIDTH); }
        linear: |blocks| layout.value::<X::Form, T>(blocks),
        pull: |dy, dblocks| {
            let dy = Elements::<T>::of::<<CellOf<X> as Cell>::Array<E>>(dy);
            write_elements(dblocks, |dx, add| {
                layout.for_each_piece(|source, target| write_slice(&mut dx[source], add, &dy[target]))
            });
        },
    }
}
