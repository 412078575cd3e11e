//! Regressions of ordered and unordered categories beside Stan's.

use anyhow::Result;
use autodiff::prelude::*;
use rand::SeedableRng;
use rand::distr::Distribution;
use rand::rngs::StdRng;
use serde_json::json;

use crate::stan::Stan;
use crate::{Likelihood, N, fastest, times};

const PREDICTORS: usize = 5;
const CATEGORIES: usize = 5;

/// Stan counts the categories `y` from 1.
fn print_row(
    model: &str,
    (x, y): (&Array2<f64>, &Array1<f64>),
    likelihood: Likelihood,
    theta: &Array1<f64>,
) -> Result<()> {
    let (logp, grad) = try_value_and_gradient(likelihood, theta)?;
    let rows = Vec::from_iter(x.rows().into_iter().map(|row| row.to_vec()));
    let data = json!({"N": N, "P": PREDICTORS, "K": CATEGORIES, "x": rows, "y": y.mapv(|y| y as u8 + 1).to_vec()});
    let reference =
        json!({"points": [{"theta": theta.to_vec(), "logp": logp, "grad": grad.to_vec()}]});
    let stan = Stan::new(model, &data, &reference)?;
    let best = fastest(|| {
        Ok([
            &times(likelihood, &theta.to_vec())?[..],
            &[stan.run()?.microseconds],
        ]
        .concat())
    })?;
    let (on_tape, compiled, stan) = (best[0], best[1], best[2]);
    println!(
        "| `{model}` | {stan:.1} | {compiled:.1} | {on_tape:.1} | {:.1} | {:.1} |",
        stan / compiled,
        stan / on_tape
    );
    Ok(())
}

pub(crate) fn print() -> Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut noise = |shape: (usize, usize), sigma| {
        Ok::<_, Error>(Normal::new(Array2::<f64>::zeros(shape), sigma)?.sample(&mut rng))
    };
    let (x, all): (Array2<f64>, Array1<f64>) = (
        noise((N, PREDICTORS), 1.0)?,
        noise((CATEGORIES, PREDICTORS + 1), 0.5)?.into_flat(),
    );
    println!("| Model | Stan | compiled | on the tape | Stan ÷ compiled | Stan ÷ tape |");
    println!("| --- |{}", " --: |".repeat(5));

    let ordered = |theta: Var<Array1<f64>>| {
        let mut p = Unconstrained::new(theta);
        let (beta, cutpoints) = (p.vector(PREDICTORS), p.ordered(CATEGORIES - 1));
        Ok::<_, Error>((
            OrderedLogistic::new(x.matmul(beta), cutpoints)?,
            p.log_jacobian(),
        ))
    };
    let mut theta = all.slice(s![..PREDICTORS + CATEGORIES - 1]).to_owned();
    theta[PREDICTORS] = -1.5;
    let y = try_evaluate(
        |theta| Ok(Var::constant(ordered(theta)?.0.sample(&mut rng))),
        &theta,
    )?;
    let likelihood = |theta| {
        ordered(theta).map(|(family, log_jacobian)| family.loglikelihood(&y) + log_jacobian)
    };
    print_row("ordered_logistic", (&x, &y), &likelihood, &theta)?;

    let unordered = |theta: Var<Array1<f64>>| {
        let mut p = Unconstrained::new(theta);
        let (alpha, beta) = (p.vector(CATEGORIES), p.matrix(CATEGORIES, PREDICTORS));
        CategoricalLogit::new(x.matmul(beta.t()) + alpha)
    };
    let y = try_evaluate(
        |theta| Ok(Var::constant(unordered(theta)?.sample(&mut rng))),
        &all,
    )?;
    print_row(
        "categorical_logit",
        (&x, &y),
        &|theta| Ok(unordered(theta)?.loglikelihood(&y)),
        &all,
    )
}
