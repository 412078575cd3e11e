//! The Dirichlet distribution.

use chainrules_arrays::{reshape, sum, sum_axis};
use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::assembled;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::len_of;
use chainrules_core::*;
use measure_base::engine::{ONE, Region, is_simplex, plain, require, scalars};
use measure_base::{
    Transportable, drop_front, exp_cumsum_log, lift, push_back, push_front, rev_cumsum,
};
use ndarray::{Array1, ArrayView1, Axis, Ix1};
use rand::Rng;

use super::batch::{ArrayLaw, multivariate, row_sums};
use super::by_row::{ByRow, Rowwise};
use crate::continuous::beta::LogitBeta;
use crate::continuous::gamma::ln_gamma_draw;
use crate::discrete::rows::{Rows, extent};
use crate::family::{Double, POSITIVE, Probability, Requirement};
use crate::law::Law;
use crate::query::meets;
use crate::stable::{LARGE, ln_ratio};
use crate::{Beta, Gamma, Moments, Univariate};

multivariate!(Dirichlet of Ix1);

/// The Dirichlet distribution of probability vectors, whose density is Π xᵢ^(αᵢ − 1) / B(α). A sample must sum to
/// 1 within 10⁻⁸.
///
/// Its transport breaks a stick: uₖ is the position, in its beta distribution, of the share that remains after
/// element k.
#[derive(Clone)]
pub struct Dirichlet<S: Real> {
    pub(super) alpha: At<Vector, S>,
}

impl<S: Real> Dirichlet<S> {
    /// The distribution with these concentrations.
    ///
    /// # Errors
    /// If one is not positive and finite, or there are none.
    #[track_caller]
    pub fn new<A: Argument<Form = Vector, Scalar = S>>(alpha: A) -> Result<Self, Error> {
        Self::named("Dirichlet", &alpha)
    }

    /// The distributions whose concentrations are the rows of a matrix, one for each observation.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    #[track_caller]
    pub fn by_row<A: Argument<Form = Matrix, Scalar = S>>(alpha: A) -> Result<ByRow<Self>, Error> {
        check_concentrations("Dirichlet", &alpha)?;
        Ok(ByRow::new((), &alpha))
    }

    #[track_caller]
    pub(super) fn named(
        function: &'static str,
        alpha: &impl Argument<Form = Vector>,
    ) -> Result<Self, Error> {
        check_concentrations(function, alpha)?;
        Ok(Self {
            alpha: lift::<S, _>(alpha),
        })
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> At<Matrix, S> {
        share_covariance(&to_scalars(self.mean()), self.dispersion())
    }

    fn dispersion(&self) -> S {
        (sum(ByRef(&self.alpha)) + S::one()).recip()
    }

    /// The law of the share that remains at each break.
    fn breaks<U: Real>(&self) -> impl Iterator<Item = Beta<U::Wide, U::Wide>> {
        let later = scalars::<U, _>(&drop_front(rev_cumsum(ByRef(&self.alpha))));
        let own = scalars::<U, _>(&self.alpha);
        later.into_iter().zip(own).map(|(later, own)| Beta {
            alpha: later.widen(),
            beta: own.widen(),
        })
    }
}

#[track_caller]
pub(super) fn check_concentrations(
    function: &'static str,
    alpha: &impl Argument<Form: Rows>,
) -> Result<(), Error> {
    POSITIVE.check(function, "alpha", alpha)?;
    require(
        extent(alpha).1 > 0,
        function,
        "the length of alpha",
        0.0,
        "at least 1",
    )
}

impl<T: Real> Rowwise for Dirichlet<T> {
    type Shared = ();

    fn of_row((): &(), _: usize, alpha: At<Vector, T>) -> Self {
        Self { alpha }
    }

    fn together<S: Real>(
        (): &(),
        alpha: &At<Matrix, T>,
        x: &impl Argument<Form = Matrix>,
    ) -> Option<At<Vector, S>> {
        let totals = sum_axis(ByRef(alpha), Axis(1));
        let is_ordinary = meets(x, POSITIVE)
            && meets(&sum_axis(ByRef(x), Axis(1)), ONE)
            && meets(&totals, Requirement::between(0.0, LARGE, ""));
        if !is_ordinary {
            return None;
        }
        let terms = (alpha, x)
            .broadcast_as::<Matrix, S, _>(|(alpha, x)| (alpha - 1.0) * x.ln() - alpha.ln_gamma());
        Some(
            (&sum_axis(terms, Axis(1)), &totals)
                .broadcast_as::<Vector, S, _>(|(sum, total)| sum + total.ln_gamma()),
        )
    }
}

/// `factor` times diag(p) − p pᵀ.
pub(super) fn share_covariance<S: Real>(p: &Array1<S>, factor: S) -> At<Matrix, S> {
    super::batch::matrix((p.len(), p.len()), |i, j| {
        factor * p[i] * (if i == j { S::one() - p[j] } else { -p[j] })
    })
}

/// The diagonal of [`share_covariance`].
pub(super) fn share_variance<S: Real>(p: &Array1<S>, factor: S) -> At<Vector, S> {
    assembled::<Vector, S>(p.mapv(|p| factor * p * (S::one() - p)))
}

impl<S: Real> PartialEq for Dirichlet<S> {
    fn eq(&self, other: &Self) -> bool {
        plain(&self.alpha) == plain(&other.alpha)
    }
}

impl<T: Real> ArrayLaw<Ix1> for Dirichlet<T> {
    fn dim(&self) -> Ix1 {
        Ix1(len_of(&self.alpha))
    }

