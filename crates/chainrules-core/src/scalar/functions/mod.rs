//! The rules of the built-in scalar functions, for use with [`rrule`](crate::rrule) and
//! [`frule`](crate::frule). Each derivative is stated here and nowhere else.

mod special;

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use chainrules_math::{Lanes, Simd};

use crate::engine::Single;
use crate::{__scalar_rules, Number, ScalarRule};
use special::LogisticSlope;
pub use special::*;

__scalar_rules! {
    /// a + b.
    pub Add add(a, b) -> _ { a + b, [a.constant(1.0); 2], lanes: a + b, c: "a + b" }
    /// a − b.
    pub Sub sub(a, b) -> _ { a - b, [a.constant(1.0), a.constant(-1.0)], lanes: a - b, c: "a - b" }
    /// a · b.
    pub Mul mul(a, b) -> _ { a * b, [b, a], lanes: a * b, c: "a * b" }
    /// a / b.
    pub Div div(a, b) -> y { a / b, [b.recip(), -y / b], lanes: a / b, c: "a / b" }
    /// The remainder of a / b, with the sign of a.
    pub Rem rem(a, b) -> y { a % b, [a.constant(1.0), ((y - a) / b).round()], c: "fmod(a, b)" }
    /// −x.
    pub Neg neg(x) -> _ { -x, [x.constant(-1.0)], lanes: -x, c: "-a" }
    /// 1/x.
    pub Recip recip(x) -> y { x.recip(), [-(y * y)], lanes: x.constant(1.0) / x, c: "1 / a" }
    /// a · b + c, rounded once.
    pub MulAdd mul_add(a, b, c) -> _ { a.mul_add(b, c), [b, a, a.constant(1.0)], c: "fma(a, b, c)" }
    /// a · b, and 0 if either is 0.
    pub StrongMul strong_mul(a, b) -> _ {
        strong_mul(a, b),
        [b, a],
        lanes: (a.equal(0.0) | b.equal(0.0)).select(0.0, a * b),
        c: "a == 0 || b == 0 ? 0 : a * b"
    }

    /// |x|.
    pub Abs abs(x) -> _ { x.abs(), [T::select(x.equal(x.constant(0.0)), x.constant(0.0), x.signum())], lanes: x.abs(), c: "fabs(a)" }
    /// The sign, as ±1.
    pub Signum signum(x) -> _ { x.signum(), [x.constant(0.0)], lanes: x.equal(x).select(x.constant(1.0).copysign(x), x), c: "a == a ? copysign((T)1, a) : a" }
    /// The magnitude of x with the sign of s.
    pub Copysign copysign(x, s) -> _ {
        x.copysign(s),
        [Abs.partials([x], x)[0] * x.constant(1.0).copysign(s), x.constant(0.0)],
        lanes: x.copysign(s),
        c: "copysign(a, b)"
    }
    /// ⌊x⌋.
    pub Floor floor(x) -> _ { x.floor(), [x.constant(0.0)], c: "floor(a)" }
    /// ⌈x⌉.
    pub Ceil ceil(x) -> _ { x.ceil(), [x.constant(0.0)], c: "ceil(a)" }
    /// The nearest whole number.
    pub Round round(x) -> _ { x.round(), [x.constant(0.0)], c: "round(a)" }
    /// The whole part.
    pub Trunc trunc(x) -> _ { x.trunc(), [x.constant(0.0)], c: "trunc(a)" }
    /// The fractional part.
    pub Fract fract(x) -> _ { x.fract(), [x.constant(1.0)], c: "a - trunc(a)" }
    /// The greater of a and b, ignoring a NaN.
    pub Max max(a, b) -> y { a.max(b), shares(a, b, y), lanes: (a.less(b) | !a.equal(a)).select(b, a), c: "fmax(a, b)" }
    /// The lesser of a and b, ignoring a NaN.
    pub Min min(a, b) -> y { a.min(b), shares(a, b, y), lanes: (b.less(a) | !a.equal(a)).select(b, a), c: "fmin(a, b)" }

    // Adding 0 turns −0 into +0, where the slope is +∞.
    /// √x.
    pub Sqrt sqrt(x) -> y { x.sqrt(), [y.constant(0.5) / (y + 0.0)], lanes: x.sqrt(), c: "sqrt(a)" }
    /// ∛x.
    pub Cbrt cbrt(x) -> y { x.cbrt(), [(y * y * 3.0).recip()], c: "cbrt(a)" }
    /// xᵖ.
    pub Powf powf(x, p) -> _ { x.powf(p), [p.strong_mul(x.powf(p - 1.0)), T::apply(PowerLn, [x, p])], c: "pow(a, b)" }
    /// √(a² + b²).
    pub Hypot hypot(a, b) -> _ { a.hypot(b), [T::apply(Cosine, [a, b]), T::apply(Cosine, [b, a])], c: "hypot(a, b)" }

    /// eˣ.
    pub Exp exp(x) -> y { x.exp(), [y], lanes: x.exp(), c: "exp(a)" }
    /// 2ˣ.
    pub Exp2 exp2(x) -> y { x.exp2(), [y * LN_2], c: "exp2(a)" }
    /// eˣ − 1.
    pub ExpM1 exp_m1(x) -> _ { x.exp_m1(), [x.exp()], lanes: x.exp_m1(), c: "expm1(a)" }
    /// ln x.
    pub Ln ln(x) -> _ { x.ln(), [(x + 0.0).recip()], lanes: x.ln(), c: "log(a)" }
    /// log₂ x.
    pub Log2 log2(x) -> _ { x.log2(), [x.constant(LOG2_E) / (x + 0.0)], c: "log2(a)" }
    /// log₁₀ x.
    pub Log10 log10(x) -> _ { x.log10(), [x.constant(LOG10_E) / (x + 0.0)], c: "log10(a)" }
    /// ln(1 + x).
    pub Ln1p ln_1p(x) -> _ { x.ln_1p(), [(x + 1.0).recip()], lanes: x.ln_1p(), c: "log1p(a)" }

    /// sin x.
    pub Sin sin(x) -> _ { x.sin(), [x.cos()], c: "sin(a)" }
    /// cos x.
    pub Cos cos(x) -> _ { x.cos(), [-x.sin()], c: "cos(a)" }
    /// tan x.
    pub Tan tan(x) -> y { x.tan(), [y * y + 1.0], c: "tan(a)" }
    /// arcsin x.
    pub Asin asin(x) -> _ { x.asin(), [one_minus_square(x).sqrt().recip()], c: "asin(a)" }
    /// arccos x.
    pub Acos acos(x) -> _ { x.acos(), [-one_minus_square(x).sqrt().recip()], c: "acos(a)" }
    /// arctan x.
    pub Atan atan(x) -> _ { x.atan(), [T::apply(AtanSlope, [x])], c: "atan(a)" }
    /// The angle of the point (x, y).
    pub Atan2 atan2(y, x) -> _ { y.atan2(x), [T::apply(Inversion, [x, y]), -T::apply(Inversion, [y, x])], c: "atan2(a, b)" }

    /// sinh x.
    pub Sinh sinh(x) -> _ { x.sinh(), [x.cosh()], c: "sinh(a)" }
    /// cosh x.
    pub Cosh cosh(x) -> _ { x.cosh(), [x.sinh()], c: "cosh(a)" }
    /// tanh x. Its slope comes from x, since 1 − y² cancels.
    pub Tanh tanh(x) -> _ { x.tanh(), [T::apply(LogisticSlope, [x * 2.0]) * 4.0], lanes: x.tanh(), c: "tanh(a)" }
    /// arsinh x.
    pub Asinh asinh(x) -> _ { libm::asinh(x), [x.hypot(x.constant(1.0)).recip()], c: "asinh(a)" }
    /// arcosh x.
    pub Acosh acosh(x) -> _ { if x < 1.0 { f64::NAN } else { libm::acosh(x) }, [((x - 1.0).sqrt() * (x + 1.0).sqrt()).recip()], c: "acosh(a)" }
    /// artanh x.
    pub Atanh atanh(x) -> _ { libm::atanh(x), [one_minus_square(x).recip()], c: "atanh(a)" }

    // These are rules of their own so that higher derivatives see no kink, cancellation or underflow.
    PowerLn power_ln(x, p) -> y {
        strong_mul(x.powf(p), x.ln()),
        [x.powf(p - 1.0).strong_mul(p.strong_mul(x.ln()) + 1.0), y.strong_mul(x.ln())],
        c: "pow(a, b) == 0 || a == 1 ? 0 : pow(a, b) * log(a)"
    }
    AtanSlope atan_slope(x) -> y { (x * x + 1.0).recip(), [x.strong_mul(y) * y * -2.0], lanes: x.constant(1.0) / (x * x + 1.0), c: "1 / (a * a + 1)" }
    Cosine cosine(a, b) -> cos { over_or_zero(Single(a), Single(a.hypot(b))).0, {
        let (r, sin) = (a.hypot(b), T::apply(Cosine, [b, a]));
        [over_or_zero(sin, r) * sin, -over_or_zero(sin, r) * cos]
    }, c: "hypot(a, b) == 0 ? 0 : a / hypot(a, b)" }
    Inversion inversion(a, b) -> _ { over_or_zero(Single(Cosine.value([a, b])), Single(a.hypot(b))).0, {
        let (r, cos, sin) = (a.hypot(b), T::apply(Cosine, [a, b]), T::apply(Cosine, [b, a]));
        [over_or_zero(over_or_zero(over_or_zero(b - a, r) * (sin + cos), r), r), over_or_zero(over_or_zero(cos * sin * -2.0, r), r)]
    }, c: "hypot(a, b) == 0 ? 0 : a / hypot(a, b) / hypot(a, b)" }
    OneMinusSquare one_minus_square(x) -> _ { (1.0 - x) * (1.0 + x), [x * -2.0], lanes: (-x + 1.0) * (x + 1.0), c: "(1 - a) * (1 + a)" }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn strong_mul(a: f64, b: f64) -> f64 {
    let product = a * b;
    if product.is_nan() {
        std::hint::cold_path();
        if a == 0.0 || b == 0.0 {
            return 0.0;
        }
    }
    product
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn one_minus_square<T: Number>(x: T) -> T {
    T::apply(OneMinusSquare, [x])
}

/// x/r, and 0 at the tip of a cone, where r is 0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn over_or_zero<T: Number>(x: T, r: T) -> T {
    let zero = r.constant(0.0);
    T::select(r.equal(zero), zero, x / r)
}

/// The shares of `a` and `b` in the one of them that was chosen as `y`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn shares<T: Number>(a: T, b: T, y: T) -> [T; 2] {
    let of_a = T::select(
        a.equal(b),
        y.constant(0.5),
        T::select(a.equal(y), y.constant(1.0), y.constant(0.0)),
    );
    [of_a, -of_a + 1.0]
}

