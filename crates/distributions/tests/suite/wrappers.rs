//! Tails, truncations, censoring and zeros on whole arrays. The reference tables check their values too.

use autodiff_tape::{Var, try_value_and_gradient};
use chainrules_core::{Dual, Error, Real, Vector};
use distributions::family::{Law, check};
use distributions::*;
use measure_base::{Cumulative, Measure, Transportable};
use ndarray::{Array1, array};
use rand::distr::Distribution;

use crate::edges::expect;
use crate::through::through;
use crate::{assert_close, rng};

const INF: f64 = f64::INFINITY;

type Tracked = Var<Array1<f64>>;

/// Each function of a distribution, by its formulas on arrays and then by its law for each element.
fn both_ways(
    d: &impl Univariate<Variate = Vector, Scalar = Var<f64>>,
    x: &Array1<f64>,
    function: usize,
) -> [Tracked; 2] {
    let laws = d.laws::<Var<f64>>(x.shape());
    let by_law = |(i, &x): (usize, &f64)| match (laws(i), Var::constant(x)) {
        (law, x) if function < 2 => law.ln_pdf(x),
        (law, x) if function == 2 => law.position(x).lower(),
        (law, x) => law.position(x).mirrored_if(function == 4).ln_lower(),
    };
    let each: Tracked = x.iter().enumerate().map(by_law).collect();
    match function {
        0 => [d.loglikelihood(x), each.sum()].map(|total| Tracked::from_iter([total])),
        1 => [d.logpdf(x), each],
        2 => [d.cdf(x), each],
        3 => [d.logcdf(x), each],
        _ => [d.logccdf(x), each],
    }
}

/// Compares values and gradients, where the first parameter differs by observation.
#[track_caller]
fn agree(
    name: &str,
    x: &Array1<f64>,
    points: &[[f64; 2]],
    f: &dyn Fn(Tracked, Var<f64>, usize) -> Result<[Tracked; 2], Error>,
) {
    let spread = Array1::linspace(0.7, 1.3, x.len());
    for (point, function) in points
        .iter()
        .flat_map(|point| (0..5).map(move |function| (point, function)))
    {
        let [got, want] = [0, 1].map(|way| {
            let mut values = Vec::new();
            let total = |theta: Var<[f64; 2]>| {
                let y = f(theta.at(0) * &spread, theta.at(1), function)?[way];
                values = y.value().to_vec();
                Ok(y.iter()
                    .zip(&spread)
                    .filter(|(y, _)| y.value().is_finite())
                    .map(|(y, &weight)| y * weight)
                    .sum::<Var<f64>>())
            };
            let slopes = try_value_and_gradient(total, point).unwrap().1;
            [values, slopes.to_vec()].concat()
        });
        let is_close = |(got, want): (&f64, &f64)| {
            got == want
                || (got - want).abs() <= 1e-9 * want.abs() + 1e-13
                || (got.is_nan() && want.is_nan())
        };
        assert!(
            got.iter().zip(&want).all(is_close),
            "function {function} of {name} at {point:?}: {got:?}, not {want:?}"
        );
    }
}

/// `$x` are possible observations. Each distribution is also given `$hard` ones.
macro_rules! agree {
    ($test:ident at $x:expr, and $hard:expr, from $points:expr; |$a:ident, $b:ident, $flags:ident, $upper:ident| $($family:expr),* $(,)?) => {
        #[test]
        #[allow(unused_variables)]
        fn $test() {
            for x in [&$x[..], &[&$x[..], &$hard[..]].concat()] {
                // Enough for several registers.
                let x = Array1::from_iter(x.iter().copied().cycle().take(21));
                let $flags = &Array1::from_shape_fn(21, |i| i % 5 < 2);
                let $upper = &Array1::from_shape_fn(21, |i| f64::max(x[i] + [0.0, 2.0, INF][i % 3], -1e9));
                $(agree(stringify!($family), &x, &$points, &|$a, $b, function| Ok(both_ways(&$family?, &x, function)));)*
            }
        }
    };
}

