//! Turning a long chain of additions, such as `lp += …` in a loop, into one sum whose terms do not wait for each other.

use chainrules_core::engine::trace::{Address, Op, Operator, Step, Template};

use super::Items;

/// A chain of this many additions is a sum. Shorter ones keep their order.
const LONG_CHAIN: u32 = 12;

#[derive(Clone, Copy, PartialEq)]
enum Arithmetic {
    Add,
    Sub,
    Mul,
    Other,
}

fn arithmetic(template: &Template) -> Arithmetic {
    match &template.steps[template.value.0] {
        Step(Operator::Call(function), operands)
            if function.is_builtin
                && function.name == template.name
                && operands.iter().map(|x| x.0).eq(0..2) =>
        {
            match function.name {
                "add" => Arithmetic::Add,
                "sub" => Arithmetic::Sub,
                "mul" => Arithmetic::Mul,
                _ => Arithmetic::Other,
            }
        }
        _ => Arithmetic::Other,
    }
}

struct Chains {
    kinds: Vec<Arithmetic>,
    uses: Vec<u32>,
}

impl Chains {
    /// The kind and the operands of a scalar addition, subtraction or product.
    fn open(&self, items: &Items, item: usize) -> Option<(Arithmetic, [Address; 2])> {
        let Op::Map(template) = items.items[item].op else {
            return None;
        };
        let (kind, mut operands) = (self.kinds[template as usize], items.scalar_operands(item));
        (kind != Arithmetic::Other && items.is_scalar(item))
            .then_some((kind, [operands.next()?, operands.next()?]))
    }

    /// The item of `address`, if only one operand reads it.
    fn private(&self, items: &Items, address: Address) -> Option<usize> {
        items.owner(address).filter(|&item| self.uses[item] == 1)
    }
}

pub(super) fn flatten(items: &mut Items) {
    let kinds = Vec::from_iter(items.graph.templates.iter().map(|x| arithmetic(x)));
    let mut uses = vec![0; items.items.len()];
    let operands = items.live().flat_map(|item| items.operands(item));
    for &seq in operands.chain([&items.result]) {
        items.for_each_source(seq, |source, _| uses[source] += 1);
    }
    let chains = Chains { kinds, uses };

    // The length of the chain that ends at each item, and which operand it comes through.
    let mut links = vec![(0, 0); items.items.len()];
    for item in items.live() {
        if let Some((kind @ (Arithmetic::Add | Arithmetic::Sub), operands)) =
            chains.open(items, item)
        {
            let [left, right] =
                operands.map(|x| chains.private(items, x).map_or(0, |source| links[source].0));
            links[item] = if right > left && kind == Arithmetic::Add {
                (right + 1, 1)
            } else {
                (left + 1, 0)
            };
        }
    }

    let mut sum_classes = vec![None; items.classes];
    for end in (0..items.items.len()).rev() {
        if !items.items[end].is_live || links[end].0 < LONG_CHAIN {
            continue;
        }
        let (mut terms, mut item) = (Vec::new(), end);
        while let Some((kind, operands)) = chains.open(items, item) {
            let (length, through) = links[item];
            let sign = if kind == Arithmetic::Sub { -1.0 } else { 1.0 };
            terms.push((operands[1 - through], sign));
            items.items[item].is_live = item == end;
            match items.owner(operands[through]).filter(|_| length > 1) {
                Some(earlier) => item = earlier,
                None => {
                    terms.push((operands[through], 1.0));
                    break;
                }
            }
        }
        terms.reverse();
        terms
            .iter_mut()
            .for_each(|term| absorb_weight(items, &chains, term));
        let (terms, weights): (Vec<_>, Vec<_>) = terms.into_iter().unzip();
        let start = items.operands.len() as u32;
        items
            .operands
            .extend([items.graph.seq(&terms), items.graph.data(&weights)]);
        let sum = &mut items.items[end];
        (sum.op, sum.operands) = (Op::Sum, start..start + 2);
        sum.class = *sum_classes[sum.class as usize].get_or_insert_with(|| {
            items.classes += 1;
            items.classes as u32 - 1
        });
    }
}

/// Takes a constant factor out of a term, so that the sums of a loop can turn out to be a matrix times a vector.
fn absorb_weight(items: &mut Items, chains: &Chains, (term, weight): &mut (Address, f64)) {
    if let Some(item) = chains.private(items, *term)
        && let Some((Arithmetic::Mul, [a, b])) = chains.open(items, item)
        && let Some((factor, rest)) = items
            .constant(a)
            .zip(Some(b))
            .or(items.constant(b).zip(Some(a)))
    {
        (*term, *weight, items.items[item].is_live) = (rest, *weight * factor, false);
    }
}
