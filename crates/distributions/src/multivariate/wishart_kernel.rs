//! The part of a Wishart density that depends on matrices.

use chainrules_core::engine::elements::strong_scale;
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::toolkit::{strong_dot, write_elements};
use chainrules_core::*;
use chainrules_linalg::engine::{Lower, Triangle, build, cholesky, is_small, product, symmetric};
use chainrules_math::slices::Factor;
use ndarray::{Array1, Array2, ArrayRef2, ArrayView2};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variant {
    /// A is the scale and B the sample.
    Wishart,
    /// The same without the determinant of B, which is singular.
    Singular,
    /// A is the sample and B the scale.
    Inverse,
}

/// The rule for a ln |A| + b ln |B| − ½ tr(A⁻¹B) of each of this many samples, where a and b follow from ν. Its
/// arguments are ν, the scale and the samples, and each matrix stands for its symmetric part.
#[derive(Clone, Copy)]
pub(super) struct WishartKernel(pub(super) Variant, pub(super) usize);

/// A positive definite matrix.
struct Inverted<T> {
    matrix: Array2<T>,
    inverse: Array2<T>,
    ln_det: T,
}

impl<T: Real> Inverted<T> {
    fn new(a: &ArrayRef2<T>) -> Option<Self> {
        let l = cholesky(a).ok()?;
        let half = Triangle::Lower.solve(
            &l,
            build(a.dim(), |i, j| if i == j { T::one() } else { T::zero() }),
        );
        Some(Self {
            matrix: symmetric(a),
            inverse: product(&half.t(), &half),
            ln_det: l.diag().iter().map(|l| l.ln() + l.ln()).sum(),
        })
    }

    /// One whose determinant and inverse drop out.
    fn singular(a: &ArrayRef2<T>) -> Self {
        Self {
            matrix: symmetric(a),
            inverse: Array2::zeros(a.dim()),
            ln_det: T::zero(),
        }
    }
}

/// The value of one sample's term, and its partials.
struct Term<T> {
    value: T,
    df: T,
    scale: Vec<T>,
    sample: Vec<T>,
}

impl WishartKernel {
    fn term<T: Real>(
        self,
        df: T,
        scale: &Inverted<T>,
        x: &ArrayRef2<T>,
        wanted: [bool; 2],
    ) -> Option<Term<T>> {
        let half = T::from_constant(0.5);
        let shift = T::from_constant(x.nrows() as f64 + 1.0);
        let x = if self.0 == Variant::Singular {
            Inverted::singular(x)
        } else {
            Inverted::new(x)?
        };
        let is_inverse = self.0 == Variant::Inverse;
        let (a, twice_a, b, twice_b) = if is_inverse {
            (&x, -df - shift, scale, df)
        } else {
            (scale, -df, &x, df - shift)
        };
        // The residual comes first, since at a large ν the two terms would cancel.
        let da = || {
            let residual = build(a.matrix.dim(), |i, j| {
                (b.matrix[(i, j)] + twice_a * a.matrix[(i, j)]) * half
            });
            symmetric(&product(&product(&a.inverse, &residual), &a.inverse))
        };
        let db = || {
            build(a.matrix.dim(), |i, j| {
                (twice_b * b.inverse[(i, j)] - a.inverse[(i, j)]) * half
            })
        };
        let partial = |is_wanted: bool, is_a: bool| match is_wanted {
            true => (if is_a { da() } else { db() }).into_raw_vec_and_offset().0,
            false => Vec::new(),
        };
        let trace: T = a.inverse.iter().zip(&b.matrix).map(|(&a, &b)| a * b).sum();
        Some(Term {
            value: (twice_a * a.ln_det + twice_b * b.ln_det - trace) * half,
            df: (b.ln_det - a.ln_det) * half,
            scale: partial(wanted[0], !is_inverse),
            sample: partial(wanted[1], is_inverse),
        })
    }

