//! A constant matrix, stored for regressions.

use chainrules_core::{Error, Primitive};
use ndarray::{ArrayRef2, Dimension, Ix2};

/// The number of rows that are stored together: four registers of the widest instruction set.
pub(crate) const PANEL: usize = 32;

/// One column of one panel. Rows past the end of the matrix are zero.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Strip<P>(pub(crate) [P; PANEL]);

/// The predictors of a regression, with a row per observation.
///
/// Build it once, outside the model. It is laid out so that a likelihood and its gradient read it in
/// one pass. For a tracked matrix, use `matmul` and the plain distribution.
#[derive(Clone, Debug)]
pub struct DesignMatrix<P = f64> {
    dim: Ix2,
    strips: Vec<Strip<P>>,
}

impl<P: Primitive> DesignMatrix<P> {
    /// Copies `x`.
    ///
    /// # Errors
    /// If an element is infinite or NaN.
    pub fn new(x: &ArrayRef2<P>) -> Result<Self, Error> {
        let mut strips = vec![Strip([P::zero(); PANEL]); x.nrows().div_ceil(PANEL) * x.ncols()];
        for ((row, column), &value) in x.indexed_iter() {
            if !value.is_finite() {
                return Err(Error::InvalidParameter {
                    function: "DesignMatrix",
                    parameter: "x",
                    value: value.into(),
                    requirement: "finite",
                });
            }
            strips[row / PANEL * x.ncols() + column].0[row % PANEL] = value;
        }
        Ok(Self {
            dim: x.raw_dim(),
            strips,
        })
    }

    /// The number of observations.
    pub fn nrows(&self) -> usize {
        self.dim[0]
    }

    /// The number of predictors.
    pub fn ncols(&self) -> usize {
        self.dim[1]
    }

    /// Checks that there is a coefficient per column, and that `shapes` broadcast to one element per row.
    #[doc(hidden)]
    #[inline]
    pub fn check(
        &self,
        function: &'static str,
        coefficients: usize,
        shapes: &[&[usize]],
    ) -> Result<(), Error> {
        let fits = |shape: &[usize]| matches!(shape, [] | [1]) || shape == [self.nrows()];
        match shapes.iter().find(|shape| !fits(shape)) {
            _ if coefficients != self.ncols() => Err(Error::shape_mismatch(
                function,
                self.dim.slice(),
                &[coefficients][..],
            )),
            Some(shape) => Err(Error::shape_mismatch(function, self.dim.slice(), *shape)),
            None => Ok(()),
        }
    }

    /// The strips of the panel that holds `row`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn panel(&self, row: usize) -> &[Strip<P>] {
        &self.strips[row / PANEL * self.dim[1]..][..self.dim[1]]
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.panel(row)
            .iter()
            .map(move |strip| strip.0[row % PANEL].into())
    }
}
