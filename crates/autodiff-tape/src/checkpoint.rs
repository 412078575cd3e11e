//! Trading memory for time: steps that run again when their gradient is due.

use std::rc::Rc;

use chainrules_core::engine::{borrow, pool};
use chainrules_core::{Dense, Differentiable, Real, tangent};
use ndarray::{Array, Axis, Dimension, RemoveAxis};

use crate::aside::{enter, pull_again, value_aside};
use crate::{Tracked, Var};

/// `f(x)`, with nothing kept of its inside. `f` runs again during the backward pass, and must then do the same.
///
/// Tracked values go in `x`. Since `f` is kept, it owns the data that it captures: share that by `ArcArray` or `Rc`.
///
/// ```
/// use autodiff_tape::{checkpointed, gradient};
///
/// let (da, db) = gradient(|(a, b)| checkpointed((a, b), |(a, b)| a * a * b), (&3.0, &2.0));
/// assert_eq!((da, db), (12.0, 9.0));
/// ```
///
/// # Panics
/// If `f` captures a tracked value; or during the backward pass, if `f` then gives another value.
#[track_caller]
pub fn checkpointed<X: Tracked, Y: Tracked<Scalar = X::Scalar>>(
    x: X,
    f: impl Fn(X) -> Y + 'static,
) -> Y {
    let x = X::joined(x);
    let y = value_aside(&f, x.value());
    Y::parted(enter::<X::Form, Y::Form, X::Scalar>(
        x,
        y.to_tangent(),
        move |x, dy| pull_again::<X, Y>(&f, (x, borrow::<Y::Form, X::Scalar>(&y)), dy.to_tangent()),
    ))
}

/// The state after `steps` steps, in memory that grows as √steps. `step` gets the state, the parameters and
/// its own number, and is [`checkpointed`] in stretches, so it runs twice.
///
/// ```
/// use autodiff_tape::{checkpointed_loop, gradient};
///
/// let power = |(x, rate)| checkpointed_loop(x, rate, 10, |x, rate, _| x * rate);
/// assert_eq!(gradient(power, (&1.0, &2.0)), (1024.0, 5120.0));
/// ```
///
/// # Panics
/// If `step` captures a tracked value, or gives another value when it runs again.
#[track_caller]
pub fn checkpointed_loop<X: Tracked, P: Tracked<Scalar = X::Scalar>>(
    first: X,
    parameters: P,
    steps: usize,
    step: impl Fn(X, P, usize) -> X + 'static,
) -> X {
    let (stretch, step, mut state) = (steps.isqrt().max(1), Rc::new(step), first);
    for start in (0..steps).step_by(stretch) {
        let step = step.clone();
        state = checkpointed((state, parameters), move |(state, parameters)| {
            (start..steps)
                .take(stretch)
                .fold(state, |state, i| step(state, parameters, i))
        });
    }
    state
}

/// [`scan`](chainrules_arrays::scan) for an array state and parameters of any size: the states along a new first
/// axis, from the first on. Only they are kept, and each step is [`checkpointed`].
///
/// ```
/// use autodiff_tape::{gradient, scan_arrays};
/// use ndarray::array;
///
/// let total = |(x, rate)| scan_arrays(x, rate, [1.0, 2.0], |x, rate, &inflow| x * rate + inflow).sum();
/// assert_eq!(gradient(total, (&array![1.0, 0.0], &2.0)), (array![7.0, 7.0], 7.0));
/// ```
///
/// # Panics
/// If `step` changes the state's shape, captures a tracked value, or gives another value when it runs again.
#[track_caller]
pub fn scan_arrays<
    T: Real,
    D: Dimension<Larger: RemoveAxis<Smaller = D>> + 'static,
    P: Tracked<Scalar = T>,
    I: 'static,
>(
    first: Var<Array<T, D>>,
    parameters: P,
    inputs: impl IntoIterator<Item = I>,
    step: impl Fn(Var<Array<T, D>>, P, &I) -> Var<Array<T, D>> + 'static,
) -> Var<Array<T, D::Larger>> {
    let (x, inputs) = (Tracked::joined((first, parameters)), Vec::from_iter(inputs));
    let (mut state, parameters) = x.value();
    let mut shape = state.raw_dim().insert_axis(Axis(0));
    shape[0] = inputs.len() + 1;
    let mut states = pool::blank::<T, _>(shape);
    states.index_axis_mut(Axis(0), 0).assign(&state);
    for (input, mut next) in inputs.iter().zip(states.outer_iter_mut().skip(1)) {
        state = value_aside(
            |(state, parameters)| step(state, parameters, input),
            (state, parameters.to_tangent()),
        );
        assert!(
            state.shape() == next.shape(),
            "scan_arrays: the step changed the state's shape from {:?} to {:?}",
            next.shape(),
            state.shape()
        );
        next.assign(&state);
    }
    enter::<(Dense<D>, P::Form), Dense<D::Larger>, T>(
        x,
        states.to_tangent(),
        move |(_, parameters), dy| {
            let (mut carried, mut total) = (
                dy.index_axis(Axis(0), inputs.len()).to_owned(),
                tangent::zero(&parameters),
            );
            for (i, input) in inputs.iter().enumerate().rev() {
                let x = (
                    states.index_axis(Axis(0), i).to_owned(),
                    parameters.to_tangent(),
                );
                let (dstate, dparameters) = pull_again::<(Var<Array<T, D>>, P), Var<Array<T, D>>>(
                    |(state, parameters)| step(state, parameters, input),
                    (x, &states.index_axis(Axis(0), i + 1)),
                    carried,
                )?;
                total.add_tangent(&dparameters);
                carried = dstate;
                carried += &dy.index_axis(Axis(0), i);
            }
            Ok((carried, total))
        },
    )
}
