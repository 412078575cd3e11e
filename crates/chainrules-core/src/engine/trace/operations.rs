//! The words in which an operation describes itself.

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::{Add, Div, Mul, Sub};
use std::sync::Arc;

use super::{Address, Function, LONG, Op, ReplayedCall, Seq, Symbol, Template, with_graph};
use crate::{ScalarRule, functions};

/// A template that the graph has.
#[derive(Clone, Copy, Debug)]
pub struct Known(u32);

/// A number that stands for `x`.
pub fn key(x: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(x)
}

/// The `N` arguments of a function.
///
/// # Panics
/// If there are fewer.
#[inline]
pub fn first<T: Copy, const N: usize>(x: &[T]) -> [T; N] {
    *x.first_chunk().expect("a function gets all its arguments")
}

/// Gives the graph the template that `build` writes.
pub fn template(build: &dyn Fn() -> Template) -> Known {
    keyed(None, build)
}

/// [`template`], where the type `F` and `key` determine what `build` writes, so that it runs only once.
pub fn template_by<F: ?Sized + 'static>(key: u64, build: &dyn Fn() -> Template) -> Known {
    keyed(Some((TypeId::of::<F>(), key)), build)
}

/// [`template`] for a function whose type is `F`.
pub fn template_of<F: 'static>(build: &dyn Fn() -> Template) -> Known {
    keyed((size_of::<F>() == 0).then(|| (TypeId::of::<F>(), 0)), build)
}

fn keyed(key: Option<(TypeId, u64)>, build: &dyn Fn() -> Template) -> Known {
    Known(with_graph(|graph| graph.template(key, build)))
}

/// The template of a scalar rule.
pub fn rule<R: ScalarRule<N>, const N: usize>(rule: R) -> Known {
    template_of::<R>(&|| Template::of_rule(rule))
}

/// The common length of `operands`, of which some may have the length 1.
fn stretched(operands: &[Seq]) -> (usize, Vec<Seq>) {
    let len = operands
        .iter()
        .map(|x| x.len())
        .find(|&len| len != 1)
        .unwrap_or(1);
    let stretch = |&x: &Seq| {
        if x.len() == len {
            x
        } else {
            Seq::repeated(x.at(0), len)
        }
    };
    (len, operands.iter().map(stretch).collect())
}

fn push(op: Op, len: usize, operands: &[Seq]) -> Seq {
    with_graph(|graph| {
        graph.site.step += 1;
        graph.push(op, len, operands)
    })
}

impl Known {
    /// The template on each element.
    pub fn map(self, operands: &[Seq]) -> Seq {
        if operands.iter().all(|x| x.len() == 1) {
            return push(Op::Map(self.0), 1, operands);
        }
        let (len, mut operands) = stretched(operands);
        if len >= LONG {
            return push(Op::Map(self.0), len, &operands);
        }
        with_graph(|graph| {
            graph.site.step += 1;
            let (first, whole) = (Address::of_element(graph.size()), operands.clone());
            for index in 0..len {
                for (operand, &whole) in operands.iter_mut().zip(&whole) {
                    *operand = graph.at(whole, index).into();
                }
                graph.push(Op::Map(self.0), 1, &operands);
            }
            Seq::consecutive(first, len)
        })
    }

    /// The sum of [`map`](Self::map).
    pub fn sum(self, operands: &[Seq]) -> Seq {
        if with_graph(|graph| graph.templates[self.0 as usize].is_product()) {
            let operands = stretched(operands).1;
            operands[0].dot(operands[1])
        } else {
            self.map(operands).sum()
        }
    }

    /// The states of the recurrence that has this step, from `first` on.
    pub fn scan(self, first: Seq, inputs: &[Seq]) -> Seq {
        let (len, inputs) = stretched(inputs);
        if len >= LONG {
            let operands = [&[first], &inputs[..]].concat();
            return Seq::join(&[first, push(Op::Scan(self.0), len, &operands)]);
        }
        let mut states = vec![first];
        for step in 0..len {
            let inputs = inputs.iter().map(|x| x.get(step));
            states.push(self.map(&Vec::from_iter([states[step]].into_iter().chain(inputs))));
        }
        Seq::join(&states)
    }
}

/// Requires that `test` of each element of `operands` holds. It is determined by its type and `key`.
pub fn require(operands: &[Seq], key: u64, test: impl Fn(&[f64]) -> bool + Send + Sync + 'static) {
    require_of(operands, &as_function(key, test));
}

fn require_of(operands: &[Seq], test: &Function) {
    if operands.iter().all(|x| x.is_constant()) {
        return;
    }
    let passes = |x: &[Symbol]| Symbol::call(test.clone(), x)[0];
    template(&|| Template::test("check", operands.len(), [1.0; 2], &passes)).map(operands);
}

pub(super) fn as_function(
    key: u64,
    test: impl Fn(&[f64]) -> bool + Send + Sync + 'static,
) -> Function {
    Function::new("check", key, 1, move |x, passes| passes[0] = test(x).into())
}

pub(super) fn replay(call: ReplayedCall, operands: &[Seq]) -> Seq {
    let (len, call) = (call.signature.len, Arc::new(call));
    let number = with_graph(|graph| {
        graph.calls.push(call);
        graph.calls.len() as u32 - 1
    });
    push(Op::Rule(number), len, operands)
}

