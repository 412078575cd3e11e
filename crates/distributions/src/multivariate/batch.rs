//! One sample or many, for every distribution of arrays.

use chainrules_arrays::{reshape, select};
use chainrules_core::engine::trace::{self, values_if};
use chainrules_core::engine::{Level, assembled, is, known_form};
use chainrules_core::toolkit::{Buffer, Plain, dim_of};
use chainrules_core::*;
use measure_base::engine::{Region, shape_of};
use measure_base::{Measure, lift};
use ndarray::{
    Array, Array1, Array2, ArrayView, AsArray, Axis, Dimension, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn,
};
use rand::Rng;

use crate::lookup::{Lookup, Pick};

/// The form of one sample of form `K`, or of several along a first axis.
#[diagnostic::on_unimplemented(
    message = "a value of form `{Self}` is neither a sample of form `{K}` nor a batch of them"
)]
pub trait Batch<K>: Container {
    /// [`Point`] for one sample, and [`Vector`] for several.
    type Each: Container;
}

macro_rules! batches {
    ($($One:ident $($Many:ident)?),*) => {$(
        impl Batch<Self> for Dense<$One> {
            type Each = Point;
        }

        $(impl Batch<Dense<$One>> for Dense<$Many> {
            type Each = Vector;
        })?
    )*};
}
batches!(Ix1 Ix2, Ix2 Ix3, Ix3 Ix4, Ix4 Ix5, Ix5 Ix6, Ix6, IxDyn);

type Base<D> = <<D as Measure>::Scalar as Level>::Base;

/// The number of samples in `x`.
#[track_caller]
fn count<D: Multivariate, K: Batch<D::Variate>>(
    distribution: &D,
    x: &impl Argument<Form = K>,
) -> usize {
    let (dim, want) = (dim_of(x), distribution.shape());
    let (count, axes) = if K::Each::IS_SCALAR {
        (1, dim.slice())
    } else {
        (dim[0], &dim.slice()[1..])
    };
    if Shape::from(axes) != want {
        panic!("{}", Error::shape_mismatch(D::NAME, want, dim.slice()));
    }
    count
}

/// A distribution of vectors or matrices. What depends on the parameters alone, such as a factorisation, is not
/// repeated for each sample of a batch.
///
/// ```
/// use distributions::{Dirichlet, Multivariate};
/// use ndarray::array;
///
/// let flat = Dirichlet::new(&[1.0, 1.0])?;
/// assert_eq!(flat.logpdf(&array![[0.5, 0.5], [0.5, 0.8]]), array![0.0, f64::NEG_INFINITY]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Panics
/// Each method panics if a sample has the wrong shape. [`checked_arg`](measure_base::checked_arg) gives that as
/// an error.
pub trait Multivariate: Measure<Variate: Container> + Sealed {
    /// The name in error messages.
    #[doc(hidden)]
    const NAME: &'static str;

    /// The log density of one sample, or of each along the first axis of an array with one axis more. Outside the
    /// support it is −∞, with a zero gradient.
    #[track_caller]
    fn logpdf<X, N, S: Real>(&self, x: X) -> At<<N::Form as Batch<Self::Variate>>::Each, S>
    where
        X: Term<Base<Self>, Numbers = N>,
        N: Argument<Form: Batch<Self::Variate>>,
        Self::Scalar: Promote<N::Scalar, Output = S>,
    {
        type Each<N, D> = <<N as Argument>::Form as Batch<<D as Measure>::Variate>>::Each;
        let x = X::numbers(x);
        let count = count(self, &x);
        match Each::<N, Self>::IS_SCALAR {
            true => known_form::<Each<N, Self>, _>(self.summed_log_density::<S>(&x, 1)),
            false => known_form::<Each<N, Self>, _>(self.log_densities::<S>(&x, count)),
        }
    }

    /// The sum of [`logpdf`](Self::logpdf).
    #[track_caller]
    fn loglikelihood<X, N, S: Real>(&self, x: X) -> S
    where
        X: Term<Base<Self>, Numbers = N>,
        N: Argument<Form: Batch<Self::Variate>>,
        Self::Scalar: Promote<N::Scalar, Output = S>,
    {
        let x = X::numbers(x);
        self.summed_log_density(&x, count(self, &x))
    }

