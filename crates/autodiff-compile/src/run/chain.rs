//! Arithmetic in a loop. A chain takes a block of elements through its links, and holds the latest result in registers.
#![allow(unsafe_code)]

use chainrules_math::{Lanes, Simd};

use super::loops::{Operand, Reach};
use super::memory::{Memory, STEP};
use crate::basic::Basic;

macro_rules! codes {
    ($($Basic:ident)*) => {
        /// What a link does to the held block x. One that is named after a basic operation has x as its first operand.
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum Code {
            $($Basic,)*
            Load,
            Store,
            Square,
            /// a − x.
            SubFrom,
            /// a / x.
            DivInto,
            DivByScalar,
            /// Adds x to the running sums in its operand.
            Sum,
            /// Fails unless x is within the link's bounds.
            Guard,
        }

        impl From<Basic> for Code {
            fn from(basic: Basic) -> Self {
                match basic {
                    $(Basic::$Basic => Self::$Basic,)*
                }
            }
        }
    };
}
codes!(Copy Neg Abs Sqrt Add Sub Mul Div Copysign StrongMul MulAdd MulSub Less Equal And Or Not Select IfLess IfEqual);

pub(super) struct Link {
    pub(super) code: Code,
    pub(super) operands: [Operand; 3],
    pub(super) bounds: [f64; 2],
    pub(super) guard: u32,
}

/// The machine registers that hold a block. Every instruction set has as many again for operands.
const HELD: usize = 8;

/// Runs `links` on the `len` elements from `start` on, and gives the number of a guard that fails.
///
/// # Safety
/// `memory` has the layout of the operands, each of which has room for these elements and a step more.
#[inline(always)]
pub(super) unsafe fn run<S: Simd>(
    simd: S,
    links: &[Link],
    memory: Memory,
    start: usize,
    len: usize,
) -> Result<(), u32> {
    let (parts, zero) = (HELD / S::REGISTERS, Lanes::splat(simd, 0.0));
    const { assert!(STEP.is_multiple_of(HELD / S::REGISTERS * S::LANES)) };
    let (mut held, mut index) = ([zero; HELD], 0);
    while index < len {
        let (origins, rest) = (Reach::origins(memory, start, index), len - index);
        for link in links {
            let at = |i: usize, part: usize| {
                let Operand { reach, offset } = link.operands[i];
                origins[reach as usize].wrapping_add(offset + part * S::LANES)
            };
            macro_rules! get {
                ($i:expr, $part:expr) => {
                    // SAFETY: The caller's.
                    Lanes::load_whole(simd, unsafe {
                        std::slice::from_raw_parts(at($i, $part), S::LANES)
                    })
                };
            }
            macro_rules! each {
                (|$x:tt $(, $operand:ident $i:literal)*| $value:expr) => {
                    for part in 0..parts {
                        let ($x, $($operand),*) = (held[part], $(get!($i, part)),*);
                        held[part] = $value;
                    }
                };
            }
            // The sum over the block, without what is past the end.
            macro_rules! total {
                (|$x:ident| $term:expr) => {{
                    let mut terms = held;
                    for part in 0..parts {
                        let $x = held[part];
                        terms[part] = $term;
                    }
                    if rest < parts * S::LANES {
                        for part in 0..parts {
                            terms[part] = terms[part].first(rest.saturating_sub(part * S::LANES));
                        }
                    }
                    sum(terms)
                }};
            }
            match link.code {
                Code::Copy => {}
                Code::Neg => each!(|x| -x),
                Code::Abs => each!(|x| x.abs()),
                Code::Sqrt => each!(|x| x.sqrt()),
                Code::Square => each!(|x| x * x),
                Code::Add => each!(|x, a 0| x + a),
                Code::Sub => each!(|x, a 0| x - a),
                Code::SubFrom => each!(|x, a 0| a - x),
                Code::Mul | Code::And => each!(|x, a 0| x * a),
                Code::Div => each!(|x, a 0| x / a),
                Code::DivInto => each!(|x, a 0| a / x),
                Code::DivByScalar => held = divided(held, get!(0, 0)),
                Code::Copysign => each!(|x, a 0| x.copysign(a)),
                Code::StrongMul => each!(|x, a 0| (x.equal(0.0) | a.equal(0.0)).select(0.0, x * a)),
                Code::MulAdd => each!(|x, a 0, b 1| x.mul_add(a, b)),
                Code::MulSub => each!(|x, a 0, b 1| (-x).mul_add(a, b)),
                Code::Less => each!(|x, a 0| x.less(a).select(1.0, 0.0)),
                Code::Equal => each!(|x, a 0| x.equal(a).select(1.0, 0.0)),
                Code::Or => each!(|x, a 0| x.equal(0.0).select(a, x)),
                Code::Not => each!(|x| x.constant(1.0) - x),
                Code::Select => each!(|x, a 0, b 1| x.equal(0.0).select(b, a)),
                Code::IfLess => each!(|x, a 0, b 1, c 2| x.less(a).select(b, c)),
                Code::IfEqual => each!(|x, a 0, b 1, c 2| x.equal(a).select(b, c)),
                Code::Load => each!(|_, a 0| a),
                Code::Store => {
                    let first = at(0, 0);
                    for part in 0..parts {
                        // SAFETY: The caller's, and a result is in the workspace.
                        held[part].store(
                            unsafe {
                                std::slice::from_raw_parts_mut(first.add(part * S::LANES), S::LANES)
                            },
                            0,
                        );
                    }
                }
                Code::Sum => {
                    let sums = get!(0, 0) + total!(|x| x);
                    // SAFETY: As above.
                    sums.store(
                        unsafe { std::slice::from_raw_parts_mut(at(0, 0), S::LANES) },
                        0,
                    );
                }
                Code::Guard => {
                    let (low, high) =
                        (zero.constant(link.bounds[0]), zero.constant(link.bounds[1]));
                    let outside =
                        total!(|x| (low.less_or_equal(x) & x.less_or_equal(high)).select(0.0, 1.0));
                    if outside.greater(0.0).any() {
                        return Err(link.guard);
                    }
                }
            }
        }
        index += parts * S::LANES;
    }
    Ok(())
}

#[inline(always)]
fn sum<S: Simd>(x: [Lanes<S>; HELD]) -> Lanes<S> {
    let half = (x[0] + x[1]) + (x[2] + x[3]);
    if S::REGISTERS == 2 {
        half
    } else {
        half + ((x[4] + x[5]) + (x[6] + x[7]))
    }
}

/// x / `divisor`, which is the same in all lanes. A product with the reciprocal, corrected once by fused multiply-adds, is
/// the rounded quotient (Brisebarre, Muller and Raina, 2004) unless something underflows, or overflows to give NaN.
#[inline(always)]
fn divided<S: Simd>(mut x: [Lanes<S>; HELD], divisor: Lanes<S>) -> [Lanes<S>; HELD] {
    let (mut quotients, parts, recip) = (x, HELD / S::REGISTERS, divisor.as_slice()[0].recip());
    // The instruction sets that pair their registers all fuse.
    if S::REGISTERS == 2 && (1e-100..1e100).contains(&recip.abs()) {
        for part in 0..parts {
            let rough = x[part] * recip;
            quotients[part] = (-rough)
                .mul_add(divisor, x[part])
                .mul_add(recip, rough)
                .copysign(rough);
        }
        let total = sum(quotients);
        if !(!total.equal(total)).any() {
            return quotients;
        }
    }
    for part in 0..parts {
        x[part] = x[part] / divisor;
    }
    x
}
