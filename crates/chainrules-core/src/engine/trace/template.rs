//! A function of scalars and its partials, as a list of steps. Running a formula on [`Symbol`]s writes one.

use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::sync::Arc;

use super::first;
use crate::engine::{PerScalar, SealedNumber, is, retype};
use crate::{Number, ScalarRule, functions};

/// A function of plain numbers, which a program calls.
#[derive(Clone)]
pub struct Function {
    /// The name of its rule.
    pub name: &'static str,
    /// Whether it is one of the core's, which a compiler may know by its name.
    pub is_builtin: bool,
    /// The number of its results.
    pub results: usize,
    /// It reads the arguments and writes the results.
    pub call: Arc<dyn Fn(&[f64], &mut [f64]) + Send + Sync>,
    /// The same on a column per argument and per result, if it has a form in lanes. An argument that is shorter than the
    /// results is uniform.
    pub in_lanes: Option<Arc<dyn Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync>>,
    /// Functions that share this are the same.
    identity: Option<(TypeId, u64)>,
}

impl Function {
    /// The same function, with this form in lanes.
    pub fn with_lanes(
        self,
        in_lanes: impl Fn(&[&[f64]], &mut [&mut [f64]]) + Send + Sync + 'static,
    ) -> Self {
        Self {
            in_lanes: Some(Arc::new(in_lanes)),
            ..self
        }
    }

    /// `call`, in which anything that it captures is determined by `key`.
    pub fn new<F: Fn(&[f64], &mut [f64]) + Send + Sync + 'static>(
        name: &'static str,
        key: u64,
        results: usize,
        call: F,
    ) -> Self {
        Self {
            name,
            is_builtin: false,
            results,
            call: Arc::new(call),
            in_lanes: None,
            identity: Some((TypeId::of::<F>(), key)),
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (self.identity.is_some() && self.identity == other.identity)
            || Arc::ptr_eq(&self.call, &other.call)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, self.identity).hash(state);
    }
}

/// What a step does. A truth value is 1 or 0.
#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "these are the methods of `Number`")]
pub enum Operator {
    Argument(usize),
    /// The bits of a number.
    Constant(u64),
    Less,
    Equal,
    And,
    Or,
    Not,
    Select,
    Chain,
    /// Its value is the function's first result.
    Call(Function),
    /// A later result of a call.
    Result(usize),
}

/// An operator, and the earlier steps that it takes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step(pub Operator, pub Vec<Symbol>);

/// A function of scalars, or a test of them.
#[derive(Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Template {
    pub name: &'static str,
    pub steps: Vec<Step>,
    pub value: Symbol,
    pub partials: Vec<Symbol>,
    /// The truth values that [`Number::any`] was asked about, and that seldom hold. The steps allow for them.
    pub rare: Vec<Symbol>,
    /// For a test: the bits of the least and the greatest value that passes.
    pub required: Option<[u64; 2]>,
    /// A function in it that a program cannot keep.
    pub(super) unsupported: Option<&'static str>,
}

thread_local! {
    static DRAFT: RefCell<(Template, HashMap<Step, Symbol>)> = RefCell::default();
}

impl Template {
    /// The template of `f`, which gives a value and its partials.
    pub fn new(
        name: &'static str,
        arity: usize,
        f: &dyn Fn(&[Symbol]) -> (Symbol, Vec<Symbol>),
    ) -> Self {
        DRAFT.take();
        let arguments =
            Vec::from_iter((0..arity).map(|i| Symbol::step(Operator::Argument(i), &[])));
        let (value, partials) = f(&arguments);
        Self {
            name,
            value,
            partials,
            ..DRAFT.take().0
        }
    }

    /// The template of a scalar rule.
    pub fn of_rule<R: ScalarRule<N>, const N: usize>(rule: R) -> Self {
        Self::new(R::NAME, N, &|x| {
            let x = first(x);
            let y = Symbol::apply(rule, x);
            (y, rule.partials(x, y).to_vec())
        })
    }

    /// The template of a function whose results are its value and then its partials.
    pub fn opaque(function: &Function) -> Self {
        Self::new(function.name, function.results - 1, &|x| {
            let results = Symbol::call(function.clone(), x);
            (results[0], results[1..].to_vec())
        })
    }

    /// The test that `f` of the arguments is from `low` to `high`.
    pub fn test(
        name: &'static str,
        arity: usize,
        [low, high]: [f64; 2],
        f: &dyn Fn(&[Symbol]) -> Symbol,
    ) -> Self {
        Self {
            required: Some([low.to_bits(), high.to_bits()]),
            ..Self::new(name, arity, &|x| (f(x), Vec::new()))
        }
    }

    /// Whether a program can keep all its functions.
    pub fn is_supported(&self) -> bool {
        self.unsupported.is_none()
    }

    /// The value and the partials at `x`, step by step.
    pub fn evaluate(&self, x: &[f64]) -> (f64, Vec<f64>) {
        let mut results: Vec<Vec<f64>> = Vec::new();
        for Step(operator, operands) in &self.steps {
            let at = Vec::from_iter(operands.iter().map(|operand| results[operand.0][0]));
            let mut result = vec![match operator {
                Operator::Argument(i) => x[*i],
                Operator::Constant(bits) => f64::from_bits(*bits),
                Operator::Less => (at[0] < at[1]).into(),
                Operator::Equal => (at[0] == at[1]).into(),
                Operator::And => at[0] * at[1],
                Operator::Or => at[0].max(at[1]),
                Operator::Not => 1.0 - at[0],
                Operator::Select => at[if at[0] == 0.0 { 2 } else { 1 }],
                Operator::Chain => functions::StrongMul.value([at[0], at[1]]),
                Operator::Call(_) => 0.0,
                Operator::Result(k) => results[operands[0].0][*k],
            }];
            if let Operator::Call(function) = operator {
                result.resize(function.results, 0.0);
                (function.call)(&at, &mut result);
            }
            results.push(result);
        }
        let partials = self.partials.iter().map(|partial| results[partial.0][0]);
        (results[self.value.0][0], partials.collect())
    }

