//! The instructions behind [`Lanes`](crate::Lanes): those of one register, or of two in step.

use std::fmt::Debug;

use bytemuck::{Pod, cast_slice};

/// Declares [`Simd`] from the operations that act on each lane alone, each with its name in pulp.
macro_rules! simd {
    ($($name:ident = $instruction:ident($($x:ident: $X:ident),+) -> $Y:ident;)*) => {
        /// An instruction set. Its methods are those of [`Lanes`](crate::Lanes).
        #[allow(missing_docs)]
        pub trait Simd: Copy + Debug + 'static {
            type Floats: Pod + Debug;
            type Flags: Copy + Debug;
            const LANES: usize;
            const REGISTERS: usize;

            fn splat(self, value: f64) -> Self::Floats;
            /// Lanes past the end of `source` are zero.
            fn load_some(self, source: &[f64]) -> Self::Floats;
            fn store_some(self, target: &mut [f64], x: Self::Floats);
            fn sum(self, x: Self::Floats) -> f64;
            fn any(self, flags: Self::Flags) -> bool;
            $(fn $name(self, $($x: Self::$X),+) -> Self::$Y;)*
        }

        impl<S: pulp::Simd> Simd for S {
            type Floats = S::f64s;
            type Flags = S::m64s;
            const LANES: usize = S::F64_LANES;
            const REGISTERS: usize = 1;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn splat(self, value: f64) -> S::f64s {
                self.splat_f64s(value)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn load_some(self, source: &[f64]) -> S::f64s {
                self.partial_load_f64s(source)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn store_some(self, target: &mut [f64], x: S::f64s) {
                self.partial_store_f64s(target, x);
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn sum(self, x: S::f64s) -> f64 {
                self.reduce_sum_f64s(x)
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn any(self, flags: S::m64s) -> bool {
                any(std::slice::from_ref(&flags))
            }

            $(
                #[cfg_attr(not(debug_assertions), inline(always))]
                fn $name(self, $($x: Self::$X),+) -> Self::$Y {
                    self.$instruction($($x),+)
                }
            )*
        }

        impl<S: pulp::Simd> Simd for Paired<S> {
            type Floats = [S::f64s; 2];
            type Flags = [S::m64s; 2];
            const LANES: usize = 2 * S::F64_LANES;
            const REGISTERS: usize = 2;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn splat(self, value: f64) -> Self::Floats {
                [self.0.splat_f64s(value); 2]
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn load_some(self, source: &[f64]) -> Self::Floats {
                let (first, second) = source.split_at(source.len().min(S::F64_LANES));
                [self.0.partial_load_f64s(first), self.0.partial_load_f64s(second)]
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn store_some(self, target: &mut [f64], x: Self::Floats) {
                let (first, second) = target.split_at_mut(target.len().min(S::F64_LANES));
                self.0.partial_store_f64s(first, x[0]);
                self.0.partial_store_f64s(second, x[1]);
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn sum(self, x: Self::Floats) -> f64 {
                self.0.reduce_sum_f64s(self.0.add_f64s(x[0], x[1]))
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn any(self, flags: Self::Flags) -> bool {
                Simd::any(self.0, self.0.or_m64s(flags[0], flags[1]))
            }

            $(
                #[cfg_attr(not(debug_assertions), inline(always))]
                fn $name(self, $($x: Self::$X),+) -> Self::$Y {
                    [self.0.$instruction($($x[0]),+), self.0.$instruction($($x[1]),+)]
                }
            )*
        }
    };
}

simd! {
    add = add_f64s(a: Floats, b: Floats) -> Floats;
    sub = sub_f64s(a: Floats, b: Floats) -> Floats;
    mul = mul_f64s(a: Floats, b: Floats) -> Floats;
    div = div_f64s(a: Floats, b: Floats) -> Floats;
    mul_add = mul_add_e_f64s(a: Floats, b: Floats, c: Floats) -> Floats;
    neg = neg_f64s(x: Floats) -> Floats;
    abs = abs_f64s(x: Floats) -> Floats;
    sqrt = sqrt_f64s(x: Floats) -> Floats;
    and_bits = and_f64s(a: Floats, b: Floats) -> Floats;
    or_bits = or_f64s(a: Floats, b: Floats) -> Floats;
    less = less_than_f64s(a: Floats, b: Floats) -> Flags;
    less_or_equal = less_than_or_equal_f64s(a: Floats, b: Floats) -> Flags;
    equal = equal_f64s(a: Floats, b: Floats) -> Flags;
    select = select_f64s(flags: Flags, if_true: Floats, if_false: Floats) -> Floats;
    both = and_m64s(a: Flags, b: Flags) -> Flags;
    either = or_m64s(a: Flags, b: Flags) -> Flags;
    not = not_m64s(flags: Flags) -> Flags;
}

/// Two registers in step. A long formula is a chain of operations that wait for each other, and the processor
/// does not look far enough ahead to start on the next elements meanwhile.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Paired<S>(pub(crate) S);

/// A mask is either a register of whole lanes or, in AVX-512, a byte.
#[cfg_attr(not(debug_assertions), inline(always))]
fn any<M: bytemuck::NoUninit>(mask: &[M]) -> bool {
    if const { size_of::<M>() < size_of::<u64>() } {
        return cast_slice::<_, u8>(mask)[0] != 0;
    }
    let words: &[u64] = cast_slice(mask);
    let mut any = 0;
    for lane in 0..words.len() {
        any |= words[lane] >> 63;
    }
    any != 0
}
