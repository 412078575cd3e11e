//! This thread's spare buffers, so that a repeated gradient does not go back to the allocator.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use ndarray::{Array, Dimension};

use crate::{Form, Real};

thread_local! {
    static STORES: RefCell<Vec<(TypeId, Box<dyn AnyStore>)>> = const { RefCell::new(Vec::new()) };
}

/// Buffers of one element type. Shelf `k` has those that can hold at least 2ᵏ elements.
struct Store<T> {
    shelves: Vec<Shelf<T>>,
}

struct Shelf<T> {
    spare: Vec<Vec<T>>,
    taken_since_trim: usize,
}

trait AnyStore: Any {
    fn trim(&mut self);
}

impl<T: 'static> AnyStore for Store<T> {
    fn trim(&mut self) {
        for shelf in &mut self.shelves {
            shelf
                .spare
                .truncate(std::mem::take(&mut shelf.taken_since_trim));
        }
    }
}

/// Shelf 0 starts at this many elements, since smaller buffers cost the same.
const SMALLEST: usize = 32;

#[inline]
fn with_shelf<T: 'static, R>(capacity: usize, f: impl FnOnce(&mut Shelf<T>) -> R) -> Option<R> {
    let index = (capacity / SMALLEST).checked_ilog2()? as usize;
    let visit = |stores: &RefCell<Vec<(TypeId, Box<dyn AnyStore>)>>| {
        let mut stores = stores.borrow_mut();
        let position = stores.iter().position(|(id, _)| *id == TypeId::of::<T>());
        let position = position.unwrap_or_else(|| {
            stores.push((
                TypeId::of::<T>(),
                Box::new(Store::<T> {
                    shelves: Vec::new(),
                }),
            ));
            stores.len() - 1
        });
        let store: &mut dyn Any = &mut *stores[position].1;
        let shelves = &mut store
            .downcast_mut::<Store<T>>()
            .expect("the key is the type")
            .shelves;
        if shelves.len() <= index {
            shelves.resize_with(index + 1, || Shelf {
                spare: Vec::new(),
                taken_since_trim: 0,
            });
        }
        f(&mut shelves[index])
    };
    STORES.try_with(visit).ok()
}

/// A buffer of `len` elements. Each is `filler` or left over from an earlier use.
pub fn take<T: Copy + 'static>(len: usize, filler: T) -> Vec<T> {
    let capacity = len.max(SMALLEST).checked_next_power_of_two().unwrap_or(len);
    let spare = with_shelf(capacity, |shelf| {
        shelf.taken_since_trim += 1;
        shelf.spare.pop()
    });
    let mut buffer = spare
        .flatten()
        .unwrap_or_else(|| Vec::with_capacity(capacity));
    buffer.resize(len, filler);
    buffer
}

/// Keeps `buffer` for a later [`take`], if buffers of its size are in demand.
pub fn give<T: Copy + 'static>(buffer: Vec<T>) {
    with_shelf(buffer.capacity(), |shelf| {
        if shelf.spare.len() < shelf.taken_since_trim {
            shelf.spare.push(buffer);
        }
    });
}

/// Frees the buffers that the work since the last call had no use for.
pub fn trim() {
    let _ = STORES.try_with(|stores| {
        stores
            .borrow_mut()
            .iter_mut()
            .for_each(|(_, store)| store.trim())
    });
}

/// The array of shape `dim` that has `elements` in logical order.
#[inline]
pub fn into_array<T, D: Dimension>(dim: D, elements: Vec<T>) -> Array<T, D> {
    Array::from_shape_vec(dim, elements).expect("the buffer was taken for this shape")
}

/// A scratch buffer that goes back to the pool when it is dropped.
pub struct Buffer<T: Copy + 'static>(Vec<T>);

impl<T: Copy + 'static> Buffer<T> {
    /// See [`take`].
    #[inline]
    pub fn blank(len: usize, filler: T) -> Self {
        Self(take(len, filler))
    }

    /// Keeps the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// `len` copies of `value`.
    pub fn filled(len: usize, value: T) -> Self {
        let mut buffer = Self::blank(len, value);
        buffer.fill(value);
        buffer
    }
}

impl<T: Copy + 'static> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Copy + 'static> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Copy + 'static> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        give(std::mem::take(&mut self.0));
    }
}

/// A value whose buffers go back to the pool when it is dropped.
pub struct Pooled<K: Form, T: Real>(Option<K::Of<T>>);

impl<K: Form, T: Real> Pooled<K, T> {
    /// Takes charge of `value`.
    #[inline]
    pub fn new(value: K::Of<T>) -> Self {
        Self(Some(value))
    }
}

impl<K: Form, T: Real> Deref for Pooled<K, T> {
    type Target = K::Of<T>;

    #[inline]
    fn deref(&self) -> &K::Of<T> {
        self.0.as_ref().expect("the value stays until the drop")
    }
}

impl<K: Form, T: Real> Drop for Pooled<K, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            K::recycle::<T>(value);
        }
    }
}
