//! The derivative of a tracked scalar: a factor that is pending, times that of a slot.
//!
//! Factors multiply forwards, in the scalar's own precision, while the sweep multiplies backwards in double precision. So
//! a factor goes to the tape as soon as keeping it would lose what the sweep would not.

use chainrules_core::Real;
use chainrules_core::engine::Level;

use chainrules_core::num_traits::{Float, Zero};

use crate::tape::Node;
use crate::tape::active::{self, Id};

#[derive(Clone, Copy)]
pub(super) struct Term<T> {
    pub(super) id: Id,
    pub(super) factor: T,
}

#[inline]
fn is_in_range<T: Real>(x: T) -> bool {
    let size = x.detach().abs();
    T::Base::min_positive_value() <= size && size <= T::Base::max_value()
}

/// Whether an overflow or an underflow could lose `x`.
fn is_ordinary<T: Real>(x: T) -> bool {
    x.plain().is_finite() && x.plain() != 0.0
}

const fn is_single<T: Real>() -> bool {
    !T::Base::IS_DOUBLE
}

impl<T: Real> Term<T> {
    #[inline]
    #[track_caller]
    pub(super) fn times(self, partial: T) -> Self {
        let Self { id, factor } = self;
        let product = if const { T::DEPTH == 0 } {
            partial * factor
        } else {
            partial.strong_mul(factor)
        };
        // The last test is for the compiler, which knows the partials of a sum.
        if factor.plain() == 1.0 || is_in_range(product) || partial.plain().abs() == 1.0 {
            Self {
                id,
                factor: product,
            }
        } else {
            Self::times_out_of_range(id, factor, partial)
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn times_out_of_range(id: Id, factor: T, partial: T) -> Self {
        match is_ordinary(factor) && is_ordinary(partial) {
            true => Self {
                id: record_factor(id, factor.widen()),
                factor: partial,
            },
            false => Self {
                id,
                factor: partial.strong_mul(factor),
            },
        }
    }

    /// `other` is not a constant.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub(super) fn plus(self, other: Self) -> Self {
        if self.id == Id::CONSTANT {
            return other;
        }
        if self.id == other.id {
            let sum = self.factor + other.factor;
            let is_kept = match const { is_single::<T>() } {
                true => sum.plain() == self.factor.plain() + other.factor.plain(),
                false => sum.plain().is_finite(),
            };
            if is_kept {
                return Self {
                    factor: sum,
                    ..self
                };
            }
        }
        Self {
            id: record_node(self.id, self.factor.widen(), other.id, other.factor.widen()),
            factor: T::one(),
        }
    }

    #[inline]
    #[track_caller]
    pub(super) fn narrow(id: Id, wide: T::Wide) -> Self {
        match T::narrow(wide) {
            factor if is_single::<T>() && !is_in_range(factor) && is_ordinary(wide) => Self {
                id: record_factor(id, wide),
                factor: T::one(),
            },
            factor => Self { id, factor },
        }
    }
}

#[track_caller]
fn record_factor<W: Real>(id: Id, factor: W) -> Id {
    record_node(id, factor, id, Zero::zero())
}

/// The usual case makes no call, so the caller's numbers stay in their registers.
#[cfg_attr(not(debug_assertions), inline(always))]
#[track_caller]
fn record_node<W: Real>(a: Id, da: W, b: Id, db: W) -> Id {
    if let Some((tape, origin, slots)) = active::innermost_of::<W>(&[a, b])
        && let Some(slot) = tape.push_if_room(Node::new(slots, [da, db]))
    {
        return origin.plus(slot);
    }
    record_anywhere(a, da, b, db)
}

#[cold]
#[inline(never)]
#[track_caller]
fn record_anywhere<W: Real>(a: Id, da: W, b: Id, db: W) -> Id {
    let tape = active::tape_of::<W>(&a);
    tape.id(tape.push(Node::new([tape.slot(a), tape.slot(b)], [da, db])))
}
