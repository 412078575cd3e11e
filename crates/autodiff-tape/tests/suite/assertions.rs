//! Assertions on values and on panics. The facade's tests share them.

use autodiff_tape::gradient;
use ndarray::array;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use chainrules_core::Differentiable;
use chainrules_core::tangent::{flatten, shape};

#[track_caller]
pub(crate) fn assert_close<V: Differentiable<Scalar = f64>>(got: &V, want: &V) {
    assert_eq!(shape(got), shape(want));
    let (got, want) = (flatten(got), flatten(want));
    let close = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-12 * b.abs();
    assert!(got.iter().zip(&want).all(close), "{got:?} is not {want:?}");
}

/// Checks that `f` panics with each of `words`, at the line of this call.
#[track_caller]
pub(crate) fn assert_panics_here<R>(words: &[&str], f: impl FnOnce() -> R) {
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
pub(crate) fn assert_panics<R>(words: &[&str], f: impl FnOnce() -> R) -> (String, u32) {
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

pub(crate) fn the_next_gradient_works() {
    assert_eq!(
        gradient(|x| (x * x).sum() * x.at(0), &array![1.0, 2.0]),
        array![7.0, 4.0]
    );
}
