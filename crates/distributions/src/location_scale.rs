//! Densities of the form f((x − location)/scale)/scale.

use chainrules_core::Number;

use crate::family::unless_outside;

/// The terms that depend on the scale alone.
#[derive(Clone, Copy)]
pub struct Scale<T> {
    scale: T,
    recip: T,
    ln: T,
}

impl<T: Number> Scale<T> {
    #[inline(always)]
    pub(crate) fn new(scale: T) -> Self {
        Self {
            scale,
            recip: scale.recip(),
            ln: scale.ln(),
        }
    }

    /// x/scale, by a multiplication unless the reciprocal has overflowed.
    #[inline(always)]
    pub(crate) fn divide(self, x: T) -> T {
        if T::any(is_infinite(self.recip)) {
            x / self.scale
        } else {
            x * self.recip
        }
    }

    /// The log density and its partials in the location, the scale and x, from ln f and its slope at z.
    #[inline(always)]
    pub(crate) fn density(self, x: T, z: T, ln_f: T, slope: T) -> (T, [T; 3]) {
        let dx = self.divide(slope);
        unless_outside(
            is_infinite(x),
            (ln_f - self.ln, [-dx, self.divide(-(z * slope) - 1.0), dx]),
        )
    }
}

#[inline(always)]
pub(crate) fn is_infinite<T: Number>(x: T) -> T::Mask {
    x.abs().equal(x.constant(f64::INFINITY))
}
