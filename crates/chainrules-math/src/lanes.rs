//! One SIMD register of `f64`, with operators.
//!
//! Everything here is `inline(always)`: an intrinsic becomes an instruction only once it has been
//! inlined into the kernel, which is the one function compiled for the instruction set.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// `f32` or `f64`. Both are computed in `f64` lanes, so single-precision sums do not drift.
pub trait Element: sealed::Sealed + Copy + Into<f64> + 'static {
    /// The nearest value of this type.
    fn nearest(x: f64) -> Self;
}

impl Element for f32 {
    #[inline(always)]
    fn nearest(x: f64) -> Self {
        x as f32
    }
}

impl Element for f64 {
    #[inline(always)]
    fn nearest(x: f64) -> Self {
        x
    }
}

/// As many `f64` as fit in a register of the instruction set `S`.
#[derive(Clone, Copy, Debug)]
pub struct Lanes<S: Simd> {
    simd: S,
    values: S::f64s,
}

/// The result of comparing [`Lanes`]: one truth value per lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask<S: Simd> {
    simd: S,
    bits: S::m64s,
}

impl<S: Simd> Lanes<S> {
    /// The number of lanes.
    pub const WIDTH: usize = S::F64_LANES;

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self {
            simd,
            values: simd.splat_f64s(value),
        }
    }

    /// `value` in every lane, on the instruction set of `self`.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    /// The elements from `start` on. Lanes past the end repeat the last element, so that they hold
    /// valid input.
    ///
    /// # Panics
    /// If `source` is empty.
    #[inline(always)]
    pub fn load<P: Element>(simd: S, source: &[P], start: usize) -> Self {
        if let Some(source) = source.get(start..start.wrapping_add(Self::WIDTH)) {
            return Self::load_whole(simd, source);
        }
        let mut lanes = Self::splat(simd, 0.0);
        for lane in 0..Self::WIDTH {
            lanes.as_mut_slice()[lane] = source[(start + lane).min(source.len() - 1)].into();
        }
        lanes
    }

    /// The first elements of `source`.
    ///
    /// # Panics
    /// If they do not fill the lanes.
    #[inline(always)]
    pub fn load_whole<P: Element>(simd: S, source: &[P]) -> Self {
        let mut lanes = Self::splat(simd, 0.0);
        for lane in 0..Self::WIDTH {
            lanes.as_mut_slice()[lane] = source[lane].into();
        }
        lanes
    }

    /// Writes the lanes from `start` on, dropping those past the end.
    #[inline(always)]
    pub fn store<P: Element>(self, target: &mut [P], start: usize) {
        let source = self.as_slice();
        if let Some(target) = target.get_mut(start..start.wrapping_add(Self::WIDTH)) {
            for lane in 0..Self::WIDTH {
                target[lane] = P::nearest(source[lane]);
            }
        } else {
            for lane in 0..Self::WIDTH {
                if let Some(target) = target.get_mut(start + lane) {
                    *target = P::nearest(source[lane]);
                }
            }
        }
    }

    /// The first `count` lanes, and zero in the others.
    #[inline(always)]
    pub fn first(self, count: usize) -> Self {
        if count >= Self::WIDTH {
            return self;
        }
        let index = Self::load(self.simd, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], 0);
        index
            .less(f64::from(count as i32))
            .select(self, self.constant(0.0))
    }

    /// The lanes, one by one.
    #[inline(always)]
    pub fn as_slice(&self) -> &[f64] {
        cast_slice(std::slice::from_ref(&self.values))
    }

    /// The lanes, one by one, for writing.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [f64] {
        cast_slice_mut(std::slice::from_mut(&mut self.values))
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.simd.reduce_sum_f64s(self.values)
    }

    /// `self * factor + addend`, rounded once where the instruction set can.
    #[inline(always)]
    pub fn mul_add(self, factor: impl Operand<S>, addend: impl Operand<S>) -> Self {
        self.with(self.simd.mul_add_e_f64s(
            self.values,
            factor.raw(self.simd),
            addend.raw(self.simd),
        ))
    }

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        self.with(self.simd.sqrt_f64s(self.values))
    }

    /// The absolute value.
    #[inline(always)]
    pub fn abs(self) -> Self {
        self.with(self.simd.abs_f64s(self.values))
    }

    /// The magnitude of `self` with the sign of `sign`.
    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        let sign = self.simd.and_f64s(sign.values, self.simd.splat_f64s(-0.0));
        self.with(self.simd.or_f64s(self.abs().values, sign))
    }

    /// Where `self < other`.
    #[inline(always)]
    pub fn less(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(self.simd.less_than_f64s(self.values, other.raw(self.simd)))
    }

    /// Where `self <= other`.
    #[inline(always)]
    pub fn less_or_equal(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(
            self.simd
                .less_than_or_equal_f64s(self.values, other.raw(self.simd)),
        )
    }

    /// Where `self > other`.
    #[inline(always)]
    pub fn greater(self, other: impl Operand<S>) -> Mask<S> {
        self.with(other.raw(self.simd)).less(self)
    }

    /// Where `self == other`.
    #[inline(always)]
    pub fn equal(self, other: impl Operand<S>) -> Mask<S> {
        self.mask(self.simd.equal_f64s(self.values, other.raw(self.simd)))
    }

    /// `y`, but `f` of `self` in the lanes that are `rare`.
    #[inline(always)]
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
    #[inline(always)]
    pub(crate) fn map_bits(mut self, f: impl Fn(u64) -> u64) -> Self {
        let bits: &mut [u64] = cast_slice_mut(self.as_mut_slice());
        for lane in 0..Self::WIDTH {
            bits[lane] = f(bits[lane]);
        }
        self
    }

    #[inline(always)]
    fn with(self, values: S::f64s) -> Self {
        Self {
            simd: self.simd,
            values,
        }
    }

    #[inline(always)]
    fn mask(self, bits: S::m64s) -> Mask<S> {
        Mask {
            simd: self.simd,
            bits,
        }
    }
}

