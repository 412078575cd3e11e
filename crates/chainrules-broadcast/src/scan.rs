//! A recurrence with a scalar state, as one node.
//!
//! The plain loop runs first. The steps are then independent, so their partials come from one SIMD pass.

use chainrules_core::engine::elements::{Elements, strong_scale};
use chainrules_core::engine::pool::Buffer;
use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::engine::{Extent, borrow, pool};
use chainrules_core::toolkit::{floats, floats_mut, is_plain};
use chainrules_core::{__unrolled as unrolled, *};
use chainrules_math::slices::Factor;
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use ndarray::{Array1, Ix1};

use crate::described::{stretched, traced};
use crate::expression::{Expr, Expression};
use crate::formula::Formula;
use crate::kernel::{Plan, Planned};
use crate::linearization::{Flat, Slope, evaluate, known, pull, singles, template_of};
use crate::rules::Forms;
use crate::shape::{flatten, joined, stretch};
use crate::{Broadcast, Broadcastable};

/// The states of a recurrence, from the first on, so one more than there are steps.
///
/// The first argument is the first state, a scalar. The others are scalars and vectors with an element
/// per step. `step` builds the next state as the closure of [`broadcast`](crate::broadcast) does.
///
/// ```
/// use chainrules_broadcast::broadcast_scan;
/// use ndarray::array;
///
/// let deposits = array![10.0, 0.0, 5.0];
/// let balance = broadcast_scan((0.0, 2.0, &deposits), |(balance, growth, deposit)| growth * balance + deposit);
/// assert_eq!(balance, array![0.0, 10.0, 20.0, 45.0]);
/// ```
///
/// # Panics
/// If the lengths do not broadcast together.
#[inline]
#[track_caller]
pub fn broadcast_scan<Args, E: Expression, const N: usize>(
    arguments: Args,
    step: impl FnOnce(Args::Placeholders) -> Expr<E>,
) -> Args::Output
where
    Args: Broadcastable<N> + Apply<BroadcastScan<Expr<E>>, Error = Infallible>,
{
    apply(BroadcastScan(step(Args::PLACEHOLDERS)), arguments)
}

/// The rule of [`broadcast_scan`], from [`Broadcast::scanned`].
#[derive(Clone, Copy, Debug)]
pub struct BroadcastScan<F>(F);

impl<E: Expression> Broadcast<Expr<E>> {
    /// The rule for the recurrence that has this step.
    pub fn scanned(self) -> BroadcastScan<Expr<E>> {
        BroadcastScan(self.0)
    }
}

/// The states, and the slopes of each step. The first of `inputs.arguments` holds the first state.
#[cfg_attr(not(debug_assertions), inline(always))]
fn run<P: Plan<N>, T: Real, const N: usize>(
    formula: impl Formula<N>,
    inputs: Flat<T, N>,
) -> (Array1<T>, [Slope<T>; N]) {
    let mut y = pool::blank::<T, _>(Ix1(inputs.len + 1));
    let states = Vector::elements_mut(&mut y);
    let mut x = [inputs.arguments[0][0]; N];
    states[0] = x[0];
    unrolled!(i < N => { if i > 0 && P::SCALARS[i] { x[i] = inputs.arguments[i][0]; } });
    for (step, state) in states[1..].iter_mut().enumerate() {
        unrolled!(i < N => {
            if i > 0 && !P::SCALARS[i] { x[i] = inputs.arguments[i][step]; }
        });
        x[0] = evaluate(formula, x, formula.shared(singles(x), [false; N])).0;
        *state = x[0];
    }
    if !inputs.tracked.contains(&true) {
        return (y, [const { Slope::Unwanted }; N]);
    }
    let mut steps = Flat { ..inputs };
    (steps.arguments[0], steps.tracked[0]) = (&states[..steps.len], true);
    let mut recomputed = Buffer::blank(steps.len, T::zero());
    let (_, slopes) = steps.linearize::<P>(known::<T, N>(&formula), &mut recomputed, |mut pass| {
        let sums = pass.retyped::<T>().run::<P, _>(formula);
        // SIMD functions round otherwise, which can put a step on the other side of a jump.
        match dispatch(AreClose(pass.values, &states[1..])) {
            true => sums,
            false => pass.one_by_one::<P, _>(formula, |_, first| first, |_, _| ()),
        }
    });
    (y, slopes)
}

/// Whether two runs of states agree but for rounding.
struct AreClose<'a, T>(&'a [T], &'a [T]);

impl<T: Real> Kernel for AreClose<'_, T> {
    type Output = bool;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        let mut any_apart = false;
        for (a, b) in self.0.iter().zip(self.1) {
            any_apart |= (a.plain() - b.plain()).abs() > 1e-9 * a.plain().abs();
        }
        !any_apart
    }
}

