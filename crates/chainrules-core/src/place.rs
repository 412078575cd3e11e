//! The index of an invalid element.
//!
//! `Error::InvalidParameter` was released with no field for it, and a new variant would escape the patterns that programs have
//! for that one. So an error about an element gets its own copy of the `requirement`, whose address stands for the index.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The copies are never freed. Past this many, errors go without their index.
const MOST_COPIES: usize = 1 << 16;

struct Places {
    copies: BTreeMap<(&'static str, Vec<usize>), &'static str>,
    by_address: BTreeMap<usize, Vec<usize>>,
}

fn places() -> MutexGuard<'static, Places> {
    static PLACES: Mutex<Places> = Mutex::new(Places {
        copies: BTreeMap::new(),
        by_address: BTreeMap::new(),
    });
    PLACES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same text, from which [`index_of`] gives `index`.
pub(crate) fn marked(text: &'static str, index: Vec<usize>) -> &'static str {
    let (mut places, key) = (places(), (text, index));
    if let Some(copy) = places.copies.get(&key) {
        return copy;
    }
    // An empty text has no address of its own.
    if text.is_empty() || places.copies.len() == MOST_COPIES {
        return text;
    }
    let copy: &'static str = String::from(text).leak();
    (places.by_address).insert(copy.as_ptr().addr(), key.1.clone());
    places.copies.insert(key, copy);
    copy
}

pub(crate) fn index_of(text: &str) -> Option<Vec<usize>> {
    places().by_address.get(&text.as_ptr().addr()).cloned()
}
