//! The Cholesky factorisation P A Pᵀ = L Lᵀ, by faer, and where it stores the elements of L.

use std::ops::Range;

use chainrules_core::{Breakdown, Real};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::LltError;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::{Conj, MatMut, Par, Side};

use super::NO_MEMORY;
use super::layout::Layout;
use super::rank::check_rank;

/// Columns of L that have the same rows below them. They are stored whole from their first row on, one after another.
pub(super) struct Supernode<'a> {
    pub(super) columns: Range<usize>,
    pub(super) below: &'a [usize],
    pub(super) start: usize,
}

impl Supernode<'_> {
    pub(super) fn height(&self) -> usize {
        self.columns.len() + self.below.len()
    }

    /// The positions of its elements.
    pub(super) fn block(&self) -> Range<usize> {
        self.start..self.start + self.columns.len() * self.height()
    }

    /// The position of the top of one of its columns.
    fn top(&self, column: usize) -> usize {
        self.start + (column - self.columns.start) * self.height()
    }

    /// How far one of its rows is from the top.
    fn depth(&self, row: usize) -> usize {
        match row < self.columns.end {
            true => row - self.columns.start,
            false => self.columns.len() + self.below.partition_point(|&other| other < row),
        }
    }
}

pub(super) struct Analysis {
    symbolic: SymbolicCholesky<usize>,
    /// The supernode of each column.
    owners: Vec<usize>,
    /// The position in L of each entry of A, or of its mirror image.
    pub(super) of_entries: Vec<usize>,
    /// That of each element of A's diagonal.
    pub(super) of_diagonal: Vec<usize>,
}

impl Analysis {
    /// That of a layout which is symmetric and not empty.
    pub(super) fn of(layout: &Layout) -> &Self {
        layout.cholesky.get_or_init(|| {
            let symbolic = factorize_symbolic_cholesky(
                layout.transpose.as_ref(),
                Side::Lower,
                SymmetricOrdering::Amd,
                Default::default(),
            );
            let mut this = Self {
                symbolic: symbolic.expect(NO_MEMORY),
                owners: Vec::new(),
                of_entries: Vec::new(),
                of_diagonal: Vec::new(),
            };
            this.owners = this
                .supernodes()
                .enumerate()
                .flat_map(|(s, node)| node.columns.map(move |_| s))
                .collect();
            let position = |(i, j): (usize, usize)| {
                let (i, j) = (this.order().1[i], this.order().1[j]);
                let node = this.supernode(this.owners[i.min(j)]);
                node.top(i.min(j)) + node.depth(i.max(j))
            };
            let of_diagonal = (0..layout.dim.0).map(|i| position((i, i))).collect();
            Self {
                of_entries: layout.places.iter().copied().map(position).collect(),
                of_diagonal,
                ..this
            }
        })
    }

    /// The row of A for each of L, and the other way round.
    fn order(&self) -> (&[usize], &[usize]) {
        self.symbolic
            .perm()
            .expect("an ordering was asked for")
            .arrays()
    }

    pub(super) fn len(&self) -> usize {
        self.symbolic.len_val()
    }

