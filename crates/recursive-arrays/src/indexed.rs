//! Reading the members of a `VectorOfArray` or a `DiffEqArray`, plain or tracked.

use chainrules_core::engine::{Level, pick_out};
use chainrules_core::*;
use ndarray::{Axis, Dimension, IntoDimension, Ix0, Ix1, IxDyn};

use crate::pick::{Pick, Places};
use crate::rules::{SelectMembers, TakeElements, ToDense, ToMembers};
use crate::{DiffEqArray, Trajectory, VectorOfArray};

/// The form of a [`VectorOfArray`] or a [`DiffEqArray`]. The members come first among its scalars.
pub trait Collection: Form {
    /// The form of a member.
    type Member: Form;

    #[doc(hidden)]
    fn members<T: Real>(x: &Self::Ref<T>) -> &[Of<Self::Member, T>];

    #[doc(hidden)]
    fn members_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [Of<Self::Member, T>];

    #[doc(hidden)]
    fn select<T: Real>(x: &Self::Ref<T>, indices: &[usize]) -> Self::Of<T>;

    /// The adjoint of `select`.
    #[doc(hidden)]
    fn add_selected<T: Real>(dx: &mut Self::Of<T>, indices: &[usize], dy: &Self::Of<T>);
}

fn select<V: Differentiable>(members: &[V], indices: &[usize]) -> Vec<Tangent<V>> {
    indices
        .iter()
        .map(|&index| members[index].to_tangent())
        .collect()
}

fn add_selected<V: Differentiable>(dx: &mut [V], indices: &[usize], dy: &[Tangent<V>]) {
    for (&index, dy) in indices.iter().zip(dy) {
        dx[index].add_tangent(dy);
    }
}

impl<K: Form> Collection for VectorOfArray<K> {
    type Member = K;

    fn members<T: Real>(x: &Self::Of<T>) -> &[Of<K, T>] {
        &x.members
    }

    fn members_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [Of<K, T>] {
        &mut x.members
    }

    fn select<T: Real>(x: &Self::Of<T>, indices: &[usize]) -> Self::Of<T> {
        select(&x.members, indices).into()
    }

    fn add_selected<T: Real>(dx: &mut Self::Of<T>, indices: &[usize], dy: &Self::Of<T>) {
        add_selected(&mut dx.members, indices, &dy.members);
    }
}

impl<K: Form> Collection for Trajectory<K> {
    type Member = K;

    fn members<T: Real>(x: &Self::Of<T>) -> &[Of<K, T>] {
        &x.numbers.0
    }

    fn members_mut<T: Real>(x: &mut Self::Of<T>) -> &mut [Of<K, T>] {
        &mut x.numbers.0
    }

    fn select<T: Real>(x: &Self::Of<T>, indices: &[usize]) -> Self::Of<T> {
        let (states, times, parameters) = &x.numbers;
        let states = select(states, indices);
        DiffEqArray {
            numbers: (states, times.select(Axis(0), indices), parameters.clone()),
            notes: x.notes.clone(),
        }
    }

    fn add_selected<T: Real>(dx: &mut Self::Of<T>, indices: &[usize], dy: &Self::Of<T>) {
        let (states, times, parameters) = &mut dx.numbers;
        add_selected(states, indices, &dy.numbers.0);
        for (&index, &dt) in indices.iter().zip(&dy.numbers.1) {
            times[index] += dt;
        }
        parameters.add_tangent(&dy.numbers.2);
    }
}

pub(crate) type Inner<A> = <<A as Argument>::Scalar as Level>::Inner;
pub(crate) type Member<A> = <<A as Argument>::Form as Collection>::Member;

/// The arrangement `J` of the kind of number in a `K`.
pub(crate) type Like<K, J> = <<K as Arranged>::Domain as Domain>::Of<J>;

/// `$body` for the `$members` of the argument `$x` of type `$A`. It may use nothing but their shapes.
macro_rules! inspect {
    ($x:expr => $A:ty, |$members:ident| $body:expr) => {
        chainrules_core::engine::outlined::<$A, _>(
            $x,
            |x| {
                let $members = <<$A as Argument>::Form>::members(x);
                $body
            },
            |x| {
                let $members = <<$A as Argument>::Form>::members(x);
                $body
            },
        )
    };
}
pub(crate) use inspect;

/// The part of form `$P` that `$get` and `$get_mut` lead to.
macro_rules! part {
    ($P:ty, $whole:expr, $get:expr, $get_mut:expr $(,)?) => {
        chainrules_core::engine::pick_part::<$P, _>($whole, $get, $get, $get_mut)
    };
}
pub(crate) use part;

/// The result of form `$P` of the rule `$Rule`, which a tape records once however often a loop asks.
macro_rules! apply_once {
    ($P:ty, $Rule:ident, $x:expr) => {{
        let key = || (std::any::TypeId::of::<$Rule>(), 0);
        match Argument::recall::<$P>($x, key) {
            Some(y) => y,
            None => {
                let y = apply($Rule, (ByRef($x),));
                Argument::remember::<$P>($x, key, &y);
                y
            }
        }
    }};
}
pub(crate) use apply_once;

