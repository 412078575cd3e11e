//! The type that users hold.

use std::fmt;
use std::sync::Arc;

use autodiff_tape::{Tracked, Var};
use chainrules_arrays::flatten;
use chainrules_core::engine::outline;
use chainrules_core::*;
use ndarray::{Array1, ArrayRef2};
use recursive_arrays::Trajectory;
use recursive_arrays::engine::solution;

use crate::closure::{Closure, Returned};
use crate::mass::Mass;
use crate::problem::{Equation, Problem, Root};
use crate::settings::{Method, Sensitivity, Settings};

/// The equation du/dt = f(t, u, p), with its events and the way to solve it.
///
/// Each closure takes the time, the state and the parameters. It must be pure, and own what it captures, so write `move` if it
/// uses data. Whatever is tracked goes in the parameters.
///
/// ```
/// use autodiff_ode::Ode;
/// use recursive_arrays::Indexed;
///
/// // A ball falls from 5 m under the gravity p[0], and keeps the share p[1] of its speed at each bounce.
/// let ball = Ode::new(|_, u, p| [u.at(1), -p.at(0)]).reset_when(|_, u, _| u.at(0), |_, u, p| [u.at(0), -p.at(1) * u.at(1)]);
/// let height: f64 = ball.solve(&[5.0, 0.0], &[10.0, 0.8], &[0.0, 1.8])?.element(1, 0);
/// assert!((height - 3.2).abs() < 1e-9);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
pub struct Ode<U = Var<Array1<f64>>, P = Var<Array1<f64>>> {
    equation: Equation<Closure<U, P>>,
}

impl Ode {
    /// The equation whose state and parameters are vectors, and whose right-hand side is `rate`.
    pub fn new<R: Returned<Vector, Kind>, Kind>(
        rate: impl Fn(Var<f64>, Var<Array1<f64>>, Var<Array1<f64>>) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::structured(rate)
    }
}

impl<U: Tracked<Scalar = f64>, P: Tracked<Scalar = f64>> Ode<U, P> {
    /// [`new`](Ode::new) for a state and parameters of any differentiable types, which the closure names: a scalar, a matrix, an
    /// `ArrayPartition`, a struct, or a tuple of tracked values.
    pub fn structured<R: Returned<U::Form, Kind>, Kind>(
        rate: impl Fn(Var<f64>, U, P) -> R + Send + Sync + 'static,
    ) -> Self {
        let rate = Closure::to_state("Ode: the state and its rate", rate);
        let equation = Equation {
            rate,
            jumps: Vec::new(),
            roots: Vec::new(),
            mass: None,
            settings: Settings::default(),
        };
        Self { equation }
    }

    /// The error that a step may make, relative to the size of a component. It is 10⁻⁶ by default, and from 10⁻¹³ to 0.1.
    #[must_use]
    pub fn rtol(mut self, rtol: f64) -> Self {
        self.equation.settings.rtol = rtol;
        self
    }

    /// The further error that a step may make in a component, however small that is: a number, or one for each component in logical
    /// order. It is a thousandth of `rtol` by default.
    #[must_use]
    pub fn atol(mut self, atol: impl Argument<Scalar = f64>) -> Self {
        self.equation.settings.atol = Some(flatten(atol).to_vec());
        self
    }

    /// The way to take steps. The default is [`Method::Explicit`], or with a [`mass`](Self::mass) [`Method::Bdf`].
    #[must_use]
    pub fn method(mut self, method: Method) -> Self {
        self.equation.settings.method = Some(method);
        self
    }

    /// The way to differentiate. By default it is chosen from the sizes of the problem.
    #[must_use]
    pub fn sensitivity(mut self, sensitivity: Sensitivity) -> Self {
        self.equation.settings.sensitivity = Some(sensitivity);
        self
    }

    /// The most steps of one solve, and of its adjoint. It is 100,000 by default.
    #[must_use]
    pub fn max_steps(mut self, max_steps: usize) -> Self {
        self.equation.settings.max_steps = max_steps;
        self
    }

    /// Makes the equation M du/dt = f(t, u, p), with a constant matrix M that acts on the state in logical order.
    ///
    /// A row of zeros makes its equation a constraint, 0 = f, and the constraints must determine what the other rows leave open
    /// (the system has index 1). The first state, and that after each event, is moved onto them with M u unchanged.
    #[must_use]
    pub fn mass(mut self, matrix: &ArrayRef2<f64>) -> Self {
        self.equation.mass = Some(Arc::new(Mass::new(matrix)));
        self
    }

