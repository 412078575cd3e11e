//! The rules of the constructors and of indexing, for use with `rrule` and `frule`.

use std::marker::PhantomData;

use chainrules_core::engine::{Extent, borrow, pool};
use chainrules_core::toolkit::{Buffer, Elements, in_shape_of, write_elements, write_slice};
use chainrules_core::*;
use ndarray::{Array1, Axis, Dimension, Ix1, RemoveAxis};

use crate::forms::{Parts, stacked_dim};
use crate::indexed::{Inner, Like, check_member};
use crate::{ArrayPartition, Collection, DiffEqArray, Trajectory, VectorOfArray};

/// The form of members of form `K` as one array.
pub type Stacked<K> = Like<K, Dense<<<K as Arranged>::Dim as Dimension>::Larger>>;

/// The form of a subview along the first axis of an array of form `K`.
pub type Subview<K> = Like<K, Dense<<<K as Arranged>::Dim as Dimension>::Smaller>>;

type Member<X> = <<X as Differentiable>::Form as Collection>::Member;

/// The pullback of a result that holds the argument's first scalars, in their order.
fn pull_leading<Y: Form, X: Differentiable>(dy: &Of<Y, X::Scalar>, dx: Sink<X>) {
    let dy = Elements::<X::Scalar>::of::<Y>(dy);
    write_elements(dx, |dx, add| {
        let (leading, rest) = dx.split_at_mut(dy.len());
        write_slice(leading, add, &dy);
        if !add {
            rest.fill(Default::default());
        }
    });
}

