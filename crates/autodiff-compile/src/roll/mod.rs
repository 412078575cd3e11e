//! Rolling a trace up: its loops over scalars become operations on wide nodes, as those on long arrays are.

mod assemble;
mod batch;
mod merge;
mod sums;

use std::ops::Range;

use autodiff_tape::engine::Trace;
use chainrules_core::engine::trace::{Address, Graph, Op, Seq, is_in_library};
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Id};
use crate::plan::{Lines, Reason};

/// A batch of this many operations runs in lanes.
const WIDE: usize = 16;

/// A model whose templates are yet to be expanded.
pub(crate) struct Model {
    pub(crate) flow: Flow,
    pub(crate) input: Id,
    pub(crate) result: Id,
    /// The number of elements in the result.
    pub(crate) len: usize,
}

/// # Errors
/// If too much of the trace must run one scalar at a time.
pub(crate) fn roll(Trace { graph, result }: Trace) -> Result<(Model, Lines), Reason> {
    let mut items = Items::new(graph, result);
    merge::merge_equals(&mut items);
    sums::flatten(&mut items);
    let batches = batch::batches(&items);
    assemble::assemble(&items, &batches)
}

/// A node of the trace, as the passes rewrite it.
struct Item {
    op: Op,
    operands: Range<u32>,
    /// Scalar operations of one class come from the same step of the same call in the source.
    class: u32,
    is_live: bool,
}

struct Items {
    graph: Graph,
    items: Vec<Item>,
    operands: Vec<Seq>,
    /// The item that each element belongs to, or the earlier one that stands for it.
    owners: Vec<u32>,
    classes: usize,
    result: Seq,
}

impl Items {
    fn new(graph: Graph, result: Seq) -> Self {
        let (mut items, mut operands, mut owners) =
            (Vec::new(), Vec::new(), Vec::with_capacity(graph.size()));
        let (mut classes, mut in_library, mut caller) =
            (FxHashMap::default(), FxHashMap::default(), 0);
        for (number, node) in graph.nodes.iter().enumerate() {
            let is_scalar = node.result.len() == 1 && matches!(node.op, Op::Map(_) | Op::Sum);
            let location = node.site.location;
            let (site, count) = (std::ptr::from_ref(location).addr(), classes.len() as u32);
            // The same line of a library is another class for each of the model's lines that leads to it.
            if !*in_library
                .entry(site)
                .or_insert_with(|| is_in_library(location))
            {
                caller = site;
            }
            let alone = (!is_scalar).then_some(number as u32);
            let key = (caller, site, node.site.step, node.op, alone);
            let start = operands.len() as u32;
            operands.extend_from_slice(graph.operands(node));
            items.push(Item {
                op: node.op,
                operands: start..operands.len() as u32,
                class: *classes.entry(key).or_insert(count),
                is_live: true,
            });
            owners.extend(std::iter::repeat_n(number as u32, node.result.len()));
        }
        Self {
            graph,
            items,
            operands,
            owners,
            classes: classes.len(),
            result,
        }
    }

    fn live(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.items.len()).filter(|&item| self.items[item].is_live)
    }

    fn operands(&self, item: usize) -> &[Seq] {
        let Range { start, end } = self.items[item].operands;
        &self.operands[start as usize..end as usize]
    }

    /// The operands of a scalar `Map`.
    fn scalar_operands(&self, item: usize) -> impl Iterator<Item = Address> + Clone {
        self.operands(item)
            .iter()
            .map(|&operand| self.graph.at(operand, 0))
    }

    fn is_scalar(&self, item: usize) -> bool {
        self.graph.nodes[item].result.len() == 1
            && matches!(self.items[item].op, Op::Map(_) | Op::Sum)
    }

    fn is_scalar_map(&self, item: usize) -> bool {
        self.is_scalar(item) && self.items[item].op != Op::Sum
    }

    fn is_test(&self, item: usize) -> bool {
        matches!(self.items[item].op, Op::Map(template) if self.graph.templates[template as usize].required.is_some())
    }

    fn owner(&self, address: Address) -> Option<usize> {
        (!address.is_constant()).then(|| self.owners[address.position()] as usize)
    }

    /// The item of an element, and its position in that.
    fn place(&self, address: Address) -> Option<(usize, usize)> {
        let item = self.owner(address)?;
        let result = self.graph.nodes[item].result;
        let position = match result.len() {
            1 => 0,
            _ => address.position() - self.graph.at(result, 0).position(),
        };
        Some((item, position))
    }

    fn constant(&self, address: Address) -> Option<f64> {
        address
            .is_constant()
            .then(|| self.graph.constants[address.position()])
    }

    /// Gives `f` the items that `seq` reads, with the position of each. Runs of an array's elements count once.
    fn for_each_source(&self, seq: Seq, mut f: impl FnMut(usize, usize)) {
        let mut index = 0;
        while index < seq.len() {
            let address = self.graph.at(seq, index);
            let run = match self.place(address) {
                Some((item, position)) => {
                    f(item, index);
                    self.graph.nodes[item].result.len() - position
                }
                None => seq.len(),
            };
            index += if seq.is_consecutive() { run } else { 1 };
        }
    }
}
