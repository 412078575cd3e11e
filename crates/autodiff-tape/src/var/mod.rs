//! The tracked value.

mod arrays;
mod elements;
mod engine;
mod level;
mod link;
mod list;
mod methods;
mod operators;
mod parts;
mod recorder;
mod term;
mod traced;

use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use chainrules_core::engine::trace::{self, Cause};
use chainrules_core::engine::{Held, Key, Level, Listed, Operand, SHORT, len_of, retype};
use chainrules_core::num_traits::{One, Zero};
use chainrules_core::{Argument, At, Differentiable, Form, Real, Tangent};

use crate::tape::active::{self, Id};
use crate::tape::compound::Compound;
use crate::tape::{Slot, Tape};
use crate::tracing;
pub(crate) use link::Link;

type TapeOf<V> = Tape<<<V as Differentiable>::Scalar as Level>::Wide>;

/// A tracked scalar, array or other [`Differentiable`] value.
///
/// It is a small handle into the tape of the [`gradient`](crate::gradient) call that is running, so
/// it is `Copy` and has no lifetime. It cannot leave its thread, and using it after that call has
/// returned panics.
///
/// Operators and elementwise methods broadcast as in NumPy, and take plain scalars, plain arrays and
/// tracked values in any mix. They panic if the shapes do not fit. A tracked scalar is also a
/// [`Real`], and so a `num_traits::Float`.
pub struct Var<V: Differentiable> {
    /// A scalar's value. That of anything else is on the tape.
    value: V::Scalar,
    /// A scalar's derivative with respect to its slot. A function of one tracked scalar only changes
    /// this, and records nothing.
    factor: V::Scalar,
    id: Id,
    not_send: PhantomData<*const V>,
}

impl<V: Differentiable> Clone for Var<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: Differentiable> Copy for Var<V> {}

impl<V: Differentiable> Var<V> {
    /// `value`, with no derivative on this tape. This is also how a value of an enclosing
    /// differentiation is lifted into an inner one.
    ///
    /// # Panics
    /// If `value` is not a scalar and no gradient is being taken.
    #[inline]
    #[track_caller]
    pub fn constant(value: V) -> Self {
        Self::constant_of(value.into_tangent())
    }

    /// A copy of the value, which leaves the tape on purpose.
    #[inline]
    #[track_caller]
    pub fn value(self) -> Tangent<V> {
        if const { V::Form::IS_SCALAR } {
            retype(Var::<V::Scalar>::scalar(self.value, self.factor, self.id).unlift())
        } else {
            let compound = self.compound();
            if tracing::is_on() && compound.tracked {
                trace::stop(Cause::Peek);
            }
            compound.value.to_tangent()
        }
    }

    #[inline]
    #[track_caller]
    fn constant_of(value: Tangent<V>) -> Self {
        if const { V::Form::IS_SCALAR } {
            return Self::scalar(retype(value), V::Scalar::zero(), Id::CONSTANT);
        }
        Self::constant_whole(value)
    }

    #[inline(never)]
    #[track_caller]
    fn constant_whole(value: Tangent<V>) -> Self {
        let Some(tape) = active::innermost() else {
            panic!(
                "a `Var` that is not a scalar can exist only inside `evaluate` or a differentiation at its scalar type"
            );
        };
        Self::handle(tape.id(Compound::<V::Form, V::Scalar>::leaf(&tape, value, false).0))
    }

