//! The arithmetic of derivatives, which unlike that of values may be regrouped: scalar factors and signs move out of
//! products and sums in lanes, and a product joins the addition that follows it.

use crate::basic::Basic::*;
use crate::expand::Expansion;
use crate::flow::Id;

impl Expansion<'_> {
    /// The factors of `x`, if it is a product that only derivatives need.
    fn factors(&self, x: Id) -> Option<[Id; 2]> {
        self.flow
            .operands_if(Mul, x)
            .filter(|_| x >= self.first_derivative)?
            .try_into()
            .ok()
    }

    /// `x` as a scalar factor and the rest. The factor of a scalar is ±1.
    pub(crate) fn factored(&mut self, x: Id) -> (Id, Id) {
        if let Some(negated) = self.flow.negated(x) {
            let (factor, rest) = self.factored(negated);
            return (self.flow.basic(Neg, &[factor]), rest);
        }
        let factors = self.factors(x).filter(|_| !self.care.zeros);
        match factors.map(|pair| (pair, pair.map(|x| self.flow[x].len > 0))) {
            Some(([factor, rest], [false, true]) | ([rest, factor], [true, false])) => {
                (factor, rest)
            }
            _ => (self.flow.constant(1.0), x),
        }
    }

    pub(crate) fn times(&mut self, a: Id, b: Id) -> Id {
        let ((factor_a, a), (factor_b, b)) = (self.factored(a), self.factored(b));
        let factor = self.flow.basic(Mul, &[factor_a, factor_b]);
        let (factor, rest) = match (self.flow[a].len, self.flow[b].len) {
            (0, 1..) => (self.flow.basic(Mul, &[factor, a]), b),
            (1.., 0) => (self.flow.basic(Mul, &[factor, b]), a),
            _ => (factor, self.flow.basic(Mul, &[a, b])),
        };
        self.flow.basic(Mul, &[rest, factor])
    }

    /// A product of the chain rule.
    pub(crate) fn chain(&mut self, a: Id, b: Id) -> Id {
        match [a, b].into_iter().find(|&x| self.is_zero(x)) {
            Some(zero) => zero,
            None if self.care.zeros => self.flow.basic(StrongMul, &[a, b]),
            None => self.times(a, b),
        }
    }

    pub(crate) fn is_zero(&self, x: Id) -> bool {
        self.flow.as_constant(x) == Some(0.0)
    }

    pub(crate) fn plus(&mut self, a: Id, b: Id) -> Id {
        for (total, term) in [(a, b), (b, a)] {
            if self.is_zero(term) {
                return total;
            }
        }
        // The two halves of the slope of x · x.
        if a == b {
            let two = self.flow.constant(2.0);
            return self.times(a, two);
        }
        for (total, term) in [(a, b), (b, a)] {
            let negated = self.flow.negated(term);
            let product = negated.unwrap_or(term);
            if let Some([x, y]) = self.factors(product)
                && self.flow[product].len >= self.flow[total].len
            {
                let fused = if negated.is_some() { MulSub } else { MulAdd };
                return self.flow.basic(fused, &[x, y, total]);
            }
        }
        self.flow.basic(Add, &[a, b])
    }

    /// The sum of the `len` elements of `x`.
    pub(crate) fn total(&mut self, x: Id, len: usize) -> Id {
        let (factor, rest) = self.factored(x);
        let [a, b] = self
            .factors(rest)
            .unwrap_or([rest, self.flow.constant(1.0)]);
        let total = self.flow.dot(a, b, len);
        self.times(total, factor)
    }

    /// A built-in function within a partial derivative, if there is a cheaper way than as written.
    pub(crate) fn regrouped(&mut self, name: &str, x: &[Id]) -> Option<Id> {
        match (name, x) {
            ("mul", &[a, b]) => Some(self.times(a, b)),
            // All partials with one divisor share a division.
            ("div" | "recip", &[.., b]) => {
                // Adding 0 only settles the sign of an infinite slope, and that is left to the tape.
                let b = match self.flow.operands_if(Add, b) {
                    Some(&[b, term]) if self.is_zero(term) => b,
                    _ => b,
                };
                let recip = self.recip(b);
                Some(if name == "div" {
                    self.times(x[0], recip)
                } else {
                    recip
                })
            }
            _ => None,
        }
    }
}
