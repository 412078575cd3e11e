//! Integrals over an interval of the real line, by adaptive Gauss–Kronrod quadrature.
//!
//! Derivatives flow to the limits and the parameters. The interval is divided until they too meet the tolerance.
//!
//! ```
//! use chainrules_core::{Dual, num_traits::Float};
//! use chainrules_quadrature::integrate;
//!
//! let mean = integrate(|x, rate| x * rate * (-rate * x).exp(), 0.0, f64::INFINITY, Dual::new(2.0, [1.0]))?;
//! assert!((mean.value() - 0.5).abs() < 1e-12 && (mean.tangents()[0] + 0.25).abs() < 1e-12);
//! # Ok::<(), chainrules_core::Error>(())
//! ```

mod adaptive;
mod kronrod;
mod rule;

use std::sync::Arc;

use chainrules_arrays::{flatten, unflatten};
use chainrules_core::engine::{Lifted, outline};
use chainrules_core::{Argument, Arguments, At, Error, Of, Point, Real, Vector, try_apply};

use rule::Integral;

mod sealed {
    use super::{Error, Real};

    pub trait Sealed<S> {
        fn into_result(self) -> Result<S, Error>;
    }

    impl<S: Real> Sealed<S> for S {
        fn into_result(self) -> Result<S, Error> {
            Ok(self)
        }
    }

    impl<S: Real> Sealed<S> for Result<S, Error> {
        fn into_result(self) -> Self {
            self
        }
    }
}

/// What an integrand returns: the scalar `S`, or a `Result` of it.
pub trait Height<S>: sealed::Sealed<S> {}

impl<S: Real> Height<S> for S {}
impl<S: Real> Height<S> for Result<S, Error> {}

/// ∫ `f(x, parameters)` dx from `low` to `high`, with the default tolerances of a [`Quadrature`]. Either limit may be infinite.
///
/// `f` must be pure and own its data, so write `move`. Tracked values go in `parameters`, through
/// [`bundle`](chainrules_core::bundle) if there are several. It may be infinite at a limit, if its integral is finite. It is
/// called at 42 points at first, and can be missed where it is a narrow peak between those: split the interval there.
///
/// # Errors
/// That of `f`. [`Error::Quadrature`] if `f` or a derivative is not finite, or 2,000 pieces do not reach the tolerance. It is also an error
/// if a limit is NaN, if `f` jumps at a place that moves with the parameters, or if reverse mode differentiates a derivative.
#[track_caller]
pub fn integrate<S: Real, A, B, P, Y: Height<S>>(
    f: impl Fn(S, At<P::Form, S>) -> Y + Send + Sync + 'static,
    low: A,
    high: B,
    parameters: P,
) -> Result<S, Error>
where
    A: Argument<Form = Point>,
    B: Argument<Form = Point>,
    P: Argument,
    (A, B, P): Arguments<Scalar = S>,
    Of<P::Form, f64>: Send + Sync,
{
    Quadrature::new().integrate(f, low, high, parameters)
}

/// The tolerances of [`integrate`]. The integral and each of its derivatives get an estimated error below `rtol` times their own size,
/// or below `atol`, or else as small as rounding allows.
#[derive(Clone, Copy, Debug)]
#[must_use = "tolerances do nothing until an integral is taken"]
pub struct Quadrature {
    rtol: f64,
    atol: f64,
}

impl Default for Quadrature {
    fn default() -> Self {
        Self::new()
    }
}

impl Quadrature {
    /// The defaults.
    pub fn new() -> Self {
        Self {
            rtol: 1e-8,
            atol: 0.0,
        }
    }

    /// The relative tolerance. The default is 10⁻⁸.
    pub fn rtol(self, rtol: f64) -> Self {
        Self { rtol, ..self }
    }

    /// The absolute tolerance. The default is 0.
    pub fn atol(self, atol: f64) -> Self {
        Self { atol, ..self }
    }

    /// [`integrate`] with these tolerances.
    ///
    /// # Errors
    /// As that has, and if a tolerance is negative or not finite.
    #[track_caller]
    pub fn integrate<S: Real, A, B, P, Y: Height<S>>(
        self,
        f: impl Fn(S, At<P::Form, S>) -> Y + Send + Sync + 'static,
        low: A,
        high: B,
        parameters: P,
    ) -> Result<S, Error>
    where
        A: Argument<Form = Point>,
        B: Argument<Form = Point>,
        P: Argument,
        (A, B, P): Arguments<Scalar = S>,
        Of<P::Form, f64>: Send + Sync,
    {
        let like = outline(&parameters);
        let heights = move |points: &[S], parameters: At<Vector, S>| {
            let parameters = unflatten(&like, parameters);
            points
                .iter()
                .map(|&x| f(x, parameters.clone()).into_result())
                .collect()
        };
        let flat = flatten(Lifted::<P, S>::new(&parameters));
        let rule = Integral::<S> {
            tolerances: self,
            heights: Arc::new(heights),
        };
        try_apply(rule, (A::promote::<S>(&low), B::promote::<S>(&high), flat))
    }
}
