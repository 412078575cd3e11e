//! Squared distances in the metric of a covariance matrix.

use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::toolkit::{Buffer, Pooled, write_elements, write_slice};
use chainrules_core::*;
use chainrules_linalg::engine::{Lower, Triangle, build, is_small, product};
use ndarray::{Array1, Array2, ArrayRef2};

/// The rule for ‖L⁻¹(x − μ)‖² of each of this many samples, whose arguments are L, μ and the samples.
#[derive(Clone, Copy)]
pub(super) struct Mahalanobis(pub(super) usize);

impl Mahalanobis {
    /// L⁻¹(x − μ), with a column per sample so that the substitution runs along rows.
    pub(super) fn whiten<T: Real>(self, l: &ArrayRef2<T>, mu: &[T], x: &[T]) -> Array2<T> {
        Triangle::Lower.solve(
            l,
            build((mu.len(), self.0), |i, k| x[k * mu.len() + i] - mu[i]),
        )
    }

    /// The same distances in a trace, if the order is small.
    pub(super) fn unrolled(self, l: Seq, mu: Seq, x: Seq) -> Option<Seq> {
        let p = mu.len();
        if !is_small(p) || self.0 == 0 {
            return None;
        }
        let residuals = Vec::from_iter(
            x.columns(p)
                .into_iter()
                .enumerate()
                .map(|(i, x)| x - mu.get(i)),
        );
        Lower::of(l, p)
            .solve(&residuals)
            .into_iter()
            .map(|z| z * z)
            .reduce(std::ops::Add::add)
    }

    /// The inner products of the columns.
    fn dots<T: Real>(self, a: &Array2<T>, b: &Array2<T>) -> Array1<T> {
        let mut dots = Buffer::filled(self.0, T::zero());
        let (a, b) = (Matrix::elements::<T>(a), Matrix::elements::<T>(b));
        for (a, b) in a
            .chunks_exact(self.0.max(1))
            .zip(b.chunks_exact(self.0.max(1)))
        {
            dots.iter_mut()
                .zip(a.iter().zip(b))
                .for_each(|(dot, (&a, &b))| *dot += a * b);
        }
        dots.into_vec().into()
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule3<Array2<T>, Array1<T>, X>
    for Mahalanobis
{
    type Output = Array1<T>;
    type Error = Infallible;

    fn describe_to_trace(
        &self,
        l: &Described<Array2<T>>,
        mu: &Described<Array1<T>>,
        x: &Described<X>,
    ) -> Option<Description> {
        match self.unrolled(l.elements(), mu.elements(), x.elements()) {
            Some(distances) => Some(distances.into()),
            None => Replay::<(Array2<T>, Array1<T>, X)>::new(*self).described(l, mu, x),
        }
    }

    both_modes! {
        fn(self, l: Array2<T>, mu: Array1<T>, x: X) {
            let z = Pooled::<Matrix, T>::new(self.whiten(&l, &Vector::elements(&mu), &X::Form::elements::<T>(&x)));
            let (p, count) = z.dim();
            let lower = move |a: &Array2<T>, sign: T| build((p, p), |i, j| if i >= j { a[(i, j)] * sign } else { T::zero() });
        }
        value: self.dots(&z, &z),
        push: |dl, dmu, dx| {
            let dx = dx.map(tangent::flatten);
            let mut moved = build((p, count), |i, k| {
                dx.as_ref().map_or(T::zero(), |dx| dx[k * p + i]) - dmu.map_or(T::zero(), |dmu| dmu[i])
            });
            if let Some(dl) = dl {
                moved -= &product(&lower(dl, T::one()), &z);
            }
            self.dots(&z, &Triangle::Lower.solve(&l, moved)).mapv_into(|half| half + half)
        },
        keep: { let l = (l.is_tracked() || mu.is_tracked() || x.is_tracked()).then(|| l.keep()); },
        pull: |dy, dl, dmu, dx| {
            let Some(l) = &l else { return };
            let doubled = build((p, count), |i, k| (dy[k] + dy[k]).strong_mul(z[(i, k)]));
            let w = Pooled::<Matrix, T>::new(Triangle::Upper.solve(&l.t(), doubled));
            dl.add(Thunk(|| lower(&Pooled::<Matrix, T>::new(product(&w, &z.t())), -T::one())));
            dmu.add_with(|dmu| dmu.iter_mut().zip(w.rows()).for_each(|(dmu, row)| *dmu -= row.sum()));
            write_elements(dx, |dx, add| write_slice(dx, add, &Matrix::elements::<T>(&w.t())));
        },
    }
}

/// A factor of order `p`, a mean and `count` samples.
#[cfg(test)]
pub(super) fn case(p: usize, count: usize) -> (Array2<f64>, Array1<f64>, Array2<f64>) {
    let l = build((p, p), |i, j| {
        f64::from(i == j) * 2.0 + 0.3 * ((3 * i + j) as f64).sin()
    });
    (
        l,
        Array1::linspace(-1.0, 0.5, p),
        build((count, p), |i, j| ((5 * i + j) as f64).cos()),
    )
}

#[test]
fn the_rules_are_right() {
    for (p, count) in [(3, 4), (1, 1), (2, 0), (14, 2)] {
        let (l, mu, x) = case(p, count);
        chainrules_test::test_rule(Mahalanobis(count), (&l, &mu, &x));
    }
}
