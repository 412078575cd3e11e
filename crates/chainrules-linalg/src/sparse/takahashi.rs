//! The elements of Z = (L Lᵀ)⁻¹ in the places where L has one (Takahashi, Fagan and Chen, 1973).
//!
//! For a supernode with the columns C and the rows R below them, let U = L_RC L_CC⁻¹. Then Z_RC = −Z_RR U, and
//! Z_CC = L_CC⁻ᵀ L_CC⁻¹ − Uᵀ Z_RC. All of Z_RR is in later supernodes, so one pass backwards gives every block.

use chainrules_core::toolkit::{Pooled, blank, copy, elements_mut};
use chainrules_core::{Matrix, Real};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Ix2};

use super::cholesky::Analysis;
use crate::elimination::Triangle;
use crate::matrices::{build, product};

impl Analysis {
    /// Z, stored as `l` is.
    pub(super) fn inverse<T: Real>(&self, l: &[T]) -> Vec<T> {
        let (mut z, mut depths) = (vec![T::zero(); l.len()], Vec::new());
        let pooled = Pooled::<Matrix, T>::new;
        for node in self.supernodes().rev() {
            let (c, r, l) = (node.columns.len(), node.below.len(), &l[node.block()]);
            // In a chain every supernode is one short column, which takes less time than a call of a matrix product.
            if c == 1 {
                let (scale, own) = (l[0].recip(), node.start + 1);
                self.for_each_pair(node.below, &mut depths, |a, b, position| {
                    let element = z[position] * scale;
                    z[own + a] -= element * l[1 + b];
                    if a != b {
                        z[own + b] -= element * l[1 + a];
                    }
                });
                z[node.start] = scale * (scale - (0..r).map(|a| l[1 + a] * z[own + a]).sum::<T>());
                continue;
            }
            let mut z_rr = blank(Ix2(r, r));
            let square = elements_mut(&mut z_rr);
            self.for_each_pair(node.below, &mut depths, |a, b, position| {
                (square[b * r + a], square[a * r + b]) = (z[position], z[position])
            });
            // By rows, a block is its transpose.
            let (l_cc, l_cr) = ArrayView2::from_shape((c, c + r), l)
                .expect("it is the block")
                .split_at(Axis(1), c);
            let u = pooled(Triangle::Upper.solve(&l_cc, copy(&l_cr)));
            let identity = build((c, c), |i, j| T::from_constant(f64::from(i == j)));
            let w = pooled(Triangle::Upper.solve(&l_cc, identity));
            let uz = pooled(product(&u, &pooled(z_rr)));
            let block = ArrayViewMut2::from_shape((c, c + r), &mut z[node.block()])
                .expect("it is the block");
            let (mut z_cc, mut z_cr) = block.split_at(Axis(1), c);
            z_cr -= &*uz;
            z_cc += &*pooled(product(&w, &w.t()));
            z_cc += &*pooled(product(&uz, &u.t()));
        }
        z
    }
}
