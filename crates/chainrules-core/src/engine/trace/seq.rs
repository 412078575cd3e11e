//! The names of the scalars in a trace.

/// One element of a node's result, or one constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address(pub(super) u32);

impl Address {
    const FIRST_CONSTANT: u32 = 1 << 31;

    pub(super) fn of_constant(position: usize) -> Self {
        Self(Self::FIRST_CONSTANT | position as u32)
    }

    /// The element at this position among those of all nodes.
    pub fn of_element(position: usize) -> Self {
        Self(position as u32)
    }

    /// Whether it names a constant.
    pub fn is_constant(self) -> bool {
        self.0 >= Self::FIRST_CONSTANT
    }

    /// Its position among the constants, or among the elements of all nodes.
    pub fn position(self) -> usize {
        (self.0 & !Self::FIRST_CONSTANT) as usize
    }

    /// A finite number above 0 that stands for the address, so that a rule that moves elements can move addresses.
    pub(super) fn label(self) -> f64 {
        f64::from(self.0) + 1.0
    }

    pub(super) fn of_label(label: f64) -> Option<Self> {
        (label > 0.0 && label.is_finite()).then_some(Self((label - 1.0) as u32))
    }
}

/// The addresses of a value's scalars, in logical order. Operators act on each element, and stretch an operand of
/// length 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seq {
    pub(super) first: u32,
    pub(super) len: u32,
    pub(super) layout: Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Layout {
    Consecutive,
    Repeated,
    /// `first` is a position in the graph's lists.
    Listed,
}

impl From<Address> for Seq {
    fn from(address: Address) -> Self {
        Self::consecutive(address, 1)
    }
}

impl Seq {
    /// `len` addresses from `first` on.
    pub fn consecutive(first: Address, len: usize) -> Self {
        Self {
            first: first.0,
            len: len as u32,
            layout: Layout::Consecutive,
        }
    }

    /// `len` times the same address.
    pub fn repeated(address: Address, len: usize) -> Self {
        Self {
            layout: if len > 1 {
                Layout::Repeated
            } else {
                Layout::Consecutive
            },
            ..Self::consecutive(address, len)
        }
    }

    /// The number of addresses.
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Whether all are known to be the same.
    pub fn is_uniform(self) -> bool {
        self.len == 1 || self.layout == Layout::Repeated
    }

    /// Whether each is known to follow the one before.
    pub fn is_consecutive(self) -> bool {
        self.layout == Layout::Consecutive
    }
}
