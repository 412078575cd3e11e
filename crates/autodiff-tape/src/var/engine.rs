//! The tracked scalar as an engine: how rules get onto the tape.

use std::any::Any;
use std::rc::Rc;

use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::trace::{self, Address, Cause, Comparison, Known, Seq};
use chainrules_core::engine::{
    Call, Engine, Failure, Held, Level, List, Operand, Recorder, Reverse, index_out_of_bounds,
    retype,
};
use chainrules_core::*;
use ndarray::Dimension;

use super::link::Link;
use super::term::Term;
use super::{Var, list, traced};
use crate::tape::active::{self, Id};
use crate::tape::compound::Compound;
use crate::tape::segment::{Segment, captures_so_far};
use crate::tape::{NOWHERE, Slot, Tape};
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
    const TRACES: bool = tracing::IS_BUILT && T::DEPTH == 0 && size_of::<T>() == size_of::<f64>();

    #[inline(always)]
    fn lift(value: T) -> Self {
        Self::scalar(value, T::zero(), Id::CONSTANT)
    }

    #[inline(always)]
    fn unlift(self) -> T {
        if Self::any_labelled([self]) {
            trace::stop(Cause::Peek);
        }
        self.value
    }

    #[inline(always)]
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

    #[inline(always)]
    fn unseen_value(this: Self) -> T {
        this.value
    }

    #[inline(always)]
    fn unseen_is_lifted(this: Self) -> bool {
        this.id == Id::CONSTANT || this.factor.is_hard_zero()
    }

    #[inline(always)]
    fn compare_values(comparison: Comparison, a: Self, b: Self) -> bool {
        if const { Self::TRACES } && Self::any_labelled([a, b]) {
            traced::compare(comparison, (a.id, a.value.plain()), (b.id, b.value.plain()));
        }
        T::compare_values(comparison, a.value, b.value)
    }

    #[inline(always)]
    fn any_labelled<const N: usize>(arguments: [Self; N]) -> bool {
        let mut ids = [Id::CONSTANT; N];
        __unrolled!(i < N => { ids[i] = arguments[i].id; });
        Self::TRACES && Id::any_label(ids)
    }

    fn labelled(this: Self, address: Address) -> Self {
        Self::scalar(this.value, this.factor, tracing::label(this.id, address))
    }

    #[inline(always)]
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

    #[inline(always)]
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

    #[inline(always)]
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
    let tape = active::tape_of(x.id);
    link.bind(&tape);
    Var::record(&tape, x.value, link.slot, move |&dx: &T, tape| {
        operation.start_pulling();
        watch::gave_cotangent::<Point, T>(&dx);
        link.add_cotangent(tape, dx);
    })
}

/// Marks the block before it as that of `operation`.
fn announce<W: Real>(tape: &Tape<W>, operation: Operation) {
    tape.push_block(0, Slot::MAX, None, move |_| operation.start_pulling());
}

impl<T: Real> Engine<Self> for Var<T> {
    type Compound<K: Form> = Var<K::Of<T>>;
    type Link<K: Form> = Link<K, T>;
    type List = list::OnTape<T>;

    const LISTS: bool = T::DEPTH == 0;

    /// The search for a NaN and a trace both name whole operations.
    #[inline(always)]
    fn wants_scalars() -> bool {
        Self::LISTS && !watch::is_on() && !tracing::is_on()
    }

    #[inline]
    fn list(scalars: &[Self]) -> Option<At<Vector, Self>> {
        list::gather(scalars).map(retype)
    }

    fn traced_elements<K: Form>(link: &Link<K, T>) -> Seq {
        let Some(whole) = &link.compound else {
            return tracing::address(link.id, 0.0).into();
        };
        match tracing::elements(link.id) {
            Some(elements) => elements,
            None => Seq::repeated(Address::of_element(0), tangent::len(&*whole.value)),
        }
    }