    /// Puts a result on the tape. `pullback` runs only if the result gets a cotangent.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn record(
        tape: &TapeOf<V>,
        value: Tangent<V>,
        first_input: Slot,
        pullback: impl Fn(&Tangent<V>, &TapeOf<V>) + 'static,
    ) -> Self {
        if const { V::Form::IS_SCALAR } {
            let slot = tape.next_slot();
            let pullback = move |tape: &TapeOf<V>| {
                let cotangent = tape.take_adjoint(slot);
                if !cotangent.is_hard_zero() {
                    pullback(&retype(V::Scalar::narrow(cotangent)), tape);
                }
            };
            tape.push_block(1, first_input, None, pullback);
            Self::scalar(retype(value), V::Scalar::one(), tape.id(slot))
        } else {
            Self::handle(
                tape.id(
                    Compound::<V::Form, V::Scalar>::record(tape, value, first_input, pullback).0,
                ),
            )
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scalar(value: V::Scalar, factor: V::Scalar, id: Id) -> Self {
        Self {
            value,
            factor,
            id,
            not_send: PhantomData,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn handle(id: Id) -> Self {
        Self::scalar(V::Scalar::zero(), V::Scalar::one(), id)
    }

    pub(crate) fn id(self) -> Id {
        self.id
    }

    /// The same handle under another type of that form.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn retag<W: Differentiable<Scalar = V::Scalar, Form = V::Form>>(self) -> Var<W> {
        Var::scalar(self.value, self.factor, self.id)
    }

    #[inline]
    #[track_caller]
    fn compound(self) -> Rc<Compound<V::Form, V::Scalar>> {
        let tape = active::tape_of(&self.id);
        Compound::at(&tape, tape.slot(self.id))
    }

    #[inline]
    #[track_caller]
    fn split_operand<'a>(self) -> Operand<'a, V::Form, Var<V::Scalar>> {
        if const { V::Form::IS_SCALAR } {
            let link = (self.id != Id::CONSTANT).then(|| Link::scalar(self.id, self.factor));
            Operand::new(Held::Inline(retype(self.value)), link)
        } else {
            let compound = self.compound();
            let link = compound
                .tracked
                .then(|| Link::compound(self.id, compound.clone()));
            Operand::new(Held::shared(compound), link)
        }
    }
}

macro_rules! argument {
    ($($Var:ty),*) => {$(
        impl<V: Differentiable> Argument for $Var {
            type Scalar = Var<V::Scalar>;
            type Form = V::Form;

            #[inline]
            fn operand<S: Real>(this: &Self) -> Operand<'_, V::Form, S> {
                this.split_operand().retype()
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn promote<S: Real>(this: &Self) -> At<V::Form, S> {
                retype(this.retag::<Tangent<V>>())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn listed<S: Real>(this: &Self) -> Option<Listed<'_, S>> {
                if const { V::Form::IS_SCALAR } {
                    Some(Listed::One(retype(this.retag::<Tangent<V>>())))
                } else {
                    Some(Listed::<Self::Scalar>::Recorded(this.as_list()?).retype())
                }
            }

            fn recall<P: Form>(this: &Self, key: impl FnOnce() -> Key) -> Option<At<P, Self::Scalar>> {
                if const { P::IS_SCALAR || V::Form::IS_SCALAR } || this.as_list().is_some() {
                    return None;
                }
                Some(retype(Var::<P::Of<V::Scalar>>::handle(this.compound().recall(key)?)))
            }

            fn remember<P: Form>(this: &Self, key: impl FnOnce() -> Key, result: &At<P, Self::Scalar>) {
                if const { !V::Form::IS_SCALAR } && len_of(result) > SHORT {
                    let result: Var<P::Of<V::Scalar>> = retype(result.clone());
                    this.compound().remember(&active::tape_of(&this.id), key(), result.id);
                }
            }
        }
    )*};
}
argument!(Var<V>, &Var<V>);

impl<V: Differentiable> fmt::Debug for Var<V> {
    #[track_caller]
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match V::Form::IS_SCALAR || active::is_recording(self.id) {
            true => f.debug_tuple("Var").field(&self.value()).finish(),
            false => f.write_str("Var(<its tape has ended>)"),
        }
    }
}

macro_rules! formats {
    ($($Format:ident),*) => {$(
        impl<V: Differentiable> fmt::$Format for Var<V>
        where
            Tangent<V>: fmt::$Format,
        {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                fmt::$Format::fmt(&self.value(), f)
            }
        }
    )*};
}
formats!(Display, LowerExp, UpperExp);
