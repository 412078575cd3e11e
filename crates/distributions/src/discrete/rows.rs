//! What the families with a vector parameter share.

use std::rc::Rc;

use chainrules_core::toolkit::{Elements, dim_of};
use chainrules_core::*;
use measure_base::engine::{is_one, plain_if, require_each};
use ndarray::Dimension;

use crate::family::{BELOW_INFINITY, Double, PROBABILITY};
use crate::lookup::Pick;
use crate::query::{Column, is_finite};

/// The form of a parameter that is a vector, or a matrix with that vector for each observation as a row.
#[diagnostic::on_unimplemented(
    message = "this parameter is a vector, or a matrix with a row per observation"
)]
pub trait Rows: Container<Dim: ndarray::RemoveAxis> {
    /// The form that has an element per row.
    type Each: Container;
}

impl Rows for Vector {
    type Each = Point;
}

impl Rows for Matrix {
    type Each = Vector;
}

/// The numbers of rows and of columns.
pub(crate) fn extent(rows: &impl Argument<Form: Rows>) -> (usize, usize) {
    match *dim_of(rows).slice() {
        [rows, columns] => (rows, columns),
        ref only => (1, only[0]),
    }
}

/// If `S` is a plain float, derivatives are left behind.
pub(crate) fn split<S: Real>(rows: &impl Argument<Form: Rows>) -> Vec<Rc<[S::Wide]>> {
    let ((count, len), scalars) = (extent(rows), Column::of::<S, _>(rows, dim_of(rows).slice()));
    (0..count)
        .map(|i| (0..len).map(|j| scalars.get(i * len + j)).collect())
        .collect()
}

/// Checks that a summary of each row passes `test`. `names` are the function, the summary and the requirement.
#[track_caller]
fn require_rows<A: Argument<Form: Rows>>(
    names: [&'static str; 3],
    rows: &A,
    summary: impl Fn(&[f64]) -> f64 + Copy + Send + Sync + 'static,
    test: impl Fn(f64) -> bool + Copy + Send + Sync + 'static,
) -> Result<(), Error> {
    let ((count, len), dim) = (extent(rows), dim_of(rows));
    let values = plain_if(rows, len, move |row| test(summary(row)));
    let values = Elements::<f64>::of::<A::Form>(&values);
    let summaries = Vec::from_iter((0..count).map(|i| summary(&values[i * len..][..len])));
    require_each(names, (&summaries, &dim.slice()[..dim.ndim() - 1]), test)
}

/// Checks that each row is a probability vector. `names` are the function, the parameter and its sum.
#[track_caller]
pub(crate) fn check_probabilities(
    [function, parameter, sum]: [&'static str; 3],
    rows: &impl Argument<Form: Rows>,
) -> Result<(), Error> {
    PROBABILITY.check(function, parameter, rows)?;
    require_rows([function, sum, "1"], rows, |row| row.iter().sum(), is_one)
}

/// Checks that the softmax of each row is one.
#[track_caller]
pub(crate) fn check_logits(
    function: &'static str,
    rows: &impl Argument<Form: Rows>,
) -> Result<(), Error> {
    // Finite logits need no look at their rows.
    if extent(rows).1 > 0 && is_finite(rows) {
        return Ok(());
    }
    BELOW_INFINITY.check(function, "logits", rows)?;
    let greatest = |row: &[f64]| row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    require_rows(
        [function, "the greatest of the logits", "finite"],
        rows,
        greatest,
        f64::is_finite,
    )
}

/// The entry for the category `k`, among `count` that start at `first`.
pub(super) fn pick(k: f64, first: usize, count: usize) -> Pick {
    match k < count as f64 && f64::from(k as u32) == k {
        true => Pick::Entry(first + k as u32 as usize),
        false => Pick::outside(k.is_nan()),
    }
}

/// The bounds of a law on this many categories.
pub(super) fn categories<T: Double>(count: usize) -> (T, T) {
    (T::zero(), T::of(count as f64 - 1.0))
}

/// The moments of categories with these probabilities.
pub(super) fn category_moments<T: Double>(masses: impl Iterator<Item = T>) -> (T, T) {
    crate::quadrature::weighted_moments(&Vec::from_iter(
        (0_u32..).map(|k| T::of(k.into())).zip(masses),
    ))
}

/// Implements `Univariate` for a family whose one parameter has [`Rows`]. `$Row` is the law of one row.
macro_rules! by_rows {
    ($Family:ident.$parameter:ident as $Row:ident $(, $($densities:tt)*)?) => {
        impl<P> $crate::law::Kind for $Family<P> {
            fn on_integers(&self) -> bool {
                true
            }
        }

        impl<T> $crate::law::Kind for $Row<T> {
            fn on_integers(&self) -> bool {
                true
            }
        }

        impl<P: Argument<Form: Rows> + Clone> $crate::Univariate for $Family<P> {
            const NAME: &'static str = stringify!($Family);
            type Law<T: Double> = $Row<T>;
            type Scale = $crate::scores::Logit;

            fn dim(&self) -> <Self::Variate as Arranged>::Dim {
                let dim = toolkit::dim_of(&self.$parameter);
                measure_base::engine::dim_of_shape(&dim.slice()[..dim.ndim() - 1].into())
            }

            fn laws<S: Real>(&self, _: &[usize]) -> impl Fn(usize) -> $Row<S::Wide> + use<P, S> {
                let laws = Vec::from_iter(super::rows::split::<S>(&self.$parameter).into_iter().map($Row::new));
                // The rows lie along the last axis of any shape that they broadcast to.
                move |index| laws[index % laws.len()].clone()
            }

            fn push_scalars(&self, scalars: &mut Vec<engine::trace::Traced>) {
                $crate::opaque::push_row(scalars, engine::trace::Traced::of(&self.$parameter));
            }

            fn law_from<T: Double>(scalars: &mut $crate::opaque::Scalars<T>) -> $Row<T> {
                $Row::new(scalars.row())
            }

            $($($densities)*)?
        }

        $crate::__as_measure!([P: Argument<Form: Rows> + Clone] $Family<P> where []: P::Scalar, <P::Form as Rows>::Each, origins: 0);
    };
}
pub(super) use by_rows;
