//! Counts in several categories, out of a fixed total.

use chainrules_arrays::{log_softmax, log_softmax_axis, reshape, softmax, sum, sum_axis};
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::Single;
use chainrules_core::toolkit::{dim_of, len_of};
use chainrules_core::*;
use measure_base::engine::{Region, plain, require_each};
use measure_base::lift;
use ndarray::{Array1, Array2, ArrayView1, Axis, Dimension, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::by_row::{ByRow, Rowwise};
use super::dirichlet::{check_concentrations, share_covariance, share_variance};
use crate::discrete::rows::{check_logits, check_probabilities};
use crate::family::COUNT;
use crate::law::Law;
use crate::query::is_finite;
use crate::stable::ln_multichoose;
use crate::{Binomial, Dirichlet, Moments, Poisson, PoissonLog, Univariate};

multivariate!(Multinomial of Ix1, MultinomialLogit of Ix1, DirichletMultinomial of Ix1);

fn are_counts(x: ArrayView1<f64>, n: usize) -> bool {
    x.iter().all(|&x| x >= 0.0 && x.fract() == 0.0) && x.sum() == n as f64
}

/// The items of `ArrayLaw` for counts whose total is the field `n`.
macro_rules! of_counts {
    () => {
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
    };
}

/// The samples as rows. Counts have no derivative.
fn counts<S: Real>(x: &impl Argument, dim: (usize, usize)) -> Array2<S::Base> {
    reshape(plain(x), dim).mapv(Real::from_constant)
}

/// The number of draws for each row of `rows`.
#[track_caller]
fn totals(
    function: &'static str,
    n: &impl Argument<Form: Container>,
    rows: &impl Argument<Form = Matrix>,
) -> Result<Array1<f64>, Error> {
    let (dim, own) = (COUNT.check(function, "n", n)?, dim_of(rows));
    if dim.ndim() > 0 && dim.slice() != [own[0]] {
        return Err(Error::shape_mismatch(function, dim.slice(), own.slice()));
    }
    let n = tangent::flatten(&plain(n));
    require_each([function, "n", "a whole number"], (&n, dim.slice()), |n| {
        n.fract() == 0.0
    })?;
    Ok(n.iter().copied().cycle().take(own[0]).collect())
}

/// The rows of `x`, if each holds counts with its total.
fn counts_of<S: Real>(
    x: &impl Argument<Form = Matrix>,
    totals: &Array1<f64>,
) -> Option<Array2<S::Base>> {
    let x = plain(x);
    let fits = x
        .rows()
        .into_iter()
        .zip(totals)
        .all(|(row, &n)| are_counts(row, n as usize));
    fits.then(|| x.mapv(Real::from_constant))
}

/// The log masses of rows of counts given their totals, from those of independent Poisson counts whose means have those totals.
#[track_caller]
fn given_totals<S: Real>(terms: At<Matrix, S>, totals: &Array1<f64>) -> At<Vector, S> {
    let of_totals = Poisson { lambda: totals }
        .logpdf(totals)
        .mapv(S::Base::from_constant);
    (&sum_axis(terms, Axis(1)), &of_totals)
        .broadcast_as::<Vector, S, _>(|(sum, of_total)| sum - of_total)
}

/// `f` of the totals, as a column.
fn column<S: Real>(totals: &Array1<f64>, f: impl Fn(f64) -> f64) -> Array2<S::Base> {
    totals
        .mapv(|n| S::Base::from_constant(f(n)))
        .insert_axis(Axis(1))
}

fn draw_counts(n: usize, p: &Array1<f64>, rng: &mut dyn Rng) -> Array1<f64> {
    let (mut left, rest) = (n as f64, measure_base::rev_cumsum(p));
    let draw = |(&p, &rest): (&f64, &f64)| {
        let count = if p > 0.0 {
            let p = p / rest;
            Binomial { n: left, p }.variate(rng)
        } else {
            0.0
        };
        left -= count;
        count
    };
    p.iter().zip(&rest).map(draw).collect()
}

const PROBABILITIES: [&str; 3] = ["Multinomial", "p", "the sum of p"];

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
        check_probabilities(PROBABILITIES, &p)?;
        Ok(Self {
            n,
            p: lift::<S, P>(&p),
        })
    }

    /// The distributions whose probabilities are the rows of a matrix, one for each observation. `n` is one whole number, or has one
    /// for each row.
    ///
    /// # Errors
    /// As for [`new`](Self::new), and if `n` is not that.
    #[track_caller]
    pub fn by_row<P: Argument<Form = Matrix, Scalar = S>>(
        n: impl Term<f64, Numbers: Argument<Form: Container, Scalar = f64>>,
        p: P,
    ) -> Result<ByRow<Self>, Error> {
        check_probabilities(PROBABILITIES, &p)?;
        let totals = totals("Multinomial", &Term::numbers(n), &p)?;
        Ok(ByRow::new(totals, &p))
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

    of_counts!();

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
        let lambda = self.mean();
        row_sums::<S>(Poisson { lambda }.densities::<Matrix, S>(&x), constant)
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

impl<T: Real> Rowwise for Multinomial<T> {
    type Shared = Array1<f64>;

    fn of_row(totals: &Array1<f64>, index: usize, p: At<Vector, T>) -> Self {
        Self {
            n: totals[index] as usize,
            p,
        }
    }

    fn together<S: Real>(
        totals: &Array1<f64>,
        p: &At<Matrix, T>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<At<Vector, S>> {
        let (x, n) = (counts_of::<S>(x, totals)?, column::<T>(totals, |n| n));
        let lambda = (p, &n).broadcast_as::<Matrix, T, _>(|(p, n)| p * n);
        let y = given_totals::<S>(Poisson { lambda }.densities::<Matrix, S>(&x), totals);
        let y = (&y, &sum_axis(ByRef(p), Axis(1)), &n.column(0))
            .broadcast_as::<Vector, S, _>(|(y, sum, n)| y + (sum - 1.0) * n);
        is_finite(&y).then_some(y)
    }
}

/// The [`Multinomial`] distribution whose probabilities are the softmax of `logits`.
#[derive(Clone)]
pub struct MultinomialLogit<S: Real> {
    n: usize,
    logits: At<Vector, S>,
}

impl<S: Real> MultinomialLogit<S> {
    /// The distribution of `n` draws. A logit of −∞ rules its category out.
    ///
    /// # Errors
    /// If a logit is NaN or ∞, or none is finite.
    #[track_caller]
    pub fn new<P: Argument<Form = Vector, Scalar = S>>(n: usize, logits: P) -> Result<Self, Error> {
        check_logits("MultinomialLogit", &logits)?;
        Ok(Self {
            n,
            logits: lift::<S, P>(&logits),
        })
    }

    /// The distributions whose logits are the rows of a matrix, one for each observation. `n` is one whole number, or has one
    /// for each row.
    ///
    /// # Errors
    /// As for [`new`](Self::new), and if `n` is not that.
    #[track_caller]
    pub fn by_row<P: Argument<Form = Matrix, Scalar = S>>(
        n: impl Term<f64, Numbers: Argument<Form: Container, Scalar = f64>>,
        logits: P,
    ) -> Result<ByRow<Self>, Error> {
        check_logits("MultinomialLogit", &logits)?;
        let totals = totals("MultinomialLogit", &Term::numbers(n), &logits)?;
        Ok(ByRow::new(totals, &logits))
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        self.by_probabilities().covariance()
    }

    fn by_probabilities(&self) -> Multinomial<S> {
        Multinomial {
            n: self.n,
            p: softmax(ByRef(&self.logits)),
        }
    }
}

/// The log masses of the rows of `x`, which have these totals, from the logarithms of their probabilities.
#[track_caller]
fn by_logarithms<S: Real, P: Argument<Form: Container>>(
    ln_p: &P,
    x: &Array2<S::Base>,
    totals: &Array1<f64>,
) -> At<Vector, S> {
    let log_lambda = (ln_p, &column::<P::Scalar>(totals, f64::ln))
        .broadcast_as::<Matrix, P::Scalar, _>(|(ln_p, ln_n)| ln_p + ln_n);
    given_totals::<S>(PoissonLog { log_lambda }.densities::<Matrix, S>(x), totals)
}

impl<T: Real> ArrayLaw<Ix1> for MultinomialLogit<T> {
    of_counts!();

    fn dim(&self) -> Ix1 {
        Ix1(len_of(&self.logits))
    }

    fn is_doubtful(count: f64) -> bool {
        count != 0.0
    }

    fn allows(&self, position: usize) -> bool {
        T::element(&self.logits, Ix1(position)) > T::neg_infinity()
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let x = counts::<S>(x, (count, self.dim()[0]));
        let totals = Array1::from_elem(count, self.n as f64);
        by_logarithms::<S, _>(&log_softmax(ByRef(&self.logits)), &x, &totals)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        draw_counts(self.n, &softmax(plain(&self.logits)), rng)
    }
}

impl<S: Real> Moments for MultinomialLogit<S> {
    fn mean(&self) -> At<Vector, S> {
        self.by_probabilities().mean()
    }

    fn variance(&self) -> At<Vector, S> {
        self.by_probabilities().variance()
    }
}

impl<T: Real> Rowwise for MultinomialLogit<T> {
    type Shared = Array1<f64>;

    fn of_row(totals: &Array1<f64>, index: usize, logits: At<Vector, T>) -> Self {
        Self {
            n: totals[index] as usize,
            logits,
        }
    }

    fn together<S: Real>(
        totals: &Array1<f64>,
        logits: &At<Matrix, T>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<At<Vector, S>> {
        let x = counts_of::<S>(x, totals)?;
        let y = by_logarithms::<S, _>(&log_softmax_axis(ByRef(logits), Axis(1)), &x, totals);
        is_finite(&y).then_some(y)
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

    /// The distributions whose concentrations are the rows of a matrix, one for each observation. `n` is one whole number, or has one
    /// for each row.
    ///
    /// # Errors
    /// As for [`new`](Self::new), and if `n` is not that.
    #[track_caller]
    pub fn by_row<P: Argument<Form = Matrix, Scalar = S>>(
        n: impl Term<f64, Numbers: Argument<Form: Container, Scalar = f64>>,
        alpha: P,
    ) -> Result<ByRow<Self>, Error> {
        check_concentrations("DirichletMultinomial", &alpha)?;
        let totals = totals("DirichletMultinomial", &Term::numbers(n), &alpha)?;
        Ok(ByRow::new(totals, &alpha))
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        share_covariance(&to_scalars(self.prior.mean()), self.dispersion())
    }

    fn dispersion(&self) -> S {
        let n = S::from_constant(self.n as f64);
        let total = sum(ByRef(&self.prior.alpha));
        n * (n + total) / (total + S::one())
    }
}

#[track_caller]
fn ln_multichooses<J: Container, S: Real>(
    alpha: &impl Argument<Form: Container>,
    k: &impl Argument<Form: Container>,
) -> At<J, S> {
    (alpha, k)
        .broadcast_as::<J, S, _>(|(alpha, k)| k.eq(0.0).select(0.0, -k.ln() - k.ln_beta(alpha)))
}

impl<T: Real> Rowwise for DirichletMultinomial<T> {
    type Shared = Array1<f64>;

    fn of_row(totals: &Array1<f64>, index: usize, alpha: At<Vector, T>) -> Self {
        Self {
            n: totals[index] as usize,
            prior: Dirichlet { alpha },
        }
    }

    fn together<S: Real>(
        totals: &Array1<f64>,
        alpha: &At<Matrix, T>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<At<Vector, S>> {
        let each = ln_multichooses::<Matrix, S>(alpha, &counts_of::<S>(x, totals)?);
        let whole = ln_multichooses::<Vector, S>(
            &sum_axis(ByRef(alpha), Axis(1)),
            &totals.mapv(S::Base::from_constant),
        );
        let each = sum_axis(each, Axis(1));
        Some((&each, &whole).broadcast_as::<Vector, S, _>(|(each, whole)| each - whole))
    }
}

impl<T: Real> ArrayLaw<Ix1> for DirichletMultinomial<T> {
    fn dim(&self) -> Ix1 {
        self.prior.dim()
    }

    of_counts!();

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let (alpha, x) = (&self.prior.alpha, counts::<S>(x, (count, self.dim()[0])));
        let each = ln_multichooses::<Matrix, S>(alpha, &x);
        let (total, n) = (sum(ByRef(alpha)), T::from_constant(self.n as f64));
        row_sums::<S>(each, -ln_multichoose(Single(total), Single(n)).0)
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
