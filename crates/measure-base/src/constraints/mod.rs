//! Maps from unconstrained coordinates u onto constrained values. [`Transform`](crate::Transform) has their
//! methods, and [`Unconstrained`](crate::Unconstrained) applies them to a model's parameters.
//!
//! They are those of Stan, with its order of coordinates. The log-Jacobian of a constrained matrix is that of
//! its free lower triangle, and that of a simplex leaves out the last element.
//!
//! ```
//! use measure_base::{Transform, constraints::Ordered};
//! use ndarray::array;
//!
//! assert_eq!(Ordered(3).with_log_jacobian(&[-1.0, 0.0, 0.0])?, (array![-1.0, 0.0, 1.0], 0.0));
//! assert_eq!(Ordered(3).inverse().apply(&[-1.0, 0.0, 1.0])?, array![-1.0, 0.0, 0.0]);
//! assert!(Ordered(2).inverse().apply(&[1.0, 0.0]).is_err());
//! # Ok::<(), chainrules_core::Error>(())
//! ```

mod bounds;
mod matrices;
mod open;
mod scaled;
mod stacked;
mod vectors;

pub use bounds::{Interval, Lower, Upper};
pub use matrices::{Correlation, CorrelationCholesky, Covariance, CovarianceCholesky};
pub use scaled::OffsetMultiplier;
pub use stacked::{EachColumn, EachRow};
pub use vectors::{Ordered, PositiveOrdered, Simplex, StickBreaking, SumToZero, UnitVector};

/// Declares constraints that have a size `k` and no other parameter. The inverse gets the plain value too,
/// and the test that it must pass.
macro_rules! sized {
    ($($(#[$doc:meta])* $Constraint:ident($k:ident): $coordinates:expr => $Output:ident $shape:expr;
        $(const $FLAG:ident = $flag:literal;)?
        forward |$u:ident| $forward:block
        inside |$plain:ident| $inside:expr;
        backward |$x:ident| $backward:block
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $Constraint(pub usize);

        #[allow(unused_variables, reason = "not every map needs its size")]
        impl $crate::Transform for $Constraint {
            type Scalar = f64;
            type Input = Vector;
            type Output = $Output;
            $(const $FLAG: bool = $flag;)?

            #[inline]
            #[track_caller]
            fn shapes(&self) -> (Shape, Shape) {
                let $k = self.0;
                engine::pool::checked_size(&$shape);
                ([$coordinates][..].into(), $shape[..].into())
            }

            fn forward<S: Real>(&self, $u: At<Vector, S>) -> Result<(At<$Output, S>, S), Error> {
                let $k = self.0;
                Ok($forward)
            }

            fn backward<S: Real>(&self, $x: At<$Output, S>) -> Result<At<Vector, S>, Error> {
                let ($k, is_inside) = (self.0, |$plain: Of<$Output, f64>| $inside);
                $crate::requirement::require_inside(is_inside($crate::variates::plain(&$x)), stringify!($Constraint))?;
                Ok($backward)
            }
        }
    )*};
}
use sized;