    /// The log density of each member of a slice, a `Vec` or an array of samples, in the shape of that.
    #[track_caller]
    fn logpdf_each<'a, X, E, S: Real>(&self, samples: impl AsArray<'a, X, E>) -> At<Dense<E>, S>
    where
        X: Argument<Form = Self::Variate> + 'a,
        E: Dimension + 'static,
        Self::Scalar: Promote<X::Scalar, Output = S>,
    {
        let (samples, want): (ArrayView<X, E>, _) = (samples.into(), self.shape());
        if let Some(got) = samples.iter().map(shape_of).find(|got| *got != want) {
            panic!("{}", Error::shape_mismatch(Self::NAME, want, got));
        }
        let all = chainrules_arrays::flatten(bundle(Vec::from_iter(samples.iter().map(ByRef))));
        apply(
            chainrules_arrays::Reshape(samples.raw_dim()),
            (self.log_densities::<S>(&all, samples.len()),),
        )
    }
}

pub trait Sealed {}

/// The formulas of a family of arrays with dimension `D`. By default its support is all finite arrays of its shape.
pub(super) trait ArrayLaw<D: Dimension>: 'static {
    /// The shape of a sample.
    fn dim(&self) -> D;

    /// See [`Measure::dof`].
    fn free(&self) -> Option<usize> {
        Some(self.dim().size())
    }

    /// See [`Measure::region`].
    fn support<S: Real>(&self) -> Region<S> {
        Region::reals()
    }

    /// Whether a finite sample is in the support, but for its [doubtful](Self::is_doubtful) elements.
    fn admits(_x: ArrayView<f64, D>, _size: usize) -> bool {
        true
    }

    /// The number of trials or the rank, if the support depends on one.
    fn size(&self) -> usize {
        0
    }

    /// Whether only some parameters allow an element with this value.
    fn is_doubtful(_x: f64) -> bool {
        false
    }

    /// Whether these allow such an element at `_position`.
    fn allows(&self, _position: usize) -> bool {
        true
    }

    /// The log densities of the `count` samples that `x` holds, all in the support.
    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S>;

    /// The summed log density of any samples, if the family has a shorter way than by those.
    fn ln_likelihood<S: Real>(
        &self,
        _x: &impl Argument<Form: Container>,
        _count: usize,
    ) -> Option<S> {
        None
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array<f64, D>;
}

/// Where each sample of `x` is among those in the support.
#[track_caller]
pub(super) fn picks<D: Dimension + 'static, X: Argument, F: ArrayLaw<D>>(
    family: &F,
    x: &X,
    count: usize,
) -> Buffer<Pick> {
    let (dim, size) = (family.dim(), family.size());
    let (len, key, mut inside) = (dim.size(), trace::key((dim.slice(), size)), 0);
    let admits = move |sample: &[f64]| {
        sample.iter().all(|x| x.is_finite())
            && F::admits(
                ArrayView::from_shape(dim.clone(), sample).expect("it is one sample"),
                size,
            )
    };
    let is_plainly_inside = {
        let admits = admits.clone();
        move |sample: &[f64]| admits(sample) && !sample.iter().any(|&x| F::is_doubtful(x))
    };
    let x = values_if(x, (len, key), is_plainly_inside);
    let x = Buffer::mapped(
        &X::Form::elements::<<X::Scalar as Level>::Inner>(&x),
        Plain::plain,
    );
    let mut pick = |sample: &[f64]| {
        if !admits(sample) || (0..len).any(|i| F::is_doubtful(sample[i]) && !family.allows(i)) {
            return Pick::outside(sample.iter().any(|x| x.is_nan()));
        }
        inside += 1;
        Pick::Entry(inside - 1)
    };
    let mut picks = Buffer::blank(count, Pick::Entry(0));
    for (i, slot) in picks.iter_mut().enumerate() {
        *slot = pick(&x[i * len..][..len]);
    }
    picks
}

/// The samples outside the support are left out, so that nothing of them can reach the others' gradients.
#[track_caller]
pub(super) fn log_densities<D: Dimension + 'static, S: Real>(
    family: &impl ArrayLaw<D>,
    x: &impl Argument<Form: Container>,
    count: usize,
) -> At<Vector, S> {
    let picks = picks(family, x, count);
    if picks.iter().all(|pick| matches!(pick, Pick::Entry(_))) {
        return family.ln_densities::<S>(x, count);
    }
    let inside = Vec::from_iter((0..count).filter(|&i| matches!(picks[i], Pick::Entry(_))));
    let kept = select(
        reshape(ByRef(x), (count, family.dim().size())),
        Axis(0),
        &inside,
    );
    apply(
        Lookup::<Vector>(Ix1(count), picks.into_vec()),
        (family.ln_densities::<S>(&kept, inside.len()),),
    )
}

