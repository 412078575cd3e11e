//! The search for the first NaN or infinity. Without the feature `find-nan` none of it is compiled in.
#![cfg_attr(not(feature = "find-nan"), allow(dead_code, unreachable_pub))]

use std::cell::Cell;
use std::fmt;
use std::panic::Location;

use chainrules_core::engine::borrow;
use chainrules_core::{Form, Of, Real};

pub(crate) const IS_BUILT: bool = cfg!(feature = "find-nan");

thread_local! {
    /// `Some` during a search.
    static FOUND: Cell<Option<NonFinite>> = const { Cell::new(None) };
    /// The operation whose pullback is running.
    static PULLING: Cell<Option<Operation>> = const { Cell::new(None) };
}

/// Runs `f`, and says where the tracked values and cotangents in it first stopped being finite. It needs the feature
/// `find-nan`.
///
/// ```
/// # #[cfg(feature = "find-nan")] {
/// use autodiff_tape::{find_non_finite, gradient};
///
/// let (slope, found) = find_non_finite(|| gradient(|x| (x - 1.0).sqrt() + x, &1.0));
/// assert_eq!(slope, f64::INFINITY);
/// assert_eq!(found.cotangent.map(|origin| origin.name()).as_deref(), Some("sqrt"));
/// println!("{found}");
/// # }
/// ```
///
/// It sees this thread alone. So `parallel_sum` and the sampler stay on this thread meanwhile, and a thread that you start
/// needs a search of its own. Arrays on a device are not looked at.
/// A fused operation, such as a `broadcast` or a density, counts as one.
pub fn find_non_finite<R>(f: impl FnOnce() -> R) -> (R, NonFinite) {
    let _restore = scopeguard::guard(FOUND.replace(Some(NonFinite::default())), |was| {
        FOUND.set(was)
    });
    (f(), FOUND.get().unwrap_or_default())
}

/// What [`find_non_finite`] found. Print it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct NonFinite {
    /// The first operation whose result was not finite.
    pub value: Option<Operation>,
    /// The first operation, going backwards, that gave an argument a cotangent that was not finite.
    pub cotangent: Option<Operation>,
}

impl fmt::Display for NonFinite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.value, self.cotangent) {
            (None, None) => write!(f, "every value and cotangent is finite"),
            (Some(value), None) => write!(f, "the first non-finite value is from {value}"),
            (None, Some(cotangent)) => {
                write!(f, "the first non-finite cotangent is from {cotangent}")
            }
            (Some(value), Some(cotangent)) => write!(
                f,
                "the first non-finite value is from {value}, and the first such cotangent from {cotangent}"
            ),
        }
    }
}

/// One call of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// A function's name, or the name of a rule's type.
    rule: &'static str,
    location: &'static Location<'static>,
}

impl Operation {
    #[track_caller]
    pub(crate) fn here(rule: &'static str) -> Self {
        Self {
            rule,
            location: Location::caller(),
        }
    }

    /// The name of the function or of its rule, in snake case.
    pub fn name(&self) -> String {
        // An elementwise rule is known by the function that it applies.
        const WRAPPERS: [&str; 4] = ["Broadcast", "BroadcastSum", "Function", "Regression"];
        let mut types = self
            .rule
            .split(['<', '>', ','])
            .filter_map(|path| path.rsplit(':').next());
        match types.find(|name| !WRAPPERS.contains(name)) {
            Some("Expr") | None => "broadcast".into(),
            Some(name) => name
                .char_indices()
                .flat_map(|(i, letter)| {
                    (i > 0 && letter.is_uppercase())
                        .then_some('_')
                        .into_iter()
                        .chain(letter.to_lowercase())
                })
                .collect(),
        }
    }

    /// Where it was called.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    pub(crate) fn gave_value<K: Form, T: Real>(self, value: &Of<K, T>) {
        if !is_finite::<K, T>(value) {
            FOUND.set(FOUND.get().map(|found| NonFinite {
                value: found.value.or(Some(self)),
                ..found
            }));
        }
    }

    pub(crate) fn start_pulling(self) {
        PULLING.set(Some(self));
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` at {}", self.name(), self.location)
    }
}

/// Whether this thread is searching.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn is_on() -> bool {
    IS_BUILT && FOUND.get().is_some()
}

/// Notes a cotangent from the pullback that is running.
pub(crate) fn gave_cotangent<K: Form, T: Real>(cotangent: &Of<K, T>) {
    if !is_finite::<K, T>(cotangent) {
        FOUND.set(FOUND.get().map(|found| NonFinite {
            cotangent: found.cotangent.or(PULLING.get()),
            ..found
        }));
    }
}

fn is_finite<K: Form, T: Real>(x: &Of<K, T>) -> bool {
    let mut all = true;
    if const { K::IS_ON_HOST } {
        K::for_each(borrow::<K, T>(x), &mut |x: T| all &= x.is_finite());
    }
    all
}
