//! From batches to a graph, in which each operand is read in the cheapest way that its addresses allow.

use std::sync::Arc;

use chainrules_core::engine::trace::{self, Address, Seq};
use rustc_hash::FxHashMap;

use super::batch::Batch;
use super::{Items, Model, WIDE};
use crate::basic::Basic;
use crate::flow::{Flow, Id, Matrix, Op, Places, Shared};
use crate::plan::{Lines, MOST_SEQUENTIAL, Reason};

pub(super) fn assemble(items: &Items, batches: &[Batch]) -> Result<(Model, Lines), Reason> {
    let mut lines = Lines::default();
    let mut is_wide = vec![false; items.items.len()];
    for &item in batches.iter().filter(|batch| batch.len() > 1).flatten() {
        is_wide[item as usize] = true;
    }
    for item in items.live() {
        let node = &items.graph.nodes[item];
        let len = items.operands(item).first().map_or(0, |x| x.len());
        let line = lines.at(node.site.location);
        match items.items[item].op {
            trace::Op::Input => {}
            trace::Op::Rule(call) => line.replay(items.graph.calls[call as usize].rule.name()),
            trace::Op::Scan(_) => line.native += node.result.len(),
            _ if is_wide[item] || len >= WIDE => line.in_lanes += len,
            _ => line.native += len,
        }
    }
    if batches.len() > MOST_SEQUENTIAL {
        return Err(Reason::TooSequential);
    }

    let mut assembler = Assembler {
        items,
        flow: Flow::new(),
        results: vec![(Id(0), 0); items.items.len()],
        read: FxHashMap::default(),
        matrices: FxHashMap::default(),
    };
    for batch in batches {
        assembler.flow.location = items.graph.nodes[batch[0] as usize].site.location;
        let result = match batch[..] {
            [item] => assembler.single(item as usize),
            _ => assembler.batch(batch),
        };
        for (&item, position) in batch.iter().zip(0..) {
            assembler.results[item as usize] = (result, position);
        }
    }
    let model = Model {
        input: assembler.results[0].0,
        result: assembler.read_seq(items.result),
        flow: assembler.flow,
        len: items.result.len(),
    };
    Ok((model, lines))
}

/// Where the number at an address is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    /// Its bits.
    Constant(u64),
    Scalar(Id),
    Element(Id, u32),
}

struct Assembler<'a> {
    items: &'a Items,
    flow: Flow,
    /// The node of each item, and the position of the item's first element in it.
    results: Vec<(Id, u32)>,
    read: FxHashMap<Seq, Id>,
    matrices: FxHashMap<(Seq, usize), Shared<Matrix>>,
}

