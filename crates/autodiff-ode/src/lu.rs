//! The factorisation of a matrix that is given by its entries.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::{Argsort, Pair, SparseColMat, SymbolicSparseColMat};
use faer::{Conj, MatMut, Par};

/// A row, a column and a value. Entries in one place add up.
pub(crate) type Entry = (usize, usize, f64);

/// A matrix up to this order is held dense.
pub(crate) const MOST_DENSE: usize = 32;

/// The work that a sparse pattern needs only once.
struct Analysis {
    places: Vec<Pair<usize, usize>>,
    pattern: SymbolicSparseColMat<usize>,
    order: Argsort<usize>,
    symbolic: SymbolicLu<usize>,
}

#[derive(Default)]
pub(crate) struct Lu {
    n: usize,
    /// L and U by rows, with the reciprocals of the pivots on the diagonal, and the row that each was exchanged with.
    dense: (Vec<f64>, Vec<usize>),
    analysis: Option<Analysis>,
    sparse: Option<NumericLu<usize, f64>>,
    is_regular: bool,
}

impl Lu {
    pub(crate) fn factorize(&mut self, n: usize, entries: impl Iterator<Item = Entry>) {
        self.n = n;
        self.is_regular = if n <= MOST_DENSE {
            self.eliminate(entries)
        } else {
            self.factorize_sparse(entries).is_some()
        };
    }

    /// Replaces `b`, a matrix by rows, by the solution. That is not finite if the matrix is singular.
    pub(crate) fn solve(&self, b: &mut [f64]) {
        let (n, k) = (self.n, b.len() / self.n);
        match (&self.analysis, &self.sparse) {
            _ if k == 0 => {}
            _ if !self.is_regular => b.fill(f64::NAN),
            (Some(Analysis { symbolic, .. }), Some(numeric)) => {
                let lu = LuRef::new_unchecked(symbolic, numeric);
                let b = MatMut::from_row_major_slice_mut(b, n, k);
                let mut buffer =
                    MemBuffer::new(symbolic.solve_in_place_scratch::<f64>(k, Par::Seq));
                lu.solve_in_place_with_conj(Conj::No, b, Par::Seq, MemStack::new(&mut buffer));
            }
            _ if k == 1 => self.substitute(b, 1),
            _ => self.substitute(b, k),
        }
    }

    // At these sizes, the overhead of a call to faer is several times the work.
    fn eliminate(&mut self, entries: impl Iterator<Item = Entry>) -> bool {
        let (n, (a, exchanges)) = (self.n, &mut self.dense);
        a.clear();
        a.resize(n * n, 0.0);
        entries.for_each(|(i, j, value)| a[i * n + j] += value);
        exchanges.clear();
        for j in 0..n {
            let size = |i: usize| a[i * n + j].abs();
            let largest = (j..n).fold(j, |best, i| if size(i) > size(best) { i } else { best });
            exchanges.push(largest);
            (0..n).for_each(|column| a.swap(j * n + column, largest * n + column));
            let (pivot_row, below) = a[j * n..].split_at_mut(n);
            pivot_row[j] = pivot_row[j].recip();
            if !pivot_row[j].is_finite() {
                return false;
            }
            for row in below.chunks_exact_mut(n).filter(|row| row[j] != 0.0) {
                row[j] *= pivot_row[j];
                (j + 1..n).for_each(|column| row[column] -= row[j] * pivot_row[column]);
            }
        }
        true
    }

    #[inline(always)]
    fn substitute(&self, b: &mut [f64], k: usize) {
        let (n, (a, exchanges)) = (self.n, &self.dense);
        let subtract = |row: &mut [f64], factors: &[f64], others: &[f64]| {
            let pairs = factors.iter().zip(others.chunks_exact(k));
            for (&factor, other) in pairs.filter(|pair| *pair.0 != 0.0) {
                row.iter_mut()
                    .zip(other)
                    .for_each(|(x, other)| *x -= factor * other);
            }
        };
        for (i, &other) in exchanges.iter().enumerate() {
            if i != other {
                (0..k).for_each(|column| b.swap(i * k + column, other * k + column));
            }
        }
        for i in 1..n {
            let (above, rest) = b.split_at_mut(i * k);
            subtract(&mut rest[..k], &a[i * n..][..i], above);
        }
        for i in (0..n).rev() {
            let (row, below) = b[i * k..].split_at_mut(k);
            subtract(row, &a[i * n..][i + 1..n], below);
            row.iter_mut().for_each(|x| *x *= a[i * n + i]);
        }
    }

    fn factorize_sparse(&mut self, entries: impl Iterator<Item = Entry>) -> Option<()> {
        let (places, values): (Vec<_>, Vec<_>) = entries
            .map(|(i, j, value)| (Pair::new(i, j), value))
            .unzip();
        let is_same = |known: &Analysis| known.places == places;
        if !self.analysis.as_ref().is_some_and(is_same) {
            let (pattern, order) =
                SymbolicSparseColMat::try_new_from_indices(self.n, self.n, &places).ok()?;
            let symbolic = factorize_symbolic_lu(pattern.as_ref(), Default::default()).ok()?;
            self.analysis = Some(Analysis {
                places,
                pattern,
                order,
                symbolic,
            });
        }
        let known = self.analysis.as_ref()?;
        let numeric = self.sparse.get_or_insert_with(NumericLu::new);
        let matrix =
            SparseColMat::new_from_argsort(known.pattern.clone(), &known.order, &values).ok()?;
        let (symbolic, params) = (&known.symbolic, Default::default);
        let size = symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, params());
        let mut buffer = MemBuffer::new(size);
        let stack = MemStack::new(&mut buffer);
        symbolic
            .factorize_numeric_lu(numeric, matrix.as_ref(), Par::Seq, stack, params())
            .ok()
            .map(drop)
    }
}
