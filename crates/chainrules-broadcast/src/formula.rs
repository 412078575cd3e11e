//! What an elementwise kernel evaluates.

use chainrules_core::engine::is;
use chainrules_core::{Number, ScalarRule, functions};

/// A function of `N` elements, with its partial derivatives.
pub trait Formula<const N: usize>: Copy + 'static {
    /// The name in error messages.
    const NAME: &'static str;

    /// The arguments that [`shared`](Self::shared) reads. If they are all scalars, it is evaluated
    /// once and not per element.
    const SHARED_READS: [bool; N] = [false; N];

    /// Terms that depend on only some of the arguments.
    type Shared<T: Number>: Copy;

    /// Those terms. One that serves only unwanted partials may be left at any value.
    fn shared<T: Number>(self, x: [T; N], wanted: [bool; N]) -> Self::Shared<T>;

    /// The value and the partials.
    fn evaluate<T: Number>(self, x: [T; N], shared: Self::Shared<T>) -> (T, [T; N]);

    /// Whether the value is y − ln(1 + e), with e from 0 to 1. The terms of a sum then share one logarithm.
    const SPLITS: bool = false;

    /// That y and e, and the partials. Only plain floats come here.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate_split<T: Number>(self, x: [T; N]) -> (T, T, [T; N]) {
        let (y, partials) = self.evaluate(x, self.shared(x, [true; N]));
        (y, y.constant(0.0), partials)
    }

    /// Makes the formula, if a compiled model should call it whole and not write out its steps. That is quicker for a long one
    /// with nothing to fold, and lets it loop while [`Number::any`] holds.
    const WHOLE: Option<fn() -> Self> = None;

    /// What is known of a partial beforehand.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn partial(self, _argument: usize) -> Partial {
        Partial::Computed
    }
}

/// What the formula alone says of a partial derivative, so that it need not be stored.
#[derive(Clone, Copy, Debug)]
pub enum Partial {
    /// The same number everywhere.
    Constant(f64),
    /// The argument at this position.
    Argument(usize),
    /// Anything else.
    Computed,
}

impl Partial {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a + b),
            (Self::Constant(0.0), only) | (only, Self::Constant(0.0)) => only,
            _ => Self::Computed,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Constant(0.0), _) | (_, Self::Constant(0.0)) => Self::Constant(0.0),
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a * b),
            (Self::Constant(1.0), only) | (only, Self::Constant(1.0)) => only,
            _ => Self::Computed,
        }
    }
}

/// A scalar rule as a [`Formula`].
#[derive(Clone, Copy, Debug)]
pub struct Function<R>(pub R);

impl<R: ScalarRule<N>, const N: usize> Formula<N> for Function<R> {
    const NAME: &'static str = R::NAME;
    type Shared<T: Number> = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn shared<T: Number>(self, _: [T; N], _: [bool; N]) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Number>(self, x: [T; N], (): ()) -> (T, [T; N]) {
        let y = T::apply(self.0, x);
        (y, self.0.partials(x, y))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn partial(self, argument: usize) -> Partial {
        if is::<R, functions::Mul>() {
            Partial::Argument(1 - argument)
        } else if is::<R, functions::Neg>() || (is::<R, functions::Sub>() && argument == 1) {
            Partial::Constant(-1.0)
        } else if is::<R, functions::Add>() || is::<R, functions::Sub>() {
            Partial::Constant(1.0)
        } else {
            Partial::Computed
        }
    }
}
