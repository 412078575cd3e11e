//! Long tapes, many calls and many threads.

use std::thread;

use allocation_counter::measure;
use autodiff::prelude::*;

fn on_a_small_stack<R: Send>(f: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| {
        thread::Builder::new()
            .stack_size(2 << 20)
            .spawn_scoped(scope, f)
            .unwrap()
            .join()
            .unwrap()
    })
}

#[test]
fn a_million_steps_fit_a_small_stack() {
    // The rate is tracked too, so that every step is on the tape.
    let compound = |(x, rate): (Var<f64>, Var<f64>)| (0..1_000_000).fold(x, |y, _| y + rate * y);
    let (y, (dx, drate)) = on_a_small_stack(|| value_and_gradient(compound, (&1.0, &1e-6)));
    let want = 2.718280469319;
    for got in [y, dx, drate * 1.000001e-6] {
        assert!((got / want - 1.0).abs() < 1e-9, "{got}");
    }
}

#[test]
fn a_long_chain_of_arrays_fits_a_small_stack() {
    let chain = |x: Var<Array1<f64>>| (0..50_000).fold(x, |y, _| y + x).sum();
    assert_eq!(
        on_a_small_stack(|| gradient(chain, &array![1.0])),
        array![50_001.0]
    );
}

fn model(theta: Var<Array1<f64>>, y: &Array1<f64>) -> Result<Var<f64>, Error> {
    Ok(Normal::new(theta.at(0) * y, theta.at(1))?.loglikelihood(y) + theta.at(0) * theta.at(1))
}

#[test]
fn memory_is_flat_over_many_gradients_and_errors() {
    let y = array![1.0, 2.0, 3.0];
    let run = |calls: usize| {
        for call in 0..calls {
            let sigma = if call % 2 == 0 { 1.0 } else { -1.0 };
            let result =
                try_gradient_into(|theta| model(theta, &y), &[0.5, sigma][..], &mut [0.0; 2]);
            assert_eq!(result.is_ok(), sigma > 0.0);
        }
    };
    run(100);
    assert_eq!(measure(|| run(100_000)).bytes_current, 0);
}

#[test]
fn memory_is_flat_over_recordings_that_are_never_swept() {
    let (w, x) = (Array2::<f64>::ones((100, 100)), Array1::<f64>::ones(100));
    let run = |calls| {
        (0..calls).for_each(|_| assert_eq!(pullback(|(w, x)| w.matmul(x).sum(), (&w, &x)).0, 1e4))
    };
    run(100);
    assert_eq!(measure(|| run(1000)).bytes_current, 0);
}

#[test]
fn a_repeated_gradient_allocates_nothing_that_grows_with_the_data() {
    let bytes = |rows: usize| {
        let (x, y) = (ArcArray2::<f64>::ones((rows, 2)), Array1::<f64>::ones(rows));
        let groups = Vec::from_iter((0..rows).map(|row| row % 2));
        let model = |w: Var<Array1<f64>>| {
            Ok(Normal::new(x.matmul(w) + w.select(Axis(0), &groups) * &y, 1.0)?.loglikelihood(&y))
        };
        let call = || assert!(try_gradient_into(model, &[0.5, 1.0][..], &mut [0.0; 2]).is_ok());
        call();
        measure(call).bytes_total
    };
    assert_eq!(bytes(10_000), bytes(1000));
}

#[test]
fn a_loop_over_elements_is_linear() {
    let bytes = |len: usize| {
        let x = Array1::linspace(0.0, 1.0, len);
        let squares = |x: Var<Array1<f64>>| {
            (0..len)
                .map(|i| x.at(i) * x.at(i) + x.slice(s![i..=i]).sum())
                .sum()
        };
        on_a_small_stack(|| {
            measure(|| assert_eq!(gradient(squares, &x), 2.0 * &x + 1.0)).bytes_total
        })
    };
    assert!(bytes(10_000) < 20 * bytes(1000));
}

#[test]
fn threads_do_not_share_a_tape() {
    let x = &array![1.0, 2.0, 3.0];
    thread::scope(|scope| {
        for k in (0..8).map(f64::from) {
            scope.spawn(move || {
                (0..1000).for_each(|_| assert_eq!(gradient(|x| k * (x * x).sum(), x), 2.0 * k * x))
            });
        }
    });
}
