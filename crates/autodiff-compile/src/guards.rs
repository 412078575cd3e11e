//! Writing guards, and leaving out those that can never be the only test to fail.

use rustc_hash::FxHashMap;

use crate::basic::Basic::*;
use crate::flow::{Flow, Id, Op, Purpose};
use crate::kernels::Kernel;

/// The least and the greatest number that passes. NaN never does.
type Range = [f64; 2];

pub(crate) const NUMBERS: Range = [f64::NEG_INFINITY, f64::INFINITY];
const FINITE: Range = [f64::MIN, f64::MAX];

fn intersection(a: Range, b: Range) -> Range {
    [a[0].max(b[0]), a[1].min(b[1])]
}

fn is_within(inner: Range, outer: Range) -> bool {
    outer[0] <= inner[0] && inner[1] <= outer[1]
}

impl Flow {
    /// Ends a run unless each element of `x` is from `low` to `high`.
    pub(crate) fn guard(&mut self, x: Id, [low, high]: Range, purpose: Purpose) {
        let passes = |index| (low..=high).contains(&self.constant_at(x, index));
        if self.is_constant(x) && (0..self[x].len.max(1)).all(passes) {
            return;
        }
        match (&self[x].op, &self[x].operands[..]) {
            (Op::Basic(Not), &[x]) if low == high => self.guard(x, [1.0 - low; 2], purpose),
            (Op::Basic(Neg), &[x]) => self.guard(x, [-high, -low], purpose),
            (Op::Basic(Abs), &[x]) if low <= 0.0 => self.guard(x, [-high, high], purpose),
            _ => {
                let guard = Op::Guard([low, high].map(f64::to_bits), purpose);
                self.add(guard, &[x], self[x].len);
            }
        }
    }

    /// Ends a run if `truth` holds anywhere. It may also end one in which a NaN is compared.
    pub(crate) fn rule_out(&mut self, truth: Id, purpose: Purpose) {
        let (Op::Basic(basic), &[a, b]) = (&self[truth].op, &self[truth].operands[..]) else {
            return self.guard(truth, [0.0; 2], purpose);
        };
        let (x, range) = match (*basic, self.as_constant(a), self.as_constant(b)) {
            (Or, ..) => {
                self.rule_out(a, purpose);
                return self.rule_out(b, purpose);
            }
            (Equal, _, Some(f64::INFINITY)) => (a, [NUMBERS[0], f64::MAX]),
            (Equal, _, Some(f64::NEG_INFINITY)) => (a, [f64::MIN, NUMBERS[1]]),
            (Less, _, Some(low)) => (a, [low, NUMBERS[1]]),
            (Less, Some(high), _) => (b, [NUMBERS[0], high]),
            _ => (truth, [0.0; 2]),
        };
        self.guard(x, range, purpose);
    }

    /// Merges the guards on each node, and drops them where what they refuse would spoil an output or fail a later guard.
    /// Nothing may be added afterwards.
    pub(crate) fn prune_guards(&mut self, outputs: [Id; 2]) {
        let mut guards = FxHashMap::<Id, Vec<(Id, Range, Purpose)>>::default();
        for id in self.ids() {
            if let Op::Guard(bounds, purpose @ (Purpose::Check | Purpose::Rare(_))) = self[id].op {
                let guard = (id, bounds.map(f64::from_bits), purpose);
                guards.entry(self[id].operands[0]).or_default().push(guard);
            }
        }
        // Where each node is in a run that succeeds, and whether a function that relies on valid arguments reads it.
        let mut ranges = vec![None; self.nodes.len()];
        let mut is_relied_on = vec![false; self.nodes.len()];
        outputs
            .iter()
            .for_each(|output| ranges[output.index()] = Some(FINITE));
        let narrow = |known: &mut Option<Range>, range| {
            *known = Some(intersection(known.unwrap_or(NUMBERS), range))
        };
        let mut dropped = Vec::new();
        for id in self.ids().rev() {
            let implied = ranges[id.index()].filter(|_| !is_relied_on[id.index()]);
            let mut merged: Option<(Id, Range, Purpose)> = None;
            for &(guard, range, purpose) in guards.get(&id).into_iter().flatten() {
                match &mut merged {
                    _ if implied.is_some_and(|implied| is_within(implied, range)) => {
                        dropped.push(guard)
                    }
                    None => merged = Some((guard, range, purpose)),
                    Some((_, common, blamed)) => {
                        *common = intersection(*common, range);
                        if purpose != Purpose::Check {
                            *blamed = purpose;
                        }
                        dropped.push(guard);
                    }
                }
            }
            if let Some((guard, range, purpose)) = merged {
                self.nodes[guard.index()].op = Op::Guard(range.map(f64::to_bits), purpose);
                narrow(&mut ranges[id.index()], range);
            }
            let node = &self[id];
            let relies = is_relied_on[id.index()]
                || matches!(node.op, Op::Call(_) | Op::Rule(_) | Op::Pushforward(_));
            for (position, x) in node.operands.iter().enumerate() {
                is_relied_on[x.index()] |= relies;
                if let Some(range) =
                    ranges[id.index()].and_then(|range| operand_range(&node.op, position, range))
                {
                    narrow(&mut ranges[x.index()], range);
                }
            }
        }
        for guard in dropped {
            let node = &mut self.nodes[guard.index()];
            (node.op, node.operands) = (Op::Constant(0), Default::default());
        }
    }
}

/// Where all elements of an operand are, if all those of the result are in `result`.
fn operand_range(op: &Op, position: usize, result: Range) -> Option<Range> {
    let is_finite = is_within(result, FINITE);
    let alike = if is_finite { FINITE } else { NUMBERS };
    match op {
        Op::Basic(Div) if position == 1 => Some(NUMBERS),
        Op::Basic(Copy | Neg | Abs | Add | Sub | Mul | Div | MulAdd | MulSub) => Some(alike),
        Op::Dot | Op::Pack | Op::AddTo(_) | Op::Scatter(_) => Some(alike),
        Op::Basic(Sqrt) => Some([0.0, alike[1]]),
        Op::Kernel(Kernel::Ln) if is_finite => Some([0.0_f64.next_up(), f64::MAX]),
        Op::Kernel(Kernel::Ln1p) => Some(alike),
        Op::Kernel(Kernel::Ln | Kernel::Exp | Kernel::Decay | Kernel::Ln1pOfFraction)
        | Op::SumOfLn1p => Some(NUMBERS),
        _ => None,
    }
}
