//! What engines and the workspace's own rule crates build on. None of it is a stable interface.

pub mod elements;
mod held;
mod hooks;
mod listed;
mod perturbing;
pub mod pool;
mod retype;
pub mod trace;

use std::borrow::Borrow;

pub use crate::rule::unit;
pub use crate::scalar::origin::Origin;

pub use held::{Held, Operand};
pub use hooks::{
    Call, Engine, Field, Forward, HasField, Level, Recorder, Reverse, index_out_of_bounds,
};
pub use listed::{List, Listed, SHORT};
pub use perturbing::Perturbing;
pub use retype::{is, known_form, retype, retype_slice, retype_slice_mut, same_level};

pub use crate::rule::argument::{
    Key, KnownReal, Lifted, dim_if_within, dim_of, len_of, operand_of, promote_scalar,
};
pub use crate::rule::bundle::part;
pub use crate::rule::convert::{assembled, into_scalars, scalars_of};
pub use crate::rule::direct::Tuple;
pub use crate::rule::input::Share;
pub use crate::rule::reading::{outline, outlined, pick_out, pick_part};
pub use crate::rule::sink::Failure;
pub use crate::scalar::number::{PerScalar, Single, sealed::Sealed as SealedNumber};
pub use crate::scalar::rule::apply_scalar_rule;
pub use crate::value::differentiable::Update;
pub use crate::value::form::ArrayVisitor;
pub use crate::value::shape::Extent;
pub use chainrules_math::{
    Lanes, Simd,
    special::{Plain, SealedPlain},
};
#[cfg(feature = "serde")]
pub use serde;

use crate::{Form, Real};

/// `Borrow::borrow`, with the form named so that the target type is known.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn borrow<K: Form, T: Real>(x: &K::Of<T>) -> &K::Ref<T> {
    x.borrow()
}

/// The floats in some scalars, as [`Level::map_floats`] visits them.
pub fn floats_in<T: Real>(scalars: &[T]) -> Option<Vec<f64>> {
    let mut floats = Vec::new();
    for &x in scalars {
        T::map_floats(x, &mut |float| *floats.push_mut(float))?;
    }
    Some(floats)
}

/// Fails the build, when it is evaluated as a constant, unless values of form `K` are on the host.
pub const fn require_host<K: Form>() {
    assert!(
        K::IS_ON_HOST,
        "this operation has no rule for a device array: copy that with `to_host` first"
    );
}

/// Calls `$callback!` for one to six arguments, with the three trait names of that arity and, per
/// argument, two type names, two variable names and the position.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_arity {
    ($callback:ident) => {
        $callback!(Rule1 Pullback1 Pushforward1: A A2 a da 0);
        $callback!(Rule2 Pullback2 Pushforward2: A A2 a da 0, B B2 b db 1);
        $callback!(Rule3 Pullback3 Pushforward3: A A2 a da 0, B B2 b db 1, C C2 c dc 2);
        $callback!(Rule4 Pullback4 Pushforward4: A A2 a da 0, B B2 b db 1, C C2 c dc 2, D D2 d dd 3);
        $callback!(Rule5 Pullback5 Pushforward5: A A2 a da 0, B B2 b db 1, C C2 c dc 2, D D2 d dd 3, E E2 e de 4);
        $callback!(Rule6 Pullback6 Pushforward6: A A2 a da 0, B B2 b db 1, C C2 c dc 2, D D2 d dd 3, E E2 e de 4, G G2 g dg 5);
    };
}

/// Runs `$body` for each `$i` below `$N` with no loop, so that arrays stay in registers.
#[doc(hidden)]
#[macro_export]
macro_rules! __unrolled {
    ($i:ident < $N:ident => $body:block) => {
        const { assert!($N <= 6, "a function can have at most 6 arguments") };
        $crate::__unrolled!(@ $i $N $body 0 1 2 3 4 5)
    };
    (@ $i:ident $N:ident $body:block $($index:literal)*) => {$(
        if const { $index < $N } {
            let $i: usize = std::convert::identity($index);
            $body
        }
    )*};
}

/// The tokens after the first, so that they can be repeated once per member of a list.
#[doc(hidden)]
#[macro_export]
macro_rules! __repeat {
    ($_member:tt $($tokens:tt)*) => { $($tokens)* };
}
