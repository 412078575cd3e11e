//! Conversions from the distributions of statrs, which also accepts some parameters that have no density.

use chainrules_core::Error;
use ndarray::Array1;
use statrs::distribution::{self as theirs, Discrete};
use statrs::statistics::{Distribution, Max, Mode};

use crate::*;

macro_rules! conversions {
    ($($Theirs:ident => $Ours:ty, |$d:ident| $ours:expr;)*) => {$(
        impl TryFrom<theirs::$Theirs> for $Ours {
            type Error = Error;

            fn try_from($d: theirs::$Theirs) -> Result<Self, Error> {
                $ours
            }
        }
    )*};
}

conversions! {
    Bernoulli => Bernoulli<f64>, |d| Self::new(d.p());
    Beta => Beta<f64, f64>, |d| Self::new(d.shape_a(), d.shape_b());
    Binomial => Binomial<f64, f64>, |d| Self::new(d.n(), d.p());
    Categorical => Categorical<Array1<f64>>, |d| Self::new((0..=d.max()).map(|k| d.pmf(k)).collect());
    Cauchy => Cauchy<f64, f64>, |d| Self::new(d.location(), d.scale());
    Chi => Chi<f64>, |d| Self::new(d.freedom() as f64);
    ChiSquared => ChiSquared<f64>, |d| Self::new(d.freedom());
    Erlang => Erlang<f64, f64>, |d| Self::new(d.shape(), d.rate().recip());
    Exp => Exponential<f64>, |d| Exponential::with_rate(d.rate());
    FisherSnedecor => FDist<f64, f64>, |d| Self::new(d.freedom_1(), d.freedom_2());
    Gamma => Gamma<f64, f64>, |d| Gamma::with_rate(d.shape(), d.rate());
    // statrs counts the trial that succeeds too.
    Geometric => Affine<Geometric<f64>, f64, f64>, |d| Geometric::new(d.p())?.affine(1.0, 1.0);
    Gumbel => Gumbel<f64, f64>, |d| Self::new(d.location(), d.scale());
    InverseGamma => InverseGamma<f64, f64>, |d| Self::new(d.shape(), d.rate());
    Laplace => Laplace<f64, f64>, |d| Self::new(d.location(), d.scale());
    Levy => Levy<f64, f64>, |d| Self::new(d.mu(), d.c());
    LogNormal => LogNormal<f64, f64>, |d| Self::new(d.location(), d.scale());
    NegativeBinomial => NegativeBinomial<f64, f64>, |d| Self::new(d.r(), d.p());
    Normal => Normal<f64, f64>, |d| Self::new(d.mean().unwrap_or(f64::NAN), d.std_dev().unwrap_or(f64::NAN));
    Pareto => Pareto<f64, f64>, |d| Self::new(d.shape(), d.scale());
    Poisson => Poisson<f64>, |d| Self::new(d.lambda());
    StudentsT => StudentT<f64, f64, f64>, |d| Self::new(d.freedom(), d.location(), d.scale());
    Triangular => Triangular<f64, f64, f64>, |d| Self::new(d.min(), d.max(), Mode::mode(&d).unwrap_or(f64::NAN));
    Uniform => Uniform<f64, f64>, |d| Self::new(d.min(), d.max());
    Weibull => Weibull<f64, f64>, |d| Self::new(d.shape(), d.scale());
}
