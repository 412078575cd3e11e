//! This thread's spare buffers, so that a repeated gradient does not go back to the allocator.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use ndarray::{Array, Array1, Dimension, Ix1};

use super::{is, retype};
use crate::{Form, Real};

thread_local! {
    // Apart from the others, so that the common case needs no search.
    static DOUBLES: RefCell<Store<f64>> = const { RefCell::new(Store(Vec::new())) };
    static OTHERS: RefCell<Vec<Box<dyn AnyStore>>> = const { RefCell::new(Vec::new()) };
    static BYTES: Cell<usize> = const { Cell::new(0) };
}

/// Buffers of one element type. Shelf `k` serves lengths up to `SMALLEST << k`.
struct Store<T>(Vec<Shelf<T>>);

/// Smaller buffers would cost the same.
const SMALLEST: usize = 32;

/// Up to this length capacities are powers of two, so that any buffer of a shelf will do. A longer buffer
/// has just the capacity that was asked for.
const ROUNDED: usize = 1 << 16;

#[cfg_attr(not(debug_assertions), inline(always))]
fn shelf_for(len: usize) -> usize {
    (usize::BITS - (len.saturating_sub(1) / SMALLEST).leading_zeros()) as usize
}

/// The smallest buffer that has room. If none has, one is freed to make way for its replacement.
fn best_fit<T>(spare: &mut Vec<Vec<T>>, len: usize) -> Option<Vec<T>> {
    let position = (0..spare.len()).min_by_key(|&i| spare[i].capacity().wrapping_sub(len))?;
    Some(spare.swap_remove(position)).filter(|buffer| buffer.capacity() >= len)
}

struct Shelf<T> {
    spare: Vec<Vec<T>>,
    taken_since_trim: usize,
    /// How many the last trim left here, and how many were allocated since. The same work will want no more, whatever
    /// buffers from elsewhere it brings.
    room: usize,
}

trait AnyStore: Any {
    /// Returns a bound on the bytes that are left.
    fn trim(&mut self) -> usize;
}

impl<T: 'static> AnyStore for Store<T> {
    #[inline]
    fn trim(&mut self) -> usize {
        let mut bytes = 0;
        for (index, shelf) in self.0.iter_mut().enumerate() {
            shelf
                .spare
                .truncate(std::mem::take(&mut shelf.taken_since_trim));
            shelf.room = shelf.spare.len();
            if shelf.room == 0 {
                shelf.spare = Vec::new();
            }
            bytes += (shelf.room * SMALLEST * size_of::<T>()) << index;
        }
        bytes
    }
}

/// Does nothing while the thread is ending.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_store<T: 'static>(f: impl FnOnce(&mut Store<T>)) {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn typed<T: 'static>(store: &mut dyn Any) -> &mut Store<T> {
        store.downcast_mut().expect("the store is of this type")
    }
    if is::<T, f64>() {
        _ = DOUBLES.try_with(|store| f(typed(&mut *store.borrow_mut())));
        return;
    }
    _ = OTHERS.try_with(|stores| {
        let mut stores = stores.borrow_mut();
        let position = stores
            .iter()
            .position(|store| (&**store as &dyn Any).is::<Store<T>>());
        let position = position.unwrap_or_else(|| {
            stores.push(Box::new(Store::<T>(Vec::new())));
            stores.len() - 1
        });
        f(typed(&mut *stores[position]));
    });
}

/// A buffer of `len` elements. Each is `filler` or left over from an earlier use.
#[inline(never)]
pub fn take<T: Copy + 'static>(len: usize, filler: T) -> Vec<T> {
    let mut buffer = pop(len);
    buffer.resize(len, filler);
    buffer
}

/// A buffer with room for `len` elements, which holds any number of leftovers.
#[inline(never)]
pub fn take_room<T: Copy + 'static>(len: usize) -> Vec<T> {
    pop(len)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn pop<T: Copy + 'static>(len: usize) -> Vec<T> {
    let mut spare = None;
    if len <= ROUNDED {
        with_store(|Store(shelves)| {
            if let Some(shelf) = shelves.get_mut(shelf_for(len))
                && !shelf.spare.is_empty()
            {
                shelf.taken_since_trim += 1;
                spare = shelf.spare.pop();
            }
        });
    }
    spare.unwrap_or_else(|| find_or_allocate(len))
}

#[cold]
#[inline(never)]
fn find_or_allocate<T: 'static>(len: usize) -> Vec<T> {
    let (index, mut spare) = (shelf_for(len), None);

    with_store::<T>(|Store(shelves)| {
        shelves.resize_with(shelves.len().max(index + 1), || Shelf {
            spare: Vec::new(),
            taken_since_trim: 0,
            room: 0,
        });
        shelves[index].taken_since_trim += 1;
        let shelf = &mut shelves[index];
        shelf.room += usize::from(shelf.spare.is_empty());
        spare = best_fit(&mut shelf.spare, len);
    });
    if spare.is_none() {
        BYTES.set(
            BYTES
                .get()
                .saturating_add(len.max(SMALLEST).saturating_mul(size_of::<T>().max(1))),
        );
    }
    if len > ROUNDED {
        let mut buffer = spare.unwrap_or_default();
        let more = len.saturating_sub(buffer.len());
        assert!(
            buffer.try_reserve_exact(more).is_ok(),
            "there is no memory for an array of {len} elements"
        );
        return buffer;
    }
    // A register that straddles two cache lines costs double, and a `Vec` cannot ask for an alignment.
    let mut passed_over = [const { Vec::new() }; 7];
    for place in passed_over.iter_mut().filter(|_| index >= 2) {
        *place = Vec::<T>::with_capacity(SMALLEST << index);
        if place.as_ptr().addr() % 64 == 0 {
            return std::mem::take(place);
        }
        // A stub still moves the next try along. Whole buffers would grow the heap, which the system takes back when they are freed.
        place.shrink_to(64_usize.div_ceil(size_of::<T>().max(1)));
    }
    Vec::with_capacity(SMALLEST << index)
}

