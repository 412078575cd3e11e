//! Losses that let outliers count for less.

use ndarray::Array1;

/// What a residual r adds to the cost. A robust loss is r² for a residual well below its *scale* c, and grows more slowly beyond. Choose
/// c near 1.5 standard deviations of the good residuals, after their weights.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// r².
    Squares,
    /// r² up to c, and 2c|r| − c² beyond.
    Huber(f64),
    /// c² ln(1 + r²/c²). It all but ignores a far outlier, and so can have several minima.
    Cauchy(f64),
}

impl Loss {
    pub(super) fn scale(self) -> f64 {
        match self {
            Self::Squares => 1.0,
            Self::Huber(c) | Self::Cauchy(c) => c,
        }
    }

    /// The root of the loss ρ, and with ψ = ρ′/2, the weight ψ/r and the curvature ψ′.
    pub(super) fn at(self, r: f64) -> [f64; 3] {
        let z = r.abs() / self.scale();
        match self {
            Self::Huber(c) if z > 1.0 => [c * (2.0 * z - 1.0).sqrt(), z.recip(), 0.0],
            Self::Cauchy(c) if z > 1e-100 => {
                let weight = (1.0 + z * z).recip();
                let root = c * (z * z).ln_1p().sqrt();
                [root, weight, weight * (2.0 * weight - 1.0)]
            }
            _ => [r.abs(), 1.0, 1.0],
        }
    }

    /// The s for which the covariance of `free` parameters is s² (JᵀJ)⁻¹ (Huber, Robust Statistics, 1981, section 7.6).
    pub(super) fn spread(self, residuals: &Array1<f64>, free: usize) -> f64 {
        let (m, n) = (residuals.len() as f64, free as f64);
        let psi = residuals.mapv(|r| r * self.at(r)[1]);
        let curvature = residuals.mapv(|r| self.at(r)[2]);
        let mean = curvature.sum() / m;
        let correction = 1.0 + n / m * (curvature - mean).pow2().sum() / m / (mean * mean);
        if m > n && mean > 0.0 {
            correction * chainrules_arrays::norm(&psi) / (m - n).sqrt() / mean
        } else {
            f64::NAN
        }
    }
}