impl Assembler<'_> {
    fn source(&self, address: Address) -> Source {
        let Some((item, position)) = self.items.place(address) else {
            return Source::Constant(self.items.graph.constants[address.position()].to_bits());
        };
        match self.results[item] {
            (node, _) if self.flow[node].len == 0 => Source::Scalar(node),
            (node, first) => Source::Element(node, first + position as u32),
        }
    }

    fn sources(&self, seq: Seq) -> Vec<Source> {
        let addresses = self.items.graph.addresses(seq);
        addresses.map(|address| self.source(address)).collect()
    }

    fn constants(&self, seq: Seq) -> Vec<f64> {
        let value = |address: Address| self.items.graph.constants[address.position()];
        self.items.graph.addresses(seq).map(value).collect()
    }

    fn scalar(&mut self, source: Source) -> Id {
        match source {
            Source::Constant(bits) => self.flow.constant(f64::from_bits(bits)),
            Source::Scalar(node) => node,
            Source::Element(node, position) => self.flow.element(node, position as usize),
        }
    }

    fn read_seq(&mut self, seq: Seq) -> Id {
        if seq.is_empty() {
            return self.flow.data(Vec::new());
        }
        if seq.is_uniform() {
            return self.scalar(self.source(self.items.graph.at(seq, 0)));
        }
        if let Some(&known) = self.read.get(&seq) {
            return known;
        }
        let node = self.read(&self.sources(seq));
        self.read.insert(seq, node);
        node
    }

    /// A node that has these elements, of which there is one at least. It is a scalar if they are all the same.
    fn read(&mut self, sources: &[Source]) -> Id {
        let len = sources.len();
        if sources.iter().all(|&source| source == sources[0]) {
            return self.scalar(sources[0]);
        }
        // The elements of each wide node: where they are in it, and where they go.
        let mut parts = Parts::<(Vec<u32>, Vec<u32>)>::default();
        let (mut constants, mut others) = ((Vec::new(), Vec::new()), Vec::new());
        for (&source, target) in sources.iter().zip(0..) {
            match source {
                Source::Constant(bits) => constants.extend([(f64::from_bits(bits), target)]),
                Source::Scalar(_) => others.push(target),
                Source::Element(node, position) => parts.of(node).extend([(position, target)]),
            }
        }
        let mut pieces = Vec::new();
        for (node, (positions, targets)) in parts.list {
            if targets.len() >= WIDE.min(len) {
                let places = Places::new(positions);
                pieces.push((self.flow.gather(node, &places, targets.len()), targets));
            } else {
                others.extend(targets);
            }
        }
        if others.is_empty() || constants.0.len() > others.len().max(WIDE) {
            pieces.push((self.flow.data(constants.0), constants.1));
        } else {
            others.extend(constants.1);
        }
        if !others.is_empty() {
            others.sort_unstable();
            let scalars = others.iter().map(|&target| sources[target as usize]);
            pieces.push((self.read_scalars(scalars), others));
        }
        pieces.retain(|(_, targets)| !targets.is_empty());
        if let [(whole, _)] = pieces[..] {
            return whole;
        }
        let pieces = pieces
            .into_iter()
            .map(|(piece, targets)| (piece, targets.len(), Places::new(targets)));
        // Adding to −0 changes no number.
        self.flow.scatter(-0.0, &Vec::from_iter(pieces), len)
    }

    /// Each scalar is stored once for each use, unless there are many more uses than scalars.
    fn read_scalars(&mut self, sources: impl Iterator<Item = Source>) -> Id {
        let scalars = Vec::from_iter(sources.map(|source| self.scalar(source)));
        let mut distinct = Parts::<()>::default();
        let places = Vec::from_iter(scalars.iter().map(|&x| distinct.position(x) as u32));
        if 2 * distinct.list.len() > scalars.len() {
            return self.flow.pack(&scalars);
        }
        let distinct = Vec::from_iter(distinct.list.iter().map(|part| part.0));
        let (distinct, places) = (self.flow.pack(&distinct), Places::new(places));
        self.flow.gather(distinct, &places, scalars.len())
    }

    fn map(&mut self, template: u32, operands: &[Id]) -> Id {
        let template = Shared(self.items.graph.templates[template as usize].clone());
        self.flow
            .add(Op::Map(template), operands, self.flow.len_of(operands))
    }

    fn single(&mut self, item: usize) -> Id {
        let (items, len) = (self.items, self.items.graph.nodes[item].result.len());
        let (graph, operands) = (&items.graph, items.operands(item));
        let read_all = |this: &mut Self| {
            Vec::from_iter(operands.iter().map(|&operand| this.read_seq(operand)))
        };
        match items.items[item].op {
            trace::Op::Input => self.flow.add(Op::Input(0), &[], len),
            trace::Op::Map(template) => {
                let operands = read_all(self);
                self.map(template, &operands)
            }
            trace::Op::Sum => self.sum(&self.sources(operands[0]), &self.constants(operands[1])),
            trace::Op::Scatter => {
                let places = self.constants(operands[1]).into_iter();
                let places = Places::new(places.map(|place| place as u32).collect());
                let terms = self.read_seq(operands[0]);
                self.flow
                    .scatter(0.0, &[(terms, operands[0].len(), places)], len)
            }
            trace::Op::Product => {
                let (columns, vector) = (operands[1].len(), self.read_seq(operands[1]));
                let key = (operands[0], columns);
                if !self.matrices.contains_key(&key) {
                    let matrix = Matrix {
                        rows: len,
                        columns,
                        elements: self.constants(operands[0]),
                    };
                    self.matrices.insert(key, Shared(Arc::new(matrix)));
                }
                self.flow.product(&self.matrices[&key], false, vector)
            }
            trace::Op::Scan(template) => {
                let operands = read_all(self);
                let step = Shared(graph.templates[template as usize].clone());
                self.flow.add(Op::Recurrence(step), &operands, len)
            }
            trace::Op::Rule(call) => {
                let mut arguments = read_all(self);
                for (argument, operand) in arguments.iter_mut().zip(operands) {
                    if operand.len() > 1 {
                        *argument = self.flow.widened(*argument, operand.len());
                    }
                }
                let call = Shared(graph.calls[call as usize].clone());
                self.flow.add(Op::Rule(call), &arguments, len)
            }
        }
    }

    fn batch(&mut self, batch: &Batch) -> Id {
        let items = self.items;
        let operand = |position: usize| {
            batch
                .iter()
                .map(move |&item| items.operands(item as usize)[position])
        };
        let trace::Op::Map(template) = items.items[batch[0] as usize].op else {
            let terms = operand(0).map(|x| self.sources(x));
            let weights = operand(1).map(|x| self.constants(x));
            return self.sums(Vec::from_iter(terms.zip(weights)));
        };
        let mut operands = Vec::new();
        for position in 0..items.operands(batch[0] as usize).len() {
            let sources = operand(position).map(|x| self.source(items.graph.at(x, 0)));
            operands.push(self.read(&Vec::from_iter(sources)));
        }
        self.map(template, &operands)
    }

    fn weighted(&mut self, terms: &[Source], weights: Vec<f64>) -> Id {
        let operands = [self.read(terms), self.flow.data(weights)];
        self.flow.basic(Basic::Mul, &operands)
    }

    /// The sum of `terms` by halves.
    fn total(&mut self, terms: &[Id]) -> Id {
        match terms {
            [] => self.flow.constant(0.0),
            [only] => *only,
            _ => {
                let (earlier, later) = terms.split_at(terms.len() / 2);
                let halves = [self.total(earlier), self.total(later)];
                self.flow.basic(Basic::Add, &halves)
            }
        }
    }

    /// One sum. The terms from each wide node are added up in the loop that computes them.
    fn sum(&mut self, terms: &[Source], weights: &[f64]) -> Id {
        let (mut parts, mut totals) = (Parts::<(Vec<Source>, Vec<f64>)>::default(), Vec::new());
        let (mut constant, mut scalars) = (None, Parts::<f64>::default());
        for (&term, &weight) in terms.iter().zip(weights) {
            match term {
                Source::Constant(bits) => {
                    *constant.get_or_insert(0.0) += f64::from_bits(bits) * weight
                }
                Source::Scalar(node) => *scalars.of(node) += weight,
                Source::Element(node, _) => parts.of(node).extend([(term, weight)]),
            }
        }
        for (_, (terms, weights)) in parts.list {
            if terms.len() >= WIDE {
                let (operand, weights) = (self.read(&terms), self.flow.data(weights));
                totals.push(self.flow.dot(operand, weights, terms.len()));
            } else {
                for (term, weight) in terms.into_iter().zip(weights) {
                    totals.push(self.weighted(&[term], vec![weight]));
                }
            }
        }
        for (node, weight) in scalars.list {
            totals.push(self.weighted(&[Source::Scalar(node)], vec![weight]));
        }
        totals.extend(constant.map(|constant| self.flow.constant(constant)));
        self.total(&totals)
    }

    /// A batch of sums, each with its terms and their weights.
    fn sums(&mut self, sums: Vec<(Vec<Source>, Vec<f64>)>) -> Id {
        let (rows, width, first) = (sums.len(), sums[0].0.len(), &sums[0].0);
        let is_regular = sums.iter().all(|(terms, _)| terms.len() == width);
        // The terms that all have in common make a matrix times a vector.
        let is_common = |&j: &usize| {
            is_regular
                && !matches!(first[j], Source::Constant(_))
                && sums.iter().all(|(terms, _)| terms[j] == first[j])
        };
        let (common, own): (Vec<_>, Vec<_>) = (0..width).partition(is_common);
        let mut totals = Vec::new();
        if !common.is_empty() {
            let elements = sums
                .iter()
                .flat_map(|(_, weights)| common.iter().map(|&j| weights[j]))
                .collect();
            let vector = self.read(&Vec::from_iter(common.iter().map(|&j| first[j])));
            let matrix = Shared(Arc::new(Matrix {
                rows,
                columns: common.len(),
                elements,
            }));
            totals.push(self.flow.product(&matrix, false, vector));
        }
        if is_regular && own.len() <= rows {
            for &j in &own {
                let (terms, weights): (Vec<_>, _) = sums
                    .iter()
                    .map(|(terms, weights)| (terms[j], weights[j]))
                    .unzip();
                totals.push(self.weighted(&terms, weights));
            }
        } else {
            let (mut terms, mut weights, mut places) = (Vec::new(), Vec::new(), Vec::new());
            for (sum, row) in sums.iter().zip(0..) {
                for j in (0..sum.0.len()).filter(|j| common.binary_search(j).is_err()) {
                    terms.push(sum.0[j]);
                    weights.push(sum.1[j]);
                    places.push(row);
                }
            }
            let weighted = self.weighted(&terms, weights);
            let part = (weighted, terms.len(), Places::new(places));
            totals.push(self.flow.scatter(0.0, &[part], rows));
        }
        self.total(&totals)
    }
}

/// Something per node, in the order in which the nodes were first met.
#[derive(Default)]
struct Parts<T> {
    list: Vec<(Id, T)>,
    positions: FxHashMap<Id, usize>,
}

impl<T: Default> Parts<T> {
    fn position(&mut self, node: Id) -> usize {
        *self.positions.entry(node).or_insert_with(|| {
            self.list.push((node, T::default()));
            self.list.len() - 1
        })
    }

    fn of(&mut self, node: Id) -> &mut T {
        let position = self.position(node);
        &mut self.list[position].1
    }
}
