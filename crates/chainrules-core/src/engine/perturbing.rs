//! The forward differentiations that are running on this thread. Two of one type could not tell their perturbations
//! apart.

use std::any::TypeId;
use std::cell::RefCell;

use crate::Real;

thread_local! {
    static RUNNING: RefCell<Vec<TypeId>> = const { RefCell::new(Vec::new()) };
}

/// Holds a type of dual number until it is dropped.
pub struct Perturbing(());

impl Perturbing {
    /// Whether a differentiation in the dual number `D` is running.
    pub fn is_running<D: Real>() -> bool {
        RUNNING.with_borrow(|types| types.contains(&TypeId::of::<D>()))
    }

    /// # Panics
    /// If one is running already.
    #[track_caller]
    pub fn alone<D: Real>() -> Self {
        assert!(
            !Self::is_running::<D>(),
            "two nested forward differentiations have the same scalar type, and would confuse their perturbations: \
             take the inner one at a `Dual` point, and lift outer values with `Dual::constant`"
        );
        Self::shared::<D>()
    }

    /// For a caller that makes sure by itself that no outer perturbation gets in.
    pub fn shared<D: Real>() -> Self {
        RUNNING.with_borrow_mut(|types| types.push(TypeId::of::<D>()));
        Self(())
    }

    /// The types that are held, to hand to another thread.
    pub fn running() -> Vec<TypeId> {
        RUNNING.with_borrow(Vec::clone)
    }

    /// Calls `f` with just these types held.
    pub fn within<R>(types: &[TypeId], f: impl FnOnce() -> R) -> R {
        let _restore = scopeguard::guard(RUNNING.replace(types.to_vec()), |was| RUNNING.set(was));
        f()
    }
}

impl Drop for Perturbing {
    fn drop(&mut self) {
        RUNNING.with_borrow_mut(Vec::pop);
    }
}
