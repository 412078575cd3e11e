//! Differentiable, vectorised probability distributions.
//!
//! Parameters and variates are scalars or arrays, plain or tracked, in any mix, and they broadcast as
//! in NumPy. `logpdf` gives one value per sample, and `loglikelihood` their sum, as one node of the
//! tape. Constants are included. Outside the support a density is −∞, with a zero gradient.
//!
//! ```
//! use distributions::*;
//! use ndarray::array;
//!
//! let y = array![0.5, 2.5];
//! let log_likelihood = Normal::new(&array![0.5, 0.5], 2.0)?.loglikelihood(&y);
//! assert!((log_likelihood - (-0.5 - (8.0 * std::f64::consts::PI).ln())).abs() < 1e-15);
//!
//! let waiting = Exponential::new(2.0)?;
//! assert_eq!((waiting.logccdf(4000.0), waiting.mean()), (-2000.0, 2.0));
//! assert_eq!(Poisson::new(3.0)?.quantile(&[0.05, 0.95])?, array![1.0, 6.0]);
//!
//! let error = Normal::new(0.0, -1.0).unwrap_err();
//! assert_eq!(error.to_string(), "Normal: sigma must be positive and finite, but is -1.0");
//! # Ok::<(), chainrules_core::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | evaluate a distribution on the real line | [`Univariate`] |
//! | evaluate one of vectors or matrices, on one sample or many | [`Multivariate`] |
//! | get means and variances | [`Moments`] |
//! | draw plain samples | rand's [`Distribution`](rand::distr::Distribution), which each of them implements |
//! | draw differentiable ones | [`rsample`](measure_base::Transportable::rsample) |
//! | build one from others | [`Truncated`], [`Censored`], [`CensoredData`], [`ZeroModified`], [`Affine`], [`Mixture`], [`arraydist`], [`filldist`] |
//! | regress on fixed predictors | [`DesignMatrix`], [`NormalRegression`] and its kin |
//! | give each observation its own vector of parameters | [`ByRow`], [`Mixture::by_row`] |
//! | sum over the states of a chain | [`HiddenMarkov`] |
//! | get the covariance matrix of a Gaussian process | [`GpKernel`] |
//! | add a family of your own | the module [`family`](mod@family) |
//! | treat one as a measure | [`measure_base::Measure`] |
//!
//! Parameters are those of Julia's Distributions, so a `theta` is a scale and never a rate. Categories count from
//! 0. Counts are whole floats, and data may also be integers or `bool`s. The types of statrs convert by `TryFrom`.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod among;
#[allow(
    missing_docs,
    reason = "each function is the body of the method of its name"
)]
mod as_measure;
mod continuous;
mod conversions;
mod discrete;
pub mod family;
mod formulas;
mod gaussian_process;
mod hidden_markov;
mod inversion;
mod law;
mod location_scale;
mod lookup;
mod mixture;
mod multivariate;
mod opaque;
mod quadrature;
mod query;
mod regression;
mod scores;
mod stable;
mod univariate;
mod wrappers;

pub use chainrules_broadcast::DesignMatrix;
#[doc(no_inline)]
pub use chainrules_core::{Dual, Error, Real};
pub use continuous::*;
pub use discrete::*;
pub use gaussian_process::GpKernel;
pub use hidden_markov::HiddenMarkov;
pub use measure_base::Product;
pub use mixture::{Components, Mixture, MixtureByRow};
pub use multivariate::*;
pub use regression::*;
pub use univariate::{Moments, Univariate, Variates};
pub use wrappers::{Affine, Censored, CensoredData, Truncated, ZeroModified};

/// What the expansion of [`family!`] needs. None of it is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use chainrules_broadcast::engine::{Operands, Pointwise, check_shapes, join_axes};
    pub use chainrules_core::engine::{Level, dim_of, trace::Traced};
    pub use chainrules_core::{
        __repeat, Argument, Arranged, At, Container, Error, Form, Of, Point, Real, Term, Vector,
    };
    pub use measure_base::{
        Cumulative, Mass, Measure, Root, Transportable,
        engine::{Region, Seal},
    };
    pub use {ndarray::Dimension, rand};

    pub use crate::among::Among;
    pub use crate::family::declare::{Parameters, check_relation, scalar};
    pub use crate::family::*;
    pub use crate::law::Kind;
    pub use crate::multivariate::by_row::Rowwise;
    pub use crate::opaque::Scalars;
    pub use crate::query::{Column, LogOdds, LogPdf, Mean, Parametric, Query, Variance, linearize};
    pub use crate::scores::Logit;

    pub mod as_measure {
        pub use crate::as_measure::*;
    }
}
