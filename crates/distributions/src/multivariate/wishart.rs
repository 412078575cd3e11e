//! The Wishart distribution and its inverse.

use std::f64::consts::LN_2;

use chainrules_arrays::transpose;
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::{Lifted, Single};
use chainrules_core::toolkit::dim_of;
use chainrules_core::*;
use chainrules_linalg::engine::{Triangle, product};
use chainrules_linalg::{LowerTriangular, cholesky, eigvalsh};
use measure_base::engine::{
    Region, asymmetry, is_cholesky_factor, plain, plain_if, require, square,
};
use measure_base::lift;
use ndarray::{Array1, Array2, ArrayView2, Dimension, Ix1, Ix2};
use num_traits::Float;
use rand::Rng;

use super::batch::{ArrayLaw, each_matrix, matrix, multivariate};
use super::factor::*;
use super::gaussian::Gaussian;
use super::wishart_kernel::{Variant, WishartKernel};
use crate::family::POSITIVE;
use crate::law::Law;
use crate::stable::{LARGE, LN_PI, log1pmx};
use crate::{Chi, Gamma, Moments, Univariate};

multivariate!(Wishart of Ix2, InverseWishart of Ix2);

/// What the two families share.
#[derive(Clone)]
struct Parameters<S: Real> {
    df: S,
    scale: At<Matrix, S>,
    /// The Cholesky factor of the scale.
    factor: CholeskyFactor<S>,
    /// The terms of the log density that depend on no matrix.
    constant: S,
}

impl<S: Real> Parameters<S> {
    #[track_caller]
    fn new<N: Real>(
        function: &'static str,
        df: N,
        scale: &impl Argument<Form = Matrix>,
    ) -> Result<Self, Error> {
        POSITIVE.check(function, "df", &df)?;
        let factor = CholeskyFactor::<S>::of(function, "scale", scale)?;
        let p = factor.order();
        let rank = if df > N::from_constant(p as f64 - 1.0) {
            p
        } else {
            df.plain() as usize
        };
        let hidden = N::from_constant(0.5 * (rank * (p - rank)) as f64 * LN_PI);
        let constant =
            -df * N::from_constant(0.5 * p as f64 * LN_2) - ln_multigamma(rank, df) - hidden;
        Ok(Self {
            df: lift::<S, N>(&df),
            scale: lift::<S, _>(scale),
            factor,
            constant: lift::<S, N>(&constant),
        })
    }

    fn order(&self) -> usize {
        dim_of(&self.scale)[0]
    }

    /// ν + `offset` − p.
    fn df_past_order(&self, offset: f64) -> S {
        self.df + S::from_constant(offset - self.order() as f64)
    }

    /// ν − p − 1, which `function` needs to be positive.
    #[track_caller]
    fn positive_excess(&self, function: &'static str) -> Result<S, Error> {
        let excess = self.df_past_order(-1.0);
        let requirement = "above the order of the matrix plus 1";
        let holds = excess > S::zero();
        require(holds, function, "df", self.df.plain(), requirement)?;
        Ok(excess)
    }

    fn scaled(&self, factor: S) -> At<Matrix, S> {
        (&self.scale, &factor).broadcast_as::<Matrix, S, _>(|(scale, factor)| scale * factor)
    }

    /// The matrix of `f` of Sᵢⱼ² and Sᵢᵢ Sⱼⱼ.
    fn of_products(&self, f: impl Fn(S, S) -> S) -> At<Matrix, S> {
        let s = to_scalars(ByRef(&self.scale));
        matrix(s.dim(), |i, j| {
            f(s[(i, j)] * s[(i, j)], s[(i, i)] * s[(j, j)])
        })
    }

    /// Whether the terms of the usual formulas cancel.
    fn is_concentrated(&self) -> bool {
        self.df_past_order(0.0) > S::from_constant(LARGE)
    }

