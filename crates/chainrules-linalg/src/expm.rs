//! The matrix exponential, by scaling and squaring (Al-Mohy and Higham, 2009).

use chainrules_core::*;
use ndarray::{Array2, ArrayRef2, Axis};

use crate::matrices::{build, extremes, largest, order, product};
use crate::scaling::shifted;
use crate::system::System;

/// The matrix exponential. The units of the rows and columns do not matter, nor do rates of very different sizes.
///
/// It is NaN if an element is not finite, or if rounding alone would leave fewer than about four digits, as in a rotation
/// by 10¹⁴ radians.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn expm<A: Argument<Form = Matrix>>(a: A) -> At<Matrix, A::Scalar> {
    apply(Expm, (a,))
}

/// The rule of [`expm`].
#[derive(Clone, Copy, Debug)]
pub struct Expm;

/// Up to this norm the Padé approximant and its derivative are both accurate to double precision.
const REACH: f64 = 4.74;
const DEGREE: usize = 13;

/// From this many squarings on, rounding errors can grow to a large part of the result.
const MANY: i32 = 30;

/// How often `a` must be halved to come within reach.
///
/// Products round alike in any units, so the norm that counts is that of D⁻¹ A D for the best diagonal D.
fn halvings<W: Real<Base = f64>>(a: &ArrayRef2<W>) -> i32 {
    let needed = |norm: f64| (norm.min(f64::MAX) / REACH).log2().ceil().max(0.0) as i32;
    let mut sizes = a.mapv(|x| x.detach().abs());
    let mut fewest = needed(largest(&sizes.sum_axis(Axis(0))));
    // Each step evens out the column sums, between which the best norm lies, and gets one link further along a chain.
    for _ in 0..4 * a.nrows() + 64 {
        let sums = sizes.sum_axis(Axis(0)).to_vec();
        let (low, high) = extremes(sums.iter().copied());
        // Two more keep the far corners of a long chain accurate, which may be the largest elements in the user's units.
        fewest = fewest.min(needed(high) + 2);
        if fewest <= needed(low) + 2 || !high.is_finite() {
            break;
        }
        let roots = Vec::from_iter(sums.iter().map(|sum| (sum + 1.0).sqrt()));
        sizes
            .indexed_iter_mut()
            .for_each(|((i, j), x)| *x *= roots[i] / roots[j]);
    }
    fewest
}

/// A matrix whose diagonal elements near 1 are held as their distances from 1, which keeps the digits of a slow rate.
struct Power<W> {
    rest: Array2<W>,
    /// What has been taken from each diagonal element: 1 or 0.
    taken: Vec<f64>,
}

impl<W: Real<Base = f64>> Power<W> {
    fn squared(mut self) -> Self {
        for (x, taken) in self.rest.diag_mut().iter_mut().zip(&mut self.taken) {
            if x.detach() < -0.5 {
                *x = *x + std::mem::take(taken);
            }
        }
        let Self { rest, taken } = self;
        let square = product(&rest, &rest);
        let rest = build(rest.dim(), |i, j| {
            square[(i, j)] + rest[(i, j)] * (taken[i] + taken[j])
        });
        Self { rest, taken }
    }

    fn whole(&self) -> Array2<W> {
        build(self.rest.dim(), |i, j| {
            self.rest[(i, j)] + if i == j { self.taken[i] } else { 0.0 }
        })
    }
}

fn exponential<W: Real<Base = f64>>(a: &ArrayRef2<W>) -> Array2<W> {
    let squarings = halvings(a);
    match approximant(a, squarings) {
        Some(y) if squarings < MANY || is_determined(&a.mapv(W::detach), squarings) => {
            (0..squarings).fold(y, |y, _| y.squared()).whole()
        }
        _ => a.mapv(|x| x * f64::NAN),
    }
}

/// Whether the squares stay close to those of a start that is rounded otherwise.
fn is_determined(a: &ArrayRef2<f64>, squarings: i32) -> bool {
    let moved = a.mapv(|x| x * (1.0 - 7.0 * f64::EPSILON));
    let (Some(mut y), Some(mut other)) =
        (approximant(a, squarings), approximant(&moved, squarings))
    else {
        return false;
    };
    for _ in 0..squarings {
        (y, other) = (y.squared(), other.squared());
        if largest(&(y.whole() - other.whole())) > 1e-3 * largest(&y.whole()) + f64::MIN_POSITIVE {
            return false;
        }
    }
    true
}

/// Padé's approximant to the exponential of `a` after these halvings, unless that is not finite.
fn approximant<W: Real<Base = f64>>(a: &ArrayRef2<W>, halvings: i32) -> Option<Power<W>> {
    let a = a.mapv(|x| shifted(x, -halvings));
    let mut b = [1.0; DEGREE + 1];
    for k in 1..=DEGREE {
        b[k] = b[k - 1] * (DEGREE + 1 - k) as f64 / (k * (2 * DEGREE + 1 - k)) as f64;
    }
    let a2 = product(&a, &a);
    let a4 = product(&a2, &a2);
    let a6 = product(&a4, &a2);
    let combine = |b: &[f64]| {
        build(a.dim(), |i, j| {
            a2[(i, j)] * b[0] + a4[(i, j)] * b[2] + a6[(i, j)] * b[4]
        })
    };
    let alternate_terms = |b: &[f64]| {
        product(&a6, &combine(&b[8..]))
            + combine(&b[2..])
            + Array2::from_diag_elem(a.nrows(), W::from_constant(b[0]))
    };
    let (even, odd) = (alternate_terms(&b), product(&a, &alternate_terms(&b[1..])));

    let rest = System::new(even - &odd).ok()?.solve(&(&odd + &odd));
    let taken = vec![1.0; a.nrows()];
    Some(Power { rest, taken })
}

/// The derivative at `a` along `da`.
fn frechet<T: Real>(a: &ArrayRef2<T>, da: &ArrayRef2<T>) -> Array2<T> {
    let y = exponential(&build(a.dim(), |i, j| {
        Dual::new(a[(i, j)].widen(), [da[(i, j)].widen()])
    }));
    y.mapv(|y| {
        if num_traits::Float::is_nan(y) {
            T::nan()
        } else {
            T::narrow(y.tangents()[0])
        }
    })
}

impl<T: Real> Rule1<Array2<T>> for Expm {
    type Output = Array2<T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }

    both_modes! {
        fn(self, a: Array2<T>) { order("expm", a.shape()); }
        value: exponential(&a.mapv(T::widen)).mapv(T::narrow),
        push: |da| frechet(&a, da),
        keep: { let a = a.keep(); },
        pull: |dy, da| da.add(frechet(&a.t(), dy)),
    }
}
