//! From a model to the graph of its value and one of its derivatives.

use chainrules_core::engine::trace::LONG;
use smallvec::SmallVec;

use crate::basic::Basic;
use crate::expand::{Care, Expansion, Instance};
use crate::flow::{Flow, Id, Node, Op, Places};
use crate::roll::Model;
use crate::sort_by_key;

/// What a program computes besides the value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    Value,
    /// The pullback of 1.
    Gradient,
    Pullback,
    /// In so many directions, which are the columns of a matrix. So are their products.
    Pushforward(usize),
}

/// A graph, with the nodes and the lengths of its value and its derivative.
pub(crate) struct Derived {
    pub(crate) flow: Flow,
    pub(crate) outputs: [(Id, usize); 2],
}

/// A product of the Jacobian with a vector of ones and zeros, which shows some of its entries.
#[derive(Clone)]
pub(crate) struct Probe {
    /// A pullback, or a pushforward in one direction.
    pub(crate) task: Task,
    pub(crate) ones: Vec<usize>,
    /// The number of each of those entries, and its position in the product.
    pub(crate) entries: Vec<(usize, usize)>,
}

impl Probe {
    pub(crate) fn seed(&self, len: usize) -> Vec<f64> {
        let mut seed = vec![0.0; len];
        self.ones.iter().for_each(|&position| seed[position] = 1.0);
        seed
    }
}

/// `derivative` gives the node of the second output and its length, once the value is in the graph.
fn with_value(
    model: &Model,
    care: &Care,
    derivative: impl FnOnce(&mut Pass) -> (Id, usize),
) -> Derived {
    let mut pass = Pass {
        model: &model.flow,
        out: Expansion::new(care),
        values: Vec::new(),
        is_active: Vec::new(),
    };
    for id in model.flow.ids() {
        let node = &model.flow[id];
        pass.is_active
            .push(id == model.input || node.operands.iter().any(|x| pass.is_active[x.index()]));
        let value = pass.at(id).value(node);
        pass.values.push(value);
    }
    pass.out.first_derivative = Id(pass.out.flow.nodes.len() as u32);
    let derivative = derivative(&mut pass);
    let mut flow = pass.out.flow;
    let outputs = [(pass.values[model.result.index()], model.len), derivative];
    let outputs = outputs.map(|(x, len)| (if len > 1 { flow.widened(x, len) } else { x }, len));
    // A careful program has to know which guard failed.
    if !care.zeros {
        flow.prune_guards(outputs.map(|output| output.0));
    }
    Derived { flow, outputs }
}

pub(crate) fn derive(model: &Model, task: Task, care: &Care) -> Derived {
    let inputs = model.flow[model.input].len;
    with_value(model, care, |pass| match task {
        Task::Value => (pass.out.flow.constant(0.0), 0),
        Task::Gradient => {
            let one = pass.out.flow.constant(1.0);
            (pass.pull_back(model, one), inputs)
        }
        Task::Pullback => {
            let seed = pass.out.flow.add(Op::Input(1), &[], model.len);
            (pass.pull_back(model, seed), inputs)
        }
        Task::Pushforward(1) => {
            let seed = pass.out.flow.add(Op::Input(1), &[], inputs);
            (pass.push_forward(model, seed), model.len)
        }
        Task::Pushforward(k) => {
            let seeds = pass.out.flow.add(Op::Input(1), &[], inputs * k);
            let mut products = Vec::new();
            for j in 0..k {
                let seed =
                    Vec::from_iter((0..inputs).map(|i| pass.out.flow.element(seeds, i * k + j)));
                let seed = pass.out.flow.pack(&seed);
                products.push(pass.push_forward(model, seed));
            }
            let elements = Vec::from_iter(
                (0..model.len * k).map(|i| pass.out.flow.element(products[i % k], i / k)),
            );
            (pass.out.flow.pack(&elements), model.len * k)
        }
    })
}

/// The graph whose derivative is all the entries that the `probes` show. They share the value and the partials, and their seeds are constants.
pub(crate) fn derive_entries(model: &Model, probes: &[Probe], care: &Care) -> Derived {
    let len = probes.iter().map(|probe| probe.entries.len()).sum();
    with_value(model, care, |pass| {
        let (mut scalars, mut parts) = (vec![model.input; len], Vec::new());
        for probe in probes {
            let product = if probe.task == Task::Pullback {
                let seed = pass.out.flow.data(probe.seed(model.len));
                pass.pull_back(model, seed)
            } else {
                let seed = pass.out.flow.data(probe.seed(model.flow[model.input].len));
                pass.push_forward(model, seed)
            };
            let (flow, entries) = (&mut pass.out.flow, &probe.entries);
            if len < LONG {
                for &(k, position) in entries {
                    scalars[k] = flow.element(product, position);
                }
            } else {
                let (numbers, positions) =
                    entries.iter().map(|&(k, i)| (k as u32, i as u32)).unzip();
                let part = flow.gather(product, &Places::new(positions), entries.len());
                parts.push((part, entries.len(), Places::new(numbers)));
            }
        }
        match len < LONG {
            true => (pass.out.flow.pack(&scalars), len),
            false => (pass.out.flow.scatter(0.0, &parts, len), len),
        }
    })
}

