//! Vectorised arithmetic on slices.

use crate::{Element, Kernel, Lanes, Simd, dispatch};

/// Independent accumulators, enough to hide the latency of an addition.
const UNROLL: usize = 4;

/// Σ xᵢ, accumulated in `f64`.
pub fn sum<P: Element>(x: &[P]) -> f64 {
    dispatch(Dot::<P, false> { x, y: x })
}

/// Σ xᵢ yᵢ, accumulated in `f64`.
///
/// # Panics
/// If the lengths differ.
#[track_caller]
pub fn dot<P: Element>(x: &[P], y: &[P]) -> f64 {
    assert_eq!(x.len(), y.len(), "dot: the lengths differ");
    dispatch(Dot::<P, true> { x, y })
}

/// Whether `low <= x <= high` for every element, so that none is NaN.
pub fn all_within<P: Element>(x: &[P], low: f64, high: f64) -> bool {
    dispatch(AllWithin { x, low, high })
}

/// Fills `y` with each element of `x` in turn, `count` times in a row.
///
/// # Panics
/// If `y` is shorter than that.
pub fn repeat_each<P: Element>(y: &mut [P], x: &[P], count: usize) {
    dispatch(RepeatEach { y, x, count });
}

struct RepeatEach<'a, P> {
    y: &'a mut [P],
    x: &'a [P],
    count: usize,
}

impl<P: Element> Kernel for RepeatEach<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (y, mut start) = (&mut self.y[..self.x.len() * self.count], 0);
        for (i, &x) in self.x.iter().enumerate() {
            // What spills past the end of a row is overwritten by the next.
            while start < (i + 1) * self.count {
                Lanes::splat(simd, x.into()).store(y, start);
                start += Lanes::<S>::WIDTH;
            }
            start = (i + 1) * self.count;
        }
    }
}

/// Replaces each element by its exponential.
pub fn exp(x: &mut [f64]) {
    dispatch(Exp(x));
}

struct Exp<'a>(&'a mut [f64]);

impl Kernel for Exp<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for start in (0..self.0.len()).step_by(Lanes::<S>::WIDTH) {
            Lanes::load(simd, self.0, start).exp().store(self.0, start);
        }
    }
}

/// What each element of a slice is multiplied by.
#[derive(Clone, Copy, Debug)]
pub enum Factor<'a, T> {
    /// One number for all.
    Uniform(T),
    /// A number each.
    Each(&'a [T]),
}

impl<T: Copy> Factor<'_, T> {
    /// The factors from element `start` on.
    #[inline(always)]
    pub fn skip(self, start: usize) -> Self {
        match self {
            Self::Uniform(_) => self,
            Self::Each(factors) => Self::Each(&factors[start..]),
        }
    }

    /// The factor of element `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> T {
        match self {
            Self::Uniform(factor) => factor,
            Self::Each(factors) => factors[index],
        }
    }
}

/// Sets `out` to x · factor, or adds that if `add`. An exact zero wins over infinity and NaN.
///
/// # Panics
/// If `x` or the factors are shorter than `out`.
pub fn strong_scale<P: Element>(out: &mut [P], add: bool, x: &[P], factor: Factor<P>) {
    dispatch(StrongScale {
        out,
        add,
        x,
        factor,
    });
}

struct StrongScale<'a, P> {
    out: &'a mut [P],
    add: bool,
    x: &'a [P],
    factor: Factor<'a, P>,
}

impl<P: Element> Kernel for StrongScale<'_, P> {
    type Output = ();

    // Plain loops, which the compiler vectorises for the instruction set that they are inlined into.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        #[inline(always)]
        fn write<P: Element>(out: &mut [P], add: bool, term: impl Fn(usize) -> f64) {
            // A store that straddles two cache lines costs double.
            let head = if out.len() < 256 {
                0
            } else {
                out.as_ptr().align_offset(64) % 16
            };
            for i in 0..head {
                out[i] = P::nearest(if add {
                    out[i].into() + term(i)
                } else {
                    term(i)
                });
            }
            if add {
                for i in head..out.len() {
                    out[i] = P::nearest(out[i].into() + term(i));
                }
            } else {
                for i in head..out.len() {
                    out[i] = P::nearest(term(i));
                }
            }
        }
        let strong = |a: f64, b: f64| if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b };

        let Self {
            out,
            add,
            x,
            factor,
        } = self;
        let x = &x[..out.len()];
        match factor {
            Factor::Uniform(factor) => match factor.into() {
                factor if factor.is_normal() => write(out, add, |i| x[i].into() * factor),
                factor => write(out, add, |i| strong(x[i].into(), factor)),
            },
            Factor::Each(factors) => {
                let factors = &factors[..out.len()];
                write(out, add, |i| strong(x[i].into(), factors[i].into()));
            }
        }
    }
}

struct Dot<'a, P, const WITH_Y: bool> {
    x: &'a [P],
    y: &'a [P],
}

impl<P: Element, const WITH_Y: bool> Kernel for Dot<'_, P, WITH_Y> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let width = Lanes::<S>::WIDTH;
        let mut sums = [Lanes::splat(simd, 0.0); UNROLL];
        let xs = self.x.chunks_exact(UNROLL * width);
        let ys = self.y.chunks_exact(UNROLL * width);
        let (x_rest, y_rest) = (xs.remainder(), ys.remainder());
        for (x, y) in xs.zip(ys) {
            for k in 0..UNROLL {
                let x = Lanes::load(simd, x, k * width);
                sums[k] = match WITH_Y {
                    true => x.mul_add(Lanes::load(simd, y, k * width), sums[k]),
                    false => x + sums[k],
                };
            }
        }
        let (xs, ys) = (x_rest.chunks_exact(width), y_rest.chunks_exact(width));
        let (x_rest, y_rest) = (xs.remainder(), ys.remainder());
        for (x, y) in xs.zip(ys) {
            let x = Lanes::load_whole(simd, x);
            sums[0] = if WITH_Y {
                x.mul_add(Lanes::load_whole(simd, y), sums[0])
            } else {
                x + sums[0]
            };
        }
        let mut rest = 0.0;
        for i in 0..x_rest.len() % width {
            rest += if WITH_Y {
                x_rest[i].into() * y_rest[i].into()
            } else {
                x_rest[i].into()
            };
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() + rest
    }
}

struct AllWithin<'a, P> {
    x: &'a [P],
    low: f64,
    high: f64,
}

impl<P: Element> Kernel for AllWithin<'_, P> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> bool {
        // With no early exit the compiler vectorises this; a count keeps the lanes 64 bits wide.
        let mut inside = 0_usize;
        for &x in self.x {
            inside += usize::from((self.low <= x.into()) & (x.into() <= self.high));
        }
        inside == self.x.len()
    }
}
