//! From the arguments of an operation to their elements in the trace.

use std::any::Any;
use std::panic::Location;
use std::rc::Rc;

use ndarray::{ArrayViewD, Dimension};
use num_traits::Zero;

use super::operations::as_function;
use super::{
    Address, Cause, LONG, Seq, Symbol, Template, begin, is_on, stop, template_by, with_graph,
};
use crate::engine::{Held, Level, Operand, Plain, borrow};
use crate::{Argument, Arranged, Differentiable, Form, Input, Number, Real, Tangent};

/// The elements of a value: those of a tracked one, or else its scalars as constants.
#[inline(never)]
fn elements_of<K: Form, T: Real>(tracked: Option<Seq>, value: &K::Ref<T>) -> Seq {
    tracked.unwrap_or_else(|| {
        Seq::data(&Vec::from_iter(
            K::elements::<T>(value).iter().map(|x| x.plain()),
        ))
    })
}

impl<K: Form, S: Real> Operand<'_, K, S> {
    fn tracked_elements(&self) -> Option<Seq> {
        self.link.as_ref().map(|link| S::traced_elements::<K>(link))
    }

    /// Its elements in the trace, which is on.
    pub fn elements(&self) -> Seq {
        elements_of::<K, S::Inner>(self.tracked_elements(), &self.value)
    }

    pub(crate) fn described(&self) -> Described<'_, K::Of<S::Inner>> {
        Described {
            input: self.input(),
            tracked: self.tracked_elements(),
        }
    }

    /// Whether a trace is on, and follows this value.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_traced(&self) -> bool {
        S::TRACES && self.link.is_some() && is_on()
    }
}

/// An argument of a rule that describes itself.
pub struct Described<'a, V: Differentiable> {
    /// The argument as the rule gets it. A description may depend on its shape, and on its values if it is constant.
    pub input: Input<'a, V>,
    tracked: Option<Seq>,
}

impl<V: Differentiable> Described<'_, V> {
    /// `value` as a constant argument.
    pub fn constant(value: &Tangent<V>) -> Input<'_, V> {
        Input {
            view: V::Form::view(borrow::<V::Form, V::Scalar>(value)),
            shared: None,
            tracked: false,
        }
    }

    /// Its elements.
    pub fn elements(&self) -> Seq {
        elements_of::<V::Form, V::Scalar>(self.tracked, &self.input)
    }

    /// Its elements with its shape.
    #[inline(never)]
    pub fn traced(&self) -> Traced
    where
        V::Form: Arranged,
    {
        Traced {
            elements: self.elements(),
            shape: V::Form::dim::<V::Scalar>(&self.input).slice().to_vec(),
        }
    }

    /// The value with a label for each scalar. A rule that only moves elements says where they go by moving those.
    #[inline(never)]
    pub fn labelled(&self) -> Rc<Tangent<V>> {
        let elements = self.elements();
        // Comparing nested shapes would cost their whole size, but a tracked value stays where it is.
        let place = if V::Form::IS_NESTED {
            std::ptr::from_ref(&*self.input).addr()
        } else {
            0
        };
        let key = (elements, place);
        let fits = |known: &Rc<dyn Any>| {
            let known = known.clone().downcast::<Tangent<V>>().ok()?;
            let is_alike = V::Form::IS_NESTED
                || V::Form::same_shape::<V::Scalar, V::Scalar>(
                    borrow::<V::Form, _>(&known),
                    &self.input,
                );
            is_alike.then_some(known)
        };
        with_graph(|graph| {
            let known = graph.labelled.get(&key);
            if let Some(known) = known.and_then(|known| known.iter().find_map(fits)) {
                return known;
            }
            let mut addresses = graph.addresses(elements);
            let mut label = |_: V::Scalar| {
                V::Scalar::from_constant(addresses.next().map_or(0.0, Address::label))
            };
            let labelled = Rc::new(V::Form::map(&*self.input, &mut label));
            drop(addresses);
            if self.tracked.is_some() && elements.len() >= LONG {
                graph
                    .labelled
                    .entry(key)
                    .or_default()
                    .push(labelled.clone());
            }
            labelled
        })
    }
}

impl Seq {
    /// The elements of a value that was made of labels. A zero or a number that is not finite stands for itself.
    #[inline(never)]
    pub fn of_labels<V: Differentiable>(labels: V) -> Self {
        let mut all = Vec::new();
        V::Form::for_each(
            borrow::<V::Form, _>(&labels.into_tangent()),
            &mut |x: V::Scalar| all.push(x.plain()),
        );
        Self::of_flat_labels(&all)
    }

    fn of_flat_labels(labels: &[f64]) -> Self {
        let zero = Self::from(0.0).at(0);
        let address = |&label: &f64| match Address::of_label(label) {
            Some(address) => address,
            None if label.is_zero() => zero,
            None => Self::from(label).at(0),
        };
        Self::of(&Vec::from_iter(labels.iter().map(address)))
    }
}

