//! The compiler's own graph. A node is a scalar, or is wide: a run of numbers on which operations act in lanes.
//!
//! Adding a node that the graph has gives the old one, and operations on constants are done at once.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index};
use std::panic::Location;
use std::sync::Arc;

use chainrules_core::engine::trace::{Function, ReplayedCall, Template};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::basic::Basic;
use crate::kernels::Kernel;

/// A node. Its operands come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(pub(crate) u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value that is equal only to its own clones.
pub(crate) struct Shared<T: ?Sized>(pub(crate) Arc<T>);

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> Eq for Shared<T> {}

impl<T: ?Sized> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).addr().hash(state);
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A position in a wide node for each element of another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Places {
    /// This one and those that follow.
    From(usize),
    Each(Shared<[u32]>),
}

impl Places {
    pub(crate) fn new(places: Vec<u32>) -> Self {
        match places.windows(2).all(|pair| pair[1] == pair[0] + 1) {
            true => Self::From(places.first().map_or(0, |&first| first as usize)),
            false => Self::Each(Shared(places.into())),
        }
    }

    pub(crate) fn at(&self, index: usize) -> usize {
        match self {
            Self::From(first) => first + index,
            Self::Each(places) => places[index] as usize,
        }
    }
}

/// A constant matrix, row by row.
pub(crate) struct Matrix {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) elements: Vec<f64>,
}

/// What a failed guard means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    /// The model would take another branch.
    Branch,
    /// A parameter is invalid, a point is outside a support, or a rule has failed.
    Check,
    /// The formula of this name meets a case that was left out of it.
    Rare(&'static str),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// The point, or for 1 the seed of a derivative.
    Input(usize),
    /// The bits of a scalar.
    Constant(u64),
    Data(Shared<[f64]>),

    /// A template on each element. It stands only in a graph that is yet to be expanded, and so does the next.
    Map(Shared<Template>),
    /// The states that follow the first operand by this step.
    Recurrence(Shared<Template>),

    Basic(Basic),
    Kernel(Kernel),
    Call(Function),
    /// A later result of a call.
    Result(usize),
    /// Ends the run unless each element is within these bounds, given as bits.
    Guard([u64; 2], Purpose),

    /// One element, as a scalar.
    Element(usize),
    /// Scalars as the elements of a wide node.
    Pack,
    Gather(Places),
    /// Adds its operand to the `Scatter` that takes it.
    AddTo(Places),
    /// Starts from the number that has these bits.
    Scatter(u64),
    /// The sum of the products of two operands, of which the first is wide.
    Dot,
    /// Σ ln(1 + e), where each e is from 0 to 1. It takes one logarithm of a product.
    SumOfLn1p,
    Product(Shared<Matrix>),
    TransposedProduct(Shared<Matrix>),

    /// The state before each step of the `Scan` that uses it. What depends on it runs step by step.
    Carried,
    /// The first operand, and after each step the second.
    Scan {
        backwards: bool,
    },

    Rule(Shared<ReplayedCall>),
    /// From a `Rule` and its cotangent, those of its tracked arguments, one after another.
    Pullback,
    /// From a rule's arguments and then the tangents of the tracked ones, that of its result.
    Pushforward(Shared<ReplayedCall>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) operands: SmallVec<[Id; 3]>,
    /// 0 for a scalar. As an operand, a scalar stands for any number of equal elements.
    pub(crate) len: usize,
}

pub(crate) struct Flow {
    pub(crate) nodes: Vec<Node>,
    /// Where in the model each node comes from, and where the next will.
    pub(crate) locations: Vec<&'static Location<'static>>,
    pub(crate) location: &'static Location<'static>,
    known: FxHashMap<Node, Id>,
    /// The data, by a hash of their bits.
    data: FxHashMap<u64, Vec<Shared<[f64]>>>,
}

impl Index<Id> for Flow {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Flow {
    pub(crate) fn new() -> Self {
        Self {
            nodes: Vec::new(),
            locations: Vec::new(),
            location: Location::caller(),
            known: FxHashMap::default(),
            data: FxHashMap::default(),
        }
    }