    #[inline]
    fn split<K: Form>(scalars: Held<'_, K, Self>) -> Operand<'_, K, Self> {
        let (mut first, len) = (Id::CONSTANT, K::len::<Self>(&*scalars));
        let value = K::map(&*scalars, &mut |x: Self| {
            if first == Id::CONSTANT {
                first = x.id;
            }
            x.value
        });
        if first == Id::CONSTANT {
            return Operand::new(Held::owned(value), None);
        }

        let tape = active::tape_of::<T::Wide>(first);
        let (mut sources, mut foreign) = (Buffer::blank(len, (NOWHERE, T::zero())), None);
        let mut unfilled = sources.iter_mut();
        K::for_each(&*scalars, &mut |x: Self| {
            let slot = if x.id == Id::CONSTANT {
                Some(NOWHERE)
            } else {
                tape.try_slot(x.id)
            };
            match (unfilled.next(), slot) {
                (Some(source), Some(slot)) => *source = (slot, x.factor),
                _ => foreign = Some(x.id),
            }
        });
        if let Some(id) = foreign {
            active::foreign(id);
        }
        if const { K::IS_SCALAR } {
            return Operand::new(Held::Inline(value), Some(Link::scalar(first, sources[0].1)));
        }
        let (slot, compound) = Compound::gather(&tape, value, sources);
        if const { Self::TRACES } && trace::is_on() {
            traced::gather(tape.id(slot), &K::elements::<Self>(&scalars));
        }
        Operand::new(
            Held::shared(compound.clone()),
            Some(Link::compound(tape.id(slot), compound)),
        )
    }

    fn assemble<K: Form>(operand: Operand<'_, K, Self>) -> At<K, Self> {
        let (value, link) = operand.into_parts();
        let copy = || K::copy::<T>(&*value);
        retype::<Var<K::Of<T>>, _>(match link {
            None => Var::constant_of(copy()),
            Some(link) if K::IS_SCALAR => Var::scalar(retype(copy()), link.factor, link.id),
            Some(link) => Var::handle(link.id),
        })
    }

    #[inline(always)]
    fn run<C: Call<Self>>(call: C) -> Result<At<C::Form, Self>, C::Error> {
        call.reverse()
    }

    fn unpack<K: Form>(value: At<K, Self>) -> Of<K, Self> {
        if const { K::IS_SCALAR } {
            return retype(value);
        }
        let whole: Var<K::Of<T>> = retype(value);
        if let Some(list) = whole.as_list() {
            let mut scalars = pool::take_room(list.len());
            scalars.clear();
            scalars.extend((0..list.len()).map(|index| list.get(index)));
            return retype(ndarray::Array1::from(scalars));
        }
        let compound = whole.compound();
        let first = whole.first_element(&compound);
        let mut position = 0..;
        tangent::map(&*compound.value, |value| {
            element(value, first, position.next().unwrap_or_default())
        })
    }

    #[inline]
    fn element<D: Dimension + 'static>(array: &Var<ndarray::Array<T, D>>, index: D) -> Self {
        array.element_at(index)
    }

    fn rrule_via_ad<K: Form, Y: Argument<Scalar = Self>>(
        f: impl Fn(At<K, Self>) -> Y,
        x: Of<K, T>,
    ) -> (Of<Y::Form, T>, Pullback<Of<Y::Form, T>, Of<K, T>>) {
        let Some(tape) = active::innermost::<T::Wide>().map(|tape| tape.share()) else {
            return crate::pullback(|x: Var<K::Of<T>>| f(retype(x)), &x);
        };
        let argument = tape.mark();
        let (x, input) = Link::<K, T>::input::<K::Of<T>>(&tape, x);
        // Only the enclosing sweep reaches this block, and by then the segment's own has collected.
        let input_slots = argument..tape.mark();
        let refuse_escapes = move |tape: &Tape<T::Wide>| tape.refuse_escapes(input_slots.clone());
        tape.push_block(0, Slot::MAX, None, refuse_escapes);

        let start = tape.mark();
        let (y, output) = Link::output(&tape, f(retype(x)));
        let segment = Segment::close(
            &tape,
            argument,
            start,
            output.as_ref().map(|link| link.slot),
        );
        let pullback = Pullback::from_fn(&y, move |dy: &Of<Y::Form, T>| {
            let seed = |tape: &Tape<T::Wide>| {
                output
                    .iter()
                    .for_each(|link| link.add_cotangent(tape, dy.clone()))
            };
            segment.sweep(seed, |tape| input.take_gradient(tape))
        });
        (y, pullback)
    }
}

#[inline(always)]
pub(super) fn element<T: Real>(value: T, first: Option<Id>, position: usize) -> Var<T> {
    first.map_or(Var::lift(value), |first| {
        Var::scalar(value, T::one(), first.plus(position as Slot))
    })
}

