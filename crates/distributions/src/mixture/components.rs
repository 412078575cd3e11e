//! The lists and tuples of distributions that can be mixed.

use std::rc::Rc;

use chainrules_core::engine::trace::Traced;
use chainrules_core::*;
use ndarray::{Dimension, IxDyn};

use crate::Univariate;
use crate::among::Among;
use crate::family::Double;
use crate::family::declare::Parameters;
use crate::law::Law;
use crate::opaque::Scalars;
use crate::scores::both_tails;
use crate::wrappers::Like;

type Laws<'a, T> = Box<dyn Fn(usize) -> Box<dyn Law<T>> + 'a>;

mod sealed {
    pub trait Sealed {}
}

/// An array or a `Vec` of univariate distributions, or a tuple of up to six of different types.
pub trait Components: Clone + sealed::Sealed {
    /// An argument with the scalar and the form that all their parameters promote to.
    #[doc(hidden)]
    type Like: Argument<Form: Container>;

    /// The shape of each, whether it is discrete, and whether it has both masses and a density.
    #[doc(hidden)]
    fn kinds(&self) -> Vec<(IxDyn, bool, bool)>;

    #[doc(hidden)]
    fn each_law<S: Real>(&self, shape: &[usize]) -> Vec<Laws<'_, S::Wide>>;

    #[doc(hidden)]
    #[track_caller]
    fn each_density<J: Container, S: Real>(
        &self,
        x: &impl Argument<Form: Container>,
    ) -> Vec<At<J, S>>;

    #[doc(hidden)]
    #[track_caller]
    fn each_tails<G: Among, J: Container, S: Real>(
        &self,
        among: G,
        x: &impl Argument<Form: Container>,
    ) -> Vec<(At<G::Form<J>, S>, At<G::Form<J>, S>)>;

    #[doc(hidden)]
    fn push_each(&self, scalars: &mut Vec<Traced>);

    #[doc(hidden)]
    fn each_from<T: Double>(scalars: &mut Scalars<T>, count: usize) -> Vec<Rc<dyn Law<T>>>;

    #[doc(hidden)]
    fn mixed_density<S: Real>(&self, weights: &[S], x: &[S::Base]) -> Option<S>;
}

fn boxed<'a, D: Univariate + 'a, S: Real>(component: &D, shape: &[usize]) -> Laws<'a, S::Wide> {
    let laws = component.laws::<S>(shape);
    Box::new(move |index| Box::new(laws(index)))
}

/// `$each!(self, |component| value)` gives the `Vec` of the values.
macro_rules! components {
    ([$($generics:tt)*] $Components:ty where [$($bounds:tt)*], $Like:ty, $each:ident $members:tt [$($D:ident)*]) => {
        impl<$($generics)*> sealed::Sealed for $Components {}

        impl<$($generics)*> Components for $Components where $($bounds)* {
            type Like = $Like;

            fn kinds(&self) -> Vec<(IxDyn, bool, bool)> {
                components!(@$each $members self, |d| (d.dim().into_dyn(), d.on_integers(), d.is_mixed()))
            }

            fn each_law<S: Real>(&self, shape: &[usize]) -> Vec<Laws<'_, S::Wide>> {
                components!(@$each $members self, |d| boxed::<_, S>(d, shape))
            }

            fn each_density<J: Container, S: Real>(&self, x: &impl Argument<Form: Container>) -> Vec<At<J, S>> {
                components!(@$each $members self, |d| d.densities::<J, S>(x))
            }

            fn each_tails<Group: Among, J: Container, S: Real>(&self, among: Group, x: &impl Argument<Form: Container>) -> Vec<(At<Group::Form<J>, S>, At<Group::Form<J>, S>)> {
                components!(@$each $members self, |d| both_tails::<Group, J, S, _>(d, among, x))
            }

            fn push_each(&self, scalars: &mut Vec<Traced>) {
                let _: Vec<()> = components!(@$each $members self, |d| d.push_scalars(scalars));
            }

            fn each_from<T: Double>(scalars: &mut Scalars<T>, count: usize) -> Vec<Rc<dyn Law<T>>> {
                let kinds: &[fn(&mut Scalars<T>) -> Rc<dyn Law<T>>] = &[$(|scalars| Rc::new($D::law_from(scalars))),*];
                kinds.iter().cycle().take(count).map(|rebuild| rebuild(scalars)).collect()
            }

            fn mixed_density<S: Real>(&self, _weights: &[S], _x: &[S::Base]) -> Option<S> {
                components!(@mixed $each self _weights _x)
            }
        }
    };
    (@mixed list $this:ident $weights:ident $x:ident) => { Univariate::mixed_density($this, $weights, $x) };
    (@mixed tuple $($unused:ident)*) => { None };
    (@list [] $this:ident, |$d:ident| $value:expr) => { $this.iter().map(|$d| $value).collect() };
    (@tuple [$($i:tt)*] $this:ident, |$d:ident| $value:expr) => { vec![$({ let $d = &$this.$i; $value }),*] };
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($D:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        components!(
            [$($D: Univariate),*] ($($D,)*) where [($(Like<$D>,)*): Parameters],
            Of<<($(Like<$D>,)*) as Parameters>::Form, <($(Like<$D>,)*) as Parameters>::Scalar>, tuple [$($i)*] [$($D)*]
        );
    };
}
components!([D: Univariate] Vec<D> where [], Like<D>, list [] [D]);
components!([D: Univariate, const N: usize] [D; N] where [], Like<D>, list [] [D]);
__for_each_arity!(components);
