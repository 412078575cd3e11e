//! Hidden Markov models and the kernels of Gaussian processes. The reference tables check their values too.

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_arrays::{softmax, softmax_axis};
use chainrules_core::tangent::flatten;
use chainrules_core::{Error, Real, to_scalars};
use distributions::*;
use ndarray::{Array1, Array2, Axis, array};

use crate::through::through;
use crate::{assert_close, rng};

#[test]
fn a_chain_sums_over_its_paths() -> Result<(), Error> {
    // The second has a zero, and so takes the recursions that cannot underflow.
    for initial in [array![0.3, 0.7], array![0.0, 1.0]] {
        let (transition, densities) = (
            array![[0.9, 0.1], [0.4, 0.6]],
            array![[0.5, 2.0], [1.5, 0.1], [0.2, 0.9]],
        );
        let state = |path: usize, step: usize| path >> step & 1;
        let weights = Array1::from_shape_fn(8, |path| {
            let [a, b, c] = [0, 1, 2].map(|step| state(path, step));
            initial[a]
                * transition[(a, b)]
                * transition[(b, c)]
                * densities[(0, a)]
                * densities[(1, b)]
                * densities[(2, c)]
        });
        let (chain, log_densities, total) = (
            HiddenMarkov::new(&initial, &transition)?,
            densities.mapv(f64::ln),
            weights.sum(),
        );
        let want = Array2::from_shape_fn((3, 2), |(step, k)| {
            (0..8)
                .filter(|&path| state(path, step) == k)
                .map(|path| weights[path] / total)
                .sum::<f64>()
        });
        assert_close(&[chain.loglikelihood(&log_densities)], &[total.ln()], 1e-14);
        assert_close(
            &flatten(&chain.state_probabilities(&log_densities)),
            &flatten(&want),
            1e-14,
        );

        let (mut shares, mut rng) = (Array1::<f64>::zeros(8), rng());
        for _ in 0..4000 {
            let path = chain.sample_states(&log_densities, &mut rng)?;
            shares[path[0] + 2 * path[1] + 4 * path[2]] += 1.0 / 4000.0;
        }
        assert!(
            (shares - weights / total)
                .abs()
                .iter()
                .all(|&gap| gap < 0.03)
        );
    }
    Ok(())
}

#[test]
fn a_state_that_underflows_can_come_back() -> Result<(), Error> {
    // Neither state is ever left. The second falls e⁻²⁰⁰⁰ behind, and then wins by e¹⁰⁰⁰.
    let log_densities =
        Array2::from_shape_fn(
            (50, 2),
            |(step, k)| if (step < 20) == (k == 1) { -100.0 } else { 0.0 },
        );
    let chain = HiddenMarkov::new(array![0.5, 0.5], Array2::<f64>::eye(2))?;
    let (y, slopes) = try_value_and_gradient(|x| Ok(chain.loglikelihood(x)), &log_densities)?;
    assert_close(
        &[y, slopes[(10, 1)], slopes[(10, 0)]],
        &[-2000.0 + 0.5_f64.ln(), 1.0, 0.0],
        1e-12,
    );
    assert_eq!(chain.sample_states(&log_densities, &mut rng())?.sum(), 50);
    Ok(())
}

#[test]
fn a_probability_of_zero_has_a_slope_and_impossible_data_have_none() -> Result<(), Error> {
    let (initial, log_densities) = (
        array![1.0, 0.0],
        array![[0.0, 2.0_f64.ln()], [0.0, 3.0_f64.ln()]],
    );
    let f = |transition| Ok(HiddenMarkov::new(&initial, transition)?.loglikelihood(&log_densities));
    assert_close(
        &flatten(&try_value_and_gradient(f, &Array2::<f64>::eye(2))?),
        &[0.0, 1.0, 3.0, 0.0, 0.0],
        1e-14,
    );

    let (chain, impossible) = (
        HiddenMarkov::new(&initial, Array2::<f64>::eye(2))?,
        array![[0.0, 0.0], [f64::NEG_INFINITY, 0.0]],
    );
    let got = try_value_and_gradient(|x| Ok(chain.loglikelihood(x)), &impossible)?;
    assert_eq!(got, (f64::NEG_INFINITY, Array2::zeros((2, 2))));
    assert!(
        chain
            .state_probabilities(&impossible)
            .iter()
            .all(|p: &f64| p.is_nan())
    );
    assert!(chain.sample_states(&impossible, &mut rng()).is_err());
    assert!(f64::is_nan(chain.loglikelihood(&array![[0.0, f64::NAN]])));
    Ok(())
}

