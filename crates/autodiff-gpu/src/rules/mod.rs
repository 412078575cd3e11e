//! The rules of device arrays. They are of first order and for reverse mode.

pub(crate) mod fused;
pub(crate) mod joining;
pub(crate) mod transfer;
pub(crate) mod unary;

use chainrules_core::engine::Level;
use chainrules_core::*;

/// Fails the build, when it is evaluated as a constant, unless device rules serve the scalar `S`.
pub(crate) const fn require_first_order<S: Real>() {
    assert!(
        !S::INTERLEAVES && <S as Level>::Inner::DEPTH == 0,
        "a device array has no rule for dual numbers or higher derivatives: copy it with `to_host` first"
    );
}

/// [`apply`] for a rule of this crate.
#[track_caller]
pub(crate) fn apply_on_device<R, Args: Arguments + Apply<R, Error = Infallible>>(
    rule: R,
    arguments: Args,
) -> Args::Output {
    const { require_first_order::<Args::Scalar>() };
    apply(rule, arguments)
}
