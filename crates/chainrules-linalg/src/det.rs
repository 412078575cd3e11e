//! Determinants.

use chainrules_core::num_traits::Float;
use chainrules_core::toolkit::{is_plain, map};
use chainrules_core::*;
use ndarray::{Array2, ArrayRef2, Axis, s};

use crate::matrices::{build, copy, largest, order, product};
use crate::system::System;

/// The determinant. Its derivatives are right at a singular matrix too.
///
/// # Panics
/// If `a` is not square.
#[track_caller]
pub fn det<A: Argument<Form = Matrix>>(a: A) -> A::Scalar {
    apply(Det, (a,))
}

/// ln |det A|, which does not overflow.
///
/// # Errors
/// If `a` is singular or not finite.
///
/// # Panics
/// If it is not square.
#[track_caller]
pub fn logabsdet<A: Argument<Form = Matrix>>(a: A) -> Result<A::Scalar, Error> {
    try_apply(LogAbsDet, (a,))
}

/// The rule of [`det`].
#[derive(Clone, Copy, Debug)]
pub struct Det;

/// The rule of [`logabsdet`].
#[derive(Clone, Copy, Debug)]
pub struct LogAbsDet;

/// The pullback of a scalar function whose gradient, if it is wanted, is the transpose of `transposed`.
fn scaled<T: Real>(transposed: Option<Array2<T>>) -> impl Pullback1<T, Array2<T>> {
    move |dy: &T, da: Sink<Array2<T>>| {
        if let Some(transposed) = &transposed {
            da.add(map(&transposed.t(), |slope| dy.strong_mul(slope)));
        }
    }
}

impl<T: Real> Rule1<Array2<T>> for LogAbsDet {
    type Output = T;
    type Error = Error;

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }

    fn rrule(self, a: Input<Array2<T>>) -> Result<(T, impl Pullback1<T, Array2<T>>), Error> {
        let lu = System::of("logabsdet", &a)?;
        let logarithms = lu.diagonal().map(|pivot| Float::ln(pivot.abs().widen()));
        let y = T::narrow(logarithms.sum());
        Ok((y, scaled(a.is_tracked().then(|| lu.inverse()))))
    }
}

impl<T: Real> Rule1<Array2<T>> for Det {
    type Output = T;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(Array2<T>,)>> {
        Some(Replay::new(*self))
    }

    fn rrule(self, a: Input<Array2<T>>) -> Result<(T, impl Pullback1<T, Array2<T>>), Infallible> {
        order("det", a.shape());
        let wide = map(&a, T::widen);
        if is_plain::<T>() && !a.is_tracked() {
            let y = match System::new(wide) {
                Ok(lu) => lu.determinant_without(0),
                Err(Breakdown::NotFinite) => Real::from_constant(f64::NAN),
                Err(_) => Real::from_constant(0.0),
            };
            return Ok((T::narrow(y), scaled(None)));
        }
        let (y, adjugate) = with_adjugate::<T::Wide>(&wide);
        Ok((T::narrow(y), scaled(Some(map(&adjugate, T::narrow)))))
    }
}

fn parity(order: &[usize]) -> f64 {
    let (mut order, mut sign) = (order.to_vec(), 1.0);
    for i in 0..order.len() {
        while order[i] != i {
            let place = order[i];
            order.swap(i, place);
            sign = -sign;
        }
    }
    sign
}

impl<W: Real<Base = f64>> System<W> {
    /// From the smallest in magnitude to the largest.
    fn pivots(&self) -> Vec<W> {
        let mut pivots = Vec::from_iter(self.diagonal());
        pivots.sort_by(|a, b| a.detach().abs().total_cmp(&b.detach().abs()));
        pivots
    }

    /// The determinant without its smallest pivots. Large and small factors take turns, so that it
    /// overflows only if the result does.
    fn determinant_without(&self, skipped: usize) -> W {
        let mut rest = self.pivots().into_iter().skip(skipped);
        let mut y = W::from_constant(parity(self.rows()));
        while let Some(pivot) = if y.detach().abs() > 1.0 {
            rest.next()
        } else {
            rest.next_back()
        } {
            y *= pivot;
        }
        y
    }

    /// det · inverse, which is accurate however ill-conditioned the matrix (Stewart, 1998).
    fn with_adjugate(&self) -> (W, Array2<W>) {
        let smallest = self.pivots().first().copied().unwrap_or(W::one());
        let others = self.determinant_without(1);
        let scaled_inverse = self.inverse_times(smallest);
        let det = self.determinant_without(0);
        (det, scaled_inverse.mapv_into(|x| x * others))
    }
}

