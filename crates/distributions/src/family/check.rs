//! The test of a family's formulas against each other.

use chainrules_core::toolkit::Plain;
use chainrules_core::{Dual, Error, Point, Real};
use rand::{SeedableRng, rngs::StdRng};

use crate::Univariate;
use crate::family::Probability;
use crate::law::Law;
use crate::quadrature::moments_by_steps;

/// A number with its first and second derivatives along one direction.
type Twice = Dual<Dual<f64>>;

/// The places at which a law is tested.
const PROBABILITIES: [f64; 6] = [0.013, 0.17, 0.41, 0.62, 0.86, 0.991];

/// Checks the distribution that `family` builds from `parameters`.
///
/// - The density is the slope of the distribution function, or for a discrete family its step.
/// - The quantiles invert the tails, as far out as 10⁻³⁰⁰.
/// - A finite mean and variance are those that quadrature gives, and the draws follow the distribution function.
/// - First and second derivatives in each parameter match finite differences.
///
/// All of that also holds of a right family with other parameters than you meant, so check a few values against another
/// source too.
///
/// # Errors
/// That of `family`, or one that names the first check that fails, and where.
pub fn check<D: Univariate<Variate = Point>, const N: usize>(
    family: impl Fn([Twice; N]) -> Result<D, Error>,
    parameters: [f64; N],
) -> Result<(), Error> {
    let distribution = family(parameters.map(Twice::from_constant))?;
    let law = distribution.laws::<Twice>(&[])(0);
    let plain = distribution.laws::<f64>(&[])(0);
    let points = PROBABILITIES.map(|p| plain.point_at(Probability::from_lower(p)));
    check_density(&law, points)?;
    check_quantiles(&plain)?;
    check_moments(&plain, moments_by_steps(&plain, 8))?;
    check_draws(&plain, points)?;
    (0..N).try_for_each(|i| {
        let moved = |h: f64| {
            let mut point = parameters.map(Twice::from_constant);
            point[i] = variable(parameters[i] + h);
            Ok(answers(&family(point)?.laws::<Twice>(&[])(0), points))
        };
        check_derivatives(i, 1e-5 * parameters[i].abs().max(1e-3), &moved)
    })
}

fn variable(x: f64) -> Twice {
    Dual::new(Dual::new(x, [1.0]), [Dual::constant(1.0)])
}

/// Fails unless `got` is within `tolerance` of `want`.
fn agree(what: std::fmt::Arguments, got: f64, want: f64, tolerance: f64) -> Result<(), Error> {
    match got == want || (got - want).abs() <= tolerance {
        true => Ok(()),
        false => Err(Error::other(format!(
            "{what} is {got:e}, but should be {want:e}"
        ))),
    }
}

fn check_density(law: &dyn Law<Twice>, points: [f64; 6]) -> Result<(), Error> {
    let ln_pdf = |x: f64| law.ln_pdf(Twice::from_constant(x)).plain();
    for x in points {
        let cdf = |x: f64| law.position(variable(x)).lower();
        let want = match law.on_integers() {
            true => (cdf(x) - cdf(x - 1.0)).plain(),
            false => cdf(x).value().tangents()[0],
        };
        let what = format_args!("beside the tails, the density at {x}");
        agree(what, ln_pdf(x).exp(), want, 1e-7 * want)?;
        if let Some(change) = law.ln_change([points[2], x].map(Twice::from_constant)) {
            let want = ln_pdf(x) - ln_pdf(points[2]);
            let what = format_args!("`ln_change` up to {x}");
            agree(what, change.plain(), want, 1e-9 * want.abs().max(1.0))?;
        }
    }
    Ok(())
}