/// [`Lanes`], or an `f64` that stands for every lane.
pub trait Operand<S: Simd> {
    fn raw(self, simd: S) -> S::f64s;
}

impl<S: Simd> Operand<S> for Lanes<S> {
    #[inline(always)]
    fn raw(self, _: S) -> S::f64s {
        self.values
    }
}

impl<S: Simd> Operand<S> for f64 {
    #[inline(always)]
    fn raw(self, simd: S) -> S::f64s {
        simd.splat_f64s(self)
    }
}

macro_rules! arithmetic {
    ($($Trait:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, B: Operand<S>> $Trait<B> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: B) -> Self {
                self.with(self.simd.$instruction(self.values, other.raw(self.simd)))
            }
        }
    )*};
}
arithmetic!(Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s);

impl<S: Simd> Neg for Lanes<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.with(self.simd.neg_f64s(self.values))
    }
}

impl<S: Simd> Mask<S> {
    /// `if_true` in the lanes that hold, and `if_false` in the others.
    #[inline(always)]
    pub fn select(self, if_true: impl Operand<S>, if_false: impl Operand<S>) -> Lanes<S> {
        let Self { simd, bits } = self;
        Lanes {
            simd,
            values: simd.select_f64s(bits, if_true.raw(simd), if_false.raw(simd)),
        }
    }

    /// Whether any lane holds.
    #[inline(always)]
    pub fn any(self) -> bool {
        // A mask is either a register of whole lanes or, in AVX-512, a byte.
        let mask = std::slice::from_ref(&self.bits);
        if const { size_of::<S::m64s>() < size_of::<u64>() } {
            return cast_slice::<_, u8>(mask)[0] != 0;
        }
        let words: &[u64] = cast_slice(mask);
        let mut any = 0;
        for lane in 0..words.len() {
            any |= words[lane] >> 63;
        }
        any != 0
    }
}

macro_rules! logic {
    ($($Trait:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd> $Trait for Mask<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { simd: self.simd, bits: self.simd.$instruction(self.bits, other.bits) }
            }
        }
    )*};
}
logic!(BitAnd bitand and_m64s, BitOr bitor or_m64s);

impl<S: Simd> Not for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self {
            simd: self.simd,
            bits: self.simd.not_m64s(self.bits),
        }
    }
}