    /// The log density of the sample `x`, which has the Cholesky factor `l`. With A and B as in [`WishartKernel`], it is a
    /// function of the factor C of A⁻¹B/ν, whose elements are those of [`bartlett`] over √ν. The large terms cancel by hand.
    fn by_bartlett<U: Real>(
        &self,
        variant: Variant,
        x: At<Matrix, U>,
        l: At<Matrix, U>,
    ) -> Result<U, Error> {
        let (p, df, number) = (self.order(), lift::<U, S>(&self.df), U::from_constant);
        let sample = (x, l);
        let scale = (lift::<U, _>(&self.scale), lift::<U, _>(&self.factor.l));
        let ((a, of_a), (b, of_b)) = if variant == Variant::Inverse {
            (&sample, &scale)
        } else {
            (&scale, &sample)
        };
        let divide = |m: At<Matrix, U>| LowerTriangular(ByRef(of_a)).solve(m);
        // Near the mode the residual keeps more digits, and far from it fewer.
        let residual = (a, b, &df).broadcast_as::<Matrix, U, _>(|(a, b, df)| (b - df * a) / df);
        let whitened = divide(transpose(divide(residual)?))?;
        let c = match cholesky(
            (&whitened, &Array2::<U::Base>::eye(p))
                .broadcast_as::<Matrix, U, _>(|(e, one)| e + one),
        ) {
            Ok(c) if (0..p).all(|i| U::element(&c, Ix2(i, i)) > number(0.5)) => c,
            _ => {
                (&divide(of_b.clone())?, &df).broadcast_as::<Matrix, U, _>(|(m, df)| m / df.sqrt())
            }
        };
        let (half, square) = (df * number(0.5), |i, j| U::element(&c, Ix2(i, j)).powi(2));
        let row = |i: usize| {
            let (lost, diagonal) = (number(0.5 * i as f64), square(i, i));
            let (alpha, theta) = (half - lost, U::one());
            let at_mode =
                Gamma { alpha, theta }.densities::<Point, U>(&half) + (lost + U::one()) * half.ln();
            let excess = diagonal - U::one();
            let fall = if diagonal > number(0.25) {
                log1pmx(Single(excess)).0
            } else {
                diagonal.ln() - excess
            };
            at_mode + half * (fall - (0..i).map(|j| square(i, j)).sum::<U>()) - lost * number(LN_PI)
        };
        Ok((0..p).map(row).sum::<U>() - number(p as f64 + 1.0) * ln_diagonal::<U>(&sample.1))
    }

    fn ln_densities<U: Real>(
        &self,
        variant: Variant,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, U> {
        if self.is_concentrated() {
            return each_matrix::<U, _>(x, count, dim_of(&self.scale), |x| {
                cholesky(ByRef(&x))
                    .and_then(|l| self.by_bartlett::<U>(variant, x, l))
                    .unwrap_or(U::neg_infinity())
            });
        }
        let arguments = (
            Lifted::<_, U>::new(&self.df),
            Lifted::<_, U>::new(&self.scale),
            Lifted::<_, U>::new(x),
        );
        let y = apply(WishartKernel(variant, count), arguments);
        (&y, &self.constant).broadcast_as::<Vector, U, _>(|(y, constant)| y + constant)
    }
}

/// Bartlett's lower triangular A, for which A Aᵀ is Wishart with the identity as its scale.
pub(super) fn bartlett(df: f64, p: usize, rng: &mut dyn Rng) -> Array2<f64> {
    let mut a = noise(rng, (p, p));
    for (i, mut row) in a.rows_mut().into_iter().enumerate() {
        row[i] = Chi { df: df - i as f64 }.variate(rng);
        row.iter_mut().skip(i + 1).for_each(|x| *x = 0.0);
    }
    a
}

/// The Wishart distribution of p × p matrices: for a whole ν, the sum of ν outer products of normal vectors with
/// the covariance `scale`.
///
/// If ν ≤ p − 1, samples are singular, with the rank ν. The density is then that of Uhlig (1994) on matrices of
/// exactly that rank, and has no derivative in ν.
#[derive(Clone)]
pub struct Wishart<S: Real>(Parameters<S>);

impl<S: Real> Wishart<S> {
    /// The distribution with `df` degrees of freedom. A singular one is warned of through the `log` crate; use
    /// [`with_rank`](Self::with_rank) if it is meant.
    ///
    /// # Errors
    /// Unless `scale` is symmetric and positive definite, and `df` is positive, and whole or above p − 1.
    #[track_caller]
    pub fn new<N, C: Argument<Form = Matrix>>(df: N, scale: C) -> Result<Self, Error>
    where
        N: Argument<Form = Point, Scalar: Promote<C::Scalar, Output = S>>,
    {
        let (df, p) = (lift::<N::Scalar, N>(&df), dim_of(&scale)[0]);
        if !(df > N::Scalar::from_constant(0.0) && df <= N::Scalar::from_constant(p as f64 - 1.0)) {
            return Parameters::new("Wishart", df, &scale).map(Self);
        }
        let value = toolkit::Plain::plain(df);
        require(
            value.fract() == 0.0,
            "Wishart",
            "df",
            value,
            "whole, or above the order of the matrix less 1",
        )?;
        let singular = Parameters::new("Wishart", value, &scale)?;
        log::warn!("Wishart: {value} degrees of freedom give singular matrices of order {p}");
        Ok(Self(singular))
    }

