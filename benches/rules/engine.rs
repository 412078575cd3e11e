//! Times second derivatives, checkpoints and threads, each beside its baseline. Run it as
//! `cargo bench -p rules --bench engine`.

use std::hint::black_box;

use autodiff::prelude::*;
use criterion::Criterion;

/// Five predictors and the outcomes of a logistic regression.
fn logistic_data(rows: std::ops::Range<usize>) -> (DesignMatrix, Array1<f64>) {
    let x = Array2::from_shape_fn((rows.len(), 5), |(i, j)| {
        (((rows.start + i) * (j + 2)) as f64).sin()
    });
    (
        DesignMatrix::new(&x).expect("sines are finite"),
        rows.map(|i| f64::from(i % 3 == 0)).collect(),
    )
}

fn likelihood<T: Real<Base = f64>>(
    theta: Var<Array1<T>>,
    (x, y): &(DesignMatrix, Array1<f64>),
) -> Var<T> {
    let regression = BernoulliLogitRegression::new(x, theta.at(0), theta.slice(s![1..]));
    regression.expect("the shapes fit").loglikelihood(y)
}

/// The wells model, on data of its shape.
fn second_order(criterion: &mut Criterion) {
    let (data, theta) = (logistic_data(0..3020), Array1::linspace(-0.5, 0.5, 6));
    let mut group = criterion.benchmark_group("wells");
    group.bench_function("gradient", |bencher| {
        bencher.iter(|| gradient(|theta| likelihood(theta, &data), black_box(&theta)))
    });
    group.bench_function("hvp", |bencher| {
        bencher.iter(|| hvp(|theta| likelihood(theta, &data), black_box(&theta), &theta))
    });
}

fn threads(criterion: &mut Criterion) {
    const CHUNK: usize = 20_000;
    let whole = logistic_data(0..1_000_000);
    let chunks = Vec::from_iter(
        (0..1_000_000)
            .step_by(CHUNK)
            .map(|start| logistic_data(start..start + CHUNK)),
    );
    let theta = Array1::linspace(-0.5, 0.5, 6);
    let mut group = criterion.benchmark_group("a million rows");
    group.bench_function("one thread", |bencher| {
        bencher.iter(|| gradient(|theta| likelihood(theta, &whole), &theta))
    });
    group.bench_function("its chunks on one thread", |bencher| {
        bencher.iter(|| {
            gradient(
                |theta| chunks.iter().map(|chunk| likelihood(theta, chunk)).sum(),
                &theta,
            )
        })
    });
    group.bench_function("parallel_sum", |bencher| {
        bencher.iter(|| gradient(|theta| parallel_sum(theta, &chunks, likelihood), &theta))
    });
}

/// A midpoint step of the Lotka–Volterra equations.
fn step(
    [u, v]: [Var<f64>; 2],
    [alpha, beta, gamma, delta]: [Var<f64>; 4],
    _: usize,
) -> [Var<f64>; 2] {
    const H: f64 = 1e-5;
    let slope = |u: Var<f64>, v: Var<f64>| ((alpha - beta * v) * u, (delta * u - gamma) * v);
    let first = slope(u, v);
    let middle = slope(u + H / 2.0 * first.0, v + H / 2.0 * first.1);
    [u + H * middle.0, v + H * middle.1]
}

fn checkpoints(criterion: &mut Criterion) {
    const STEPS: usize = 1_000_000;
    let run = |is_checkpointed: bool| {
        let last = |x: Var<[f64; 6]>| {
            let (first, rates) = ([0, 1].map(|i| x.at(i)), [2, 3, 4, 5].map(|i| x.at(i)));
            match is_checkpointed {
                true => checkpointed_loop(first, rates, STEPS, step)[0],
                false => (0..STEPS).fold(first, |state, i| step(state, rates, i))[0],
            }
        };
        gradient(last, black_box(&[30.0, 4.0, 0.55, 0.028, 0.8, 0.024]))
    };
    let mut group = criterion.benchmark_group("a million steps");
    for (name, is_checkpointed) in [("plain tape", false), ("checkpointed", true)] {
        // A new thread has no spare buffers to hide allocations.
        let peak = std::thread::spawn(move || {
            allocation_counter::measure(|| _ = run(is_checkpointed)).bytes_max
        });
        println!(
            "{name}: at most {} bytes",
            peak.join().expect("the gradient does not panic")
        );
        group
            .sample_size(10)
            .bench_function(name, |bencher| bencher.iter(|| run(is_checkpointed)));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    second_order(&mut criterion);
    threads(&mut criterion);
    checkpoints(&mut criterion);
    criterion.final_summary();
}
