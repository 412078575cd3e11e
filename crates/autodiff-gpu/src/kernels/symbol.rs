//! A number that writes C. A formula that is evaluated on it prints itself, with its partial derivatives.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use chainrules_core::engine::{PerScalar, SealedNumber};
use chainrules_core::{Number, ScalarRule, functions};

use super::Launch;

/// The C of each built-in function that has a device rule, in the arguments `a`, `b` and `c`. Derivatives are
/// not here: they come from the same statements as on the host.
const FUNCTIONS: [(&str, &str); 58] = [
    ("add", "a + b"),
    ("sub", "a - b"),
    ("mul", "a * b"),
    ("div", "a / b"),
    ("rem", "fmod(a, b)"),
    ("neg", "-a"),
    ("recip", "1 / a"),
    ("mul_add", "fma(a, b, c)"),
    ("strong_mul", "a == 0 || b == 0 ? 0 : a * b"),
    ("strong_div", "a == 0 ? 0 : a / b"),
    ("abs", "fabs(a)"),
    ("signum", "a == a ? copysign((T)1, a) : a"),
    ("copysign", "copysign(a, b)"),
    ("floor", "floor(a)"),
    ("ceil", "ceil(a)"),
    ("round", "round(a)"),
    ("trunc", "trunc(a)"),
    ("fract", "a - trunc(a)"),
    ("max", "fmax(a, b)"),
    ("min", "fmin(a, b)"),
    ("sqrt", "sqrt(a)"),
    ("cbrt", "cbrt(a)"),
    ("powi", ""),
    ("powf", "pow(a, b)"),
    (
        "power_ln",
        "pow(a, b) == 0 || a == 1 ? 0 : pow(a, b) * log(a)",
    ),
    ("hypot", "hypot(a, b)"),
    ("cosine", "hypot(a, b) == 0 ? 0 : a / hypot(a, b)"),
    (
        "inversion",
        "hypot(a, b) == 0 ? 0 : a / hypot(a, b) / hypot(a, b)",
    ),
    ("exp", "exp(a)"),
    ("exp2", "exp2(a)"),
    ("exp_m1", "expm1(a)"),
    ("ln", "log(a)"),
    ("log2", "log2(a)"),
    ("log10", "log10(a)"),
    ("ln_1p", "log1p(a)"),
    ("sin", "sin(a)"),
    ("cos", "cos(a)"),
    ("tan", "tan(a)"),
    ("asin", "asin(a)"),
    ("acos", "acos(a)"),
    ("atan", "atan(a)"),
    ("atan_slope", "1 / (a * a + 1)"),
    ("atan2", "atan2(a, b)"),
    ("sinh", "sinh(a)"),
    ("cosh", "cosh(a)"),
    ("tanh", "tanh(a)"),
    ("asinh", "asinh(a)"),
    ("acosh", "acosh(a)"),
    ("atanh", "atanh(a)"),
    ("one_minus_square", "(1 - a) * (1 + a)"),
    (
        "logistic",
        "(a < 0 ? exp(-fabs(a)) : 1) / (1 + exp(-fabs(a)))",
    ),
    (
        "logistic_slope",
        "exp(-fabs(a)) / ((1 + exp(-fabs(a))) * (1 + exp(-fabs(a))))",
    ),
    ("softplus", "fmax(a, (T)0) + log1p(exp(-fabs(a)))"),
    ("xlogy", "a == 0 && b == b ? 0 : a * log(b)"),
    ("erf", "erf(a)"),
    ("erfc", "erfc(a)"),
    ("ln_gamma", "lgamma(a)"),
    ("digamma", "(T)digamma(a)"),
];

const NO_RULE: &str =
    "this scalar function has no rule for a device array: copy that with `to_host` first";

/// The C of a rule. As a constant, it fails the build if there is none.
const fn source_of<R: ScalarRule<N>, const N: usize>() -> &'static str {
    const CORE: &str = "chainrules_core::";
    let is_built_in = matches!(R::MODULE.split_at_checked(CORE.len()), Some((start, _)) if start.eq_ignore_ascii_case(CORE));
    let mut i = 0;
    while is_built_in && i < FUNCTIONS.len() {
        if FUNCTIONS[i].0.eq_ignore_ascii_case(R::NAME) {
            return FUNCTIONS[i].1;
        }
        i += 1;
    }
    panic!("{}", NO_RULE)
}

#[derive(Default)]
struct Trace {
    code: String,
    count: usize,
    arguments: Vec<Argument>,
}

