//! The factorisations of one matrix, which all its rules share.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{ThreadId, current};

use chainrules_core::toolkit::{is_plain, scalars_as};
use chainrules_core::{Breakdown, Error, Real};

use super::cholesky::Analysis;
use super::layout::Layout;
use super::lu::Lu;
use crate::matrices::{failed, order};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Lu,
    Cholesky,
}

pub(super) enum Factorised {
    Lu(Box<Lu>),
    /// The elements of L.
    Cholesky(Vec<f64>),
}

/// The last factorisation by one method on one thread, with the entries that it is of.
struct Known(Method, ThreadId, Vec<f64>, Arc<Factorised>);

/// A program gives the same rule new entries in each call, and on several threads. So a factor is found by its entries.
#[derive(Clone)]
pub(super) struct Factors {
    pub(super) layout: Arc<Layout>,
    known: Arc<Mutex<Vec<Known>>>,
}

impl Factors {
    pub(super) fn new(layout: Arc<Layout>) -> Self {
        Self {
            layout,
            known: Arc::default(),
        }
    }

    /// The factor of the matrix with the values of the entries `a`, unless that is empty.
    #[track_caller]
    pub(super) fn at<T: Real>(
        &self,
        function: &'static str,
        method: Method,
        a: &[T],
    ) -> Result<Option<Arc<Factorised>>, Error> {
        if order(function, &self.layout.shape()) == 0 {
            return Ok(None);
        }
        match scalars_as::<f64, T>(a) {
            Some(a) => self.of_doubles(function, method, a).map(Some),
            None => {
                let doubles = Vec::from_iter(a.iter().map(|a| a.plain()));
                self.of_doubles(function, method, &doubles).map(Some)
            }
        }
    }

    fn of_doubles(
        &self,
        function: &'static str,
        method: Method,
        a: &[f64],
    ) -> Result<Arc<Factorised>, Error> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let (layout, thread) = (&*self.layout, current().id());
        if let Some(Known(.., factor)) = known()
            .iter()
            .find(|known| known.0 == method && known.2 == a)
        {
            return Ok(factor.clone());
        }
        known().retain(|known| (known.0, known.1) != (method, thread));
        let factor = match method {
            _ if !a.iter().all(|a| a.is_finite()) => Err(Breakdown::NotFinite),
            Method::Lu => Lu::new(layout, a).map(Box::new).map(Factorised::Lu),
            Method::Cholesky => {
                layout.mirrors(function)?;
                Analysis::of(layout)
                    .factorize(layout, &self.symmetric(a))
                    .map(Factorised::Cholesky)
            }
        };
        let factor = Arc::new(factor.map_err(failed(function))?);
        known().push(Known(method, thread, a.to_vec(), factor.clone()));
        Ok(factor)
    }

    /// The entries of (A + Aᵀ)/2, for a layout that has been factorised.
    pub(super) fn symmetric<T: Real>(&self, a: &[T]) -> Vec<T> {
        let half = T::from_constant(0.5);
        let mirrors = self.layout.mirrors("").unwrap_or_default();
        a.iter()
            .zip(mirrors)
            .map(|(&own, &mirror)| own * half + a[mirror] * half)
            .collect()
    }

    /// `read` of the analysis and the elements of L in double precision, with the derivatives of `a`. An empty matrix gives the default.
    #[track_caller]
    pub(super) fn with_cholesky<T: Real, R: Default>(
        &self,
        function: &'static str,
        a: &[T],
        read: impl FnOnce(&Analysis, &[T::Wide]) -> R,
    ) -> Result<R, Error> {
        let factor = self.at(function, Method::Cholesky, a)?;
        let Some(Factorised::Cholesky(l)) = factor.as_deref() else {
            return Ok(R::default());
        };
        let analysis = Analysis::of(&self.layout);
        Ok(match scalars_as::<T::Wide, f64>(l) {
            Some(l) if is_plain::<T>() => read(analysis, l),
            _ => {
                let a = self.symmetric(&Vec::from_iter(a.iter().map(|a| a.widen())));
                read(analysis, &analysis.factorize_by_loops(&a))
            }
        })
    }
}
