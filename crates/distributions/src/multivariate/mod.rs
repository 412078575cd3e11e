//! Distributions of vectors and matrices.

mod batch;
pub(crate) mod by_row;
mod counts;
mod dirichlet;
mod factor;
mod gaussian;
mod lkj;
mod log_normal;
mod mahalanobis;
mod matrix_variate;
mod normal;
mod product;
#[cfg(feature = "sparse")]
mod sparse_normal;
mod student_t;
mod wishart;
mod wishart_kernel;

pub use batch::{Batch, Multivariate};
pub use by_row::{ByRow, Means};
pub use counts::{DirichletMultinomial, Multinomial, MultinomialLogit};
pub use dirichlet::Dirichlet;
pub use lkj::{LKJ, LKJCholesky};
pub use log_normal::MvLogNormal;
pub use matrix_variate::{MatrixBeta, MatrixNormal};
pub use normal::MvNormal;
pub use product::{arraydist, filldist};
#[cfg(feature = "sparse")]
pub use sparse_normal::SparseNormal;
pub use student_t::MvStudentT;
pub use wishart::{InverseWishart, Wishart};
