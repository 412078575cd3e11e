//! The operations that are single instructions, and the rewritings of them that change no bit of a result.

use crate::flow::{Flow, Id, Op};

/// A truth value is 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Basic {
    Copy,
    Neg,
    Abs,
    Sqrt,
    Add,
    Sub,
    Mul,
    Div,
    Copysign,
    /// A product in which 0 wins over ∞ and NaN.
    StrongMul,
    /// c + a · b, which may be rounded once. Only derivatives use this and the next.
    MulAdd,
    /// c − a · b.
    MulSub,
    Less,
    Equal,
    And,
    Or,
    Not,
    Select,
    /// c if a < b, and otherwise d.
    IfLess,
    IfEqual,
}

impl Basic {
    pub(crate) fn gives_truth(self) -> bool {
        matches!(
            self,
            Self::Less | Self::Equal | Self::And | Self::Or | Self::Not
        )
    }

    fn of(self, x: &[f64]) -> f64 {
        match self {
            Self::Copy => x[0],
            Self::Neg => -x[0],
            Self::Abs => x[0].abs(),
            Self::Sqrt => x[0].sqrt(),
            Self::Add => x[0] + x[1],
            Self::Sub => x[0] - x[1],
            Self::Mul | Self::And => x[0] * x[1],
            Self::Div => x[0] / x[1],
            Self::Copysign => x[0].copysign(x[1]),
            Self::StrongMul => chainrules_core::Real::strong_mul(x[0], x[1]),
            Self::MulAdd => x[2] + x[0] * x[1],
            Self::MulSub => x[2] - x[0] * x[1],
            Self::Less => (x[0] < x[1]).into(),
            Self::Equal => (x[0] == x[1]).into(),
            Self::Or => x[0].max(x[1]),
            Self::Not => 1.0 - x[0],
            Self::Select => x[if x[0] == 0.0 { 2 } else { 1 }],
            Self::IfLess => x[if x[0] < x[1] { 2 } else { 3 }],
            Self::IfEqual => x[if x[0] == x[1] { 2 } else { 3 }],
        }
    }
}

impl Flow {
    /// The operands of `x`, if it is this operation.
    pub(crate) fn operands_if(&self, basic: Basic, x: Id) -> Option<&[Id]> {
        matches!(self[x].op, Op::Basic(own) if own == basic).then_some(&self[x].operands)
    }

    /// What `x` is the negative of, if it is a negation.
    pub(crate) fn negated(&self, x: Id) -> Option<Id> {
        self.operands_if(Basic::Neg, x).map(|x| x[0])
    }

    pub(crate) fn gives_truth(&self, x: Id) -> bool {
        matches!(self[x].op, Op::Basic(basic) if basic.gives_truth())
    }

    pub(crate) fn basic(&mut self, basic: Basic, operands: &[Id]) -> Id {
        use Basic::*;
        // With one order of operands, a · b and b · a are one node. A constant comes second.
        if let (Add | Mul | StrongMul | Equal | And | Or, &[a, b]) = (basic, operands)
            && (self.as_constant(a).is_some(), a) > (self.as_constant(b).is_some(), b)
        {
            return self.basic(basic, &[b, a]);
        }
        let a = operands[0];
        let second = operands.get(1).and_then(|&b| self.as_constant(b));
        match (basic, second, self.negated(a)) {
            (Mul | Div | StrongMul | And, Some(1.0), _) | (Or, Some(0.0), _) => return a,
            (Mul | Div, Some(-1.0), _) => return self.basic(Neg, &[a]),
            (Add | Sub, Some(zero @ 0.0), _) if zero.is_sign_negative() == (basic == Add) => {
                return a;
            }
            (And, Some(0.0), _) | (Or, Some(1.0), _) => return operands[1],
            (StrongMul, Some(factor), _) if factor.is_normal() => return self.basic(Mul, operands),
            (Div, Some(divisor), _) if is_power_of_two(divisor) => {
                let recip = self.constant(divisor.recip());
                return self.basic(Mul, &[a, recip]);
            }
            (Equal, Some(1.0), _) if self.gives_truth(a) => return a,
            (Equal, Some(0.0), _) if self.gives_truth(a) => return self.basic(Not, &[a]),
            (Neg, _, Some(x)) => return x,
            (Abs, _, Some(x)) => return self.basic(Abs, &[x]),
            (Less, Some(0.0), Some(x)) => return self.basic(Less, &[operands[1], x]),
            (Mul, _, Some(x)) if self.is_constant(operands[1]) => {
                let factor = self.basic(Neg, &[operands[1]]);
                return self.basic(Mul, &[x, factor]);
            }
            (Add, _, Some(x)) => return self.basic(Sub, &[operands[1], x]),
            (Add, ..) if let Some(x) = self.negated(operands[1]) => {
                return self.basic(Sub, &[a, x]);
            }
            (Not, ..) if let Some(&[x]) = self.operands_if(Not, a) => return x,
            (Select, ..) if let Some(&[x]) = self.operands_if(Not, a) => {
                return self.basic(Select, &[x, operands[2], operands[1]]);
            }
            (Select, ..) if let Some(truth) = self.as_constant(a) => {
                return operands[if truth == 0.0 { 2 } else { 1 }];
            }
            (Select, ..) if operands[1] == operands[2] => return operands[1],
            (Select, ..)
                if let (Op::Basic(relation @ (Less | Equal)), &[x, y]) =
                    (&self[a].op, &self[a].operands[..]) =>
            {
                let choice = if *relation == Less { IfLess } else { IfEqual };
                return self.basic(choice, &[x, y, operands[1], operands[2]]);
            }
            _ => {}
        }
        self.elementwise(Op::Basic(basic), operands, |x| basic.of(x))
    }
}

/// Whether dividing by `x` is the same as multiplying by its reciprocal.
fn is_power_of_two(x: f64) -> bool {
    x.is_normal() && x.recip().is_normal() && x.to_bits() << 12 == 0
}
