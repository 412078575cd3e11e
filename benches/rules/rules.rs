//! Each group times the library beside its baseline. Run it as `cargo bench -p rules`.

use std::hint::black_box;
use std::mem::MaybeUninit;

use autodiff::ndarray::Zip;
use autodiff::prelude::*;
use criterion::{BenchmarkId, Criterion};

fn matrix(n: usize, phase: f64) -> Array2<f64> {
    Array2::from_shape_fn((n, n), |(i, j)| ((i * n + j) as f64 + phase).sin())
}

fn unzipping(criterion: &mut Criterion) {
    let (x, y) = (matrix(1000, 0.0), matrix(1000, 1.0));
    let fused = || unzip_broadcast((black_box(&x), black_box(&y)), |(x, y)| (x + y, x - y));
    drop(fused());
    let allocations = allocation_counter::measure(|| drop(fused()));
    println!(
        "unzip_broadcast makes {} allocations of {} bytes in all",
        allocations.count_total, allocations.bytes_total
    );

    let mut group = criterion.benchmark_group("unzip");
    group.bench_function("unzip_broadcast", |bencher| bencher.iter(fused));
    group.bench_function("plain fill", |bencher| {
        bencher.iter(|| {
            let (mut sum, mut difference) = (Array2::uninit(x.dim()), Array2::uninit(x.dim()));
            Zip::from(&mut sum)
                .and(&mut difference)
                .and(black_box(&x))
                .and(black_box(&y))
                .for_each(|sum, difference, x, y| {
                    (*sum, *difference) = (MaybeUninit::new(x + y), MaybeUninit::new(x - y));
                });
            (sum, difference)
        })
    });
}

/// The value and both partials of ln(eᵃᵇ + 1) · a.
fn fusing(criterion: &mut Criterion) {
    const LEN: usize = 4096;
    let (a, b) = (
        matrix(64, 0.0).flatten().to_owned(),
        matrix(64, 1.0).flatten().to_owned(),
    );
    let mut gradient = vec![0.0; 2 * LEN];

    let mut group = criterion.benchmark_group("fused");
    group.bench_function("broadcast", |bencher| {
        let f = |(a, b): (Var<Array1<f64>>, Var<Array1<f64>>)| {
            broadcast((a, b), |(a, b)| ((a * b).exp() + 1.0).ln() * a).sum()
        };
        bencher.iter(|| gradient_into(f, (black_box(&a), black_box(&b)), black_box(&mut gradient)))
    });
    group.bench_function("libm loop", |bencher| {
        bencher.iter(|| {
            let ((da, db), mut sum) = (black_box(&mut gradient).split_at_mut(LEN), 0.0);
            let (a, b) = black_box((a.as_slice().unwrap(), b.as_slice().unwrap()));
            for (((a, b), da), db) in a.iter().zip(b).zip(da).zip(db) {
                let e = (a * b).exp();
                let (softplus, slope) = ((e + 1.0).ln(), a * e / (e + 1.0));
                (sum, *da, *db) = (sum + softplus * a, softplus + slope * b, slope * a);
            }
            sum
        })
    });
}

fn multiplying(criterion: &mut Criterion) {
    const N: usize = 512;
    let (a, b) = (matrix(N, 0.0), matrix(N, 1.0));
    let mut group = criterion.benchmark_group("matmul");
    group.bench_function("gradient", |bencher| {
        bencher.iter(|| gradient(|(a, b)| a.matmul(b).sum(), (black_box(&a), black_box(&b))))
    });

    let [a, b, mut product] = [&a, &b, &a].map(|x| faer::Mat::from_fn(N, N, |i, j| x[(i, j)]));
    group.bench_function("faer product", |bencher| {
        bencher.iter(|| {
            faer::linalg::matmul::matmul(
                black_box(&mut product),
                faer::Accum::Replace,
                &a,
                &b,
                1.0,
                faer::Par::Seq,
            )
        })
    });
}

fn indexing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("at");
    for len in [100_000, 1_000_000] {
        let (x, mut gradient) = (Array1::linspace(0.0, 1.0, len), vec![0.0; len]);
        let squares = |x: Var<Array1<f64>>| (0..len).map(|i| x.at(i) * x.at(i)).sum();
        group.bench_function(BenchmarkId::from_parameter(len), |bencher| {
            bencher.iter(|| gradient_into(squares, black_box(&x), &mut gradient))
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for group in [unzipping, fusing, multiplying, indexing] {
        group(&mut criterion);
    }
    criterion.final_summary();
}
