//! Distributions of vectors and matrices.

mod batch;
mod counts;
mod dirichlet;
mod factor;
mod gaussian;
mod lkj;
mod mahalanobis;
mod matrix_variate;
mod normal;
mod product;
mod wishart;
mod wishart_kernel;

pub use batch::{Batch, Multivariate};
pub use counts::{DirichletMultinomial, Multinomial};
pub use dirichlet::Dirichlet;
pub use lkj::{LKJ, LKJCholesky};
pub use matrix_variate::{MatrixBeta, MatrixNormal};
pub use normal::{MvLogNormal, MvNormal, MvStudentT};
pub use product::{arraydist, filldist};
pub use wishart::{InverseWishart, Wishart};
