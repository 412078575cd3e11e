//! Dividing the interval until every component of an integral is accurate.

use chainrules_core::engine::floats_in;
use chainrules_core::{Error, NotImplemented, Real};

use crate::Quadrature;
use crate::kronrod::Piece;

const MOST_PIECES: usize = 2000;

/// With fewer pieces than this, an integral of exactly 0 is not believed, and a slope is not taken for rounding errors.
const THOROUGH: usize = 32;

/// The integrals over a piece of the integrand, and then of its slope in each parameter.
pub(crate) struct Estimate<T> {
    pub(crate) piece: Piece,
    pub(crate) sums: Vec<T>,
    /// The floats in those, which have any dual parts too, and the error of each.
    floats: Vec<f64>,
    errors: Vec<f64>,
}

impl<T: Real> Estimate<T> {
    pub(crate) fn new(piece: Piece, sums: Vec<T>, errors: &[T]) -> Result<Self, Error> {
        let floats = |numbers: &[T]| {
            floats_in(numbers).ok_or(NotImplemented::new(
                "reverse mode cannot differentiate the derivative of an integral: take the outer derivative in forward mode, as `hessian` does",
            ))
        };
        Ok(Self {
            piece,
            floats: floats(&sums)?,
            errors: floats(errors)?,
            sums,
        })
    }

    fn is_finite(&self) -> bool {
        self.floats
            .iter()
            .chain(&self.errors)
            .all(|x| x.is_finite())
    }
}

impl Quadrature {
    /// The errors that are allowed in each float, where the sum of the `estimates` has a greater one, and otherwise ∞.
    fn unmet<T: Real>(self, estimates: &[Estimate<T>], parameters: &[T]) -> Vec<f64> {
        let mut totals = vec![[0.0; 3]; estimates[0].floats.len()];
        for Estimate { floats, errors, .. } in estimates {
            for (total, (sum, error)) in totals.iter_mut().zip(floats.iter().zip(errors)) {
                *total = [total[0] + sum, total[1] + sum.abs(), total[2] + error.abs()];
            }
        }
        let rounding = 50.0 * T::epsilon().plain();
        let per_sum = totals.len() / estimates[0].sums.len();
        let allowed = totals.iter().enumerate().map(|(k, &[sum, size, error])| {
            // The slope of a term such as p/p is nothing but the value's rounding.
            let of_value = match (k / per_sum).checked_sub(1) {
                _ if estimates.len() < THOROUGH => 0.0,
                Some(j) => totals[0][1] / parameters[j].plain().abs().max(1.0),
                None => totals[0][1],
            };
            let allowed = self
                .atol
                .max(self.rtol * sum.abs())
                .max(rounding * size.max(of_value));
            if error > allowed {
                allowed
            } else {
                f64::INFINITY
            }
        });
        allowed.collect()
    }

    /// Pieces that cover the interval, and meet the tolerances together. `middle` says where a piece is.
    pub(crate) fn divide<T: Real>(
        self,
        parameters: &[T],
        middle: impl Fn(Piece) -> f64,
        estimate: impl Fn(Piece) -> Result<Estimate<T>, Error>,
    ) -> Result<Vec<Estimate<T>>, Error> {
        let failure = |piece, cause| Error::Quadrature {
            point: middle(piece),
            cause,
        };
        let (mut estimates, mut pending) = (Vec::new(), Piece::WHOLE.to_vec());
        while !pending.is_empty() {
            for piece in pending.drain(..) {
                let finite = Some(estimate(piece)?).filter(Estimate::is_finite);
                estimates.push(finite.ok_or_else(|| failure(piece, "the integrand or its derivative is NaN or infinite, or its integral diverges"))?);
            }
            let (unmet, count) = (self.unmet(&estimates, parameters), estimates.len());
            let is_zero = |estimate: &Estimate<T>| estimate.floats.iter().all(|&x| x == 0.0);
            let is_doubtful = count < THOROUGH && estimates.iter().all(is_zero);
            let is_coarse = |estimate: &mut Estimate<T>| {
                let mut errors = estimate.errors.iter().zip(&unmet);
                is_doubtful || errors.any(|(error, allowed)| error.abs() * count as f64 >= *allowed)
            };
            let coarse = estimates.extract_if(.., is_coarse);
            pending.extend(coarse.flat_map(|estimate| estimate.piece.halves()));
            if let Some(&narrowest) = pending.iter().min_by(|a, b| a.width.total_cmp(&b.width))
                && estimates.len() + pending.len() > MOST_PIECES
            {
                return Err(failure(
                    narrowest,
                    "2,000 pieces do not reach the tolerance: the integral or its derivative diverges, oscillates or is noisy",
                ));
            }
        }
        Ok(estimates)
    }
}
