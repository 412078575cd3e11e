//! Each group times the library beside its baseline. Run it as `cargo bench -p rules --bench rules`.

use std::hint::black_box;
use std::mem::MaybeUninit;

use autodiff::broadcast::Broadcast;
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

/// ln(eᵃᵇ + 1) · a: its values and both partials, and then the whole gradient of their sum.
fn fusing(criterion: &mut Criterion) {
    const LEN: usize = 4096;
    let [a, b] = [0.0, 1.0].map(|phase| matrix(64, phase).flatten().to_owned());
    let (mut values, mut gradient) = (vec![0.0; LEN], vec![0.0; 2 * LEN]);

    let mut group = criterion.benchmark_group("fused");
    group.bench_function("values and partials", |bencher| {
        let rule = Broadcast::new((&a, &b), |(a, b)| ((a * b).exp() + 1.0).ln() * a);
        bencher.iter(|| rrule(rule, (black_box(&a), black_box(&b))).unwrap())
    });
    group.bench_function("gradient", |bencher| {
        let f = |(a, b): (Var<Array1<f64>>, Var<Array1<f64>>)| {
            broadcast((a, b), |(a, b)| ((a * b).exp() + 1.0).ln() * a).sum()
        };
        bencher.iter(|| gradient_into(f, (black_box(&a), black_box(&b)), black_box(&mut gradient)))
    });
    group.bench_function("libm loop", |bencher| {
        bencher.iter(|| {
            let (z, (da, db)) = black_box((&mut values, gradient.split_at_mut(LEN)));
            let (a, b) = black_box((a.as_slice().unwrap(), b.as_slice().unwrap()));
            for ((((a, b), z), da), db) in a.iter().zip(b).zip(z).zip(da).zip(db) {
                let e = (a * b).exp();
                let (softplus, slope) = ((e + 1.0).ln(), a * e / (e + 1.0));
                (*z, *da, *db) = (softplus * a, softplus + slope * b, slope * a);
            }
        })
    });
}

fn multiplying(criterion: &mut Criterion) {
    const N: usize = 512;
    let (a, b) = (matrix(N, 0.0), matrix(N, 1.0));
    let mut group = criterion.benchmark_group("matmul");
    group.bench_function("gradient of the sum", |bencher| {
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

fn nesting(criterion: &mut Criterion) {
    let (dense, mut gradient) = (matrix(1000, 0.0), vec![0.0; 3_000_000]);
    let members = autodiff::recursive_arrays::from_dense(&dense);
    let mut group = criterion.benchmark_group("recursive");
    group.sample_size(20);
    macro_rules! time {
        ($($name:literal $x:ident: $X:ty),*) => {$(
            let f = |x: Var<$X>| broadcast((x, 0.5), |(a, b)| ((a * b).exp() + 1.0).ln() * a);
            group.bench_function(concat!("gradient, ", $name), |bencher| bencher.iter(|| autodiff::gradient(|x| f(x).sum(), black_box(&$x))));
            group.bench_function(concat!("gradient_into, ", $name), |bencher| {
                bencher.iter(|| gradient_into(|x| f(x).sum(), black_box(&$x), &mut gradient[..dense.len()]))
            });
        )*};
    }
    time!("members" members: VectorOfArray<Array1<f64>>, "dense" dense: Array2<f64>);

    for count in [10_000, 100_000, 1_000_000] {
        let (x, gradient) = (
            VectorOfArray::from(vec![array![1.0, 2.0, 3.0]; count]),
            &mut gradient[..3 * count],
        );
        let each = |x: Var<VectorOfArray<Array1<f64>>>| (0..count).map(|k| x.member(k).sum()).sum();
        group.bench_function(BenchmarkId::new("member", count), |bencher| {
            bencher.iter(|| gradient_into(each, black_box(&x), gradient))
        });
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for group in [unzipping, fusing, multiplying, indexing, nesting] {
        group(&mut criterion);
    }
    criterion.final_summary();
}
