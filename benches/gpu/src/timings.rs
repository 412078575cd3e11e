//! The time of a value and gradient in `f32`, by the method that `peers.py` has too.

use std::time::Instant;

use autodiff::ndarray::ShapeBuilder;
use autodiff::prelude::*;
use gpu_bundle::{fused, logistic_regression, network, uniform};

const WARM_UP: usize = 5;
const REPEATS: usize = 31;
const WIDTH: usize = 4096;

/// The median time of a call and of all the work that it queues.
fn milliseconds<R>(device: &Device, mut f: impl FnMut() -> R) -> f64 {
    let time = |_| {
        let (start, _result) = (Instant::now(), f());
        device.synchronize().unwrap();
        start.elapsed().as_secs_f64() * 1e3
    };
    let mut times = Vec::from_iter((0..WARM_UP + REPEATS).map(time)).split_off(WARM_UP);
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

fn random<S: ShapeBuilder<Dim: 'static>>(
    device: &Device,
    shape: S,
    seed: u64,
) -> DeviceArray<f32, S::Dim> {
    to_device(&uniform(shape, seed).mapv(|x| x as f32), device).unwrap()
}

fn time_fused(device: &Device) {
    let (a, b) = (random(device, 1 << 26, 1), random(device, 1 << 26, 2));
    let none = DeviceIndices::new(&[], device).unwrap();
    let nothing = a.select(Axis(0), &none);
    // Adding nothing launches no kernel, and leaves the driver's copy. Two copies move as many bytes as
    // reading two arrays and writing two gradients.
    let copies = milliseconds(device, || {
        [&a, &b].map(|x| x.scatter_add(Axis(0), &none, &nothing))
    });
    let summed = milliseconds(device, || {
        value_and_gradient(|(a, b)| fused!(a, b), (&a, &b))
    });
    let in_two_steps = milliseconds(device, || {
        value_and_gradient(
            |(a, b)| broadcast((a, b), |(a, b)| ((a * b).exp() + 1.0).ln() * a).sum(),
            (&a, &b),
        )
    });
    println!("two copies            {copies:8.3} ms");
    println!(
        "fused                 {summed:8.3} ms, {:.0}% of the copies' bandwidth",
        100.0 * copies / summed
    );
    println!("fused, then summed    {in_two_steps:8.3} ms");
}

fn time_regression(device: &Device) {
    const ROWS: usize = 10_000_000;
    let (beta, x, y) = (
        random(device, 32, 1),
        random(device, (ROWS, 32), 2),
        (random(device, ROWS, 3) * 0.99 + 1.0).floor(),
    );
    let time = milliseconds(device, || {
        value_and_gradient(|beta| logistic_regression!(beta, x, &y), &beta)
    });
    println!("logistic regression   {time:8.3} ms");
}

fn time_network(device: &Device) {
    let [w1, w2, x, y] = [1, 2, 3, 4].map(|seed| random(device, (WIDTH, WIDTH), seed));
    let [b1, b2] = [5, 6].map(|seed| random(device, WIDTH, seed));
    let (w1, w2) = (w1 / 64.0, w2 / 64.0);
    let time = milliseconds(device, || {
        value_and_gradient(
            |(w1, b1, w2, b2)| network!(w1, b1, w2, b2, x, &y),
            (&w1, &b1, &w2, &b2),
        )
    });
    println!("network               {time:8.3} ms");
}

pub(crate) fn run(device: &Device) {
    time_fused(device);
    time_regression(device);
    time_network(device);
}
