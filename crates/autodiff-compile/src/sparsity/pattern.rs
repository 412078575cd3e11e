//! Which inputs the elements of a trace depend on, whatever their values.

use std::rc::Rc;

use autodiff_tape::engine::Trace;
use chainrules_core::Error;
use chainrules_core::engine::trace::{Address, Graph, MOST_ELEMENTS, Op};
#[cfg(feature = "sparse")]
use chainrules_core::engine::trace::{Operator, Step, Template};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Place;

/// Sorted numbers of inputs. Equal sets share their storage.
type Inputs = Rc<[usize]>;

struct Dependence<'a> {
    graph: &'a Graph,
    /// The node of each element.
    owners: Vec<usize>,
    /// The terms of each element of a scatter.
    terms: FxHashMap<usize, Vec<Address>>,
    /// The inputs of the elements that were asked for. A search stops at those, which keeps a recurrence linear.
    known: Vec<Option<Inputs>>,
    sets: FxHashSet<Inputs>,
    /// The last search that has reached each element, and the number of searches.
    reached: Vec<usize>,
    searches: usize,
}

impl<'a> Dependence<'a> {
    fn new(graph: &'a Graph) -> Self {
        let (mut owners, mut terms) = (Vec::new(), FxHashMap::<usize, Vec<Address>>::default());
        for (number, node) in graph.nodes.iter().enumerate() {
            if let (Op::Scatter, &[values, places]) = (node.op, graph.operands(node)) {
                for (term, place) in graph.addresses(values).zip(graph.addresses(places)) {
                    let element = owners.len() + graph.constants[place.position()] as usize;
                    terms.entry(element).or_default().push(term);
                }
            }
            owners.extend(std::iter::repeat_n(number, node.result.len()));
        }
        Self {
            graph,
            known: vec![None; owners.len()],
            reached: vec![0; owners.len()],
            owners,
            terms,
            sets: FxHashSet::default(),
            searches: 0,
        }
    }

    /// The operation of an element, and its index in the result of that.
    fn origin(&self, element: usize) -> (Op, usize) {
        let node = &self.graph.nodes[self.owners[element]];
        (node.op, element - self.graph.at(node.result, 0).position())
    }

    /// All results of an operation on whole arrays have the same sources, so the first stands for them.
    fn representative(&self, address: Address) -> Option<usize> {
        let element = Some(address.position()).filter(|_| !address.is_constant())?;
        Some(match self.origin(element) {
            (Op::Product | Op::Rule(_), index) => element - index,
            _ => element,
        })
    }

    /// Appends what an element is computed from. For a template, those are its arguments in order.
    fn sources(&self, element: usize, sources: &mut Vec<Address>) {
        let (graph, (op, index)) = (self.graph, self.origin(element));
        let operands = graph.operands(&graph.nodes[self.owners[element]]);
        let at_index = |&operand| graph.at(operand, index);
        match op {
            Op::Input => {}
            Op::Scan(_) if index > 0 => {
                sources.push(Address::of_element(element - 1));
                sources.extend(operands[1..].iter().map(at_index));
            }
            Op::Map(_) | Op::Scan(_) => sources.extend(operands.iter().map(at_index)),
            Op::Scatter => sources.extend(self.terms.get(&element).into_iter().flatten()),
            Op::Product => sources.extend(graph.addresses(operands[1])),
            Op::Sum | Op::Rule(_) => {
                sources.extend(operands.iter().flat_map(|&x| graph.addresses(x)))
            }
        }
    }

