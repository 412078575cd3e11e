//! Likelihoods of differential equations beside Stan's, and the growth of an adjoint's cost.

use anyhow::{Context, Result};
use autodiff::ode::{Method, Sensitivity};
use autodiff::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::equations::*;
use crate::stan::Stan;
use crate::{fastest, microseconds, times};

type Vector = Var<Array1<f64>>;

/// Stan's relative tolerance. Ours starts at four times this, and is tightened until our error is no greater than Stan's.
const RTOL: f64 = 1e-6;

/// The logarithms of the states are observed with normal errors. The parameters are the logarithms of the `truth`.
struct Case {
    name: &'static str,
    equation: fn() -> Ode,
    method: Method,
    atol: f64,
    /// With none, it is the first two of the parameters.
    first: Option<Array1<f64>>,
    truth: Array1<f64>,
    times: Array1<f64>,
}

impl Case {
    /// The equation is made in each call, as a model that is first written has it.
    fn ln_states(&self, theta: Vector, rtol: f64) -> Result<Var<Array2<f64>>, Error> {
        let (ode, x) = (
            (self.equation)()
                .method(self.method)
                .rtol(rtol)
                .atol(self.atol * rtol / RTOL),
            theta.exp(),
        );
        let solution = match &self.first {
            Some(first) => ode.solve(first, x, &self.times)?,
            None => ode.solve(x.slice(s![..2]), x.slice(s![2..]), &self.times)?,
        };
        Ok(solution.to_dense()?.slice(s![1.., ..]).ln())
    }

    fn print(&self, rng: &mut StdRng) -> Result<()> {
        let y = try_evaluate(|theta| self.ln_states(theta, 1e-9), &self.truth.ln())?
            .mapv(|y| y + rng.random_range(-0.3..0.3));
        let likelihood =
            |theta, rtol| Ok(Normal::new(self.ln_states(theta, rtol)?, 0.25)?.loglikelihood(&y));
        let points = [(); 8].map(|()| self.truth.mapv(|x| x.ln() + rng.random_range(-0.05..0.05)));
        let answers = |rtol| {
            points
                .iter()
                .map(|theta| try_value_and_gradient(|theta| likelihood(theta, rtol), theta))
                .collect::<Result<Vec<_>, _>>()
        };
        let exact = answers(1e-12)?;
        let reference = points.iter().zip(&exact).map(|(theta, (logp, grad))| json!({"theta": theta.to_vec(), "logp": logp, "grad": grad.to_vec()}));
        let data = json!({
            "T": y.nrows(), "times": self.times.to_vec()[1..], "y": Vec::from_iter(y.outer_iter().map(|row| row.to_vec())),
            "first": self.first.as_ref().map_or(Vec::new(), |first| first.to_vec()), "rtol": RTOL, "atol": self.atol,
        });
        let stan = Stan::new(
            self.name,
            &data,
            &json!({"points": Vec::from_iter(reference), "tolerance": 0.1}),
        )?;
        let error = |rtol| {
            let numbers = |answers: &[(f64, Array1<f64>)]| {
                Vec::from_iter(
                    answers
                        .iter()
                        .flat_map(|(logp, grad)| grad.iter().chain([logp]).copied()),
                )
            };
            let pairs = numbers(&answers(rtol).ok()?)
                .into_iter()
                .zip(numbers(&exact));
            Some(pairs.fold(0.0, |worst, (got, want)| {
                ((got - want).abs() / want.abs().max(1.0)).max(worst)
            }))
        };
        let stans_error = stan.run()?.error;
        let mut ladder = (-4..40)
            .map(|i| RTOL / 2.0_f64.sqrt().powi(i))
            .filter_map(|rtol| Some((rtol, error(rtol)?)));
        let (rtol, error) = ladder
            .find(|&(_, error)| error <= stans_error)
            .context("no tolerance is as good as Stan's")?;
        let best = fastest(|| {
            Ok([
                &times(&|theta| likelihood(theta, rtol), &points[0].to_vec())?[..],
                &[stan.run()?.microseconds],
            ]
            .concat())
        })?;
        let (on_tape, compiled, stan) = (best[0], best[1], best[2]);
        println!(
            "| `{}` | {stan:.0} | {compiled:.0} | {on_tape:.0} | {:.1} | {stans_error:.1e} | {error:.1e} | {rtol:.1e} |",
            self.name,
            stan / compiled
        );
        Ok(())
    }
}

