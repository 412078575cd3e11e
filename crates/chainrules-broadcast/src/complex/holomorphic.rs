//! Complex functions that have a complex derivative, on their principal branches.

use chainrules_core::engine::Level;
use chainrules_core::functions::*;
use chainrules_core::num_complex::Complex;
use chainrules_core::num_traits::{One, Zero};
use chainrules_core::toolkit::is_plain;
use chainrules_core::{Real, ScalarRule};

/// A scalar function that also takes complex numbers: `Add`, `Sub`, `Mul`, `StrongMul`, `Div`, `Neg`,
/// `Recip`, `Powi`, `Powf`, `Sqrt`, `Exp`, `Ln`, `Sin`, `Cos`, `Tan`, `Sinh`, `Cosh` or `Tanh`.
#[diagnostic::on_unimplemented(message = "`{Self}` has no rule for complex numbers")]
pub trait Holomorphic<const N: usize>: Copy + 'static {
    #[doc(hidden)]
    const FUNCTION: &'static str;

    #[doc(hidden)]
    fn complex_value(self, z: [Complex<f64>; N]) -> Complex<f64>;

    #[doc(hidden)]
    fn slopes<T: Real>(self, z: [Complex<T>; N], y: Complex<T>) -> [Complex<T>; N];

    /// Itself, with the bounds that a program needs.
    #[doc(hidden)]
    fn for_threads(this: Self) -> impl Holomorphic<N> + Send + Sync;
}

macro_rules! for_threads {
    ($N:literal) => {
        fn for_threads(this: Self) -> impl Holomorphic<$N> + Send + Sync {
            this
        }
    };
}

/// `rule` at `z`, with the derivatives of every level. num-complex's own functions take shortcuts on the
/// axes, which would lose those.
#[inline]
pub(crate) fn at<T: Real, R: Holomorphic<N>, const N: usize>(
    rule: R,
    z: [Complex<T>; N],
) -> Complex<T> {
    if const { is_plain::<T>() } {
        let y =
            rule.complex_value(z.map(|z| Complex::new(z.re.detach().into(), z.im.detach().into())));
        return Complex::new(T::from_constant(y.re), T::from_constant(y.im));
    }
    let inner = z.map(|z| Complex::new(z.re.unlift(), z.im.unlift()));
    let (value, one) = (at(rule, inner), <T as Level>::Inner::one());
    let mut y = Complex::new(T::lift(value.re), T::lift(value.im));
    for (z, slope) in z.into_iter().zip(rule.slopes(inner, value)) {
        let z = Complex::new(
            T::watched(R::FUNCTION, value.re, [z.re])[0],
            T::watched(R::FUNCTION, value.im, [z.im])[0],
        );
        y.re = T::linearized(value.re, [one, slope.re, -slope.im], [y.re, z.re, z.im]);
        y.im = T::linearized(value.im, [one, slope.im, slope.re], [y.im, z.re, z.im]);
    }
    y
}

/// a · b, in which an exact zero wins over infinity and NaN.
#[inline]
pub(crate) fn strong_mul<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(
        a.re.strong_mul(b.re) - a.im.strong_mul(b.im),
        a.re.strong_mul(b.im) + a.im.strong_mul(b.re),
    )
}

fn real<T: Real>(x: f64) -> Complex<T> {
    T::from_constant(x).into()
}

fn times_i<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex::new(-z.im, z.re)
}

/// Smith's division, which does not square the divisor.
fn divide(a: Complex<f64>, b: Complex<f64>) -> Complex<f64> {
    if b.im.abs() > b.re.abs() {
        return divide(times_i(a), times_i(b));
    }
    let ratio = if b.im == 0.0 { 0.0 } else { b.im / b.re };
    strong_mul(a, Complex::new(1.0, -ratio)) / (b.re + b.im * ratio)
}

fn tanh(z: Complex<f64>) -> Complex<f64> {
    // From here on the real part rounds to ±1, and num-complex's formula soon overflows.
    if z.re.abs() > 20.0 {
        Complex::new(
            z.re.signum(),
            2.0 * (2.0 * z.im).sin() * (-2.0 * z.re.abs()).exp(),
        )
    } else {
        divide(z.sinh(), z.cosh())
    }
}

