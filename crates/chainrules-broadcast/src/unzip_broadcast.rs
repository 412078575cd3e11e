//! A fused broadcast with several results.

use chainrules_core::engine::pool;
use chainrules_core::engine::trace::Known;
use chainrules_core::*;

use crate::Broadcastable;
use crate::expression::{Expr, Expression};
use crate::formula::Formula;
use crate::frame::{Frame, Sources};
use crate::kernel::Plan;
use crate::linearization::{Flat, Slope, known, template_of};

/// [`broadcast`](crate::broadcast) for a closure that returns a tuple of up to six expressions. Each
/// goes straight into an array of its own, and the arguments are read from memory once.
///
/// ```
/// use chainrules_broadcast::unzip_broadcast;
/// use ndarray::array;
///
/// let (sum, difference) = unzip_broadcast((&array![3.0, 5.0], 1.0), |(x, y)| (x + y, x - y));
/// assert_eq!((sum, difference), (array![4.0, 6.0], array![2.0, 4.0]));
/// ```
///
/// # Panics
/// If the shapes do not broadcast together.
#[track_caller]
pub fn unzip_broadcast<Args, F: Formulas<N, M>, const N: usize, const M: usize>(
    arguments: Args,
    f: impl FnOnce(Args::Placeholders) -> F,
) -> <F::Form<Args::Form> as Members>::Each<Args::Scalar>
where
    Args: Broadcastable<N>,
{
    unbundle(arguments.unzip_formulas(f(Args::PLACEHOLDERS)))
}

/// The rule of [`unzip_broadcast`].
#[derive(Clone, Copy, Debug)]
pub struct UnzipBroadcast<F, const M: usize>(pub(crate) F);

impl<F, const M: usize> UnzipBroadcast<F, M> {
    /// The rule for `f`, to pass to `rrule` or `frule` with arguments such as `_like`.
    pub fn new<'a, P: Primals<'a, Values: Broadcastable<N>>, const N: usize>(
        _like: P,
        f: impl FnOnce(<P::Values as Broadcastable<N>>::Placeholders) -> F,
    ) -> Self
    where
        F: Formulas<N, M>,
    {
        Self(f(P::Values::PLACEHOLDERS))
    }

    /// The results, and the slopes of each.
    pub(crate) fn evaluate<P: Plan<N>, J: Container, T: Real, const N: usize>(
        self,
        frame: &Frame<J>,
        x: Sources<T, N>,
    ) -> (Of<F::Form<J>, T>, [[Slope<T>; N]; M])
    where
        F: Formulas<N, M>,
    {
        let (ys, slopes) = self.0.evaluate::<P, T>(x.flat(frame.whole.size()));
        (
            F::tuple::<J, T>(ys.map(|y| J::from_elements(&frame.whole, y))),
            slopes,
        )
    }
}

/// A tuple of `M` expressions in `N` placeholders.
#[diagnostic::on_unimplemented(
    message = "the closure of `unzip_broadcast` must return a tuple of up to six expressions"
)]
pub trait Formulas<const N: usize, const M: usize>: Copy + 'static {
    /// A tuple of `M` results of form `K`.
    type Form<K: Form>: Members;

    #[doc(hidden)]
    fn tuple<K: Form, T: Real>(members: [Of<K, T>; M]) -> Of<Self::Form<K>, T>;

    #[doc(hidden)]
    fn members<K: Form, T: Real>(tuple: &Of<Self::Form<K>, T>) -> [&Of<K, T>; M];

    /// Each expression's value and partials at one point.
    #[doc(hidden)]
    fn templates(self) -> [Known; M];

    #[doc(hidden)]
    fn at<T: Number>(self, x: [T; N]) -> [(T, [T; N]); M];

    #[doc(hidden)]
    fn evaluate<P: Plan<N>, T: Real>(self, flat: Flat<T, N>) -> ([Vec<T>; M], [[Slope<T>; N]; M]);
}

/// The expressions take turns on this many elements, which stay in the first-level cache meanwhile.
const TILE: usize = 256;

macro_rules! formulas {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($E:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        formulas!(@ { [$($i),*].len() }: $($E $i),*);
    };
    (@ $M:tt: $($E:ident $i:tt),*) => {
        impl<$($E: Expression,)* const N: usize> Formulas<N, $M> for ($(Expr<$E>,)*) {
            type Form<K: Form> = ($(__repeat!($E K),)*);

            fn tuple<K: Form, T: Real>(members: [Of<K, T>; $M]) -> Of<Self::Form<K>, T> {
                members.into()
            }

            fn members<K: Form, T: Real>(tuple: &Of<Self::Form<K>, T>) -> [&Of<K, T>; $M] {
                [$(&tuple.$i),*]
            }

            fn templates(self) -> [Known; $M] {
                [$(template_of::<_, N>(self.$i)),*]
            }

            fn at<T: Number>(self, x: [T; N]) -> [(T, [T; N]); $M] {
                [$(self.$i.evaluate(x, ())),*]
            }

            fn evaluate<P: Plan<N>, T: Real>(self, flat: Flat<T, N>) -> ([Vec<T>; $M], [[Slope<T>; N]; $M]) {
                let mut slopes = [$(flat.blank_slopes::<P>(known::<T, N>(&self.$i))),*];
                let mut values: [Vec<T>; $M] = std::array::from_fn(|_| pool::take_room(flat.len));
                for start in (0..flat.len).step_by(TILE) {
                    let tile = start..flat.len.min(start + TILE);
                    $(
                        // Growing by a tile spares fresh memory a pass of its own to be zeroed.
                        values[$i].resize(tile.end.max(values[$i].len()), T::zero());
                        flat.pass::<P>(tile.clone(), &mut values[$i][tile.clone()], &mut slopes[$i], 0).run::<P, _>(self.$i);
                    )*
                }
                values.iter_mut().for_each(|values| values.truncate(flat.len));
                (values, slopes)
            }
        }
    };
}
chainrules_core::__for_each_arity!(formulas);
