//! A logistic regression over the ranks of an MPI job, beside the same rows in one process.

use std::time::Instant;

use anyhow::Result;
use autodiff::mpi::Ranks;
use autodiff::prelude::*;

use crate::{Likelihood, fastest};

const PREDICTORS: usize = 10;

pub(crate) fn print() -> Result<()> {
    let (ranks, mut slopes) = (Ranks::new()?, [0.0; PREDICTORS]);
    let show = |line: &str| (ranks.index() == 0).then(|| println!("{line}"));
    // All ranks must make the same calls, so a batch has a fixed number of them.
    let mut time = |likelihood: Likelihood, calls: usize| {
        let start = Instant::now();
        (0..calls).try_for_each(|_| {
            try_gradient_into(likelihood, &[0.1; PREDICTORS][..], &mut slopes).map(drop)
        })?;
        anyhow::Ok(start.elapsed().as_secs_f64() * 1e6 / calls as f64)
    };
    show(
        "| Rows in a shard | one process, µs | all ranks, µs | Speed-up |\n| --: | --: | --: | --: |",
    );
    for rows in [0, 100, 1000, 10_000, 1_000_000] {
        let regression = |rows: usize| {
            let x =
                ArcArray2::from_shape_fn((rows, PREDICTORS), |(i, j)| ((i * (j + 2)) as f64).sin());
            let y = ArcArray1::from_shape_fn(rows, |i| f64::from(i % 3 == 0));
            move |beta: Var<Array1<f64>>| Ok(BernoulliLogit::new(x.matmul(beta))?.loglikelihood(&y))
        };
        let (shard, whole, calls) = (
            regression(rows),
            regression(rows * ranks.count()),
            5 + 10_000_000 / (rows + 1000),
        );
        let best = fastest(|| {
            let alone = if ranks.index() == 0 {
                time(&whole, calls)?
            } else {
                0.0
            };
            Ok(vec![alone, time(&|beta| ranks.sum(beta, &shard), calls)?])
        })?;
        show(&format!(
            "| {rows} | {:.1} | {:.1} | {:.2} |",
            best[0],
            best[1],
            best[0] / best[1]
        ));
    }
    Ok(())
}