#[test]
fn both_have_second_derivatives() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let rows = array![[p[0], p[1]], [p[2], p[0]]];
        let chain = HiddenMarkov::new(softmax(rows.row(0)), softmax_axis(&rows, Axis(1)))?;
        let log_densities = array![[p[1], p[2]], [p[0], p[2]], [p[1], p[0]]];
        let mut all = vec![chain.loglikelihood(&log_densities)];
        all.extend(to_scalars(chain.state_probabilities(&log_densities)));
        // Two of the points coincide.
        let points = array![[p[0], p[1]], [p[2], p[1]], [p[0], p[1]]];
        for kernel in [
            GpKernel::squared_exponential(p[0], &p[1..])?,
            GpKernel::matern(0.5, p[0], p[1])?,
            GpKernel::matern(1.5, p[0], p[1])?,
            GpKernel::matern(2.5, p[0], p[1])?,
            GpKernel::periodic(p[0], p[1], p[2])?,
        ] {
            all.extend(to_scalars(kernel.covariance(&points)?));
            all.extend(to_scalars(
                kernel.cross_covariance(&points, &array![[0.1, 0.2]])?,
            ));
        }
        Ok(all)
    }
    through!(f).check("processes", &[0.7, 1.6, 2.2]);
}

#[test]
fn a_kernel_keeps_the_digits_of_large_inputs_and_bears_any_length() -> Result<(), Error> {
    let kernel = GpKernel::matern(1.5, 2.0, 0.3)?;
    assert_eq!(
        kernel.covariance(&[1e9, 1e9 + 0.25])?,
        kernel.covariance(&[0.0, 0.25])?
    );
    let f = |length: Var<f64>| {
        Ok(GpKernel::matern(2.5, 2.0, length)?
            .covariance(&[0.0, 1.0])?
            .sum())
    };
    assert_eq!(try_value_and_gradient(f, &1e-200)?, (8.0, 0.0));
    assert_eq!(try_value_and_gradient(f, &1e200)?, (16.0, 0.0));
    Ok(())
}

#[test]
fn a_bad_chain_or_kernel_is_named() -> Result<(), Error> {
    let (kernel, points) = (
        GpKernel::squared_exponential(1.0, [1.0, 2.0])?,
        Array2::<f64>::zeros((4, 3)),
    );
    for (error, words) in [
        (
            HiddenMarkov::new(&[1.0], &points).err(),
            "HiddenMarkov: the shapes [1] and [4, 3]",
        ),
        (
            HiddenMarkov::new(&[0.5, 0.5], &array![[0.5, 0.5], [0.5, 0.25]]).err(),
            "the sum of a row of transition must be 1, but is 0.75 at index [1]",
        ),
        (
            GpKernel::matern(2.0, 1.0, 1.0).err(),
            "GpKernel: nu must be 0.5, 1.5 or 2.5, but is 2.0",
        ),
        (
            GpKernel::periodic(1.0, [1.0, 0.0], 1.0).err(),
            "length must be positive and finite, but is 0.0 at index [1]",
        ),
        (
            kernel.covariance(&points).err(),
            "GpKernel: the shapes [2] and [4, 3]",
        ),
        (
            kernel.cross_covariance(&points.t(), &points).err(),
            "the shapes [3, 4] and [4, 3]",
        ),
        (
            kernel.covariance(&array![[0.0, f64::NAN]]).err(),
            "x must be finite, but is NaN at index [0, 1]",
        ),
    ] {
        let message = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(words), "{message} lacks {words}");
    }
    Ok(())
}
