//! The matrix exponential, by scaling and squaring (Al-Mohy and Higham, 2009).

use chainrules_core::*;
use ndarray::{Array2, ArrayRef2};

use crate::matrices::{build, order, product};
use crate::solve;

/// The matrix exponential, which is NaN if an element is not finite.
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

fn exponential<W: Real<Base = f64>>(a: &ArrayRef2<W>) -> Array2<W> {
    let column_sums = a
        .columns()
        .into_iter()
        .map(|column| column.fold(0.0, |sum, x| sum + x.detach().abs()));
    let norm = column_sums.fold(0.0, f64::max).min(f64::MAX);
    let squarings = (norm / REACH).log2().ceil().max(0.0) as i32;
    let a = a.mapv(|x| x * 0.5_f64.powi(squarings));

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

    match solve(&even - &odd, &even + &odd) {
        Ok(y) => (0..squarings).fold(to_scalars(y), |y, _| product(&y, &y)),
        Err(_) => a.mapv(|x| x * f64::NAN),
    }
}

fn value<T: Real>(a: &ArrayRef2<T>) -> Array2<T> {
    exponential(&a.mapv(T::widen)).mapv(T::narrow)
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

    fn rrule(
        self,
        a: Input<Array2<T>>,
    ) -> Result<(Array2<T>, impl Pullback1<Array2<T>, Array2<T>>), Infallible> {
        order("expm", a.shape());
        let (y, a) = (value(&a), a.keep());
        Ok((y, move |dy: &Array2<T>, da: Sink<Array2<T>>| {
            da.add(frechet(&a.t(), dy))
        }))
    }

    fn frule(
        self,
        a: Input<Array2<T>>,
    ) -> Result<(Array2<T>, impl Pushforward1<Array2<T>, Array2<T>>), Infallible> {
        order("expm", a.shape());
        Ok((value(&a), move |da: Option<&Array2<T>>| {
            da.map_or_else(|| Array2::zeros(a.raw_dim()), |da| frechet(&a, da))
        }))
    }
}
