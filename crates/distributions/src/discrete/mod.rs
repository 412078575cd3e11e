//! The discrete univariate families.

pub(crate) mod binomial;
mod categorical;
pub(crate) mod negative_binomial;
mod ordered;
pub(crate) mod poisson;
mod poisson_binomial;
mod rows;

pub use binomial::{Bernoulli, BernoulliLogit, BetaBinomial, Binomial, BinomialLogit};
pub use categorical::{Categorical, CategoricalLogit};
pub use negative_binomial::{Geometric, NegativeBinomial, NegativeBinomial2Log};
pub use ordered::OrderedLogistic;
pub use poisson::{Poisson, PoissonLog, Skellam};
pub use poisson_binomial::PoissonBinomial;
pub use rows::Rows;