/// The method `describe_to_trace` of a rule whose result consists of its arguments' elements and of zeros. It runs the rule on
/// labels, so the rule must be `Clone`, or else be rebuilt by the expression given.
#[doc(hidden)]
#[macro_export]
macro_rules! __moves_elements {
    ($Rule:ident($($x:ident: $X:ty),*)) => { $crate::__moves_elements!($Rule($($x: $X),*), |rule| rule.clone()); };
    ($Rule:ident($($x:ident: $X:ty),*), |$this:ident| $rule:expr) => {
        fn describe_to_trace(&self, $($x: &$crate::engine::trace::Described<$X>),*) -> Option<$crate::engine::trace::Description> {
            let ($this, $($x),*) = (self, $($x.labelled()),*);
            $(let $x = $crate::engine::trace::Described::<$X>::constant(&$x);)*
            let (labels, _) = <Self as $Rule<$($X),*>>::rrule($rule, $($x),*).ok()?;
            Some($crate::engine::trace::Seq::of_labels(labels).into())
        }
    };
}

/// The elements of a scalar or an array, with its shape.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Traced {
    pub elements: Seq,
    pub shape: Vec<usize>,
}

impl Traced {
    /// Those of `x`, while a trace is on.
    #[inline(never)]
    #[track_caller]
    pub fn of<A: Argument<Form: Arranged>>(x: &A) -> Self {
        let x = A::operand::<A::Scalar>(x);
        let elements = if const { A::Scalar::TRACES || A::Scalar::DEPTH == 0 } {
            x.elements()
        } else {
            stop(Cause::Nesting);
            let len = A::Form::len::<<A::Scalar as Level>::Inner>(&x.value);
            Seq::data(&vec![0.0; len])
        };
        let dim = A::Form::dim::<<A::Scalar as Level>::Inner>(&x.value);
        let shape = dim.slice().to_vec();
        Self { elements, shape }
    }

    /// The elements when they are broadcast to `shape`. A single one stays single.
    ///
    /// # Panics
    /// If they do not fit.
    pub fn stretched(&self, shape: &[usize]) -> Seq {
        if self.elements.len() == shape.iter().product()
            || (self.elements.len() == 1 && !shape.contains(&0))
        {
            return self.elements;
        }
        let positions = Vec::from_iter(0..self.elements.len());
        let own = ArrayViewD::from_shape(&*self.shape, &positions).expect("the shape is its own");
        let all = own.broadcast(shape).expect("the shapes were checked");
        self.elements.pick(all.iter().copied())
    }
}

impl From<f64> for Traced {
    fn from(value: f64) -> Self {
        Self {
            elements: value.into(),
            shape: Vec::new(),
        }
    }
}

/// The values of `x`, for a caller that does the same whenever each run of `width` of them passes `test`. A trace gets
/// that as a requirement. `test` is determined by its type and `key`.
#[inline]
#[track_caller]
pub fn values_if<A: Argument>(
    x: &A,
    (width, key): (usize, u64),
    test: impl Fn(&[f64]) -> bool + Send + Sync + 'static,
) -> Held<'_, A::Form, <A::Scalar as Level>::Inner> {
    let x = A::operand::<A::Scalar>(x);
    if const { A::Scalar::TRACES } && x.is_traced() && width > 0 {
        let values = A::Form::elements::<<A::Scalar as Level>::Inner>(&x.value);
        if Vec::from_iter(values.iter().map(|x| x.plain()))
            .chunks(width)
            .all(&test)
        {
            begin(Location::caller());
            x.elements().require_rows(width, as_function(key, test));
        } else {
            stop(Cause::Failure);
        }
    }
    x.value
}

/// `scalars`, which were computed while the trace was paused, as these elements of it.
pub fn labelled<K: Form, S: Real>(scalars: &K::Ref<S>, elements: Seq) -> K::Of<S> {
    let mut indices = 0..;
    K::map(scalars, &mut |x: S| {
        S::labelled(
            x,
            elements.at(indices.next().unwrap_or_default() % elements.len()),
        )
    })
}

/// A question about the values of two scalars.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    /// Whether the size of the first is less than the second.
    Smaller,
    /// Whether the first has its sign bit set.
    Negative,
}

impl Comparison {
    /// The answer.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of<P: num_traits::Float>(self, a: P, b: P) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Equal => a == b,
            Self::Smaller => a.abs() < b,
            Self::Negative => a.is_sign_negative(),
        }
    }

    /// Requires the same answer of every later call. The answer is an operand, so that a loop's comparisons stay alike.
    pub fn require(self, a: Seq, b: Seq, answer: bool) {
        let is_as_recorded = |x: &[Symbol]| {
            let (a, b) = (x[0], x[1]);
            let answer = match self {
                Self::Less => a.less(b),
                Self::LessOrEqual => a.less(b) | a.equal(b),
                Self::Equal => a.equal(b),
                Self::Smaller => a.abs().less(b),
                Self::Negative => a.constant(1.0).copysign(a).less(a.constant(0.0)),
            };
            answer.equal(x[2])
        };
        template_by::<Self>(self as u64, &|| {
            Template::test("comparison", 3, [1.0; 2], &is_as_recorded)
        })
        .map(&[a, b, f64::from(answer).into()]);
    }
}