/// Each quantile is within a few floats of where the tail has its mass.
fn check_quantiles(law: &dyn Law<f64>) -> Result<(), Error> {
    for p in [1e-300_f64, 1e-40, 1e-9, 0.3, 0.7, 1.0 - 1e-9, 1.0 - 1e-15] {
        let x = law.point_at(Probability::from_lower(p));
        let slack = match law.on_integers() {
            true => 1.0,
            false => 1e-12 * x.abs() + 1e-300 + 1e-15 * law.bounds().0.abs().min(1.0),
        };
        let excess = |x: f64| match p < 0.5 {
            true => law.position(x).ln_lower() - p.ln(),
            false => (1.0 - p).ln() - law.position(x).ln_upper(),
        };
        let is_right = excess(x - slack) <= 1e-9
            && (excess(x + slack) >= -1e-9 || (law.on_integers() && p > 0.5));
        if !(is_right || (x.is_infinite() && p < 1e-30)) {
            return Err(Error::other(format!(
                "the quantile at {p:e} is {x:e}, where the tails have another mass"
            )));
        }
    }
    Ok(())
}

fn check_moments(law: &dyn Law<f64>, (mean, variance): (f64, f64)) -> Result<(), Error> {
    let got = law.moments();
    if got.0.is_finite() {
        let tolerance = 1e-3 * (mean.abs() + variance.sqrt().min(1.0));
        agree(format_args!("the mean"), got.0, mean, tolerance)?;
    }
    if got.1.is_finite() {
        let tolerance = 1e-3 * variance;
        agree(format_args!("the variance"), got.1, variance, tolerance)?;
    }
    Ok(())
}

/// By the Dvoretzky–Kiefer–Wolfowitz bound, which a right sampler exceeds once in a million seeds.
fn check_draws(law: &dyn Law<f64>, points: [f64; 6]) -> Result<(), Error> {
    const DRAWS: f64 = 20_000.0;
    let mut rng = StdRng::seed_from_u64(7);
    let draws = Vec::from_iter((0..DRAWS as usize).map(|_| law.variate(&mut rng)));
    if let Some(draw) = draws.iter().find(|&&draw| !law.admits(draw)) {
        return Err(Error::other(format!(
            "the draw {draw} is outside the support"
        )));
    }
    points.into_iter().try_for_each(|x| {
        let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / DRAWS;
        let what = format_args!("the share of draws up to {x}");
        agree(what, share, law.position(x).lower(), 2.7 / DRAWS.sqrt())
    })
}

/// Each function of the parameters that is differentiated, by its name.
fn answers(law: &dyn Law<Twice>, points: [f64; 6]) -> Vec<(&'static str, Twice)> {
    let [low, high] = [points[1], points[4]].map(Twice::from_constant);
    let (mean, variance) = law.moments();
    let mut all = vec![
        ("the log density", law.ln_pdf(low)),
        ("the log density", law.ln_pdf(high)),
        ("the lower tail", law.position(low).ln_lower()),
        ("the upper tail", law.position(high).ln_upper()),
        ("the mean", mean),
        ("the variance", variance),
    ];
    if !law.on_integers() {
        let quantile = |p| law.point_at(Probability::from_lower(Twice::from_constant(p)));
        all.extend([0.15, 0.85].map(|p| ("the quantile", quantile(p))));
    }
    all
}

fn check_derivatives(
    parameter: usize,
    step: f64,
    moved: &dyn Fn(f64) -> Result<Vec<(&'static str, Twice)>, Error>,
) -> Result<(), Error> {
    let (at, after, before) = (moved(0.0)?, moved(step)?, moved(-step)?);
    for (k, &(name, y)) in at
        .iter()
        .enumerate()
        .filter(|(_, y)| y.1.plain().is_finite())
    {
        let difference = (after[k].1.value() - before[k].1.value()) / (2.0 * step);
        let got = y.tangents()[0];
        let orders = [
            ("first", got.value(), difference.value()),
            ("second", got.tangents()[0], difference.tangents()[0]),
        ];
        for (order, got, want) in orders {
            let what = format_args!("the {order} derivative of {name} in parameter {parameter}");
            agree(what, got, want, 1e-5 * want.abs().max(1.0))?;
        }
    }
    Ok(())
}
