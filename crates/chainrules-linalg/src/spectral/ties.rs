//! Eigenvalues and singular values that are equal, or as good as equal.
//!
//! At a tie the derivative has a term 0/0, whose limit a pullback cannot know. It matters only if the vectors are used. But
//! their cotangent may then be exactly zero, as in V ln(Λ) Vᵀ at the identity, so their use is watched.

use std::cell::Cell;
use std::rc::Rc;

use chainrules_core::toolkit::is_plain;
use chainrules_core::*;
use ndarray::{Array2, ArrayRef1, ArrayRef2};

use crate::matrices::{largest, magnitudes, product};
use crate::unrolled::{Described, Description};
use crate::{backend, jacobi};

/// How a pullback learns that the vectors were used, where their cotangent does not say so.
pub(super) enum Usage {
    Unseen,
    /// In a compiled model, which leaves a NaN to the tape.
    Assumed,
    Watched(Watch),
}

#[derive(Clone, Default)]
pub(super) struct Watch(Rc<Flags>);

#[derive(Default)]
struct Flags {
    has_tie: Cell<bool>,
    was_used: Cell<bool>,
}

impl Watch {
    pub(super) fn over<R>(&self, rule: R) -> Used<R, Usage> {
        Used(rule, Usage::Watched(self.clone()))
    }

    /// The vectors that the rule gave.
    #[track_caller]
    pub(super) fn vectors<S: Real>(&self, vectors: At<Matrix, S>) -> At<Matrix, S> {
        if is_plain::<S>() || !self.0.has_tie.get() {
            return vectors;
        }
        let flags = self.0.clone();
        hook(vectors, move |cotangent| {
            flags.was_used.set(true);
            cotangent
        })
    }
}

/// A decomposition whose pullback needs to know the [`Usage`].
pub(super) trait Decomposition<T: Real>: Sized + 'static {
    type Factors: Differentiable<Scalar = T, Form: Form<Of<T> = Self::Factors>>;

    #[track_caller]
    fn new(usage: Usage, a: &ArrayRef2<T>) -> Result<Self, Error>;
    fn value(&self) -> Self::Factors;
    fn push(&self, da: &Array2<T>) -> Self::Factors;
    fn pull(&self, dy: &Self::Factors) -> Array2<T>;
}

/// The public rule of a [`Decomposition`].
pub(super) trait Decomposes: Copy + Send + Sync + 'static {
    type At<T: Real>: Decomposition<T>;
}

/// That rule with a `U` that says how its vectors are used.
#[derive(Clone, Copy)]
pub(super) struct Used<R, U>(R, U);

/// Stands for [`Usage::Assumed`] in a rule that must be `Send`.
#[derive(Clone, Copy)]
struct Assumed;

impl From<Assumed> for Usage {
    fn from(_: Assumed) -> Self {
        Self::Assumed
    }
}

impl<T: Real, R: Decomposes, U: Into<Usage>> Rule1<Array2<T>> for Used<R, U> {
    type Output = <R::At<T> as Decomposition<T>>::Factors;
    type Error = Error;

    both_modes! {
        fn(self, a: Array2<T>) { let at = R::At::<T>::new(self.1.into(), &a)?; }
        value: at.value(),
        push: |da| at.push(da),
        pull: |dy, da| da.add(at.pull(dy)),
    }

    fn describe_to_trace(&self, a: &Described<Array2<T>>) -> Option<Description> {
        Replay::<(Array2<T>,)>::new(Used(self.0, Assumed)).described(a)
    }
}

/// The distances between the values of a decomposition.
pub(super) struct Gaps {
    values: Vec<f64>,
    /// Within this distance of each value, a quotient would be rounding errors that look like a number.
    noise: Vec<f64>,
    usage: Usage,
}

impl Gaps {
    pub(super) fn new<T: Real>(
        usage: Usage,
        a: &ArrayRef2<T>,
        (u, values, v): (&ArrayRef2<T>, &ArrayRef1<T>, &ArrayRef2<T>),
    ) -> Self {
        let values = Vec::from_iter(values.iter().map(|x| x.plain()));
        let mut terms = vec![largest(&values); values.len()];
        if jacobi::has_small(values.iter().copied())
            && backend::lend(a, |a| jacobi::is_graded(a.faer()))
        {
            // Jacobi's errors are those of the terms of uᵀ A v.
            let sizes = product(&magnitudes(a), &magnitudes(v)) * magnitudes(u);
            terms = sizes.sum_axis(ndarray::Axis(0)).to_vec();
        }
        // A cotangent's own rounding errors are divided by the distance too.
        let rounding = 4.0 * f64::EPSILON * values.len() as f64;
        let closest = T::epsilon().plain().powf(2.0 / 3.0);
        let noise = values
            .iter()
            .zip(terms)
            .map(|(value, terms)| rounding * terms + closest * value.abs())
            .collect();
        let gaps = Self {
            values,
            noise,
            usage,
        };
        if let Usage::Watched(Watch(flags)) = &gaps.usage {
            let is_tied = |k: usize| gaps.is_tie((k, k)) || gaps.is_tie((k, k.saturating_sub(1)));
            flags.has_tie.set((0..gaps.values.len()).any(is_tied));
        }
        gaps
    }

    /// Whether two values are equal. The pair (k, k) stands for value k and 0.
    pub(super) fn is_tie(&self, (i, j): (usize, usize)) -> bool {
        let other = if i == j { 0.0 } else { self.values[j] };
        (self.values[i] - other).abs() <= self.noise[i].max(self.noise[j])
    }

    /// x over the `gap` of a pair. An exact zero stays zero.
    pub(super) fn divide<T: Real>(&self, x: T, gap: T, pair: (usize, usize)) -> T {
        match (x.is_hard_zero(), self.is_tie(pair)) {
            (true, _) => T::zero(),
            (false, true) => x / T::zero(),
            (false, false) => x / gap,
        }
    }

    /// Whether the pair is a tie that one of these cotangents touches. Any tie may be touched if the use of the vectors
    /// `is_hidden` behind a cotangent of all zeros.
    pub(super) fn is_undetermined<T: Real>(
        &self,
        pair: (usize, usize),
        is_hidden: bool,
        cotangents: &[T],
    ) -> bool {
        self.is_tie(pair) && (is_hidden || !cotangents.iter().all(|x| x.is_hard_zero()))
    }

    /// In the sweep that is running.
    pub(super) fn vectors_were_used(&self) -> bool {
        match &self.usage {
            Usage::Unseen => false,
            Usage::Assumed => true,
            Usage::Watched(Watch(flags)) => flags.was_used.take(),
        }
    }
}