impl<V: Differentiable> Var<V> {
    /// The id of the first scalar, unless the value is a constant.
    #[inline]
    #[track_caller]
    pub(super) fn first_element(self, compound: &Rc<Compound<V::Form, V::Scalar>>) -> Option<Id> {
        let tape = active::tape_of(self.id);
        if !compound.tracked {
            return None;
        }
        let first = tape.id(compound.elements(&tape, tape.slot(self.id)));
        if const { Var::<V::Scalar>::TRACES } && trace::is_on() {
            return Some(tracing::label_elements(self.id, first));
        }
        Some(first)
    }
}

impl<T: Real, D: Dimension + 'static> Var<ndarray::Array<T, D>> {
    #[inline]
    #[track_caller]
    pub(super) fn element_at(self, index: D) -> Var<T> {
        if let Some(list) = self.as_list() {
            if index[0] >= list.len() {
                index_out_of_bounds(index.slice(), &[list.len()]);
            }
            return list.get(index[0]);
        }
        let compound = self.compound();
        let array = &*compound.value;
        let value = (index.ndim() == array.ndim())
            .then(|| array.get(index.clone()))
            .flatten();
        let Some(&value) = value else {
            index_out_of_bounds(index.slice(), array.shape())
        };
        let position = index
            .slice()
            .iter()
            .zip(array.shape())
            .fold(0, |position, (i, len)| position * len + i);
        element(value, self.first_element(&compound), position)
    }
}

impl<T: Real> Reverse for Var<T> {
    type Sweep = Tape<T::Wide>;
    type Recorder = Pending;

    #[inline]
    fn failure(tape: &Self::Sweep) -> &Failure {
        &tape.failure
    }

    #[inline]
    fn like<K: Form>(link: &Link<K, T>) -> &K::Of<T> {
        match &link.compound {
            Some(compound) if !K::IS_SCALAR => &compound.value,
            _ => (&link.factor as &dyn Any)
                .downcast_ref()
                .expect("the link is of a scalar"),
        }
    }

    #[inline(always)]
    fn take<K: Form>(link: &Link<K, T>) -> Option<K::Of<T>> {
        if const { K::IS_SCALAR } {
            None
        } else {
            link.compound.as_ref()?.take_cotangent()
        }
    }

    #[inline(always)]
    fn put<K: Form>(tape: &Self::Sweep, link: &Link<K, T>, cotangent: K::Of<T>) {
        if const { watch::IS_BUILT } && watch::is_on() {
            watch::gave_cotangent::<K, T>(&cotangent);
        }
        link.add_cotangent(tape, cotangent);
    }
}

/// A rule's call between its start and its record.
pub struct Pending {
    /// Any tracked argument, which names the tape.
    argument: Id,
    first_input: Slot,
    captures_before: u64,
    rule: &'static str,
}

impl<T: Real> Recorder<Var<T>> for Pending {
    #[inline]
    fn begin<R>() -> Self {
        Self {
            rule: if const { watch::IS_BUILT } {
                std::any::type_name::<R>()
            } else {
                ""
            },
            argument: Id::CONSTANT,
            first_input: Slot::MAX,
            captures_before: captures_so_far(),
        }
    }

    #[inline(always)]
    fn depend_on<K: Form>(&mut self, link: &mut Link<K, T>) {
        if self.argument == Id::CONSTANT {
            self.argument = link.id;
        }
        link.bind(&active::tape_of(self.argument));
        self.first_input = self.first_input.min(link.slot);
    }

    #[inline(always)]
    fn finish<K: Form>(
        self,
        value: K::Of<T>,
        pullback: impl Fn(&K::Of<T>, &Tape<T::Wide>) + 'static,
    ) -> At<K, Var<T>> {
        let tape = match self.argument {
            Id::CONSTANT if captures_so_far() == self.captures_before => None,
            Id::CONSTANT => active::innermost(),
            argument => Some(active::tape_of(argument)),
        };
        let operation = (watch::IS_BUILT && watch::is_on()).then_some(Operation::here(self.rule));
        if const { watch::IS_BUILT }
            && let Some(operation) = operation
        {
            operation.gave_value::<K, T>(&value);
        }
        let Some(tape) = tape else {
            return retype(Var::<K::Of<T>>::constant_of(value));
        };
        let mut outline = None;
        if const { Var::<T>::TRACES } && trace::is_on() {
            outline = Some(traced::outline::<K::Of<T>>(&value));
        }
        let mut result = Var::<K::Of<T>>::record(&tape, value, self.first_input, pullback);
        if let Some(outline) = outline {
            result.id = traced::result(result.id, outline, K::IS_SCALAR);
        }
        if let Some(operation) = operation {
            announce(&tape, operation);
        }
        retype(result)
    }
}
