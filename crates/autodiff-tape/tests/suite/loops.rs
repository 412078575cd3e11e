//! Scans and checkpoints give what the plain loop gives.

use crate::prelude::*;
use chainrules_arrays::Scan;
use chainrules_core::NotImplemented;
use chainrules_test::{test_frule, test_rrule};

use crate::{assert_close, assert_panics, assert_panics_here};

fn swing<T: Real<Base = f64>>([x, v]: [T; 2], [stiffness]: [T; 1], h: f64) -> [T; 2] {
    [x + v * h, v - stiffness * x.sin() * h]
}

const STEPS: [f64; 5] = [0.1, 0.3, 0.2, 0.4, 0.1];

#[test]
fn scan_has_the_derivatives_of_its_loop() {
    let rule = || Scan::<_, _, 3>::new(STEPS.into_iter(), swing::<Dual<f64, 3>>);
    test_rrule(rule(), (&[0.5, -0.2], &[1.7]));
    test_frule(rule(), (&[0.5, -0.2], &[1.7]));

    fn scanned<T: Real<Base = f64>>(p: Var<Array1<T>>) -> Var<T> {
        scan([p.at(0), p.at(1)], [p.at(2)], STEPS, swing)
            .powi(2)
            .sum()
    }
    fn looped<T: Real<Base = f64>>(p: Var<Array1<T>>) -> Var<T> {
        let (mut state, squares) = ([p.at(0), p.at(1)], |[x, v]: [Var<T>; 2]| x * x + v * v);
        STEPS.iter().fold(squares(state), |sum, &h| {
            state = swing(state, [p.at(2)], h);
            sum + squares(state)
        })
    }
    let p = array![0.5, -0.2, 1.7];
    assert_close(
        &value_and_gradient(scanned, &p),
        &value_and_gradient(looped, &p),
    );
    assert_close(&hessian(scanned, &p), &hessian(looped, &p));
    assert_eq!(
        derivative(
            |rate| scan([1.0], [rate], 0..3, |[x], [rate], _| [x * rate]),
            2.0
        ),
        array![[0.0], [1.0], [4.0], [12.0]]
    );
    assert_eq!(
        gradient(
            |x| scan([x], [0.0; 0], 0..0, |state, [], _| state).sum(),
            &2.0
        ),
        1.0
    );
}

fn layer<T: Real<Base = f64>>(
    x: Var<Array1<T>>,
    (w, b): (Var<Array2<T>>, Var<T>),
    i: usize,
) -> Var<Array1<T>> {
    ((w * x).sum_axis(Axis(1)) + b * (i as f64)).tanh()
}

#[test]
fn checkpoints_change_no_derivative() {
    type Point<T> = Var<(Array1<T>, Array2<T>, T)>;
    fn last<T: Real<Base = f64>>(p: Point<T>, steps: usize, way: usize) -> Var<T> {
        let (x, w, b) = p.split();
        let y = match way {
            0 => (0..steps).fold(x, |x, i| layer(x, (w, b), i)),
            1 => (0..steps).fold(x, |x, i| {
                checkpointed((x, (w, b)), move |(x, p)| layer(x, p, i))
            }),
            2 => checkpointed_loop(x, (w, b), steps, layer),
            _ => scan_arrays(x, (w, b), 0..steps, |x, p, &i| layer(x, p, i)).row(steps),
        };
        (y * x).sum()
    }
    let p = (array![0.3, -0.8], array![[0.9, -0.4], [0.5, 1.1]], 0.05);
    for steps in [0, 1, 4, 11] {
        for way in 1..4 {
            assert_close(
                &value_and_gradient(|p| last(p, steps, way), &p),
                &value_and_gradient(|p| last(p, steps, 0), &p),
            );
            assert_close(
                &hvp(|p| last(p, steps, way), &p, &p),
                &hvp(|p| last(p, steps, 0), &p, &p),
            );
        }
    }
}

#[test]
fn checkpoints_nest_and_serve_reverse_over_reverse() {
    fn slope<T: Real>(x: T) -> T {
        gradient(
            |x| checkpointed([x, x], |[a, b]| checkpointed(a, |a| a * a) * b),
            &x,
        )
    }
    assert_eq!((slope(2.0), gradient(slope, &2.0)), (12.0, 12.0));
}

#[test]
fn a_checkpointed_loop_keeps_about_the_root_of_its_steps() {
    let peak = |steps: usize| {
        let run = move || {
            gradient(
                |(x, rate)| checkpointed_loop(x, rate, steps, |x, rate, _| x * rate),
                (&1.0, &1.0),
            )
        };
        std::thread::spawn(move || {
            allocation_counter::measure(|| assert_eq!(run(), (1.0, steps as f64))).bytes_max
        })
        .join()
        .unwrap()
    };
    let (short, long) = (peak(1_024), peak(65_536));
    assert!(long < 12 * short, "{short} bytes, and then {long}");
}

#[test]
fn mistakes_in_a_step_are_named() {
    assert_panics(&["checkpointed step", "parameter"], || {
        gradient(|x| checkpointed(x, move |y| x * y), &2.0)
    });
    assert_panics_here(&["scan_arrays", "[2]", "[1]"], || {
        gradient(
            |x| scan_arrays(x, x, 0..1, |x, _, _| x.slice(s![1..])).sum(),
            &array![1.0, 2.0],
        )
    });
}

#[test]
fn a_missing_derivative_inside_a_checkpoint_reaches_the_caller() {
    use chainrules_core::{Infallible, Input, Pullback1, Rule1, Sink, apply};
    struct Opaque;
    impl Rule1<f64> for Opaque {
        type Output = f64;
        type Error = Infallible;

        fn rrule(self, x: Input<f64>) -> Result<(f64, impl Pullback1<f64, f64>), Infallible> {
            Ok((*x, |_: &f64, dx: Sink<f64>| {
                dx.add(NotImplemented::new("opaque"))
            }))
        }
    }
    let result = try_gradient(|x| Ok(checkpointed(x, |x| apply(Opaque, (x,)))), &1.0);
    assert!(
        matches!(result, Err(Error::NotImplemented(_))),
        "{result:?}"
    );
}

#[test]
fn a_checkpoint_that_draws_anew_is_refused() {
    let draw = || {
        let count = std::cell::Cell::new(1.0);
        move || count.replace(count.get() + 1.0)
    };
    let (first, second, words) = (draw(), draw(), &["another value when it was run again"]);
    crate::assert_panics(words, || {
        gradient(|x| checkpointed(x, move |x| x * first()), &1.0)
    });
    crate::assert_panics(words, || {
        gradient(
            |x| scan_arrays(x, x, [()], move |x, _, _| x * second()).sum(),
            &array![1.0],
        )
    });
}
