//! Where a parameter failed its check. `Error::InvalidParameter` has no room for that, so a caller asks for it.

use std::cell::{Cell, RefCell};
use std::panic::Location;

use chainrules_core::toolkit::Elements;
use chainrules_core::{Argument, Form, Shape};

use crate::variates::{plain, shape_of};

/// A failed check of a parameter.
#[derive(Debug)]
pub struct Violation {
    /// The call that was given the parameter.
    pub location: &'static Location<'static>,
    /// The parameter's shape, and the position of the element in logical order.
    pub element: Option<(Shape, usize)>,
}

thread_local! {
    static IS_WANTED: Cell<bool> = const { Cell::new(false) };
    static LAST: RefCell<Option<Violation>> = const { RefCell::new(None) };
}

/// Runs `f`, and gives the last check that failed in it.
pub fn last_violation<R>(f: impl FnOnce() -> R) -> (R, Option<Violation>) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_WANTED.set(self.0);
        }
    }
    let _restore = Restore(IS_WANTED.replace(true));
    LAST.take();
    (f(), LAST.take())
}

/// Notes a failure, if anything asks for it. Some checks fail in each gradient, as that of an infinite bound does.
#[cold]
#[track_caller]
pub(crate) fn note(element: &dyn Fn() -> Option<(Shape, usize)>) {
    if IS_WANTED.get() {
        let (location, element) = (Location::caller(), element());
        LAST.set(Some(Violation { location, element }));
    }
}

/// The shape of `x` and the position of its first element that is `value`, if it is an array on the host.
pub(crate) fn find<A: Argument>(x: &A, value: f64) -> Option<(Shape, usize)> {
    if const { !A::Form::IS_ON_HOST || A::Form::IS_SCALAR } {
        return None;
    }
    let is_it = |x: &f64| *x == value || (x.is_nan() && value.is_nan());
    let position = Elements::<f64>::of::<A::Form>(&plain(x))
        .iter()
        .position(is_it)?;
    Some((shape_of(x), position))
}
