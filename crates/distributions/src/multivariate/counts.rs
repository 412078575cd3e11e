//! Counts in several categories, out of a fixed total.

use chainrules_arrays::{reshape, sum};
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Single;
use chainrules_core::toolkit::len_of;
use chainrules_core::*;
use measure_base::engine::{Region, is_one, plain, plain_if, require};
use measure_base::lift;
use ndarray::{Array1, Array2, ArrayView1, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::dirichlet::{share_covariance, share_variance};
use crate::family::PROBABILITY;
use crate::law::Law;
use crate::stable::ln_multichoose;
use crate::{Binomial, Dirichlet, Moments, Poisson, Univariate};

multivariate!(Multinomial of Ix1, DirichletMultinomial of Ix1);

fn are_counts(x: ArrayView1<f64>, n: usize) -> bool {
    x.iter().all(|&x| x >= 0.0 && x.fract() == 0.0) && x.sum() == n as f64
}

/// The samples as rows. Counts have no derivative.
fn counts<S: Real>(x: &impl Argument, dim: (usize, usize)) -> Array2<S::Base> {
    reshape(plain(x), dim).mapv(Real::from_constant)
}

fn draw_counts(n: usize, p: &Array1<f64>, rng: &mut dyn Rng) -> Array1<f64> {
    let (mut left, rest) = (n as f64, measure_base::rev_cumsum(p));
    let draw = |(&p, &rest): (&f64, &f64)| {
        let count = if p > 0.0 {
            Binomial {
                n: left,
                p: p / rest,
            }
            .variate(rng)
        } else {
            0.0
        };
        left -= count;
        count
    };
    p.iter().zip(&rest).map(draw).collect()
}

/// The counts of each category in `n` independent draws with the probabilities `p`.
#[derive(Clone)]
pub struct Multinomial<S: Real> {
    n: usize,
    p: At<Vector, S>,
}

impl<S: Real> Multinomial<S> {
    /// The distribution with these parameters.
    ///
    /// # Errors
    /// If a probability is not from 0 to 1, or their sum is not within 10⁻⁸ of 1.
    #[track_caller]
    pub fn new<P: Argument<Form = Vector, Scalar = S>>(n: usize, p: P) -> Result<Self, Error> {
        PROBABILITY.check("Multinomial", "p", &p)?;
        let sum = plain_if(&p, len_of(&p), |p| is_one(p.iter().sum()))
            .iter()
            .sum();
        require(is_one(sum), "Multinomial", "the sum of p", sum, "1")?;
        Ok(Self {
            n,
            p: lift::<S, P>(&p),
        })
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        share_covariance(&to_scalars(ByRef(&self.p)), S::from_constant(self.n as f64))
    }
}

impl<T: Real> ArrayLaw<Ix1> for Multinomial<T> {
    fn dim(&self) -> Ix1 {
        Ix1(len_of(&self.p))
    }

    fn free(&self) -> Option<usize> {
        None
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Discrete
    }

    fn admits(x: ArrayView1<f64>, n: usize) -> bool {
        are_counts(x, n)
    }

    fn size(&self) -> usize {
        self.n
    }

    fn is_doubtful(count: f64) -> bool {
        count != 0.0
    }

    fn allows(&self, position: usize) -> bool {
        T::element(&self.p, Ix1(position)) > T::zero()
    }

    /// Independent Poisson counts given their sum, whose masses keep their digits at large counts.
    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let (n, x) = (self.n as f64, counts::<S>(x, (count, len_of(&self.p))));
        let off_simplex = (sum(ByRef(&self.p)) - T::one()) * T::from_constant(n);
        let constant = off_simplex - T::from_constant(Poisson { lambda: n }.ln_density(n));
        row_sums::<S>(
            Poisson {
                lambda: self.mean(),
            }
            .densities::<Matrix, S>(&x),
            constant,
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        draw_counts(self.n, &plain(&self.p), rng)
    }
}

impl<S: Real> Moments for Multinomial<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.p,).broadcast_as::<Vector, S, _>(|(p,)| p * self.n as f64)
    }

    fn variance(&self) -> At<Vector, S> {
        share_variance(&to_scalars(ByRef(&self.p)), S::from_constant(self.n as f64))
    }
}

/// The [`Multinomial`] distribution whose probabilities are drawn from [`Dirichlet`].
#[derive(Clone)]
pub struct DirichletMultinomial<S: Real> {
    n: usize,
    prior: Dirichlet<S>,
}

impl<S: Real> DirichletMultinomial<S> {
    /// The distribution of `n` draws, with the concentrations `alpha`.
    ///
    /// # Errors
    /// If one is not positive and finite, or there are none.
    #[track_caller]
    pub fn new<A: Argument<Form = Vector, Scalar = S>>(n: usize, alpha: A) -> Result<Self, Error> {
        Ok(Self {
            n,
            prior: Dirichlet::named("DirichletMultinomial", &alpha)?,
        })
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        share_covariance(&to_scalars(self.prior.mean()), self.dispersion())
    }

    fn dispersion(&self) -> S {
        let (n, total) = (
            S::from_constant(self.n as f64),
            sum(ByRef(&self.prior.alpha)),
        );
        n * (n + total) / (total + S::one())
    }
}

impl<T: Real> ArrayLaw<Ix1> for DirichletMultinomial<T> {
    fn dim(&self) -> Ix1 {
        self.prior.dim()
    }

    fn free(&self) -> Option<usize> {
        None
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Discrete
    }

    fn admits(x: ArrayView1<f64>, n: usize) -> bool {
        are_counts(x, n)
    }

    fn size(&self) -> usize {
        self.n
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let (alpha, x) = (&self.prior.alpha, counts::<S>(x, (count, self.dim()[0])));
        let terms = (alpha, &x).broadcast_as::<Matrix, S, _>(|(alpha, k)| {
            k.eq(0.0).select(0.0, -k.ln() - k.ln_beta(alpha))
        });
        row_sums::<S>(
            terms,
            -ln_multichoose(
                Single(sum(ByRef(alpha))),
                Single(T::from_constant(self.n as f64)),
            )
            .0,
        )
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        draw_counts(self.n, &self.prior.draw(rng), rng)
    }
}

impl<S: Real> Moments for DirichletMultinomial<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.prior.mean(),).broadcast_as::<Vector, S, _>(|(p,)| p * self.n as f64)
    }

    fn variance(&self) -> At<Vector, S> {
        share_variance(&to_scalars(self.prior.mean()), self.dispersion())
    }
}
