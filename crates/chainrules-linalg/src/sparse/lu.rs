//! The LU factorisation. faer gets the transpose, so its pivots do not depend on the units of the rows.

use chainrules_core::Breakdown;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::LuError;
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::{Conj, MatMut, Par};

use super::NO_MEMORY;
use super::layout::Layout;
use super::rank::check_rank;

pub(super) type Analysis = SymbolicLu<usize>;

pub(super) struct Lu(NumericLu<usize, f64>);

fn analysis(layout: &Layout) -> &Analysis {
    layout.lu.get_or_init(|| {
        factorize_symbolic_lu(layout.transpose.as_ref(), Default::default()).expect(NO_MEMORY)
    })
}

impl Lu {
    pub(super) fn new(layout: &Layout, a: &[f64]) -> Result<Self, Breakdown> {
        let (symbolic, mut numeric) = (analysis(layout), NumericLu::new());
        let mut scratch = MemBuffer::new(
            symbolic.factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default()),
        );
        let transpose = SparseColMatRef::new(layout.transpose.as_ref(), a);
        let (stack, options) = (MemStack::new(&mut scratch), Default::default());
        match symbolic.factorize_numeric_lu(&mut numeric, transpose, Par::Seq, stack, options) {
            // faer neither shows its pivots nor minds one of 0.
            Ok(_) => {
                let lu = Self(numeric);
                check_rank(layout, a, |b| lu.solve(layout, b, false)).map(|()| lu)
            }
            Err(LuError::SymbolicSingular { .. }) => Err(Breakdown::RankDeficient),
            Err(LuError::Generic(_)) => panic!("{NO_MEMORY}"),
        }
    }

    /// Replaces `b`, a matrix by rows, by A⁻¹ b, or by A⁻ᵀ b if it `transposes`.
    pub(super) fn solve(&self, layout: &Layout, b: &mut [f64], transposes: bool) {
        let (symbolic, k) = (analysis(layout), b.len() / layout.dim.0);
        let lu = LuRef::new_unchecked(symbolic, &self.0);
        let b = MatMut::from_row_major_slice_mut(b, layout.dim.0, k);
        let mut scratch = MemBuffer::new(symbolic.solve_in_place_scratch::<f64>(k, Par::Seq));
        let stack = MemStack::new(&mut scratch);
        match transposes {
            true => lu.solve_in_place_with_conj(Conj::No, b, Par::Seq, stack),
            false => lu.solve_transpose_in_place_with_conj(Conj::No, b, Par::Seq, stack),
        }
    }
}
