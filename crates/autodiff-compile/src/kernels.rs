//! The built-in functions that have a form for lanes.

use chainrules_core::{ScalarRule, functions};
use chainrules_math::{Lanes, Simd, dispatch};

/// e^−|x|, which a softplus, a logistic function and their slopes share.
#[derive(Clone, Copy)]
struct Decay;

impl ScalarRule<1> for Decay {
    const NAME: &'static str = "decay";

    fn value(self, [x]: [f64; 1]) -> f64 {
        (-x.abs()).exp()
    }

    fn partials<T: chainrules_core::Number>(self, [x]: [T; 1], y: T) -> [T; 1] {
        [-x.signum() * y]
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, [x]: [Lanes<S>; 1]) -> Lanes<S> {
        (-x.abs()).exp()
    }
}

/// ln(1 + x).
#[derive(Clone, Copy)]
struct Ln1p;

impl ScalarRule<1> for Ln1p {
    const NAME: &'static str = <functions::Ln1p as ScalarRule<1>>::NAME;

    /// The C library's `ln` is far quicker than its `ln_1p`, and the second term restores what rounding took.
    fn value(self, [x]: [f64; 1]) -> f64 {
        let rounded = 1.0 + x;
        match x > 0.0 && x < f64::INFINITY {
            true => rounded.ln() + (x - (rounded - 1.0)) / rounded,
            false => x.ln_1p(),
        }
    }

    fn partials<T: chainrules_core::Number>(self, x: [T; 1], y: T) -> [T; 1] {
        functions::Ln1p.partials(x, y)
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, [x]: [Lanes<S>; 1]) -> Lanes<S> {
        x.ln_1p()
    }
}

/// ln(1 + e), for an e from 0 to 1.
#[derive(Clone, Copy)]
struct Ln1pOfFraction;

impl ScalarRule<1> for Ln1pOfFraction {
    const NAME: &'static str = "ln_1p_of_fraction";

    fn value(self, e: [f64; 1]) -> f64 {
        Ln1p.value(e)
    }

    fn partials<T: chainrules_core::Number>(self, [e]: [T; 1], _: T) -> [T; 1] {
        [(e + 1.0).recip()]
    }

    #[inline(always)]
    fn lanes<S: Simd>(self, [e]: [Lanes<S>; 1]) -> Lanes<S> {
        e.ln_1p_of_fraction()
    }
}

struct InLanes<'a, R>(R, &'a [f64], &'a mut [f64]);

impl<R: ScalarRule<1>> chainrules_math::Kernel for InLanes<'_, R> {
    type Output = ();
    const PAIRED: bool = true;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(rule, x, y) = self;
        let (x, mut start) = (&x[..y.len()], 0);
        while start < y.len() {
            rule.lanes([Lanes::load(simd, x, start)]).store(y, start);
            start += Lanes::<S>::WIDTH;
        }
    }
}

/// ln B(a, b) in lanes, which counts with a dispersion need.
pub(crate) struct LnBetaInLanes<'a>(pub(crate) [&'a [f64]; 2], pub(crate) &'a mut [f64]);

impl chainrules_math::Kernel for LnBetaInLanes<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self([a, b], y), mut start) = (self, 0);
        while start < y.len() {
            Lanes::load(simd, a, start)
                .ln_beta(Lanes::load(simd, b, start))
                .store(y, start);
            start += Lanes::<S>::WIDTH;
        }
    }
}

// SAFETY: These are the C library's, which `f64::exp` and `f64::ln` call too.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn exp(x: f64) -> f64;
    safe fn log(x: f64) -> f64;
}

macro_rules! kernels {
    ($($Kernel:ident: $rule:expr,)*) => {
        /// A function of one number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Kernel {
            $($Kernel),*
        }

        impl Kernel {
            /// The one for the built-in rule of this name.
            pub(crate) fn named(name: &str) -> Option<Self> {
                fn name_of<R: ScalarRule<1>>(_: R) -> &'static str {
                    R::NAME
                }
                [$((name_of($rule), Self::$Kernel)),*].into_iter().find(|known| known.0 == name).map(|known| known.1)
            }

            /// The function as generated code calls it.
            pub(crate) fn on_scalar(self) -> extern "C" fn(f64) -> f64 {
                #[allow(unreachable_patterns, reason = "the commonest skip a call")]
                match self {
                    Self::Exp => exp,
                    Self::Ln => log,
                    $(Self::$Kernel => {
                        extern "C" fn call(x: f64) -> f64 {
                            $rule.value([x])
                        }
                        call
                    })*
                }
            }

            pub(crate) fn in_lanes(self, x: &[f64], y: &mut [f64]) {
                match self {
                    $(Self::$Kernel => dispatch(InLanes($rule, x, y)),)*
                }
            }
        }
    };
}

kernels! {
    Decay: Decay,
    Exp: functions::Exp,
    ExpM1: functions::ExpM1,
    Ln: functions::Ln,
    Ln1p: Ln1p,
    Ln1pOfFraction: Ln1pOfFraction,
    Tanh: functions::Tanh,
    Logit: functions::Logit,
    Log1mexp: functions::Log1mexp,
    Erf: functions::Erf,
    Erfc: functions::Erfc,
    Erfcx: functions::Erfcx,
    NormalCdf: functions::NormalCdf,
    NormalLogcdf: functions::NormalLogcdf,
    LnGamma: functions::LnGamma,
    Digamma: functions::Digamma,
    Sin: functions::Sin,
    Cos: functions::Cos,
    Floor: functions::Floor,
}
