//! The promises of the whole library, through the facade.

#[cfg(all(feature = "distributions", feature = "linalg"))]
mod array_programs;
mod arrays;
#[cfg(feature = "distributions")]
mod cancellation;
mod complex;
#[cfg(all(feature = "distributions", feature = "recursive-arrays"))]
mod costs;
mod custom;
mod debugging;
#[cfg(all(feature = "distributions", feature = "linalg"))]
mod extremes;
mod failures;
mod higher_order_rules;
mod inputs;
mod jacobians;
mod layouts;
mod lengths;
#[cfg(all(feature = "distributions", feature = "linalg"))]
mod limits;
mod loops;
mod matrices;
mod nesting;
#[cfg(feature = "nuts")]
mod nuts;
#[cfg(feature = "argmin")]
mod optimize;
#[cfg(feature = "rayon")]
mod parallel;
mod programs;
mod routes;
mod scale;
#[cfg(feature = "linalg")]
mod ties;
mod zeros;

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use autodiff::Differentiable;
use autodiff::chainrules::tangent::{flatten, shape};

#[track_caller]
fn assert_close<V: Differentiable<Scalar = f64>>(got: &V, want: &V) {
    assert_eq!(shape(got), shape(want));
    let (got, want) = (flatten(got), flatten(want));
    let close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-12 * b.abs();
    assert!(got.iter().zip(&want).all(close), "{got:?} is not {want:?}");
}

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

/// Checks that `f` panics with each of `words`, at the line of this call.
#[track_caller]
fn assert_panics_here<R>(words: &[&str], f: impl FnOnce() -> R) {
    let caller = panic::Location::caller();
    let (file, line) = assert_panics(words, f);
    // rustfmt may move the closure a few lines down.
    assert!(
        file == caller.file() && (0..8).contains(&line.wrapping_sub(caller.line())),
        "the panic was at {file}:{line}"
    );
}

/// Checks that `f` panics with each of `words`, and returns where.
#[track_caller]
fn assert_panics<R>(words: &[&str], f: impl FnOnce() -> R) -> (String, u32) {
    thread_local! {
        static LAST: RefCell<(String, String, u32)> = RefCell::default();
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let (message, at) = (
                info.payload_as_str().unwrap_or_default(),
                info.location().unwrap(),
            );
            LAST.set((message.into(), at.file().into(), at.line()));
            print(info);
        }));
    });
    assert!(
        panic::catch_unwind(AssertUnwindSafe(f)).is_err(),
        "there was no panic"
    );
    let (message, file, line) = LAST.take();
    assert!(
        words.iter().all(|word| message.contains(word)),
        "`{message}` lacks one of {words:?}"
    );
    (file, line)
}
