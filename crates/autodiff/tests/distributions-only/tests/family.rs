//! The family has all that the project's own have.

use autodiff::measures::StdLogistic;
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};
use distributions::family::{Double, Law, Probability, Requirement, check};
use distributions_only::LogLogistic;

#[track_caller]
fn assert_near(got: &[f64], want: &[f64]) {
    let is_near = |(got, want): (&f64, &f64)| (got - want).abs() <= 1e-10 * want.abs();
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(is_near),
        "{got:?} is not {want:?}"
    );
}

#[test]
fn the_checker_passes_it() -> Result<(), Error> {
    [[1.5, 4.5], [0.01, 1.5], [300.0, 0.7]]
        .into_iter()
        .try_for_each(|parameters| check(|[a, b]| LogLogistic::new(a, b), parameters))
}

/// With α = 2 and β = 3, the distribution function is x³/(8 + x³).
#[test]
fn it_has_densities_tails_quantiles_and_draws() -> Result<(), Error> {
    let d = LogLogistic::new(2.0, 3.0)?;
    assert_near(
        &[d.logpdf(1.0), d.cdf(1.0), d.quantile(1.0 / 9.0)?],
        &[(24.0_f64 / 81.0).ln(), 1.0 / 9.0, 1.0],
    );
    assert_near(
        &[d.logccdf(2e200), d.mean()],
        &[
            -600.0 * 10.0_f64.ln(),
            4.0 * std::f64::consts::PI / 27.0_f64.sqrt(),
        ],
    );
    assert_eq!(
        (d.logpdf(-1.0), d.support()),
        (f64::NEG_INFINITY, (0.0, f64::INFINITY))
    );

    let several = LogLogistic::new(array![[1.0], [2.0]], array![1.0, 3.0])?;
    assert_near(
        several.cdf(1.0).as_slice().unwrap(),
        &[0.5, 0.5, 1.0 / 3.0, 1.0 / 9.0],
    );
    assert_eq!(StdRng::seed_from_u64(1).sample(&several).dim(), (2, 2));

    let error = LogLogistic::new(1.0, -3.0).unwrap_err().to_string();
    assert_eq!(
        error,
        "LogLogistic: beta must be positive and finite, but is -3.0"
    );
    Ok(())
}

#[test]
fn it_is_truncated_mixed_and_transported() -> Result<(), Error> {
    let d = LogLogistic::new(2.0, 3.0)?;
    assert_near(&[d.truncated(0.0, 2.0)?.cdf(1.0)], &[2.0 / 9.0]);
    assert_near(
        &[Mixture::new(&[0.5, 0.5], (d, Uniform::new(0.0, 4.0)?))?.cdf(1.0)],
        &[0.5 / 9.0 + 0.125],
    );
    assert_near(
        &[transport_to(StdLogistic, d)?.apply(1.0)?],
        &[-(8.0_f64.ln())],
    );
    Ok(())
}

/// The quantile at 8/9 is α · 8^(1/β), so each derivative in 1/β brings a factor of ln 8.
#[test]
fn it_has_every_order_of_derivative() {
    fn quantile<T: Real<Base = f64>>(rate: T) -> T {
        LogLogistic::new(T::from_constant(2.0), rate.recip())
            .unwrap()
            .quantile(T::from_constant(8.0 / 9.0))
            .unwrap()
    }
    let third = derivative(|rate| hessian(quantile, &rate)[(0, 0)], 1.0 / 3.0);
    assert_near(&[third], &[4.0 * 8.0_f64.ln().powi(3)]);
}

#[test]
fn it_compiles() -> Result<(), Error> {
    let times = Array1::linspace(0.2, 9.0, 100);
    let model = |theta: Var<Array1<f64>>| {
        let d = LogLogistic::new(theta.at(0).exp(), theta.at(1).exp())?;
        Ok(d.loglikelihood(&times) + d.logccdf(10.0))
    };
    let (mut compiled, mut slopes) = (Compiled::new(model), [0.0; 2]);
    for point in [[0.5, 1.0], [1.5, -0.3]] {
        compiled.try_gradient_into(&point, &mut slopes)?;
        assert_near(&slopes, &try_gradient(model, &point[..])?.to_vec());
    }
    assert!(compiled.is_compiled(), "{}", compiled.plan());
    Ok(())
}

const FAULT: Requirement = Requirement::between(0.0, 9.0, "the number of a fault");

family! {
    /// The uniform distribution from 0 to `b`, with one formula wrong.
    continuous Faulty(fault: F is FAULT, b: B is POSITIVE);
    require b "above 1": |b| b > 1.0;
}

impl<T: Double> Faulty<T, T> {
    /// `b`, but off by a tenth if this is the fault.
    fn b_unless(&self, fault: f64) -> T {
        if self.fault.plain().round() == fault {
            self.b * 1.1
        } else {
            self.b
        }
    }
}

impl<T: Double> Law<T> for Faulty<T, T> {
    fn bounds(&self) -> (T, T) {
        (T::zero(), self.b)
    }

    fn ln_density(&self, _: T) -> T {
        match self.fault.plain().round() {
            5.0 => T::of(-self.b.plain().ln()),
            _ => -self.b_unless(1.0).ln(),
        }
    }

    fn tails(&self, x: T) -> Probability<T> {
        Probability::from_lower(x / self.b)
    }

    fn invert(&self, p: Probability<T>) -> T {
        p.lower() * self.b.powi(2) / self.b_unless(2.0)
    }

    fn moments(&self) -> (T, T) {
        (self.b / 2.0, self.b_unless(3.0).powi(2) / 12.0)
    }

    fn draw(&self, rng: &mut dyn distributions::family::Rng) -> Option<f64> {
        Some(rng.random::<f64>() * (self.b.powi(2) / self.b_unless(4.0)).plain())
    }
}

#[test]
fn the_checker_names_each_wrong_formula() {
    let outcome = |fault| {
        check(|[fault, b]| Faulty::new(fault, b), [fault, 3.0]).map_err(|error| error.to_string())
    };
    assert_eq!(outcome(6.0), Ok(()));
    let causes = [
        "the density at",
        "the quantile at",
        "the variance",
        "the share of draws",
        "the first derivative of the log density in parameter 1",
    ];
    for (fault, cause) in (1..).zip(causes) {
        let error = outcome(f64::from(fault)).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        outcome(10.0)
            .unwrap_err()
            .contains("fault must be the number of a fault")
    );
    assert_eq!(
        Faulty::new(0.0, 0.5).unwrap_err().to_string(),
        "Faulty: b must be above 1, but is 0.5"
    );
}