agree! { continuous_arrays_agree_with_their_laws at [0.5, 1.0, 2.5, 3.0], and [0.0, -1.0, 1e-200, 90.0, INF, -INF, 3.0 - 1e-9], from [[1.5, 2.0], [40.0, 0.5], [0.02, 1.0]];
    |a, b, flags, upper|
    Normal::new(a, b)?.truncated(0.25, INF), Logistic::new(a, b)?.truncated(-INF, 3.0), Weibull::new(b, a)?.truncated(0.0, 3.0),
    LogNormal::new(a, b)?.interval_censored(upper), Gamma::new(b, a)?.left_censored(flags),
    Weibull::new(b, a)?.truncated(0.4, INF)?.right_censored(flags), Normal::new(a, b)?.censored(0.5, 3.0),
    Exponential::new(a)?.affine(4.0, -b), LogNormal::new(a, 1.0)?.hurdle_logit(b),
    Mixture::new(&[0.3, 0.7], (Exponential::new(a)?, Normal::new(b, 1.0)?)),
}

agree! { counts_agree_with_their_laws at [1.0, 4.0, 2.0, 0.0, 9.0], and [-1.0, 2.5, 60.0, 700.0, INF], from [[1.5, 2.0], [6.0, 0.01], [1e-5, 1e7]];
    |a, b, flags, upper|
    Poisson::new(a)?.truncated(1.0, INF), NegativeBinomial2::new(a, b)?.truncated(0.0, 9.0), PoissonLog::new(a)?.right_censored(flags),
    NegativeBinomial::new(b, (-a).exp())?.interval_censored(upper), NegativeBinomial2Log::new(a, b)?.hurdle(0.3),
    Poisson::new(a)?.zero_inflated_logit(b.ln())?.censored(-INF, 9.0), Poisson::new(a)?.affine(9.0, -1.0),
}

#[test]
fn derivatives_match_differences_to_second_order() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let (means, y, k) = (
            array![p[0], p[1], p[0]],
            array![0.0, 1.5, 2.0],
            array![0.0, 3.0, 1.0],
        );
        let flags = [true, false, true];
        Ok(vec![
            Normal::new(&means, p[2])?
                .censored(0.0, 2.0)?
                .loglikelihood(&y),
            Weibull::new(p[2], &means)?
                .truncated(p[3], INF)?
                .right_censored(&flags)?
                .loglikelihood(&y + 1.0),
            NegativeBinomial2::new(&means, p[2])?
                .truncated(0.0, 5.0)?
                .zero_inflated(p[3])?
                .loglikelihood(&k),
            Poisson::new(&means)?.hurdle(p[3])?.loglikelihood(&k),
        ])
    }
    through!(f).check("wrappers", &[0.8, 1.9, 1.3, 0.35]);
}

#[test]
fn discrete_wrappers_pass_the_checks_of_a_family() -> Result<(), Error> {
    check(
        |[lambda, p]| Poisson::new(lambda)?.zero_inflated(p),
        [2.5, 0.3],
    )?;
    // Nearly all of the base is at 0.
    check(
        |[lambda, p]| Poisson::new(lambda)?.hurdle_logit(p),
        [0.05, -0.4],
    )?;
    check(|[a, p]| Skellam::new(a, 1.0)?.hurdle(p), [2.0, 0.2])?;
    check(|[lambda]| Poisson::new(lambda)?.censored(1.0, 4.0), [2.5])
}

