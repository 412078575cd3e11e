//! Elementwise formulas. A pullback evaluates the partials anew, which moves less memory than storing them.

use chainrules_broadcast::engine::{Forms, Formula, Function, Fuse, Partial, Route, join_axes};
use chainrules_broadcast::{Broadcastable, Formulas};
use chainrules_core::*;
use ndarray::{Dimension, IxDyn};

use super::apply_on_device;
use crate::kernels::Operand;
use crate::kernels::map::Map;
use crate::kernels::symbol::Symbol;
use crate::raw::Raw;
use crate::{DeviceArray, DeviceReals, OnDevice};

/// A host scalar or a device array, as a value or a cotangent.
#[derive(Clone)]
pub enum Value {
    Scalar(f64),
    Array(Raw),
}

/// The form of a host scalar or a device array.
#[diagnostic::on_unimplemented(
    message = "a value of form `{Self}` cannot be used together with a device array",
    note = "copy it with `to_device` first"
)]
pub trait Beside: Arranged {
    fn value<T: Real>(x: &Self::Ref<T>) -> Value;
    fn typed<T: Real>(value: Value) -> Of<Self, T>;
}

impl Beside for Point {
    fn value<T: Real>(x: &T) -> Value {
        Value::Scalar(x.detach().into())
    }

    fn typed<T: Real>(value: Value) -> T {
        T::from_constant(match value {
            Value::Scalar(x) => x,
            Value::Array(only) => only.read()[0],
        })
    }
}

impl<D: Dimension + 'static> Beside for OnDevice<D> {
    fn value<T: Real>(x: &DeviceArray<T, D>) -> Value {
        Value::Array(x.raw.clone())
    }

    fn typed<T: Real>(value: Value) -> DeviceArray<T, D> {
        let Value::Array(raw) = value else {
            unreachable!("an array's cotangent is an array")
        };
        DeviceArray::new(raw)
    }
}

impl Value {
    fn array(&self) -> Option<&Raw> {
        if let Self::Array(raw) = self {
            Some(raw)
        } else {
            None
        }
    }

    fn shape(&self) -> &[usize] {
        self.array().map_or(&[], Raw::shape)
    }

    fn times(&self, factor: f64) -> Self {
        match self {
            Self::Scalar(x) => Self::Scalar(x.strong_mul(factor)),
            Self::Array(raw) => Self::Array(raw.times(factor)),
        }
    }
}

/// The values and partials of a call's results at one point.
type Evaluate<'f> = &'f dyn Fn(&[Symbol]) -> Vec<(Symbol, Vec<Symbol>)>;

fn listed<const N: usize, const M: usize>(
    f: impl Fn([Symbol; N]) -> [(Symbol, [Symbol; N]); M],
) -> impl Fn(&[Symbol]) -> Vec<(Symbol, Vec<Symbol>)> {
    move |x| {
        f(std::array::from_fn(|i| x[i]))
            .map(|(y, partials)| (y, partials.to_vec()))
            .into()
    }
}

fn one<const N: usize>(
    formula: impl Formula<N>,
    wanted: [bool; N],
) -> impl Fn(&[Symbol]) -> Vec<(Symbol, Vec<Symbol>)> {
    listed(move |x| [formula.evaluate(x, formula.shared(x, wanted))])
}

/// The arguments of one call, of which at least one is an array.
struct Operands {
    values: Vec<Value>,
    tracked: Vec<bool>,
    shape: IxDyn,
}

impl Operands {
    #[track_caller]
    fn new(function: &'static str, values: Vec<Value>, tracked: &[bool]) -> Self {
        let shape = join_axes(function, &Vec::from_iter(values.iter().map(Value::shape)));
        Self {
            values,
            tracked: tracked.to_vec(),
            shape,
        }
    }

    /// A pass over the arguments, and then `more`.
    fn map<'a>(&'a self, more: &[&'a Raw]) -> Map<'a> {
        let (rank, first) = (self.shape.ndim(), self.values.iter().find_map(Value::array));
        let operand = |value: &'a Value| match value {
            Value::Scalar(x) => Operand::Scalar(*x),
            Value::Array(raw) => Operand::of(raw, rank),
        };
        let operands = self
            .values
            .iter()
            .map(operand)
            .chain(more.iter().map(|raw| Operand::of(raw, rank)))
            .collect();
        Map {
            shape: self.shape.slice(),
            operands,
            ..Map::over(first.expect("an argument is an array"), &[])
        }
    }

