//! Writing templates out as operations on scalars and in lanes.

use chainrules_core::engine::trace::{Function, Operator, Step, Symbol, Template};
use rustc_hash::FxHashSet;

use crate::basic::Basic::{self, *};
use crate::flow::{Flow, Id, Op, Purpose};
use crate::guards::NUMBERS;
use crate::kernels::Kernel;

/// The cases that a program provides for. It leaves the others to the tape, and is faster for that.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Care {
    /// The formulas that keep their rare cases.
    pub(crate) rare: Vec<&'static str>,
    /// Whether 0 wins over ∞ and NaN in the chain rule.
    pub(crate) zeros: bool,
}

/// A graph with no templates in it, as it is written.
pub(crate) struct Expansion<'a> {
    pub(crate) flow: Flow,
    pub(crate) care: &'a Care,
    /// The nodes from this one on serve derivatives alone, so their products may be regrouped.
    pub(crate) first_derivative: Id,
    /// Truth values that a guard has ruled out.
    untrue: FxHashSet<Id>,
    /// Whether the operations that are being written run step by step, where they can have no guards.
    pub(crate) is_in_scan: bool,
}

/// A template at its operands.
pub(crate) struct Instance<'a> {
    template: &'a Template,
    steps: Vec<Option<Id>>,
}

impl<'a> Expansion<'a> {
    pub(crate) fn new(care: &'a Care) -> Self {
        Self {
            flow: Flow::new(),
            care,
            first_derivative: Id(u32::MAX),
            untrue: FxHashSet::default(),
            is_in_scan: false,
        }
    }