    fn free(&self) -> Option<usize> {
        Some(len_of(&self.alpha) - 1)
    }

    fn support<S: Real>(&self) -> Region<S> {
        Region::Simplex(len_of(&self.alpha))
    }

    fn admits(x: ArrayView1<f64>, _: usize) -> bool {
        is_simplex(x)
    }

    fn is_doubtful(x: f64) -> bool {
        x == 0.0
    }

    fn allows(&self, position: usize) -> bool {
        T::element(&self.alpha, Ix1(position)) <= T::one()
    }

    fn ln_densities<S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
        count: usize,
    ) -> At<Vector, S> {
        let x = reshape(ByRef(x), (count, len_of(&self.alpha)));
        let total = sum(ByRef(&self.alpha));
        if total < T::from_constant(LARGE) {
            let constant = total.ln_gamma()
                - (&self.alpha,).broadcast_sum_as::<Vector, T, _>(|(alpha,)| alpha.ln_gamma());
            return row_sums::<S>(
                (&self.alpha, &x).broadcast_as::<Matrix, S, _>(|(alpha, x)| (alpha - 1.0).xlogy(x)),
                constant,
            );
        }
        // Independent gamma variates given their sum, whose densities keep their digits at large shapes.
        let theta = ignore_derivatives(total).recip();
        let alpha = ByRef(&self.alpha);
        let each = Gamma { alpha, theta }.densities::<Matrix, S>(&x);
        let alpha = total;
        let of_sum = Gamma { alpha, theta }.densities::<Point, T>(&T::one());
        let off_simplex = row_sums::<S>(lift::<S, _>(&x), -1.0);
        (&row_sums::<S>(each, -of_sum), &off_simplex, &theta)
            .broadcast_as::<Vector, S, _>(|(y, off, theta)| y + off / theta)
    }

    fn draw(&self, rng: &mut dyn Rng) -> Array1<f64> {
        chainrules_arrays::softmax(plain(&self.alpha).mapv(|alpha| ln_gamma_draw(alpha, rng)))
    }
}

impl<S: Real> Moments for Dirichlet<S> {
    fn mean(&self) -> At<Vector, S> {
        (&self.alpha, &sum(ByRef(&self.alpha)))
            .broadcast_as::<Vector, S, _>(|(alpha, total)| alpha / total)
    }

    fn variance(&self) -> At<Vector, S> {
        share_variance(&to_scalars(self.mean()), self.dispersion())
    }
}

/// The shares that remain and that break off, each with its own digits.
fn shares<T: Double>(law: Beta<T, T>, p: Probability<T>) -> (T, T) {
    if p.plain().logit().is_infinite() {
        let remains = law.point_at(p);
        return (remains, -remains + 1.0);
    }
    let logit = LogitBeta(law.alpha, law.beta).invert(p);
    (logit.logistic(), (-logit).logistic())
}

impl<T: Real> Transportable for Dirichlet<T> {
    fn origins(&self) -> usize {
        2
    }

    fn positions<S: Real>(
        &self,
        x: &Array1<S>,
        out: &mut Vec<Probability<S::Wide>>,
    ) -> Result<(), Error> {
        let rest = to_scalars(drop_front(rev_cumsum(x)));
        out.reserve(rest.len());
        for (law, (rest, piece)) in self.breaks::<S>().zip(rest.iter().zip(x)) {
            let (rest, piece) = (rest.widen(), piece.widen());
            out.push(if (rest + piece).is_zero() {
                // With no stick left, any position gives the same point.
                Probability::from_lower(Double::of(0.5))
            } else if rest.is_zero() || piece.is_zero() {
                law.position(rest / (rest + piece))
            } else {
                LogitBeta(law.alpha, law.beta).tails(ln_ratio(rest, piece))
            });
        }
        Ok(())
    }

    fn variate_at<S: Real>(&self, positions: &[Probability<S::Wide>]) -> Result<Array1<S>, Error> {
        let both = self
            .breaks::<S>()
            .zip(positions)
            .map(|(law, &p)| shares(law, p));
        let (remains, breaks_off): (Vec<S>, Vec<S>) =
            both.map(|(a, b)| (S::narrow(a), S::narrow(b))).unzip();
        let stick = exp_cumsum_log(push_front(&remains, S::one()))?;
        Ok(to_scalars(stick) * to_scalars(push_back(&breaks_off, S::one())))
    }
}
