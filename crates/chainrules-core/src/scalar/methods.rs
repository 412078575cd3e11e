//! The lists of scalar functions from which every numeric type takes its methods.
//!
//! Each macro calls `$callback!` with `"doc" method Rule (further arguments);` per function.

/// The functions that `num_traits::Float` has too.
#[doc(hidden)]
#[macro_export]
macro_rules! __float_functions {
    ($($callback:tt)*) => {
        $($callback)*! {
            "The absolute value, with slope 0 at 0." abs Abs ();
            "The sign, as ±1." signum Signum ();
            "The largest whole number that is not greater." floor Floor ();
            "The smallest whole number that is not less." ceil Ceil ();
            "The nearest whole number, with halves away from zero." round Round ();
            "The whole part." trunc Trunc ();
            "The fractional part." fract Fract ();
            "1/x." recip Recip ();
            "The square root." sqrt Sqrt ();
            "The cube root." cbrt Cbrt ();
            "eˣ." exp Exp ();
            "2ˣ." exp2 Exp2 ();
            "eˣ − 1, accurate near 0." exp_m1 ExpM1 ();
            "The natural logarithm." ln Ln ();
            "The logarithm to base 2." log2 Log2 ();
            "The logarithm to base 10." log10 Log10 ();
            "ln(1 + x), accurate near 0." ln_1p Ln1p ();
            "The sine." sin Sin ();
            "The cosine." cos Cos ();
            "The tangent." tan Tan ();
            "The inverse sine." asin Asin ();
            "The inverse cosine." acos Acos ();
            "The inverse tangent." atan Atan ();
            "The hyperbolic sine." sinh Sinh ();
            "The hyperbolic cosine." cosh Cosh ();
            "The hyperbolic tangent." tanh Tanh ();
            "The inverse hyperbolic sine." asinh Asinh ();
            "The inverse hyperbolic cosine." acosh Acosh ();
            "The inverse hyperbolic tangent." atanh Atanh ();
            "x to a real power." powf Powf (power);
            "The angle of the point (`x`, `self`)." atan2 Atan2 (x);
            "√(x² + y²), without overflow." hypot Hypot (other);
            "The greater of the two. At a tie each gets half the derivative." max Max (other);
            "The lesser of the two. At a tie each gets half the derivative." min Min (other);
            "The magnitude of x with the sign of `sign`." copysign Copysign (sign);
        }
    };
}

/// The functions that `num_traits::Float` lacks.
#[doc(hidden)]
#[macro_export]
macro_rules! __special_functions {
    ($($callback:tt)*) => {
        $($callback)*! {
            "1/(1 + e⁻ˣ)." logistic Logistic ();
            "ln(1 + eˣ)." softplus Softplus ();
            "ln |Γ(x)|." ln_gamma LnGamma ();
            "ψ(x), the derivative of ln Γ." digamma Digamma ();
            "The product, in which an exact zero wins over infinity and NaN." strong_mul StrongMul (other);
        }
    };
}
