//! Functions from each lane to a lane of the same length.

use chainrules_core::engine::trace::{Described, Description};
use chainrules_core::toolkit::{Buffer, Elements, in_shape_of};
use chainrules_core::*;
use ndarray::{Axis, RemoveAxis};

use crate::described;
use crate::lanes::{AxisLanes, Direction, Whole};
use crate::reduce::scale;
use crate::softmax::{below, exponentiate, subtract_mean, subtract_shares};

macro_rules! functions {
    ($($(#[$doc:meta])* $whole:ident $along:ident $Map:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $whole<A: Argument<Form: Container>>(x: A) -> At<A::Form, A::Scalar> {
            apply(Along(LaneMap::$Map, Whole), (x,))
        }

        #[doc = concat!("The [`", stringify!($whole), "`] of each lane along `axis`.")]
        ///
        /// # Panics
        /// If there is no such axis.
        #[track_caller]
        pub fn $along<A: Argument<Form: Container<Dim: RemoveAxis>>>(x: A, axis: Axis) -> At<A::Form, A::Scalar> {
            apply(Along(LaneMap::$Map, axis), (x,))
        }
    )*};
}

functions! {
    /// eˣ/Σ eˣ over all elements, which is NaN if they are all −∞.
    softmax softmax_axis Softmax;
    /// The logarithm of [`softmax`], accurate where that underflows or is nearly 1.
    log_softmax log_softmax_axis LogSoftmax;
    /// The running sums in logical order, in the shape of `x`.
    cumsum cumsum_axis Cumsum;
    /// The running products in logical order, in the shape of `x`. The gradient is right at zeros.
    cumprod cumprod_axis Cumprod;
}

/// What [`Along`] computes of each lane.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum LaneMap {
    /// See [`softmax`].
    Softmax,
    /// See [`log_softmax`].
    LogSoftmax,
    /// See [`cumsum`].
    Cumsum,
    /// See [`cumprod`].
    Cumprod,
}

/// The rule of a [`LaneMap`] along an [`Axis`] or over the [`Whole`].
#[derive(Clone, Copy, Debug)]
pub struct Along<Over>(pub LaneMap, pub Over);

fn accumulate<'a, W: Real>(x: impl Iterator<Item = &'a mut W>, start: W, step: impl Fn(W, W) -> W) {
    x.fold(start, |total, x| {
        *x = step(total, *x);
        *x
    });
}