    pub(crate) fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.nodes.len() as u32).map(Id)
    }

    pub(crate) fn add(&mut self, op: Op, operands: &[Id], len: usize) -> Id {
        let (operands, id) = (operands.into(), Id(self.nodes.len() as u32));
        let node = Node { op, operands, len };
        // Each of these belongs to the one node that takes it.
        if !matches!(node.op, Op::AddTo(_) | Op::Carried) {
            let known = *self.known.entry(node.clone()).or_insert(id);
            if known != id {
                return known;
            }
        }
        self.nodes.push(node);
        self.locations.push(self.location);
        id
    }

    /// The node that computes `x`.
    pub(crate) fn producer(&self, x: Id) -> Id {
        match self[x].op {
            Op::Result(_) => self[x].operands[0],
            _ => x,
        }
    }

    /// The length of an elementwise operation on `operands`.
    pub(crate) fn len_of(&self, operands: &[Id]) -> usize {
        operands.iter().map(|&x| self[x].len).max().unwrap_or(0)
    }

    pub(crate) fn constant(&mut self, value: f64) -> Id {
        self.add(Op::Constant(value.to_bits()), &[], 0)
    }

    /// Constants, which become one scalar if they are all the same.
    pub(crate) fn data(&mut self, values: Vec<f64>) -> Id {
        match values[..] {
            [first, ..] if values.iter().all(|x| x.to_bits() == first.to_bits()) => {
                self.constant(first)
            }
            _ => {
                // A derivative folds the same constants as its value, and shares its work only if they are one node.
                let mut hasher = FxHasher::default();
                let bits = || values.iter().map(|x| x.to_bits());
                // The hasher alone would lose the signs.
                bits().for_each(|x| (x ^ (x >> 37)).hash(&mut hasher));
                let (len, alike) = (values.len(), self.data.entry(hasher.finish()).or_default());
                let known = alike
                    .iter()
                    .find(|known| known.iter().map(|x| x.to_bits()).eq(bits()));
                let shared = known.cloned().unwrap_or_else(|| {
                    alike.push(Shared(values.into()));
                    alike[alike.len() - 1].clone()
                });
                self.add(Op::Data(shared), &[], len)
            }
        }
    }

    pub(crate) fn as_constant(&self, x: Id) -> Option<f64> {
        match self[x].op {
            Op::Constant(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn is_constant(&self, x: Id) -> bool {
        matches!(self[x].op, Op::Constant(_) | Op::Data(_))
    }

    /// An element of a node that is constant.
    pub(crate) fn constant_at(&self, x: Id, index: usize) -> f64 {
        match &self[x].op {
            Op::Data(values) => values[index],
            _ => self.as_constant(x).expect("the node is constant"),
        }
    }

    /// `op` on each element. If the operands are constant, it is `evaluate` of them.
    pub(crate) fn elementwise(
        &mut self,
        op: Op,
        operands: &[Id],
        mut evaluate: impl FnMut(&[f64]) -> f64,
    ) -> Id {
        let len = self.len_of(operands);
        if !operands.iter().all(|&x| self.is_constant(x)) {
            return self.add(op, operands, len);
        }
        let mut point = vec![0.0; operands.len()];
        let values = (0..len.max(1)).map(|index| {
            point
                .iter_mut()
                .zip(operands)
                .for_each(|(x, &operand)| *x = self.constant_at(operand, index));
            evaluate(&point)
        });
        let values = values.collect();
        self.data(values)
    }

    /// `x` with `len` elements of its own.
    pub(crate) fn widened(&mut self, x: Id, len: usize) -> Id {
        match self.as_constant(x) {
            _ if self[x].len > 0 || len == 0 => x,
            Some(value) => self.add(Op::Data(Shared(vec![value; len].into())), &[], len),
            None => self.add(Op::Basic(Basic::Copy), &[x], len),
        }
    }

    pub(crate) fn element(&mut self, x: Id, index: usize) -> Id {
        let Node { op, operands, len } = &self[x];
        match op {
            _ if *len == 0 => x,
            Op::Data(values) => self.constant(values[index]),
            Op::Pack => operands[index],
            Op::Gather(places) => self.element(operands[0], places.at(index)),
            _ => self.add(Op::Element(index), &[x], 0),
        }
    }

    pub(crate) fn pack(&mut self, scalars: &[Id]) -> Id {
        match scalars.iter().map(|&x| self.as_constant(x)).collect() {
            Some(values) => self.data(values),
            None => self.add(Op::Pack, scalars, scalars.len()),
        }
    }

    pub(crate) fn gather(&mut self, x: Id, places: &Places, len: usize) -> Id {
        match &self[x].op {
            _ if self[x].len == 0 || (self[x].len == len && *places == Places::From(0)) => x,
            Op::Data(values) => self.data((0..len).map(|i| values[places.at(i)]).collect()),
            _ => self.add(Op::Gather(places.clone()), &[x], len),
        }
    }

    /// `len` elements that start from `origin`, and to which each part adds its own at its places.
    pub(crate) fn scatter(&mut self, origin: f64, parts: &[(Id, usize, Places)], len: usize) -> Id {
        let mut additions = Vec::new();
        for (part, part_len, places) in parts {
            let part = self.widened(*part, *part_len);
            additions.push(self.add(Op::AddTo(places.clone()), &[part], *part_len));
        }
        self.add(Op::Scatter(origin.to_bits()), &additions, len)
    }

    /// The sum of the products of `len` pairs of elements.
    pub(crate) fn dot(&mut self, a: Id, b: Id, len: usize) -> Id {
        match (self[a].len, self[b].len) {
            (0, 0) => {
                let (count, product) = (self.constant(len as f64), self.basic(Basic::Mul, &[a, b]));
                self.basic(Basic::Mul, &[product, count])
            }
            (0, _) => self.dot(b, a, len),
            _ => match self.as_constant(b) {
                Some(1.0) => self.sum(a),
                Some(-1.0) => {
                    let sum = self.sum(a);
                    self.basic(Basic::Neg, &[sum])
                }
                _ => self.add(Op::Dot, &[a, b], 0),
            },
        }
    }

    /// The sum of a wide node. It takes in the node's own operation where that changes no more than the order of terms.
    fn sum(&mut self, x: Id) -> Id {
        let (len, one) = (self[x].len, self.constant(1.0));
        let is_ln = |x: Id| self[x].op == Op::Kernel(Kernel::Ln1pOfFraction) && self[x].len > 0;
        match (&self[x].op, &self[x].operands[..]) {
            (_, &[e]) if is_ln(x) => self.add(Op::SumOfLn1p, &[e], 0),
            (Op::Basic(Basic::Add), &[a, b]) if is_ln(a) || is_ln(b) => {
                let sums = [a, b].map(|term| self.dot(term, one, len));
                self.basic(Basic::Add, &sums)
            }
            (Op::Basic(Basic::Neg), &[a]) => {
                let sum = self.sum(a);
                self.basic(Basic::Neg, &[sum])
            }
            (Op::Basic(Basic::Mul), &[a, b]) if self[a].len == self[b].len => {
                self.add(Op::Dot, &[a, b], 0)
            }
            _ => self.add(Op::Dot, &[x, one], 0),
        }
    }

    /// `Product` or `TransposedProduct`.
    pub(crate) fn product(
        &mut self,
        matrix: &Shared<Matrix>,
        is_transposed: bool,
        vector: Id,
    ) -> Id {
        let (rows, columns) = (matrix.rows, matrix.columns);
        let (op, inner, len) = match is_transposed {
            true => (Op::TransposedProduct(matrix.clone()), rows, columns),
            false => (Op::Product(matrix.clone()), columns, rows),
        };
        let vector = self.widened(vector, inner);
        self.add(op, &[vector], len)
    }
}
