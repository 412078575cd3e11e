//! Gradients through sparse factorisations, a detected Jacobian beside one that is coloured by hand, and the growth of an implicit root.

use std::array::from_fn;
use std::hint::black_box;

use anyhow::{Result, ensure};
use autodiff::prelude::*;

use crate::{fastest, microseconds};

type Vector = Var<Array1<f64>>;

fn print_row(work: &str, baseline: &str, best: [f64; 2]) {
    println!(
        "| {work} | {:.3} | {baseline} | {:.3} | {:.2} |",
        best[0] / 1e3,
        best[1] / 1e3,
        best[0] / best[1]
    );
}

/// The matrix is made in each call, as a model that is first written has it.
fn factorisations() -> Result<()> {
    const SIDE: usize = 300;
    let n = SIDE * SIDE;
    let neighbours = |i: usize| {
        [
            (!i.is_multiple_of(SIDE)).then(|| i - 1),
            i.checked_sub(SIDE),
        ]
        .into_iter()
        .flatten()
    };
    let triplets = (0..n).flat_map(|i| {
        neighbours(i)
            .flat_map(move |j| [(i, j, -1.0), (j, i, -1.0)])
            .chain([(i, i, 4.1)])
    });
    let grid = SparseMatrix::from_triplets((n, n), triplets)?;
    let (b, nothing) = (Array1::linspace(-1.0, 1.0, n), Array2::<f64>::zeros((n, 0)));
    let plain = || SparseMatrix::new((n, n), grid.places(), grid.values());
    let slope = |loss: &dyn Fn(SparseMatrix<Var<f64>>) -> Result<Var<f64>, Error>| {
        microseconds(|| {
            Ok(try_gradient(
                |values| loss(SparseMatrix::new((n, n), grid.places(), values)?),
                grid.values(),
            )?[0])
        })
    };
    let best = fastest(|| {
        Ok(vec![
            microseconds(|| Ok(plain()?.cholesky_solve(&nothing)?.sum()))?,
            slope(&|a| Ok(a.cholesky_solve(&b)?.powi(2).sum()))?,
            slope(&|a| a.logdet())?,
            microseconds(|| Ok(plain()?.solve(&nothing)?.sum()))?,
            slope(&|a| Ok(a.solve(&b)?.powi(2).sum()))?,
        ])
    })?;
    print_row(
        "gradient of `cholesky_solve`",
        "its factorisation",
        [best[1], best[0]],
    );
    print_row(
        "gradient of `logdet`",
        "its factorisation",
        [best[2], best[0]],
    );
    print_row(
        "gradient of `solve`",
        "its factorisation",
        [best[4], best[3]],
    );
    Ok(())
}

const SIDE: usize = 32;
const CELLS: usize = SIDE * SIDE;

/// A cell of the torus, and then its neighbours.
fn stencil(cell: usize) -> [usize; 5] {
    [(0, 0), (1, 0), (SIDE - 1, 0), (0, 1), (0, SIDE - 1)]
        .map(|(down, right)| (cell / SIDE + down) % SIDE * SIDE + (cell + right) % SIDE)
}

fn brusselator<T: Real<Base = f64>>(state: &[T]) -> Vec<T> {
    let ((u, v), mut rates) = (state.split_at(CELLS), state.to_vec());
    for cell in 0..CELLS {
        let [_, a, b, c, d] = stencil(cell);
        let spread = |x: &[T]| (x[a] + x[b] + x[c] + x[d] - x[cell] * 4.0) * 102.4;
        let reaction = u[cell] * u[cell] * v[cell] - u[cell] * 3.4;
        (rates[cell], rates[CELLS + cell]) =
            (spread(u) + reaction - u[cell] + 1.0, spread(v) - reaction);
    }
    rates
}

/// The entries at the `places`, from one pass with eight directions. No row has two columns of one of these colours.
fn by_hand(state: &[f64], places: &[(usize, usize)]) -> Vec<f64> {
    let colour = |j: usize| (j % SIDE + 3 * (j / SIDE) + 4 * (j / CELLS)) % 8;
    let duals = Vec::from_iter(
        state
            .iter()
            .enumerate()
            .map(|(j, &x)| Dual::<f64, 8>::new(x, from_fn(|k| f64::from(k == colour(j))))),
    );
    let rates = brusselator(&duals);
    places
        .iter()
        .map(|&(i, j)| rates[i].tangents()[colour(j)])
        .collect()
}

fn jacobian() -> Result<()> {
    let state = Vec::from_iter((0..2 * CELLS).map(|i| 2.0 + (i as f64).sin()));
    let mut detected = SparseJacobian::new(|x| Ok(Var::from_iter(brusselator(&x.to_vec()))));
    let start = std::time::Instant::now();
    let (first, detection) = (detected.at(&state)?, start.elapsed());
    let gaps = first.values() - Array1::from(by_hand(&state, first.places()));
    ensure!(gaps.abs().sum() < 1e-9, "the Jacobians differ");
    let best = fastest(|| {
        Ok(vec![
            microseconds(|| Ok(detected.at(black_box(&state))?.values()[0]))?,
            microseconds(|| Ok(black_box(by_hand(black_box(&state), first.places()))[0]))?,
        ])
    })?;
    print_row(
        "`SparseJacobian` of a Brusselator with 2,048 states",
        "coloured by hand",
        [best[0], best[1]],
    );
    print_row(
        "its first call",
        "a later one",
        [detection.as_secs_f64() * 1e6, best[0]],
    );
    Ok(())
}

/// 3xᵢ − xᵢ₋₁ − xᵢ₊₁ + xᵢ³ = pᵢ.
fn roots() -> Result<()> {
    let left = |x: Vector| {
        3.0 * x + x.powi(3) - vcat((0.0, x.slice(s![..-1]))) - vcat((x.slice(s![1..]), 0.0))
    };
    let time = |n: usize| {
        let root = Array1::linspace(1.0, 2.0, n);
        let p = evaluate(left, &root);
        microseconds(|| {
            Ok(try_gradient(
                |p| Ok(implicit_root(&root, p, |x, p| left(x) - p)?.sum()),
                &p,
            )?[0])
        })
    };
    let best = fastest(|| [4_000, 40_000, 400_000].into_iter().map(time).collect())?;
    print_row(
        "gradient of a tridiagonal `implicit_root` of 40,000",
        "that of 4,000",
        [best[1], best[0]],
    );
    print_row("the same of 400,000", "that of 40,000", [best[2], best[1]]);
    Ok(())
}

pub(crate) fn print() -> Result<()> {
    println!("| Work | ms | Baseline | ms | Ratio |\n| --- | --: | --- | --: | --: |");
    factorisations()?;
    jacobian()?;
    roots()
}