    /// The distribution with whole degrees of freedom, which may be singular with no warning.
    ///
    /// # Errors
    /// Unless `scale` is symmetric and positive definite, and `df` is positive.
    #[track_caller]
    pub fn with_rank<C: Argument<Form = Matrix, Scalar = S>>(
        df: usize,
        scale: C,
    ) -> Result<Self, Error> {
        Parameters::new("Wishart", df as f64, &scale).map(Self)
    }

    /// The rank of a sample.
    pub fn rank(&self) -> usize {
        if self.0.df_past_order(1.0) > S::zero() {
            self.0.order()
        } else {
            self.0.df.plain() as usize
        }
    }

    fn is_singular(&self) -> bool {
        self.rank() < self.0.order()
    }

    /// The mode, (ν − p − 1) times the scale.
    ///
    /// # Errors
    /// Unless ν > p + 1.
    pub fn mode(&self) -> Result<At<Matrix, S>, Error> {
        Ok(self.0.scaled(self.0.positive_excess("Wishart::mode")?))
    }

    /// The covariance of two elements of a sample.
    ///
    /// # Panics
    /// If an index is out of bounds.
    #[track_caller]
    pub fn covariance(&self, (i, j): (usize, usize), (k, l): (usize, usize)) -> S {
        let s = |row, column| S::element(&self.0.scale, Ix2(row, column));
        self.0.df * (s(i, k) * s(j, l) + s(i, l) * s(j, k))
    }

    /// The mean of the log determinant of a sample, which is −∞ for a singular one.
    pub fn mean_log_det(&self) -> S {
        if self.is_singular() {
            return S::neg_infinity();
        }
        let term = |j| {
            ((self.0.df - S::from_constant(j as f64)) * S::from_constant(0.5)).digamma() + S::LN_2()
        };
        (0..self.0.order()).map(term).sum::<S>() + ln_det::<S>(self.0.scale.clone())
    }

    /// The differential entropy.
    ///
    /// # Errors
    /// If the distribution is singular.
    pub fn entropy(&self) -> Result<S, Error> {
        check_df("Wishart::entropy", "df", self.0.df, self.0.order())?;
        let Parameters { df, constant, .. } = self.0;
        if self.0.is_concentrated() {
            // From the gamma variates on Bartlett's diagonal, whose entropy is by Stirling's series.
            let (p, number) = (self.0.order(), S::from_constant);
            let row = |i: usize| {
                let lost = number(0.5 * i as f64);
                let k = df * number(0.5) - lost;
                let of_gamma = (k * S::TAU() * S::E()).ln() * number(0.5)
                    - (number(4.0) + k.recip()) / (number(12.0) * k);
                of_gamma - (lost + S::one()) * k.digamma() + lost * number(1.0 + LN_PI)
            };
            return Ok(
                (0..p).map(row).sum::<S>() + number(0.5 * (p + 1) as f64) * self.mean_log_det()
            );
        }
        let twice = df
            * (ln_det::<S>(self.0.scale.clone()) + S::from_constant(self.0.order() as f64))
            - self.0.df_past_order(-1.0) * self.mean_log_det();
        Ok(twice * S::from_constant(0.5) - constant)
    }
}

impl<T: Real> ArrayLaw<Ix2> for Wishart<T> {
    fn dim(&self) -> Ix2 {
        dim_of(&self.0.scale)
    }

