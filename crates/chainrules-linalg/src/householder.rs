//! The QR factorisation, from faer's reflections. faer's own drops a column that nearly depends on the earlier ones, and
//! does not pivot the rows, without which a large row swamps the small ones (Powell and Reid, 1969).

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::householder::*;
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::perm::{swap_cols_idx, swap_rows_idx};
use faer::{Conj, Mat, MatRef, Par};

/// The columns `columns` of a matrix are Q R, and Q is thin.
pub(crate) struct Qr {
    pub(crate) q: Mat<f64>,
    pub(crate) r: Mat<f64>,
    pub(crate) columns: Vec<usize>,
}

fn position_of_largest(range: Range<usize>, size: impl Fn(usize) -> f64) -> usize {
    let first = (range.start, 0.0);
    let larger = |best: (usize, f64), next: (usize, f64)| if next.1 > best.1 { next } else { best };
    range.map(|i| (i, size(i))).fold(first, larger).0
}

/// Applies the reflections that are stored in the columns `block` of `a` to its later columns before `end`.
fn reflect(
    a: &mut Mat<f64>,
    block: Range<usize>,
    factor: MatRef<f64>,
    end: usize,
    stack: &mut MemStack,
) {
    let (basis, rest) = a
        .get_mut(block.start.., block.start..end)
        .split_at_col_mut(block.len());
    apply_block_householder_transpose_on_the_left_in_place_with_conj(
        basis.as_ref(),
        factor,
        Conj::No,
        rest,
        Par::Seq,
        stack,
    );
}

impl Qr {
    pub(crate) fn new(a: MatRef<f64>, pivots_columns: bool) -> Self {
        let (mut a, (m, n)) = (a.to_owned(), a.shape());
        let size = m.min(n);
        let width = if pivots_columns {
            1
        } else {
            recommended_block_size::<f64>(m, n)
        };
        let (mut rows, mut columns) = (Vec::from_iter(0..m), Vec::from_iter(0..n));
        let mut factors = Mat::zeros(width, size);
        let mut scratch = MemBuffer::new(
            apply_block_householder_on_the_left_in_place_scratch::<f64>(m, width, n),
        );
        let stack = MemStack::new(&mut scratch);
        for start in (0..size).step_by(width) {
            let end = size.min(start + width);
            for k in start..end {
                if pivots_columns {
                    let longest = position_of_largest(k..n, |j| a.get(k.., j).norm_l2());
                    swap_cols_idx(a.as_mut(), k, longest);
                    columns.swap(k, longest);
                }
                let largest = position_of_largest(k..m, |i| a[(i, k)].abs());
                swap_rows_idx(a.as_mut(), k, largest);
                rows.swap(k, largest);
                let (mut head, tail) = a.get_mut(k.., k).split_at_row_mut(1);
                factors[(k - start, k)] = make_householder_in_place(&mut head[0], tail).tau;
                let factor = factors.submatrix(k - start, k, 1, 1);
                reflect(&mut a, k..k + 1, factor, end, stack);
            }
            let len = end - start;
            upgrade_householder_factor(
                factors.get_mut(..len, start..end),
                a.get(start.., start..end),
                len,
                1,
                Par::Seq,
            );
            reflect(&mut a, start..end, factors.get(..len, start..end), n, stack);
        }
        let (mut pivoted, mut q) = (Mat::identity(m, size), Mat::zeros(m, size));
        apply_block_householder_sequence_on_the_left_in_place_with_conj(
            a.get(.., ..size),
            factors.as_ref(),
            Conj::No,
            pivoted.as_mut(),
            Par::Seq,
            stack,
        );
        for (place, &row) in rows.iter().enumerate() {
            q.row_mut(row).copy_from(pivoted.row(place));
        }
        Self {
            q,
            r: Mat::from_fn(size, n, |i, j| if i <= j { a[(i, j)] } else { 0.0 }),
            columns,
        }
    }
}