/// x to a whole power.
#[derive(Clone, Copy, Debug)]
pub struct Powi(pub i32);

impl ScalarRule<1> for Powi {
    const NAME: &'static str = "powi";
    const MODULE: &'static str = module_path!();
    // A device squares repeatedly, as `lanes` does.
    const IN_C: Option<&'static str> = Some("");

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value(self, [x]: [f64; 1]) -> f64 {
        // Where the power is not known at compile time, `powi` is a call.
        match self.0 {
            1 => x,
            2 => x * x,
            n => x.powi(n),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn partials<T: Number>(self, [x]: [T; 1], y: T) -> [T; 1] {
        [match self.0 {
            0 => x.constant(0.0),
            i32::MIN => y / x * f64::from(i32::MIN),
            n => x.powi(n - 1) * f64::from(n),
        }]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn lanes<S: Simd>(self, [x]: [Lanes<S>; 1]) -> Lanes<S> {
        self.by_squaring(x)
    }
}

impl Powi {
    /// The power by products alone, as `f64::powi` has it.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn by_squaring<T: Number>(self, x: T) -> T {
        let (mut power, mut square, mut bits) = (x.constant(1.0), x, self.0.unsigned_abs());
        while bits > 0 {
            if bits & 1 == 1 {
                power = power * square;
            }
            (square, bits) = (square * square, bits >> 1);
        }
        if self.0 < 0 {
            x.constant(1.0) / power
        } else {
            power
        }
    }
}
