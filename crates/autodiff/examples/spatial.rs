//! Maps a smooth field from noisy measurements at some cells of a grid.
//!
//! The field is normal with the sparse precision Q = τ (κ² I + L)², where L is the grid's Laplacian. That is a Matérn field, which changes
//! over a range of about √8/κ cells. It is integrated out exactly, and τ, κ and the noise are fitted by maximum likelihood. The data are
//! simulated.

use autodiff::optimize::minimize;
use autodiff::prelude::*;
use autodiff::rand::{RngExt, SeedableRng, rngs::StdRng};

/// τ, κ and the standard deviation σ of the noise.
const TRUTH: [f64; 3] = [2.0, 0.4, 0.2];

struct Survey {
    laplacian: SparseMatrix<f64>,
    /// A row for each measurement, with a 1 at its cell.
    sites: SparseMatrix<f64>,
    measured: Array1<f64>,
}

impl Survey {
    /// A survey of `side` × `side` cells, and the field that it measured.
    fn simulated(side: usize, rng: &mut StdRng) -> Result<(Self, Array1<f64>), Error> {
        let cells = side * side;
        let edges = (0..cells)
            .flat_map(|i| {
                [
                    (i % side > 0).then(|| (i, i - 1)),
                    (i >= side).then(|| (i, i - side)),
                ]
            })
            .flatten();
        let springs =
            edges.flat_map(|(i, j)| [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]);
        let mut survey = Self {
            laplacian: SparseMatrix::from_triplets((cells, cells), springs)?,
            sites: SparseMatrix::from_triplets(
                (cells, cells),
                (0..cells).map(|k| (k, rng.random_range(0..cells), 1.0)),
            )?,
            measured: Array1::zeros(0),
        };
        let field = rng.sample(SparseNormal::new(
            0.0,
            &survey.precision(TRUTH[0], TRUTH[1]),
        )?);
        survey.measured = rng.sample(Normal::new(survey.sites.matmul(&field), TRUTH[2])?);
        Ok((survey, field))
    }

    fn precision<T: Real<Base = f64>>(&self, tau: T, kappa: T) -> SparseMatrix<T> {
        let root =
            SparseMatrix::from_diag(fill(kappa * kappa, self.laplacian.dim().0)) + &self.laplacian;
        root.matmul_sparse(&root) * tau
    }

    /// The field's distribution given the measurements, and their log likelihood. For any field x, p(y) = p(y | x) p(x) / p(x | y).
    fn posterior(
        &self,
        [tau, kappa, sigma]: [Var<f64>; 3],
    ) -> Result<(SparseNormal<Var<f64>>, Var<f64>), Error> {
        let (prior, weighted) = (self.precision(tau, kappa), self.sites.t() * sigma.powi(-2));
        let precision = &prior + weighted.matmul_sparse(&self.sites);
        let x = precision.cholesky_solve(weighted.matmul(&self.measured))?;
        let posterior = SparseNormal::new(x, &precision)?;
        let joint = Normal::new(self.sites.matmul(x), sigma)?.loglikelihood(&self.measured)
            + SparseNormal::new(0.0, &prior)?.logpdf(x);
        let likelihood = joint - posterior.logpdf(x);
        Ok((posterior, likelihood))
    }
}

/// The fitted τ, κ and σ, and the share of the cells at which the field is within two standard deviations of its estimate.
fn fit(side: usize) -> Result<([f64; 3], f64), Error> {
    let (survey, field) = Survey::simulated(side, &mut StdRng::seed_from_u64(1))?;
    let posterior = |ln: Var<[f64; 3]>| survey.posterior([0, 1, 2].map(|k| ln.at(k).exp()));
    let best = minimize(|ln| Ok(-posterior(ln)?.1), [0.0, -1.0, -1.0])?.point;
    let scores = try_evaluate(
        |ln| posterior(ln).map(|(map, _)| (map.mean() - &field) / map.variance().sqrt()),
        &best,
    )?;
    Ok((
        best.map(f64::exp),
        scores.iter().filter(|z| z.abs() < 2.0).count() as f64 / field.len() as f64,
    ))
}

fn main() -> Result<(), Error> {
    let (fitted, covered) = fit(100)?;
    println!("tau, kappa and sigma are {fitted:.3?}, and the data came from {TRUTH:?}.");
    println!(
        "The field is within two standard deviations of the map at {:.1}% of 10,000 cells.",
        100.0 * covered
    );
    Ok(())
}

#[test]
fn the_field_is_recovered() -> Result<(), Error> {
    let (fitted, covered) = fit(12)?;
    assert!(
        fitted
            .iter()
            .zip(TRUTH)
            .all(|(got, truth)| (got / truth).ln().abs() < 0.7)
            && covered > 0.85,
        "{fitted:?} {covered}"
    );
    Ok(())
}
