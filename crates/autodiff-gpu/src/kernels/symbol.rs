//! A number that writes C. A formula that is evaluated on it prints itself, with its partial derivatives.

use std::any::Any;
use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use chainrules_core::engine::{PerScalar, SealedNumber};
use chainrules_core::{Number, ScalarRule, functions};

use super::Launch;

const NO_RULE: &str =
    "this scalar function has no rule for a device array: copy that with `to_host` first";

/// The C of a rule. As a constant, it fails the build if there is none.
const fn source_of<R: ScalarRule<N>, const N: usize>() -> &'static str {
    match R::IN_C {
        Some(source) => source,
        None => panic!("{}", NO_RULE),
    }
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
        if let Some(power) = (&rule as &dyn Any).downcast_ref::<functions::Powi>() {
            return power.by_squaring(x[0]);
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
