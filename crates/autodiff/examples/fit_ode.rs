//! Recovers a damped oscillator's parameters from noisy positions, and draws the fit.
//!
//! It writes `fit_ode.svg`, or the file that its argument names. With the feature `ode` it uses the solver, and without that it takes
//! fixed steps by hand.

use std::error::Error as AnyError;

use autodiff::optimize::minimize;
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};
use plotters::prelude::*;

const NOISE: f64 = 0.05;

/// The position and the velocity.
type Phase = ArrayPartition<(Array1<f64>, Array1<f64>)>;

/// ẍ = −kx − cẋ. The rates are logarithms, so that they stay positive.
#[derive(Differentiable)]
struct Oscillator {
    ln_stiffness: f64,
    ln_damping: f64,
    start: Phase,
}

impl Oscillator {
    fn new(stiffness: f64, damping: f64, position: f64, velocity: f64) -> Self {
        let start = ArrayPartition::new((array![position], array![velocity]));
        Self {
            ln_stiffness: stiffness.ln(),
            ln_damping: damping.ln(),
            start,
        }
    }

    fn numbers(&self) -> [f64; 4] {
        [
            self.ln_stiffness.exp(),
            self.ln_damping.exp(),
            self.start[0],
            self.start[1],
        ]
    }

    fn positions(&self, times: &Array1<f64>) -> Result<Array1<f64>, Error> {
        Ok(try_pullback(|oscillator| positions(oscillator, times), self)?.0)
    }
}

fn rate(u: Var<Phase>, oscillator: Var<Oscillator>) -> Var<Phase> {
    let ((x, v), k, c) = (
        u.parts(),
        oscillator.ln_stiffness().exp(),
        oscillator.ln_damping().exp(),
    );
    array_partition((v, -k * x - c * v))
}

/// The `times` start at 0.
#[cfg(feature = "ode")]
fn positions(oscillator: Var<Oscillator>, times: &Array1<f64>) -> Result<Var<Array1<f64>>, Error> {
    let ode = Ode::structured(|_, u, oscillator| rate(u, oscillator)).rtol(1e-10);
    Ok(ode.solve(oscillator.start(), oscillator, times)?.series(0))
}

#[cfg(not(feature = "ode"))]
use positions_by_hand as positions;

/// One step of the classical Runge–Kutta method from each time to the next.
#[cfg(any(test, not(feature = "ode")))]
fn positions_by_hand(
    oscillator: Var<Oscillator>,
    times: &Array1<f64>,
) -> Result<Var<Array1<f64>>, Error> {
    let mut states = vec![oscillator.start()];
    for i in 1..times.len() {
        let (u, h) = (states[i - 1], times[i] - times[i - 1]);
        let k1 = rate(u, oscillator);
        let k2 = rate(u + h / 2.0 * k1, oscillator);
        let k3 = rate(u + h / 2.0 * k2, oscillator);
        let k4 = rate(u + h * k3, oscillator);
        states.push(u + h / 6.0 * (k1 + 2.0 * (k2 + k3) + k4));
    }
    Ok(diff_eq_array(states, times)?.series(0))
}

fn simulate(truth: &Oscillator) -> Result<(Array1<f64>, Array1<f64>), Error> {
    let (times, mut rng) = (Array1::linspace(0.0, 10.0, 80), StdRng::seed_from_u64(3));
    let observed = truth
        .positions(&times)?
        .mapv(|x| x + NOISE * rng.sample::<f64, _>(rand_distr::StandardNormal));
    Ok((times, observed))
}

fn fit(times: &Array1<f64>, observed: &Array1<f64>) -> Result<Oscillator, Error> {
    let loss = |oscillator| Ok((positions(oscillator, times)? - observed).powi(2).mean());
    Ok(minimize(loss, Oscillator::new(3.0, 1.0, 0.5, 0.0))?.point)
}

fn draw(
    times: &Array1<f64>,
    observed: &Array1<f64>,
    fitted: &Oscillator,
) -> Result<String, Box<dyn AnyError>> {
    let (mut svg, fine) = (String::new(), Array1::linspace(0.0, 10.0, 300));
    {
        let page = SVGBackend::with_string(&mut svg, (640, 340)).into_drawing_area();
        page.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&page)
            .caption("data (dots) and fit (line)", ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(48)
            .build_cartesian_2d(0.0..10.0, -1.2..1.2)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_desc("time")
            .y_desc("position")
            .draw()?;
        let curve = fitted.positions(&fine)?;
        chart.draw_series(LineSeries::new(
            fine.into_iter().zip(curve),
            RED.stroke_width(2),
        ))?;
        let dots = times.iter().zip(observed);
        chart.draw_series(dots.map(|(&time, &x)| Circle::new((time, x), 2, BLACK.filled())))?;
    }
    Ok(svg)
}

fn main() -> Result<(), Box<dyn AnyError>> {
    let truth = Oscillator::new(4.0, 0.4, 1.0, 0.5);
    let (times, observed) = simulate(&truth)?;
    let fitted = fit(&times, &observed)?;
    println!("            true  fitted");
    for (i, name) in ["stiffness", "damping", "position", "velocity"]
        .into_iter()
        .enumerate()
    {
        println!(
            "{name:9} {:6.3}  {:6.3}",
            truth.numbers()[i],
            fitted.numbers()[i]
        );
    }
    let path = std::env::args()
        .nth(1)
        .unwrap_or_else(|| "fit_ode.svg".into());
    std::fs::write(&path, draw(&times, &observed, &fitted)?)
        .map_err(|error| format!("cannot write {path}: {error}"))?;
    println!("the fit is drawn in {path}");
    Ok(())
}

#[test]
fn the_parameters_are_recovered() -> Result<(), Box<dyn AnyError>> {
    let truth = Oscillator::new(4.0, 0.4, 1.0, 0.5);
    let (times, observed) = simulate(&truth)?;
    let by_hand = try_evaluate(|truth| positions_by_hand(truth, &times), &truth)?;
    assert!(
        (by_hand - truth.positions(&times)?)
            .iter()
            .all(|gap| gap.abs() < 1e-3)
    );
    let fitted = fit(&times, &observed)?;
    assert!(
        fitted
            .numbers()
            .iter()
            .zip(truth.numbers())
            .all(|(got, want)| (got - want).abs() < 0.1),
        "{:?}",
        fitted.numbers()
    );
    assert_eq!(
        draw(&times, &observed, &fitted)?.matches("<circle").count(),
        times.len()
    );
    Ok(())
}
