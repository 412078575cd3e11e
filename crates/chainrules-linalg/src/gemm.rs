//! The one matrix product that every rule goes through.

use chainrules_core::toolkit::{
    Buffer, Elements, into_scalars, is_plain, scalars_as, scalars_as_mut,
};
use chainrules_core::{Primitive, Real, apply};
use chainrules_math::Element;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::ArrayView2;

use crate::{MatrixProduct, gemv};

/// Sets the row-major `out` to a b, or adds that if `add`.
pub(crate) fn multiply<T: Real>(out: &mut [T], add: bool, a: ArrayView2<T>, b: ArrayView2<T>) {
    if const { !is_plain::<T>() } {
        // One level down the same rule applies, and at the bottom it meets the fast kernels.
        let product = into_scalars(apply(MatrixProduct, (a, b)));
        out.iter_mut()
            .zip(&product)
            .for_each(|(out, &y)| *out = if add { *out + y } else { y });
    } else {
        let (a, b) = (Stored::new(a), Stored::new(b));
        if let Some(out) = scalars_as_mut(out) {
            multiply_f64(out, add, a.packed(), b.packed());
        } else if let Some(out) = scalars_as_mut(out) {
            multiply_f32(out, add, a.packed(), b.packed());
        }
    }
}

/// A matrix whose scalars are in one slice, by rows or by columns.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a, P> {
    pub(crate) elements: &'a [P],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) by_rows: bool,
}

impl<'a, P> Packed<'a, P> {
    pub(crate) fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            by_rows: !self.by_rows,
            ..self
        }
    }

    pub(crate) fn faer(self) -> MatRef<'a, P> {
        match self.by_rows {
            true => MatRef::from_row_major_slice(self.elements, self.rows, self.columns),
            false => MatRef::from_column_major_slice(self.elements, self.rows, self.columns),
        }
    }
}

impl<P: Element> Packed<'_, P> {
    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> f64 {
        self.elements[if self.by_rows {
            row * self.columns + column
        } else {
            column * self.rows + row
        }]
        .into()
    }
}

/// Up to this many multiplications are done before a kernel could be chosen for them.
const DIRECT: usize = 27;

/// The storage behind a [`Packed`]. Only a matrix that is contiguous in neither order is copied.
pub(crate) struct Stored<'a, T: Real> {
    elements: Elements<'a, T>,
    dim: (usize, usize),
    by_rows: bool,
}

impl<'a, T: Real> Stored<'a, T> {
    pub(crate) fn new(matrix: ArrayView2<'a, T>) -> Self {
        let by_rows = matrix.is_standard_layout() || !matrix.t().is_standard_layout();
        let elements = Elements::of_view(if by_rows {
            matrix
        } else {
            matrix.reversed_axes()
        });
        Self {
            elements,
            dim: matrix.dim(),
            by_rows,
        }
    }

    pub(crate) fn packed<P: Primitive>(&self) -> Packed<'_, P> {
        Packed {
            elements: scalars_as(&self.elements).expect("the caller has matched the precision"),
            rows: self.dim.0,
            columns: self.dim.1,
            by_rows: self.by_rows,
        }
    }
}

// Not generic, so that faer and the kernels are compiled here and not in each user's crate.

fn multiply_f64(out: &mut [f64], add: bool, a: Packed<f64>, b: Packed<f64>) {
    multiply_floats(out, add, a, b);
}

fn multiply_f32(out: &mut [f32], add: bool, a: Packed<f32>, b: Packed<f32>) {
    multiply_floats(out, add, a, b);
}

fn multiply_floats<P: Element + ComplexField>(
    out: &mut [P],
    add: bool,
    a: Packed<P>,
    b: Packed<P>,
) {
    if out.is_empty() || a.columns == 0 {
        if !add {
            out.fill(P::nearest(0.0));
        }
    } else if out.len() * a.columns <= DIRECT {
        for (i, row) in out.chunks_exact_mut(b.columns).enumerate() {
            for (j, out) in row.iter_mut().enumerate() {
                let sum: f64 = (0..a.columns).map(|k| a.at(i, k) * b.at(k, j)).sum();
                gemv::write(out, add, sum);
            }
        }
    } else if b.columns == 1 {
        gemv::multiply(out, add, a, b.elements);
    } else if a.rows == 1 {
        gemv::multiply(out, add, b.transposed(), a.elements);
    } else if !a.by_rows && b.columns >= WORTH_TRANSPOSING {
        let a = Packed {
            elements: &by_rows(a),
            by_rows: true,
            ..a
        };
        multiply_floats(out, add, a, b);
    } else {
        let out = MatMut::from_row_major_slice_mut(out, a.rows, b.columns);
        let accumulate = if add { Accum::Add } else { Accum::Replace };
        let one = P::nearest(1.0);
        faer::linalg::matmul::matmul(out, accumulate, a.faer(), b.faer(), one, Par::Seq);
    }
}

/// faer reads the left factor where it lies, which by columns can take twice as long. From this many columns
/// of the product on, a copy costs little beside that.
const WORTH_TRANSPOSING: usize = 128;

/// The elements of a matrix that is stored by columns.
#[inline(never)]
fn by_rows<P: Element>(a: Packed<P>) -> Buffer<P> {
    const TILE: usize = 64;
    let mut rows = Buffer::blank(a.elements.len(), P::nearest(0.0));
    // Going through a tile makes every access to the matrices contiguous.
    let mut tile = [[P::nearest(0.0); TILE]; TILE];
    for top in (0..a.rows).step_by(TILE) {
        for left in (0..a.columns).step_by(TILE) {
            let (height, width) = (TILE.min(a.rows - top), TILE.min(a.columns - left));
            for j in 0..width {
                let column = &a.elements[(left + j) * a.rows + top..][..height];
                (0..height).for_each(|i| tile[i][j] = column[i]);
            }
            for i in 0..height {
                rows[(top + i) * a.columns + left..][..width].copy_from_slice(&tile[i][..width]);
            }
        }
    }
    rows
}
