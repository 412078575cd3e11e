//! diffsol's implicit methods.

use std::cell::RefCell;

use chainrules_core::Error;
use diffsol::error::OdeSolverError::{
    StepSizeTooSmall, TooManyErrorTestFailures, TooManyNonlinearSolverFailures,
};
use diffsol::{
    Bdf, DiffsolError, FaerContext, FaerSparseMat, FaerVec, OdeBuilder, OdeSolverMethod,
    OdeSolverProblem, OdeSolverState, OdeSolverStopReason, Sdirk, Tableau, Vector,
};

use super::bridge::{Bridge, NewtonSolver, elements, elements_mut};
use super::calls::Calls;
use super::{Scheme, Setback, Tolerances};
use crate::settings::Method;

struct Implicit<'p, 'a, 'b, S> {
    problem: &'p OdeSolverProblem<Bridge<'a, 'b>>,
    solver: S,
    length: f64,
    buffer: FaerVec<f64>,
}

/// A stretch: its length, the first y, and for a system with a mass matrix that and the first slope.
pub(super) struct Stretch<'a> {
    pub(super) length: f64,
    pub(super) y: &'a [f64],
    pub(super) mass: Option<(&'a FaerSparseMat<f64>, Vec<f64>)>,
}

/// Sets up a solver, and lets `run` use it.
pub(super) fn with_scheme<R>(
    method: Method,
    mut calls: Calls,
    tolerances: &Tolerances,
    stretch: Stretch,
    run: &mut dyn FnMut(&mut dyn Scheme) -> Result<R, Error>,
) -> Result<R, Error> {
    calls.accept(0.0, stretch.y);
    let calls = RefCell::new(calls);
    let bridge = Bridge {
        calls: &calls,
        len: stretch.y.len(),
        mass: stretch.mass.as_ref().map(|mass| mass.0),
        context: FaerContext::new(),
    };
    let builder = OdeBuilder::<FaerSparseMat<f64>>::new()
        .rtol(tolerances.rtol)
        .atol(tolerances.atol.iter().copied());
    let mut problem = builder.build_from_eqn(bridge).map_err(Error::other)?;
    let options = &mut problem.ode_options;
    options.max_number_timesteps = usize::MAX;
    options.min_timestep = (1e-60 * stretch.length).max(f64::MIN_POSITIVE);
    options.max_error_test_failures = 200;
    options.max_nonlinear_solver_failures = 100;
    (options.min_timestep_shrink, options.max_timestep_growth) = (Some(0.2), Some(10.0));

    let newton = NewtonSolver {
        calls: Some(&calls),
        matrix: None,
    };
    match method {
        Method::Sdirk => {
            let state = stretch.first_state(&problem, 3)?;
            let solver = Sdirk::<_, _>::new(&problem, state, Tableau::esdirk34(), newton);
            run(&mut stretch.scheme(&problem, solver).map_err(Error::other)?)
        }
        _ => {
            let solver = Bdf::<_, _>::new(&problem, stretch.first_state(&problem, 1)?, newton);
            run(&mut stretch.scheme(&problem, solver).map_err(Error::other)?)
        }
    }
}

impl Stretch<'_> {
    fn first_state<S: OdeSolverState<FaerVec<f64>>>(
        &self,
        problem: &OdeSolverProblem<Bridge>,
        order: usize,
    ) -> Result<S, Error> {
        let mut state = S::new_without_initialise(problem).map_err(Error::other)?;
        if let Some(error) = problem.eqn.calls.borrow_mut().take_fault(0.0) {
            return Err(error);
        }
        let mut parts = state.as_mut();
        if let Some((_, slope)) = &self.mass {
            elements_mut(parts.dy).copy_from_slice(slope);
        }
        parts.set_step_size(1.0, &problem.atol, problem.rtol, &problem.eqn, order);
        let least = 1e20 * problem.ode_options.min_timestep;
        *parts.h = parts.h.max(least).min(self.length);
        Ok(state)
    }

    fn scheme<'p, 'a, 'b, S: OdeSolverMethod<'p, Bridge<'a, 'b>>>(
        &self,
        problem: &'p OdeSolverProblem<Bridge<'a, 'b>>,
        solver: Result<S, DiffsolError>,
    ) -> Result<Implicit<'p, 'a, 'b, S>, DiffsolError> {
        let mut solver = solver?;
        solver.set_stop_time(self.length)?;
        Ok(Implicit {
            problem,
            solver,
            length: self.length,
            buffer: FaerVec::zeros(self.y.len(), FaerContext::new()),
        })
    }
}

impl<'p, 'a, 'b, S: OdeSolverMethod<'p, Bridge<'a, 'b>>> Scheme for Implicit<'p, 'a, 'b, S> {
    fn step(&mut self) -> Result<f64, Setback> {
        let outcome = self.solver.step();
        let (mut calls, state) = (self.problem.eqn.calls.borrow_mut(), self.solver.state());
        calls.check().map_err(Setback::Failure)?;
        calls.accept(state.t, elements(state.y));
        match outcome {
            Ok(OdeSolverStopReason::TstopReached) => Ok(self.length),
            Ok(_) => Ok(state.t),
            Err(DiffsolError::OdeSolverError(
                StepSizeTooSmall { .. } | TooManyErrorTestFailures { .. },
            )) => Err(Setback::Underflow),
            Err(DiffsolError::OdeSolverError(TooManyNonlinearSolverFailures { .. })) => {
                Err(Setback::Newton)
            }
            Err(error) => Err(Setback::Failure(Error::other(error))),
        }
    }

    fn end(&self) -> &[f64] {
        elements(self.solver.state().y)
    }

    fn interpolate(&mut self, point: f64) -> &[f64] {
        self.solver
            .interpolate_inplace(point.min(self.solver.state().t), &mut self.buffer)
            .expect("the point is in the step");
        elements(&self.buffer)
    }

    fn slope(&mut self, point: f64, n: usize) -> Vec<f64> {
        self.solver
            .interpolate_dy_inplace(point.min(self.solver.state().t), &mut self.buffer)
            .expect("the point is in the step");
        let (mut slope, calls) = (elements(&self.buffer)[..n].to_vec(), self.problem.eqn.calls);
        calls
            .borrow_mut()
            .correct(point, self.interpolate(point), &mut slope);
        slope
    }

    fn fault(&mut self, point: f64) -> Option<Error> {
        self.problem.eqn.calls.borrow_mut().take_fault(point)
    }
}
