//! From the user's closures to functions of one flat vector.

use std::sync::Arc;

use autodiff_tape::{Tracked, Var};
use chainrules_arrays::{flatten, unflatten};
use chainrules_core::engine::{outlined, retype};
use chainrules_core::{Argument, Error, Form, Of, Point, Promote, Vector, tangent};
use ndarray::{Array1, s};

use crate::function::Flat;

mod sealed {
    use super::*;

    pub trait Sealed<K: Form, Kind> {
        fn into_tracked(self) -> Result<Var<Of<K, f64>>, Error>;
    }

    pub struct Whole;
    pub struct Listed;
    pub struct Fallible<Kind>(Kind);
}
use sealed::*;

/// What a closure of an [`Ode`](crate::Ode) may return for a value of the form `K`: such a value, an array of tracked scalars for a
/// vector, or either in a `Result`. The compiler finds `Kind`.
#[diagnostic::on_unimplemented(
    message = "a closure of this `Ode` cannot return `{Self}`",
    note = "a rate or a new state has the type of the state, or is an array of tracked scalars; a condition is a scalar"
)]
pub trait Returned<K: Form, Kind>: Sealed<K, Kind> {}

impl<R: Sealed<K, Kind>, K: Form, Kind> Returned<K, Kind> for R {}

impl<A: Argument<Scalar: Promote<Var<f64>, Output = Var<f64>>>> Sealed<A::Form, Whole> for A {
    fn into_tracked(self) -> Result<Var<Of<A::Form, f64>>, Error> {
        Ok(retype(A::promote::<Var<f64>>(&self)))
    }
}

impl<const N: usize> Sealed<Vector, Listed> for [Var<f64>; N] {
    fn into_tracked(self) -> Result<Var<Array1<f64>>, Error> {
        Ok(Var::from_iter(self))
    }
}

impl<R: Sealed<K, Kind>, K: Form, Kind> Sealed<K, Fallible<Kind>> for Result<R, Error> {
    fn into_tracked(self) -> Result<Var<Of<K, f64>>, Error> {
        self?.into_tracked()
    }
}

/// A closure of the time, the state and the parameters, with its result in one vector.
pub(crate) struct Closure<U, P>(
    Arc<dyn Fn(Var<f64>, U, P) -> Result<Var<Array1<f64>>, Error> + Send + Sync>,
);

impl<U, P> Clone for Closure<U, P> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<U: Tracked<Scalar = f64>, P: Tracked<Scalar = f64>> Closure<U, P> {
    /// One whose result must have the state's shape. An error calls the two by `names`.
    pub(crate) fn to_state<R: Returned<U::Form, Kind>, Kind>(
        names: &'static str,
        f: impl Fn(Var<f64>, U, P) -> R + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |t, u, p| {
            let y = f(t, u, p).into_tracked()?;
            let shape = |x: &Var<Of<U::Form, f64>>| {
                outlined(
                    x,
                    |_| unreachable!("a tracked value is whole"),
                    U::Form::shape::<f64>,
                )
            };
            match (shape(&U::joined(u)), shape(&y)) {
                (state, result) if state == result => Ok(flatten(y)),
                (state, result) => Err(Error::shape_mismatch(names, state, result)),
            }
        }))
    }

    pub(crate) fn to_number<R: Returned<Point, Kind>, Kind>(
        f: impl Fn(Var<f64>, U, P) -> R + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |t, u, p| {
            Ok(Var::from_iter([f(t, u, p).into_tracked()?]))
        }))
    }

    /// The function of z = (t, u, p), for a state and parameters in the shapes of `likes`.
    pub(crate) fn flat(&self, likes: &Arc<(Of<U::Form, f64>, Of<P::Form, f64>)>) -> Flat
    where
        Of<U::Form, f64>: Send + Sync,
        Of<P::Form, f64>: Send + Sync,
    {
        let (f, likes, n) = (self.0.clone(), likes.clone(), tangent::len(&likes.0));
        Arc::new(move |z| {
            let u = U::parted(retype(unflatten(&likes.0, z.slice(s![1..=n]))));
            let p = P::parted(retype(unflatten(&likes.1, z.slice(s![n + 1..]))));
            f(z.at(0), u, p)
        })
    }
}
