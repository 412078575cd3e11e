//! Discrete Fourier transforms along one axis of a plain or tracked array, with NumPy's conventions.
//!
//! The transform of n numbers is Xₖ = Σⱼ xⱼ exp(−2πi jk/n), and an inverse divides by n.
//!
//! ```
//! use chainrules_fft::{irfft, rfft};
//! use ndarray::{Axis, array};
//!
//! let (signal, delay) = (array![1.0, 2.0, 3.0, 4.0], array![0.0, 1.0, 0.0, 0.0]);
//! let spectrum = rfft(&signal, Axis(0)) * rfft(&delay, Axis(0));
//! assert_eq!(irfft(spectrum, 4, Axis(0)), array![4.0, 1.0, 2.0, 3.0]);
//! ```

mod lanes;
mod rules;

use chainrules_core::num_complex::Complex;
use chainrules_core::toolkit::dim_of;
use chainrules_core::{Argument, At, Dense, Error, Grid, Point, apply};
use ndarray::{Axis, Dimension};
use rustfft::FftDirection::{Forward, Inverse};

use rules::{Fourier, FromReals, Scaled, ToReals};

/// The transform of complex numbers.
///
/// # Panics
/// If there is no such axis, or it is empty.
#[track_caller]
pub fn fft<A, D>(z: A, axis: Axis) -> At<Grid<Complex<Point>, D>, A::Scalar>
where
    A: Argument<Form = Grid<Complex<Point>, D>>,
    D: Dimension + 'static,
{
    let n = length("fft", dim_of(&z).slice(), axis);
    apply(Fourier(Forward, Scaled::whole(axis, n)), (z,))
}

/// The inverse of [`fft`].
///
/// # Panics
/// If there is no such axis, or it is empty.
#[track_caller]
pub fn ifft<A, D>(z: A, axis: Axis) -> At<Grid<Complex<Point>, D>, A::Scalar>
where
    A: Argument<Form = Grid<Complex<Point>, D>>,
    D: Dimension + 'static,
{
    let n = length("ifft", dim_of(&z).slice(), axis);
    apply(Fourier(Inverse, Scaled::averaged(axis, n)), (z,))
}

/// The first n/2 + 1 terms of the transform of n real numbers. The others are their conjugates.
///
/// # Panics
/// If there is no such axis, or it is empty.
#[track_caller]
pub fn rfft<A, D>(x: A, axis: Axis) -> At<Grid<Complex<Point>, D>, A::Scalar>
where
    A: Argument<Form = Dense<D>>,
    D: Dimension + 'static,
{
    let n = length("rfft", dim_of(&x).slice(), axis);
    apply(FromReals(Scaled::whole(axis, n)), (x,))
}

/// The inverse of [`rfft`], which gives `n` real numbers. It ignores the imaginary part of the first term, and for an even `n` that
/// of the last.
///
/// # Panics
/// If there is no such axis, its length is not n/2 + 1, or `n` is 0.
#[track_caller]
pub fn irfft<A, D>(z: A, n: usize, axis: Axis) -> At<Dense<D>, A::Scalar>
where
    A: Argument<Form = Grid<Complex<Point>, D>>,
    D: Dimension + 'static,
{
    let (dim, mut wanted) = (dim_of(&z), dim_of(&z));
    length("irfft", dim.slice(), axis);
    wanted[axis.0] = n / 2 + 1;
    assert!(n > 0, "irfft: the result cannot be empty");
    assert!(
        dim == wanted,
        "{}",
        Error::shape_mismatch("irfft", dim.slice(), wanted.slice())
    );
    apply(ToReals(Scaled::averaged(axis, n)), (z,))
}

#[track_caller]
fn length(function: &str, shape: &[usize], Axis(axis): Axis) -> usize {
    match shape.get(axis) {
        Some(&n) if n > 0 => n,
        _ => panic!("{function}: the shape {shape:?} has no axis {axis} with an element"),
    }
}