/// The microseconds of a solve, and of a gradient by each of the `sensitivities`.
fn print_costs(
    name: &str,
    ode: &Ode,
    [first, parameters, times]: [&Array1<f64>; 3],
    sensitivities: &[Sensitivity],
) -> Result<()> {
    let best = fastest(|| {
        let mut costs = vec![microseconds(|| {
            Ok(ode.solve(first, parameters, times)?[1][0])
        })?];
        for &sensitivity in sensitivities {
            let loss = |p: Vector| {
                Ok(ode
                    .clone()
                    .sensitivity(sensitivity)
                    .solve(first, p, times)?
                    .to_dense()?
                    .powi(2)
                    .sum())
            };
            costs.push(microseconds(|| {
                Ok(try_value_and_gradient(loss, parameters)?.0)
            })?);
        }
        Ok(costs)
    })?;
    let ratios = Vec::from_iter(
        best[1..]
            .iter()
            .map(|cost| format!("{:.1}", cost / best[0])),
    );
    println!("| {name} | {:.2} | {} |", best[0] / 1e3, ratios.join(" | "));
    Ok(())
}

pub(crate) fn print() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    println!(
        "| Equation | Stan | compiled | equation alone compiled | Stan ÷ compiled | Stan's error | our error | our `rtol` |"
    );
    println!("| --- |{}", " --: |".repeat(7));
    let cases = [
        Case {
            name: "ode_lotka_volterra",
            equation: lotka_volterra,
            method: Method::Explicit,
            atol: 1e-6,
            first: None,
            truth: array![34.0, 5.9, 0.55, 0.028, 0.8, 0.024],
            times: Array1::linspace(0.0, 20.0, 21),
        },
        Case {
            name: "ode_robertson",
            equation: robertson,
            method: Method::Bdf,
            atol: 1e-12,
            first: Some(array![1.0, 0.0, 0.0]),
            truth: array![0.04, 1e4, 3e7],
            times: array![0.0, 0.4, 4.0, 40.0, 400.0, 4e3, 4e4, 4e5],
        },
        Case {
            name: "ode_hires",
            equation: hires,
            method: Method::Bdf,
            atol: 1e-10,
            first: Some(array![1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0057]),
            truth: array![
                1.71, 0.43, 8.32, 0.69, 0.035, 8.32, 280.0, 0.69, 0.69, 0.0007
            ],
            times: array![0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 321.8122],
        },
    ];
    cases.iter().try_for_each(|case| case.print(&mut rng))?;

    println!(
        "\n| Equation | solve, ms | adjoint gradient ÷ solve | forward gradient ÷ solve |\n| --- | --: | --: | --: |"
    );
    let both = [Sensitivity::Adjoint, Sensitivity::Forward];
    for features in [2, 10, 100] {
        const N: usize = 10;
        let (inputs, shifts) = (
            Vec::from_iter((0..features).map(|j| j % N)),
            Array1::linspace(-1.0, 1.0, features),
        );
        let network = Ode::new(move |t, u, p| {
            p.reshape((N, features))
                .matmul((u.select(Axis(0), &inputs) + &shifts).tanh())
                - u
                + t.sin()
        });
        let weights = Array1::from_shape_simple_fn(N * features, || {
            rng.random_range(-1.0..1.0) / (features as f64).sqrt()
        });
        let arguments = [
            &Array1::linspace(-1.0, 1.0, N),
            &weights,
            &Array1::linspace(0.0, 200.0, 11),
        ];
        print_costs(
            &format!("a network of {} weights", N * features),
            &network,
            arguments,
            &both,
        )?;
    }
    let (ode, first) = brusselator(32);
    print_costs(
        "a Brusselator of 2,048 states",
        &ode.method(Method::Bdf),
        [&first, &array![3.4, 1.0, 0.1], &array![0.0, 1.0]],
        &both,
    )
}
