//! R-hat and the effective sample sizes, as defined by Vehtari, Gelman, Simpson, Carpenter and Bürkner
//! (2021), and as ArviZ computes them. Draws come by chain and draw.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, concatenate, s};
use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, Length};
use statrs::distribution::{ContinuousCDF, Normal};

/// The posterior of one scalar.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Elements of arrays count from 0, as in `effect[0]` and `cov[0, 1]`.
    pub name: String,
    /// The mean over all chains.
    pub mean: f64,
    /// The standard deviation over all chains.
    pub sd: f64,
    /// The rank-normalised split R-hat. Above about 1.01 the chains have not mixed. It is NaN for a
    /// constant, and for chains of fewer than 8 draws.
    pub r_hat: f64,
    /// The bulk effective sample size, and NaN where `r_hat` is.
    pub ess: f64,
    /// The lesser of the effective sample sizes of the 5% and the 95% quantile.
    pub tail_ess: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
    /// The 5%, 50% and 95% quantiles.
    pub quantiles: [f64; 3],
}

/// What the summaries of one fit's scalars share.
pub(super) struct Diagnostics {
    /// Not the planner's, which would compile every algorithm.
    fft: Radix4<f64>,
    /// The normal scores of the ranks 1, 1.5, 2 and so on.
    scores: Vec<f64>,
}

impl Diagnostics {
    pub(super) fn new() -> Self {
        Self {
            fft: Radix4::new(1, FftDirection::Forward),
            scores: Vec::new(),
        }
    }

    pub(super) fn summary(&mut self, name: String, draws: ArrayView2<f64>) -> Summary {
        // The draws of one scalar are far apart in a fit.
        let draws = draws.as_standard_layout();
        let mut summary = Summary {
            name,
            mean: draws.mean().unwrap_or(f64::NAN),
            sd: if draws.is_empty() {
                f64::NAN
            } else {
                draws.std(1.0)
            },
            r_hat: f64::NAN,
            ess: f64::NAN,
            tail_ess: f64::NAN,
            mcse: f64::NAN,
            quantiles: quantiles(draws.view(), [0.05, 0.5, 0.95]),
        };
        let Some(halves) = halves(draws.view()) else {
            return summary;
        };
        let [median] = quantiles(halves.view(), [0.5]);
        let location = self.normal_scores(&halves);
        let spread = self.normal_scores(&halves.mapv(|x| (x - median).abs()));
        summary.r_hat = Variances::of(&location)
            .r_hat()
            .max(Variances::of(&spread).r_hat());
        summary.ess = self.ess(&location);
        let [low, _, high] = summary.quantiles;
        let [low, high] = [low, high].map(|end| self.ess(&halves.mapv(|x| f64::from(x <= end))));
        summary.tail_ess = low.min(high);
        summary.mcse = summary.sd / self.ess(&halves).sqrt();
        summary
    }

    fn ess(&mut self, draws: &Array2<f64>) -> f64 {
        let Variances { within, total } = Variances::of(draws);
        let (len, count) = (draws.ncols(), draws.len() as f64);
        if total == 0.0 {
            return count;
        }
        let products = self.lagged_products(&(draws - chain_means(draws).insert_axis(Axis(1))));
        let autocorrelation = |lag: usize| match lag {
            0 => 1.0,
            lag => 1.0 - (within - products[lag] / count) / total,
        };

        // Geyer: sum pairs of lags while they are positive, and keep them from rising.
        let (mut time, mut ceiling) = (-1.0, f64::INFINITY);
        for lag in (0..).step_by(2) {
            let even = autocorrelation(lag);
            let pair = even + autocorrelation(lag + 1);
            if pair <= 0.0 || lag + 4 >= len {
                // The last even lag counts alone, which steadies the estimate for chains that alternate.
                time += if pair < 0.0 { even.max(0.0) } else { even };
                break;
            }
            ceiling = pair.min(ceiling);
            time += 2.0 * ceiling;
        }
        count / f64::max(time, count.log10().recip())
    }

    /// For each lag, Σ xₜ xₜ₊ₗ over all chains, of which there is an even number. Two at a time are one complex signal, whose
    /// autocorrelation has the sum of theirs as its real part.
    fn lagged_products(&mut self, draws: &Array2<f64>) -> Vec<f64> {
        let padded = (2 * draws.ncols()).next_power_of_two();
        if self.fft.len() != padded {
            self.fft = Radix4::new(padded, FftDirection::Forward);
        }
        let (fft, mut power) = (&self.fft, vec![Complex::ZERO; padded]);
        for pair in draws.axis_chunks_iter(Axis(0), 2) {
            let mut signal =
                Vec::from_iter(pair.columns().into_iter().map(|x| Complex::new(x[0], x[1])));
            signal.resize(padded, Complex::ZERO);
            fft.process(&mut signal);
            for (sum, z) in power.iter_mut().zip(signal) {
                sum.re += z.norm_sqr();
            }
        }
        // The real part of a real signal's transform is the same in both directions.
        fft.process(&mut power);
        power.iter().map(|z| z.re / padded as f64).collect()
    }