/// `f` of each of the `count` matrices that `x` holds.
pub(super) fn each_matrix<S: Real, X: Argument>(
    x: &X,
    count: usize,
    dim: Ix2,
    f: impl FnMut(At<Matrix, S>) -> S,
) -> At<Vector, S> {
    let matrices = if is::<X::Form, Matrix>() && count == 1 && shape_of(x) == dim.slice().into() {
        vec![known_form::<Matrix, _>(lift::<S, X>(x))]
    } else {
        let all = lift::<S, _>(&reshape(ByRef(x), (count, dim[0], dim[1])));
        (0..count)
            .map(|i| chainrules_arrays::index_axis(ByRef(&all), Axis(0), i))
            .collect()
    };
    assembled::<Vector, S>(Array1::from_iter(matrices.into_iter().map(f)))
}

/// The sum over each sample of the terms in `rows`, plus `constant`.
pub(super) fn row_sums<S: Real>(rows: At<Matrix, S>, constant: impl Real) -> At<Vector, S> {
    use chainrules_broadcast::engine::Operands;
    (&chainrules_arrays::sum_axis(rows, Axis(1)), &constant)
        .broadcast_as::<Vector, S, _>(|(sum, constant)| sum + constant)
}

pub(super) fn matrix<S: Real>(
    dim: (usize, usize),
    mut element: impl FnMut(usize, usize) -> S,
) -> At<Matrix, S> {
    assembled::<Matrix, S>(Array2::from_shape_fn(dim, |(i, j)| element(i, j)))
}

/// A square matrix, from the elements `on` its diagonal and those `off` it.
pub(super) fn by_diagonal<S: Real>(
    order: usize,
    on: impl Fn(usize) -> S,
    off: impl Fn() -> S,
) -> At<Matrix, S> {
    matrix((order, order), |i, j| if i == j { on(i) } else { off() })
}

/// Implements everything that follows from [`ArrayLaw`].
macro_rules! multivariate {
    ($($Family:ident of $D:ident),*) => {$(
        const _: () = {
            use chainrules_core::engine::Level;
            use chainrules_core::*;
            use measure_base::{Mass, Measure, Root};
            use ndarray::{Array, Dimension, $D};
            use $crate::multivariate::batch::{self, ArrayLaw};

            impl<T: Real> batch::Sealed for $Family<T> {}

            impl<T: Real> $crate::Multivariate for $Family<T> {
                const NAME: &'static str = stringify!($Family);
            }

            impl<T: Real> Measure for $Family<T> {
                type Scalar = T;
                type Variate = Dense<$D>;
                type Base = Root<Dense<$D>>;

                fn base_measure(&self) -> Root<Dense<$D>> {
                    let shape = self.dim().slice().into();
                    match self.free() {
                        Some(dof) => Root::lebesgue(shape, dof),
                        None => Root::counting(shape),
                    }
                }

                fn link<S: Real>(&self, x: &Array<S, $D>) -> S {
                    self.summed_log_density(x, 1)
                }

                fn contains<S: Real>(&self, x: &Array<S, $D>) -> bool {
                    matches!(batch::picks(self, &measure_base::engine::plain(x), 1)[0], $crate::lookup::Pick::Entry(_))
                }

                fn mass_at<S: Real>(&self) -> Mass<S> {
                    Mass::Ln(S::zero())
                }

                fn region<S: Real>(&self, _: &[usize]) -> measure_base::engine::Region<S> {
                    self.support()
                }

                fn log_densities<S: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> At<Vector, S> {
                    batch::log_densities::<$D, S>(self, x, count)
                }

                fn summed_log_density<S: Real>(&self, x: &impl Argument<Form: Container>, count: usize) -> S {
                    self.ln_likelihood(x, count).unwrap_or_else(|| chainrules_arrays::sum(self.log_densities::<S>(x, count)))
                }
            }

            impl<T: Real> rand::distr::Distribution<Array<<T as Level>::Base, $D>> for $Family<T> {
                fn sample<R: rand::Rng + ?Sized>(&self, mut rng: &mut R) -> Array<<T as Level>::Base, $D> {
                    self.draw(&mut rng).mapv(Real::from_constant)
                }
            }

            impl<T: Real> std::fmt::Debug for $Family<T> {
                fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                    f.debug_struct(stringify!($Family)).field("shape", &self.dim().slice()).finish_non_exhaustive()
                }
            }
        };
    )*};
}
pub(super) use multivariate;
