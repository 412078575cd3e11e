//! The rules of broadcasts, for one to six arguments.

use std::marker::PhantomData;

use chainrules_core::engine::elements::{Elements, strong_scale};
use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::trace::{Described, Description, Seq};
use chainrules_core::engine::{Extent, borrow};
use chainrules_core::*;
use chainrules_math::slices::Factor;

use crate::described::{describe, stretched, traced};
use crate::kernel::Plan;
use crate::linearization::{Flat, Linearize, Slope, pull};
use crate::pieces::{Pieces, Source};
use crate::shape::{flatten, joined, stretch};
use crate::unzip_broadcast::{Formulas, UnzipBroadcast};

/// The rule of [`broadcast`](crate::broadcast).
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<F>(#[doc(hidden)] pub F);

/// The rule of [`broadcast_sum`](crate::broadcast_sum).
#[derive(Clone, Copy, Debug)]
pub struct BroadcastSum<F>(#[doc(hidden)] pub F);

/// [`Broadcast`] or [`BroadcastSum`] over elements of the form `J`.
pub(crate) struct Onto<F, J, const SUMMED: bool>(F, PhantomData<J>);

impl<F, J, const SUMMED: bool> Onto<F, J, SUMMED> {
    #[inline(always)]
    pub(crate) fn new(function: F) -> Self {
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
type ExtentOf<K> = Extent<<Joined<K> as Arranged>::Dim>;

pub(crate) struct Planned<K, const SUMMED: bool>(PhantomData<K>);

macro_rules! rules {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        rules!(@ $Rule $Pullback $Pushforward { [$($i),*].len() } ($($A::Form,)*): $($A $a $da $i),*);
    };
    (@joined $Rule:ident $Pullback:ident $Pushforward:ident $N:tt $Forms:ty, $Wrapper:ident $SUMMED:literal $Output:ty: $($A:ident $a:ident),*) => {
        impl<F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for $Wrapper<F>
        where
            $Forms: Forms,
        {
            type Output = $Output;
            type Error = Infallible;

            #[inline(always)]
            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                Onto::<F, Joined<$Forms>, $SUMMED>::new(self.0).rrule($($a),*)
            }

            fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                Onto::<F, Joined<$Forms>, $SUMMED>::new(self.0).frule($($a),*)
            }

            fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                describe(self.0.name(), self.0.template()?, $SUMMED, &[$(traced($a)?),*])
            }
        }
    };
    (@ $Rule:ident $Pullback:ident $Pushforward:ident $N:tt $Forms:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        const _: () = {
            impl<$($A: Form,)* const SUMMED: bool> Plan<$N> for Planned<($($A,)*), SUMMED> {
                const SCALARS: [bool; $N] = [$($A::IS_SCALAR),*];
                const SUMMED: bool = SUMMED;
            }

            /// Gives `f` the arguments, stretched to `extent`.
            #[inline(always)]
            fn with_flat<J: Container, R, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                extent: &Extent<J::Dim>,
                ($($a,)*): ($(&Input<$A>,)*),
                f: impl FnOnce(Flat<T, $N>) -> R,
            ) -> R {
                let tracked = [$($a.is_tracked()),*];
                $(let $a = flatten::<$A::Form, J, T>($a, extent);)*
                let as_given = [$(matches!($a, Elements::Borrowed(_))),*];
                f(Flat { len: extent.size(), arguments: [$(&*$a),*], tracked, as_given })
            }

            fn sources<'a, J: Container, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                pieces: &Pieces<J::Dim>,
                ($($a,)*): ($(&'a Input<$A>,)*),
            ) -> ([Source<'a, T>; $N], [bool; $N]) {
                ([$(pieces.source::<$A::Form, J, T>($a)),*], [$($a.is_tracked()),*])
            }

            #[inline(always)]
            #[track_caller]
            fn evaluate<J: Container, F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                function: F,
                ($($a,)*): ($(&Input<$A>,)*),
            ) -> (Of<J, T>, Extent<J::Dim>, [Slope<T>; $N]) {
                let extent = joined!(J, T, function.name(), $($a => $A::Form),*);
                if const { J::IS_RECURSIVE } && let Some(pieces) = Pieces::of::<J>(&extent) {
                    let (mut y, mut runs) = (J::blank::<T>(&extent), Vec::new());
                    J::runs_mut(&mut y, &mut |run| runs.push(run));
                    let (_, slopes) = pieces.linearize::<Planned<$Forms, false>, T, $N>(&function, sources::<J, T, $($A),*>(&pieces, ($($a,)*)), runs);
                    return (y, extent, slopes);
                }
                let mut y = pool::take(extent.size(), T::zero());
                let (_, slopes) = with_flat::<J, _, T, $($A),*>(&extent, ($($a,)*), #[inline(always)] |flat| {
                    flat.linearize::<Planned<$Forms, false>>(&function, &mut y, |pass| function.run::<Planned<$Forms, false>>(pass))
                });
                (J::from_elements(&extent, y), extent, slopes)
            }

            /// The arguments that one of `slopes` is equal to.
            #[inline(always)]
            fn keep<T: Real, $($A: Differentiable<Scalar = T>),*>(slopes: &[Slope<T>], ($($a,)*): ($(&Input<$A>,)*)) -> ($(Option<Kept<$A>>,)*) {
                ($(slopes.iter().any(|slope| slope.is_argument($i)).then(|| $a.keep()),)*)
            }

            #[inline(always)]
            fn pull_each<J: Container, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                (extent, slopes, kept): (&Extent<J::Dim>, &[Slope<T>; $N], &($(Option<Kept<$A>>,)*)),
                dy: &Of<J, T>,
                ($($da,)*): ($(Sink<$A>,)*),
            ) {
                if const { J::IS_RECURSIVE }
                    && let Some(pieces) = Pieces::of::<J>(extent)
                    $(&& pieces.fit::<J, $A>(&$da))*
                {
                    let dy = pieces.source::<J, J, T>(borrow::<J, T>(dy));
                    let kept = [$(kept.$i.as_ref().map_or(Source::Runs(Vec::new()), |x| pieces.source::<$A::Form, J, T>(x))),*];
                    $(pieces.pull($da, |piece, range| {
                        let factor = match slopes[$i] {
                            Slope::Argument(j) => Factor::Each(kept[j].get(piece, range.clone())),
                            _ => slopes[$i].factor(&[]).skip(range.start),
                        };
                        (dy.get(piece, range), factor)
                    });)*
                    return;
                }
                let dy = Elements::<T>::of::<J>(dy);
                let kept = [$(kept.$i.as_ref().map_or(Elements::Borrowed(&[]), |x| $A::Form::elements::<T>(x))),*];
                let kept = [$(&*kept[$i]),*];
                $(pull::<J, $A>($da, &dy, slopes[$i].factor(&kept), extent);)*
            }

            fn push_each<J: Container, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                (extent, slopes): (&Extent<J::Dim>, &[Slope<T>; $N]),
                ($($a,)*): ($(&Input<$A>,)*),
                ($($da,)*): ($(Option<&Tangent<$A>>,)*),
            ) -> Of<J, T> {
                $(let $a = $A::Form::elements::<T>($a);)*
                let (arguments, mut dy) = ([$(&*$a),*], Buffer::filled(extent.size(), T::zero()));
                $(if let Some(dx) = $da {
                    let dx = stretch::<$A::Form, J, T>(borrow::<$A::Form, T>(dx), extent);
                    strong_scale(&mut dy, true, &dx, slopes[$i].factor(&arguments));
                })*
                J::from_elements(extent, dy.into_vec())
            }

            impl<J: Container, F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Onto<F, J, false> {
                type Output = Of<J, T>;
                type Error = Infallible;

                #[inline(always)]
                fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                    let (y, extent, slopes) = evaluate::<J, F, T, $($A),*>(self.0, ($(&$a,)*));
                    let kept = keep(&slopes, ($(&$a,)*));
                    Ok((y, move |dy: &Self::Output, $($da: Sink<$A>),*| pull_each::<J, T, $($A),*>((&extent, &slopes, &kept), dy, ($($da,)*))))
                }

                fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                    let (y, extent, slopes) = evaluate::<J, F, T, $($A),*>(self.0, ($(&$a,)*));
                    Ok((y, move |$($da: Option<&Tangent<$A>>),*| push_each::<J, T, $($A),*>((&extent, &slopes), ($(&$a,)*), ($($da,)*))))
                }

                fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                    describe(self.0.name(), self.0.template()?, false, &[$(traced($a)?),*])
                }
            }

            impl<J: Container, F: Linearize<T, $N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Onto<F, J, true> {
                type Output = T;
                type Error = Infallible;

                fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                    describe(self.0.name(), self.0.template()?, true, &[$(traced($a)?),*])
                }

                #[inline(always)]
                fn rrule(self, $($a: Input<$A>),*) -> Result<(T, impl $Pullback<T, $($A),*>), Infallible> {
                    let extent = joined!(J, T, self.0.name(), $(&$a => $A::Form),*);
                    let (y, slopes) = if const { J::IS_RECURSIVE } && let Some(pieces) = Pieces::of::<J>(&extent) {
                        pieces.linearize::<Planned<$Forms, true>, T, $N>(&self.0, sources::<J, T, $($A),*>(&pieces, ($(&$a,)*)), Vec::new())
                    } else {
                        with_flat::<J, _, T, $($A),*>(&extent, ($(&$a,)*), #[inline(always)] |flat| {
                            flat.linearize::<Planned<$Forms, true>>(&self.0, &mut [], |pass| self.0.run::<Planned<$Forms, true>>(pass))
                        })
                    };
                    Ok((y, move |&dy: &T, $($da: Sink<$A>),*| {
                        $(slopes[$i].pull_sum::<J, $A>(dy, &extent, $da);)*
                    }))
                }
            }

            rules!(@joined $Rule $Pullback $Pushforward $N $Forms, Broadcast false Of<Joined<$Forms>, T>: $($A $a),*);
            rules!(@joined $Rule $Pullback $Pushforward $N $Forms, BroadcastSum true T: $($A $a),*);

            #[track_caller]
            fn evaluate_all<F: Formulas<$N, M>, const M: usize, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                formulas: F,
                ($($a,)*): ($(&Input<$A>,)*),
            ) -> (Of<F::Form<Joined<$Forms>>, T>, ExtentOf<$Forms>, [[Slope<T>; $N]; M])
            where
                $Forms: Forms,
            {
                let extent = joined!(Joined<$Forms>, T, "unzip_broadcast", $($a => $A::Form),*);
                let (ys, slopes) = with_flat::<Joined<$Forms>, _, T, $($A),*>(&extent, ($($a,)*), |flat| formulas.evaluate::<Planned<$Forms, false>, T>(flat));
                (F::tuple::<Joined<$Forms>, T>(ys.map(|y| Joined::<$Forms>::from_elements(&extent, y))), extent, slopes)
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
                    let (ys, extent, slopes) = evaluate_all(self.0, ($(&$a,)*));
                    let kept = keep(slopes.as_flattened(), ($(&$a,)*));
                    Ok((ys, move |dys: &Self::Output, $(mut $da: Sink<$A>),*| {
                        for (dy, slopes) in F::members::<Joined<$Forms>, T>(dys).into_iter().zip(&slopes) {
                            pull_each::<Joined<$Forms>, T, $($A),*>((&extent, slopes, &kept), dy, ($($da.reborrow(),)*));
                        }
                    }))
                }

                fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                    let (ys, extent, slopes) = evaluate_all(self.0, ($(&$a,)*));
                    Ok((ys, move |$($da: Option<&Tangent<$A>>),*| {
                        F::tuple::<Joined<$Forms>, T>(slopes.each_ref().map(|slopes| push_each::<Joined<$Forms>, T, $($A),*>((&extent, slopes), ($(&$a,)*), ($($da,)*))))
                    }))
                }
            }
        };
    };
}
chainrules_core::__for_each_arity!(rules);