    #[track_caller]
    fn values(&self, evaluate: Evaluate) -> Vec<Raw> {
        let values = |x: &[Symbol]| evaluate(x).into_iter().map(|result| result.0).collect();
        self.map(&[]).run(|x| (values(x), vec![])).0
    }

    /// For each argument that is `wanted`, the terms that `f` gives for it, summed back to its shape. `f` may
    /// also give a value, whose sum is returned too.
    #[track_caller]
    fn gather(
        &self,
        more: &[&Raw],
        wanted: &[bool],
        f: &dyn Fn(&[Symbol]) -> (Option<Symbol>, Vec<Symbol>),
    ) -> (f64, Vec<Option<Value>>) {
        let of_kind = |is_array: bool| {
            (0..wanted.len())
                .filter(move |&i| wanted[i] && self.values[i].array().is_some() == is_array)
        };
        let (arrays, sums) = self.map(more).run(|x| {
            let (y, terms) = f(x);
            (
                of_kind(true).map(|i| terms[i]).collect(),
                of_kind(false).map(|i| terms[i]).chain(y).collect(),
            )
        });
        let mut shares = vec![None; wanted.len()];
        for (i, array) in of_kind(true).zip(arrays) {
            shares[i] = Some(Value::Array(array.shrunk(self.values[i].shape())));
        }
        of_kind(false)
            .zip(&sums)
            .for_each(|(i, &sum)| shares[i] = Some(Value::Scalar(sum)));
        (sums.last().copied().unwrap_or(0.0), shares)
    }

    /// The sum of the one result, and its gradient.
    #[track_caller]
    fn summed(&self, evaluate: Evaluate) -> (f64, Vec<Option<Value>>) {
        self.gather(&[], &self.tracked, &|x| {
            let (y, partials) = evaluate(x).remove(0);
            (Some(y), partials)
        })
    }

    /// The cotangents. `known` says which partials of a single result are constants, and need no formula.
    fn pull(
        &self,
        evaluate: Evaluate,
        known: &dyn Fn(usize) -> Partial,
        dys: &[&Raw],
    ) -> Vec<Option<Value>> {
        let count = self.values.len();
        let constant = |i: usize| match (known(i), &self.values[i]) {
            (Partial::Constant(slope), Value::Array(raw)) if self.tracked[i] => Some(Value::Array(
                dys[0].clone().shrunk(raw.shape()).times(slope),
            )),
            _ => None,
        };
        let easy = Vec::from_iter((0..count).map(constant));
        let wanted = Vec::from_iter((0..count).map(|i| self.tracked[i] && easy[i].is_none()));
        let used = Vec::from_iter((0..dys.len()).filter(|&m| !dys[m].is_known_zero()));
        if !wanted.contains(&true) || used.is_empty() {
            return easy;
        }
        let (_, others) = self.gather(
            &Vec::from_iter(used.iter().map(|&m| dys[m])),
            &wanted,
            &|x| {
                let results = evaluate(x);
                let term = |i: usize| {
                    used.iter()
                        .zip(&x[count..])
                        .map(|(&m, dy)| dy.chain(results[m].1[i]))
                        .reduce(|a, b| a + b)
                };
                (None, (0..count).filter_map(term).collect())
            },
        );
        easy.into_iter()
            .zip(others)
            .map(|(easy, other)| easy.or(other))
            .collect()
    }
}

fn add<V: Differentiable<Form: Beside>>(sink: Sink<V>, cotangent: Option<Value>) {
    if let Some(cotangent) = cotangent {
        sink.add_value(V::Form::typed::<V::Scalar>(cotangent));
    }
}

/// The dimension that the forms `K`, seen as dense, broadcast to.
type Joined<K> = <<K as Forms>::Joined as Arranged>::Dim;

pub(crate) struct Mapped<F>(F);
pub(crate) struct Summed<F>(F);
pub(crate) struct Unzipped<F, const M: usize>(F);

