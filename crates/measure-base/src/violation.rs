//! The line at which a parameter failed its check. `Error::InvalidParameter` has no room for that, so a caller asks for it.

use std::cell::Cell;
use std::panic::Location;

thread_local! {
    static LAST: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// Runs `f`, and gives the last call in it that was given an invalid parameter.
pub fn last_violation<R>(f: impl FnOnce() -> R) -> (R, Option<&'static Location<'static>>) {
    LAST.take();
    (f(), LAST.take())
}

#[cold]
#[track_caller]
pub(crate) fn note() {
    LAST.set(Some(Location::caller()));
}