/// sech² z, which 1 − tanh² z would lose to cancellation.
fn sech_squared<T: Real>(z: Complex<T>) -> Complex<T> {
    let e = at(Exp, [if z.re < T::zero() { z + z } else { -z - z }]);
    at(
        Div,
        [e * T::from_constant(4.0), at(Powi(2), [e + T::one()])],
    )
}

macro_rules! holomorphic {
    ($($Rule:ident $N:literal ($($z:ident),*) -> $y:tt { $value:expr, $slopes:expr })*) => {$(
        impl Holomorphic<$N> for $Rule {
            const FUNCTION: &'static str = <Self as ScalarRule<$N>>::NAME;
            for_threads!($N);

            #[inline]
            fn complex_value(self, [$($z),*]: [Complex<f64>; $N]) -> Complex<f64> {
                $value
            }

            #[inline]
            #[allow(unused_variables)]
            fn slopes<T: Real>(self, [$($z),*]: [Complex<T>; $N], $y: Complex<T>) -> [Complex<T>; $N] {
                $slopes
            }
        }
    )*};
}

holomorphic! {
    Add 2 (a, b) -> _ { a + b, [real(1.0); 2] }
    Sub 2 (a, b) -> _ { a - b, [real(1.0), real(-1.0)] }
    Mul 2 (a, b) -> _ { a * b, [b, a] }
    StrongMul 2 (a, b) -> _ { strong_mul(a, b), [b, a] }
    Div 2 (a, b) -> y { divide(a, b), [at(Recip, [b]), -at(Div, [y, b])] }
    Neg 1 (z) -> _ { -z, [real(-1.0)] }
    Recip 1 (z) -> y { divide(Complex::one(), z), [-(y * y)] }
    Sqrt 1 (z) -> y { z.sqrt(), [at(Recip, [y + y])] }
    Powf 2 (z, p) -> y { z.powc(p), [strong_mul(p, at(Powf, [z, p - T::one()])), strong_mul(y, at(Ln, [z]))] }
    Exp 1 (z) -> y { z.exp(), [y] }
    Ln 1 (z) -> _ { z.ln(), [at(Recip, [z])] }
    Sin 1 (z) -> _ { z.sin(), [at(Cos, [z])] }
    Cos 1 (z) -> _ { z.cos(), [-at(Sin, [z])] }
    Tan 1 (z) -> _ { -times_i(tanh(times_i(z))), [sech_squared(times_i(z))] }
    Sinh 1 (z) -> _ { z.sinh(), [at(Cosh, [z])] }
    Cosh 1 (z) -> _ { z.cosh(), [at(Sinh, [z])] }
    Tanh 1 (z) -> _ { tanh(z), [sech_squared(z)] }
}

impl Holomorphic<1> for Powi {
    const FUNCTION: &'static str = Self::NAME;
    for_threads!(1);

    fn complex_value(self, [z]: [Complex<f64>; 1]) -> Complex<f64> {
        let base = if self.0 < 0 { at(Recip, [z]) } else { z };
        base.powu(self.0.unsigned_abs())
    }

    fn slopes<T: Real>(self, [z]: [Complex<T>; 1], y: Complex<T>) -> [Complex<T>; 1] {
        let lower = match self.0 {
            0 => Complex::zero(),
            i32::MIN => at(Div, [y, z]),
            n => at(Self(n - 1), [z]),
        };
        [lower * T::from_constant(self.0.into())]
    }
}

/// a + ib, which makes a complex number of two real ones.
#[derive(Clone, Copy, Debug)]
pub struct FromParts;

impl Holomorphic<2> for FromParts {
    const FUNCTION: &'static str = "complex";
    for_threads!(2);

    fn complex_value(self, [a, b]: [Complex<f64>; 2]) -> Complex<f64> {
        // Adding a zero would lose the sign of another, which chooses the side of a branch cut.
        if a.im == 0.0 && b.im == 0.0 {
            Complex::new(a.re, b.re)
        } else {
            a + times_i(b)
        }
    }

    fn slopes<T: Real>(self, _: [Complex<T>; 2], _: Complex<T>) -> [Complex<T>; 2] {
        [Complex::one(), Complex::i()]
    }
}
