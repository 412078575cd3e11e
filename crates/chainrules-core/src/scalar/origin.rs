//! Which forward differentiation a dual number's derivatives belong to. Only a build with debug assertions keeps that.

use crate::engine::borrow;
use crate::{Dual, Form, Of, Real};

/// One forward differentiation, none, or a mixture of several.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// 0 for none, and the greatest number for a mixture.
    #[cfg(debug_assertions)]
    number: u32,
}

impl Origin {
    pub(crate) const NONE: Self = Self {
        #[cfg(debug_assertions)]
        number: 0,
    };

    /// Whether [`and`](Self::and) could change it.
    #[inline(always)]
    pub(crate) fn lacks(self, _other: Self) -> bool {
        #[cfg(debug_assertions)]
        return _other.number != 0 && _other.number != self.number;
        #[cfg(not(debug_assertions))]
        false
    }

    /// That of a differentiation that starts now, on any thread.
    #[inline(always)]
    pub fn fresh() -> Self {
        #[cfg(debug_assertions)]
        static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        Self {
            #[cfg(debug_assertions)]
            number: COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % (u32::MAX - 1) + 1,
        }
    }

    /// That of a result of both. A mixture is no mistake until someone reads its derivative.
    #[inline(always)]
    pub fn and(self, _other: Self) -> Self {
        Self {
            #[cfg(debug_assertions)]
            number: match (self.number, _other.number) {
                (0, only) | (only, 0) => only,
                (a, b) if a == b => a,
                _ => u32::MAX,
            },
        }
    }

    /// `x` as an argument of this differentiation.
    #[inline(always)]
    pub fn mark<T: Real, const N: usize>(self, x: Dual<T, N>) -> Dual<T, N> {
        x.with_origin(self)
    }

    /// # Panics
    /// If a derivative in `y` is not from this differentiation alone.
    #[inline(always)]
    #[track_caller]
    pub fn check<K: Form, T: Real, const N: usize>(self, y: &Of<K, Dual<T, N>>) {
        if const { cfg!(debug_assertions) && K::IS_ON_HOST } {
            let mut all = self;
            K::for_each(borrow::<K, Dual<T, N>>(y), &mut |y: Dual<T, N>| {
                all = all.and(y.origin())
            });
            assert!(
                all == self,
                "the result depends on a dual number from another forward differentiation of the same scalar type: \
                 keep only its `value()`; or, to nest the two, take the inner one at a `Dual` point, and lift outer \
                 values with `Dual::constant`"
            );
        }
    }
}