#[test]
fn a_mass_beside_a_density_has_its_moments_quantiles_and_draws() -> Result<(), Error> {
    // E min(X, c) = θ (1 − e^(−c/θ)), and E min(X, c)² = 2θ² (1 − e^(−c/θ) (1 + c/θ)).
    let (held, e) = (
        Exponential::new(2.0)?.censored(-INF, 2.0)?,
        (-1.0_f64).exp(),
    );
    let mean = 2.0 * (1.0 - e);
    assert_close(
        &[held.mean(), held.variance()],
        &[mean, 8.0 * (1.0 - 2.0 * e) - mean * mean],
        1e-9,
    );
    assert_close(
        &held.quantile(&[0.5, 0.7, 1.0])?.to_vec(),
        &[4.0_f64.ln(), 2.0, 2.0],
        1e-12,
    );

    let spiked = Normal::new(1.0, 2.0)?.zero_inflated(0.25)?;
    assert_close(
        &[spiked.mean(), spiked.variance(), spiked.logpdf(0.0)],
        &[0.75, 3.1875, 0.25_f64.ln()],
        1e-14,
    );
    let x = array![-3.0, 0.0, 0.5, 9.0];
    assert_close(
        &spiked
            .quantile(spiked.cdf(&x) - array![0.0, 0.1, 0.0, 0.0])?
            .to_vec(),
        &x.to_vec(),
        1e-9,
    );

    let share = |draws: &mut dyn Iterator<Item = f64>, atom: f64| {
        draws.take(10_000).filter(|&x| x == atom).count() as f64 / 1e4
    };
    assert!((share(&mut held.sample_iter(rng()), 2.0) - e).abs() < 0.02);
    assert!((share(&mut spiked.sample_iter(rng()), 0.0) - 0.25).abs() < 0.02);

    // As a measure it has an atom, and no transport.
    let base = Normal::new(1.0, 2.0)?;
    assert_close(
        &[
            spiked.logdensity_rel(&base, 0.0)?,
            spiked.logdensity_rel(&base, 1.0)?,
        ],
        &[INF, 0.75_f64.ln()],
        1e-14,
    );
    assert!(spiked.rsample(&mut rng()).is_err());
    Ok(())
}

#[test]
fn slopes_survive_at_the_ends_of_a_probability_and_of_a_support() {
    let (counts, zeros) = (Poisson::new(2.0_f64.ln()).unwrap(), [0.0; 20]);
    expect(
        [0.0],
        |[p]| Ok(counts.zero_inflated(p)?.loglikelihood(&zeros)),
        &[20.0 * 0.5_f64.ln(), 20.0],
    );
    expect(
        [1.0],
        |[p]| Ok(counts.zero_inflated(p)?.loglikelihood(&zeros)),
        &[0.0, 10.0],
    );
    expect([0.0], |[p]| Ok(counts.hurdle(p)?.cdf(0)), &[0.0, 1.0]);
    // The mean underflows, but given a count it is 1.
    expect(
        [-800.0],
        |[eta]| Ok(PoissonLog::new(eta)?.hurdle(0.5)?.logpdf(1)),
        &[0.5_f64.ln(), 0.0],
    );
    expect(
        [0.0],
        |[x]| Ok(Weibull::new(1.0, 2.0)?.logccdf(x)),
        &[0.0, -0.5],
    );
    expect(
        [1.0],
        |[x]| Ok(Exponential::new(2.0)?.truncated(1.0, INF)?.logccdf(x)),
        &[0.0, -0.5],
    );
    expect(
        [0.0],
        |[a]| Ok(Gamma::new(1.0, 2.0)?.truncated(a, INF)?.logpdf(1.0)),
        &[-0.5 - 2.0_f64.ln(), 0.5],
    );
    let curved = Weibull::new(2.0, 2.0)
        .unwrap()
        .logccdf(Dual::new(Dual::new(0.0, [1.0]), [Dual::constant(1.0)]));
    assert_eq!(curved.tangents()[0].tangents(), [-0.5]);
}

#[test]
fn groups_take_their_parameters_by_broadcasting() -> Result<(), Error> {
    let (y, flags) = (
        array![[0.5, 1.0, 2.0], [0.0, 3.0, 0.0]],
        array![true, false, true],
    );
    let f = |theta: Tracked, is_summed: bool| {
        let times = Weibull::new(theta.at(0), theta.insert_axis(ndarray::Axis(1)))?;
        let (censored, inflated) = (
            times.right_censored(&flags)?,
            times.zero_inflated(&[0.1, 0.2, 0.3])?,
        );
        Ok(match is_summed {
            true => {
                censored.loglikelihood(&y)
                    + inflated.loglikelihood(&y)
                    + times.right_censored(true)?.loglikelihood(&y)
            }
            false => (censored.logpdf(&y) + inflated.logpdf(&y) + times.logccdf(&y)).sum(),
        })
    };
    let [summed, each] = [true, false].map(|is_summed| {
        try_value_and_gradient(|theta| f(theta, is_summed), &array![1.5, 2.5]).unwrap()
    });
    assert_close(
        &chainrules_core::tangent::flatten(&summed),
        &chainrules_core::tangent::flatten(&each),
        1e-13,
    );
    let single: f32 = Weibull::new(1.5_f32, 2.0_f32)?
        .right_censored(&[true, false])?
        .loglikelihood(&[2.0_f32, 2.0]);
    assert_close(&[single.into()], &[0.75_f64.ln() - 2.0], 1e-6);
    assert_eq!(
        Poisson::new(1.0)?
            .hurdle(0.5)?
            .loglikelihood(&Array1::<f64>::zeros(0)),
        0.0
    );
    Ok(())
}