    fn supernode(&self, s: usize) -> Supernode<'_> {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(l) => {
                let (start, end) = (l.col_ptr()[s], l.col_ptr()[s + 1]);
                Supernode {
                    columns: s..s + 1,
                    below: &l.row_idx()[start + 1..end],
                    start,
                }
            }
            SymbolicCholeskyRaw::Supernodal(l) => Supernode {
                columns: l.supernode_begin()[s]..l.supernode_end()[s],
                below: l.supernode(s).pattern(),
                start: l.col_ptr_for_val()[s],
            },
        }
    }

    pub(super) fn supernodes(&self) -> impl DoubleEndedIterator<Item = Supernode<'_>> {
        let count = match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(l) => l.ncols(),
            SymbolicCholeskyRaw::Supernodal(l) => l.n_supernodes(),
        };
        (0..count).map(|s| self.supernode(s))
    }

    /// Shows `visit` each pair a ≥ b of indices into the rows `below` a supernode, and the position of that element, which L always has.
    #[inline]
    pub(super) fn for_each_pair(
        &self,
        below: &[usize],
        depths: &mut Vec<usize>,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        let mut first = 0;
        while let Some(&column) = below.get(first) {
            let owner = self.supernode(self.owners[column]);
            let end = below.partition_point(|&row| row < owner.columns.end);
            depths.clear();
            depths.extend(below[first..].iter().map(|&row| owner.depth(row)));
            for b in first..end {
                let top = owner.top(below[b]);
                (b..below.len())
                    .zip(&depths[b - first..])
                    .for_each(|(a, depth)| visit(a, b, top + depth));
            }
            first = end;
        }
    }

    /// The elements of L, for symmetric entries `a`.
    pub(super) fn factorize(&self, layout: &Layout, a: &[f64]) -> Result<Vec<f64>, Breakdown> {
        let mut l = vec![0.0; self.len()];
        let mut scratch = MemBuffer::new(
            self.symbolic
                .factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default()),
        );
        let matrix = SparseColMatRef::new(layout.transpose.as_ref(), a);
        if let Err(LltError::NonPositivePivot { index }) = self.symbolic.factorize_numeric_llt(
            &mut l,
            matrix,
            Side::Lower,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        ) {
            // Only for single columns does faer count from 1.
            let from_one = matches!(self.symbolic.raw(), SymbolicCholeskyRaw::Simplicial(_));
            return Err(Breakdown::NotPositiveDefinite {
                pivot: self.order().0[index - usize::from(from_one)],
            });
        }
        // The rounding errors of all rows can meet in the last pivot of a singular matrix.
        let rounding = 1e3 * layout.dim.0 as f64 * f64::EPSILON;
        let is_doubtful = |(&(i, j), a): (&(usize, usize), &f64)| {
            i == j && l[self.of_diagonal[i]].powi(2) <= rounding * a
        };
        if layout.places.iter().zip(a).any(is_doubtful) {
            check_rank(layout, a, |b| self.solve(&l, b))?;
        }
        Ok(l)
    }

    /// The same by plain loops, for a matrix that has passed that and whose entries carry derivatives.
    pub(super) fn factorize_by_loops<T: Real>(&self, a: &[T]) -> Vec<T> {
        let (mut l, mut depths) = (vec![T::zero(); self.len()], Vec::new());
        for (&position, &a) in self.of_entries.iter().zip(a) {
            l[position] = a;
        }
        for node in self.supernodes() {
            let (width, height) = (node.columns.len(), node.height());
            let (block, later) = l[node.start..].split_at_mut(node.block().len());
            for j in 0..width {
                let (column, rest) = block[j * height..].split_at_mut(height);
                let root = column[j].sqrt();
                column[j..].iter_mut().for_each(|x| *x /= root);
                for (k, other) in (j + 1..).zip(rest.chunks_exact_mut(height)) {
                    (k..height).for_each(|i| other[i] -= column[i] * column[k]);
                }
            }
            self.for_each_pair(node.below, &mut depths, |a, b, position| {
                let terms = block
                    .chunks_exact(height)
                    .map(|column| column[width + a] * column[width + b]);
                later[position - node.block().end] -= terms.sum::<T>();
            });
        }
        l
    }

    /// Replaces `b`, a matrix by rows, by A⁻¹ b.
    pub(super) fn solve(&self, l: &[f64], b: &mut [f64]) {
        let (n, k) = (self.owners.len(), b.len() / self.owners.len());
        let mut scratch = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(k, Par::Seq));
        let b = MatMut::from_row_major_slice_mut(b, n, k);
        let stack = MemStack::new(&mut scratch);
        LltRef::new(&self.symbolic, l).solve_in_place_with_conj(Conj::No, b, Par::Seq, stack);
    }

    /// Pᵀ L⁻ᵀ z, which has the covariance A⁻¹ if z has the identity.
    pub(super) fn correlated(&self, l: &[f64], mut z: Vec<f64>) -> Vec<f64> {
        for node in self.supernodes().rev() {
            for j in node.columns.clone().rev() {
                let column = &l[node.top(j) + node.depth(j)..];
                let rows = (j + 1..node.columns.end).chain(node.below.iter().copied());
                let known: f64 = rows.zip(&column[1..]).map(|(i, l)| l * z[i]).sum();
                z[j] = (z[j] - known) / column[0];
            }
        }
        self.order().1.iter().map(|&j| z[j]).collect()
    }
}
