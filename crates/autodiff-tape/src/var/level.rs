//! A tracked scalar as a number: its arithmetic, its comparisons and its precision.

use chainrules_core::engine::Level;
use chainrules_core::engine::trace::{self, Address, Cause, Comparison, Known};
use chainrules_core::*;

use super::term::Term;
use super::{Var, traced};
use crate::tape::active::{self, Id};
use crate::tracing;
use crate::watch::{self, Operation};

impl<T: Real> Differentiable for Var<T> {
    chainrules_core::__differentiable_scalar!();
}

chainrules_core::__impl_float!([T: Real] Var<T>);

impl<T: Real> Level for Var<T> {
    type Base = T::Base;
    type Inner = T;
    type Wide = Var<T::Wide>;
    type Narrow = Var<T::Narrow>;
    const DEPTH: usize = T::DEPTH + 1;
    const TRACES: bool = tracing::IS_BUILT && T::IS_DOUBLE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lift(value: T) -> Self {
        Self::scalar(value, T::zero(), Id::CONSTANT)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unlift(self) -> T {
        if Self::any_labelled([self]) {
            trace::stop(Cause::Peek);
        }
        self.value
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_lifted(self) -> bool {
        if Self::any_labelled([self]) {
            trace::stop(Cause::Peek);
            return Self::unseen_is_lifted(Self::scalar(
                self.value,
                self.factor,
                tracing::unlabelled(self.id),
            ));
        }
        Self::unseen_is_lifted(self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unseen_value(this: Self) -> T {
        this.value
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unseen_is_lifted(this: Self) -> bool {
        this.id == Id::CONSTANT || this.factor.is_hard_zero()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare_values(comparison: Comparison, a: Self, b: Self) -> bool {
        if const { Self::TRACES } && Self::any_labelled([a, b]) {
            traced::compare(comparison, (a.id, a.value.plain()), (b.id, b.value.plain()));
        }
        T::compare_values(comparison, a.value, b.value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any_labelled<const N: usize>(arguments: [Self; N]) -> bool {
        let mut ids = [Id::CONSTANT; N];
        __unrolled!(i < N => { ids[i] = arguments[i].id; });
        Self::TRACES && Id::any_label(ids)
    }

    fn labelled(this: Self, address: Address) -> Self {
        Self::scalar(this.value, this.factor, tracing::label(this.id, address))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn linearized_in_trace<const N: usize>(
        value: T,
        partials: [T; N],
        arguments: [Self; N],
        template: &dyn Fn() -> Result<Known, &'static str>,
    ) -> Self {
        let (mut wanted, mut doubles) = ([0.0; N], [Var::lift(0.0); N]);
        __unrolled!(i < N => {
            let Self { value, factor, id, .. } = arguments[i];
            // This spares the common path the partial in a literal.
            wanted[i] = if id == Id::CONSTANT { 0.0 } else { partials[i].plain() };
            doubles[i] = Var::scalar(value.plain(), factor.plain(), id);
        });
        let (factor, id) = traced::apply(wanted, doubles, template);
        Self::scalar(value, T::from_constant(factor), id)
    }

    #[inline]
    fn widen(self) -> Var<T::Wide> {
        Var::scalar(self.value.widen(), self.factor.widen(), self.id)
    }

    #[inline]
    fn narrow(wide: Var<T::Wide>) -> Self {
        let Var { mut id, factor, .. } = wide;
        if const { <Var<T::Wide>>::TRACES && !Self::TRACES } && Id::any_label([id]) {
            trace::stop(Cause::Precision);
            id = tracing::unlabelled(id);
        }
        let Term { id, factor } = Term::<T>::narrow(id, factor);
        Self::scalar(T::narrow(wide.value), factor, id)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn watched<const N: usize>(
        function: &'static str,
        value: T,
        arguments: [Self; N],
    ) -> [Self; N] {
        if const { watch::IS_BUILT } && watch::is_on() {
            let operation = Operation::here(function);
            operation.gave_value::<Point, T>(&value);
            return arguments.map(|x| probed(x, operation));
        }
        arguments
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn linearized<const N: usize>(value: T, partials: [T; N], arguments: [Self; N]) -> Self {
        let mut sum = Term {
            id: Id::CONSTANT,
            factor: T::zero(),
        };
        __unrolled!(i < N => {
            let Self { id, factor, .. } = arguments[i];
            if id != Id::CONSTANT {
                sum = sum.plus(Term { id, factor }.times(partials[i]));
            }
        });
        Self::scalar(value, sum.factor, sum.id)
    }
}

/// `x` with a slot of its own, at which the cotangent from `operation` can be seen.
fn probed<T: Real>(x: Var<T>, operation: Operation) -> Var<T> {
    let Some(mut link) = x.split_operand().link else {
        return x;
    };
    let tape = active::tape_of(&x.id);
    link.bind(&tape);
    Var::record(&tape, x.value, link.slot, move |&dx: &T, tape| {
        operation.start_pulling();
        watch::gave_cotangent::<Point, T>(&dx);
        link.add_cotangent(tape, dx);
    })
}
