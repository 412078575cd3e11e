//! The summed log density of normal vectors, as one node.

use chainrules_core::engine::elements::strong_scale;
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::toolkit::{
    Buffer, Pooled, floats, floats_mut, is_plain, strong_dot, write_elements,
};
use chainrules_core::*;
use chainrules_linalg::engine::{Lower, SMALL, Triangle, build, product};
use chainrules_math::slices::Factor;
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use ndarray::{Array1, Array2, ArrayRef2};

use super::mahalanobis::Mahalanobis;

/// The rule for −½ Σ ‖z‖² − `power` · Σ ln Lᵢᵢ, with z = L⁻¹(x − μ) for each of `count` samples. Its arguments are
/// L, μ and the samples.
#[derive(Clone, Copy)]
pub(super) struct Gaussian {
    pub(super) count: usize,
    pub(super) power: f64,
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule3<Array2<T>, Array1<T>, X>
    for Gaussian
{
    type Output = T;
    type Error = Infallible;

    fn describe_to_trace(
        &self,
        l: &Described<Array2<T>>,
        mu: &Described<Array1<T>>,
        x: &Described<X>,
    ) -> Option<Description> {
        let Some(distances) =
            Mahalanobis(self.count).unrolled(l.elements(), mu.elements(), x.elements())
        else {
            return Replay::<(Array2<T>, Array1<T>, X)>::new(*self).described(l, mu, x);
        };
        let y = distances.sum() * -0.5;
        if self.power == 0.0 {
            return Some(y.into());
        }
        Some((y - Lower::of(l.elements(), mu.input.len()).ln_det() * self.power).into())
    }

    fn rrule(
        self,
        l: Input<Array2<T>>,
        mu: Input<Array1<T>>,
        x: Input<X>,
    ) -> Result<(T, impl Pullback3<T, Array2<T>, Array1<T>, X>), Infallible> {
        let p = mu.len();
        let factor = Matrix::elements::<T>(&l);
        let mean = Vector::elements(&mu);
        let samples = X::Form::elements::<T>(&x);
        let whiten = || Mahalanobis(self.count).whiten(&l, &mean, &samples);
        // The lower triangle of L⁻ᵀ Σ z zᵀ, and then L⁻ᵀ Σ z.
        let mut slopes = Buffer::filled(p * (p + 1), T::zero());
        let squares = if const { is_plain::<T>() } && p <= SMALL {
            T::from_constant(dispatch(Small::<T::Base> {
                l: floats(&factor),
                mu: floats(&mean),
                x: floats(&samples),
                slopes: floats_mut(&mut slopes),
            }))
        } else {
            by_products(&l, Pooled::new(whiten()), &mut slopes)
        };
        let power = T::from_constant(self.power);
        for i in 0..p {
            slopes[i * p + i] -= power / factor[i * p + i];
        }
        let of_samples = x.is_tracked().then(|| match self.count {
            1 => Buffer::copied(&slopes[p * p..]),
            _ => Matrix::elements::<T>(
                &Pooled::<Matrix, T>::new(Triangle::Upper.solve(&l.t(), whiten())).t(),
            )
            .into_vec()
            .into(),
        });
        let ln_det = if self.power == 0.0 {
            T::zero()
        } else {
            ln_product((0..p).map(|i| factor[i * p + i]))
        };
        Ok((
            squares * T::from_constant(-0.5) - power * ln_det,
            move |&dy: &T, dl: Sink<Array2<T>>, dmu: Sink<Array1<T>>, dx: Sink<X>| {
                write_elements(dl, |dl, add| {
                    strong_scale(dl, add, &slopes, Factor::Uniform(dy))
                });
                write_elements(dmu, |dmu, add| {
                    strong_scale(dmu, add, &slopes[p * p..], Factor::Uniform(dy))
                });
                if let Some(slopes) = &of_samples {
                    write_elements(dx, |dx, add| {
                        strong_scale(dx, add, slopes, Factor::Uniform(-dy))
                    });
                }
            },
        ))
    }
}

/// Σ ln x, by one logarithm where the product cannot leave the range of a float.
fn ln_product<T: Real>(x: impl ExactSizeIterator<Item = T> + Clone) -> T {
    match x.len() <= SMALL && x.clone().all(|x| (1e-20..1e20).contains(&x.plain())) {
        true => T::narrow(num_traits::Float::ln(x.map(T::widen).product::<T::Wide>())),
        false => x.map(T::ln).sum(),
    }
}

/// Writes the slopes from a column of z per sample, and returns Σ ‖z‖².
fn by_products<T: Real>(l: &ArrayRef2<T>, z: Pooled<Matrix, T>, slopes: &mut [T]) -> T {
    let (p, pooled) = (l.nrows(), Pooled::<Matrix, T>::new);
    let w = pooled(Triangle::Upper.solve(&l.t(), build(z.dim(), |i, k| z[(i, k)])));
    let outer = pooled(product(&w, &z.t()));
    for i in 0..p {
        (0..=i).for_each(|j| slopes[i * p + j] = outer[(i, j)]);
        slopes[p * p + i] = toolkit::sum(&Vector::elements(&w.row(i)));
    }
    let z = Matrix::elements::<T>(&z);
    strong_dot(&z, &z)
}

/// The same for a small order, with a sample in each lane.
struct Small<'a, P> {
    l: &'a [P],
    mu: &'a [P],
    x: &'a [P],
    slopes: &'a mut [P],
}

