//! Functions of several device arrays: concatenation, scatter-add and the matrix product.

use chainrules_arrays::engine::{Joins, Layout};
use chainrules_arrays::{Blocks, Cat};
use chainrules_core::*;
use ndarray::{Axis, Dimension, Ix1, Ix2};

use super::apply_on_device;
use super::fused::{Beside, Value};
use crate::device::{Gemm, GemmOperand, or_panic};
use crate::kernels::Window;
use crate::kernels::map::Map;
use crate::raw::{Precision, Raw};
use crate::{DeviceArray, DeviceIndices, DeviceReals, OnDevice};

impl Joins for DeviceReals {
    type Array<D: Dimension + 'static> = OnDevice<D>;

    fn join<K: Blocks<Cell = Self>, S: Real, E: Dimension + 'static>(
        rule: Cat<E>,
        blocks: At<K, S>,
    ) -> At<OnDevice<E>, S> {
        apply_on_device(Joined(rule), (blocks,))
    }
}

struct Joined<E>(Cat<E>);

/// Each block, with its shape as rows and its place in the result.
fn placed<'a, K: Blocks, T: Real, E>(
    layout: &Layout<E>,
    blocks: &'a mut Of<K, T>,
) -> Vec<(&'a mut Raw, [usize; 2], Window)> {
    let (row_len, mut column) = (layout.widths.iter().sum::<usize>(), 0);
    let place = |(block, &width): (&'a mut dyn std::any::Any, &usize)| {
        column += width;
        let window = Window {
            offset: column - width,
            strides: vec![row_len as isize, 1],
        };
        (
            block.downcast_mut().expect("each block is a device array"),
            [layout.rows, width],
            window,
        )
    };
    K::storages::<T>(blocks)
        .into_iter()
        .zip(&layout.widths)
        .map(place)
        .collect()
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Blocks>, E: Dimension + 'static> Rule1<X>
    for Joined<E>
{
    type Output = DeviceArray<T, E>;
    type Error = Infallible;

    fn rrule(
        self,
        blocks: Input<X>,
    ) -> Result<(Self::Output, impl Pullback1<Self::Output, X>), Infallible> {
        let layout = self.0.plan(X::Form::shape::<T>(&blocks), 1);
        let mut blocks = X::Form::copy::<T>(&blocks);
        let blocks = placed::<X::Form, T, E>(&layout, &mut blocks);
        let first = &blocks[0].0;
        let mut y = Raw::blank(&first.device, first.precision, layout.dim.slice());
        for (block, shape, window) in blocks {
            let rows = block.clone().reshaped(&shape);
            Map::over(&rows, &[&rows]).write(&mut y, &window, false);
        }
        let pullback = move |dy: &Self::Output, dblocks: Sink<X>| {
            dblocks.add_with(|dblocks| {
                for (dblock, shape, window) in placed::<X::Form, T, E>(&layout, dblocks) {
                    let share = dy.raw.part(&shape, window).reshaped(dblock.shape());
                    *dblock = dblock.plus(1.0, &share);
                }
            });
        };
        Ok((DeviceArray::new(y), pullback))
    }
}

pub(crate) struct ScatterAdd(pub(crate) Axis, pub(crate) DeviceIndices);

impl<T: Real, D: Dimension + 'static> Rule2<DeviceArray<T, D>, DeviceArray<T, D>> for ScatterAdd {
    type Output = DeviceArray<T, D>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Self::Output>,
        values: Input<Self::Output>,
    ) -> Result<
        (
            Self::Output,
            impl Pullback2<Self::Output, Self::Output, Self::Output>,
        ),
        Infallible,
    > {
        let (Self(axis, indices), mut y) = (self, x.clone());
        let selected = indices.selected("scatter_add", x.shape(), axis);
        if selected != values.shape() {
            panic!(
                "{}",
                Error::shape_mismatch("scatter_add", &selected[..], values.shape())
            );
        }
        indices.scatter_add(&mut y.raw, axis, &values.raw);
        Ok((
            y,
            move |dy: &Self::Output, dx: Sink<Self::Output>, dvalues: Sink<Self::Output>| {
                dx.add(Thunk(|| dy.clone()));
                dvalues.add(Thunk(|| DeviceArray::new(indices.gather(&dy.raw, axis))));
            },
        ))
    }
}

/// The dimension of a left factor that can multiply a right factor of dimension `Right` on a device.
#[diagnostic::on_unimplemented(
    message = "on a device `matmul` takes vectors and matrices, not `{Self}` and `{Right}`"
)]
pub trait Multiplies<Right>: Dimension + 'static {
    /// The form of the product.
    type Product: Beside;
}

