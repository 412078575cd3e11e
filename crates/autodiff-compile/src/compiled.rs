//! The types that users hold.

use std::borrow::Cow;
use std::fmt;

use autodiff_tape::Var;
use chainrules_core::Error;
use ndarray::{Array1, ArrayBase, ArrayRef1, ArrayView1, Data, Ix1};

use crate::derive::Task;
use crate::driver::Driver;
use crate::plan::Plan;
use crate::sparsity::{path, pattern};
use crate::tape::{Function, Request};

pub(crate) mod sealed {
    pub trait Sealed {
        fn elements(&self) -> std::borrow::Cow<'_, [f64]>;
    }
}

/// A point or a direction: a view of a vector of `f64`, or a reference to such a vector, slice, array or `Vec`.
pub trait Coordinates: sealed::Sealed {}

macro_rules! coordinates {
    ($([$($generics:tt)*] $Type:ty, |$x:ident| $elements:expr;)*) => {$(
        impl<$($generics)*> Coordinates for $Type {}

        impl<$($generics)*> sealed::Sealed for $Type {
            #[inline]
            fn elements(&self) -> Cow<'_, [f64]> {
                let $x = self;
                $elements
            }
        }
    )*};
}

coordinates! {
    [] &[f64], |x| Cow::Borrowed(x);
    [] &Vec<f64>, |x| Cow::Borrowed(x);
    [const N: usize] &[f64; N], |x| Cow::Borrowed(*x);
    [] &ArrayRef1<f64>, |x| in_order(x);
    [S: Data<Elem = f64>] &ArrayBase<S, Ix1>, |x| in_order(x);
    [] ArrayView1<'_, f64>, |x| in_order(x);
}

#[inline]
fn in_order(x: &ArrayRef1<f64>) -> Cow<'_, [f64]> {
    x.as_slice()
        .map_or_else(|| Cow::Owned(x.to_vec()), Cow::Borrowed)
}

/// A function from a vector to a number, such as a log density, whose gradient comes from a program.
///
/// The first call runs on the tape and is traced. Later ones run the program, unless they take another branch, meet an
/// invalid parameter or give a number that is not finite: those run on the tape. So the answers are the tape's, up to
/// rounding. [`plan`](Self::plan) says what runs how, or why the function stays on the tape.
///
/// **The function must be pure:** its result may depend on its argument and on data that do not change, but not on a
/// counter, a `Cell` or a random number generator. It is called only now and then, and at times twice. The program is
/// compared with the tape in the first calls and ever more rarely after, which finds impurity but not at once.
///
/// A clone shares the program, so give each thread its own.
#[derive(Clone)]
pub struct Compiled<F> {
    function: F,
    driver: Driver,
}

impl<F: Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error>> Compiled<F> {
    /// Takes the function. Nothing is compiled until the first call.
    pub fn new(function: F) -> Self {
        Self {
            function,
            driver: Driver::default(),
        }
    }

    /// Writes the gradient at `x` into `out` and returns the value, as [`autodiff_tape::try_gradient_into`] does.
    ///
    /// # Errors
    /// That of the function, or one that says that it is not pure. After an error `out` is unchanged.
    ///
    /// # Panics
    /// If the function does, or `out` is not as long as `x`.
    #[inline]
    #[track_caller]
    pub fn try_gradient_into(
        &mut self,
        x: impl Coordinates,
        out: &mut [f64],
    ) -> Result<f64, Error> {
        let (function, mut value) = (Function::Scalar(&self.function), [0.0]);
        let request = &mut Request {
            function,
            task: Task::Gradient,
            point: &x.elements(),
            seed: &[],
            value: &mut value,
            derivative: out,
        };
        self.driver.call(request).map(|()| value[0])
    }

    /// Whether there is a program.
    pub fn is_compiled(&self) -> bool {
        self.driver.is_compiled()
    }

    /// What runs how, or what keeps the function on the tape.
    pub fn plan(&self) -> Plan {
        Plan(vec![self.driver.part("The gradient")])
    }
}

/// [`Compiled`] for a function from a vector to a vector, such as the right-hand side of a differential equation.
///
/// The value and each product with the Jacobian J have a program of their own, from their first call.
///
/// ```
/// use autodiff_compile::CompiledVector;
/// use autodiff_tape::Var;
///
/// let mut f = CompiledVector::new(|x| Ok(Var::from_iter([x.at(0) * x.at(1), x.at(1).powi(3)])));
/// let (mut y, mut product) = ([0.0; 2], [0.0; 2]);
/// f.try_pushforward_into(&[3.0, 2.0], &[0.0, 1.0], &mut y, &mut product)?;
/// assert_eq!((y, product), ([6.0, 8.0], [3.0, 12.0]));
/// assert_eq!(f.jacobian_pattern(&[0.0, 0.0])?, [(0, 0), (0, 1), (1, 1)]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// Each call gives that of the function, or one that says that it is not pure. Its buffers are then unchanged.
///
/// # Panics
/// Each call panics if the function does, or if a buffer has the wrong length.
#[derive(Clone)]
pub struct CompiledVector<F> {
    function: F,
    /// Those of the value, the pushforward and the pullback.
    drivers: [Driver; 3],
}