    fn free(&self) -> Option<usize> {
        Some(self.rank() * (2 * self.0.order() + 1 - self.rank()) / 2)
    }

    fn size(&self) -> usize {
        self.rank()
    }

    fn support<S: Real>(&self) -> Region<S> {
        match self.0.order() {
            order if order == self.rank() => Region::Covariance(order),
            _ => Region::Other,
        }
    }

    fn admits(x: ArrayView2<f64>, rank: usize) -> bool {
        if rank == x.nrows() {
            return is_positive_definite(&x);
        }
        asymmetry(&x).is_none()
            && eigvalsh(x).is_ok_and(|values| {
                let p = values.len();
                let tolerance = p as f64 * T::Base::epsilon().into() * values[p - 1];
                values[0] >= -tolerance
                    && values.iter().filter(|&&value| value > tolerance).count() == rank
            })
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        if !self.is_singular() {
            return self.0.ln_densities::<S>(Variant::Wishart, x, count);
        }
        let (p, power) = (self.0.order(), 0.5 * self.0.df_past_order(-1.0).plain());
        let ln_product = |values| {
            (p - self.rank()..p)
                .map(|i| S::element(&values, Ix1(i)).ln())
                .sum()
        };
        let ln_products = each_matrix::<S, _>(x, count, self.dim(), |x| {
            eigvalsh(x).map_or(S::nan(), ln_product)
        });
        let y = self.0.ln_densities::<S>(Variant::Singular, x, count);
        (&y, &ln_products).broadcast_as::<Vector, S, _>(|(y, ln_product)| y + ln_product * power)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let p = self.0.order();
        let a = if self.is_singular() {
            noise(rng, (p, self.rank()))
        } else {
            bartlett(self.0.df.plain(), p, rng)
        };
        gram(&product(&plain(&self.0.factor.l), &a))
    }
}

impl<S: Real> Moments for Wishart<S> {
    fn mean(&self) -> At<Matrix, S> {
        self.0.scaled(self.0.df)
    }

    fn variance(&self) -> At<Matrix, S> {
        self.0
            .of_products(|square, diagonals| self.0.df * (square + diagonals))
    }
}

/// The distribution of p × p matrices whose inverses are [`Wishart`] with the inverse of `scale`.
#[derive(Clone)]
pub struct InverseWishart<S: Real>(Parameters<S>);

impl<S: Real> InverseWishart<S> {
    /// The distribution with `df` degrees of freedom.
    ///
    /// # Errors
    /// Unless `scale` is symmetric and positive definite, and `df` is above p − 1.
    #[track_caller]
    pub fn new<N, C: Argument<Form = Matrix>>(df: N, scale: C) -> Result<Self, Error>
    where
        N: Argument<Form = Point, Scalar: Promote<C::Scalar, Output = S>>,
    {
        let df = lift::<N::Scalar, N>(&df);
        check_df("InverseWishart", "df", df, dim_of(&scale)[0])?;
        Parameters::new("InverseWishart", df, &scale).map(Self)
    }

