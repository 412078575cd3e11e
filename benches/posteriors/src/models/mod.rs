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

    fn gradient(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        spelling: Spelling,
    ) -> Result<f64, Error> {
        try_gradient_into(|theta| self.log_density(theta, spelling), theta, gradient)
    }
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