/// What has reached a node in the reverse sweep.
#[derive(Default)]
struct Cotangent {
    whole: Option<Id>,
    parts: Vec<(Id, usize, Places)>,
    /// No index comes twice, since the model has each of its nodes once.
    elements: Vec<(u32, Id)>,
}

struct Pass<'a> {
    model: &'a Flow,
    out: Expansion<'a>,
    /// For each node of the model: its value, and whether that depends on the input.
    values: Vec<Id>,
    is_active: Vec<bool>,
}

impl<'a> Pass<'a> {
    fn at(&mut self, id: Id) -> &mut Self {
        self.out.flow.location = self.model.locations[id.index()];
        self
    }

    fn operand_values(&self, node: &Node) -> SmallVec<[Id; 4]> {
        node.operands
            .iter()
            .map(|x| self.values[x.index()])
            .collect()
    }

    /// An operation that is linear in its operands, for which `x` stands in.
    fn linear(&mut self, node: &Node, x: &[Id]) -> Id {
        let (flow, len) = (&mut self.out.flow, node.len);
        match &node.op {
            Op::Element(index) => flow.element(x[0], *index),
            Op::Pack => flow.pack(x),
            Op::Gather(places) => flow.gather(x[0], places, len),
            Op::AddTo(_) | Op::Basic(Basic::Copy) => x[0],
            Op::Basic(basic @ (Basic::Add | Basic::Sub | Basic::Neg)) => flow.basic(*basic, x),
            Op::Scatter(origin) => {
                let part = |(&addition, &x): (&Id, &Id)| match &self.model[addition].op {
                    Op::AddTo(places) => (x, self.model[addition].len, places.clone()),
                    _ => unreachable!("a scatter takes additions"),
                };
                let parts = Vec::from_iter(node.operands.iter().zip(x).map(part));
                flow.scatter(f64::from_bits(*origin), &parts, len)
            }
            Op::Product(matrix) => flow.product(matrix, false, x[0]),
            _ => unreachable!("a model has no other operation"),
        }
    }

    /// `x` in place of the operands of a rule, each with all its elements.
    fn arguments(&mut self, operands: &[Id], x: &[Id]) -> Vec<Id> {
        operands
            .iter()
            .zip(x)
            .map(|(&operand, &x)| self.out.flow.widened(x, self.model[operand].len))
            .collect()
    }

    fn value(&mut self, node: &Node) -> Id {
        let mut x = self.operand_values(node);
        match &node.op {
            Op::Input(_) | Op::Constant(_) | Op::Data(_) => {
                self.out.flow.add(node.op.clone(), &[], node.len)
            }
            Op::Map(template) => self.out.instance(template, &x).0,
            Op::Basic(Basic::Mul) => self.out.flow.basic(Basic::Mul, &x),
            Op::Dot => self
                .out
                .flow
                .dot(x[0], x[1], self.model[node.operands[0]].len),
            Op::Recurrence(template) => {
                let states = self.scan(x[0], node.len, false, |out, carried| {
                    x[0] = carried;
                    out.instance(template, &x).0
                });
                self.out.flow.gather(states, &Places::From(1), node.len)
            }
            Op::Rule(_) => {
                let arguments = self.arguments(&node.operands, &x);
                self.out.flow.add(node.op.clone(), &arguments, node.len)
            }
            _ => self.linear(node, &x),
        }
    }

    /// The states before and after each of `len` steps.
    fn scan(
        &mut self,
        first: Id,
        len: usize,
        backwards: bool,
        step: impl FnOnce(&mut Expansion, Id) -> Id,
    ) -> Id {
        let carried = self.out.flow.add(Op::Carried, &[], len);
        self.out.is_in_scan = true;
        let next = step(&mut self.out, carried);
        self.out.is_in_scan = false;
        self.out
            .flow
            .add(Op::Scan { backwards }, &[first, next], len + 1)
    }

