//! The product of a sparse matrix and a dense one.

use std::sync::Arc;

use chainrules_core::toolkit::{add_in_double_precision, blank, elements, elements_mut};
use chainrules_core::*;
use ndarray::{Array, Array1, ArrayRef, Dimension};

use super::layout::Layout;
use crate::solve::{RightHandSide, width};
use crate::unrolled::{Described, Description};

impl Layout {
    /// Adds A x to `y`, or Aᵀ x if it `transposes`, where A has the entries `a`.
    pub(super) fn add_product<T: Real, D: Dimension + 'static>(
        &self,
        y: &mut Array<T, D>,
        (a, transposes): (&[T], bool),
        x: &ArrayRef<T, D>,
        times: impl Fn(T::Wide, T::Wide) -> T::Wide,
    ) {
        let (k, x, columns) = (width(x), elements(x), self.transpose.row_idx());
        add_in_double_precision(elements_mut(y), |y| {
            for i in 0..self.dim.0 {
                for (&a, &j) in a[self.row(i)].iter().zip(&columns[self.row(i)]) {
                    let (to, from) = if transposes { (j, i) } else { (i, j) };
                    (0..k).for_each(|c| y[to * k + c] += times(a.widen(), x[from * k + c].widen()));
                }
            }
        });
    }

    /// The entries of u vᵀ.
    pub(super) fn outer<T: Real, D: Dimension>(
        &self,
        u: &ArrayRef<T, D>,
        v: &ArrayRef<T, D>,
    ) -> Array1<T> {
        let (k, u, v) = (width(u), elements(u), elements(v));
        let mut entries = blank(ndarray::Ix1(self.places.len()));
        for (entry, &(i, j)) in elements_mut(&mut entries).iter_mut().zip(&self.places) {
            let terms = (0..k).map(|c| u[i * k + c].widen().strong_mul(v[j * k + c].widen()));
            *entry = T::narrow(terms.sum());
        }
        entries
    }
}

/// Its arguments are the entries and the dense factor.
#[derive(Clone)]
pub(super) struct Product(pub(super) Arc<Layout>);

impl<T: Real, D: RightHandSide> Rule2<Array1<T>, Array<T, D>> for Product {
    type Output = Array<T, D>;
    type Error = Infallible;

    both_modes! {
        fn(self, a: Array1<T>, x: Array<T, D>) {
            let (layout, mut dim) = (self.0, x.raw_dim());
            dim[0] = layout.dim.0;
            toolkit::allocatable::<T>(dim.slice());
        }
        value: {
            let mut y = Array::zeros(dim.clone());
            layout.add_product(&mut y, (&elements(&a), false), &x, |a, x| a * x);
            y
        },
        push: |da, dx| {
            let mut dy = Array::zeros(dim.clone());
            for (a, x) in [da.map(|da| (&**da, &*x)), dx.map(|dx| (&*a, &**dx))].into_iter().flatten() {
                layout.add_product(&mut dy, (&elements(a), false), x, Real::strong_mul);
            }
            dy
        },
        keep: { let (a, x) = (a.keep_for(&x), x.keep_for(&a)); },
        pull: |dy, da, dx| {
            if let Some(x) = &x {
                da.add(layout.outer(dy, x));
            }
            if let Some(a) = &a {
                dx.add_with(|dx| layout.add_product(dx, (&elements(a), true), dy, Real::strong_mul));
            }
        },
    }

    /// As single products, so that the trace knows which elements depend on which.
    fn describe_to_trace(
        &self,
        a: &Described<Array1<T>>,
        x: &Described<Array<T, D>>,
    ) -> Option<Description> {
        let (k, places) = (width(&x.input), &self.0.places);
        if places.is_empty() || k == 0 {
            return Replay::<(Array1<T>, Array<T, D>)>::new(self.clone()).described(a, x);
        }
        let terms = || {
            places
                .iter()
                .flat_map(|&(i, j)| (0..k).map(move |c| (i * k + c, j * k + c)))
        };
        let entries = a
            .elements()
            .pick((0..places.len() * k).map(|term| term / k));
        let products = entries * x.elements().pick(terms().map(|term| term.1));
        let targets = Vec::from_iter(terms().map(|term| term.0));
        Some(products.scatter(&targets, self.0.dim.0 * k).into())
    }
}