/// Implements the rule of such a result. `$value` is a `Result`, and depends on shapes alone for its error.
macro_rules! leading_scalars {
    ($($(#[$doc:meta])* $($Unit:ident)? = $Rule:ty [$($generics:tt)*] $X:ty => $Y:ty, $Error:ty, |$this:ident, $x:ident| $value:expr;)*) => {$(
        leading_scalars!(@declare $(#[$doc])* $($Unit)?);

        impl<T: Real, $($generics)*> Rule1<$X> for $Rule {
            type Output = Of<$Y, T>;
            type Error = $Error;

            __moves_elements!(Rule1(x: $X));

            fn rrule($this, $x: Input<$X>) -> Result<(Of<$Y, T>, impl Pullback1<Of<$Y, T>, $X>), $Error> {
                let ($x, pullback) = (&*$x, pull_leading::<$Y, $X>);
                Result::<_, $Error>::map($value, |y| (y, pullback))
            }

            fn frule($this, $x: Input<$X>) -> Result<(Of<$Y, T>, impl Pushforward1<Of<$Y, T>, $X>), $Error> {
                let $x = &*$x;
                let y: Of<$Y, T> = Result::<_, $Error>::map($value, |y| y)?;
                let zero = tangent::zero(&y);
                Ok((y, move |dx: Option<&Tangent<$X>>| match dx {
                    Some(dx) => in_shape_of::<$Y, T>(borrow::<$Y, T>(&zero), &Elements::<T>::of::<<$X as Differentiable>::Form>(dx)),
                    None => zero.clone(),
                }))
            }
        }
    )*};
    (@declare) => {};
    (@declare $(#[$doc:meta])* $Unit:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $Unit;
    };
}

fn copied_members<K: Collection, T: Real>(x: &K::Ref<T>) -> Vec<Of<K::Member, T>> {
    K::members::<T>(x)
        .iter()
        .map(Differentiable::to_tangent)
        .collect()
}

leading_scalars! {
    /// The rule of [`vector_of_array`](crate::vector_of_array()).
    FromMembers = FromMembers [V: Differentiable<Scalar = T>] Vec<V> => VectorOfArray<V::Form>, Infallible,
        |self, x| Ok(Vec::<V::Form>::copy::<T>(x).into());
    /// The rule of [`members`](crate::Indexed::members).
    ToMembers = ToMembers [X: Differentiable<Scalar = T, Form: Collection>] X => Vec<Member<X>>, Infallible,
        |self, x| Ok(copied_members::<X::Form, T>(x));
    /// The rule of [`states`](crate::Timed::states).
    ToStates = ToStates [X: Differentiable<Scalar = T, Form: Collection>] X => VectorOfArray<Member<X>>, Infallible,
        |self, x| Ok(copied_members::<X::Form, T>(x).into());
    /// The rule of [`to_dense`](crate::Indexed::to_dense).
    ToDense = ToDense [X: Differentiable<Scalar = T, Form: Collection<Member: Numeric>>] X => Stacked<Member<X>>, Error,
        |self, x| stacked::<Member<X>, T>(X::Form::members::<T>(x));
    /// The rule of [`from_dense`](crate::from_dense).
    FromDense = FromDense [X: Differentiable<Scalar = T, Form: Numeric<Dim: RemoveAxis>>] X => VectorOfArray<Subview<X::Form>>, Infallible,
        |self, x| Ok(subviews::<X::Form, T>(x));
    /// The rule of [`array_partition`](crate::array_partition).
    FromParts = FromParts [X: Differentiable<Scalar = T>] X => ArrayPartition<X::Form>, Infallible,
        |self, x| Ok(ArrayPartition::new(X::Form::copy::<T>(x)));
    /// The rule of [`parts`](crate::Partitioned::parts).
    ToParts = ToParts [P: Differentiable<Scalar = T>] ArrayPartition<P> => P::Form, Infallible,
        |self, x| Ok(x.parts.to_tangent());
    /// The rule of [`to_flat`](crate::Partitioned::to_flat).
    ToFlat = ToFlat [P: Differentiable<Scalar = T, Form: Parts>] ArrayPartition<P> => Like<ArrayPartition<P::Form>, Vector>, Infallible,
        |self, x| Ok(dense::<ArrayPartition<P::Form>, Ix1, T>(ArrayPartition::<P::Form>::dim::<T>(x), ArrayPartition::<P::Form>::elements::<T>(x).into_vec()));
    = FromFlat<P> [P: Parts, X: Differentiable<Scalar = T, Form = Like<ArrayPartition<P>, Vector>>] X => ArrayPartition<P>, Error,
        |self, x| self.fill(X::Form::elements::<T>(x));
    = Named [V: Differentiable<Scalar = T>] DiffEqArray<V> => Trajectory<V::Form>, Error,
        |self, x| x.to_tangent().with_names(self.0);
}

/// An array of the kind of number in a `K`.
fn dense<K: Numeric, D: Dimension + 'static, T: Real>(
    dim: D,
    scalars: Vec<T>,
) -> Of<Like<K, Dense<D>>, T> {
    Like::<K, Dense<D>>::from_elements(&Extent::Axes(dim), scalars)
}

fn stacked<K: Numeric, T: Real>(members: &[Of<K, T>]) -> Result<Of<Stacked<K>, T>, Error> {
    let dim = stacked_dim::<K, T>(members)?;
    let mut scalars = pool::take_room(dim.size() * K::Domain::WIDTH);
    scalars.clear();
    for member in members {
        K::runs(borrow::<K, T>(member), &mut |run: &[T]| {
            scalars.extend_from_slice(run)
        });
    }
    Ok(dense::<K, _, T>(dim, scalars))
}

#[track_caller]
fn subviews<K: Numeric<Dim: RemoveAxis>, T: Real>(
    x: &K::Ref<T>,
) -> VectorOfArray<Of<Subview<K>, T>> {
    let (dim, scalars) = (K::dim::<T>(x), K::elements::<T>(x));
    assert!(
        dim.ndim() > 0,
        "from_dense: an array of shape [] has no members"
    );
    let member = dim.remove_axis(Axis(0));
    let len = member.size() * K::Domain::WIDTH;
    let copied = |k: usize| Buffer::copied(&scalars[k * len..][..len]).into_vec();
    (0..dim[0])
        .map(|k| dense::<K, _, T>(member.clone(), copied(k)))
        .collect()
}

/// The rule of [`with_flat`](crate::Partitioned::with_flat).
#[derive(Debug)]
pub struct FromFlat<P>(Shape, PhantomData<P>);

impl<P> Clone for FromFlat<P> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<P: Parts> FromFlat<P> {
    /// The rule that gives parts in the shapes of `like`.
    #[track_caller]
    pub fn like<A: Argument<Form = ArrayPartition<P>>>(like: &A) -> Self {
        let like = A::operand::<A::Scalar>(like);
        let shape = ArrayPartition::<P>::shape::<Inner<A>>(&like.outline());
        Self(shape, PhantomData)
    }

    fn fill<T: Real>(self, scalars: Elements<T>) -> Result<Of<ArrayPartition<P>, T>, Error> {
        let len = scalars.len() / P::Domain::WIDTH;
        if len != self.0.size() {
            return Err(Error::shape_mismatch("with_flat", self.0, &[len][..]));
        }
        Ok(ArrayPartition::<P>::from_elements(
            &Extent::Nested(Box::new(self.0)),
            scalars.into_vec(),
        ))
    }
}

/// The rule of [`named`](crate::Timed::named).
#[derive(Clone, Debug)]
pub struct Named(pub Vec<String>);

/// The rule of [`diff_eq_array`](crate::diff_eq_array()), with or without parameters.
#[derive(Clone, Copy, Debug)]
pub struct FromTimes;

macro_rules! from_times {
    ($Rule:ident $Pullback:ident $Pushforward:ident $(, $parameters:ident $dparameters:ident: $Parameters:ty)?) => {
        impl<T: Real, V: Differentiable<Scalar = T>> $Rule<Vec<V>, Array1<T> $(, $Parameters)?> for FromTimes {
            type Output = DiffEqArray<Tangent<V>>;
            type Error = Error;

            fn rrule(self, states: Input<Vec<V>>, times: Input<Array1<T>> $(, $parameters: Input<$Parameters>)?)
                -> Result<(Self::Output, impl $Pullback<Self::Output, Vec<V>, Array1<T> $(, $Parameters)?>), Error>
            {
                let y = DiffEqArray::new(states.to_tangent(), times.to_owned())?$(.with_parameters($parameters.to_owned()))?;
                Ok((y, |dy: &Self::Output, dstates: Sink<Vec<V>>, dtimes: Sink<Array1<T>> $(, $dparameters: Sink<$Parameters>)?| {
                    dstates.add_value(dy.numbers.0.to_tangent());
                    dtimes.add(dy.numbers.1.view());
                    $($dparameters.add(dy.numbers.2.as_ref().expect("a cotangent has its value's shape").view());)?
                }))
            }

            fn frule(self, states: Input<Vec<V>>, times: Input<Array1<T>> $(, $parameters: Input<$Parameters>)?)
                -> Result<(Self::Output, impl $Pushforward<Self::Output, Vec<V>, Array1<T> $(, $Parameters)?>), Error>
            {
                let (y, _) = $Rule::rrule(self, states, times $(, $parameters)?)?;
                let zero = tangent::zero(&y);
                Ok((y, move |dstates: Option<&Vec<Tangent<V>>>, dtimes: Option<&Array1<T>> $(, $dparameters: Option<&$Parameters>)?| {
                    let numbers = (dstates.unwrap_or(&zero.numbers.0).clone(), dtimes.unwrap_or(&zero.numbers.1).clone(), None$(.or($dparameters))?.or(zero.numbers.2.as_ref()).cloned());
                    DiffEqArray { numbers, notes: Default::default() }
                }))
            }
        }
    };
}
from_times!(Rule2 Pullback2 Pushforward2);
from_times!(Rule3 Pullback3 Pushforward3, parameters dparameters: Array1<T>);

/// The rule of [`select_members`](crate::Indexed::select_members).
#[derive(Clone, Debug)]
pub struct SelectMembers(pub Vec<usize>);

impl<T: Real, X: Differentiable<Scalar = T, Form: Collection>> Rule1<X> for SelectMembers {
    type Output = Tangent<X>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: X));

    both_modes! {
        fn(self, x: X) {
            if let Some(&last) = self.0.iter().max() {
                check_member("select_members", last, X::Form::members::<T>(&x).len());
            }
        }
        linear: |x| X::Form::select::<T>(x, &self.0),
        pull: |dy, dx| dx.add_with(|dx| X::Form::add_selected::<T>(dx, &self.0, dy)),
    }
}

/// The rule of [`pick`](crate::Indexed::pick), [`element`](crate::Indexed::element) and
/// [`series`](crate::Indexed::series), whose result is arranged as the form `J`.
#[derive(Clone, Debug)]
pub struct TakeElements<J: Container> {
    dim: J::Dim,
    places: Vec<(usize, usize)>,
}

impl<J: Container> TakeElements<J> {
    /// For each element of a result of shape `dim`, `places` has the member and the logical position in it.
    ///
    /// # Panics
    /// If their numbers differ.
    #[track_caller]
    pub fn new(dim: J::Dim, places: Vec<(usize, usize)>) -> Self {
        assert!(
            dim.size() == places.len(),
            "a result of shape {:?} cannot have {} elements",
            dim.slice(),
            places.len()
        );
        Self { dim, places }
    }

    fn by_member(&self) -> impl Iterator<Item = (usize, &[(usize, usize)])> {
        self.places
            .chunk_by(|a, b| a.0 == b.0)
            .map(|places| (places[0].0, places))
    }

    #[track_caller]
    fn check<K: Numeric, T: Real>(&self, members: &[Of<K, T>]) {
        for (member, places) in self.by_member() {
            check_member("series", member, members.len());
            let len = tangent::len(&members[member]) / K::Domain::WIDTH;
            if let Some((_, position)) = places.iter().find(|place| place.1 >= len) {
                panic!("series: member {member} has {len} elements, so none at {position}");
            }
        }
    }

    fn value<K: Numeric, T: Real>(&self, members: &[Of<K, T>]) -> Of<Like<K, J>, T> {
        let (width, mut taken) = (K::Domain::WIDTH, Vec::new());
        for (member, places) in self.by_member() {
            let scalars = Elements::<T>::of::<K>(&members[member]);
            places.iter().for_each(|(_, position)| {
                taken.extend_from_slice(&scalars[position * width..][..width])
            });
        }
        Like::<K, J>::from_elements(&Extent::Axes(self.dim.clone()), taken)
    }

    fn adjoint<K: Numeric, T: Real>(&self, dy: &[T], members: &mut [Of<K, T>]) {
        let (width, mut dy) = (K::Domain::WIDTH, dy.iter());
        for (member, places) in self.by_member() {
            // Each run with the position of its first scalar.
            let (mut runs, mut len) = (Vec::new(), 0);
            K::runs_mut(&mut members[member], &mut |run: &mut [T]| {
                len += run.len();
                runs.push((len - run.len(), run));
            });
            let positions = places.iter().flat_map(|&(_, i)| i * width..(i + 1) * width);
            for (position, &dy) in positions.zip(&mut dy) {
                let run = runs.partition_point(|(start, _)| *start <= position) - 1;
                let (start, run) = &mut runs[run];
                run[position - *start] += dy;
            }
        }
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Collection<Member: Numeric>>, J: Container>
    Rule1<X> for TakeElements<J>
{
    type Output = Of<Like<Member<X>, J>, T>;
    type Error = Infallible;

    __moves_elements!(Rule1(x: X), |rule| Self::new(rule.dim.clone(), rule.places.clone()));

    both_modes! {
        fn(self, x: X) { self.check::<Member<X>, T>(X::Form::members::<T>(&x)); }
        linear: |x| self.value::<Member<X>, T>(X::Form::members::<T>(x)),
        pull: |dy, dx| {
            let dy = Elements::<T>::of::<Like<Member<X>, J>>(dy);
            dx.add_with(|dx| self.adjoint::<Member<X>, T>(&dy, X::Form::members_mut::<T>(dx)));
        },
    }
}
