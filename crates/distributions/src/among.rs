//! The observations that a sum goes over: all of them, or a group such as the censored ones.

use chainrules_arrays::{flatten, select};
use chainrules_core::engine::{assembled, is, known_form, scalars_of};
use chainrules_core::toolkit::{Buffer, dim_of, into_array, is_plain, len_of};
use chainrules_core::*;
use ndarray::{ArrayViewD, Axis, Dimension, Ix1};

/// Takes the elements for some observations from each operand, before the work on them is done.
pub trait Among: Copy {
    /// Whether it takes all.
    const IS_ALL: bool;

    /// The form of what is taken from a `K`. A scalar stays one.
    type Form<K: Container>: Container;

    /// The elements of an operand, which broadcasts to the shape of the observations.
    #[track_caller]
    fn of<A: Argument<Form: Container>>(
        self,
        x: &A,
    ) -> impl Argument<Form = Self::Form<A::Form>, Scalar = A::Scalar>;

    /// The same of a result.
    #[track_caller]
    fn taken<K: Container, S: Real>(self, x: At<K, S>) -> At<Self::Form<K>, S>;
}

/// All the observations.
#[derive(Clone, Copy)]
pub(crate) struct All;

impl Among for All {
    const IS_ALL: bool = true;
    type Form<K: Container> = K;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of<A: Argument<Form: Container>>(
        self,
        x: &A,
    ) -> impl Argument<Form = A::Form, Scalar = A::Scalar> {
        ByRef(x)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn taken<K: Container, S: Real>(self, x: At<K, S>) -> At<K, S> {
        x
    }
}

/// Some of an array of observations, which data picked.
pub(crate) struct Group<'a> {
    shape: &'a [usize],
    positions: Buffer<usize>,
    len: usize,
}

impl<'a> Group<'a> {
    /// The positions in `shape` that pass `test`, and the others.
    #[inline]
    pub(crate) fn parted(shape: &'a [usize], test: impl Fn(usize) -> bool) -> [Self; 2] {
        Self::part(shape, 0..shape.iter().product(), test)
    }

    /// The same within this group.
    #[inline]
    pub(crate) fn split(&self, test: impl Fn(usize) -> bool) -> [Self; 2] {
        Self::part(self.shape, self.positions().iter().copied(), test)
    }

    /// It has no branch, which data in no order would defeat.
    #[inline]
    fn part(
        shape: &'a [usize],
        positions: impl ExactSizeIterator<Item = usize>,
        test: impl Fn(usize) -> bool,
    ) -> [Self; 2] {
        let (all, mut passed) = (positions.len(), 0);
        let (mut first, mut second) = (Buffer::blank(all, 0), Buffer::blank(all, 0));
        let lists = (&mut first[..], &mut second[..]);
        for (seen, position) in positions.enumerate() {
            (lists.0[passed], lists.1[seen - passed]) = (position, position);
            passed += usize::from(test(position));
        }
        [(first, passed), (second, all - passed)].map(|(positions, len)| Self {
            shape,
            positions,
            len,
        })
    }

    fn positions(&self) -> &[usize] {
        &self.positions[..self.len]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The total of a group that is not empty, from the `sum` of its `terms`, of which one may stand for all.
    #[track_caller]
    pub(crate) fn total<S: Real>(&self, terms: &impl Argument, sum: S) -> S {
        match self.len / len_of(terms) {
            1 => sum,
            repeats => sum * S::from_constant(repeats as f64),
        }
    }

    /// Where its observations are in an operand of the shape `own`.
    fn stretched(&self, own: &[usize]) -> Vec<usize> {
        let all = Vec::from_iter(0..own.iter().product());
        let all = ArrayViewD::from_shape(own, &all).expect("the shape is its own");
        let all = all.broadcast(self.shape).expect("the shapes were checked");
        let all = Vec::from_iter(all.iter().copied());
        self.positions().iter().map(|&i| all[i]).collect()
    }

    #[track_caller]
    fn pick<A: Argument<Form: Container>>(
        &self,
        x: &A,
    ) -> At<<A::Form as Container>::Flat, A::Scalar> {
        type Flat<A> = <<A as Argument>::Form as Container>::Flat;
        if const { A::Form::IS_SCALAR } {
            return known_form::<Flat<A>, _>(A::promote::<A::Scalar>(x));
        }
        let dim = dim_of(x);
        let stretched;
        let positions = match dim.size() == self.shape.iter().product() {
            true => self.positions(),
            false => {
                stretched = self.stretched(dim.slice());
                &stretched
            }
        };
        if const { is_plain::<A::Scalar>() } {
            let x = scalars_of::<A, A::Scalar>(x);
            let x = A::Form::elements::<A::Scalar>(&x);
            let picked = into_array(
                Ix1(self.len),
                Buffer::mapped(positions, |i| x[i]).into_vec(),
            );
            return known_form::<Flat<A>, _>(assembled::<Vector, A::Scalar>(picked));
        }
        known_form::<Flat<A>, _>(match is::<A::Form, Vector>() {
            true => select(
                known_form::<Vector, _>(A::promote::<A::Scalar>(x)),
                Axis(0),
                positions,
            ),
            false => select(flatten(ByRef(x)), Axis(0), positions),
        })
    }
}

impl Among for &Group<'_> {
    const IS_ALL: bool = false;
    type Form<K: Container> = K::Flat;

    fn of<A: Argument<Form: Container>>(
        self,
        x: &A,
    ) -> impl Argument<Form = <A::Form as Container>::Flat, Scalar = A::Scalar> {
        self.pick(x)
    }

    fn taken<K: Container, S: Real>(self, x: At<K, S>) -> At<K::Flat, S> {
        self.pick(&x)
    }
}