/// Dividing by a pivot that is smaller than this times the largest would cost second derivatives too many
/// digits.
const WELL_SEPARATED: f64 = 1e-4;

/// The determinant and the adjugate, whose transpose is its gradient.
fn with_adjugate<W: Real<Base = f64>>(a: &ArrayRef2<W>) -> (W, Array2<W>) {
    let n = a.nrows();
    match System::new(copy(a)) {
        Err(Breakdown::NotFinite) => return (W::nan(), Array2::from_elem((n, n), W::nan())),
        Ok(lu) => {
            let sizes = Vec::from_iter(lu.pivots().iter().map(|pivot| pivot.detach().abs()));
            if is_plain::<W>() || n == 0 || sizes[0] > WELL_SEPARATED * sizes[n - 1] {
                return lu.with_adjugate();
            }
        }
        Err(_) => {}
    }

    let (rows, columns, rank) = reveal_rank(a.mapv(W::detach));
    if rank == 0 {
        return (expanded(a), build((n, n), |i, j| cofactor(a, j, i)));
    }
    // [B C; D E] with B well conditioned, and the small Schur complement S = E − D B⁻¹ C.
    let m = build((n, n), |i, j| a[(rows[i], columns[j])]);
    let b = System::new(copy(&m.slice(s![..rank, ..rank])))
        .expect("its pivots were just seen to be large");
    let (det_b, inverse) = (b.determinant_without(0), b.inverse());
    let d = m.slice(s![rank.., ..rank]);
    let (x, z) = (b.solve(&m.slice(s![..rank, rank..])), product(&d, &inverse));
    let (det_s, adj_s) = with_adjugate(&(&m.slice(s![rank.., rank..]) - product(&d, &x)));

    // adj = det B · (det S · [B⁻¹ 0; 0 0] + [X; −I] adj S [Z −I]).
    let minus_identity = -Array2::eye(n - rank);
    let tall = ndarray::concatenate![Axis(0), x, minus_identity];
    let wide = ndarray::concatenate![Axis(1), z, minus_identity];
    let mut inner = product(&product(&tall, &adj_s), &wide);
    inner
        .slice_mut(s![..rank, ..rank])
        .zip_mut_with(&inverse, |inner, &x| *inner += det_s * x);
    let factor = det_b * (parity(&rows) * parity(&columns));
    let mut adjugate = Array2::zeros((n, n));
    for ((j, i), &x) in inner.indexed_iter() {
        adjugate[(columns[j], rows[i])] = factor * x;
    }
    (factor * det_s, adjugate)
}

/// The orders of rows and columns from complete pivoting, and the number of pivots that are not small.
fn reveal_rank(mut a: Array2<f64>) -> (Vec<usize>, Vec<usize>, usize) {
    let n = a.nrows();
    let (mut rows, mut columns) = (Vec::from_iter(0..n), Vec::from_iter(0..n));
    let least = WELL_SEPARATED * largest(&a);
    for k in 0..n {
        let size = |&(i, j): &(usize, usize)| a[(rows[i], columns[j])].abs();
        let places = (k..n).flat_map(|i| (k..n).map(move |j| (i, j)));
        let Some((i, j)) = places
            .max_by(|p, q| size(p).total_cmp(&size(q)))
            .filter(|best| size(best) > least)
        else {
            return (rows, columns, k);
        };
        rows.swap(k, i);
        columns.swap(k, j);
        for &row in &rows[k + 1..] {
            let factor = a[(row, columns[k])] / a[(rows[k], columns[k])];
            columns[k + 1..]
                .iter()
                .for_each(|&column| a[(row, column)] -= factor * a[(rows[k], column)]);
        }
    }
    (rows, columns, n)
}

/// The determinant of a matrix whose values are all zero. Only derivatives of its own order survive.
fn expanded<W: Real>(a: &ArrayRef2<W>) -> W {
    match a.nrows() {
        0 => W::one(),
        n if n > toolkit::order::<W>() => W::zero(),
        n => (0..n).map(|j| a[(0, j)] * cofactor(a, 0, j)).sum(),
    }
}

fn cofactor<W: Real>(a: &ArrayRef2<W>, row: usize, column: usize) -> W {
    let n = a.nrows() - 1;
    if n > toolkit::order::<W>() {
        return W::zero();
    }
    let minor = expanded(&build((n, n), |i, j| {
        a[(i + usize::from(i >= row), j + usize::from(j >= column))]
    }));
    if (row + column).is_multiple_of(2) {
        minor
    } else {
        -minor
    }
}