impl<P: Primitive> Kernel for Small<'_, P> {
    type Output = f64;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (p, zero) = (self.mu.len().min(SMALL), Lanes::splat(simd, 0.0));
        let l = |i: usize, j: usize| -> f64 { self.l[i * p + j].into() };
        let (mut z, mut w, mut squares) = ([zero; SMALL], [zero; SMALL], zero);
        // Row i has the products of wᵢ with z₀ to zᵢ, and then wᵢ itself.
        let mut sums = Buffer::filled(p * (p + 3) / 2, zero);
        for block in self.x.chunks(p.max(1) * Lanes::<S>::WIDTH) {
            z[..p].fill(zero);
            for (lane, sample) in block.chunks_exact(p).enumerate() {
                for i in 0..p {
                    z[i].as_mut_slice()[lane] =
                        Into::<f64>::into(sample[i]) - Into::<f64>::into(self.mu[i]);
                }
            }
            for i in 0..p {
                let mut rest = z[i];
                for j in 0..i {
                    rest = z[j].mul_add(-l(i, j), rest);
                }
                z[i] = divide(rest, l(i, i));
                squares = z[i].mul_add(z[i], squares);
            }
            for i in (0..p).rev() {
                let mut rest = z[i];
                for j in (i + 1..p).rev() {
                    rest = w[j].mul_add(-l(j, i), rest);
                }
                w[i] = divide(rest, l(i, i));
                let row = &mut sums[i * (i + 3) / 2..][..i + 2];
                for j in 0..i + 1 {
                    row[j] = w[i].mul_add(z[j], row[j]);
                }
                row[i + 1] = row[i + 1] + w[i];
            }
        }
        for i in 0..p {
            for (j, sum) in sums[i * (i + 3) / 2..][..i + 2].iter().enumerate() {
                self.slopes[if j <= i { i * p + j } else { p * p + i }] = P::nearest(sum.sum());
            }
        }
        squares.sum()
    }
}

/// A reciprocal need not wait for `x`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn divide<S: Simd>(x: Lanes<S>, divisor: f64) -> Lanes<S> {
    match divisor.recip() {
        recip if recip.is_normal() => x * recip,
        _ => x / divisor,
    }
}

#[test]
fn the_rules_are_right() {
    for (p, count) in [(3, 4), (1, 1), (4, 1), (2, 0), (0, 2), (2, 19), (14, 2)] {
        let (l, mu, x) = super::mahalanobis::case(p, count);
        chainrules_test::test_rule(Gaussian { count, power: 2.5 }, (&l, &mu, &x));
    }
}
