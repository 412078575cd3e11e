//! Matrix-vector products. A design matrix is tall and narrow, where a general library spends its
//! time on the overhead of each row; these kernels also accumulate `f32` in double precision.

use chainrules_core::toolkit::Buffer;
use chainrules_math::{Element, Kernel, Lanes, Simd, dispatch};

use crate::gemm::Packed;

/// Sets `out` to `sum`, or adds that if `add`, with one rounding.
#[inline(always)]
pub(crate) fn write<P: Element>(out: &mut P, add: bool, sum: f64) {
    *out = P::nearest(if add { (*out).into() + sum } else { sum });
}

/// Sets `out` to a x, or adds that if `add`. No dimension is zero.
pub(crate) fn multiply<P: Element>(out: &mut [P], add: bool, a: Packed<P>, x: &[P]) {
    if (a.by_rows && a.columns > 1) || a.rows == 1 {
        return dispatch(Dots {
            out,
            add,
            lines: a.elements,
            x,
        });
    }
    let mut sums = Buffer::filled(out.len(), 0.0);
    dispatch(Combination {
        sums: &mut sums,
        lines: a.elements,
        weights: x,
    });
    for (out, &sum) in out.iter_mut().zip(sums.iter()) {
        write(out, add, sum);
    }
}

/// The inner product of `x` with each contiguous line of a matrix.
struct Dots<'a, P> {
    out: &'a mut [P],
    add: bool,
    lines: &'a [P],
    x: &'a [P],
}

impl<P: Element> Kernel for Dots<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        const TOGETHER: usize = 4;
        let grouped = self.out.len() - self.out.len() % TOGETHER;
        for first in (0..grouped).step_by(TOGETHER) {
            self.group::<S, TOGETHER>(simd, first);
        }
        for line in grouped..self.out.len() {
            self.group::<S, 1>(simd, line);
        }
    }
}

impl<P: Element> Dots<'_, P> {
    /// Several lines share each load of `x`, and their sums do not wait for each other.
    #[inline(always)]
    fn group<S: Simd, const COUNT: usize>(&mut self, simd: S, first: usize) {
        let (len, width) = (self.x.len(), Lanes::<S>::WIDTH);
        let mut lines = [self.x; COUNT];
        for k in 0..COUNT {
            lines[k] = &self.lines[(first + k) * len..][..len];
        }
        let mut sums = [Lanes::splat(simd, 0.0); COUNT];
        let mut start = 0;
        while start + width <= len {
            let x = Lanes::load_whole(simd, &self.x[start..start + width]);
            for k in 0..COUNT {
                sums[k] =
                    Lanes::load_whole(simd, &lines[k][start..start + width]).mul_add(x, sums[k]);
            }
            start += width;
        }
        let mut totals = [0.0; COUNT];
        for k in 0..COUNT {
            totals[k] = sums[k].sum();
        }
        // The bound of `width` tells the compiler that this loop is too short to vectorise.
        for j in start..start + (len - start) % width {
            for k in 0..COUNT {
                totals[k] += lines[k][j].into() * self.x[j].into();
            }
        }
        let out = &mut self.out[first..][..COUNT];
        for k in 0..COUNT {
            write(&mut out[k], self.add, totals[k]);
        }
    }
}

/// The weighted sum of the contiguous lines of a matrix.
struct Combination<'a, P> {
    sums: &'a mut [f64],
    lines: &'a [P],
    weights: &'a [P],
}

impl<P: Element> Kernel for Combination<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        /// How many lines are read side by side when they are too long for the registers.
        const PANEL: usize = 8;
        let (count, width) = (self.weights.len(), Lanes::<S>::WIDTH);
        // Last line first: the other half of a gradient goes first to last, so each half starts on
        // what the other left in the cache.
        match self.sums.len().div_ceil(width) {
            1 => self.tile::<S, 1>(simd, 0..count, 0),
            2 => self.tile::<S, 2>(simd, 0..count, 0),
            3 | 4 => self.tile::<S, 4>(simd, 0..count, 0),
            5 | 6 => self.tile::<S, 6>(simd, 0..count, 0),
            7 | 8 => self.tile::<S, 8>(simd, 0..count, 0),
            _ => {
                for first in (0..count).step_by(PANEL).rev() {
                    for start in (0..self.sums.len()).step_by(8 * width) {
                        self.tile::<S, 8>(simd, first..count.min(first + PANEL), start);
                    }
                }
            }
        }
    }
}

impl<P: Element> Combination<'_, P> {
    /// Keeps the sums from `start` on in registers. Lanes past the end of a line read the next one,
    /// and are never stored.
    #[inline(always)]
    fn tile<S: Simd, const REGISTERS: usize>(
        &mut self,
        simd: S,
        lines: std::ops::Range<usize>,
        start: usize,
    ) {
        let (len, width) = (self.sums.len(), Lanes::<S>::WIDTH);
        let mut sums = [Lanes::splat(simd, 0.0); REGISTERS];
        for k in 0..REGISTERS {
            sums[k] = Lanes::load(simd, self.sums, start + k * width);
        }
        let mut padded = [P::nearest(0.0); 64];
        for line in lines.rev() {
            let rest = &self.lines[line * len + start..];
            let elements = rest.get(..REGISTERS * width).unwrap_or_else(|| {
                padded[..rest.len()].copy_from_slice(rest);
                &padded[..REGISTERS * width]
            });
            let weight: f64 = self.weights[line].into();
            for k in 0..REGISTERS {
                sums[k] = Lanes::load_whole(simd, &elements[k * width..][..width])
                    .mul_add(weight, sums[k]);
            }
        }
        for k in 0..REGISTERS {
            sums[k].store(self.sums, start + k * width);
        }
    }
}
