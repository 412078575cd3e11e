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
            "ln(p/(1 − p)), the inverse of `logistic`." logit Logit ();
            "ln(1 + eˣ)." softplus Softplus ();
            "ln(1 − eˣ), for x ≤ 0." log1mexp Log1mexp ();
            "ln(eˣ + eʸ). If both are −∞ the slopes are 0." logaddexp Logaddexp (y);
            "x ln y, and 0 if x is 0." xlogy Xlogy (y);
            "The error function." erf Erf ();
            "1 − erf x, accurate for large x." erfc Erfc ();
            "exp(x²) erfc x." erfcx Erfcx ();
            "The inverse of the error function." erf_inv ErfInv ();
            "Φ(x), the standard normal distribution function." normal_cdf NormalCdf ();
            "ln Φ(x), accurate in both tails." normal_logcdf NormalLogcdf ();
            "Φ⁻¹(p)." normal_quantile NormalQuantile ();
            "ln |Γ(x)|." ln_gamma LnGamma ();
            "ψ(x), the derivative of ln Γ." digamma Digamma ();
            "ψ′(x)." trigamma Trigamma ();
            "ln B(`self`, b)." ln_beta LnBeta (b);
            "P(`self`, x), the regularised lower incomplete gamma function." gamma_p GammaP (x);
            "Q(`self`, x), which is 1 − P." gamma_q GammaQ (x);
            "Iₓ(`self`, b), the regularised incomplete beta function." beta_inc BetaInc (b, x);
            "ln I₀(x), where I₀ is the modified Bessel function." ln_bessel_i0 LnBesselI0 ();
            "The product, in which an exact zero wins over infinity and NaN." strong_mul StrongMul (other);
        }
    };
}