/// Keeps `buffer` for a later [`take`], if buffers of its size are in demand.
#[inline]
pub fn give<T: Copy + 'static>(buffer: Vec<T>) {
    let index = match buffer.capacity() {
        ..SMALLEST => return,
        capacity @ ..=ROUNDED => (capacity / SMALLEST).ilog2() as usize,
        capacity => shelf_for(capacity),
    };
    with_store(|store| match store.0.get_mut(index) {
        Some(shelf) if shelf.spare.len() < shelf.room => shelf.spare.push(buffer),
        _ => {}
    });
}

/// Frees the buffers that the work since the last call had no use for.
#[inline]
pub fn trim() {
    #[inline(never)]
    fn trim_stores() {
        let mut bytes = 0;
        with_store::<f64>(|store| bytes = store.trim());
        _ = OTHERS.try_with(|stores| {
            stores
                .borrow_mut()
                .iter_mut()
                .for_each(|store| bytes += store.trim())
        });
        BYTES.set(bytes);
    }
    if bytes() > 0 {
        trim_stores();
    }
}

/// About how much the last [`trim`] left, and what was allocated since.
#[inline]
pub fn bytes() -> usize {
    BYTES.get()
}

/// The array of shape `dim` that has `elements` in logical order.
///
/// # Panics
/// If their number does not fit.
#[inline]
pub fn into_array<T: 'static, D: Dimension + 'static>(dim: D, elements: Vec<T>) -> Array<T, D> {
    if is::<D, Ix1>() && dim[0] == elements.len() {
        return retype(Array1::from(elements));
    }
    Array::from_shape_vec(dim, elements).expect("there is an element for each place in the shape")
}

/// An array whose scalars are arbitrary, for the caller to overwrite.
///
/// # Panics
/// If no array could hold them.
#[inline(never)]
#[track_caller]
pub fn blank<T: Real, D: Dimension + 'static>(dim: D) -> Array<T, D> {
    let len = checked_size(dim.slice());
    into_array(dim, take(len, T::zero()))
}

/// The number of elements of an array.
///
/// # Panics
/// If no array could hold them.
#[inline]
#[track_caller]
pub fn checked_size(shape: &[usize]) -> usize {
    /// The bytes of more `f64`s would overflow.
    const MOST: usize = isize::MAX as usize / size_of::<f64>();
    #[cold]
    #[track_caller]
    fn refuse(shape: &[usize]) -> ! {
        panic!("an array of shape {shape:?} has too many elements")
    }
    // As in ndarray, an empty axis does not excuse the others.
    let (mut size, mut bound) = (1_usize, 1_usize);
    for &len in shape {
        (size, bound) = (size.wrapping_mul(len), bound.saturating_mul(len.max(1)));
    }
    if bound > MOST {
        refuse(shape);
    }
    size
}

/// [`checked_size`], for an array of `T` that is about to be made outside the pool. An allocation that fails there would
/// abort the process.
///
/// # Panics
/// If the system refuses that much memory.
#[inline]
#[track_caller]
pub fn allocatable<T>(shape: &[usize]) -> usize {
    let len = checked_size(shape);
    assert!(
        has_room::<T>(len),
        "there is no memory for an array of shape {shape:?}"
    );
    len
}

/// Whether the system grants `len` values of `T`.
#[inline]
pub fn has_room<T>(len: usize) -> bool {
    let mut probe = Vec::<T>::new();
    let is_granted = len <= ROUNDED || probe.try_reserve_exact(len).is_ok();
    // The compiler may assume that an unused allocation succeeds.
    std::hint::black_box(&probe);
    is_granted
}

/// A scratch buffer that goes back to the pool when it is dropped.
pub struct Buffer<T: Copy + 'static>(Vec<T>);

impl<T: Copy + 'static> Buffer<T> {
    /// `len` elements, for the caller to overwrite. Each is `filler` or left over from an earlier use.
    #[inline]
    pub fn blank(len: usize, filler: T) -> Self {
        Self(take(len, filler))
    }

    /// Keeps the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// The storage, for a value that outlives the call.
    #[inline]
    pub fn into_vec(mut self) -> Vec<T> {
        std::mem::take(&mut self.0)
    }

    /// A copy of `source`.
    #[inline(never)]
    pub fn copied(source: &[T]) -> Self {
        let mut buffer = take_room(source.len());
        buffer.clear();
        buffer.extend_from_slice(source);
        Self(buffer)
    }

    /// `f` of each element of `source`.
    #[inline]
    pub fn mapped<U: Copy>(source: &[U], f: impl FnMut(U) -> T) -> Self {
        let mut buffer = take_room(source.len());
        buffer.clear();
        buffer.extend(source.iter().copied().map(f));
        Self(buffer)
    }

    /// `len` copies of `value`.
    #[inline(never)]
    pub fn filled(len: usize, value: T) -> Self {
        let mut buffer = Self::blank(len, value);
        buffer.fill(value);
        buffer
    }
}

impl<T: Copy + 'static> From<Vec<T>> for Buffer<T> {
    #[inline]
    fn from(elements: Vec<T>) -> Self {
        Self(elements)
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

/// A value of form `K` whose buffers go back to the pool when it is dropped.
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
    #[inline(never)]
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            K::recycle::<T>(value);
        }
    }
}
