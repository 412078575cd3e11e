//! One SIMD register of `f64`, with operators.
//!
//! Everything here is `inline(always)`: an intrinsic becomes an instruction only once it has been
//! inlined into the kernel, which is the one function compiled for the instruction set.
//!
//! Operations are forced inline, so that they get their kernel's instruction set. A debug build is spared that: each
//! would add to the kernel's stack frame, until a long formula overflowed a thread's stack.

use std::hint::cold_path;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::Simd;

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// `f32` or `f64`. Both are computed in `f64` lanes, so single-precision sums do not drift.
pub trait Element: sealed::Sealed + Pod + Into<f64> {
    /// The nearest value of this type.
    fn nearest(x: f64) -> Self;
}

impl Element for f32 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nearest(x: f64) -> Self {
        x as f32
    }
}

impl Element for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn nearest(x: f64) -> Self {
        x
    }
}

/// As many `f64` as fit in a register of the instruction set `S`.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd> {
    simd: S,
    values: S::Floats,
}

/// The result of comparing [`Lanes`]: one truth value per lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask<S: Simd> {
    simd: S,
    bits: S::Flags,
}

impl<S: Simd> Lanes<S> {
    /// The number of lanes.
    pub const WIDTH: usize = S::LANES;

    /// `value` in every lane.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn splat(simd: S, value: f64) -> Self {
        Self {
            simd,
            values: simd.splat(value),
        }
    }

    /// `value` in every lane, on the instruction set of `self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    /// The elements from `start` on. Lanes past the end repeat the last element, so that they hold
    /// valid input.
    ///
    /// # Panics
    /// If `source` is empty.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load<P: Element>(simd: S, source: &[P], start: usize) -> Self {
        if let Some(source) = source.get(start..start.wrapping_add(Self::WIDTH)) {
            return Self::load_whole(simd, source);
        }
        cold_path();
        let mut lanes = Self::splat(simd, 0.0);
        if const { Self::has_partial_access::<P>() } {
            let rest = source.get(start..).unwrap_or_default();
            return lanes.before(rest.len()).select(
                lanes.with(simd.load_some(cast_slice(rest))),
                source[source.len() - 1].into(),
            );
        }
        for lane in 0..Self::WIDTH {
            lanes.as_mut_slice()[lane] = source[(start + lane).min(source.len() - 1)].into();
        }
        lanes
    }

    /// The first elements of `source`.
    ///
    /// # Panics
    /// If they do not fill the lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load_whole<P: Element>(simd: S, source: &[P]) -> Self {
        let mut lanes = Self::splat(simd, 0.0);
        for lane in 0..Self::WIDTH {
            lanes.as_mut_slice()[lane] = source[lane].into();
        }
        lanes
    }

    /// Writes the lanes from `start` on, dropping those past the end.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn store<P: Element>(self, target: &mut [P], start: usize) {
        let source = self.as_slice();
        if let Some(target) = target.get_mut(start..start.wrapping_add(Self::WIDTH)) {
            for lane in 0..Self::WIDTH {
                target[lane] = P::nearest(source[lane]);
            }
            return;
        }
        cold_path();
        if const { Self::has_partial_access::<P>() } {
            let rest = target.get_mut(start..).unwrap_or_default();
            self.simd.store_some(cast_slice_mut(rest), self.values);
        } else {
            for lane in 0..Self::WIDTH {
                if let Some(target) = target.get_mut(start + lane) {
                    *target = P::nearest(source[lane]);
                }
            }
        }
    }

    /// The first `count` lanes, and zero in the others.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn first(self, count: usize) -> Self {
        if count >= Self::WIDTH {
            return self;
        }
        cold_path();
        self.before(count).select(self, 0.0)
    }

    /// The first `count` lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn before(self, count: usize) -> Mask<S> {
        const POSITIONS: [f64; 16] = [
            0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.,
        ];
        Self::load_whole(self.simd, &POSITIONS).less(f64::from(count as i32))
    }

    /// Whether moving part of a register beats moving its lanes one by one.
    const fn has_partial_access<P>() -> bool {
        size_of::<P>() == size_of::<f64>() && Self::WIDTH >= 4
    }

    /// The lanes, one by one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_slice(&self) -> &[f64] {
        cast_slice(std::slice::from_ref(&self.values))
    }

    /// The lanes, one by one, for writing.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        cast_slice_mut(std::slice::from_mut(&mut self.values))
    }

    /// The sum of the lanes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sum(self) -> f64 {
        self.simd.sum(self.values)
    }

    /// `self * factor + addend`, rounded once where the instruction set can.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn mul_add(self, factor: impl Operand<S>, addend: impl Operand<S>) -> Self {
        self.with(
            self.simd
                .mul_add(self.values, factor.raw(self.simd), addend.raw(self.simd)),
        )
    }

    /// The square root.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sqrt(self) -> Self {
        self.with(self.simd.sqrt(self.values))
    }

    /// The absolute value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn abs(self) -> Self {
        self.with(self.simd.abs(self.values))
    }

    /// The magnitude of `self` with the sign of `sign`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn copysign(self, sign: Self) -> Self {
        let sign = self.simd.and_bits(sign.values, self.simd.splat(-0.0));
        self.with(self.simd.or_bits(self.abs().values, sign))
    }

    /// Where `self < other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn less(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(self.simd.less(self.values, other.raw(self.simd)))
    }

    /// Where `self <= other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn less_or_equal(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(self.simd.less_or_equal(self.values, other.raw(self.simd)))
    }

    /// Where `self > other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn greater(self, other: impl Operand<S>) -> Mask<S> {
        self.with(other.raw(self.simd)).less(self)
    }

    /// Where `self == other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn equal(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(self.simd.equal(self.values, other.raw(self.simd)))
    }

    /// `y`, but `f` of `self` in the lanes that are `rare`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn patched(mut self, y: Self, rare: Mask<S>, f: fn(f64) -> f64) -> Self {
        if !rare.any() {
            return y;
        }
        for x in self.as_mut_slice() {
            *x = f(*x);
        }
        rare.select(self, y)
    }

    /// Applies `f` to each lane's bit pattern. The compiler turns the loop into integer SIMD.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn map_bits(mut self, f: impl Fn(u64) -> u64) -> Self {
        let bits: &mut [u64] = cast_slice_mut(self.as_mut_slice());
        for lane in 0..Self::WIDTH {
            bits[lane] = f(bits[lane]);
        }
        self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with(self, values: S::Floats) -> Self {
        Self {
            simd: self.simd,
            values,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mask(self, bits: S::Flags) -> Mask<S> {
        Mask {
            simd: self.simd,
            bits,
        }
    }
}

/// [`Lanes`], or an `f64` that stands for every lane.
pub trait Operand<S: Simd> {
    fn raw(self, simd: S) -> S::Floats;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn raw(self, _: S) -> S::Floats {
        self.values
    }
}

impl<S: Simd> Operand<S> for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn raw(self, simd: S) -> S::Floats {
        simd.splat(self)
    }
}