    /// At each of these times, replaces the state by the result of `jump`, as for a dose.
    ///
    /// A solution holds the state *before* any jump at the same time. Jumps before its first time are left out, and those at one time
    /// happen in the order in which they were added. For a time that depends on the parameters, use
    /// [`reset_when`](Self::reset_when).
    #[must_use]
    pub fn jump_at<R: Returned<U::Form, Kind>, Kind>(
        mut self,
        times: impl IntoIterator<Item = f64>,
        jump: impl Fn(Var<f64>, U, P) -> R + Send + Sync + 'static,
    ) -> Self {
        let jump = Closure::to_state("Ode: the state before and after a jump", jump);
        self.equation
            .jumps
            .push((times.into_iter().collect(), jump));
        self
    }

    /// Whenever `condition` falls from above 0 to 0, replaces the state by the result of `reset`.
    ///
    /// A condition is tested at five points of each step, so a shorter dip below 0 can go unseen. A jump across 0 is no fall.
    #[must_use]
    pub fn reset_when<C: Returned<Point, Test>, R: Returned<U::Form, Kind>, Test, Kind>(
        mut self,
        condition: impl Fn(Var<f64>, U, P) -> C + Send + Sync + 'static,
        reset: impl Fn(Var<f64>, U, P) -> R + Send + Sync + 'static,
    ) -> Self {
        let reset = Closure::to_state("Ode: the state before and after a reset", reset);
        self.equation.roots.push(Root {
            condition: Closure::to_number(condition),
            reset: Some(reset),
        });
        self
    }

    /// Ends the solution when `condition` first falls to 0, as in [`reset_when`](Self::reset_when). The later times are then left out, and
    /// the last time and state are those of the event.
    #[must_use]
    pub fn stop_when<C: Returned<Point, Kind>, Kind>(
        mut self,
        condition: impl Fn(Var<f64>, U, P) -> C + Send + Sync + 'static,
    ) -> Self {
        self.equation.roots.push(Root {
            condition: Closure::to_number(condition),
            reset: None,
        });
        self
    }

    /// The states at `times`, from the state `first` at the first of them. All three arguments may be plain or tracked.
    ///
    /// # Errors
    /// - If the times are not finite and ascending, a shape does not fit, or a setting is out of its range.
    /// - [`Error::Integration`] if the solver cannot go on, which a sampler takes as a rejection.
    /// - That of a closure, as it is.
    /// - If a second derivative is asked for.
    #[track_caller]
    pub fn solve<A, B, C, S: Real>(
        &self,
        first: A,
        parameters: B,
        times: C,
    ) -> Result<At<Trajectory<U::Form>, S>, Error>
    where
        A: Argument<
                Form = U::Form,
                Scalar: Promote<B::Scalar, Output: Promote<C::Scalar, Output = S>>,
            >,
        B: Argument<Form = P::Form>,
        C: Argument<Form = Vector>,
        Of<U::Form, f64>: Send + Sync,
        Of<P::Form, f64>: Send + Sync,
    {
        let likes = Arc::new((outline(&first), outline(&parameters)));
        let equation = self.equation.map(|closure| closure.flat(&likes));
        let problem = Problem::new(equation, tangent::len(&likes.0))?;
        let arguments = [
            Argument::promote::<S>(&flatten(first)),
            Argument::promote::<S>(&flatten(parameters)),
            C::promote::<S>(&times),
        ];
        solution::<U::Form, S>(Arc::new(problem), &likes.0, arguments)
    }
}

impl<U, P> Clone for Ode<U, P> {
    fn clone(&self) -> Self {
        Self {
            equation: self.equation.map(Closure::clone),
        }
    }
}

impl<U, P> fmt::Debug for Ode<U, P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Ode")
            .field("settings", &self.equation.settings)
            .finish_non_exhaustive()
    }
}

#[test]
fn the_rule_passes_the_checker() -> Result<(), Error> {
    let ode = Ode::new(|t, u, p| [u.at(1), (p.at(1) * t).cos() - p.at(0) * u.at(0)]).rtol(1e-11);
    let ode = ode
        .jump_at([0.3], |_, u, p| u * p)
        .reset_when(|_, u, _| u.at(0), |t, u, _| [u.at(0), -t * u.at(1)]);
    let arguments = (
        ndarray::array![0.5, -1.0],
        ndarray::array![2.0, 0.7],
        ndarray::array![0.1, 0.4, 1.0],
    );
    for sensitivity in [Sensitivity::Forward, Sensitivity::Adjoint] {
        let likes = Arc::new((Array1::zeros(2), Array1::zeros(2)));
        let equation = ode
            .clone()
            .sensitivity(sensitivity)
            .equation
            .map(|closure| closure.flat(&likes));
        let rule = recursive_arrays::engine::Solve(Arc::new(Problem::new(equation, 2)?));
        chainrules_test::test_rrule(rule.clone(), (&arguments.0, &arguments.1, &arguments.2));
        chainrules_test::test_frule(rule, (&arguments.0, &arguments.1, &arguments.2));
    }
    Ok(())
}
