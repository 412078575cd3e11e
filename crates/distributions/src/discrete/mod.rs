//! The discrete univariate families.

pub(crate) mod binomial;
mod categorical;
mod chosen;
mod hypergeometric;
pub(crate) mod negative_binomial;
mod ordered;
pub(crate) mod poisson;
mod poisson_binomial;
mod recurrence;
pub(crate) mod rows;

pub use binomial::{Bernoulli, BernoulliLogit, BetaBinomial, Binomial, BinomialLogit};
pub use categorical::{Categorical, CategoricalLogit};
pub use hypergeometric::Hypergeometric;
pub use negative_binomial::{Geometric, NegativeBinomial, NegativeBinomial2, NegativeBinomial2Log};
pub use ordered::{OrderedLogistic, OrderedProbit};
pub use poisson::{Poisson, PoissonLog, Skellam};
pub use poisson_binomial::PoissonBinomial;
pub use rows::Rows;