/// The whole cotangent of each state: its own, and what the later states pass back.
fn carry_back<T: Real>(dy: &[T], slope: &Slope<T>) -> Buffer<T> {
    let (slope, last) = (slope.own_factor(), dy.len() - 1);
    let (mut totals, mut carried) = (Buffer::blank(dy.len(), T::zero()), dy[last]);
    totals[last] = carried;
    if const { is_plain::<T>() } {
        dispatch(CarryBack::<T::Base> {
            dy: floats(dy),
            slopes: match slope {
                Factor::Each(slopes) => floats(slopes),
                Factor::Uniform(ref slope) => floats(std::slice::from_ref(slope)),
            },
            totals: floats_mut(&mut totals),
        });
        // A NaN stays one to the end, and may be from 0 · ∞.
        if !totals[0].is_nan() {
            return totals;
        }
    }
    for step in (0..last).rev() {
        carried = dy[step] + carried.strong_mul(slope.get(step));
        totals[step] = carried;
    }
    totals
}

/// The same loop on fused multiply-adds, which halve the chain of dependent operations.
struct CarryBack<'a, P> {
    dy: &'a [P],
    /// One per step, or one for all.
    slopes: &'a [P],
    totals: &'a mut [P],
}

impl<P: Primitive> Kernel for CarryBack<'_, P> {
    type Output = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, simd: S) {
        let last = self.dy.len() - 1;
        let (slopes, totals) = (self.slopes, &mut self.totals[..last]);
        let mut carried = Lanes::splat(simd, self.dy[last].into());
        for step in (0..last).rev() {
            carried = carried.mul_add(
                Into::<f64>::into(slopes[step.min(slopes.len() - 1)]),
                Into::<f64>::into(self.dy[step]),
            );
            totals[step] = P::nearest(carried.as_slice()[0]);
        }
    }
}

macro_rules! rule {
    (Rule1 $($rest:tt)*) => {};
    ($Rule:ident $Pullback:ident $Pushforward:ident: A A2 a da 0, $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        rule!(@ $Rule $Pullback $Pushforward { [0, $($i),*].len() } Planned<(Vector, $($A::Form),*), false>: $($A $a $da $i),*);
    };
    (@ $Rule:ident $Pullback:ident $Pushforward:ident $N:tt $Plan:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        const _: () = {
            #[cfg_attr(not(debug_assertions), inline(always))]
            #[track_caller]
            fn linearize<T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                formula: impl Formula<$N>,
                first: Input<T>,
                $($a: &Input<$A>),*
            ) -> (Array1<T>, [Slope<T>; $N]) {
                let steps = joined!(Vector, T, "broadcast_scan", $($a => $A::Form),*);
                let tracked = [first.is_tracked(), $($a.is_tracked()),*];
                $(let $a = flatten::<$A::Form, Vector, T>($a, &steps);)*
                let arguments = [std::slice::from_ref(&*first), $(&*$a),*];
                run::<$Plan, T, $N>(formula, Flat { len: steps.size(), arguments, tracked, as_given: [false; $N] })
            }

            impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<T, $($A),*> for BroadcastScan<F>
            where
                ($($A::Form,)*): Forms<Joined: Container<Dim = Ix1>>,
            {
                type Output = Array1<T>;
                type Error = Infallible;

                #[inline]
                fn rrule(self, first: Input<T>, $($a: Input<$A>),*) -> Result<(Array1<T>, impl $Pullback<Array1<T>, T, $($A),*>), Infallible> {
                    let (y, slopes) = linearize(self.0, first, $(&$a),*);
                    Ok((y, move |dy: &Array1<T>, dfirst: Sink<T>, $($da: Sink<$A>),*| {
                        let totals = carry_back(&Elements::of_view(dy.view()), &slopes[0]);
                        dfirst.add(totals[0]);
                        let steps = Extent::Axes(Ix1(dy.len() - 1));
                        $(pull::<Vector, $A>($da, &totals[1..], slopes[$i].own_factor(), &steps);)*
                    }))
                }

                fn describe_to_trace(&self, first: &Described<T>, $($a: &Described<$A>),*) -> Option<Description> {
                    let inputs = stretched("broadcast_scan", &[$(traced($a)?),*])?;
                    Some(template_of(self.0).scan(first.elements(), &inputs).into())
                }

                fn frule(self, first: Input<T>, $($a: Input<$A>),*) -> Result<(Array1<T>, impl $Pushforward<Array1<T>, T, $($A),*>), Infallible> {
                    let (y, slopes) = linearize(self.0, first, $(&$a),*);
                    let steps = y.len() - 1;
                    Ok((y, move |dfirst: Option<&T>, $($da: Option<&Tangent<$A>>),*| {
                        let mut dy = vec![T::zero(); steps + 1];
                        dy[0] = dfirst.copied().unwrap_or_default();
                        $(if let Some(dx) = $da {
                            let dx = stretch::<$A::Form, Vector, T>(borrow::<$A::Form, T>(dx), &Extent::Axes(Ix1(steps)));
                            strong_scale(&mut dy[1..], true, &dx, slopes[$i].own_factor());
                        })*
                        for step in 0..steps {
                            let carried = dy[step].strong_mul(slopes[0].own_factor().get(step));
                            dy[step + 1] += carried;
                        }
                        dy.into()
                    }))
                }
            }
        };
    };
}
chainrules_core::__for_each_arity!(rule);
