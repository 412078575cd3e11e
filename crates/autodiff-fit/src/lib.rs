//! From a statistical model to a fit that can be trusted.
//!
//! A model states its parameters and observations to a [`Model`]. Its dimension, its constraints and their Jacobian follow from
//! those. A [`Sampler`] makes a [`Fit`] of it, which prints as a table and ends with any reasons to doubt it.
//!
//! ```
//! use autodiff::fit::{Model, Sampler};
//! use autodiff::prelude::*;
//!
//! let y = array![4.1, 5.3, 4.6, 6.2, 4.8];
//! let model = |m: &mut Model| {
//!     let mu = m.param("mu", Normal::new(0.0, 10.0)?)?;
//!     let sigma = m.param("sigma", Exponential::new(1.0)?)?;
//!     m.observe("y", Normal::new(mu, sigma)?, &y)
//! };
//! let fit = Sampler::new().seed(1).sample(model)?;
//! println!("{fit}");
//! assert!((fit.get("mu")?.mean().unwrap() - 5.0).abs() < 0.1);
//! # Ok::<(), Error>(())
//! ```
//!
//! | Feature | Adds |
//! | --- | --- |
//! | none | the module [`optimize`], with `minimize` |
//! | `argmin` | a function as a problem for argmin's solvers |
//! | `nuts` | models, samplers and fits, and the module `nuts` for a log density that is written by hand |
//! | `compile` | a model's gradient comes from a compiled program |
//! | `least-squares` | the module `least_squares` |
//! | `plot` | `Fit::plot` |

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "least-squares")]
pub mod least_squares;
pub mod optimize;

#[cfg(feature = "nuts")]
mod density;
#[cfg(feature = "nuts")]
mod fault;
#[cfg(feature = "nuts")]
mod fit;
#[cfg(feature = "nuts")]
mod ledger;
#[cfg(feature = "nuts")]
mod mode;
#[cfg(feature = "nuts")]
mod model;
#[cfg(feature = "nuts")]
pub mod nuts;
#[cfg(feature = "nuts")]
mod record;
#[cfg(feature = "nuts")]
mod run;
#[cfg(feature = "nuts")]
mod sampler;

#[cfg(feature = "nuts")]
pub use {
    density::Density,
    fit::{Fit, Rejection, Statistic, Summary, Warning},
    mode::Jacobian,
    model::{Family, Flat, Model, Values},
    run::Metric,
    sampler::Sampler,
};