    fn inputs(&mut self, address: Address) -> Inputs {
        let Some(first) = self.representative(address) else {
            return Inputs::default();
        };
        if let Some(known) = &self.known[first] {
            return known.clone();
        }
        self.searches += 1;
        let (mut pending, mut inputs) = (vec![address], Vec::new());
        while let Some(address) = pending.pop() {
            if let Some(element) = self.representative(address)
                && std::mem::replace(&mut self.reached[element], self.searches) != self.searches
            {
                match (&self.known[element], self.origin(element)) {
                    (Some(known), _) => inputs.extend_from_slice(known),
                    (None, (Op::Input, index)) => inputs.push(index),
                    (None, _) => self.sources(element, &mut pending),
                }
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        let known = self.sets.get(&inputs[..]).cloned();
        let inputs = known.unwrap_or_else(|| inputs.into());
        self.sets.insert(inputs.clone());
        self.known[first].insert(inputs).clone()
    }
}

fn within_limit(count: usize) -> Result<(), Error> {
    match count <= MOST_ELEMENTS {
        true => Ok(()),
        false => Err(Error::other(format!(
            "the derivative is not sparse: its pattern has more than {MOST_ELEMENTS} entries"
        ))),
    }
}

/// The row and the column of each entry of the Jacobian that can be other than 0, sorted.
pub(crate) fn of_jacobian(Trace { graph, result }: &Trace) -> Result<Vec<Place>, Error> {
    let (mut dependence, mut rows, mut count) = (Dependence::new(graph), Vec::new(), 0);
    for address in graph.addresses(*result) {
        let row = dependence.inputs(address);
        count += row.len();
        within_limit(count)?;
        rows.push(row);
    }
    Ok(rows
        .iter()
        .enumerate()
        .flat_map(|(i, row)| row.iter().map(move |&j| (i, j)))
        .collect())
}

/// The pairs of arguments in which the second derivative of `template` can be other than 0.
#[cfg(feature = "sparse")]
fn curvature(template: &Template) -> Vec<[usize; 2]> {
    let mut arguments: Vec<Vec<usize>> = Vec::new();
    for Step(operator, operands) in &template.steps {
        let mut own = match operator {
            Operator::Argument(i) => vec![*i],
            Operator::Less | Operator::Equal => Vec::new(),
            _ => Vec::from_iter(operands.iter().flat_map(|x| &arguments[x.0]).copied()),
        };
        own.sort_unstable();
        own.dedup();
        arguments.push(own);
    }
    let partials = template.partials.iter().enumerate();
    Vec::from_iter(partials.flat_map(|(i, x)| arguments[x.0].iter().map(move |&j| [i, j])))
}

/// [`of_jacobian`] for the Hessian. Two inputs meet where a partial derivative in what depends on one depends on the other.
#[cfg(feature = "sparse")]
pub(super) fn of_hessian(Trace { graph, result }: &Trace) -> Result<Vec<Place>, Error> {
    let (mut dependence, mut sources) = (Dependence::new(graph), Vec::new());
    let mut matters = vec![false; dependence.owners.len()];
    graph
        .addresses(*result)
        .filter_map(|address| dependence.representative(address))
        .for_each(|element| matters[element] = true);
    for element in (0..matters.len()).rev() {
        if matters[element] {
            dependence.sources(element, &mut sources);
            sources
                .drain(..)
                .filter_map(|source| dependence.representative(source))
                .for_each(|source| matters[source] = true);
        }
    }

    let curvatures = Vec::from_iter(graph.templates.iter().map(|template| curvature(template)));
    let (mut met, mut places) = (FxHashSet::default(), FxHashSet::default());
    for element in (0..matters.len()).filter(|&element| matters[element]) {
        sources.clear();
        dependence.sources(element, &mut sources);
        let pairs = match dependence.origin(element).0 {
            Op::Map(template) | Op::Scan(template) => Vec::from_iter(
                curvatures[template as usize]
                    .iter()
                    .map(|pair| pair.map(|k| sources[k])),
            ),
            Op::Rule(_) => vec![[Address::of_element(element); 2]],
            Op::Input | Op::Sum | Op::Scatter | Op::Product => continue,
        };
        for pair in pairs
            .into_iter()
            .filter(|pair| !pair.iter().any(|address| address.is_constant()))
        {
            let [a, b] = pair.map(|address| dependence.inputs(address));
            if met.insert((a.as_ptr(), b.as_ptr())) {
                within_limit((a.len() * b.len()).max(places.len()))?;
                places.extend(
                    a.iter()
                        .flat_map(|&i| b.iter().flat_map(move |&j| [(i, j), (j, i)])),
                );
            }
        }
    }
    let mut places = Vec::from_iter(places);
    places.sort_unstable();
    Ok(places)
}
