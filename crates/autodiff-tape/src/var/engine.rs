//! The tracked scalar as an engine: how its values are split for a rule, and put together again.

use chainrules_core::engine::pool::{self, Buffer};
use chainrules_core::engine::trace::{self, Address, Seq};
use chainrules_core::engine::{Call, Engine, Held, Level, List, Operand, retype};
use chainrules_core::*;
use ndarray::Dimension;

use super::elements::element;
use super::link::Link;
use super::{Var, list, traced};
use crate::tape::active::{self, Id};
use crate::tape::compound::Compound;
use crate::tape::segment::Segment;
use crate::tape::{NOWHERE, Slot, Tape};
use crate::{tracing, watch};

impl<T: Real> Engine<Self> for Var<T> {
    type Compound<K: Form> = Var<K::Of<T>>;
    type Link<K: Form> = Link<K, T>;
    type List<'a> = list::OnTape<'a, T>;

    const LISTS: bool = T::DEPTH == 0;

    /// The search for a NaN and a trace both name whole operations.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wants_scalars() -> bool {
        Self::LISTS && !watch::is_on() && !tracing::is_on()
    }

    #[inline]
    fn list(scalars: &[Self]) -> Option<At<Vector, Self>> {
        list::gather(scalars).map(retype)
    }

    #[inline(never)]
    fn traced_elements<K: Form>(link: &Link<K, T>) -> Seq {
        let Some(whole) = &link.compound else {
            return tracing::address(link.id, 0.0).into();
        };
        match tracing::elements(link.id) {
            Some(elements) => elements,
            None => Seq::repeated(Address::of_element(0), tangent::len(&*whole.value)),
        }
    }

    #[inline(never)]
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

        let tape = active::tape_of::<T::Wide>(&first);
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<C: Call<Self>>(call: C) -> Result<At<C::Form, Self>, C::Error> {
        call.reverse()
    }

    #[inline(never)]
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
        let Some(tape) = active::innermost::<T::Wide>() else {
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