impl LaneMap {
    /// Only the functions that take an axis can fail.
    fn name(self) -> &'static str {
        match self {
            Self::Softmax => "softmax_axis",
            Self::LogSoftmax => "log_softmax_axis",
            Self::Cumsum => "cumsum_axis",
            Self::Cumprod => "cumprod_axis",
        }
    }

    /// The result, and what the derivatives need: the softmax, or else the argument.
    fn evaluate<W: Real<Base = f64>>(self, lanes: AxisLanes, x: &[W]) -> (Buffer<W>, Buffer<W>) {
        let (mut y, mut kept) = (Buffer::copied(x), Buffer::copied(x));
        match self {
            Self::Cumsum => lanes
                .of_mut(&mut y)
                .for_each(|y| accumulate(y.iter_mut(), W::zero(), |sum, x| sum + x)),
            Self::Cumprod => lanes
                .of_mut(&mut y)
                .for_each(|y| accumulate(y.iter_mut(), W::one(), |product, x| product * x)),
            Self::Softmax | Self::LogSoftmax => {
                let peaks = exponentiate(lanes, x, &mut kept);
                for ((y, p), peak) in lanes
                    .of_mut(&mut y)
                    .zip(lanes.of_mut(&mut kept))
                    .zip(&*peaks)
                {
                    let rest = if peak.height == W::neg_infinity() {
                        W::nan()
                    } else {
                        peak.rest
                    };
                    scale(p, (rest + 1.0).recip());
                    if let Self::Softmax = self {
                        y.copy_from_slice(p);
                    } else {
                        let ln_total = rest.ln_1p();
                        y.iter_mut()
                            .for_each(|y| *y = below(*y, peak.height) - ln_total);
                    }
                }
            }
        }
        (y, kept)
    }

    /// Turns one lane's tangent into that of its result.
    fn push<W: Real>(self, kept: &[W], d: &mut [W]) {
        match self {
            Self::Softmax => {
                subtract_mean(kept, d);
                d.iter_mut()
                    .zip(kept)
                    .for_each(|(d, p)| *d = p.strong_mul(*d));
            }
            Self::LogSoftmax => subtract_mean(kept, d),
            Self::Cumsum => accumulate(d.iter_mut(), W::zero(), |sum, d| sum + d),
            Self::Cumprod => {
                let (mut y, mut dy) = (W::one(), W::zero());
                for (d, &x) in d.iter_mut().zip(kept) {
                    (y, dy) = (y.strong_mul(x), dy.strong_mul(x) + y.strong_mul(*d));
                    *d = dy;
                }
            }
        }
    }

    /// The adjoint of [`push`](Self::push).
    fn pull<W: Real>(self, kept: &[W], d: &mut [W]) {
        match self {
            Self::Softmax => self.push(kept, d),
            Self::LogSoftmax => subtract_shares(kept, d),
            Self::Cumsum => accumulate(d.iter_mut().rev(), W::zero(), |sum, d| sum + d),
            Self::Cumprod => {
                for i in (1..d.len()).rev() {
                    let carried = d[i].strong_mul(kept[i]);
                    d[i - 1] += carried;
                }
                let mut before = W::one();
                for (d, &x) in d.iter_mut().zip(kept) {
                    (*d, before) = (d.strong_mul(before), before.strong_mul(x));
                }
            }
        }
    }
}

/// `f` of each lane of `d` and of `kept`.
fn each_lane<K: Form, T: Real>(
    lanes: AxisLanes,
    kept: &[T::Wide],
    d: &Of<K, T>,
    f: impl Fn(&[T::Wide], &mut [T::Wide]),
) -> Buffer<T::Wide> {
    let mut d = Buffer::copied(&lanes.gather(&Elements::<T>::of::<K>(d)));
    lanes
        .of(kept)
        .zip(lanes.of_mut(&mut d))
        .for_each(|(kept, d)| f(kept, d));
    d
}

fn shaped<K: Form, T: Real>(lanes: AxisLanes, like: &K::Ref<T>, gathered: &[T::Wide]) -> Of<K, T> {
    let mut flat = Buffer::blank(gathered.len(), T::zero());
    lanes.scatter(&mut flat, false, gathered);
    in_shape_of::<K, T>(like, &flat)
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Container>, Over: Direction<X::Form>> Rule1<X>
    for Along<Over>
{
    type Output = Tangent<X>;
    type Error = Infallible;

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        match described::along(self.0, self.1.lanes::<T>(self.0.name(), &x.input).0, || {
            x.elements()
        }) {
            Some(elements) => Some(elements.into()),
            None => Replay::<(X,)>::new(Along(self.0, Over::Sendable::from(self.1))).described(x),
        }
    }

    both_modes! {
        fn(self, x: X) {
            let (lanes, _) = self.1.lanes::<T>(self.0.name(), &x);
            let (y, kept) = self.0.evaluate(lanes, &lanes.gather(&X::Form::elements::<T>(&x)));
        }
        value: shaped::<X::Form, T>(lanes, &x, &y),
        push: |dx| shaped::<X::Form, T>(lanes, &x, &each_lane::<X::Form, T>(lanes, &kept, dx, |kept, d| self.0.push(kept, d))),
        pull: |dy, dx| lanes.scatter_into(dx, &each_lane::<X::Form, T>(lanes, &kept, dy, |kept, d| self.0.pull(kept, d))),
    }
}
