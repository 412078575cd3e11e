//! Storage for pullbacks that needs no call to the allocator.

use std::cell::RefCell;
use std::ptr::NonNull;

use bumpalo::Bump;

/// Owns closures over `&A` until it is cleared.
pub(super) struct Arena<A: 'static> {
    memory: RefCell<Bump>,
    closures: RefCell<Vec<NonNull<dyn Fn(&A)>>>,
}

#[allow(unsafe_code)]
impl<A> Arena<A> {
    pub(super) fn new() -> Self {
        Self {
            memory: RefCell::default(),
            closures: RefCell::default(),
        }
    }

    /// Returns the closure's position.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn push(&self, closure: impl Fn(&A) + 'static) -> usize {
        self.list(NonNull::from(
            self.memory.borrow().alloc(closure) as &mut dyn Fn(&A)
        ))
    }

    #[inline]
    fn list(&self, closure: NonNull<dyn Fn(&A)>) -> usize {
        let mut closures = self.closures.borrow_mut();
        closures.push(closure);
        closures.len() - 1
    }

    #[inline]
    pub(super) fn call(&self, position: usize, argument: &A) {
        let closures = self.closures.borrow();
        // SAFETY: A listed closure is alive, and `clear` cannot unlist it while the list is borrowed.
        unsafe { closures[position].as_ref()(argument) }
    }

    /// Drops the closures, and keeps the memory unless far less of it was used.
    pub(super) fn clear(&self) {
        let (mut memory, mut closures) = (self.memory.borrow_mut(), self.closures.borrow_mut());
        let oversized = closures.capacity() > (1 << 12).max(8 * closures.len());
        for closure in closures.drain(..) {
            // SAFETY: The closure is alive and now unlisted, so it is dropped once. Its memory is reset below.
            unsafe { closure.drop_in_place() }
        }
        memory.reset();
        if oversized {
            (*memory, *closures) = Default::default();
        }
    }
}

impl<A> Drop for Arena<A> {
    fn drop(&mut self) {
        self.clear();
    }
}