    /// The template of a `Map` or a `Recurrence` at all its elements.
    fn instance(&mut self, id: Id) -> Option<Instance<'a>> {
        let (node, mut x) = (&self.model[id], self.operand_values(&self.model[id]));
        let (Op::Map(template) | Op::Recurrence(template)) = &node.op else {
            return None;
        };
        if let Op::Recurrence(_) = node.op {
            let states = self.out.flow[self.values[id.index()]].operands[0];
            x[0] = self.out.flow.gather(states, &Places::From(0), node.len);
        }
        Some(self.out.instance(template, &x).1)
    }

    /// The positions and the nodes of the operands that depend on the input.
    fn active_operands(&self, node: &Node) -> SmallVec<[(usize, Id); 3]> {
        node.operands
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, x)| self.is_active[x.index()])
            .collect()
    }

    fn push_forward(&mut self, model: &Model, seed: Id) -> Id {
        let (zero, mut tangents) = (self.out.flow.constant(0.0), Vec::new());
        for id in self.model.ids() {
            let node = &self.model[id];
            let dx = Vec::from_iter(node.operands.iter().map(|x| tangents[x.index()]));
            tangents.push(match node.op {
                Op::Input(_) => seed,
                _ if dx.iter().all(|&dx| self.out.is_zero(dx)) => zero,
                _ => self.at(id).tangent(id, &dx),
            });
        }
        tangents[model.result.index()]
    }

    fn tangent(&mut self, id: Id, dx: &[Id]) -> Id {
        let (node, mut dy) = (&self.model[id], self.out.flow.constant(0.0));
        let x = self.operand_values(node);
        match &node.op {
            Op::Map(template) if template.required.is_some() => dy,
            Op::Map(_) | Op::Recurrence(_) => {
                let is_recurrence = matches!(node.op, Op::Recurrence(_));
                let mut instance = self.instance(id).expect("it has a template");
                let active = self.active_operands(node).into_iter();
                for (i, _) in active.filter(|&(i, _)| i > 0 || !is_recurrence) {
                    let partial = self.out.partial(&mut instance, i);
                    let term = self.out.chain(dx[i], partial);
                    dy = self.out.plus(dy, term);
                }
                if !is_recurrence {
                    return dy;
                }
                let slope = self.out.partial(&mut instance, 0);
                let states = self.linear_scan(dx[0], (slope, dy), node.len, false);
                self.out.flow.gather(states, &Places::From(1), node.len)
            }
            Op::Basic(Basic::Mul) | Op::Dot => {
                let (i, _) = self.active_operands(node)[0];
                let terms = self.out.chain(dx[i], x[1 - i]);
                if node.op == Op::Dot {
                    self.out.total(terms, self.model[node.operands[0]].len)
                } else {
                    terms
                }
            }
            Op::Rule(_) if node.len == 0 => dy,
            Op::Rule(call) => {
                let mut arguments = self.arguments(&node.operands, &x);
                let tangents = self.arguments(&node.operands, dx);
                let tracked = tangents
                    .into_iter()
                    .zip(&call.signature.arguments)
                    .filter(|(_, (_, tracked))| *tracked);
                arguments.extend(tracked.map(|(tangent, _)| tangent));
                self.out
                    .flow
                    .add(Op::Pushforward(call.clone()), &arguments, node.len)
            }
            _ => self.linear(node, dx),
        }
    }

    /// The states of the recurrence state · `slope` + `forcing`.
    fn linear_scan(
        &mut self,
        first: Id,
        (slope, forcing): (Id, Id),
        len: usize,
        backwards: bool,
    ) -> Id {
        self.scan(first, len, backwards, |out, carried| match out.care.zeros {
            true => {
                let kept = out.chain(carried, slope);
                out.plus(forcing, kept)
            }
            false => out.flow.basic(Basic::MulAdd, &[carried, slope, forcing]),
        })
    }

    fn pull_back(&mut self, model: &Model, seed: Id) -> Id {
        let mut cotangents = Vec::from_iter(self.model.ids().map(|_| Cotangent::default()));
        self.add(&mut cotangents, model.result, seed, self.out.flow[seed].len);
        for id in self.model.ids().rev().filter(|&id| id != model.input) {
            let reached = std::mem::take(&mut cotangents[id.index()]);
            if let Some(dy) = self.at(id).settle(reached, model.flow[id].len) {
                self.pull(&mut cotangents, id, dy);
            }
        }
        let reached = std::mem::take(&mut cotangents[model.input.index()]);
        let gradient = self.settle(reached, self.model[model.input].len);
        gradient.unwrap_or_else(|| self.out.flow.constant(0.0))
    }

    /// Adds `term`, which stands for `len` elements or for a scalar, to the cotangent of `x`.
    fn add(&mut self, cotangents: &mut [Cotangent], x: Id, mut term: Id, len: usize) {
        if !self.is_active[x.index()] || self.out.is_zero(term) {
            return;
        }
        if self.model[x].len == 0 && len > 0 {
            term = self.out.total(term, len);
        }
        let whole = &mut cotangents[x.index()].whole;
        *whole = Some(whole.map_or(term, |total| self.out.plus(total, term)));
    }

    /// The sum of all that has reached a node of this length.
    fn settle(&mut self, reached: Cotangent, len: usize) -> Option<Id> {
        let (mut parts, mut elements) = (reached.parts, reached.elements);
        let flow = &mut self.out.flow;
        let zero = flow.constant(0.0);
        let mut totals = Vec::from_iter(reached.whole);
        if 2 * elements.len() > len {
            let mut scalars = vec![zero; len];
            for (index, x) in elements {
                scalars[index as usize] = x;
            }
            totals.push(flow.pack(&scalars));
        } else if !elements.is_empty() {
            sort_by_key(&mut elements, |&(index, _)| [index]);
            let (places, scalars): (Vec<_>, Vec<_>) = elements.into_iter().unzip();
            parts.push((flow.pack(&scalars), places.len(), Places::new(places)));
        }
        if let [(part, part_len, _)] = &mut parts[..]
            && *part_len > len
        {
            let factor;
            (factor, *part) = self.out.factored(*part);
            let sums = self.out.flow.scatter(0.0, &parts, len);
            totals.push(self.out.times(sums, factor));
        } else if !parts.is_empty() {
            totals.push(self.out.flow.scatter(0.0, &parts, len));
        }
        totals.into_iter().reduce(|a, b| self.out.plus(a, b))
    }

    fn pull(&mut self, cotangents: &mut [Cotangent], id: Id, mut dy: Id) {
        let (node, mut instance) = (&self.model[id], self.instance(id));
        let (x, len) = (self.operand_values(node), node.len);
        let mut active = self.active_operands(node);
        if let (Op::Recurrence(_), Some(instance)) = (&node.op, &mut instance) {
            // The scan gives what each step passes back to the state before it.
            let (slope, zero) = (self.out.partial(instance, 0), self.out.flow.constant(0.0));
            let forcing = self.out.chain(dy, slope);
            let passed = self.linear_scan(zero, (slope, forcing), len, true);
            let to_first = self.out.flow.element(passed, 0);
            let from_next = self.out.flow.gather(passed, &Places::From(1), len);
            self.add(cotangents, node.operands[0], to_first, 0);
            dy = self.out.plus(dy, from_next);
            active.retain(|(i, _)| *i > 0);
        }
        if let Op::Rule(call) = &node.op {
            let signature = &call.signature;
            let tracked = (0..node.operands.len()).filter(|&i| signature.arguments[i].1);
            let tracked = tracked.map(|i| (node.operands[i], signature.lens[i]));
            let total = tracked.clone().map(|(_, size)| size).sum();
            let operands = [self.values[id.index()], self.out.flow.widened(dy, len)];
            let (all, mut start) = (self.out.flow.add(Op::Pullback, &operands, total), 0);
            for (operand, size) in tracked.filter(|&(_, size)| size > 0) {
                let dx = match size {
                    1 => self.out.flow.element(all, start),
                    _ => self.out.flow.gather(all, &Places::From(start), size),
                };
                self.add(cotangents, operand, dx, 0);
                start += size;
            }
            return;
        }
        for (i, operand) in active {
            let own = &mut cotangents[operand.index()];
            let (term, len) = match (&node.op, &mut instance) {
                (_, Some(instance)) => {
                    let partial = self.out.partial(instance, i);
                    (self.out.chain(dy, partial), len)
                }
                (Op::Basic(Basic::Mul), _) => (self.out.chain(dy, x[1 - i]), len),
                (Op::Dot, _) => (
                    self.out.chain(dy, x[1 - i]),
                    self.model[node.operands[0]].len,
                ),
                (Op::Basic(basic), _) if *basic == Basic::Neg || (*basic, i) == (Basic::Sub, 1) => {
                    (self.out.flow.basic(Basic::Neg, &[dy]), len)
                }
                (Op::Basic(_) | Op::AddTo(_), _) => (dy, len),
                (Op::Pack, _) => (self.out.flow.element(dy, i), 0),
                (Op::Element(index), _) => {
                    own.elements.push((*index as u32, dy));
                    continue;
                }
                (Op::Gather(places), _) => {
                    own.parts.push((dy, len, places.clone()));
                    continue;
                }
                (Op::Scatter(_), _) if let Op::AddTo(places) = &self.model[operand].op => {
                    let len = self.model[operand].len;
                    (self.out.flow.gather(dy, places, len), len)
                }
                (Op::Product(matrix), _) => {
                    let (factor, rest) = self.out.factored(dy);
                    let product = self.out.flow.product(matrix, true, rest);
                    (self.out.times(product, factor), matrix.columns)
                }
                _ => unreachable!("a model has no other operation"),
            };
            self.add(cotangents, operand, term, len);
        }
    }
}
