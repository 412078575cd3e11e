//! How an equation is solved.

use chainrules_core::Error;

/// A way to take steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Tsitouras's explicit Runge–Kutta method of order 5. It is the fastest unless the equation is stiff.
    Explicit,
    /// Backward differentiation formulas of orders 1 to 5, for stiff equations.
    Bdf,
    /// A singly diagonally implicit Runge–Kutta method of order 3. It suits stiff equations at loose tolerances, and those with many
    /// events, since it starts at its full order.
    Sdirk,
}

/// A way to differentiate a solution. Both are under error control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sensitivity {
    /// Solves for the state's derivative in each tracked number, along with the state. Its cost grows with their count.
    Forward,
    /// Keeps the solution, and then solves one equation backwards in time. Its cost grows with the count of the times.
    Adjoint,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) method: Option<Method>,
    pub(crate) sensitivity: Option<Sensitivity>,
    pub(crate) rtol: f64,
    /// One for all components, or one for each.
    pub(crate) atol: Option<Vec<f64>>,
    pub(crate) max_steps: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: None,
            sensitivity: None,
            rtol: 1e-6,
            atol: None,
            max_steps: 100_000,
        }
    }
}

/// An error unless `holds` is true of each of the `values`.
pub(crate) fn require(
    parameter: &'static str,
    requirement: &'static str,
    values: &[f64],
    holds: impl Fn(usize, f64) -> bool,
) -> Result<(), Error> {
    let Some(i) = (0..values.len()).find(|&i| !holds(i, values[i])) else {
        return Ok(());
    };
    let error = Error::InvalidParameter {
        function: "Ode",
        parameter,
        value: values[i],
        requirement,
    };
    match values.len() {
        1 => Err(error),
        len => Err(error.at_element(&[len], i)),
    }
}

impl Settings {
    /// The absolute tolerance of each of `n` components.
    pub(crate) fn checked_atol(&self, n: usize) -> Result<Vec<f64>, Error> {
        require("rtol", "from 1e-13 to 0.1", &[self.rtol], |_, rtol| {
            (1e-13..=0.1).contains(&rtol)
        })?;
        let default = [1e-3 * self.rtol];
        let atol = self.atol.as_deref().unwrap_or(&default);
        require("atol", "positive and finite", atol, |_, atol| {
            atol > 0.0 && atol.is_finite()
        })?;
        match atol {
            &[atol] => Ok(vec![atol; n]),
            _ if atol.len() == n => Ok(atol.to_vec()),
            _ => Err(Error::shape_mismatch(
                "Ode: atol and the state",
                &[atol.len()][..],
                &[n][..],
            )),
        }
    }
}
