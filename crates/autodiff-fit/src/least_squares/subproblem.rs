//! The linear model ‖R p + c‖ of the residuals after a step p, in the parameters that are free to move.

use chainrules_arrays::norm;
use chainrules_core::Error;
use chainrules_linalg::{Matmul, qr, svd};
use ndarray::{Array1, Array2, Axis, s};

/// With its columns scaled to length 1, a Jacobian has no effect in a direction whose singular value is below this.
const NO_EFFECT: f64 = 1e-13;

/// What a column of this length is divided by.
pub(super) fn unit(length: f64) -> f64 {
    if length > 0.0 { length } else { 1.0 }
}

/// The R of the Jacobian's QR factorisation, and Qᵀ times the residuals.
pub(super) struct Linear {
    r: Array2<f64>,
    c: Array1<f64>,
}

impl Linear {
    pub(super) fn new(jacobian: &Array2<f64>, residuals: &Array1<f64>) -> Result<Self, Error> {
        let ((q, thin), n) = (qr(jacobian)?, jacobian.ncols());
        let (mut r, mut c) = (Array2::zeros((n, n)), Array1::zeros(n));
        r.slice_mut(s![..thin.nrows(), ..]).assign(&thin);
        c.slice_mut(s![..thin.nrows()])
            .assign(&residuals.matmul(&q));
        Ok(Self { r, c })
    }

    /// The length of each column of the Jacobian.
    pub(super) fn lengths(&self) -> Array1<f64> {
        self.r.columns().into_iter().map(norm).collect()
    }

    /// The direction of the cost's gradient.
    pub(super) fn uphill(&self) -> Array1<f64> {
        (&self.c / norm(&self.c)).matmul(&self.r)
    }

    /// How much a step should lower the cost, in units of `size` squared.
    pub(super) fn gain(&self, step: &Array1<f64>, size: f64) -> f64 {
        let change = self.r.matmul(step) / size;
        -change.dot(&(&self.c / size * 2.0 + &change))
    }

    pub(super) fn restricted(&self, free: Vec<usize>) -> Result<Subproblem, Error> {
        let units = self.lengths().select(Axis(0), &free).mapv(unit);
        let (u, sigma, v) = svd(self.r.select(Axis(1), &free) / &units)?;
        let rank = sigma.iter().take_while(|&&sigma| sigma > NO_EFFECT).count();
        let reachable = self.c.matmul(u.slice(s![.., ..rank]));
        Ok(Subproblem {
            len: self.c.len(),
            free,
            units,
            sigma,
            v,
            reachable,
        })
    }
}

/// The free columns of R are U Σ Vᵀ times their `units`.
pub(super) struct Subproblem {
    len: usize,
    pub(super) free: Vec<usize>,
    units: Array1<f64>,
    sigma: Array1<f64>,
    v: Array2<f64>,
    /// Uᵀc, in the directions that have an effect.
    reachable: Array1<f64>,
}

impl Subproblem {
    /// The length of the part of the residuals that a step could remove. It is 0 at a minimum.
    pub(super) fn offset(&self) -> f64 {
        norm(&self.reachable)
    }

    /// The best step p for which the length of `scales` times p is at most `radius` (Moré, 1978).
    pub(super) fn step(&self, scales: &Array1<f64>, radius: f64) -> Result<Array1<f64>, Error> {
        let (effective, scales) = (..self.reachable.len(), scales.select(Axis(0), &self.free));
        let reduced = &self.v.slice(s![.., effective]) * &self.sigma.slice(s![effective]);
        let (u, sigma, v) = svd(&reduced.t() * &(&self.units / &scales))?;
        let c = self.reachable.matmul(&u) / radius;
        let damped = |lambda: f64| &c * &sigma / (sigma.pow2() + lambda);
        // The step shortens as λ grows, so bisect in its logarithm.
        let mut low = f64::MIN_POSITIVE;
        let mut high = norm(&(&c * &sigma)).max(low);
        while high > 1.01 * low && high.is_finite() {
            let middle = low.sqrt() * high.sqrt();
            if norm(&damped(middle)) <= 1.0 {
                high = middle
            } else {
                low = middle
            }
        }
        let mut step = Array1::zeros(self.len);
        let own = v.matmul(&damped(high)) * -radius / scales;
        for (&j, change) in self.free.iter().zip(own) {
            step[j] = change;
        }
        Ok(step)
    }

    /// The parameters that have a share in a direction with no effect.
    pub(super) fn unidentified(&self) -> Vec<usize> {
        let idle = self.v.slice(s![.., self.reachable.len()..]);
        self.free
            .iter()
            .zip(idle.rows())
            .filter(|(_, shares)| norm(*shares) > 1e-6)
            .map(|(&j, _)| j)
            .collect()
    }

    /// `spread`² (RᵀR)⁻¹, with NaN for the parameters that are not free.
    pub(super) fn covariance(&self, spread: f64) -> Array2<f64> {
        let root = &self.v / &self.sigma * (spread / &self.units).insert_axis(Axis(1));
        let mut covariance = Array2::from_elem((self.len, self.len), f64::NAN);
        root.matmul(root.t())
            .indexed_iter()
            .for_each(|((i, j), &entry)| covariance[(self.free[i], self.free[j])] = entry);
        covariance
    }
}