    /// The value of `template` at `operands`, from which its partials can be had.
    pub(crate) fn instance<'t>(
        &mut self,
        template: &'t Template,
        operands: &[Id],
    ) -> (Id, Instance<'t>) {
        let mut instance = Instance {
            template,
            steps: vec![None; template.steps.len()],
        };
        operands
            .iter()
            .zip(&mut instance.steps)
            .for_each(|(&operand, step)| *step = Some(operand));
        let value = self.step(&mut instance, template.value, false);
        if let Some(bounds) = template.required {
            let purpose = match template.name {
                "comparison" => Purpose::Branch,
                _ => Purpose::Check,
            };
            self.flow.guard(value, bounds.map(f64::from_bits), purpose);
        }
        (value, instance)
    }

    pub(crate) fn partial(&mut self, instance: &mut Instance, argument: usize) -> Id {
        self.step(instance, instance.template.partials[argument], true)
    }

    fn leaves_out_rare_cases(&self, formula: &'static str) -> bool {
        !self.is_in_scan && !self.care.rare.contains(&formula)
    }

    /// Steps are written when they are first needed, each after its operands.
    fn step(&mut self, instance: &mut Instance, symbol: Symbol, is_partial: bool) -> Id {
        let (template, mut pending) = (instance.template, vec![symbol]);
        while let Some(&next) = pending.last() {
            let Step(operator, operands) = &template.steps[next.0];
            if instance.steps[next.0].is_some() {
                pending.pop();
            } else if let Some(x) = operands
                .iter()
                .map(|x| instance.steps[x.0])
                .collect::<Option<Vec<_>>>()
            {
                let mut node = match *operator {
                    Operator::Result(k) => {
                        let Step(Operator::Call(function), arguments) =
                            &template.steps[operands[0].0]
                        else {
                            unreachable!("a result is that of a call")
                        };
                        let arguments = arguments.iter().flat_map(|x| instance.steps[x.0]);
                        self.opaque(function, &Vec::from_iter(arguments), k)
                    }
                    _ => self.operator(operator, &x, is_partial),
                };
                if template.rare.contains(&next)
                    && !self.flow.is_constant(node)
                    && self.leaves_out_rare_cases(template.name)
                {
                    self.flow.rule_out(node, Purpose::Rare(template.name));
                    self.untrue.insert(node);
                }
                if self.untrue.contains(&node) {
                    node = self.flow.constant(0.0);
                }
                instance.steps[next.0] = Some(node);
            } else {
                let missing = operands.iter().filter(|x| instance.steps[x.0].is_none());
                pending.extend(missing.rev());
            }
        }
        instance.steps[symbol.0].expect("the step was written")
    }

    fn operator(&mut self, operator: &Operator, x: &[Id], is_partial: bool) -> Id {
        let basic = match operator {
            Operator::Argument(_) | Operator::Result(_) => unreachable!("the caller writes these"),
            Operator::Constant(bits) => return self.flow.constant(f64::from_bits(*bits)),
            Operator::Chain => return self.chain(x[0], x[1]),
            Operator::Call(function) if function.is_builtin => {
                let regrouped = (is_partial && !self.care.zeros)
                    .then(|| self.regrouped(function.name, x))
                    .flatten();
                return regrouped
                    .or_else(|| self.builtin(function.name, x))
                    .unwrap_or_else(|| self.opaque(function, x, 0));
            }
            Operator::Call(function) => return self.opaque(function, x, 0),
            Operator::Less => Less,
            Operator::Equal => Equal,
            Operator::And => And,
            Operator::Or => Or,
            Operator::Not => Not,
            Operator::Select => Select,
        };
        self.flow.basic(basic, x)
    }

    /// The result of this number of a function that is called for each element.
    fn opaque(&mut self, function: &Function, x: &[Id], result: usize) -> Id {
        let mut results = vec![0.0; function.results];
        let value = self
            .flow
            .elementwise(Op::Call(function.clone()), x, |point| {
                (function.call)(point, &mut results);
                results[result]
            });
        match result == 0 || self.flow.is_constant(value) {
            true => value,
            false => self
                .flow
                .add(Op::Result(result), &[value], self.flow[value].len),
        }
    }

    fn kernel(&mut self, kernel: Kernel, x: Id) -> Id {
        self.flow
            .elementwise(Op::Kernel(kernel), &[x], |x| kernel.on_scalar()(x[0]))
    }

    /// `basic` of `x` and a number.
    fn with(&mut self, basic: Basic, x: Id, number: f64) -> Id {
        let number = self.flow.constant(number);
        self.flow.basic(basic, &[x, number])
    }

    pub(crate) fn recip(&mut self, x: Id) -> Id {
        let one = self.flow.constant(1.0);
        self.flow.basic(Div, &[one, x])
    }

    /// e = e^−|x|, and 1/(1 + e).
    fn decay(&mut self, x: Id) -> (Id, Id) {
        let x = self.flow.negated(x).unwrap_or(x);
        let e = if self.flow[x].len > 0 {
            self.kernel(Kernel::Decay, x)
        } else {
            let size = self.flow.basic(Abs, &[x]);
            let exponent = self.flow.basic(Neg, &[size]);
            self.kernel(Kernel::Exp, exponent)
        };
        let total = self.with(Add, e, 1.0);
        (e, self.recip(total))
    }

    /// ln(1 + e^−|x|).
    fn ln_1p_of_decay(&mut self, x: Id) -> Id {
        let (e, share) = self.decay(x);
        if self.flow[x].len > 0 {
            return self.kernel(Kernel::Ln1pOfFraction, e);
        }
        // As the kernel has it, but with the division that the slopes need anyway.
        let rounded = self.with(Add, e, 1.0);
        let kept = self.with(Sub, rounded, 1.0);
        let lost = self.flow.basic(Sub, &[e, kept]);
        let terms = [
            self.kernel(Kernel::Ln, rounded),
            self.flow.basic(Mul, &[lost, share]),
        ];
        self.flow.basic(Add, &terms)
    }

    /// A built-in function in terms of others, unless it has to be called.
    fn builtin(&mut self, name: &str, x: &[Id]) -> Option<Id> {
        let [zero, one] = [0.0, 1.0].map(|number| self.flow.constant(number));
        let (a, b) = (x[0], x[x.len() - 1]);
        let (basic, operands) = match name {
            "add" => (Add, vec![a, b]),
            "sub" => (Sub, vec![a, b]),
            "mul" => (Mul, vec![a, b]),
            "div" => (Div, vec![a, b]),
            "recip" => (Div, vec![one, a]),
            "neg" => (Neg, vec![a]),
            "abs" => (Abs, vec![a]),
            "sqrt" => (Sqrt, vec![a]),
            "copysign" => (Copysign, vec![a, b]),
            "strong_mul" => (StrongMul, vec![a, b]),
            "signum" => {
                let is_number = self.flow.basic(Equal, &[a, a]);
                let sign = self.flow.basic(Copysign, &[one, a]);
                (Select, vec![is_number, sign, a])
            }
            "max" | "min" => {
                let pair = if name == "max" { [a, b] } else { [b, a] };
                let loses = self.flow.basic(Less, &pair);
                let is_number = self.flow.basic(Equal, &[a, a]);
                let winner = self.flow.basic(Select, &[loses, b, a]);
                (Select, vec![is_number, winner, b])
            }
            "strong_div" => {
                let is_zero = self.with(Equal, a, 0.0);
                (Select, vec![is_zero, zero, self.flow.basic(Div, &[a, b])])
            }
            "xlogy" => {
                let tests = [self.with(Equal, a, 0.0), self.flow.basic(Equal, &[b, b])];
                let factors = [a, self.kernel(Kernel::Ln, b)];
                let is_zero = self.flow.basic(And, &tests);
                (Select, vec![is_zero, zero, self.flow.basic(Mul, &factors)])
            }
            "softplus" => {
                let is_negative = self.with(Less, a, 0.0);
                let ramp = self.flow.basic(Select, &[is_negative, zero, a]);
                (Add, vec![ramp, self.ln_1p_of_decay(a)])
            }
            "logistic" => {
                let (is_negative, (e, share)) = (self.with(Less, a, 0.0), self.decay(a));
                let numerator = self.flow.basic(Select, &[is_negative, e, one]);
                (Mul, vec![numerator, share])
            }
            "logistic_slope" => {
                let (e, share) = self.decay(a);
                (Mul, vec![self.flow.basic(Mul, &[e, share]), share])
            }
            "logaddexp" => return Some(self.logaddexp(a, b)),
            _ => return Some(self.kernel(Kernel::named(name)?, a)),
        };
        Some(self.flow.basic(basic, &operands))
    }

    /// It has the difference that its slopes have, so that they share one exponential.
    fn logaddexp(&mut self, a: Id, b: Id) -> Id {
        let (zero, size) = (self.flow.constant(0.0), self.flow.basic(Abs, &[a]));
        let tests = [
            self.flow.basic(Equal, &[a, b]),
            self.with(Equal, size, f64::INFINITY),
        ];
        let are_one_infinity = self.flow.basic(And, &tests);
        let mut lead = self.flow.basic(Sub, &[a, b]);
        let is_rare = self.leaves_out_rare_cases("logaddexp") && !self.flow.is_constant(lead);
        if is_rare {
            self.flow.guard(lead, NUMBERS, Purpose::Rare("logaddexp"));
        } else {
            lead = self.flow.basic(Select, &[are_one_infinity, zero, lead]);
        }
        let is_behind = self.with(Less, lead, 0.0);
        // With a NaN the other term is NaN too.
        let terms = [
            self.flow.basic(Select, &[is_behind, b, a]),
            self.ln_1p_of_decay(lead),
        ];
        let y = self.flow.basic(Add, &terms);
        if is_rare {
            let is_empty = self.with(Equal, y, f64::NEG_INFINITY);
            self.untrue.extend(
                [are_one_infinity, is_empty]
                    .into_iter()
                    .filter(|&x| !self.flow.is_constant(x)),
            );
        }
        y
    }
}
