//! Several values as one tuple or list, and back.

use std::any::TypeId;
use std::marker::PhantomData;

use crate::engine::trace::{self, Described, Description, Seq};
use crate::engine::{
    Call, Engine, Field, Forward, Operand, Origin, Recorder, Reverse, borrow, is, retype,
};
use crate::rule::traits::*;
use crate::{
    Argument, Arguments, At, ByRef, Differentiable, Form, Infallible, Input, Of, Promoted, Real,
    Sink, Tangent, apply,
};

/// One value that holds a tuple or a list of arguments, such as a `Var<(f64, Array1<f64>)>` from a
/// `Var<f64>` and an array. This is how a closure returns several tracked results.
///
/// ```
/// use chainrules_core::{Dual, bundle, unbundle};
///
/// let (x, c) = unbundle(bundle((Dual::new(2.0, [1.0]), 5.0)));
/// assert_eq!((x.tangents(), c.tangents()), ([1.0], [0.0]));
/// ```
#[track_caller]
pub fn bundle<B: Bundle>(members: B) -> At<B::Form, B::Scalar> {
    B::bundle(members)
}

/// The members of a tuple or a `Vec`, each tracked if the whole is.
#[track_caller]
pub fn unbundle<A: Argument<Form: Members> + 'static>(
    whole: A,
) -> <A::Form as Members>::Each<A::Scalar> {
    // A plain whole already is its members.
    if is::<A, <A::Form as Members>::Each<A::Scalar>>() {
        return retype(whole);
    }
    A::Form::each::<A::Scalar>(A::promote::<A::Scalar>(&whole))
}

/// A tuple of up to six [`Argument`]s, or a slice, array or `Vec` of arguments of one type.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple or list of arguments")]
pub trait Bundle {
    /// A tuple or a `Vec` of the members' forms.
    type Form: Form;

    /// The scalar that the members promote to.
    type Scalar: Real;

    #[doc(hidden)]
    #[track_caller]
    fn bundle(this: Self) -> At<Self::Form, Self::Scalar>;
}

/// The form of a tuple or a `Vec`.
pub trait Members: Form {
    /// A plain tuple or `Vec` of what [`At`] is for each member.
    type Each<S: Real>: 'static;

    #[doc(hidden)]
    #[track_caller]
    fn each<S: Real>(whole: At<Self, S>) -> Self::Each<S>;
}

/// The member of form `P` that `get` and `get_mut` lead to, at the cost of that member's size. A tape records a
/// large member once.
#[inline]
#[track_caller]
pub fn part<P: Form, K: Form, S: Real>(
    whole: &impl Argument<Form = K, Scalar = S>,
    get: impl Fn(&K::Ref<S::Inner>) -> &Of<P, S::Inner>,
    get_mut: impl Fn(&mut Of<K, S::Inner>) -> &mut Of<P, S::Inner> + 'static,
) -> At<P, S> {
    let place = || {
        let address = std::ptr::from_ref(get(&Argument::operand::<S>(whole).outline())).addr();
        (TypeId::of::<P>(), address)
    };
    if let Some(member) = Argument::recall::<P>(whole, place) {
        return member;
    }
    let member = apply(Part::<P, _, _>(&get, get_mut, PhantomData), (ByRef(whole),));
    Argument::remember::<P>(whole, place, &member);
    member
}

struct Part<P, Get, GetMut>(Get, GetMut, PhantomData<P>);

impl<P: Form, X: Differentiable<Scalar = T>, T: Real, Get, GetMut> Rule1<X> for Part<P, Get, GetMut>
where
    Get: Fn(&<X::Form as Form>::Ref<T>) -> &Of<P, T>,
    GetMut: Fn(&mut Tangent<X>) -> &mut Of<P, T> + 'static,
{
    type Output = Of<P, T>;
    type Error = Infallible;

    #[inline]
    fn rrule(self, x: Input<X>) -> Result<(Of<P, T>, impl Pullback1<Of<P, T>, X>), Infallible> {
        let Self(get, get_mut, _) = self;
        Ok((get(&x).to_tangent(), move |dy: &Of<P, T>, dx: Sink<X>| {
            dx.add_with(|dx| get_mut(dx).add_tangent(dy))
        }))
    }

    fn frule(self, x: Input<X>) -> Result<(Of<P, T>, impl Pushforward1<Of<P, T>, X>), Infallible> {
        linear(x, move |x| self.0(x).to_tangent())
    }

    fn describe_to_trace(&self, x: &Described<X>) -> Option<Description> {
        Some(Seq::of_labels(self.0(borrow::<X::Form, T>(&x.labelled())).to_tangent()).into())
    }
}

/// The tangent of a member that has the value `x`.
fn seed_or_zero<K: Form, T: Real>(seed: Option<&Of<K, T>>, x: &K::Ref<T>) -> Of<K, T> {
    seed.map_or_else(
        || K::map(x, &mut |_: T| T::zero()),
        Differentiable::to_tangent,
    )
}

/// The rule that forms a tuple.
struct Tupled;