    /// The log density of the lower Cholesky factor of a sample, as Stan's `inv_wishart_cholesky` has it. With
    /// `Unconstrained::covariance_cholesky`, a model then never forms the matrix. It is −∞ for what is no such factor.
    ///
    /// # Panics
    /// If `l` does not have the shape of the scale.
    #[track_caller]
    pub fn cholesky_logpdf<A: Argument<Form = Matrix>, U: Real>(&self, l: A) -> U
    where
        S: Promote<A::Scalar, Output = U>,
    {
        let (factor, p, shape) = (&self.0.factor, self.0.order(), dim_of(&l));
        assert!(
            shape == Ix2(p, p),
            "{}",
            Error::shape_mismatch(
                "InverseWishart::cholesky_logpdf",
                &[p, p][..],
                shape.slice()
            )
        );
        if !is_cholesky_factor(&plain_if(&l, p * p, |l| is_cholesky_factor(&square(l)))) {
            return U::neg_infinity();
        }
        let (l, df) = (lift::<U, A>(&l), lift::<U, S>(&self.0.df));
        if self.0.is_concentrated() {
            let powers = (0..p).map(|i| {
                U::from_constant((p - i) as f64) * U::element(&l, Ix2(i, i)).ln() + U::LN_2()
            });
            let x = CholeskyFactor::<U> { l: l.clone() }.square();
            let jacobian: U = powers.sum();
            let y = self.0.by_bartlett::<U>(Variant::Inverse, x, l);
            return jacobian + y.unwrap_or(U::neg_infinity());
        }
        let (origin, columns) = (Array1::<S::Base>::zeros(p), transpose(ByRef(&factor.l)));
        let (origin, columns) = (Lifted::<_, U>::new(&origin), Lifted::<_, U>::new(&columns));
        let rule = Gaussian {
            count: p,
            power: 0.0,
        };
        let minus_half_trace: U = apply(rule, (ByRef(&l), origin, columns));
        // The Jacobian of L Lᵀ is 2ᵖ Π Lᵢᵢ^(p − i), and the density has Π Lᵢᵢ^−(ν + p + 1).
        let diagonal: U = (0..p)
            .map(|i| (df + U::from_constant(i as f64 + 1.0)) * U::element(&l, Ix2(i, i)).ln())
            .sum();
        lift::<U, S>(&self.0.constant)
            + U::from_constant(p as f64 * LN_2)
            + df * lift::<U, S>(&factor.ln_det())
            - diagonal
            + minus_half_trace
    }

    /// The mean, which is the scale over ν − p − 1.
    ///
    /// # Errors
    /// Unless ν > p + 1.
    pub fn mean(&self) -> Result<At<Matrix, S>, Error> {
        let divisor = self.0.positive_excess("InverseWishart::mean")?;
        Ok(self.0.scaled(divisor.recip()))
    }

    /// The variance of each element.
    ///
    /// # Errors
    /// Unless ν > p + 3.
    pub fn variance(&self) -> Result<At<Matrix, S>, Error> {
        let m = |offset| self.0.df_past_order(offset);
        require(
            m(-3.0) > S::zero(),
            "InverseWishart::variance",
            "df",
            self.0.df.plain(),
            "above the order of the matrix plus 3",
        )?;
        Ok(self.0.of_products(|square, diagonals| {
            (m(1.0) * square + m(-1.0) * diagonals) / (m(0.0) * m(-1.0).powi(2) * m(-3.0))
        }))
    }

    /// The mode, which is the scale over ν + p + 1.
    pub fn mode(&self) -> At<Matrix, S> {
        self.0
            .scaled((self.0.df + S::from_constant(self.0.order() as f64 + 1.0)).recip())
    }
}

impl<T: Real> ArrayLaw<Ix2> for InverseWishart<T> {
    fn dim(&self) -> Ix2 {
        dim_of(&self.0.scale)
    }

    fn free(&self) -> Option<usize> {
        Some(self.0.order() * (self.0.order() + 1) / 2)
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Covariance(self.0.order())
    }

    fn admits(x: ArrayView2<f64>, _: usize) -> bool {
        is_positive_definite(&x)
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        self.0.ln_densities::<S>(Variant::Inverse, x, count)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array2<f64> {
        let a = bartlett(self.0.df.plain(), self.0.order(), rng);
        let upper = plain(&self.0.factor.l).t().to_owned();
        gram(&Triangle::Lower.solve(&a, upper).t())
    }
}
