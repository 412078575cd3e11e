//! The order of the work in a loop, which makes its chains long and spares them loads and stores.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::chain::Code;
use super::memory::Layout;
use crate::basic::Basic;
use crate::flow::{Flow, Id, Op};
use crate::sort_by_key;

/// A link of a chain, or with no code a node that has a pass of its own.
pub(super) struct Work {
    pub(super) code: Option<Code>,
    pub(super) node: Id,
    /// The nodes that it reads from memory.
    pub(super) reads: SmallVec<[Id; 3]>,
}

fn is_link(op: &Op) -> bool {
    matches!(op, Op::Basic(_) | Op::Dot | Op::Guard(..))
}

/// Links get odd turns and passes even ones, each the earliest that it can.
fn in_turns(flow: &Flow, body: &[Id]) -> Vec<Id> {
    let (mut turns, mut last_guard) = (FxHashMap::<Id, u32>::default(), 0);
    for &id in body {
        let sources = flow[id].operands.iter().map(|&x| flow.producer(x));
        let mut turn = sources
            .filter_map(|x| turns.get(&x))
            .fold(0, |a, &b| a.max(b));
        // A function may rely on the checks before it.
        if let Op::Call(_) = flow[id].op {
            turn = turn.max(last_guard);
        }
        turn += (turn + u32::from(is_link(&flow[id].op))) % 2;
        if let Op::Guard(..) = flow[id].op {
            last_guard = last_guard.max(turn);
        }
        turns.insert(id, turn);
    }
    let mut order = body.to_vec();
    sort_by_key(&mut order, |id| [turns[id]]);
    order
}

pub(super) fn order(flow: &Flow, layout: &Layout, body: &[Id]) -> Vec<Work> {
    let (mut all, mut held) = (Vec::new(), None);
    for node in in_turns(flow, body) {
        let (op, mut x) = (&flow[node].op, flow[node].operands.clone());
        let mut add = |code, reads: &[Id]| {
            let reads = reads.into();
            all.push(Work { code, node, reads })
        };
        if !is_link(op) {
            add(None, &x);
            held = None;
            continue;
        }
        let mut code = match *op {
            Op::Basic(basic) => basic.into(),
            Op::Guard(..) => Code::Guard,
            _ if flow.as_constant(x[1]) == Some(1.0) => Code::Copy,
            _ => Code::from(Basic::Mul),
        };
        let prefers_second = x.len() > 1 && held != Some(x[0]) && held == Some(x[1]);
        match code {
            Code::Copy => x.truncate(1),
            Code::Mul if x[0] == x[1] => (code, _) = (Code::Square, x.pop()),
            Code::Div if flow[x[1]].len == 0 => code = Code::DivByScalar,
            Code::Add | Code::Mul | Code::MulAdd | Code::MulSub if prefers_second => x.swap(0, 1),
            Code::Sub | Code::Div if prefers_second => {
                x.swap(0, 1);
                code = if code == Code::Sub {
                    Code::SubFrom
                } else {
                    Code::DivInto
                };
            }
            _ => {}
        }
        if held != Some(x[0]) {
            add(Some(Code::Load), &x[..1]);
        }
        if code != Code::Copy {
            add(Some(code), &x[1..]);
        }
        held = match op {
            Op::Guard(..) => Some(x[0]),
            Op::Dot => {
                add(Some(Code::Sum), &[]);
                (code == Code::Copy).then_some(x[0])
            }
            _ => {
                add(Some(Code::Store), &[]);
                Some(node)
            }
        };
    }
    let read = FxHashSet::from_iter(all.iter().flat_map(|work| work.reads.iter().copied()));
    all.retain(|work| {
        work.code != Some(Code::Store)
            || read.contains(&work.node)
            || layout.places[work.node.index()].is_some()
    });
    all
}
