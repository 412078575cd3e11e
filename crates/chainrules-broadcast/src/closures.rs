//! Broadcasts of ordinary closures, which may branch and call generic code.

use std::array::from_fn;

use chainrules_core::engine::pool;
use chainrules_core::engine::{Level, Perturbing, assembled};
use chainrules_core::*;

use crate::linearization::Linearize;
use crate::{Broadcast, OnHost};

/// The tuple of `N` values of type `X`.
pub type Repeated<X, const N: usize> = <() as Arity<N>>::Tuple<X>;

/// Holds for `()` where `N` is from 1 to 6.
pub trait Arity<const N: usize> {
    /// See [`Repeated`].
    type Tuple<X>: From<[X; N]>;
}

macro_rules! arity {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        impl Arity<{ [$($i),*].len() }> for () {
            type Tuple<X> = ($(__repeat!($A X),)*);
        }
    };
}
__for_each_arity!(arity);

/// The scalar in which the closure of [`broadcast_dual`] computes.
type Perturbed<Args, const N: usize> = Dual<<Promoted<Args> as Level>::Inner, N>;

/// [`broadcast`](crate::broadcast) for any closure over [`Real`]s. It runs per element, on dual numbers
/// with a direction per argument, and the whole is still one node of the tape.
///
/// A tracked value goes in the tuple. A closure that captures anything runs twice per element, the
/// first time to make sure that it has captured no derivative.
///
/// ```
/// use chainrules_broadcast::broadcast_dual;
/// use ndarray::array;
///
/// let huber = broadcast_dual((&array![0.5, 3.0], 1.0), |(x, k)| if x < k { x * x } else { (x * 2.0 - k) * k });
/// assert_eq!(huber, array![0.25, 5.0]);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together, or `f` captures a dual number with a derivative.
#[track_caller]
pub fn broadcast_dual<Args: OnHost<N>, const N: usize>(
    arguments: Args,
    f: impl Fn(Repeated<Perturbed<Args, N>, N>) -> Perturbed<Args, N>,
) -> At<Args::Form, Args::Scalar>
where
    (): Arity<N>,
{
    let _perturbing = Perturbing::shared::<Perturbed<Args, N>>();
    arguments.map_elements(OnDuals(f))
}

/// [`broadcast_dual`] for a closure that captures tracked values, which get their summed cotangents.
///
/// It computes in the arguments' own scalar, so one of them must be tracked. The tape records its operations
/// once for each element, as in a loop. It is faster to pass the captured values to `broadcast_dual` in its tuple.
///
/// ```
/// use chainrules_broadcast::broadcast_tracked;
/// use chainrules_core::Dual;
///
/// let (c, x) = (Dual::new(2.0, [1.0]), [Dual::constant(3.0), Dual::constant(4.0)]);
/// assert_eq!(broadcast_tracked((x,), |(x,)| c * x).map(Dual::tangents), [[3.0], [4.0]]);
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[track_caller]
pub fn broadcast_tracked<Args: OnHost<N>, const N: usize>(
    arguments: Args,
    mut f: impl FnMut(Repeated<Args::Scalar, N>) -> Args::Scalar,
) -> At<Args::Form, Args::Scalar>
where
    (): Arity<N>,
{
    let [y] = each_element("broadcast_tracked", arguments, |x| [f(x.into())]);
    y
}

/// [`broadcast_tracked`] for a closure that returns a tuple of up to six scalars. Each goes straight
/// into an array of its own.
///
/// ```
/// use chainrules_broadcast::unzip_map;
/// use ndarray::array;
///
/// let (low, high) = unzip_map((&array![1.0, 5.0], 2.0), |(a, b)| if a < b { (a, b) } else { (b, a) });
/// assert_eq!((low, high), (array![1.0, 2.0], array![2.0, 5.0]));
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[track_caller]
pub fn unzip_map<Args: OnHost<N>, Y: Into<[Args::Scalar; M]>, const N: usize, const M: usize>(
    arguments: Args,
    mut f: impl FnMut(Repeated<Args::Scalar, N>) -> Y,
) -> Repeated<At<Args::Form, Args::Scalar>, M>
where
    (): Arity<N> + Arity<M>,
{
    each_element("unzip_map", arguments, |x| f(x.into()).into()).into()
}

#[track_caller]
fn each_element<Args: OnHost<N>, const N: usize, const M: usize>(
    function: &'static str,
    arguments: Args,
    mut f: impl FnMut([Args::Scalar; N]) -> [Args::Scalar; M],
) -> [At<Args::Form, Args::Scalar>; M] {
    arguments.with_scalars(function, |extent, x| {
        let mut results: [_; M] = from_fn(|_| pool::take(extent.size(), Default::default()));
        for index in 0..extent.size() {
            for (result, y) in results.iter_mut().zip(f(x.map(|x| x[index]))) {
                result[index] = y;
            }
        }
        results.map(|y| assembled::<Args::Form, Args::Scalar>(Args::Form::from_elements(extent, y)))
    })
}

/// A closure over dual numbers, in [`Broadcast::on_duals`].
#[derive(Clone, Copy, Debug)]
pub struct OnDuals<F>(F);

impl<F> Broadcast<OnDuals<F>> {
    /// The rule of [`broadcast_dual`], for a closure from a tuple of `N` `Dual<T, N>` to one.
    pub fn on_duals(f: F) -> Self {
        Self(OnDuals(f))
    }
}

impl<F, T: Real, const N: usize> Linearize<T, N> for OnDuals<F>
where
    (): Arity<N>,
    F: Fn(Repeated<Dual<T, N>, N>) -> Dual<T, N>,
{
    fn name(&self) -> &'static str {
        "broadcast_dual"
    }

    #[inline]
    fn at(&self, x: [T; N], _: [bool; N]) -> (T, [T; N]) {
        // A captured derivative would pass for an argument's.
        assert!(
            size_of::<F>() == 0 || self.0(x.map(Dual::constant).into()).is_lifted(),
            "broadcast_dual: the closure captures a derivative: pass that value in the tuple, or use `broadcast_tracked`"
        );
        let y = self.0(Dual::variables(x).into());
        (y.value(), y.tangents())
    }
}