macro_rules! tuple {
    ($Rule:ident $Pullback:ident $Pushforward:ident: $($A:ident $K:ident $a:ident $da:ident $i:tt),*) => {
        impl<T: Real, $($A: Differentiable<Scalar = T>),*> $Rule<$($A),*> for Tupled {
            type Output = ($(Tangent<$A>,)*);
            type Error = Infallible;

            fn rrule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pullback<Self::Output, $($A),*>), Infallible> {
                Ok((($($A::Form::copy::<T>(&$a),)*), |dy: &Self::Output, $($da: Sink<$A>),*| {
                    $(if $da.is_wanted() {
                        $da.add_value(dy.$i.to_tangent());
                    })*
                }))
            }

            fn frule(self, $($a: Input<$A>),*) -> Result<(Self::Output, impl $Pushforward<Self::Output, $($A),*>), Infallible> {
                Ok((($($A::Form::copy::<T>(&$a),)*), move |$($da: Option<&Tangent<$A>>),*| {
                    ($(seed_or_zero::<$A::Form, T>($da, &$a),)*)
                }))
            }

            fn describe_to_trace(&self, $($a: &Described<$A>),*) -> Option<Description> {
                Some(Seq::join(&[$($a.elements()),*]).into())
            }
        }

        impl<$($A: Argument),*> Bundle for ($($A,)*)
        where
            Self: Arguments,
        {
            type Form = ($($A::Form,)*);
            type Scalar = Promoted<Self>;

            fn bundle(this: Self) -> At<($($A::Form,)*), Promoted<Self>> {
                apply(Tupled, this)
            }
        }

        impl<$($K: Form),*> Members for ($($K,)*) {
            type Each<S: Real> = ($(At<$K, S>,)*);

            fn each<S: Real>(whole: At<Self, S>) -> Self::Each<S> {
                ($(part::<$K, Self, S>(&whole, <Of<Self, S::Inner> as Field<$i>>::get, <Of<Self, S::Inner> as Field<$i>>::get_mut),)*)
            }
        }
    };
}
crate::__for_each_arity!(tuple);

impl<K: Form> Members for Vec<K> {
    type Each<S: Real> = Vec<At<K, S>>;

    fn each<S: Real>(whole: At<Self, S>) -> Vec<At<K, S>> {
        if is::<At<Self, S>, Vec<At<K, S>>>() {
            return retype(whole);
        }
        let len = Argument::operand::<S>(&whole).value.len();
        let member =
            |i: usize| part::<K, Self, S>(&whole, move |list| &list[i], move |list| &mut list[i]);
        (0..len).map(member).collect()
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $List:ty),*) => {$(
        impl<A: Argument, $($generics)*> Bundle for $List {
            type Form = Vec<A::Form>;
            type Scalar = A::Scalar;

            fn bundle(this: Self) -> At<Vec<A::Form>, A::Scalar> {
                let mut operands = Vec::with_capacity(this.len());
                for member in this.iter() {
                    operands.push(A::operand::<A::Scalar>(member));
                }
                let Ok(list) = A::Scalar::run(Gathered(operands));
                list
            }
        }
    )*};
}
lists!([] &[A], [] Vec<A>, [] &Vec<A>, [const N: usize] [A; N], [const N: usize] &[A; N]);

/// What [`Tupled`] is for a number of arguments that no rule trait has.
struct Gathered<'a, K: Form, S: Real>(Vec<Operand<'a, K, S>>);

impl<K: Form, S: Real> Gathered<'_, K, S> {
    fn values(&self) -> Vec<Of<K, S::Inner>> {
        self.0
            .iter()
            .map(|member| K::copy::<S::Inner>(&member.value))
            .collect()
    }
}

impl<K: Form, S: Real> Call<S> for Gathered<'_, K, S> {
    type Form = Vec<K>;
    type Error = Infallible;

    fn is_constant(&self) -> bool {
        self.0.iter().all(|member| member.link.is_none())
    }

    fn plain(self) -> Result<Vec<Of<K, S::Inner>>, Infallible> {
        Ok(self.values())
    }

    fn forward(self) -> Result<At<Vec<K>, S>, Infallible>
    where
        S: Forward,
    {
        let links = self.0.iter().flat_map(|member| &member.link);
        let origin = links
            .map(S::origin_of_link::<K>)
            .fold(Origin::default(), Origin::and);
        Ok(S::join::<Vec<K>>(&self.values(), origin, |direction| {
            let seed = |member: &Operand<K, S>| {
                let seed = member
                    .link
                    .as_ref()
                    .map(|link| S::seed::<K>(link, direction));
                seed_or_zero::<K, S::Inner>(seed, &member.value)
            };
            self.0.iter().map(seed).collect()
        }))
    }

    fn reverse(self) -> Result<At<Vec<K>, S>, Infallible>
    where
        S: Reverse,
    {
        if const { S::TRACES } && trace::is_on() && !self.is_constant() {
            let members = Vec::from_iter(self.0.iter().map(Operand::elements));
            trace::expect("bundle", Some(Seq::join(&members).into()));
        }
        let (mut recorder, values) = (S::Recorder::begin(|| "bundle"), self.values());
        let mut links: Vec<_> = self.0.into_iter().map(|member| member.link).collect();
        for link in links.iter_mut().flatten() {
            recorder.depend_on::<K>(link);
        }
        Ok(recorder.finish::<Vec<K>>(values, move |dy, sweep| {
            for (link, dy) in links.iter().zip(dy) {
                if let Some(link) = link {
                    S::put::<K>(sweep, link, dy.to_tangent());
                }
            }
        }))
    }
}
