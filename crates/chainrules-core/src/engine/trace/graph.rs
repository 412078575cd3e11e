//! What a trace holds.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::Location;
use std::rc::Rc;
use std::sync::Arc;

use super::seq::Layout;
use super::{Address, Cause, Description, ReplayedCall, Seq, Template};

/// An operation on this many elements is one node. One on fewer is a node per element.
pub const LONG: usize = 64;

/// The most nodes in a trace.
pub const MOST_OPERATIONS: usize = 1 << 22;

/// The most elements that the results of a trace can have together, and likewise its constants and its indices.
pub const MOST_ELEMENTS: usize = 1 << 28;

/// The nodes of a trace, in the order in which they ran. The first is the input.
#[derive(Default)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub constants: Vec<f64>,
    pub templates: Vec<Arc<Template>>,
    pub calls: Vec<Arc<ReplayedCall>>,
    operands: Vec<Seq>,
    lists: Vec<Address>,
    pub(super) site: Site,
    pub(super) unrolls: bool,
    pub(super) expected: Option<Description>,
    template_by_type: HashMap<(TypeId, u64), u32>,
    template_by_steps: HashMap<Arc<Template>, u32>,
    constants_by_hash: HashMap<u64, Seq>,
    /// Long values with labels in place of their scalars, so that a loop over their parts stays linear.
    pub(super) labelled: HashMap<(Seq, usize), Vec<Rc<dyn Any>>>,
}

/// Where a node comes from.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The call of the operation.
    pub location: &'static Location<'static>,
    /// Which step of that operation it is.
    pub step: u32,
}

impl Default for Site {
    fn default() -> Self {
        Self {
            location: Location::caller(),
            step: 0,
        }
    }
}

/// One operation.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Node {
    pub op: Op,
    pub result: Seq,
    pub site: Site,
    operands: Range<u32>,
}

/// What a node does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The model's argument.
    Input,
    /// The template of this number, on each element.
    Map(u32),
    /// The sum of the first operand's elements, each times its constant in the second.
    Sum,
    /// Adds each element of the first operand to the place that the second holds as a constant.
    Scatter,
    /// A constant matrix, row by row, times a vector.
    Product,
    /// The states of a recurrence whose step is this template. The first operand is the first state, which the result
    /// leaves out.
    Scan(u32),
    /// The call of this number.
    Rule(u32),
}

impl Graph {
    /// The operands of `node`.
    pub fn operands(&self, node: &Node) -> &[Seq] {
        &self.operands[node.operands.start as usize..node.operands.end as usize]
    }

    /// The address at `index` of `seq`.
    #[inline]
    pub fn at(&self, seq: Seq, index: usize) -> Address {
        match seq.layout {
            Layout::Consecutive => Address(seq.first + index as u32),
            Layout::Repeated => Address(seq.first),
            Layout::Listed => self.lists[seq.first as usize + index],
        }
    }

    /// The addresses of `seq`.
    pub fn addresses(&self, seq: Seq) -> impl ExactSizeIterator<Item = Address> + Clone {
        (0..seq.len()).map(move |index| self.at(seq, index))
    }

    /// The number of elements in the results of all nodes.
    pub fn size(&self) -> usize {
        self.nodes
            .last()
            .map_or(0, |node| node.result.first as usize + node.result.len())
    }

    /// Equal for two traces of the same operations on the same constants.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.operands, &self.lists).hash(&mut hasher);
        self.nodes
            .iter()
            .for_each(|node| (node.op, node.result, &node.operands).hash(&mut hasher));
        self.constants
            .iter()
            .for_each(|x| x.to_bits().hash(&mut hasher));
        self.templates.hash(&mut hasher);
        hasher.finish()
    }

    /// `addresses`, in the shortest form.
    pub fn seq(&mut self, addresses: &[Address]) -> Seq {
        let first = addresses.first().copied().unwrap_or(Address(0));
        let has_step = |step: u32| {
            addresses
                .windows(2)
                .all(|pair| pair[1].0 == pair[0].0 + step)
        };
        if has_step(1) {
            return Seq::consecutive(first, addresses.len());
        }
        if has_step(0) {
            return Seq::repeated(first, addresses.len());
        }
        let start = self.lists.len();
        self.lists.extend_from_slice(addresses);
        self.keep_within_limits();
        Seq {
            layout: Layout::Listed,
            ..Seq::consecutive(Address(start as u32), addresses.len())
        }
    }

    /// Adds constants, unless the graph has these already.
    pub fn data(&mut self, values: &[f64]) -> Seq {
        let fresh = Seq::consecutive(Address::of_constant(self.constants.len()), values.len());
        if values.len() >= LONG {
            let mut hasher = DefaultHasher::new();
            values.iter().for_each(|x| hasher.write_u64(x.to_bits()));
            let known = *self
                .constants_by_hash
                .entry(hasher.finish())
                .or_insert(fresh);
            let stored = &self.constants[Address(known.first).position()..];
            if known != fresh
                && known.len() == values.len()
                && values
                    .iter()
                    .zip(stored)
                    .all(|(a, b)| a.to_bits() == b.to_bits())
            {
                return known;
            }
        }
        self.constants.extend_from_slice(values);
        self.keep_within_limits();
        fresh
    }

    pub(super) fn push(&mut self, op: Op, len: usize, operands: &[Seq]) -> Seq {
        let start = self.operands.len() as u32;
        let result = Seq::consecutive(Address::of_element(self.size()), len);
        self.operands.extend_from_slice(operands);
        self.nodes.push(Node {
            op,
            result,
            site: self.site,
            operands: start..self.operands.len() as u32,
        });
        self.keep_within_limits();
        result
    }

    fn keep_within_limits(&self) {
        let sizes = [
            self.size(),
            self.constants.len(),
            self.lists.len(),
            self.operands.len(),
        ];
        if self.nodes.len() > MOST_OPERATIONS || sizes.iter().any(|&size| size > MOST_ELEMENTS) {
            super::stop_at(Cause::Budget, self.site.location);
        }
    }

    /// The number of the template that `build` gives, which depends on `key` alone if there is one.
    pub(super) fn template(
        &mut self,
        key: Option<(TypeId, u64)>,
        build: &dyn Fn() -> Template,
    ) -> u32 {
        if let Some(&known) = key.and_then(|key| self.template_by_type.get(&key)) {
            return known;
        }
        let template = Arc::new(build());
        if let Some(name) = template.unsupported {
            super::stop_at(Cause::Rule(name), self.site.location);
        }
        let number = *self
            .template_by_steps
            .entry(template.clone())
            .or_insert_with(|| {
                self.templates.push(template);
                self.templates.len() as u32 - 1
            });
        self.template_by_type.extend(key.map(|key| (key, number)));
        number
    }
}
