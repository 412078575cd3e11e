//! The scalar type is the engine: these traits are how a rule reaches it.

use ndarray::Dimension;

use super::trace::{Address, Comparison, Known, Seq};
use super::{Failure, Held, Operand, Origin, retype};
use crate::{
    Argument, At, Dense, Differentiable, Dual, Form, Of, Primitive, Pullback, Real, Tangent,
};

/// A scalar's place in a nest of differentiations.
pub trait Level: super::Plain + Copy + 'static {
    /// The float at the bottom of the nest: `f32` or `f64`.
    type Base: Primitive;
    /// The scalar one level down, in which rules run. For `f32` and `f64` it is the type itself.
    type Inner: Real<Base = Self::Base>;
    /// The same nest over `f64`, in which sums are accumulated.
    type Wide: Real<Base = f64, Wide = Self::Wide>;
    /// The same nest over `f32`.
    type Narrow: Real<Base = f32, Wide = Self::Wide>;
    /// The number of levels above the float.
    const DEPTH: usize;

    /// Whether it is `f64`.
    const IS_DOUBLE: bool = false;

    /// Whether it is `Dual<f64>`, which has SIMD kernels as plain floats do.
    const IS_DUAL_DOUBLE: bool = false;

    /// Whether its operations can be [traced](super::trace).
    const TRACES: bool = false;

    /// `value` with no derivative at this level.
    fn lift(value: Self::Inner) -> Self;
    /// The value without its derivative at this level. It stops a trace of the value.
    #[track_caller]
    fn unlift(self) -> Self::Inner;
    /// Whether the derivative at this level is exactly zero. It stops a trace of the value.
    #[track_caller]
    fn is_lifted(self) -> bool;
    /// Replaces the value, and then the derivatives of every level, by `f` of each. It gives `None` if some of those are on a tape.
    fn map_floats(_this: Self, _f: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        None
    }
    /// Converts to `f64` at the bottom, keeping every derivative.
    fn widen(self) -> Self::Wide;
    /// The inverse of `widen`, rounded.
    #[track_caller]
    fn narrow(wide: Self::Wide) -> Self;

    /// Compares two values. A trace requires the same answer of every later call.
    #[track_caller]
    fn compare_values(comparison: Comparison, a: Self, b: Self) -> bool;

    /// `unlift`, for an operation that describes itself to a trace.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unseen_value(this: Self) -> Self::Inner {
        this.unlift()
    }

    /// `is_lifted`, likewise.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unseen_is_lifted(this: Self) -> bool {
        this.is_lifted()
    }

    /// Whether a trace has labelled one of `_arguments`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn any_labelled<const N: usize>(_arguments: [Self; N]) -> bool {
        false
    }

    /// `this`, as the element of the trace at `_address`.
    fn labelled(this: Self, _address: Address) -> Self {
        this
    }

    /// `linearized` where an argument is labelled. `_template` is the function, or its name if it has none.
    #[track_caller]
    fn linearized_in_trace<const N: usize>(
        value: Self::Inner,
        partials: [Self::Inner; N],
        arguments: [Self; N],
        _template: &dyn Fn() -> Result<Known, &'static str>,
    ) -> Self {
        Self::linearized(value, partials, arguments)
    }

    /// The arguments of a scalar function, after an engine that looks for NaN has seen the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn watched<const N: usize>(
        _function: &'static str,
        _value: Self::Inner,
        arguments: [Self; N],
    ) -> [Self; N] {
        arguments
    }

    /// The result of a scalar function of `arguments` that has this value and these partials.
    #[track_caller]
    fn linearized<const N: usize>(
        value: Self::Inner,
        partials: [Self::Inner; N],
        arguments: [Self; N],
    ) -> Self;
}

/// What a scalar type does with a rule. `S` is always `Self`; as a parameter it can be bounded by
/// `Real`, of which this is a supertrait.
///
/// Its bounds tell generic code which types the drivers give a closure at a scalar point.
pub trait Engine<S: Real>:
    Differentiable<With<Dual<S>> = Dual<S>> + Differentiable<With<Dual<S, 8>> = Dual<S, 8>>
{
    /// How this engine presents a value that is not a scalar.
    type Compound<K: Form>: Argument<Scalar = S, Form = K> + Clone + 'static;
    /// The derivative part of a tracked argument.
    type Link<K: Form>: 'static;
    /// A short vector that the engine holds one scalar at a time.
    type List<'a>: super::List<S>;

    /// Whether it holds any.
    const LISTS: bool = false;

    /// Whether a compound value is a plain container of this engine's scalars, with derivatives in each.
    const INTERLEAVES: bool = false;

    /// Whether elementwise operations on short vectors should be scalar ones.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn wants_scalars() -> bool {
        Self::LISTS
    }

    /// The vector of `scalars`, if the engine would hold it as a list.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn list(_scalars: &[S]) -> Option<At<crate::Vector, S>> {
        None
    }

    /// The elements of a tracked value in the trace, which is on.
    #[track_caller]
    fn traced_elements<K: Form>(_link: &S::Link<K>) -> Seq {
        unreachable!("this engine does not trace")
    }

    /// Splits a plain container of this engine's scalars.
    #[track_caller]
    fn split<K: Form>(value: Held<'_, K, S>) -> Operand<'_, K, S>;

    /// The inverse of `Argument::operand`.
    #[track_caller]
    fn assemble<K: Form>(operand: Operand<'_, K, S>) -> At<K, S>;

    /// Runs a rule in this engine's mode.
    #[track_caller]
    fn run<C: Call<S>>(call: C) -> Result<At<C::Form, S>, C::Error>;

    /// A result as a plain container of scalars.
    #[track_caller]
    fn unpack<K: Form>(value: At<K, S>) -> Of<K, S> {
        retype(value)
    }

    /// One element of an array, in constant time.
    #[track_caller]
    fn element<D: Dimension + 'static>(array: &At<Dense<D>, S>, index: D) -> S {
        let array: &ndarray::Array<S, D> = (array as &dyn std::any::Any)
            .downcast_ref()
            .expect("this engine's arrays are plain");
        match array.get(index.clone()) {
            Some(&element) => element,
            None => index_out_of_bounds(index.slice(), array.shape()),
        }
    }

    /// See `RuleConfig::rrule_via_ad`.
    #[track_caller]
    fn rrule_via_ad<K: Form, Y: Argument<Scalar = S>>(
        f: impl Fn(At<K, S>) -> Y,
        x: Of<K, S::Inner>,
    ) -> (
        Of<Y::Form, S::Inner>,
        Pullback<Of<Y::Form, S::Inner>, Of<K, S::Inner>>,
    );

    /// See `RuleConfig::frule_via_ad`. By default it transposes the pullback.
    #[track_caller]
    fn frule_via_ad<K: Form, Y: Argument<Scalar = S>>(
        f: impl Fn(At<K, S>) -> Y,
        x: Of<K, S::Inner>,
        dx: &Of<K, S::Inner>,
    ) -> (Of<Y::Form, S::Inner>, Of<Y::Form, S::Inner>) {
        let (y, pullback) = S::rrule_via_ad::<K, Y>(f, x);
        let dy = crate::rule::transpose(&y, |unit| crate::tangent::dot(&pullback.call(unit), dx));
        (y, dy)
    }
}