    /// The normal quantile that belongs to each draw's rank. Equal draws share their mean rank.
    fn normal_scores(&mut self, draws: &Array2<f64>) -> Array2<f64> {
        let count = draws.len();
        if self.scores.len() != 2 * count - 1 {
            let score = |twice: usize| {
                Normal::standard().inverse_cdf((twice as f64 / 2.0 - 0.375) / (count as f64 + 0.25))
            };
            self.scores = (2..=2 * count).map(score).collect();
        }
        let mut sorted = Vec::from_iter(draws.iter().copied().zip(0..));
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut scores, mut below) = (vec![0.0; count], 0);
        for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
            ties.iter().for_each(|&(_, i): &(_, usize)| {
                scores[i] = self.scores[2 * below + ties.len() - 1]
            });
            below += ties.len();
        }
        Array2::from_shape_vec(draws.dim(), scores).expect("there is a score for each draw")
    }
}

/// By linear interpolation, and NaN if any draw is.
pub(super) fn quantiles<const N: usize>(draws: ArrayView2<f64>, levels: [f64; N]) -> [f64; N] {
    let mut all = Vec::from_iter(draws.iter().copied());
    if all.is_empty() || all.iter().any(|x| x.is_nan()) {
        return [f64::NAN; N];
    }
    levels.map(|level| {
        let place = level * (all.len() - 1) as f64;
        let (_, &mut below, rest) = all.select_nth_unstable_by(place as usize, f64::total_cmp);
        match rest.iter().copied().reduce(f64::min) {
            Some(above) if above > below && place.fract() > 0.0 => {
                (1.0 - place.fract()) * below + place.fract() * above
            }
            _ => below,
        }
    })
}

pub(super) fn bfmi(energy: ArrayView1<f64>) -> f64 {
    match energy.len() {
        0 | 1 => f64::NAN,
        len => energy.diff(1, Axis(0)).pow2().sum() / (len - 1) as f64 / energy.var(1.0),
    }
}

/// Each chain as two, so that a drift shows. `None` if there is nothing to diagnose.
fn halves(draws: ArrayView2<f64>) -> Option<Array2<f64>> {
    let (len, half) = (draws.ncols(), draws.ncols() / 2);
    let usable = half >= 4
        && draws.iter().all(|x| x.is_finite())
        && draws.iter().any(|&x| x != draws[(0, 0)]);
    let (first, last) = (s![.., ..half], s![.., len - half..]);
    usable.then(|| concatenate![Axis(0), draws.slice(first), draws.slice(last)])
}

fn chain_means(draws: &Array2<f64>) -> Array1<f64> {
    draws.sum_axis(Axis(1)) / draws.ncols() as f64
}

struct Variances {
    within: f64,
    /// The estimate of the posterior variance that counts the spread between chains.
    total: f64,
}

impl Variances {
    fn of(draws: &Array2<f64>) -> Self {
        let len = draws.ncols() as f64;
        let within = draws.var_axis(Axis(1), 1.0).sum() / draws.nrows() as f64;
        Self {
            within,
            total: (len - 1.0) / len * within + chain_means(draws).var(1.0),
        }
    }

    fn r_hat(&self) -> f64 {
        (self.total / self.within).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn bulk_ess(draws: ArrayView2<f64>) -> f64 {
        Diagnostics::new().summary(String::new(), draws).ess
    }

    fn r_hat(draws: ArrayView2<f64>) -> f64 {
        Diagnostics::new().summary(String::new(), draws).r_hat
    }

    fn autoregression(phi: f64) -> Array2<f64> {
        let (mut rng, mut x) = (StdRng::seed_from_u64(0), 0.0);
        Array2::from_shape_simple_fn((4, 5000), || {
            x = phi * x + Normal::standard().inverse_cdf(rng.random());
            x
        })
    }

    #[test]
    fn ess_matches_the_closed_form_of_an_autoregression() {
        for phi in [-0.3, 0.0, 0.7] {
            let draws = autoregression(phi);
            let exact = 20_000.0 * (1.0 - phi) / (1.0 + phi);
            assert!((bulk_ess(draws.view()) / exact - 1.0).abs() < 0.1);
            assert!(r_hat(draws.view()) < 1.005);
        }
    }

    #[test]
    fn ess_matches_arviz() {
        // From ArviZ 0.22.
        for (phi, want) in [
            (-0.6, 1040.823996531185),
            (0.0, 396.29228659243586),
            (0.5, 149.77225591482792),
            (0.95, 7.9956336819646),
        ] {
            let (mut state, mut x) = (1_u64, 0.0);
            let draws = Array2::from_shape_simple_fn((4, 100), || {
                state = state * 16807 % 2147483647;
                x = phi * x + state as f64 / 2147483647.0 - 0.5;
                x
            });
            assert!((bulk_ess(draws.view()) / want - 1.0).abs() < 1e-8);
        }
    }

    #[test]
    fn r_hat_notices_a_shift_a_wider_chain_and_a_drift() {
        let faults: [fn((usize, usize), f64) -> f64; 3] = [
            |(chain, _), x| if chain == 0 { x + 1.0 } else { x },
            |(chain, _), x| if chain == 0 { x * 3.0 } else { x },
            |(_, draw), x| x + draw as f64 / 2500.0,
        ];
        for fault in faults {
            let mut draws = autoregression(0.0);
            draws
                .indexed_iter_mut()
                .for_each(|(index, x)| *x = fault(index, *x));
            assert!(r_hat(draws.view()) > 1.05);
        }
    }

    #[test]
    fn a_constant_has_no_diagnostics() {
        let draws = Array2::ones((2, 100));
        assert!(r_hat(draws.view()).is_nan() && bulk_ess(draws.view()).is_nan());
    }
}
