//! The models, each written as a user would write it.

mod arma11;
mod diamonds;
mod eight_schools;
mod garch11;
mod gauss_mix;
mod gp_poisson;
mod hmm;
mod irt_2pl;
mod lotka_volterra;
mod mvn_wishart;
mod radon;
mod wells;

use autodiff::fit::{self, Sampler};
use autodiff::prelude::*;

/// How the costly part of a model is written.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spelling {
    /// With whatever the library has for the purpose.
    Tuned,
    /// As a newcomer would: operators, densities and `for` loops.
    Plain,
}

pub(crate) trait Model: Sync {
    /// The number of unconstrained coordinates.
    fn dim(&self) -> usize;

    fn log_density(&self, theta: Var<Array1<f64>>, spelling: Spelling) -> Result<Var<f64>, Error>;

    /// The same density as the statements of a model that keeps its own books.
    fn stated(&self, m: &mut fit::Model) -> Result<(), Error>;

    /// How many of the first coordinates come last in that model.
    fn stated_last(&self) -> usize {
        0
    }

    /// The same density with one scalar statement per observation.
    fn loops(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error>;

    /// The function that writes the gradient at a point and returns the value.
    fn gradient(&self, variant: Variant) -> Gradient<'_> {
        let plain = |theta| self.log_density(theta, Spelling::Plain);
        match variant {
            Variant::Tuned => on_tape(|theta| self.log_density(theta, Spelling::Tuned)),
            Variant::Plain => on_tape(plain),
            Variant::Compiled => compiled(plain),
            Variant::Loops => on_tape(|theta| self.loops(theta)),
            Variant::LoopsCompiled => compiled(|theta| self.loops(theta)),
            Variant::Stated => stated(|m| self.stated(m), self.stated_last()),
        }
    }
}

/// A spelling, and the engine that runs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Variant {
    Tuned,
    Plain,
    /// The plain spelling, compiled.
    Compiled,
    Loops,
    LoopsCompiled,
    /// The statements, compiled.
    Stated,
}

impl Variant {
    pub(crate) const ALL: [Self; 6] = [
        Self::Tuned,
        Self::Plain,
        Self::Compiled,
        Self::Loops,
        Self::LoopsCompiled,
        Self::Stated,
    ];
}

pub(crate) type Gradient<'a> = Box<dyn FnMut(&[f64], &mut [f64]) -> anyhow::Result<f64> + 'a>;

fn on_tape<'a>(density: impl Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + 'a) -> Gradient<'a> {
    Box::new(move |theta, gradient| Ok(try_gradient_into(&density, theta, gradient)?))
}

/// It is an error if the model stays on the tape.
fn compiled<'a>(
    density: impl Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + 'a,
) -> Gradient<'a> {
    let mut fast = Compiled::new(density);
    Box::new(move |theta, gradient| {
        let value = fast.try_gradient_into(theta, gradient)?;
        anyhow::ensure!(fast.is_compiled(), "{}", fast.plan());
        Ok(value)
    })
}

/// Takes and gives the coordinates in the order of the references.
fn stated<'a>(
    model: impl Fn(&mut fit::Model) -> Result<(), Error> + Send + Sync + 'a,
    last: usize,
) -> Gradient<'a> {
    let (mut density, mut rotated) = (Sampler::new().density(model), Vec::new());
    Box::new(move |theta, gradient| {
        let mut theta = theta;
        let density = density
            .as_mut()
            .map_err(|error| anyhow::anyhow!("{error}"))?;
        if last > 0 {
            theta.clone_into(&mut rotated);
            rotated.rotate_left(last);
            theta = &rotated;
        }
        let value = density.try_gradient_into(theta, gradient)?;
        gradient.rotate_right(last);
        anyhow::ensure!(density.is_compiled(), "{}", density.plan());
        Ok(value)
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub(crate) name: &'static str,
    /// Prepares the model from the text of its `data.json`.
    pub(crate) load: fn(&str) -> anyhow::Result<Box<dyn Model>>,
}

macro_rules! known {
    ($($model:ident)*) => { [$(Known { name: stringify!($model), load: $model::load }),*] };
}

pub(crate) const MODELS: [Known; 12] = known!(
    eight_schools diamonds radon wells irt_2pl gauss_mix garch11 arma11 hmm gp_poisson lotka_volterra mvn_wishart
);