    /// Whether its value is the product of its two arguments.
    pub(super) fn is_product(&self) -> bool {
        matches!(&self.steps[self.value.0], Step(Operator::Call(f), x)
            if f.is_builtin && f.name == "mul" && self.partials.len() == 2 && x[0].0.min(x[1].0) == 0 && x[0].0 + x[1].0 == 1)
    }
}

/// A step of the template that is being written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Symbol(pub usize);

impl Symbol {
    fn step(operator: Operator, operands: &[Self]) -> Self {
        DRAFT.with_borrow_mut(|(template, known)| {
            *known
                .entry(Step(operator, operands.to_vec()))
                .or_insert_with_key(|step| {
                    template.steps.push(step.clone());
                    Self(template.steps.len() - 1)
                })
        })
    }

    /// The results of `function`.
    pub fn call(function: Function, x: &[Self]) -> Vec<Self> {
        let (count, first) = (function.results, Self::step(Operator::Call(function), x));
        let later = (1..count).map(|k| Self::step(Operator::Result(k), &[first]));
        [first].into_iter().chain(later).collect()
    }

    /// By repeated squaring, as `f64::powi` does.
    fn power(self, n: i32) -> Self {
        let (mut power, mut square, mut bits) = (None, self, n.unsigned_abs());
        while bits > 0 {
            if bits & 1 == 1 {
                power = Some(power.map_or(square, |power| power * square));
            }
            (square, bits) = (square * square, bits >> 1);
        }
        let power = power.unwrap_or(self.constant(1.0));
        if n < 0 { power.recip() } else { power }
    }

    fn of_rule<const N: usize>(
        (name, module): (&'static str, &'static str),
        stateless: Option<TypeId>,
        value: Option<Box<dyn Fn([f64; N]) -> f64 + Send + Sync>>,
        x: [Self; N],
    ) -> Self {
        let Some(value) = value else {
            DRAFT.with_borrow_mut(|(template, _)| template.unsupported = Some(name));
            return x[0];
        };
        let function = Function {
            name,
            is_builtin: module.starts_with("chainrules_core::"),
            results: 1,
            call: Arc::new(move |x, y| y[0] = value(first(x))),
            in_lanes: None,
            identity: stateless.map(|id| (id, 0)),
        };
        Self::step(Operator::Call(function), &x)
    }
}

impl SealedNumber for Symbol {}

impl Number for Symbol {
    type Mask = Self;

    fn constant(self, value: f64) -> Self {
        Self::step(Operator::Constant(value.to_bits()), &[])
    }

    #[inline(never)]
    fn apply<const N: usize>(rule: impl ScalarRule<N>, x: [Self; N]) -> Self {
        fn typed<R: ScalarRule<N>, const N: usize>(rule: R, x: [Symbol; N]) -> Symbol {
            if is::<R, functions::Powi>() {
                return x[0].power(retype::<R, functions::Powi>(rule).0);
            }
            let stateless = (size_of::<R>() == 0).then(TypeId::of::<R>);
            Symbol::of_rule((R::NAME, R::MODULE), stateless, rule.compiled_value(), x)
        }
        typed(rule, x)
    }

    fn less(self, other: Self) -> Self {
        Self::step(Operator::Less, &[self, other])
    }

    fn equal(self, other: Self) -> Self {
        Self::step(Operator::Equal, &[self, other])
    }

    fn select(mask: Self, if_true: Self, if_false: Self) -> Self {
        Self::step(Operator::Select, &[mask, if_true, if_false])
    }

    fn any(mask: Self) -> bool {
        DRAFT.with_borrow_mut(|(template, _)| template.rare.push(mask));
        true
    }

    fn chain(self, other: Self) -> Self {
        Self::step(Operator::Chain, &[self, other])
    }

    fn per_scalar<R: PerScalar<N>, const N: usize>(x: [Self; N]) -> [Self; N] {
        let partials = Function::new("partials", 0, N, |x, partials| {
            partials.copy_from_slice(&R::partials_at::<f64>(first(x)));
        });
        first(&Self::call(partials, &x))
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident),*; $($Logic:ident $logic:ident $Operator:ident),*) => {
        $(
            impl $Op for Symbol {
                type Output = Self;

                fn $op(self, other: Self) -> Self {
                    Self::apply(functions::$Op, [self, other])
                }
            }

            impl $Op<f64> for Symbol {
                type Output = Self;

                fn $op(self, other: f64) -> Self {
                    self.$op(self.constant(other))
                }
            }
        )*
        $(impl $Logic for Symbol {
            type Output = Self;

            fn $logic(self, other: Self) -> Self {
                Self::step(Operator::$Operator, &[self, other])
            }
        })*
    };
}
operators!(Add add, Sub sub, Mul mul, Div div; BitAnd bitand And, BitOr bitor Or);

impl Neg for Symbol {
    type Output = Self;

    fn neg(self) -> Self {
        Self::apply(functions::Neg, [self])
    }
}

impl Not for Symbol {
    type Output = Self;

    fn not(self) -> Self {
        Self::step(Operator::Not, &[self])
    }
}
