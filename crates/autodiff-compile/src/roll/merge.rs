//! Doing a scalar operation once where a model repeats it, as with a term that does not change in a loop.

use chainrules_core::engine::trace::Op;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Items;

/// Operations on data stay apart, since merging the equal rows of a loop would leave its batches ragged. Data are the
/// constants that differ within a class.
pub(super) fn merge_equals(items: &mut Items) {
    let (mut literals, mut has_data) = (FxHashMap::default(), vec![false; items.classes]);
    for item in items.live().filter(|&item| items.is_scalar_map(item)) {
        let class = items.items[item].class;
        for (position, operand) in items.scalar_operands(item).enumerate() {
            if let Some(value) = items.constant(operand) {
                has_data[class as usize] |=
                    *literals.entry((class, position)).or_insert(value.to_bits())
                        != value.to_bits();
            }
        }
    }

    let mut first = FxHashMap::<(Op, SmallVec<[(u32, u64); 2]>), u32>::default();
    for item in 0..items.items.len() {
        if !items.is_scalar_map(item) || has_data[items.items[item].class as usize] {
            continue;
        }
        let key = items.scalar_operands(item).map(|x| match items.place(x) {
            Some((item, position)) => (item as u32, position as u64),
            None => (u32::MAX, items.graph.constants[x.position()].to_bits()),
        });
        let earlier = *first
            .entry((items.items[item].op, key.collect()))
            .or_insert(item as u32);
        if earlier != item as u32 {
            let element = items.graph.at(items.graph.nodes[item].result, 0).position();
            (items.items[item].is_live, items.owners[element]) = (false, earlier);
        }
    }
}
