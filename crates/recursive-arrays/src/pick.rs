//! Choices of indices along one axis.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use chainrules_core::{Argument, Arranged, Differentiable, Numeric};
use ndarray::{Dimension, IxDyn};

use crate::indexed::{Collection, Indexed, inspect};

/// A choice along one axis. It converts from an index, a range, and a list of indices or of `bool`s.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pick {
    /// One index, which drops the axis.
    At(usize),
    /// A range of indices.
    Range(Bound<usize>, Bound<usize>),
    /// Indices in any order, with any repeats.
    List(Vec<usize>),
    /// The indices at which a mask holds.
    Mask(Vec<bool>),
}

impl From<usize> for Pick {
    fn from(index: usize) -> Self {
        Self::At(index)
    }
}

macro_rules! ranges {
    ($($Range:ty),*) => {$(
        impl From<$Range> for Pick {
            fn from(range: $Range) -> Self {
                Self::Range(range.start_bound().cloned(), range.end_bound().cloned())
            }
        }
    )*};
}
ranges!(
    Range<usize>,
    RangeFrom<usize>,
    RangeFull,
    RangeInclusive<usize>,
    RangeTo<usize>,
    RangeToInclusive<usize>
);

macro_rules! lists {
    ($($Variant:ident $Item:ty),*) => {$(
        lists!(@ $Variant [] Vec<$Item>, [] &Vec<$Item>, [] &[$Item], [const N: usize] [$Item; N], [const N: usize] &[$Item; N]);
    )*};
    (@ $Variant:ident $([$($generics:tt)*] $List:ty),*) => {$(
        impl<$($generics)*> From<$List> for Pick {
            fn from(list: $List) -> Self {
                Self::$Variant(list.to_vec())
            }
        }
    )*};
}
lists!(List usize, Mask bool);

impl Pick {
    /// # Panics
    /// If the pick does not fit an axis of length `len`; `function` is named as the cause.
    #[track_caller]
    pub(crate) fn indices(&self, function: &str, axis: usize, len: usize) -> Vec<usize> {
        let indices = match self {
            Self::At(index) => (*index < len).then(|| vec![*index]),
            Self::Range(start, end) => vec![(); len].get((*start, *end)).map(|run| {
                let start = match *start {
                    Bound::Included(start) => start,
                    Bound::Excluded(before) => before + 1,
                    Bound::Unbounded => 0,
                };
                Vec::from_iter(start..start + run.len())
            }),
            Self::List(indices) => indices
                .iter()
                .all(|&index| index < len)
                .then(|| indices.clone()),
            Self::Mask(mask) => {
                (mask.len() == len).then(|| Vec::from_iter((0..len).filter(|&index| mask[index])))
            }
        };
        match indices {
            Some(indices) => indices,
            None => panic!("{function}: {self:?} does not fit axis {axis}, of length {len}"),
        }
    }

    fn keeps_axis(&self) -> bool {
        !matches!(self, Self::At(_))
    }
}

fn dim_of_member<V: Differentiable<Form: Arranged>>(member: &V) -> <V::Form as Arranged>::Dim {
    V::Form::dim::<V::Scalar>(&member.hold())
}

/// The shape of a result, and for each of its elements the member and the logical position in that.
pub(crate) struct Places {
    pub(crate) dim: IxDyn,
    pub(crate) places: Vec<(usize, usize)>,
}

impl Places {
    #[track_caller]
    pub(crate) fn picked<A: Argument<Form: Collection<Member: Numeric>>>(
        function: &str,
        x: &A,
        picks: &[Pick],
    ) -> Self {
        let count = x.member_count();
        let Some((first, others)) = picks.split_first() else {
            panic!("{function}: there is no pick for the members")
        };
        let chosen = first.indices(function, 0, count);

        let (mut places, mut lens) = (Vec::new(), None);
        // With no member chosen, the first one still says how long the other axes are.
        let stand_in = (chosen.is_empty() && count > 0).then_some(&0);
        for &member in chosen.iter().chain(stand_in) {
            let dim = inspect!(x => A, |members| dim_of_member(&members[member]));
            assert!(
                dim.ndim() == others.len(),
                "{function}: member {member} has the shape {:?}, but there are {} picks for it",
                dim.slice(),
                others.len()
            );
            let (mut positions, mut own_lens) = (vec![0], Vec::new());
            for (axis, (pick, &len)) in others.iter().zip(dim.slice()).enumerate() {
                let indices = pick.indices(function, axis + 1, len);
                positions = positions
                    .iter()
                    .flat_map(|position| indices.iter().map(move |index| position * len + index))
                    .collect();
                own_lens.extend(pick.keeps_axis().then_some(indices.len()));
            }
            let lens = lens.get_or_insert_with(|| own_lens.clone());
            assert!(
                *lens == own_lens,
                "{function}: member {member} gives the shape {own_lens:?}, but an earlier one {lens:?}"
            );
            if !chosen.is_empty() {
                places.extend(positions.into_iter().map(|position| (member, position)));
            }
        }
        let kept = others.iter().filter(|pick| pick.keeps_axis());
        let mut dim = Vec::from_iter(first.keeps_axis().then_some(chosen.len()));
        dim.extend(lens.unwrap_or_else(|| vec![0; kept.count()]));
        Self {
            dim: IxDyn(&dim),
            places,
        }
    }
}
