//! The models, each written as a user would write it.

mod diamonds;
mod eight_schools;
mod garch11;
mod radon;
mod wells;

use autodiff::prelude::*;

pub(crate) trait Model: Sync {
    /// The number of unconstrained coordinates.
    fn dim(&self) -> usize;

    fn log_density(&self, theta: Var<Array1<f64>>) -> Result<Var<f64>, Error>;

    fn gradient(&self, theta: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        try_gradient_into(|theta| self.log_density(theta), theta, gradient)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub(crate) name: &'static str,
    /// Prepares the model from the text of its `data.json`.
    pub(crate) load: fn(&str) -> anyhow::Result<Box<dyn Model>>,
}

pub(crate) const MODELS: [Known; 5] = [
    Known {
        name: "eight_schools",
        load: eight_schools::load,
    },
    Known {
        name: "diamonds",
        load: diamonds::load,
    },
    Known {
        name: "radon",
        load: radon::load,
    },
    Known {
        name: "wells",
        load: wells::load,
    },
    Known {
        name: "garch11",
        load: garch11::load,
    },
];
