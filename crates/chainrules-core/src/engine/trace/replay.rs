//! Rules that a program calls as they are.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Function, Seq};
use crate::engine::elements::write_flat;
use crate::engine::pool::Pooled;
use crate::engine::{Failure, borrow, retype_slice, retype_slice_mut};
use crate::rule::traits::*;
use crate::{Differentiable, Form, Real, Shape, Sink, Tangent};

/// A rule for the tuple of arguments `V` that a compiled model can keep, and call at each of its points.
///
/// A rule returns one from its method [`replay`](Rule1::replay). By that it promises that its result depends on its
/// fields and its arguments alone, and that the fields do not depend on the values of tracked arguments. The arguments
/// must be scalars or ndarray arrays.
pub struct Replay<V> {
    rule: Arc<dyn Replayed>,
    arguments: PhantomData<fn(V)>,
}

impl<V> Replay<V> {
    /// Keeps `rule`, which must be `Clone`, `Send`, `Sync` and `'static`.
    pub fn new(rule: impl Replayable<V>) -> Self {
        Self {
            rule: rule.erased(),
            arguments: PhantomData,
        }
    }
}

impl<V> fmt::Debug for Replay<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Replay").field(&self.rule.name()).finish()
    }
}

/// A rule that can be kept.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replayed",
    note = "it must be a rule for `{V}`, and be `Clone`, `Send`, `Sync` and `'static`"
)]
pub trait Replayable<V> {
    #[doc(hidden)]
    fn erased(self) -> Arc<dyn Replayed>;
}

/// What a call was like when it was traced.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The shape of each argument, and whether it is tracked.
    pub arguments: Vec<(Shape, bool)>,
    /// The number of scalars in each argument.
    pub lens: Vec<usize>,
    /// The shape of the result.
    pub result: Shape,
    /// The number of scalars in the result.
    pub len: usize,
}

/// From the cotangent of a result, it writes those of the tracked arguments one after another, or fails.
pub type FlatPullback = Box<dyn Fn(&[f64], &mut [f64]) -> Option<()>>;

/// A rule on flat values. Each method gives `None` if the rule fails, or its result has another shape.
pub trait Replayed: Send + Sync {
    /// The name of the rule's type.
    fn name(&self) -> &'static str;

    /// Writes the result to `y`.
    fn rrule(&self, signature: &Signature, x: &[&[f64]], y: &mut [f64]) -> Option<FlatPullback>;

    /// Writes the result's tangent to `dy`. `dx` has the tangents of the tracked arguments.
    fn frule(
        &self,
        signature: &Signature,
        x: &[&[f64]],
        dx: &[&[f64]],
        dy: &mut [f64],
    ) -> Option<()>;
}

/// A rule with the shapes at which a program calls it.
#[allow(missing_docs, reason = "the names say it all")]
pub struct ReplayedCall {
    pub rule: Arc<dyn Replayed>,
    pub signature: Signature,
}

impl ReplayedCall {
    /// A call with no result, which fails unless `test` of each run of `width` elements is 1.
    pub(super) fn test(test: Function, width: usize) -> Self {
        struct Test(Function, usize);
        impl Replayed for Test {
            fn name(&self) -> &'static str {
                self.0.name
            }

            fn rrule(&self, _: &Signature, x: &[&[f64]], _: &mut [f64]) -> Option<FlatPullback> {
                let passes = |row: &[f64]| {
                    let mut answer = [0.0];
                    (self.0.call)(row, &mut answer);
                    answer == [1.0]
                };
                x[0].chunks(self.1)
                    .all(passes)
                    .then(|| Box::new(|_: &_, _: &mut _| None) as _)
            }

            fn frule(
                &self,
                _: &Signature,
                _: &[&[f64]],
                _: &[&[f64]],
                _: &mut [f64],
            ) -> Option<()> {
                None
            }
        }
        let nothing = Shape::Parts(Vec::new());
        Self {
            rule: Arc::new(Test(test, width)),
            signature: Signature {
                arguments: vec![(nothing.clone(), false)],
                lens: vec![0],
                result: nothing,
                len: 0,
            },
        }
    }
}

/// What a rule tells a trace about its result.
pub struct Description(Kind);

enum Kind {
    Elements(Seq),
    Replayed(Arc<dyn Replayed>, Vec<(Shape, bool)>, Vec<Seq>),
}

impl From<Seq> for Description {
    fn from(elements: Seq) -> Self {
        Self(Kind::Elements(elements))
    }
}

impl Description {
    /// The elements of the result, which has this shape and length.
    pub(crate) fn settle(self, result: Shape, len: usize) -> Seq {
        match self.0 {
            // A formula of single elements may stand for a whole array of them.
            Kind::Elements(elements) if elements.len() == 1 => Seq::repeated(elements.at(0), len),
            Kind::Elements(elements) => elements,
            Kind::Replayed(rule, arguments, operands) => {
                let signature = Signature {
                    arguments,
                    lens: operands.iter().map(|x| x.len()).collect(),
                    result,
                    len,
                };
                super::operations::replay(ReplayedCall { rule, signature }, &operands)
            }
        }
    }
}

