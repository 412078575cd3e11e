//! The rules of broadcasts, for one to six arguments.

use std::marker::PhantomData;

use chainrules_core::engine::borrow;
use chainrules_core::engine::elements::Elements;
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::*;

use crate::described::{describe, stretched, traced};
use crate::frame::{Frame, Source, Sources};
use crate::kernel::Planned;
use crate::linearization::{Linearize, Passes, Slope, WithPlan};
use crate::shape::joined;
use crate::unzip_broadcast::{Formulas, UnzipBroadcast};

/// The rule of [`broadcast`](crate::broadcast).
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<F>(#[doc(hidden)] pub F);

/// The rule of [`broadcast_sum`](crate::broadcast_sum).
#[derive(Clone, Copy, Debug)]
pub struct BroadcastSum<F>(#[doc(hidden)] pub F);

/// [`Broadcast`] or [`BroadcastSum`] of any function, over elements of the form `J`.
pub(crate) struct Onto<'a, T, J, const N: usize, const SUMMED: bool>(
    &'a dyn Passes<T, N>,
    PhantomData<J>,
);

impl<'a, T, J, const N: usize, const SUMMED: bool> Onto<'a, T, J, N, SUMMED> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(function: &'a dyn Passes<T, N>) -> Self {
        Self(function, PhantomData)
    }
}

/// A tuple of containers that broadcast together.
pub trait Forms {
    /// The form of the result.
    type Joined: Container;
}

impl<A: Container> Forms for (A,) {
    type Joined = A;
}

macro_rules! forms {
    ($($A:ident)* + $Last:ident) => {
        impl<$($A,)* $Last> Forms for ($($A,)* $Last)
        where
            ($($A,)*): Forms<Joined: Join<$Last>>,
        {
            type Joined = <Joined<($($A,)*)> as Join<$Last>>::Output;
        }
    };
}
forms!(A + B);
forms!(A B + C);
forms!(A B C + D);
forms!(A B C D + E);
forms!(A B C D E + F);

pub(crate) type Joined<K> = <K as Forms>::Joined;

/// Whether a pullback must keep the argument at `position`.
fn is_kept<T: Real>(slopes: &[Slope<T>], position: usize) -> bool {
    slopes.iter().any(|slope| slope.is_argument(position))
}

