//! Conversions between two names for one type, which stand in for specialisation. The checks fold
//! away in an optimised build.

#![allow(
    unsafe_code,
    reason = "a downcast of `dyn Any` takes a fifth of a debug build's time, to compile and to run"
)]

use std::any::TypeId;
use std::mem::ManuallyDrop;

use crate::{Argument, At, Form, Real};

/// Whether `A` and `B` are the same type.
#[inline(always)]
pub fn is<A: ?Sized + 'static, B: ?Sized + 'static>() -> bool {
    (const { TypeId::of::<A>() }) == const { TypeId::of::<B>() }
}

/// `value`, as the type `B` that it is known to have.
#[inline(always)]
pub fn retype<A: 'static, B: 'static>(value: A) -> B {
    union Names<A, B> {
        old: ManuallyDrop<A>,
        new: ManuallyDrop<B>,
    }
    if !is::<A, B>() {
        refuse();
    }
    let old = ManuallyDrop::new(value);
    // SAFETY: the two fields have the same type.
    ManuallyDrop::into_inner(unsafe { Names { old }.new })
}

#[cold]
fn refuse() -> ! {
    panic!("the two types are not the same")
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
