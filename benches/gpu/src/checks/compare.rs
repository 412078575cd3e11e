//! Runs one body on the host in double precision, and on a device in both precisions.

use autodiff::prelude::*;

/// An input of a body, which is on the host.
pub(super) trait Input {
    type Moved;

    fn moved(self, device: &Device) -> Self::Moved;
}

/// A result of a body.
pub(super) trait Output {
    fn on_host(self) -> (Vec<usize>, Vec<Var<f64>>);
}

macro_rules! precisions {
    ($($T:ty),*) => {$(
        impl Input for Var<$T> {
            type Moved = Self;

            fn moved(self, _: &Device) -> Self {
                self
            }
        }

        impl<D: Dimension + 'static> Input for Var<Array<$T, D>> {
            type Moved = Var<DeviceArray<$T, D>>;

            fn moved(self, device: &Device) -> Self::Moved {
                to_device(self, device).unwrap()
            }
        }

        impl Output for Var<$T> {
            fn on_host(self) -> (Vec<usize>, Vec<Var<f64>>) {
                (Vec::new(), vec![self.to_double()])
            }
        }

        impl<D: Dimension + 'static> Output for Var<Array<$T, D>> {
            fn on_host(self) -> (Vec<usize>, Vec<Var<f64>>) {
                (self.value().shape().to_vec(), self.to_double().to_vec())
            }
        }

        impl<D: Dimension + 'static> Output for Var<DeviceArray<$T, D>> {
            fn on_host(self) -> (Vec<usize>, Vec<Var<f64>>) {
                self.to_host().on_host()
            }
        }
    )*};
}
precisions!(f32, f64);

pub(super) trait Numbers {
    fn numbers(&self) -> Vec<f64>;
}

impl Numbers for f64 {
    fn numbers(&self) -> Vec<f64> {
        vec![*self]
    }
}

impl<D: Dimension> Numbers for Array<f64, D> {
    fn numbers(&self) -> Vec<f64> {
        self.iter().copied().collect()
    }
}

/// The shape of a result, and then its elements and each gradient.
#[derive(Default)]
pub(super) struct Seen {
    shape: Vec<usize>,
    pub(super) lists: Vec<Vec<f64>>,
}

impl Seen {
    /// Notes `y`, and gives each of its elements a cotangent of its own.
    pub(super) fn weigh(&mut self, y: impl Output) -> Var<f64> {
        let (shape, elements) = y.on_host();
        self.shape = shape;
        self.lists
            .push(elements.iter().map(|y| y.value()).collect());
        let weights = crate::uniform(elements.len(), 99);
        elements
            .into_iter()
            .zip(weights)
            .map(|(y, weight)| y * (weight + 0.5))
            .sum()
    }

    /// Each number is within `tolerance`, relative to the largest finite one of its list.
    pub(super) fn assert_matches(&self, want: &Self, tolerance: f64, body: &str) {
        assert_eq!(self.shape, want.shape, "the shape of `{body}`");
        for (list, (got, want)) in self.lists.iter().zip(&want.lists).enumerate() {
            assert_eq!(got.len(), want.len(), "list {list} of `{body}`");
            let scale = want
                .iter()
                .filter(|x| x.is_finite())
                .fold(0.0, |most, x| x.abs().max(most));
            for (i, (got, want)) in got.iter().zip(want).enumerate() {
                assert!(
                    got == want
                        || got.is_nan() && want.is_nan()
                        || (got - want).abs() <= tolerance * scale,
                    "`{body}` of shape {:?}: number {i} of list {list} is {got}, but {want} on the host",
                    self.shape
                );
            }
        }
    }
}

/// Compares the values and the gradients of each body, which sees the variables of those names as tracked.
/// Lists of indices follow them after `with`.
macro_rules! agree {
    ($device:ident, $inputs:tt $(with $indices:ident)?: $($body:expr),+ $(,)?) => {
        agree!(@each $device, $inputs [$($indices)?] $($body),+)
    };
    (@each $device:ident, $inputs:tt $indices:tt $($body:expr),+) => {{
        $(agree!(@one $device, $inputs $indices $body);)+
    }};
    (@one $device:ident, ($($x:ident),+) [$($indices:ident)?] $body:expr) => {{
        use $crate::checks::compare::{Input, Seen};
        let host = agree!(@seen ($($x),+) $body);
        $(let $indices = &DeviceIndices::new($indices, $device).unwrap();)?
        agree!(@seen ($($x),+) { $(let $x = $x.moved($device);)+ $body })
            .assert_matches(&host, 1e-12, stringify!($body));
        agree!(@seen ($($x),+) { $(let $x = $x.to_single().moved($device);)+ $body })
            .assert_matches(&host, 1e-4, concat!(stringify!($body), " in f32"));
    }};
    (@seen ($($x:ident),+) $body:expr) => {{
        use $crate::checks::compare::Numbers;
        let mut seen = Seen::default();
        #[allow(unused_parens, reason = "one input is no tuple")]
        let ($($x),+) = gradient(|($($x),+)| seen.weigh($body), ($(&$x),+));
        seen.lists.extend([$($x.numbers()),+]);
        seen
    }};
}
pub(super) use agree;
