//! Rotations by axis and angle.

use std::array::from_fn;

use autodiff::prelude::*;

pub(super) fn inner<T: Real>(a: [T; 3], b: [T; 3]) -> T {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// `x` turned about `r` by the angle ‖r‖, by Rodrigues' formula. At r = 0 its first-order form has the derivative.
#[inline]
pub(super) fn rotated<T: Real<Base = f64>>(r: [T; 3], x: [T; 3]) -> [T; 3] {
    let (square, cross) = (
        inner(r, r),
        [
            r[1] * x[2] - r[2] * x[1],
            r[2] * x[0] - r[0] * x[2],
            r[0] * x[1] - r[1] * x[0],
        ],
    );
    if square.is_zero() {
        return from_fn(|i| x[i] + cross[i]);
    }
    let angle = square.sqrt();
    let (sin, cos) = angle.sin_cos();
    let (across, along) = (sin / angle, inner(r, x) * (-cos + 1.0) / square);
    from_fn(|i| x[i] * cos + cross[i] * across + r[i] * along)
}
