//! Running a model again at the draws of a fit.

use chainrules_core::Error;
use ndarray::{Axis, concatenate};

use super::{Columns, Fit, Plan};
use crate::model::posterior::{Closure, inspect};
use crate::model::{Given, LOG_LIKELIHOOD, Model, Origin, Purpose};

impl Fit {
    /// The fit with a draw for each observation, under that observation's name: the posterior predictive distribution.
    ///
    /// The model takes its parameters from this fit by name, and computes anew what it keeps and generates. So to predict on
    /// new data, pass the model with those. Of an observation itself only the shape is read.
    ///
    /// # Errors
    /// That of the model at any draw, and if this fit lacks one of its parameters or has it in another shape.
    pub fn predict(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error>,
        seed: u64,
    ) -> Result<Self, Error> {
        self.again(&model, Purpose::Predict, seed)
    }

    /// The fit with one more quantity, `log_lik`: the log density of each observation at each draw, in the order of the
    /// statements. Leave-one-out cross-validation needs that.
    ///
    /// # Errors
    /// As [`predict`](Self::predict) has, and if the model observes nothing or the fit has that name already.
    pub fn log_likelihood(
        &self,
        model: impl Fn(&mut Model) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        if self.names().contains(&LOG_LIKELIHOOD) {
            return Err(Error::other(format!(
                "the fit has a `{LOG_LIKELIHOOD}` already"
            )));
        }
        let mut fit = self.again(&model, Purpose::Score, 0)?;
        let (old, new) = (&self.quantities, &fit.quantities);
        if new.named.is_empty() && !old.values.is_empty() {
            return Err(Error::other(
                "the model observes nothing, so it has no log likelihood",
            ));
        }
        let values = concatenate![Axis(2), old.values, new.values];
        fit.quantities = Columns {
            named: [&old.named[..], &new.named[..]].concat(),
            values: values.as_standard_layout().into_owned(),
        };
        Ok(fit)
    }

    fn again(&self, model: &Closure, purpose: Purpose, seed: u64) -> Result<Self, Error> {
        let (chains, draws) = self.dim();
        let plan = Plan {
            chains,
            draws,
            ..self.plan
        };
        // The bits are flipped so that the seed of the fit, used again, does not repeat its random numbers.
        let new = Self::tabulate((plan, !seed, None), [], &mut |chain, draw, ledger| {
            let given = Given::draw(&self.quantities.named, self.quantities.row(chain, draw));
            inspect(model, &[], (purpose, Origin::Draw(given)), ledger).map(|()| [])
        })?;
        Ok(Self {
            plan: self.plan,
            caveats: self.caveats.or(new.caveats),
            statistics: self.statistics.clone(),
            quantities: new.quantities,
            rejections: [&self.rejections[..], &new.rejections].concat(),
        })
    }
}
