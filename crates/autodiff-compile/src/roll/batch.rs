//! Finding the scalar operations that can run together, and an order for all.
//!
//! The members of a class that is on no cycle of classes do not depend on each other. On a cycle that holds for the
//! members at one level, which is the length of the longest path to a member within the cycle. So one recurrence stays
//! sequential, and a recurrence per subject runs across the subjects.

use chainrules_core::engine::trace::Op;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Items, WIDE};
use crate::sort_by_key;

/// Items in the order in which they ran. It has `WIDE` scalar ones or more, or else a single item of any kind.
pub(super) type Batch = Vec<u32>;

fn for_each_source(items: &Items, item: usize, mut f: impl FnMut(usize)) {
    for &operand in items.operands(item) {
        items.for_each_source(operand, |source, _| f(source));
    }
}

/// For each class, the number of its strongly connected component. Sources come first.
fn components(items: &Items) -> Vec<u32> {
    let (class, mut edges) = (|item: usize| items.items[item].class, FxHashSet::default());
    for item in items.live() {
        for_each_source(items, item, |source| {
            _ = edges.insert((class(source), class(item)))
        });
    }
    edges.extend((0..items.classes as u32).map(|class| (class, class)));
    let mut components = vec![0; items.classes];
    let sinks_first = kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    for (classes, number) in sinks_first.iter().rev().zip(0..) {
        for class in classes {
            components[class.index()] = number;
        }
    }
    components
}

/// The items of each class and level, with sources first.
fn groups(items: &Items) -> Vec<Batch> {
    let (components, mut levels) = (components(items), vec![0_u32; items.items.len()]);
    let component = |item: usize| components[items.items[item].class as usize];
    let mut groups = FxHashMap::<_, Batch>::default();
    for item in items.live() {
        for_each_source(items, item, |source| {
            if component(source) == component(item) {
                levels[item] = levels[item].max(levels[source] + 1);
            }
        });
        let key = [component(item), levels[item], items.items[item].class];
        groups.entry(key).or_default().push(item as u32);
    }
    let mut groups = Vec::from_iter(groups);
    sort_by_key(&mut groups, |group| group.0);
    groups.into_iter().map(|group| group.1).collect()
}

/// Splits a group whose members feed a few different batches, so that each of those reads its operand in one run.
fn split(group: Batch, readers: &[Option<(u32, u32)>]) -> Vec<Batch> {
    if group.len() < 2 * WIDE {
        return vec![group];
    }
    let mut parts = FxHashMap::<_, Batch>::default();
    for &item in &group {
        parts.entry(readers[item as usize]).or_default().push(item);
    }
    let least = WIDE.max(parts.len());
    let (mut parts, rest): (Vec<_>, Vec<_>) =
        parts.into_values().partition(|part| part.len() >= least);
    let mut rest = rest.concat();
    rest.sort_unstable();
    parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
    sort_by_key(&mut parts, |part| [part[0]]);
    parts
}

/// All live items, each after its sources. Sequential ones keep their order where they can.
pub(super) fn batches(items: &Items) -> Vec<Batch> {
    // The batch and the operand that read each item.
    let (mut readers, mut batches) = (vec![None; items.items.len()], Vec::new());
    for group in groups(items).into_iter().rev() {
        for part in split(group, &readers) {
            if part.len() < WIDE {
                batches.extend(part.into_iter().map(|item| vec![item]));
                continue;
            }
            let members = part.iter().map(|&item| item as usize);
            for item in members.filter(|&item| !items.is_test(item)) {
                let is_sum = items.items[item].op == Op::Sum;
                for (&operand, position) in items.operands(item).iter().zip(0..) {
                    items.for_each_source(operand, |source, index| {
                        let position = if is_sum { index as u32 } else { position };
                        readers[source].get_or_insert((batches.len() as u32, position));
                    });
                }
            }
            batches.push(part);
        }
    }

    let mut stages = vec![0_u32; items.items.len()];
    for batch in batches.iter().rev() {
        let mut stage = 0;
        for &item in batch {
            for_each_source(items, item as usize, |source| {
                stage = stage.max(stages[source])
            });
        }
        batch
            .iter()
            .for_each(|&item| stages[item as usize] = stage + u32::from(batch.len() > 1));
    }
    sort_by_key(&mut batches, |batch| {
        let (first, is_single) = (batch[0], batch.len() == 1);
        [stages[first as usize], is_single.into(), first]
    });
    batches
}