macro_rules! arithmetic {
    ($($Trait:ident $method:ident),*) => {$(
        impl<S: Simd, B: Operand<S>> $Trait<B> for Lanes<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: B) -> Self {
                self.with(self.simd.$method(self.values, other.raw(self.simd)))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        self.with(self.simd.neg(self.values))
    }
}

impl<S: Simd> Mask<S> {
    /// `if_true` in the lanes that hold, and `if_false` in the others.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn select(self, if_true: impl Operand<S>, if_false: impl Operand<S>) -> Lanes<S> {
        let Self { simd, bits } = self;
        Lanes {
            simd,
            values: simd.select(bits, if_true.raw(simd), if_false.raw(simd)),
        }
    }

    /// Whether any lane holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn any(self) -> bool {
        self.simd.any(self.bits)
    }
}

macro_rules! logic {
    ($($Trait:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd> $Trait for Mask<S> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: Self) -> Self {
                Self { simd: self.simd, bits: self.simd.$instruction(self.bits, other.bits) }
            }
        }
    )*};
}
logic!(BitAnd bitand both, BitOr bitor either);

impl<S: Simd> Not for Mask<S> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn not(self) -> Self {
        Self {
            simd: self.simd,
            bits: self.simd.not(self.bits),
        }
    }
}