#[allow(
    clippy::missing_errors_doc,
    clippy::missing_panics_doc,
    reason = "the type has them"
)]
impl<F: Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error>> CompiledVector<F> {
    /// Takes the function. Nothing is compiled until the first call.
    pub fn new(function: F) -> Self {
        Self {
            function,
            drivers: Default::default(),
        }
    }

    /// [`new`](Self::new), but an equal trace of any such function gets the program that was made before.
    #[doc(hidden)]
    pub fn remembered(function: F) -> Self {
        Self {
            function,
            drivers: std::array::from_fn(|_| Driver::remembering()),
        }
    }

    /// Writes the value at `x` into `y`.
    #[track_caller]
    pub fn try_value_into(&mut self, x: impl Coordinates, y: &mut [f64]) -> Result<(), Error> {
        self.call(0, Task::Value, [&x.elements(), &[]], y, &mut [])
    }

    /// Writes the value at `x` into `y`, and J `dx` into `dy`. On the tape this takes a sweep per element of `y`.
    #[track_caller]
    pub fn try_pushforward_into(
        &mut self,
        x: impl Coordinates,
        dx: impl Coordinates,
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<(), Error> {
        let (x, dx) = (x.elements(), dx.elements());
        check_lengths(
            "try_pushforward_into",
            [x.len(), dx.len(), y.len(), dy.len()],
        );
        self.try_pushforwards_into(1, [&x, &dx], y, dy)
    }

    /// The same for matrices `dx` and `dy`, by rows, that have `k` columns in every call.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn try_pushforwards_into(
        &mut self,
        k: usize,
        [x, dx]: [&[f64]; 2],
        y: &mut [f64],
        dy: &mut [f64],
    ) -> Result<(), Error> {
        self.call(1, Task::Pushforward(k), [x, dx], y, dy)
    }

    /// Writes the value at `x` into `y`, and Jᵀ `dy` into `dx`.
    #[track_caller]
    pub fn try_pullback_into(
        &mut self,
        x: impl Coordinates,
        dy: impl Coordinates,
        y: &mut [f64],
        dx: &mut [f64],
    ) -> Result<(), Error> {
        let (x, dy) = (x.elements(), dy.elements());
        check_lengths("try_pullback_into", [x.len(), dx.len(), y.len(), dy.len()]);
        self.call(2, Task::Pullback, [&x, &dy], y, dx)
    }

    /// The row and the column of each entry of J that can be other than 0, sorted. It comes from a trace at `x`, and holds
    /// wherever the function takes the same branches, whichever values happen to be 0. A matrix operation counts as dense.
    ///
    /// It is also an error if the function cannot be traced.
    pub fn jacobian_pattern(&self, x: impl Coordinates) -> Result<Vec<(usize, usize)>, Error> {
        let trace = path::traced(Function::Vector(&self.function), &x.elements())?;
        pattern::of_jacobian(
            &trace.map_err(|reason| Error::other(format!("jacobian_pattern: {reason}")))?,
        )
    }

    /// Whether there is a program for each kind of call that has been made, and one has been.
    pub fn is_compiled(&self) -> bool {
        let mut called = self
            .drivers
            .iter()
            .filter(|driver| driver.was_called())
            .peekable();
        called.peek().is_some() && called.all(Driver::is_compiled)
    }

    /// What runs how, or what keeps the function on the tape.
    pub fn plan(&self) -> Plan {
        let parts = self
            .drivers
            .iter()
            .zip(["The value", "The pushforward", "The pullback"]);
        let was_called = self.drivers.iter().any(Driver::was_called);
        Plan(
            parts
                .filter(|(driver, _)| driver.was_called() || !was_called)
                .map(|(driver, name)| driver.part(name))
                .collect(),
        )
    }

    #[track_caller]
    fn call(
        &mut self,
        driver: usize,
        task: Task,
        [point, seed]: [&[f64]; 2],
        value: &mut [f64],
        derivative: &mut [f64],
    ) -> Result<(), Error> {
        self.drivers[driver].call(&mut Request {
            function: Function::Vector(&self.function),
            task,
            point,
            seed,
            value,
            derivative,
        })
    }
}

#[track_caller]
fn check_lengths(function: &str, [x, dx, y, dy]: [usize; 4]) {
    assert!(
        x == dx,
        "{function}: `x` has {x} elements, but `dx` has {dx}"
    );
    assert!(
        y == dy,
        "{function}: `y` has {y} elements, but `dy` has {dy}"
    );
}

impl<F> fmt::Debug for Compiled<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("is_compiled", &self.driver.is_compiled())
            .finish_non_exhaustive()
    }
}

impl<F> fmt::Debug for CompiledVector<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("CompiledVector").finish_non_exhaustive()
    }
}
