//! Reading the times of a `DiffEqArray`, plain or tracked.

use chainrules_broadcast::broadcast;

use chainrules_core::*;

use crate::indexed::{Like, apply_once, inspect, part};
use crate::rules::{Named, ToStates};
use crate::{Collection, Indexed, Trajectory, VectorOfArray};

/// The differentiable ways to read a [`DiffEqArray`](crate::DiffEqArray) whose states have the form `K`, plain
/// or tracked, beside those of [`Indexed`]. Each result is a copy.
pub trait Timed<K: Form>: Argument<Form = Trajectory<K>> + Sized {
    /// The states without their times.
    #[track_caller]
    fn states(&self) -> At<VectorOfArray<K>, Self::Scalar> {
        apply_once!(VectorOfArray<K>, ToStates, self)
    }

    /// The times.
    #[track_caller]
    fn times(&self) -> At<Vector, Self::Scalar> {
        part!(Vector, self, |x| &x.numbers.1, |x| &mut x.numbers.1)
    }

    /// The time of one state.
    ///
    /// # Panics
    /// If the index is out of bounds.
    #[track_caller]
    fn time(&self, index: usize) -> Self::Scalar {
        crate::indexed::check_member("time", index, self.member_count());
        part!(Point, self, move |x| &x.numbers.1[index], move |x| &mut x
            .numbers
            .1[index],)
    }

    /// The parameters, if there are any.
    #[track_caller]
    fn parameters(&self) -> Option<At<Vector, Self::Scalar>> {
        const PRESENT: &str = "a tangent has its value's shape";
        engine::outlined(self, |x| x.numbers.2.is_some(), |x| x.numbers.2.is_some())
            .then_some(())?;
        Some(part!(
            Vector,
            self,
            |x| x.numbers.2.as_ref().expect(PRESENT),
            |x| x.numbers.2.as_mut().expect(PRESENT),
        ))
    }

    /// A copy with names.
    ///
    /// # Errors
    /// As [`DiffEqArray::with_names`](crate::DiffEqArray::with_names).
    #[track_caller]
    fn named(
        &self,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<At<Trajectory<K>, Self::Scalar>, Error> {
        let names = names.into_iter().map(Into::into).collect();
        try_apply(Named(names), (ByRef(self),))
    }

    /// The [`series`](Indexed::series) of the variable that has this name, if one has.
    #[track_caller]
    fn variable(&self, name: &str) -> Option<At<Like<K, Vector>, Self::Scalar>>
    where
        K: Container,
    {
        let component = Self::operand::<Self::Scalar>(self)
            .outline()
            .names()?
            .iter()
            .position(|known| known == name)?;
        Some(self.series(component))
    }

    /// The state at `time`. It is differentiable in the states, the times and `time`.
    ///
    /// The solution of an `Ode` solves its equation again from the state before, so the result has the solver's accuracy. It forgets
    /// the equation when it is stored, or gets another state or other parameters.
    ///
    /// Otherwise the state is on the straight line between its neighbours. At a stored time the derivative is that of the interval
    /// after it, and at the last that of the interval before. Where a time is repeated, as at a jump, the last of its states counts.
    ///
    /// # Errors
    /// If the times are not finite and in ascending order, `time` is outside them, or the neighbours differ in
    /// shape. A solver may have errors of its own.
    #[track_caller]
    fn interpolate<A, S: Real>(&self, time: A) -> Result<At<K, S>, Error>
    where
        K: Container,
        A: Argument<Form = Point>,
        Self::Scalar: Promote<A::Scalar, Output = S>,
    {
        let time = A::promote::<S>(&time);
        let (before, after) = neighbours(
            &Self::operand::<Self::Scalar>(self).peek().numbers.1,
            time.detach().into(),
        )?;
        if let Some(flow) = Self::operand::<Self::Scalar>(self)
            .outline()
            .notes
            .flow
            .clone()
        {
            let first = Argument::promote::<S>(&self.member(before));
            let parameters =
                Argument::promote::<S>(&self.parameters().expect("a solution has parameters"));
            let times = [Argument::promote::<S>(&self.time(before)), time];
            return crate::flow::continued::<K, S>(flow, first, parameters, times);
        }
        let shape = |index: usize| inspect!(self => Self, |states| tangent::shape(&states[index]));
        let (left, right) = (shape(before), shape(after));
        if left != right {
            return Err(Error::shape_mismatch("interpolate", left, right));
        }
        let [(t0, u0), (t1, u1)] = [before, after].map(|index| {
            let time = Argument::promote::<S>(&self.time(index));
            (time, Argument::promote::<S>(&self.member(index)))
        });
        let weight = if before == after {
            S::zero()
        } else {
            (time - t0) / (t1 - t0)
        };
        Ok(broadcast((u0, u1, weight), |(u0, u1, w)| {
            u0.strong_mul(1.0 - w) + u1.strong_mul(w)
        }))
    }
}

impl<K: Form, A: Argument<Form = Trajectory<K>>> Timed<K> for A {}

/// The ends of the interval that holds `time`. They are the same where the last state has no interval.
fn neighbours<T: Real>(times: &ndarray::Array1<T>, time: f64) -> Result<(usize, usize), Error> {
    let invalid = |parameter, value, requirement| Error::InvalidParameter {
        function: "interpolate",
        parameter,
        value,
        requirement,
    };
    let (mut last, mut reached) = (f64::MIN, 0);
    for t in times.iter().map(|t| t.detach().into()) {
        if !(last..=f64::MAX).contains(&t) {
            let requirement = "finite and not less than the one before";
            return Err(invalid("each time", t, requirement));
        }
        (last, reached) = (t, reached + usize::from(t <= time));
    }
    if reached == 0 || time > last {
        return Err(invalid("time", time, "between the first time and the last"));
    }
    let latest = reached - 1;
    Ok(match reached < times.len() {
        true => (latest, reached),
        false if latest > 0 && times[latest - 1] < times[latest] => (latest - 1, latest),
        false => (latest, latest),
    })
}