macro_rules! multiplies {
    ($($Left:ident $Right:ident $Product:ty;)*) => {$(
        impl Multiplies<$Right> for $Left {
            type Product = $Product;
        }
    )*};
}
multiplies! {
    Ix1 Ix1 Point;
    Ix1 Ix2 OnDevice<Ix1>;
    Ix2 Ix1 OnDevice<Ix1>;
    Ix2 Ix2 OnDevice<Ix2>;
}

/// A matrix that is stored by rows, or its transpose.
#[derive(Clone, Copy)]
struct Oriented<'a>(&'a Raw, bool);

impl Oriented<'_> {
    fn dim(self) -> (usize, usize) {
        let Self(raw, transposed) = self;
        (
            raw.shape()[usize::from(transposed)],
            raw.shape()[usize::from(!transposed)],
        )
    }

    /// BLAS reads by columns, and so sees the transpose of what is stored.
    #[track_caller]
    fn for_blas(self) -> GemmOperand {
        GemmOperand {
            address: self.0.address(),
            leading: self.0.shape()[1],
            transposed: self.1,
        }
    }
}

#[allow(unsafe_code)]
#[track_caller]
fn product(a: Oriented, b: Oriented) -> Raw {
    let ((rows, inner), (other_inner, columns), device) = (a.dim(), b.dim(), &a.0.device);
    assert_eq!(inner, other_inner);
    device.check_same(&b.0.device);
    if [rows, inner, columns].contains(&0) {
        return a.0.zeros(&[rows, columns]);
    }
    let c = Raw::blank(device, a.0.precision, &[rows, columns]);
    // By columns, Cᵀ = Bᵀ Aᵀ.
    let gemm = Gemm {
        is_double: c.precision == Precision::Double,
        m: columns,
        n: rows,
        k: inner,
        a: b.for_blas(),
        b: a.for_blas(),
        c: c.address(),
    };
    // SAFETY: The sizes are those of the three arrays, of which the last is new.
    or_panic(unsafe { device.driver().multiply(gemm) });
    c
}

pub(crate) struct MatrixProduct;

impl<T: Real, D: Multiplies<E>, E: Dimension + 'static> Rule2<DeviceArray<T, D>, DeviceArray<T, E>>
    for MatrixProduct
{
    type Output = Of<D::Product, T>;
    type Error = Infallible;

    fn rrule(
        self,
        a: Input<DeviceArray<T, D>>,
        b: Input<DeviceArray<T, E>>,
    ) -> Result<
        (
            Self::Output,
            impl Pullback2<Self::Output, DeviceArray<T, D>, DeviceArray<T, E>>,
        ),
        Infallible,
    > {
        let (a, b) = (a.raw.clone(), b.raw.clone());
        let (&inner, rows) = a.shape().split_last().expect("a factor has an axis");
        let (&other_inner, columns) = b.shape().split_first().expect("a factor has an axis");
        if inner != other_inner {
            panic!("{}", Error::shape_mismatch("matmul", a.shape(), b.shape()));
        }
        let (m, n) = (rows.iter().product(), columns.iter().product());
        let left = a.clone().reshaped(&[m, inner]);
        let right = b.clone().reshaped(&[inner, n]);
        let y = product(Oriented(&left, false), Oriented(&right, false));
        let y = y.reshaped(&[rows, columns].concat());

        let pullback = move |dy: &Self::Output, da: Sink<_>, db: Sink<_>| match D::Product::value::<T>(
            engine::borrow::<D::Product, T>(dy),
        ) {
            Value::Scalar(dy) => {
                add_as(&a, da, || b.times(dy));
                add_as(&b, db, || a.times(dy));
            }
            Value::Array(dy) => {
                let dy = Oriented(&dy.reshaped(&[m, n]), false);
                add_as(&a, da, || product(dy, Oriented(&right, true)));
                add_as(&b, db, || product(Oriented(&left, true), dy));
            }
        };
        Ok((D::Product::typed::<T>(Value::Array(y)), pullback))
    }
}

/// Adds a cotangent in the shape of `x`, which is computed only if it is wanted.
fn add_as<T: Real, D: Dimension + 'static>(
    x: &Raw,
    dx: Sink<DeviceArray<T, D>>,
    cotangent: impl FnOnce() -> Raw,
) {
    dx.add(Thunk(|| DeviceArray::new(cotangent().reshaped(x.shape()))));
}
