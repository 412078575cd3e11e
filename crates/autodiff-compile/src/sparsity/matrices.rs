//! The types that users hold.

use std::fmt;

use autodiff_tape::{Var, try_hvp};
use chainrules_core::{Dual, Error};
use chainrules_linalg::SparseMatrix;
use chainrules_math::jumps::irregular;
use ndarray::{Array1, aview1};

use super::jacobian::Entries;
use super::path::Path;
use super::{Place, pattern, sums_of_columns};
use crate::derive::Probe;
use crate::tape::Function;
use crate::{Coordinates, sort_by_key};

/// The Jacobian of a function from a vector to a vector, as a sparse matrix.
///
/// The first call traces the function for the *pattern*: the entries that can be other than 0, whatever the values. Columns that share no
/// row then come from one product, which is compiled. A point at which the function takes other branches is traced again, and gets its own
/// pattern. The function must be pure, as for [`Compiled`](crate::Compiled).
///
/// ```
/// use autodiff_compile::SparseJacobian;
/// use ndarray::{array, s};
///
/// let mut jacobian = SparseJacobian::new(|x| Ok(x.slice(s![1..]) * x.slice(s![..-1])));
/// let at_first = jacobian.at(&[0.0, 2.0, 3.0])?;
/// assert_eq!(at_first.places(), [(0, 0), (0, 1), (1, 1), (1, 2)]);
/// assert_eq!(at_first.values(), array![2.0, 0.0, 3.0, 2.0]);
/// # Ok::<(), chainrules_core::Error>(())
/// ```
#[derive(Clone)]
pub struct SparseJacobian<F> {
    function: F,
    entries: Entries,
}

impl<F: Fn(Var<Array1<f64>>) -> Result<Var<Array1<f64>>, Error>> SparseJacobian<F> {
    /// Takes the function. Nothing is traced until the first call.
    pub fn new(function: F) -> Self {
        Self {
            function,
            entries: Entries::new(0..usize::MAX),
        }
    }

    /// The Jacobian at `x`, with a row for each element of the result.
    ///
    /// # Errors
    /// That of the function, or one that says why it cannot be traced or that its pattern has over 2²⁸ entries.
    pub fn at(&mut self, x: impl Coordinates) -> Result<SparseMatrix<f64>, Error> {
        self.entries_at(x)?;
        SparseMatrix::new(
            self.entries.dim(),
            self.entries.places(),
            &self.entries.values,
        )
    }

    /// The [`places`](SparseMatrix::places) and the values of that matrix, with no copy, as another library's solver takes them.
    ///
    /// # Errors
    /// As [`at`](Self::at).
    #[inline]
    pub fn entries_at(
        &mut self,
        x: impl Coordinates,
    ) -> Result<(&[(usize, usize)], &[f64]), Error> {
        let outcome = self.entries.move_to(&self.function, &x.elements())?;
        outcome.map_err(|reason| Error::other(format!("SparseJacobian: {reason}")))?;
        Ok((self.entries.places(), &self.entries.values))
    }
}

/// The Hessian of a function from a vector to a number, as a sparse matrix with both its triangles.
///
/// The pattern is found and kept as that of a [`SparseJacobian`] is. Each group of columns takes one [`hvp`](autodiff_tape::hvp).
///
/// ```
/// use autodiff_compile::SparseHessian;
/// use autodiff_tape::Var;
/// use chainrules_core::{Error, Real};
/// use ndarray::{Array1, array};
///
/// fn energy<T: Real>(x: Var<Array1<T>>) -> Result<Var<T>, Error> {
///     Ok(x.at(0) * x.at(1) + x.at(2).powi(3))
/// }
///
/// let hessian = SparseHessian::new(energy, energy).at(&[1.0, 1.0, 2.0])?;
/// assert_eq!(hessian.places(), [(0, 1), (1, 0), (2, 2)]);
/// assert_eq!(hessian.values(), array![1.0, 1.0, 12.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct SparseHessian<F, G> {
    traced: F,
    differentiated: G,
    path: Path,
    places: Vec<Place>,
    probes: Vec<Probe>,
    /// Whether a product with the whole Hessian has confirmed the pattern.
    is_confirmed: bool,
}

impl<F, G> SparseHessian<F, G>
where
    F: Fn(Var<Array1<f64>>) -> Result<Var<f64>, Error>,
    G: Fn(Var<Array1<Dual<f64>>>) -> Result<Var<Dual<f64>>, Error>,
{
    /// Takes one generic function twice, since a trace needs it at `f64` and a second derivative at dual numbers.
    pub fn new(traced: F, differentiated: G) -> Self {
        Self {
            traced,
            differentiated,
            path: Path::new(),
            places: Vec::new(),
            probes: Vec::new(),
            is_confirmed: false,
        }
    }

    /// The Hessian at `x`.
    ///
    /// # Errors
    /// As [`SparseJacobian::at`] has, and if the second function is found to have entries that the first has not.
    pub fn at(&mut self, x: impl Coordinates) -> Result<SparseMatrix<f64>, Error> {
        let x = aview1(&x.elements()).to_owned();
        let failure = |reason: &str| Error::other(format!("SparseHessian: {reason}"));
        let (n, point) = (x.len(), x.to_vec());
        let outcome = self
            .path
            .follow(Function::Scalar(&self.traced), &point, |trace| {
                self.places = pattern::of_hessian(trace)?;
                (self.probes, self.is_confirmed) = (symmetric_probes(n, &self.places), false);
                Ok(())
            });
        outcome?.map_err(|reason| failure(&reason))?;

        let mut values = vec![0.0; self.places.len()];
        let product = |direction: Vec<f64>| try_hvp(&self.differentiated, &x, &direction.into());
        for probe in &self.probes {
            let sum = product(probe.seed(n))?;
            probe.entries.iter().for_each(|&(k, i)| values[k] = sum[i]);
        }
        let hessian = SparseMatrix::new((n, n), &self.places, &values)?;

        if !self.is_confirmed {
            let direction = Array1::from_shape_fn(n, irregular);
            let (got, want) = (hessian.matmul(&direction), product(direction.to_vec())?);
            if (got - want).abs().sum() > 1e-6 * hessian.values().abs().sum() + 1e-12 {
                return Err(failure("the two functions are not the same"));
            }
            self.is_confirmed = true;
        }
        Ok(hessian)
    }
}

/// An entry is read in the longer of its two columns, so a parameter that all others depend on costs one product, and not one for each.
fn symmetric_probes(n: usize, places: &[Place]) -> Vec<Probe> {
    let mut lens = vec![0; n];
    places.iter().for_each(|&(_, j)| lens[j] += 1);
    let rank = |j: usize| [u32::MAX - lens[j], j as u32];
    let mut order = Vec::from_iter(0..n);
    sort_by_key(&mut order, |&j| rank(j));
    let mut probes = sums_of_columns((n, n), places, order.into_iter(), |(i, j)| {
        rank(j) <= rank(i)
    });
    for Probe { entries, .. } in &mut probes {
        let mirrors = entries
            .iter()
            .filter_map(|&(k, i)| Some((places.binary_search(&(places[k].1, i)).ok()?, i)));
        entries.extend(Vec::from_iter(mirrors));
    }
    probes
}

impl<F> fmt::Debug for SparseJacobian<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseJacobian").finish_non_exhaustive()
    }
}

impl<F, G> fmt::Debug for SparseHessian<F, G> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseHessian").finish_non_exhaustive()
    }
}