#[test]
fn a_distribution_knows_the_mass_of_an_interval() -> Result<(), Error> {
    let (normal, counts) = (Normal::new(1.0_f64, 2.0)?, Poisson::new(2.0)?);
    assert_eq!(
        (normal.smf(1.0), normal.invsmf(0.5)?, counts.invsmf(0.5)?),
        (0.5, 1.0, 2.0)
    );
    assert_close(
        &[
            normal.ln_mass_between(81.0, INF),
            counts.mass_between(0.0, 2.0),
            normal.mass_between(1.0, 1.0 + 2.0_f64.powi(-40)),
        ],
        &[
            -804.608442013754,
            4.0 * (-2.0_f64).exp(),
            normal.logpdf(1.0_f64).exp() * 2.0_f64.powi(-40),
        ],
        1e-12,
    );
    Ok(())
}

#[test]
fn a_bad_wrapper_is_named_with_its_element() -> Result<(), Error> {
    let (normal, counts) = (Normal::new(&[0.0, 1.0], 1.0)?, Poisson::new(1.0)?);
    let (tobit, last) = (normal.censored(0.0, INF)?, "as the last step");
    for (error, words) in [
        (
            Normal::new(0.0, &array![[1.0, 2.0], [-1.0, 0.0]]).err(),
            "Normal: sigma must be positive and finite, but is -1.0 at index [1, 0]",
        ),
        (
            normal.censored(&[0.0, 2.0], 1.0).err(),
            "censored: upper must be greater than `lower`, but is 1.0 at index [1]",
        ),
        (
            counts.censored(0.5, INF).err(),
            "censored: lower must be whole for a discrete distribution, but is 0.5",
        ),
        (
            normal.right_censored(&[0, 2]).err(),
            "right_censored: is_censored must be 0 or 1, but is 2.0 at index [1]",
        ),
        (
            normal.left_censored(&[true; 3]).err(),
            "left_censored: the shapes [2] and [3]",
        ),
        (
            normal.interval_censored(&[1.0, f64::NAN]).err(),
            "upper must be finite or ∞, but is NaN at index [1]",
        ),
        (
            counts.hurdle(&[0.5, 1.5]).err(),
            "hurdle: p must be from 0 to 1, but is 1.5 at index [1]",
        ),
        (
            normal.zero_inflated_logit(&[0.0; 3]).err(),
            "zero_inflated: the shapes [2] and [3]",
        ),
        (
            counts.truncated(&[0.0, 1.2], 1.8).err(),
            "must be positive, but is 0.0 at index [1]",
        ),
        (
            Categorical::new(&array![[0.5, 0.5], [0.5, 0.25]]).err(),
            "but is 0.75 at index [1]",
        ),
        (
            OrderedLogistic::new(0.0, &[0.0, 1.0, 1.0]).err(),
            "but is 1.0 at index [2]",
        ),
        (tobit.truncated(0.0, 1.0).err(), last),
        (tobit.affine(0.0, 2.0).err(), last),
        (tobit.hurdle(0.5).err(), last),
        (Mixture::new(&[1.0], [tobit]).err(), last),
        (counts.right_censored(true)?.zero_inflated(0.5).err(), last),
    ] {
        let message = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(words), "{message} lacks {words}");
    }
    // The fields are as they are for a scalar, and the index goes with the error.
    let errors = [[1.0, -1.0], [-1.0, 1.0]].map(|sigma| Normal::new(0.0, &sigma).unwrap_err());
    assert!(matches!(
        errors[0],
        Error::InvalidParameter {
            parameter: "sigma",
            requirement: "positive and finite",
            ..
        }
    ));
    let elements = std::thread::spawn(move || errors.map(|error| error.element())).join();
    assert_eq!(elements.unwrap(), [Some(vec![1]), Some(vec![0])]);
    assert_eq!(Normal::new(0.0, -1.0).unwrap_err().element(), None);
    Ok(())
}