impl Seq {
    /// These numbers.
    pub fn data(values: &[f64]) -> Self {
        with_graph(|graph| graph.data(values))
    }

    /// These addresses.
    pub fn of(addresses: &[Address]) -> Self {
        with_graph(|graph| graph.seq(addresses))
    }

    /// The elements of all of `parts`.
    pub fn join(parts: &[Self]) -> Self {
        match parts {
            [only] => *only,
            _ => with_graph(|graph| {
                let addresses =
                    Vec::from_iter(parts.iter().flat_map(|&part| graph.addresses(part)));
                graph.seq(&addresses)
            }),
        }
    }

    /// The address at `index`.
    pub fn at(self, index: usize) -> Address {
        with_graph(|graph| graph.at(self, index))
    }

    /// The element at `index`.
    pub fn get(self, index: usize) -> Self {
        self.at(index).into()
    }

    /// The elements at `indices`.
    pub fn pick(self, indices: impl IntoIterator<Item = usize>) -> Self {
        with_graph(|graph| {
            let addresses = Vec::from_iter(indices.into_iter().map(|index| graph.at(self, index)));
            graph.seq(&addresses)
        })
    }

    /// The columns of the matrix that has these elements, and rows of length `width`.
    pub fn columns(self, width: usize) -> Vec<Self> {
        (0..width)
            .map(|j| self.pick((j..self.len()).step_by(width)))
            .collect()
    }

    /// The inverse of [`columns`](Self::columns).
    pub fn of_columns(columns: &[Self]) -> Self {
        let (rows, columns) = stretched(columns);
        with_graph(|graph| {
            let element = |k: usize| graph.at(columns[k % columns.len()], k / columns.len());
            let addresses = Vec::from_iter((0..rows * columns.len()).map(element));
            graph.seq(&addresses)
        })
    }

    /// Whether no element depends on the input.
    pub fn is_constant(self) -> bool {
        with_graph(|graph| graph.addresses(self).all(Address::is_constant))
    }

    /// A scalar function of each element.
    pub fn apply(self, function: impl ScalarRule<1>) -> Self {
        rule(function).map(&[self])
    }

    /// The same values, with no derivative.
    pub fn frozen(self) -> Self {
        struct Frozen;
        let identity = || {
            Template::new("ignore_derivatives", 1, &|x| {
                (x[0], vec![crate::Number::constant(x[0], 0.0)])
            })
        };
        template_of::<Frozen>(&identity).map(&[self])
    }

    /// The sum of the elements.
    pub fn sum(self) -> Self {
        if self.len() >= LONG {
            let ones = Self::repeated(Self::from(1.0).at(0), self.len());
            return push(Op::Sum, 1, &[self, ones]);
        }
        (0..self.len())
            .map(|i| self.get(i))
            .reduce(Add::add)
            .unwrap_or_else(|| 0.0.into())
    }

    /// The sum of the products with the elements of `other`.
    pub fn dot(self, other: Self) -> Self {
        match (self.len() >= LONG).then(|| [self, other].map(Self::is_constant)) {
            Some([_, true]) => push(Op::Sum, 1, &[self, other]),
            Some([true, _]) => push(Op::Sum, 1, &[other, self]),
            _ => (self * other).sum(),
        }
    }

    /// `len` sums, to one of which each element is added.
    pub fn scatter(self, places: &[usize], len: usize) -> Self {
        if self.len() >= LONG {
            let places = Self::data(&Vec::from_iter(places.iter().map(|&place| place as f64)));
            return push(Op::Scatter, len, &[self, places]);
        }
        let mut sums = vec![None; len];
        for (index, &place) in places.iter().enumerate() {
            sums[place] = Some(sums[place].map_or(self.get(index), |sum| sum + self.get(index)));
        }
        let zero = Self::from(0.0);
        Self::join(&Vec::from_iter(
            sums.into_iter().map(|sum| sum.unwrap_or(zero)),
        ))
    }

    /// The product of the constant matrix that has these elements, row by row, and a vector.
    pub fn times_vector(self, rows: usize, vector: Self) -> Self {
        match self.is_empty() {
            true => Self::repeated(Self::from(0.0).at(0), rows),
            false => push(Op::Product, rows, &[self, vector]),
        }
    }

    /// Requires that each element is from `low` to `high`.
    pub fn require_within(self, low: f64, high: f64) {
        template(&|| Template::test("check", 1, [low, high], &|x| x[0])).map(&[self]);
    }

    /// Requires that `test` of each run of `width` elements is 1.
    pub(super) fn require_rows(self, width: usize, test: Function) {
        if width <= LONG {
            return require_of(&self.columns(width), &test);
        }
        replay(ReplayedCall::test(test, width), &[self]);
    }
}

impl From<f64> for Seq {
    fn from(value: f64) -> Self {
        Self::data(&[value])
    }
}

macro_rules! operators {
    ($($Op:ident $op:ident),*) => {$(
        impl<B: Into<Self>> $Op<B> for Seq {
            type Output = Self;

            fn $op(self, other: B) -> Self {
                rule(functions::$Op).map(&[self, other.into()])
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
