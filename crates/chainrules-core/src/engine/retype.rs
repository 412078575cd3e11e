//! Conversions between two names for one type, which stand in for specialisation. The checks fold
//! away in an optimised build.

use std::any::{Any, TypeId};

use crate::{Argument, At, Form, Real};

/// Whether `A` and `B` are the same type.
#[inline(always)]
pub fn is<A: ?Sized + 'static, B: ?Sized + 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// `value`, as the type `B` that it is known to have.
#[inline(always)]
pub fn retype<A: 'static, B: 'static>(value: A) -> B {
    let mut slot = Some(value);
    let same = (&mut slot as &mut dyn Any).downcast_mut::<Option<B>>();
    same.and_then(Option::take)
        .expect("the two types are the same")
}

// A borrow is not `'static`, but the identity function on borrows is.

/// [`retype`] for the elements of a slice.
#[inline(always)]
pub fn retype_slice<A: 'static, B: 'static>(slice: &[A]) -> &[B] {
    retype::<fn(&[A]) -> &[A], fn(&[A]) -> &[B]>(|slice| slice)(slice)
}

/// [`retype`] for the elements of a mutable slice.
#[inline(always)]
pub fn retype_slice_mut<A: 'static, B: 'static>(slice: &mut [A]) -> &mut [B] {
    retype::<fn(&mut [A]) -> &mut [A], fn(&mut [A]) -> &mut [B]>(|slice| slice)(slice)
}

/// `value`, whose form the caller has found to be `K`.
#[inline(always)]
pub fn known_form<K: Form, A: Argument + 'static>(value: A) -> At<K, A::Scalar> {
    retype(value)
}

/// Whether two scalars of one computation are the same type. If not, one is the other's plain float.
pub const fn same_level<A: Real, B: Real>() -> bool {
    A::DEPTH == B::DEPTH
}