struct Kept<R, V>(R, PhantomData<fn(V)>);

/// Writes a result, if it has the shape that the trace saw.
fn write_result<K: Form, T: Real>(
    signature: &Signature,
    result: &K::Of<T>,
    out: &mut [f64],
) -> Option<()> {
    let result = borrow::<K, T>(result);
    (K::shape::<T>(result) == signature.result)
        .then(|| write_flat::<K, T>(retype_slice_mut(out), result))
}

macro_rules! replayed {
    ($Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $da:ident $i:tt),*) => {
        impl<$($A: Differentiable),*> Replay<($($A,)*)> {
            /// The description of a call with these arguments, if they can be rebuilt from flat values.
            #[doc(hidden)]
            pub fn described(self, $($a: &super::Described<$A>),*) -> Option<Description> {
                let arguments = vec![$(($A::Form::shape::<$A::Scalar>(&$a.input), $a.input.is_tracked())),*];
                $($A::Form::hold_flat::<$A::Scalar>(&arguments[$i].0, &$A::Form::elements::<$A::Scalar>(&$a.input))?;)*
                Some(Description(Kind::Replayed(self.rule, arguments, vec![$($a.elements()),*])))
            }
        }

        impl<R, $($A: Differentiable + 'static),*> Replayable<($($A,)*)> for R
        where
            R: $Rule<$($A),*> + Clone + Send + Sync + 'static,
        {
            fn erased(self) -> Arc<dyn Replayed> {
                Arc::new(Kept::<R, ($($A,)*)>(self, PhantomData))
            }
        }

        impl<R, $($A: Differentiable + 'static),*> Replayed for Kept<R, ($($A,)*)>
        where
            R: $Rule<$($A),*> + Clone + Send + Sync + 'static,
        {
            fn name(&self) -> &'static str {
                std::any::type_name::<R>()
            }

            fn rrule(&self, signature: &Signature, x: &[&[f64]], y: &mut [f64]) -> Option<FlatPullback> {
                type Y<R, $($A),*> = <R as $Rule<$($A),*>>::Output;
                let tracked = [$(signature.arguments[$i].1),*];
                $(let $a = $A::Form::hold_flat::<$A::Scalar>(&signature.arguments[$i].0, retype_slice(x[$i]))?;)*
                let (result, pullback) = self.0.clone().rrule($($a.input_of::<$A>(tracked[$i])),*).ok()?;
                let result = Pooled::<<Y<R, $($A),*> as Differentiable>::Form, _>::new(result.into_tangent());
                write_result::<<Y<R, $($A),*> as Differentiable>::Form, _>(signature, &result, y)?;
                let likes = ($(tracked[$i].then(|| Pooled::<$A::Form, $A::Scalar>::new($A::Form::blank_like::<$A::Scalar>(&$a))),)*);
                Some(Box::new(move |dy, mut dx| {
                    let (dy, failure) = (like::<Y<R, $($A),*>>(&result, dy), Failure::default());
                    $(let mut $da: Option<Tangent<$A>> = None;)*
                    pullback(&dy, $(Sink::optional(&mut $da, likes.$i.as_deref(), &failure)),*);
                    $(if let Some(like) = &likes.$i {
                        let out = dx.split_off_mut(..$A::Form::len::<$A::Scalar>(borrow::<$A::Form, _>(like)))?;
                        match $da.map(Pooled::<$A::Form, $A::Scalar>::new) {
                            Some(cotangent) => write_flat::<$A::Form, $A::Scalar>(retype_slice_mut(out), borrow::<$A::Form, _>(&cotangent)),
                            None => out.fill(0.0),
                        }
                    })*
                    failure.get().is_none().then_some(())
                }))
            }

            fn frule(&self, signature: &Signature, x: &[&[f64]], dx: &[&[f64]], dy: &mut [f64]) -> Option<()> {
                let mut dx = dx.iter();
                $(
                    let (shape, tracked) = &signature.arguments[$i];
                    let $a = $A::Form::hold_flat::<$A::Scalar>(shape, retype_slice(x[$i]))?;
                    let $da = match tracked {
                        true => Some($A::Form::copy::<$A::Scalar>(&*$A::Form::hold_flat::<$A::Scalar>(shape, retype_slice(dx.next()?))?)),
                        false => None,
                    };
                )*
                let (_, pushforward) = self.0.clone().frule($($a.input_of::<$A>($da.is_some())),*).ok()?;
                write_result::<<R::Output as Differentiable>::Form, _>(signature, &pushforward($($da.as_ref()),*), dy)
            }
        }
    };
}
crate::__for_each_arity!(replayed);

/// `flat` in the shape of `like`.
fn like<V: Differentiable>(like: &Tangent<V>, flat: &[f64]) -> Pooled<V::Form, V::Scalar> {
    Pooled::new(crate::engine::elements::in_shape_of::<V::Form, V::Scalar>(
        borrow::<V::Form, _>(like),
        retype_slice(flat),
    ))
}
