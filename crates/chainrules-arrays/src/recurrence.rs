//! A recurrence with a small state, as one node.
//!
//! The state carries its derivatives in the first state and the parameters along with it, so the pullback is
//! one pass over stored numbers.

use std::array::from_fn;

use chainrules_core::engine::{Level, Origin, Perturbing, is, pool};
use chainrules_core::toolkit::Buffer;
use chainrules_core::*;
use ndarray::{Array2, Ix2};

/// Holds for a state of 1 to 8 scalars and up to 16 parameters, with `N` their sum.
#[diagnostic::on_unimplemented(
    message = "`scan` takes a state of 1 to 8 scalars, and up to 16 parameters",
    note = "for more, use `scan_arrays`"
)]
pub trait Directions<const N: usize> {}

macro_rules! directions {
    ([$($S:literal)*] $parameters:tt) => { $(directions!($S $parameters);)* };
    ($S:literal [$($P:literal)*]) => { $(impl Directions<{ $S + $P }> for ([(); $S], [(); $P]) {})* };
}

directions!([1 2 3 4 5 6 7 8] [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);

type Scalar<A, B> = <A as Promote<B>>::Output;

/// The scalar in which the step of [`scan`] computes.
type Perturbed<A, B, const N: usize> = Dual<<Scalar<A, B> as Level>::Inner, N>;

/// The states of a recurrence, a row each from the first on, so one more than there are inputs.
///
/// `step` gets the state, the parameters and the next input, and returns the next state. It runs on dual
/// numbers, may branch and loop, and records nothing. Tracked values go in `first` and `parameters`; the inputs
/// are constants of any type.
///
/// ```
/// use chainrules_arrays::scan;
/// use ndarray::array;
///
/// let states = scan([0.0, 1.0], [-1.0], [0.5, 0.5], |[x, v], [g], dt| [x + v * dt, v + g * dt]);
/// assert_eq!(states, array![[0.0, 1.0], [0.5, 0.5], [0.75, 0.0]]);
/// ```
///
/// # Panics
/// If `step` captures a derivative of an enclosing forward differentiation.
#[inline]
#[track_caller]
pub fn scan<A: Real + Promote<B>, B: Real, I, const S: usize, const P: usize, const N: usize>(
    first: [A; S],
    parameters: [B; P],
    inputs: I,
    step: impl Fn([Perturbed<A, B, N>; S], [Perturbed<A, B, N>; P], I::Item) -> [Perturbed<A, B, N>; S],
) -> At<Matrix, Scalar<A, B>>
where
    I: IntoIterator<IntoIter: Clone>,
    ([(); S], [(); P]): Directions<N>,
{
    let rule = Scan {
        could_capture: is::<Scalar<A, B>, Perturbed<A, B, N>>()
            || Perturbing::is_running::<Perturbed<A, B, N>>(),
        ..Scan::<_, _, N>::new(inputs.into_iter(), step)
    };
    let _perturbing = Perturbing::shared::<Perturbed<A, B, N>>();
    apply(rule, (first, parameters))
}

/// The rule of [`scan`], whose step computes in dual numbers with `N` directions.
#[derive(Clone, Copy, Debug)]
pub struct Scan<I, F, const N: usize> {
    inputs: I,
    step: F,
    could_capture: bool,
}

impl<I: Iterator + Clone, F, const N: usize> Scan<I, F, N> {
    /// The recurrence that takes a step per input.
    pub fn new(inputs: I, step: F) -> Self {
        Self {
            inputs,
            step,
            could_capture: false,
        }
    }

    /// The states, as values and as dual numbers.
    #[track_caller]
    fn run<T: Real, const S: usize, const P: usize>(
        self,
        first: &[T; S],
        parameters: &[T; P],
    ) -> (Array2<T>, Buffer<Dual<T, N>>)
    where
        F: Fn([Dual<T, N>; S], [Dual<T, N>; P], I::Item) -> [Dual<T, N>; S],
    {
        const {
            assert!(
                N == S + P,
                "there is a direction per scalar of the state and per parameter"
            )
        };
        let states_from = |x: [Dual<T, N>; N], inputs: I| {
            let (mut state, parameters) = (from_fn(|i| x[i]), from_fn(|i| x[S + i]));
            let mut states = pool::take_room(pool::checked_size(&[
                inputs.size_hint().0.saturating_add(1),
                S,
            ]));
            states.clear();
            states.extend(state);
            for input in inputs {
                state = (self.step)(state, parameters, input);
                states.extend(state);
            }
            Buffer::from(states)
        };
        let x = from_fn(|i| if i < S { first[i] } else { parameters[i - S] });
        assert!(
            !self.could_capture
                || states_from(x.map(Dual::constant), self.inputs.clone())
                    .iter()
                    .all(|x| x.is_lifted()),
            "scan: the step captures a derivative: pass that value among the parameters"
        );
        let origin = Origin::fresh();
        let states = states_from(
            Dual::variables(x).map(|x| origin.mark(x)),
            self.inputs.clone(),
        );
        for state in states.iter() {
            origin.check::<Point, T, N>(state);
        }
        (table(&states, S, Dual::value), states)
    }
}

fn table<T: Real, const N: usize>(
    states: &[Dual<T, N>],
    columns: usize,
    f: impl FnMut(Dual<T, N>) -> T,
) -> Array2<T> {
    pool::into_array(
        Ix2(states.len() / columns, columns),
        Buffer::mapped(states, f).into_vec(),
    )
}

impl<T: Real, I: Iterator + Clone, F, const S: usize, const P: usize, const N: usize>
    Rule2<[T; S], [T; P]> for Scan<I, F, N>
where
    F: Fn([Dual<T, N>; S], [Dual<T, N>; P], I::Item) -> [Dual<T, N>; S],
{
    type Output = Array2<T>;
    type Error = Infallible;

    both_modes! {
        fn(self, first: [T; S], parameters: [T; P]) { let (y, states) = self.run(&first, &parameters); }
        value: y,
        push: |dfirst, dparameters| {
            let (dfirst, dparameters) = (*dfirst.unwrap_or(&[T::zero(); S]), *dparameters.unwrap_or(&[T::zero(); P]));
            table(&states, S, |state| {
                let terms = state.tangents().into_iter().zip(dfirst.into_iter().chain(dparameters));
                terms.map(|(slope, dx)| slope.strong_mul(dx)).sum()
            })
        },
        pull: |dy, dfirst, dparameters| {
            let mut total = [T::zero().widen(); N];
            for (state, dy) in states.iter().zip(dy) {
                for (total, slope) in total.iter_mut().zip(state.tangents()) {
                    *total += dy.strong_mul(slope).widen();
                }
            }
            dfirst.add_value(from_fn(|i| T::narrow(total[i])));
            dparameters.add_value(from_fn(|i| T::narrow(total[S + i])));
        },
    }
}
