//! Which inputs each element of a result depends on, whatever their values.

use autodiff_tape::engine::Trace;
use chainrules_core::engine::trace::{Address, Op};
use rustc_hash::FxHashMap;

/// The row and the column of each entry of the Jacobian that can be other than 0, in the order of the rows.
pub(crate) fn pattern(Trace { graph, result }: &Trace) -> Vec<(usize, usize)> {
    let start = |node: usize| graph.at(graph.nodes[node].result, 0).position();
    let owners = Vec::from_iter(
        graph
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(i, node)| std::iter::repeat_n(i, node.result.len())),
    );
    // The terms of each element of a scatter.
    let mut terms = FxHashMap::<usize, Vec<Address>>::default();
    for (number, node) in graph
        .nodes
        .iter()
        .enumerate()
        .filter(|(_, node)| node.op == Op::Scatter)
    {
        let operands = graph.operands(node);
        for (term, place) in graph
            .addresses(operands[0])
            .zip(graph.addresses(operands[1]))
        {
            terms
                .entry(start(number) + graph.constants[place.position()] as usize)
                .or_default()
                .push(term);
        }
    }

    // The last row that has reached each element, and all the operands of each node.
    let (mut reached, mut opened, mut entries) = (
        vec![usize::MAX; owners.len()],
        vec![usize::MAX; graph.nodes.len()],
        Vec::new(),
    );
    for (row, address) in graph.addresses(*result).enumerate() {
        let (mut pending, first_entry) = (vec![address], entries.len());
        while let Some(address) = pending.pop() {
            if address.is_constant()
                || std::mem::replace(&mut reached[address.position()], row) == row
            {
                continue;
            }
            let (element, number) = (address.position(), owners[address.position()]);
            let (index, operands) = (
                element - start(number),
                graph.operands(&graph.nodes[number]),
            );
            match graph.nodes[number].op {
                Op::Input => entries.push((row, index)),
                Op::Map(_) => {
                    pending.extend(operands.iter().map(|&operand| graph.at(operand, index)))
                }
                Op::Scatter => pending.extend(terms.get(&element).into_iter().flatten()),
                Op::Scan(_) => {
                    pending.push(if index == 0 {
                        graph.at(operands[0], 0)
                    } else {
                        Address::of_element(element - 1)
                    });
                    pending.extend(
                        operands[1..]
                            .iter()
                            .map(|&operand| graph.at(operand, index)),
                    );
                }
                _ if std::mem::replace(&mut opened[number], row) == row => {}
                Op::Product | Op::Sum | Op::Rule(_) => {
                    let tracked = &operands[usize::from(graph.nodes[number].op == Op::Product)..];
                    pending.extend(tracked.iter().flat_map(|&operand| graph.addresses(operand)));
                }
            }
        }
        entries[first_entry..].sort_unstable();
    }
    entries
}