    /// A sample that cannot be factorised has the value −∞, and no partials.
    fn terms<T: Real, X: Differentiable<Scalar = T, Form: Container>>(
        self,
        df: T,
        scale: &Input<Array2<T>>,
        x: &Input<X>,
    ) -> Vec<Option<Term<T>>> {
        let wanted = [scale.is_tracked(), x.is_tracked()];
        let all = X::Form::elements::<T>(x);
        let inverted = Inverted::new(scale);
        let sample = |k: usize| {
            ArrayView2::from_shape(scale.dim(), &all[k * scale.len()..][..scale.len()])
                .expect("it is one sample")
        };
        Vec::from_iter((0..self.1).map(|k| self.term(df, inverted.as_ref()?, &sample(k), wanted)))
    }
}

fn present<T>(terms: &[Option<Term<T>>]) -> impl Iterator<Item = (usize, &Term<T>)> {
    terms
        .iter()
        .enumerate()
        .filter_map(|(k, term)| Some((k, term.as_ref()?)))
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>> Rule3<T, Array2<T>, X>
    for WishartKernel
{
    type Output = Array1<T>;
    type Error = Infallible;

    fn describe_to_trace(
        &self,
        df: &Described<T>,
        scale: &Described<Array2<T>>,
        x: &Described<X>,
    ) -> Option<Description> {
        let p = scale.input.nrows();
        if self.0 == Variant::Singular || self.1 != 1 || !is_small(p) {
            return Replay::<(T, Array2<T>, X)>::new(*self).described(df, scale, x);
        }
        let (df, shift) = (df.elements(), p as f64 + 1.0);
        let scale = Lower::cholesky(scale.elements(), p);
        let x = Lower::cholesky(x.elements(), p);
        let y = match self.0 {
            Variant::Inverse => {
                df * scale.ln_det() - (df + shift) * x.ln_det() - x.squared_ratio(&scale) * 0.5
            }
            _ => (df - shift) * x.ln_det() - df * scale.ln_det() - scale.squared_ratio(&x) * 0.5,
        };
        Some(y.into())
    }

    both_modes! {
        fn(self, df: T, scale: Array2<T>, x: X) {
            let (terms, len) = (self.terms(*df, &scale, &x), scale.len());
        }
        value: {
            let value = |term: &Option<Term<T>>| term.as_ref().map_or(T::neg_infinity(), |term| term.value);
            Array1::from_iter(terms.iter().map(value))
        },
        push: |ddf, dscale, dx| {
            let mut dy = Array1::zeros(terms.len());
            let (dscale, dx) = (dscale.map(tangent::flatten), dx.map(tangent::flatten));
            for (k, term) in present(&terms) {
                dy[k] = ddf.map_or(T::zero(), |ddf| ddf.strong_mul(term.df))
                    + dscale.as_ref().map_or(T::zero(), |dscale| strong_dot(dscale, &term.scale))
                    + dx.as_ref().map_or(T::zero(), |dx| strong_dot(&dx[k * len..][..len], &term.sample));
            }
            dy
        },
        pull: |dy, ddf, dscale, dx| {
            let add = |out: &mut [T], k: usize, partial: &[T]| {
                strong_scale(out, true, partial, Factor::Uniform(dy[k]))
            };
            ddf.add(present(&terms).map(|(k, term)| dy[k].strong_mul(term.df)).sum::<T>());
            dscale.add_with(|dscale| {
                for (k, term) in present(&terms) {
                    add(Matrix::elements_mut(dscale), k, &term.scale);
                }
            });
            write_elements(dx, |dx, is_started| {
                if !is_started {
                    dx.fill(T::zero());
                }
                for (k, term) in present(&terms) {
                    add(&mut dx[k * len..][..len], k, &term.sample);
                }
            });
        },
    }
}

#[test]
fn the_rules_are_right() {
    let scale = ndarray::array![[2.0, 0.5], [0.5, 1.0]];
    let x = ndarray::array![[[3.0, 1.0], [1.0, 2.0]], [[1.0, -0.3], [-0.3, 0.7]]];
    for variant in [Variant::Wishart, Variant::Singular, Variant::Inverse] {
        chainrules_test::test_rule(WishartKernel(variant, 2), (&4.5, &scale, &x));
    }
}