enum Argument {
    Number(f64),
    Word(u64),
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

/// The C statements that `f` writes, given the operands `x0`, `x1` and so on. Its constants become arguments,
/// so that a new value needs no new kernel.
pub(super) fn trace<R>(
    launch: &mut Launch,
    operands: usize,
    f: impl FnOnce(&[Symbol]) -> R,
) -> (String, R) {
    TRACE.take();
    let results = f(&Vec::from_iter(
        (0..operands).map(|k| Symbol::new(format_args!("x{k}"))),
    ));
    let Trace {
        code, arguments, ..
    } = TRACE.take();
    for (k, argument) in arguments.into_iter().enumerate() {
        match argument {
            Argument::Number(number) => launch.number(format_args!("argument{k}"), number),
            Argument::Word(word) => {
                launch.declare("const Word", format_args!("argument{k}"), "", word)
            }
        }
    }
    (code, results)
}

/// Writes a statement that defines a variable, and returns its number.
fn define(kind: &str, definition: impl Display) -> usize {
    TRACE.with_borrow_mut(|trace| {
        _ = writeln!(trace.code, "{kind} v{} = {definition};", trace.count);
        trace.count += 1;
        trace.count - 1
    })
}

fn argument(argument: Argument) -> String {
    TRACE.with_borrow_mut(|trace| {
        trace.arguments.push(argument);
        format!("argument{}", trace.arguments.len() - 1)
    })
}

/// A C variable of the kernel's type `T`.
#[derive(Clone, Copy)]
pub(crate) struct Symbol(usize);

/// A C variable that holds a truth value.
#[derive(Clone, Copy)]
pub(crate) struct Flag(usize);

impl Symbol {
    fn new(definition: impl Display) -> Self {
        Self(define("const T", definition))
    }

    pub(crate) fn number(value: f64) -> Self {
        // With these as literals the compiler folds the chain rule's zeros and ones away.
        match [0.0, 1.0, -1.0, 0.5, -0.5, 2.0].contains(&value) {
            true => Self::new(format_args!("(T){value:?}")),
            false => Self::new(argument(Argument::Number(value))),
        }
    }

    fn of_rule<R: ScalarRule<N>, const N: usize>(rule: R, x: [Self; N]) -> Self {
        let source = const { source_of::<R, N>() };
        if let Some(&functions::Powi(n)) = (&rule as &dyn Any).downcast_ref() {
            return x[0].by_squaring(n);
        }
        let names: String = ["a", "b", "c"]
            .iter()
            .zip(x)
            .map(|(name, x)| format!("const T {name} = {x}; "))
            .collect();
        let y = Self(define("T", 0));
        TRACE.with_borrow_mut(|trace| _ = writeln!(trace.code, "{{ {names}{y} = {source}; }}"));
        y
    }

    fn by_squaring(self, n: i32) -> Self {
        let (mut power, mut square, mut bits) = (Self::number(1.0), self, n.unsigned_abs());
        while bits > 0 {
            if bits & 1 == 1 {
                power = power * square;
            }
            (square, bits) = (square * square, bits >> 1);
        }
        if n < 0 {
            Self::number(1.0) / power
        } else {
            power
        }
    }
}

impl Flag {
    fn new(definition: impl Display) -> Self {
        Self(define("const int", definition))
    }

    /// Whether the draw at the element's logical position reaches `threshold`.
    pub(crate) fn drawn(key: u64, threshold: u64) -> Self {
        let [key, threshold] = [key, threshold].map(|word| argument(Argument::Word(word)));
        Self::new(format_args!("draw({key}, i) >= {threshold}"))
    }
}

impl Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl SealedNumber for Symbol {}

impl Number for Symbol {
    type Mask = Flag;

    fn constant(self, value: f64) -> Self {
        Self::number(value)
    }

    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self {
        Self::of_rule(rule, x)
    }

    fn less(self, other: Self) -> Flag {
        Flag::new(format_args!("{self} < {other}"))
    }

    fn equal(self, other: Self) -> Flag {
        Flag::new(format_args!("{self} == {other}"))
    }

    fn select(mask: Flag, if_true: Self, if_false: Self) -> Self {
        Self::new(format_args!("v{} ? {if_true} : {if_false}", mask.0))
    }

    fn any(_: Flag) -> bool {
        true
    }

    fn chain(self, other: Self) -> Self {
        self.strong_mul(other)
    }

    fn per_scalar<R: PerScalar<N>, const N: usize>(_: [Self; N]) -> [Self; N] {
        const { panic!("{}", NO_RULE) }
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident $symbol:tt),*) => {$(
        impl $Op for Symbol {
            type Output = Self;

            fn $op(self, other: Self) -> Self {
                Self::new(format_args!("{self} {} {other}", stringify!($symbol)))
            }
        }

        impl $Op<f64> for Symbol {
            type Output = Self;

            fn $op(self, other: f64) -> Self {
                self $symbol Self::number(other)
            }
        }
    )*};
}
operators!(Add add +, Sub sub -, Mul mul *, Div div /);

impl Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(format_args!("-{self}"))
    }
}

impl BitAnd for Flag {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self::new(format_args!("v{} & v{}", self.0, other.0))
    }
}

impl BitOr for Flag {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self::new(format_args!("v{} | v{}", self.0, other.0))
    }
}

impl Not for Flag {
    type Output = Self;

    fn not(self) -> Self {
        Self::new(format_args!("!v{}", self.0))
    }
}
