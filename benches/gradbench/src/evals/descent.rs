//! Gradient descent in either mode, for the evals that nest one differentiation in another.

use std::array::from_fn;

use autodiff::prelude::*;

/// A way to differentiate that can be nested in itself or in the other.
pub(super) trait Mode {
    /// The scalar in which a function of `T`s is differentiated.
    type Over<T: Real<Base = f64>>: Real<Base = f64>;

    fn lift<T: Real<Base = f64>>(x: T) -> Self::Over<T>;

    fn value_and_gradient<T: Real<Base = f64>>(
        f: &impl Fn([Self::Over<T>; 2]) -> Self::Over<T>,
        x: [T; 2],
    ) -> (T, [T; 2]);
}

pub(super) struct Forward;

impl Mode for Forward {
    type Over<T: Real<Base = f64>> = Dual<T, 2>;

    fn lift<T: Real<Base = f64>>(x: T) -> Dual<T, 2> {
        Dual::constant(x)
    }

    fn value_and_gradient<T: Real<Base = f64>>(
        f: &impl Fn([Dual<T, 2>; 2]) -> Dual<T, 2>,
        x: [T; 2],
    ) -> (T, [T; 2]) {
        let y = f(Dual::variables(x));
        (y.value(), y.tangents())
    }
}

pub(super) struct Reverse;

impl Mode for Reverse {
    type Over<T: Real<Base = f64>> = Var<T>;

    fn lift<T: Real<Base = f64>>(x: T) -> Var<T> {
        Var::constant(x)
    }

    fn value_and_gradient<T: Real<Base = f64>>(
        f: &impl Fn([Var<T>; 2]) -> Var<T>,
        x: [T; 2],
    ) -> (T, [T; 2]) {
        let (y, gradient) = value_and_gradient(|x| f(x.into()), (&x[0], &x[1]));
        (y, gradient.into())
    }
}

/// Where descent from `x` stops. A function of one scalar ignores the second, which then stays put.
pub(super) fn argmin<M: Mode, T: Real<Base = f64>>(
    f: impl Fn([M::Over<T>; 2]) -> M::Over<T>,
    mut x: [T; 2],
) -> [T; 2] {
    const TOLERANCE: f64 = 1e-5;
    let ((mut value, mut slope), mut rate, mut successes) = (M::value_and_gradient(&f, x), 1e-5, 0);
    loop {
        if successes == 10 {
            (rate, successes) = (2.0 * rate, 0);
        }
        let norm = slope[0].detach().hypot(slope[1].detach());
        assert!(norm.is_finite(), "the descent met the gradient {slope:?}");
        if norm <= TOLERANCE || rate * norm <= TOLERANCE {
            return x;
        }
        let next = from_fn(|i| x[i] - slope[i] * rate);
        match M::value_and_gradient(&f, next) {
            lower if lower.0 < value => {
                (x, (value, slope), successes) = (next, lower, successes + 1)
            }
            _ => (rate, successes) = (rate / 2.0, 0),
        }
    }
}

/// The instance of `$function` whose outer and inner modes the two letters name.
macro_rules! in_modes {
    ($letters:expr, $function:ident) => {{
        use super::descent::{Forward, Reverse};
        match $letters {
            "ff" => $function::<Forward, Forward>,
            "fr" => $function::<Forward, Reverse>,
            "rf" => $function::<Reverse, Forward>,
            "rr" => $function::<Reverse, Reverse>,
            other => return super::unknown(other),
        }
    }};
}
pub(super) use in_modes;
