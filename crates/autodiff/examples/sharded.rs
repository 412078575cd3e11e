//! Fits a logistic regression whose rows are spread over the ranks of an MPI job. Build it, and start it with `mpirun -n 2`.
//!
//! The data are simulated, and few enough that rank 0 can fit them all alone too, to compare.

use autodiff::mpi::Ranks;
use autodiff::optimize::minimize;
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

const ROWS: usize = 2000;
const TRUTH: [f64; 3] = [0.5, -1.0, 2.0];

struct Shard {
    x: Array2<f64>,
    y: Array1<f64>,
}

impl Shard {
    /// A real program would read a file for each rank.
    fn of_rank(index: usize) -> Result<Self, Error> {
        let mut rng = StdRng::seed_from_u64(index as u64);
        let x = Array2::from_shape_simple_fn((ROWS, TRUTH.len()), || rng.random_range(-1.0..1.0));
        let y = rng.sample(BernoulliLogit::new(x.matmul(&TRUTH))?);
        Ok(Self { x, y })
    }

    fn loss(&self, beta: Var<Array1<f64>>) -> Result<Var<f64>, Error> {
        Ok(-BernoulliLogit::new(self.x.matmul(beta))?.loglikelihood(&self.y))
    }
}

fn main() -> Result<(), Error> {
    let (ranks, start) = (Ranks::new()?, Array1::zeros(TRUTH.len()));
    let own = Shard::of_rank(ranks.index())?;
    let together = minimize(|beta| ranks.sum(beta, |beta| own.loss(beta)), start.clone())?.point;

    if ranks.index() == 0 {
        let all: Vec<Shard> = (0..ranks.count())
            .map(Shard::of_rank)
            .collect::<Result<_, _>>()?;
        let alone = minimize(|beta| all.iter().map(|shard| shard.loss(beta)).sum(), start)?.point;
        println!(
            "{} ranks: {together:.9}\none process: {alone:.9}\nThe data came from {TRUTH:?}.",
            ranks.count()
        );
        assert!((together - alone).abs().sum() < 1e-8, "the fits differ");
    }
    Ok(())
}
