//! Where a chain gets its gradients.

#[cfg(feature = "compile")]
use autodiff_compile::Compiled;
use autodiff_tape::{Var, try_gradient_into};
use chainrules_core::Error;
use ndarray::Array1;

pub(crate) trait LogDensity<'a>:
    Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + Send + Sync + 'a
{
    fn boxed(&self) -> Box<dyn LogDensity<'a>>;
}

impl<'a, F> LogDensity<'a> for F
where
    F: Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error> + Clone + Send + Sync + 'a,
{
    fn boxed(&self) -> Box<dyn LogDensity<'a>> {
        Box::new(self.clone())
    }
}

impl<'a> Clone for Box<dyn LogDensity<'a>> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }
}

#[derive(Clone)]
pub(crate) enum Gradient<'a> {
    Tape(Box<dyn LogDensity<'a>>),
    #[cfg(feature = "compile")]
    Program(Box<Compiled<Box<dyn LogDensity<'a>>>>),
}

impl<'a> Gradient<'a> {
    /// Only a pure function is compiled, and only if the feature is on.
    pub(crate) fn new(f: impl LogDensity<'a>, is_pure: bool) -> Self {
        match is_pure {
            #[cfg(feature = "compile")]
            true => Self::Program(Box::new(Compiled::new(Box::new(f)))),
            _ => Self::Tape(Box::new(f)),
        }
    }

    /// For a pure function.
    #[cfg(feature = "compile")]
    pub(crate) fn program(&self) -> &Compiled<Box<dyn LogDensity<'a>>> {
        match self {
            Self::Program(program) => program,
            Self::Tape(_) => unreachable!("a pure function is compiled"),
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn at(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64, Error> {
        match self {
            Self::Tape(f) => try_gradient_into(&*f, theta, gradient),
            #[cfg(feature = "compile")]
            Self::Program(program) => program.try_gradient_into(theta, gradient),
        }
    }
}
