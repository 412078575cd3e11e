//! The promises of the whole library, through the facade.

#[cfg(feature = "distributions")]
mod across;
#[cfg(all(feature = "distributions", feature = "linalg"))]
mod array_programs;
mod arrays;
#[path = "../../../autodiff-tape/tests/suite/assertions.rs"]
mod assertions;
#[cfg(feature = "distributions")]
mod cancellation;
mod complex;
#[cfg(all(feature = "distributions", feature = "recursive-arrays"))]
mod costs;
mod custom;
#[cfg(all(feature = "distributions", feature = "linalg"))]
mod extremes;
mod inputs;
mod layouts;
mod lengths;
#[cfg(all(feature = "distributions", feature = "linalg"))]
mod limits;
mod matrices;
mod scale;
#[cfg(feature = "linalg")]
mod ties;

use assertions::*;

/// Checks the value and the gradient of `$body` in reverse and in forward mode.
macro_rules! assert_gradient {
    ($($x:ident = $at:expr),* => $body:expr => $value:expr, $($gradient:expr),*) => {{
        use autodiff::chainrules::tangent;
        let (point, want) = (($($at,)*), ($value, ($($gradient,)*)));
        let reverse = autodiff::value_and_gradient(|x| { let ($($x,)*) = x.split(); $body }, &point);
        $crate::assert_close(&reverse, &want);
        for (i, slope) in tangent::flatten(&want.1).into_iter().enumerate() {
            let duals = tangent::flatten(&point).into_iter().enumerate().map(|(j, x)| autodiff::Dual::new(x, [f64::from(i == j)]));
            let ($($x,)*) = &tangent::unflatten(&point, &Vec::from_iter(duals));
            let y: autodiff::Dual<f64> = $body;
            $crate::assert_close(&(y.value(), y.tangents()[0]), &(want.0, slope));
        }
    }};
}
use assert_gradient;