macro_rules! rules {
    ($Rule:ident $Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        rules!(@ $Rule $Pullback { [$($i),*].len() } ($($A,)*), ($(Dense<<$A::Form as Arranged>::Dim>,)*): $($A $a $da $i),*);
    };
    (@ $Rule:ident $Pullback:ident $N:tt $Args:ty, $Forms:ty: $($A:ident $a:ident $da:ident $i:tt),*) => {
        impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Beside>),*> $Rule<$($A),*> for Mapped<F>
        where
            $Forms: Forms,
        {
            type Output = DeviceArray<T, Joined<$Forms>>;
            type Error = Infallible;

            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                let tracked = [$($a.is_tracked()),*];
                let arguments = Operands::new(F::NAME, vec![$($A::Form::value::<T>(&$a)),*], &tracked);
                let y = arguments.values(&one(self.0, [false; $N])).remove(0);
                Ok((DeviceArray::new(y), move |dy: &Self::Output, $($da: Sink<$A>),*| {
                    let mut cotangents = arguments.pull(&one(self.0, tracked), &|i| self.0.partial(i), &[&dy.raw]);
                    $(add($da, cotangents[$i].take());)*
                }))
            }
        }

        impl<F: Formula<$N>, T: Real, $($A: Differentiable<Scalar = T, Form: Beside>),*> $Rule<$($A),*> for Summed<F> {
            type Output = T;
            type Error = Infallible;

            fn rrule(self, $($a: Input<$A>),*) -> Result<(T, impl $Pullback<T, $($A),*>), Infallible> {
                let tracked = [$($a.is_tracked()),*];
                let (y, gradient) = Operands::new(F::NAME, vec![$($A::Form::value::<T>(&$a)),*], &tracked).summed(&one(self.0, tracked));
                Ok((T::from_constant(y), move |dy: &T, $($da: Sink<$A>),*| {
                    $(add($da, gradient[$i].as_ref().map(|slopes| slopes.times(dy.detach().into())));)*
                }))
            }
        }

        impl<F: Formulas<$N, M>, const M: usize, T: Real, $($A: Differentiable<Scalar = T, Form: Beside>),*> $Rule<$($A),*> for Unzipped<F, M>
        where
            $Forms: Forms,
        {
            type Output = Of<F::Form<OnDevice<Joined<$Forms>>>, T>;
            type Error = Infallible;

            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                let arguments = Operands::new("unzip_broadcast", vec![$($A::Form::value::<T>(&$a)),*], &[$($a.is_tracked()),*]);
                let evaluate = listed(move |x| self.0.at(x));
                let ys = arguments.values(&evaluate);
                let ys = F::tuple::<OnDevice<Joined<$Forms>>, T>(std::array::from_fn(|m| DeviceArray::new(ys[m].clone())));
                Ok((ys, move |dys: &Self::Output, $($da: Sink<$A>),*| {
                    let dys = F::members::<OnDevice<Joined<$Forms>>, T>(dys).map(|dy| &dy.raw);
                    let mut cotangents = arguments.pull(&evaluate, &|_| Partial::Computed, &dys);
                    $(add($da, cotangents[$i].take());)*
                }))
            }
        }

        impl<$($A: Argument<Form: Beside>),*> Fuse<$Args, $N> for DeviceReals
        where
            $Args: Arguments,
            $Forms: Forms,
        {
            type Form = OnDevice<Joined<$Forms>>;

            fn map(arguments: $Args, formula: impl Formula<$N>) -> At<Self::Form, Promoted<$Args>> {
                apply_on_device(Mapped(formula), arguments)
            }

            fn sum(arguments: $Args, formula: impl Formula<$N>) -> Promoted<$Args> {
                apply_on_device(Summed(formula), arguments)
            }

            fn unzip<F: Formulas<$N, M>, const M: usize>(arguments: $Args, formulas: F) -> At<F::Form<Self::Form>, Promoted<$Args>> {
                apply_on_device(Unzipped(formulas), arguments)
            }
        }
    };
}
__for_each_arity!(rules);

impl<R: ScalarRule<N>, Args: Broadcastable<N>, const N: usize> Route<R, Args, N> for DeviceReals {
    type Form = Args::Form;

    fn route(rule: R, arguments: Args) -> At<Args::Form, Args::Scalar> {
        arguments.map_formula(Function(rule))
    }
}
