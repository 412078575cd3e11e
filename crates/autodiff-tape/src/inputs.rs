//! What a gradient can be taken with respect to.

use chainrules_core::engine::{Level, is};
use chainrules_core::{Dense, Differentiable, Form, Of, Real, Tangent, Vector};
use ndarray::{Array, Array1, ArrayView, ArrayView1, Dimension};

use crate::Var;
use crate::tape::Tape;
use crate::var::Link;

/// The point at which a gradient is taken.
///
/// | The point | The closure gets | The gradient is |
/// | --- | --- | --- |
/// | `&V`, for any [`Differentiable`] `V` | `Var<V>` | [`Tangent<V>`] |
/// | `&[T]` | `Var<Array1<T>>` | `Array1<T>` |
/// | `ArrayView<T, D>` | `Var<Array<T, D>>` | `Array<T, D>` |
/// | a tuple of up to six of these | a tuple | a tuple |
#[diagnostic::on_unimplemented(
    message = "a gradient cannot be taken with respect to `{Self}`",
    note = "pass a reference to a differentiable value, such as `&x`, or a tuple of them, such as `(&a, &b)`"
)]
pub trait Inputs {
    /// The type of every scalar in the point.
    type Scalar: Real;

    /// What the closure gets.
    type Tracked;

    /// What the closure gets from a driver that gives the point the scalars `S`.
    type TrackedAt<S: Real>;

    /// The gradient.
    type Gradient: Differentiable<Scalar = Self::Scalar, Form: Form<Of<Self::Scalar> = Self::Gradient>>;

    #[doc(hidden)]
    type Links: 'static;

    #[doc(hidden)]
    #[track_caller]
    fn track(self, tape: &Tape<<Self::Scalar as Level>::Wide>) -> (Self::Tracked, Self::Links);

    #[doc(hidden)]
    fn take_gradient(
        links: &Self::Links,
        tape: &Tape<<Self::Scalar as Level>::Wide>,
    ) -> Self::Gradient;

    /// A copy of the point's scalars.
    #[doc(hidden)]
    fn values(self) -> Self::Gradient;

    #[doc(hidden)]
    #[track_caller]
    fn constant(self) -> Self::Tracked;

    #[doc(hidden)]
    #[track_caller]
    fn parted<S: Real>(whole: Var<Of<FormOf<Self>, S>>) -> Self::TrackedAt<S>;

    /// Whether the gradient could go straight into `_out`.
    #[doc(hidden)]
    fn write_gradient(
        _links: &Self::Links,
        _tape: &Tape<<Self::Scalar as Level>::Wide>,
        _out: &mut [Self::Scalar],
    ) -> bool {
        false
    }
}

pub(crate) type FormOf<X> = <<X as Inputs>::Gradient as Differentiable>::Form;

macro_rules! single {
    ([$($generics:tt)*] $Point:ty as $V:ty, |$tape:ident, $point:ident| $input:expr, $values:expr) => {
        impl<$($generics)*> Inputs for $Point {
            type Scalar = <$V as Differentiable>::Scalar;
            type Tracked = Var<$V>;
            type TrackedAt<S: Real> = Var<<$V as Differentiable>::With<S>>;
            type Gradient = Tangent<$V>;
            type Links = Link<<$V as Differentiable>::Form, Self::Scalar>;

            #[inline]
            fn track(self, tape: &Tape<<Self::Scalar as Level>::Wide>) -> (Var<$V>, Self::Links) {
                let ($tape, $point) = (tape, self);
                $input
            }

            #[inline]
            fn take_gradient(link: &Self::Links, tape: &Tape<<Self::Scalar as Level>::Wide>) -> Tangent<$V> {
                link.take_gradient(tape)
            }

            fn values(self) -> Tangent<$V> {
                let $point = self;
                $values
            }

            fn constant(self) -> Var<$V> {
                Var::constant(Inputs::values(self)).retag()
            }

            fn parted<S: Real>(whole: Var<Of<FormOf<Self>, S>>) -> Self::TrackedAt<S> {
                whole.retag()
            }

            #[inline]
            fn write_gradient(link: &Self::Links, tape: &Tape<<Self::Scalar as Level>::Wide>, out: &mut [Self::Scalar]) -> bool {
                link.write_gradient(tape, out)
            }
        }
    };
}
single!([V: Differentiable] &V as V, |tape, x| match is::<V::Form, Vector>() {
    true => Link::copied_input(tape, &*x.hold()),
    false => Link::input(tape, x.to_tangent()),
}, x.to_tangent());
single!([T: Real] &[T] as Array1<T>, |tape, x| Link::<Vector, T>::copied_input(tape, &ArrayView1::from(x)), x.to_vec().into());
single!([T: Real, D: Dimension + 'static] ArrayView<'_, T, D> as Array<T, D>, |tape, x| Link::<Dense<D>, T>::copied_input(tape, &x), x.to_owned());

macro_rules! several {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $a:ident $_da:ident $i:tt),*) => {
        impl<T: Real, $($A: Inputs<Scalar = T>),*> Inputs for ($($A,)*) {
            type Scalar = T;
            type Tracked = ($($A::Tracked,)*);
            type TrackedAt<S: Real> = ($($A::TrackedAt<S>,)*);
            type Gradient = ($($A::Gradient,)*);
            type Links = ($($A::Links,)*);

            fn track(self, tape: &Tape<T::Wide>) -> (Self::Tracked, Self::Links) {
                $(let $a = self.$i.track(tape);)*
                (($($a.0,)*), ($($a.1,)*))
            }

            fn take_gradient(links: &Self::Links, tape: &Tape<T::Wide>) -> Self::Gradient {
                ($($A::take_gradient(&links.$i, tape),)*)
            }

            fn values(self) -> Self::Gradient {
                ($(self.$i.values(),)*)
            }

            fn constant(self) -> Self::Tracked {
                ($(self.$i.constant(),)*)
            }

            fn parted<S: Real>(whole: Var<Of<FormOf<Self>, S>>) -> Self::TrackedAt<S> {
                let ($($a,)*) = whole.split();
                ($($A::parted::<S>($a),)*)
            }
        }
    };
}
chainrules_core::__for_each_arity!(several);
