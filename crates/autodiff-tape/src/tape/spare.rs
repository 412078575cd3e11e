//! The tapes that a thread keeps for its next differentiation, and when it gives their memory back.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use chainrules_core::Real;
use chainrules_core::engine::pool;

use super::Tape;
use super::active::{self, Recording};

/// Enough for any nest of calls; tapes held by many pullbacks at once are not all kept.
const MOST_SPARES: usize = 8;

/// A spare tape of more bytes is freed by a differentiation that does not use it.
const LARGE: usize = 1 << 20;

/// A thread keeps more bytes only while one differentiation after another needs them.
const MUCH: usize = 32 << 20;

struct Spare {
    tape: Rc<dyn Any>,
    bytes: usize,
    is_in_use: bool,
}

thread_local! {
    static SPARES: RefCell<Vec<Spare>> = const { RefCell::new(Vec::new()) };
    static HAS_LARGE: Cell<bool> = const { Cell::new(false) };
    /// Whether the last differentiation needed much.
    static NEEDED_MUCH: Cell<bool> = const { Cell::new(false) };
}

/// A tape that goes back to this thread's spares when it is dropped.
pub(crate) struct Owned<W: Real> {
    tape: Rc<Tape<W>>,
    /// Whether its end is the end of a gradient, after which unused memory is freed.
    trims: bool,
}

impl<W: Real> Deref for Owned<W> {
    type Target = Tape<W>;

    #[inline]
    fn deref(&self) -> &Tape<W> {
        &self.tape
    }
}

impl<W: Real> Owned<W> {
    #[inline(never)]
    pub(crate) fn new() -> Self {
        let spare = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            let position = spares
                .iter()
                .rposition(|spare| spare.tape.is::<Tape<W>>())?;
            spares.swap_remove(position).tape.downcast().ok()
        });
        Self {
            tape: spare.ok().flatten().unwrap_or_else(|| Rc::new(Tape::new())),
            trims: true,
        }
    }

    /// A tape for a part of a larger gradient.
    pub(crate) fn aside() -> Self {
        let mut owned = Self::new();
        owned.trims = false;
        owned
    }

    /// Records until the guard is dropped. Guards must be dropped in reverse order.
    #[inline]
    #[track_caller]
    pub(crate) fn record(&self) -> Recording<'_, W> {
        Recording::start(&self.tape)
    }
}

impl<W: Real> Drop for Owned<W> {
    #[inline(never)]
    fn drop(&mut self) {
        let bytes = self.tape.clear();
        if bytes > LARGE {
            HAS_LARGE.set(true);
        }
        _ = SPARES.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() == MOST_SPARES {
                spares.remove(0);
            }
            spares.push(Spare {
                tape: self.tape.clone(),
                bytes,
                is_in_use: true,
            });
        });
        if self.trims && active::depth() == 0 {
            pool::trim();
            if HAS_LARGE.get() || NEEDED_MUCH.get() || pool::bytes() > MUCH {
                free_unless(NEEDED_MUCH.get());
            }
        }
    }
}

/// Ends a forward differentiation. A small one leaves the pool alone, which may be serving gradients too.
#[inline]
pub(crate) fn after_forward_pass() {
    if pool::bytes() > MUCH && active::depth() == 0 {
        pool::trim();
        free_unless(NEEDED_MUCH.get());
    }
}

/// Ends a job for another thread, which may be this one's last.
#[cfg(feature = "rayon")]
pub(crate) fn after_job() {
    if (HAS_LARGE.get() || pool::bytes() > MUCH) && active::depth() == 0 {
        pool::trim();
        free_unless(false);
    }
}

/// Frees the large tapes that were not used. If much is left, it frees that too, unless the work `is_repeated`.
#[cold]
fn free_unless(is_repeated: bool) {
    _ = SPARES.try_with(|spares| {
        let mut spares = spares.borrow_mut();
        spares.retain_mut(|spare| std::mem::take(&mut spare.is_in_use) || spare.bytes <= LARGE);
        NEEDED_MUCH
            .set(spares.iter().map(|spare| spare.bytes).sum::<usize>() + pool::bytes() > MUCH);
        if NEEDED_MUCH.get() && !is_repeated {
            spares.clear();
            // No buffer has been used since the caller's trim.
            pool::trim();
        }
        HAS_LARGE.set(spares.iter().any(|spare| spare.bytes > LARGE));
    });
}
