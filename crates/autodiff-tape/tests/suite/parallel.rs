//! Sums over threads.

use crate::prelude::*;
use rayon_core::ThreadPoolBuilder;

use crate::{assert_close, assert_panics};

fn term<T: Real<Base = f64>>((a, b): (Var<T>, Var<Array1<T>>), y: &[f64]) -> Var<T> {
    (a * y).sin().sum() * b.powi(2).sum()
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let (y, p) = (
        Vec::from_iter((0..1000).map(|i| f64::from(i).sqrt())),
        (0.3, array![1.0, -2.0]),
    );
    let on = |threads| {
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| {
                let first =
                    value_and_gradient(|p| 3.0 * parallel_sum(p.split(), y.chunks(37), term), &p);
                (
                    first,
                    hessian(|p| parallel_sum(p.split(), y.chunks(37), term), &p),
                )
            })
    };
    let serial = (
        value_and_gradient(|p| 3.0 * term(p.split(), &y), &p),
        hessian(|p| term(p.split(), &y), &p),
    );
    assert_close(&on(1), &serial);
    assert!([2, 3, 8].into_iter().all(|threads| on(threads) == on(1)));
    assert_eq!(
        value_and_gradient(|x| parallel_sum(x, 0..0, |x, _| x), &1.0),
        (0.0, 0.0)
    );
}

#[test]
fn a_failure_in_a_chunk_reaches_the_caller() {
    let failing = |x, i| {
        if i < 5 {
            Ok(x)
        } else {
            Err(Error::other(format!("chunk {i}")))
        }
    };
    assert_eq!(
        try_gradient(|x| try_parallel_sum(x, 0..20, failing), &1.0)
            .unwrap_err()
            .to_string(),
        "chunk 5"
    );

    let panic = std::panic::catch_unwind(|| {
        gradient(
            |x| parallel_sum(x, 0..20, |x, i| if i == 13 { panic!("unlucky") } else { x }),
            &1.0,
        )
    });
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"unlucky"));
    assert_eq!(gradient(|x| parallel_sum(x, 0..20, |x, _| x), &1.0), 20.0);
}

#[test]
fn a_chunk_cannot_confuse_the_perturbations_of_its_caller() {
    let inner = |c: Dual<f64>| {
        gradient(
            |x| parallel_sum(x, 0..1, |x, _| x * derivative(|y| c * y, 1.0)),
            &1.0,
        )
    };
    assert_panics(&["same scalar type"], || derivative(|c| c * inner(c), 2.0));
}

#[test]
fn a_thread_that_waits_may_take_up_an_unrelated_derivative() {
    let pool = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (sender, slopes) = std::sync::mpsc::channel();
    let slope = pool.install(|| {
        let square = |x: Dual<f64>| {
            rayon_core::spawn(move || sender.send(derivative(|y| y * y, 5.0)).unwrap());
            rayon_core::yield_now();
            x * x
        };
        derivative(square, 3.0)
    });
    assert_eq!((slope, slopes.try_recv()), (6.0, Ok(10.0)));
}

#[test]
fn many_independent_gradients_in_one_scope() {
    let pool = ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    let slow = |x, _| {
        std::thread::yield_now();
        x
    };
    pool.scope(|scope| {
        for _ in 0..2000 {
            scope.spawn(move |_| assert_eq!(gradient(|x| parallel_sum(x, 0..8, slow), &1.0), 8.0));
        }
    });
}
