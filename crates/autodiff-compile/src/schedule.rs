//! The order of a program: which operations run natively together, and which share a loop.
//!
//! Native code runs at even times, and loops and rules at odd ones. Sums and guards run as early as they can, and what
//! they need as late as it can, which brings a value and its derivative into one loop.

use crate::flow::{Flow, Id, Op, Places};
use crate::sort_by_key;

/// Register allocation slows down on longer functions.
const CHUNK: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Unused,
    /// Numbers that are in memory with no work of their own.
    Stored,
    /// A part of the step of a scan.
    Carried,
    Native,
    /// In a loop of this length.
    Lanes(usize),
    Rule,
}

pub(crate) enum Stage {
    Native(Vec<Id>),
    Scan(Id),
    Lanes(usize, Vec<Id>),
    Rule(Id),
}

pub(crate) struct Schedule {
    pub(crate) kinds: Vec<Kind>,
    pub(crate) stages: Vec<Stage>,
    /// Whether a node is read outside its stage or out of step with it, and so has to be kept in memory.
    pub(crate) is_kept: Vec<bool>,
}

fn kinds(flow: &Flow, is_output: &[bool]) -> Vec<Kind> {
    let mut is_used = is_output.to_vec();
    for id in flow.ids().rev() {
        is_used[id.index()] |= matches!(flow[id].op, Op::Guard(..) | Op::Rule(_) | Op::Input(_));
        if is_used[id.index()] {
            for x in &flow[id].operands {
                is_used[x.index()] = true;
            }
        }
    }
    let mut kinds = Vec::<Kind>::with_capacity(is_used.len());
    for (node, is_used) in flow.nodes.iter().zip(is_used) {
        let is_carried = |x: &Id| kinds[x.index()] == Kind::Carried;
        kinds.push(match node.op {
            _ if !is_used => Kind::Unused,
            Op::Scan { .. } | Op::Pack => Kind::Native,
            Op::Carried => Kind::Carried,
            _ if node.operands.iter().any(is_carried) => Kind::Carried,
            Op::Input(_) | Op::Constant(_) | Op::Data(_) | Op::Result(_) => Kind::Stored,
            Op::Element(_) | Op::Gather(Places::From(_)) | Op::Scatter(_) => Kind::Stored,
            Op::Rule(_) | Op::Pullback | Op::Pushforward(_) => Kind::Rule,
            Op::Dot | Op::SumOfLn1p | Op::TransposedProduct(_) => {
                Kind::Lanes(flow[node.operands[0]].len)
            }
            _ if node.len == 0 => Kind::Native,
            _ => Kind::Lanes(node.len),
        });
    }
    kinds
}

fn is_reduction(op: &Op) -> bool {
    matches!(
        op,
        Op::Dot | Op::SumOfLn1p | Op::TransposedProduct(_) | Op::AddTo(_)
    )
}

pub(crate) fn schedule(flow: &Flow, outputs: &[Id]) -> Schedule {
    let mut is_output = vec![false; flow.nodes.len()];
    outputs.iter().for_each(|x| is_output[x.index()] = true);
    let kinds = kinds(flow, &is_output);
    let kind = |id: Id| kinds[id.index()];
    let used = || {
        flow.ids()
            .filter(|&id| kind(id) != Kind::Unused && flow.producer(id) == id)
    };
    let sources = |id: Id| flow[id].operands.iter().map(|&x| flow.producer(x));
    // 0 where the reader can follow the source at the same time.
    let delay = |source: Id, reader: Id| match (kind(source), kind(reader)) {
        (Kind::Lanes(_), Kind::Lanes(_)) => u32::from(
            is_reduction(&flow[source].op)
                || matches!(flow[reader].op, Op::Gather(_) | Op::Product(_)),
        ),
        (Kind::Lanes(_) | Kind::Rule, _) => 1,
        _ => 0,
    };
    let is_out_of_phase = |id: Id, time: u32| match kind(id) {
        Kind::Native => time % 2,
        Kind::Lanes(_) | Kind::Rule => 1 - time % 2,
        _ => 0,
    };

    let (mut times, mut latest) = (vec![0; kinds.len()], vec![u32::MAX; kinds.len()]);
    for id in used() {
        let time = sources(id)
            .map(|x| times[x.index()] + delay(x, id))
            .max()
            .unwrap_or(0);
        times[id.index()] = time + is_out_of_phase(id, time);
    }
    for id in used().rev() {
        let time = latest[id.index()];
        if time != u32::MAX && kind(id) != Kind::Rule && !is_reduction(&flow[id].op) {
            times[id.index()] = time - is_out_of_phase(id, time);
        }
        sources(id).for_each(|x| {
            latest[x.index()] = latest[x.index()].min(times[id.index()] - delay(x, id))
        });
    }

    let mut order = Vec::from_iter(used().filter(|&id| kind(id) >= Kind::Native));
    sort_by_key(&mut order, |&id| match kind(id) {
        Kind::Native => [times[id.index()], 0, 0],
        Kind::Lanes(len) => [times[id.index()], 1, len as u32],
        _ => [times[id.index()], 2, 0],
    });
    let (mut stages, mut stage_of, mut last_time) = (Vec::new(), vec![usize::MAX; kinds.len()], 0);
    for id in order {
        let is_scan = matches!(flow[id].op, Op::Scan { .. });
        let is_with_last =
            std::mem::replace(&mut last_time, times[id.index()]) == times[id.index()] && !is_scan;
        match (kind(id), stages.last_mut().filter(|_| is_with_last)) {
            (Kind::Native, Some(Stage::Native(chunk))) if chunk.len() < CHUNK => chunk.push(id),
            (Kind::Lanes(len), Some(Stage::Lanes(own, body))) if len == *own => body.push(id),
            (Kind::Native, _) if is_scan => stages.push(Stage::Scan(id)),
            (Kind::Native, _) => stages.push(Stage::Native(vec![id])),
            (Kind::Lanes(len), _) => stages.push(Stage::Lanes(len, vec![id])),
            _ => stages.push(Stage::Rule(id)),
        }
        stage_of[id.index()] = stages.len();
    }

    let mut is_kept = is_output;
    for id in used() {
        sources(id).for_each(|x| is_kept[x.index()] |= stage_of[x.index()] != stage_of[id.index()]);
    }
    Schedule {
        kinds,
        stages,
        is_kept,
    }
}