/// Unpacks the arguments for the methods of [`Frame`].
macro_rules! rules {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        rules!(@ $Rule $Pullback $Pushforward { [$($i),*].len() } ($($A::Form,)*), ($(<$A::Form as Container>::Flat,)*): $($A $a $da $i),*);
    };
    // The frame in the form `$J`, and the arguments in it.
    (@enter $J:ty, $new:ident, $name:expr, $frame:ident, $x:ident: $($A:ident $a:ident),*) => {
        let $frame = Frame::<$J>::$new(joined!($J, T, $name, $(&$a => $A::Form),*));
        let $x = Sources([$($frame.source::<$A::Form, T>(&$a)),*], [$($a.is_tracked()),*]);
    };
    (@pull $frame:ident, $slopes:expr, $kept:ident, $dy:expr; $($A:ident $da:ident $i:tt),*) => {{
        let (dy, kept) = ($dy, [$($kept.$i.as_ref().map_or(Source::NONE, |x| $frame.source::<$A::Form, T>(x))),*]);
        $(if $da.is_wanted() {
            $frame.pull($da.reborrow(), &dy, &$slopes[$i], &kept);
        })*
    }};
    (@push $frame:ident, $slopes:expr; $($A:ident $a:ident $da:ident),*) => {
        $frame.push(&[$($frame.seed::<$A::Form, T>($da)),*], $slopes, &[$($A::Form::elements::<T>(&$a)),*])
    };
    (@mapped $Pullback:ident $Pushforward:ident $N:tt $J:ty, $Flat:ty, |$this:ident| $f:expr; $($A:ident $a:ident $da:ident $i:tt),*) => {
        type Output = Of<$J, T>;
        type Error = Infallible;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn rrule($this, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
            let f: &dyn Passes<T, $N> = $f;
            rules!(@enter $J, in_pieces, f.names().0, frame, x: $($A $a),*);
            let (y, slopes) = frame.map::<Planned<$Flat, false>, T, $N>(f, x);
            let kept = ($(is_kept(&slopes, $i).then(|| $a.keep()),)*);
            Ok((y, move |dy: &Self::Output, $(mut $da: Sink<$A>),*| {
                rules!(@pull frame, slopes, kept, frame.source::<$J, T>(borrow::<$J, T>(dy)); $($A $da $i),*)
            }))
        }

        fn frule($this, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
            let f: &dyn Passes<T, $N> = $f;
            rules!(@enter $J, in_pieces, f.names().0, frame, x: $($A $a),*);
            let (y, slopes) = frame.map::<Planned<$Flat, false>, T, $N>(f, x);
            Ok((y, move |$($da: Option<&Tangent<$A>>),*| rules!(@push frame, &slopes; $($A $a $da),*)))
        }
    };
    (@summed $Pullback:ident $N:tt $J:ty, $Flat:ty, |$this:ident| $f:expr; $($A:ident $a:ident $da:ident $i:tt),*) => {
        type Output = T;
        type Error = Infallible;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn rrule($this, $($a: Input<$A>),*) -> Result<(T, impl $Pullback<T, $($A),*>), Infallible> {
            let f: &dyn Passes<T, $N> = $f;
            rules!(@enter $J, in_pieces, f.names().0, frame, x: $($A $a),*);
            let (y, slopes) = frame.sum::<Planned<$Flat, true>, T, $N>(f, x);
            Ok((y, move |&dy: &T, $($da: Sink<$A>),*| { $(frame.pull_sum($da, dy, &slopes[$i]);)* }))
        }
    };
    (@described $SUMMED:literal, |$this:ident| $name:expr; $($A:ident $a:ident),*) => {
        fn describe_to_trace(&$this, $($a: &Described<$A>),*) -> Option<Description> {
            describe($name, $this.0.template()?, $SUMMED, &[$(traced($a)?),*])
        }
    };
    (@ $Rule:ident $Pullback:ident $Pushforward:ident $N:tt $Forms:ty, $Flat:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        impl<J: Container, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Onto<'_, T, J, $N, false> {
            rules!(@mapped $Pullback $Pushforward $N J, $Flat, |self| self.0; $($A $a $da $i),*);
            rules!(@described false, |self| self.0.names().0; $($A $a),*);

            fn rule_name(this: &Self) -> &'static str {
                this.0.names().1
            }
        }

        impl<J: Container, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Onto<'_, T, J, $N, true> {
            rules!(@summed $Pullback $N J, $Flat, |self| self.0; $($A $a $da $i),*);
            rules!(@described true, |self| self.0.names().0; $($A $a),*);

            fn rule_name(this: &Self) -> &'static str {
                this.0.names().1
            }
        }

        impl<F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Broadcast<F>
        where
            $Forms: Forms,
        {
            rules!(@mapped $Pullback $Pushforward $N Joined<$Forms>, $Flat, |self| &WithPlan::<F, Planned<$Flat, false>, T>::new(self.0); $($A $a $da $i),*);
            rules!(@described false, |self| self.0.name(); $($A $a),*);
        }

        impl<F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for BroadcastSum<F>
        where
            $Forms: Forms,
        {
            rules!(@summed $Pullback $N Joined<$Forms>, $Flat, |self| &WithPlan::<F, Planned<$Flat, true>, T>::new(self.0); $($A $a $da $i),*);
            rules!(@described true, |self| self.0.name(); $($A $a),*);
        }

        impl<F: Formulas<$N, M>, const M: usize, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for UnzipBroadcast<F, M>
        where
            $Forms: Forms,
        {
            type Output = Of<F::Form<Joined<$Forms>>, T>;
            type Error = Infallible;

            fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                let operands = stretched("unzip_broadcast", &[$(traced($a)?),*])?;
                Some(Seq::join(&self.0.templates().map(|template| template.map(&operands))).into())
            }

            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                rules!(@enter Joined<$Forms>, new, "unzip_broadcast", frame, x: $($A $a),*);
                let (ys, slopes) = self.evaluate::<Planned<$Flat, false>, _, T, $N>(&frame, x);
                let kept = ($(is_kept(slopes.as_flattened(), $i).then(|| $a.keep()),)*);
                Ok((ys, move |dys: &Self::Output, $(mut $da: Sink<$A>),*| {
                    for (dy, slopes) in F::members::<Joined<$Forms>, T>(dys).into_iter().zip(&slopes) {
                        rules!(@pull frame, slopes, kept, Source::Flat(Elements::of::<Joined<$Forms>>(dy)); $($A $da $i),*)
                    }
                }))
            }

            fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                rules!(@enter Joined<$Forms>, new, "unzip_broadcast", frame, x: $($A $a),*);
                let (ys, slopes) = self.evaluate::<Planned<$Flat, false>, _, T, $N>(&frame, x);
                Ok((ys, move |$($da: Option<&Tangent<$A>>),*| {
                    F::tuple::<Joined<$Forms>, T>(slopes.each_ref().map(|slopes| rules!(@push frame, slopes; $($A $a $da),*)))
                }))
            }
        }
    };
}
chainrules_core::__for_each_arity!(rules);
