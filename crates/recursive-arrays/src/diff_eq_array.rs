//! The solution of a differential equation.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::Arc;

use chainrules_core::*;
use ndarray::{Array1, ArrayView1, aview0};

use crate::flow::Flow;
use crate::rules::FromTimes;

/// States with a time each, and optionally the parameters that gave them and a name for each component of
/// a state. The states, the times and the parameters all get cotangents.
///
/// [`Indexed`](crate::Indexed) and [`Timed`](crate::Timed) have the operations that can be differentiated.
///
/// ```
/// use ndarray::array;
/// use recursive_arrays::{DiffEqArray, Timed};
///
/// let solution = DiffEqArray::new(vec![array![0.0, 1.0], array![2.0, 5.0]], array![0.0, 1.0])?.with_names(["x", "v"])?;
/// assert_eq!(solution.interpolate(0.25)?, array![0.5, 2.0]);
/// assert_eq!(solution.variable("v"), Some(array![1.0, 5.0]));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DiffEqArray<V: Differentiable> {
    /// The states, the times and the parameters.
    pub(crate) numbers: (Vec<V>, Array1<V::Scalar>, Option<Array1<V::Scalar>>),
    pub(crate) notes: Notes,
}

/// What a solution has beside its numbers.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub(crate) names: Option<Arc<[String]>>,
    /// The equation that leads from each state to the next, under these parameters.
    pub(crate) flow: Option<Arc<dyn Flow>>,
}

impl PartialEq for Notes {
    fn eq(&self, other: &Self) -> bool {
        self.names == other.names
    }
}

impl fmt::Debug for Notes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Notes")
            .field("names", &self.names)
            .field("has_equation", &self.flow.is_some())
            .finish()
    }
}

/// The form of a [`DiffEqArray`] whose states have the form `K`.
#[derive(Clone, Copy, Debug)]
pub struct Trajectory<K>(PhantomData<K>);

/// The [`DiffEqArray`] of a list of plain or tracked states, and their times.
///
/// # Errors
/// If their numbers differ.
#[track_caller]
pub fn diff_eq_array<B, K: Form, A>(
    states: B,
    times: A,
) -> Result<At<Trajectory<K>, <B::Scalar as Promote<A::Scalar>>::Output>, Error>
where
    B: Bundle<Form = Vec<K>, Scalar: Promote<A::Scalar>>,
    A: Argument<Form = Vector>,
{
    try_apply(FromTimes, (bundle(states), times))
}

/// [`diff_eq_array`] with parameters.
///
/// # Errors
/// If the numbers of states and times differ.
#[track_caller]
pub fn diff_eq_array_with_parameters<B, K: Form, A, P, S: Real>(
    states: B,
    times: A,
    parameters: P,
) -> Result<At<Trajectory<K>, S>, Error>
where
    B: Bundle<Form = Vec<K>, Scalar: Promote<A::Scalar, Output: Promote<P::Scalar, Output = S>>>,
    A: Argument<Form = Vector>,
    P: Argument<Form = Vector>,
{
    try_apply(FromTimes, (bundle(states), times, parameters))
}

impl<V: Differentiable> DiffEqArray<V> {
    /// The states at these times.
    ///
    /// # Errors
    /// If their numbers differ.
    pub fn new(
        states: impl Into<Vec<V>>,
        times: impl Into<Array1<V::Scalar>>,
    ) -> Result<Self, Error> {
        let (states, times) = (states.into(), times.into());
        if states.len() != times.len() {
            return Err(Error::shape_mismatch(
                "DiffEqArray: states and times",
                &[states.len()][..],
                times.shape(),
            ));
        }
        Ok(Self {
            numbers: (states, times, None),
            notes: Notes::default(),
        })
    }

    /// The same with these parameters.
    pub fn with_parameters(mut self, parameters: impl Into<Array1<V::Scalar>>) -> Self {
        (self.numbers.2, self.notes.flow) = (Some(parameters.into()), None);
        self
    }

    /// The same with a name for each scalar of a state, in logical order.
    ///
    /// # Errors
    /// If a name is given twice, or a state has another number of scalars.
    pub fn with_names(
        mut self,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self, Error> {
        let names: Arc<[String]> = names.into_iter().map(Into::into).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::other(format!(
                "DiffEqArray: the name `{name}` is given twice"
            )));
        }
        self.notes.names = Some(names);
        for state in &self.numbers.0 {
            self.check_names(state)?;
        }
        Ok(self)
    }

    fn check_names(&self, state: &V) -> Result<(), Error> {
        match (self.names(), tangent::len(state)) {
            (Some(names), len) if names.len() != len => Err(Error::shape_mismatch(
                "DiffEqArray: names and a state",
                &[names.len()][..],
                &[len][..],
            )),
            _ => Ok(()),
        }
    }

    /// Adds a state at the end.
    ///
    /// # Errors
    /// If it does not have a scalar per name. The array is then as it was.
    #[expect(clippy::missing_panics_doc, reason = "a vector takes any scalar")]
    pub fn push(&mut self, time: V::Scalar, state: V) -> Result<(), Error> {
        self.check_names(&state)?;
        self.notes.flow = None;
        self.numbers.0.push(state);
        self.numbers
            .1
            .push(ndarray::Axis(0), aview0(&time))
            .expect("a vector takes a scalar");
        Ok(())
    }

    /// The names of the variables.
    pub fn names(&self) -> Option<&[String]> {
        self.notes.names.as_deref()
    }

    /// The states, the times and the parameters, with no copy.
    pub fn as_parts(
        &self,
    ) -> (
        &[V],
        ArrayView1<'_, V::Scalar>,
        Option<ArrayView1<'_, V::Scalar>>,
    ) {
        let (states, times, parameters) = &self.numbers;
        (states, times.view(), parameters.as_ref().map(|p| p.view()))
    }

    /// Each time with its state.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (V::Scalar, &V)> + ExactSizeIterator {
        self.numbers.1.iter().copied().zip(&self.numbers.0)
    }
}

impl<V: Differentiable> Default for DiffEqArray<V> {
    fn default() -> Self {
        Self {
            numbers: Default::default(),
            notes: Notes::default(),
        }
    }
}

impl<V: Differentiable> Index<usize> for DiffEqArray<V> {
    type Output = V;

    #[track_caller]
    fn index(&self, index: usize) -> &V {
        &self.numbers.0[index]
    }
}
