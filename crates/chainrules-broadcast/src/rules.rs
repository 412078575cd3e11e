//! The two rules, for one to six arguments.

use std::marker::PhantomData;

use chainrules_core::engine::borrow;
use chainrules_core::engine::elements::{Elements, strong_scale, write_elements};
use chainrules_core::*;
use ndarray::Dimension;

use crate::formula::Formula;
use crate::kernel::Plan;
use crate::linearization::{Flat, Slope, unbroadcast_product};
use crate::shape::{joined_shape, stretch};

/// The rule of [`broadcast`](crate::broadcast).
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<F>(#[doc(hidden)] pub F);

/// The rule of [`broadcast_sum`](crate::broadcast_sum).
#[derive(Clone, Copy, Debug)]
pub struct BroadcastSum<F>(#[doc(hidden)] pub F);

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
type DimOf<K> = <Joined<K> as Container>::Dim;

pub(crate) struct Planned<K, const SUMMED: bool>(PhantomData<K>);

/// An argument's scalars: one if it is a scalar, and otherwise one per element of the result.
#[inline(always)]
pub(crate) fn flatten<'a, K: Container, T: Real>(
    x: &'a K::Ref<T>,
    dim: &impl Dimension,
) -> Elements<'a, T> {
    if const { K::IS_SCALAR } {
        Elements::of::<K>(x)
    } else {
        stretch(K::array(x), dim)
    }
}

macro_rules! rules {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        rules!(@ $Rule $Pullback $Pushforward { [$($i),*].len() } ($($A::Form,)*): $($A $a $da $i),*);
    };
    (@ $Rule:ident $Pullback:ident $Pushforward:ident $N:tt $Forms:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        const _: () = {
            impl<$($A: Form,)* const SUMMED: bool> Plan<$N> for Planned<($($A,)*), SUMMED> {
                const SCALARS: [bool; $N] = [$($A::IS_SCALAR),*];
                const SUMMED: bool = SUMMED;
            }

            /// Writes the values, or returns their sum, and gives the slopes.
            #[inline(always)]
            fn linearize<const SUMMED: bool, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*>(
                formula: impl Formula<$N>,
                dim: &impl Dimension,
                values: &mut [T],
                ($($a,)*): ($(&Input<$A>,)*),
            ) -> (T, [Slope<T>; $N]) {
                let tracked = [$($a.is_tracked()),*];
                $(let $a = flatten::<$A::Form, T>($a, dim);)*
                let as_given = [$(matches!($a, Elements::Borrowed(_))),*];
                Flat { len: dim.size(), arguments: [$(&*$a),*], tracked, as_given }
                    .linearize::<Planned<$Forms, SUMMED>>(formula, values, |pass| pass.run::<Planned<$Forms, SUMMED>, _>(formula))
            }

            impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for Broadcast<F>
            where
                $Forms: Forms,
            {
                type Output = Of<Joined<$Forms>, T>;
                type Error = Infallible;

                #[inline(always)]
                fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                    let dims = ($($A::Form::array::<T>(&$a).raw_dim(),)*);
                    let dim: DimOf<$Forms> = joined_shape(F::NAME, &[$(dims.$i.slice()),*]);
                    let mut y = Joined::<$Forms>::blank::<T>(dim.clone());
                    let (_, slopes) = linearize::<false, T, $($A),*>(self.0, &dim, Joined::<$Forms>::elements_mut(&mut y), ($(&$a,)*));
                    let kept = ($(slopes.iter().any(|slope| slope.is_argument($i)).then(|| $a.keep()),)*);

                    Ok((y, move |dy: &Self::Output, $($da: Sink<$A>),*| {
                        let dy = Elements::<T>::of::<Joined<$Forms>>(borrow::<Joined<$Forms>, T>(dy));
                        let kept = [$(kept.$i.as_ref().map_or(Elements::Borrowed(&[]), |x| Elements::<T>::of::<$A::Form>(x))),*];
                        let kept = [$(&*kept[$i]),*];
                        $(write_elements($da, dims.$i.clone(), |out, add| {
                            unbroadcast_product(out, add, dims.$i.slice(), &dy, slopes[$i].factor(&kept), dim.slice());
                        });)*
                    }))
                }

                fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                    let dim: DimOf<$Forms> = joined_shape(F::NAME, &[$($A::Form::array::<T>(&$a).shape()),*]);
                    let mut y = Joined::<$Forms>::blank::<T>(dim.clone());
                    let (_, slopes) = linearize::<false, T, $($A),*>(self.0, &dim, Joined::<$Forms>::elements_mut(&mut y), ($(&$a,)*));

                    Ok((y, move |$($da: Option<&Tangent<$A>>),*| {
                        let arguments = [$($A::Form::array::<T>(&$a).to_slice().unwrap_or_default()),*];
                        let mut dy = Joined::<$Forms>::blank::<T>(dim.clone());
                        let out = Joined::<$Forms>::elements_mut::<T>(&mut dy);
                        out.fill(T::zero());
                        $(if let Some(dx) = $da {
                            let dx = stretch($A::Form::array::<T>(borrow::<$A::Form, T>(dx)), &dim);
                            strong_scale(out, true, &dx, slopes[$i].factor(&arguments));
                        })*
                        dy
                    }))
                }
            }

            impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Container>),*> $Rule<$($A),*> for BroadcastSum<F>
            where
                $Forms: Forms,
            {
                type Output = T;
                type Error = Infallible;

                #[inline(always)]
                fn rrule(self, $($a: Input<$A>),*) -> Result<(T, impl $Pullback<T, $($A),*>), Infallible> {
                    let dims = ($($A::Form::array::<T>(&$a).raw_dim(),)*);
                    let dim: DimOf<$Forms> = joined_shape(F::NAME, &[$(dims.$i.slice()),*]);
                    let (y, slopes) = linearize::<true, T, $($A),*>(self.0, &dim, &mut [], ($(&$a,)*));

                    Ok((y, move |&dy: &T, $($da: Sink<$A>),*| {
                        $(slopes[$i].pull_sum(dy, dim.slice(), &dims.$i, $da);)*
                    }))
                }
            }
        };
    };
}
chainrules_core::__for_each_arity!(rules);