/// The panic of `at`.
#[cold]
#[track_caller]
pub fn index_out_of_bounds(index: &[usize], shape: &[usize]) -> ! {
    panic!("at: the index {index:?} is out of bounds for the shape {shape:?}")
}

/// A rule with its arguments, ready to run in whichever mode the engine `S` has.
pub trait Call<S: Real> {
    /// The form of the result.
    type Form: Form;
    /// The rule's error.
    type Error;

    /// Whether no argument is tracked.
    fn is_constant(&self) -> bool;

    /// Computes the value alone.
    #[track_caller]
    fn plain(self) -> Result<Of<Self::Form, S::Inner>, Self::Error>;

    /// Runs `frule`.
    #[track_caller]
    fn forward(self) -> Result<At<Self::Form, S>, Self::Error>
    where
        S: Forward;

    /// Runs `rrule`, and records its pullback.
    #[track_caller]
    fn reverse(self) -> Result<At<Self::Form, S>, Self::Error>
    where
        S: Reverse;
}

/// An engine that carries tangents along with values.
pub trait Forward: Real {
    /// An argument's tangent in one direction.
    fn seed<K: Form>(link: &Self::Link<K>, direction: usize) -> &Of<K, Self::Inner>;

    /// The differentiation that an argument's tangents belong to.
    fn origin_of_link<K: Form>(link: &Self::Link<K>) -> Origin;

    /// Joins a value with its tangent in each direction.
    #[track_caller]
    fn join<K: Form>(
        value: &Of<K, Self::Inner>,
        origin: Origin,
        tangent: impl FnMut(usize) -> Of<K, Self::Inner>,
    ) -> At<K, Self>;
}

/// An engine that records pullbacks.
pub trait Reverse: Real {
    /// The state of one backward pass.
    type Sweep;
    /// Collects one call's arguments, and then records it.
    type Recorder: Recorder<Self>;

    /// Where a pullback reports a missing derivative.
    fn failure(sweep: &Self::Sweep) -> &Failure;

    /// A value in the shape of the argument.
    fn like<K: Form>(link: &Self::Link<K>) -> &Of<K, Self::Inner>;

    /// Takes out what the argument's cotangent has gathered. An argument that is given twice finds
    /// nothing the second time, and so gets a buffer of its own.
    fn take<K: Form>(link: &Self::Link<K>) -> Option<Of<K, Self::Inner>>;

    /// Adds `cotangent` to the argument's.
    fn put<K: Form>(sweep: &Self::Sweep, link: &Self::Link<K>, cotangent: Of<K, Self::Inner>);
}

/// One call on its way to the tape.
pub trait Recorder<S: Reverse> {
    /// Called before the rule of this name runs.
    fn begin(rule: impl FnOnce() -> &'static str) -> Self;

    /// Called for each tracked argument.
    #[track_caller]
    fn depend_on<K: Form>(&mut self, link: &mut S::Link<K>);

    /// Records the result, and the pullback if anything is tracked.
    #[track_caller]
    fn finish<K: Form>(
        self,
        value: Of<K, S::Inner>,
        pullback: impl Fn(&Of<K, S::Inner>, &S::Sweep) + 'static,
    ) -> At<K, S>;
}

/// A tuple or derived struct with a differentiable field at position `I`.
pub trait Field<const I: usize>: Differentiable {
    /// The field's type.
    type Type: Differentiable<Scalar = Self::Scalar>;

    /// The field's part of a tangent.
    fn get(whole: &Tangent<Self>) -> &Tangent<Self::Type>;

    /// The field's part of a tangent, for writing.
    fn get_mut(whole: &mut Tangent<Self>) -> &mut Tangent<Self::Type>;
}

/// A tracked value with a differentiable field at position `I`.
pub trait HasField<const I: usize> {
    /// The tracked field.
    type Output;

    /// Reads the field.
    #[track_caller]
    fn field(self) -> Self::Output;
}
