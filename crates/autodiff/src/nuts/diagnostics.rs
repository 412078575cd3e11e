//! R-hat and the effective sample size, as defined by Vehtari, Gelman, Simpson, Carpenter and Bürkner
//! (2021). Draws come by chain and draw.

use ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker};

/// The larger of R-hat for the location and R-hat for the spread.
pub(super) fn r_hat(draws: ArrayView2<f64>) -> f64 {
    let Some(halves) = halves(draws) else {
        return f64::NAN;
    };
    let median = Data::new(Vec::from_iter(halves.iter().copied())).median();
    let of = |draws: &Array2<f64>| {
        let Variances { within, total } = Variances::of(&normal_scores(draws));
        (total / within).sqrt()
    };
    of(&halves).max(of(&halves.mapv(|x| (x - median).abs())))
}

pub(super) fn bulk_ess(draws: ArrayView2<f64>) -> f64 {
    let Some(halves) = halves(draws) else {
        return f64::NAN;
    };
    let z = normal_scores(&halves);
    let Variances { within, total } = Variances::of(&z);
    let centred = &z - &chain_means(&z).insert_axis(Axis(1));
    let (len, count) = (z.ncols(), z.len() as f64);
    let autocorrelation = |lag: usize| {
        let products = centred
            .outer_iter()
            .map(|chain| chain.slice(s![..len - lag]).dot(&chain.slice(s![lag..])));
        if lag == 0 {
            1.0
        } else {
            1.0 - (within - products.sum::<f64>() / count) / total
        }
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

/// Each chain as two, so that a drift shows. `None` if there is nothing to diagnose.
fn halves(draws: ArrayView2<f64>) -> Option<Array2<f64>> {
    let (len, half) = (draws.ncols(), draws.ncols() / 2);
    let usable = half >= 4
        && draws.iter().all(|x| x.is_finite())
        && draws.iter().any(|&x| x != draws[(0, 0)]);
    usable.then(|| {
        concatenate![
            Axis(0),
            draws.slice(s![.., ..half]),
            draws.slice(s![.., len - half..])
        ]
    })
}

fn normal_scores(draws: &Array2<f64>) -> Array2<f64> {
    let ranks = Data::new(Vec::from_iter(draws.iter().copied())).ranks(RankTieBreaker::Average);
    let score =
        |rank: f64| Normal::standard().inverse_cdf((rank - 0.375) / (draws.len() as f64 + 0.25));
    Array2::from_shape_fn(draws.dim(), |(chain, draw)| {
        score(ranks[chain * draws.ncols() + draw])
    })
}

fn chain_means(draws: &Array2<f64>) -> ndarray::Array1<f64> {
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
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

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