#[track_caller]
pub(crate) fn check_member(function: &str, index: usize, count: usize) {
    assert!(
        index < count,
        "{function}: the index {index} is out of bounds for {count} members"
    );
}

/// The differentiable ways to read a [`VectorOfArray`] or a [`DiffEqArray`], plain or tracked. Each result is
/// a copy, and costs its own size.
///
/// # Panics
/// Each method panics if an index is out of bounds, or a mask has the wrong length.
pub trait Indexed: Argument<Form: Collection> + Sized {
    /// The number of members.
    #[track_caller]
    fn member_count(&self) -> usize {
        inspect!(self => Self, |members| members.len())
    }

    /// The number of real scalars in all members.
    #[track_caller]
    fn scalar_count(&self) -> usize {
        inspect!(self => Self, |members| members.iter().map(tangent::len).sum())
    }

    /// The member at `index`.
    #[track_caller]
    fn member(&self, index: usize) -> At<Member<Self>, Self::Scalar> {
        check_member("member", index, self.member_count());
        part!(
            Member<Self>,
            self,
            move |x| &Self::Form::members(x)[index],
            move |x| &mut Self::Form::members_mut(x)[index],
        )
    }

    /// All members.
    #[track_caller]
    fn members(&self) -> Vec<At<Member<Self>, Self::Scalar>> {
        unbundle(apply(ToMembers, (ByRef(self),)))
    }

    /// The members in a range, in a list of any order and with any repeats, or where a mask holds. Times go
    /// with them.
    ///
    /// ```
    /// use recursive_arrays::{Indexed, VectorOfArray};
    ///
    /// let x = VectorOfArray::from(vec![1.0_f64, 2.0, 3.0]);
    /// assert_eq!(x.select_members([2, 0, 2]).as_slice(), [3.0, 1.0, 3.0]);
    /// assert_eq!(x.select_members(1..), x.select_members([false, true, true]));
    /// ```
    #[track_caller]
    fn select_members(&self, members: impl Into<Pick>) -> At<Self::Form, Self::Scalar> {
        let indices = members
            .into()
            .indices("select_members", 0, self.member_count());
        pick_out::<Self::Form, _, _>(SelectMembers(indices), ByRef(self))
    }

    /// The element at `index` of one member.
    #[track_caller]
    fn element(
        &self,
        member: usize,
        index: impl IntoDimension<Dim = <Member<Self> as Arranged>::Dim>,
    ) -> At<Like<Member<Self>, Point>, Self::Scalar>
    where
        Member<Self>: Numeric,
    {
        let index = index.into_dimension();
        let picks = Vec::from_iter([member].iter().chain(index.slice()).map(|&i| Pick::At(i)));
        let Places { places, .. } = Places::picked::<Self>("element", self, &picks);
        let rule = TakeElements::<Point>::new(Ix0(), places);
        pick_out::<Like<Member<Self>, Point>, _, _>(rule, ByRef(self))
    }

    /// The elements at every combination of the picks, of which the first chooses members and each other
    /// one is for an axis of theirs. A single index drops its axis. Members may be ragged, so long as
    /// each pick gives as many indices in each.
    ///
    /// ```
    /// use ndarray::array;
    /// use recursive_arrays::{Indexed, VectorOfArray};
    ///
    /// let x = VectorOfArray::from(vec![array![1.0, 2.0], array![3.0, 4.0, 5.0]]);
    /// assert_eq!(x.pick(&[(..).into(), [1, 0].into()]), array![[2.0, 1.0], [4.0, 3.0]].into_dyn());
    /// assert_eq!(x.pick(&[1.into(), (1..).into()]), array![4.0, 5.0].into_dyn());
    /// ```
    #[track_caller]
    fn pick(&self, picks: &[Pick]) -> At<Like<Member<Self>, Dense<IxDyn>>, Self::Scalar>
    where
        Member<Self>: Numeric,
    {
        let Places { dim, places } = Places::picked::<Self>("pick", self, picks);
        let rule = TakeElements::<Dense<IxDyn>>::new(dim, places);
        pick_out::<Like<Member<Self>, Dense<IxDyn>>, _, _>(rule, ByRef(self))
    }

    /// One component across all members: the element at this logical position of each.
    #[track_caller]
    fn series(&self, component: usize) -> At<Like<Member<Self>, Vector>, Self::Scalar>
    where
        Member<Self>: Numeric,
    {
        let count = self.member_count();
        let places = (0..count).map(|member| (member, component)).collect();
        let rule = TakeElements::<Vector>::new(Ix1(count), places);
        pick_out::<Like<Member<Self>, Vector>, _, _>(rule, ByRef(self))
    }

    /// The members as one array, whose first axis counts them.
    ///
    /// # Errors
    /// [`Error::Ragged`], which names the first member of another shape.
    #[track_caller]
    fn to_dense(&self) -> Result<At<crate::rules::Stacked<Member<Self>>, Self::Scalar>, Error>
    where
        Member<Self>: Numeric,
    {
        try_apply(ToDense, (ByRef(self),))
    }
}

impl<A: Argument<Form: Collection>> Indexed for A {}
