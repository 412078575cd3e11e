//! Values for parameters, by name.

use std::collections::HashMap;

use chainrules_core::Error;

use crate::record::{Named, Site};

struct Supply<'a> {
    shape: &'a [usize],
    values: &'a [f64],
    used: usize,
}

pub(crate) struct Given<'a> {
    supplies: HashMap<&'a str, Supply<'a>>,
    /// Starting values must all be used, and one number serves for a whole array.
    is_start: bool,
}

impl<'a> Given<'a> {
    pub(crate) fn start(values: &'a [(Named, Vec<f64>)]) -> Self {
        Self::new(values.iter().map(|(named, x)| (named, &x[..])), true)
    }

    /// One draw of a fit.
    pub(crate) fn draw(quantities: &'a [Named], mut row: &'a [f64]) -> Self {
        let next = |named: &'a Named| (named, row.split_off(..named.len()).unwrap_or(&[]));
        Self::new(quantities.iter().map(next), false)
    }

    fn new(all: impl Iterator<Item = (&'a Named, &'a [f64])>, is_start: bool) -> Self {
        let supply = |(Named { name, shape }, values): (&'a Named, _)| {
            (
                &name[..],
                Supply {
                    shape,
                    values,
                    used: 0,
                },
            )
        };
        let supplies = all.map(supply).collect();
        Self { supplies, is_start }
    }

    fn owner(&self) -> &'static str {
        if self.is_start { "`init`" } else { "the fit" }
    }

    /// The values for this statement, which may be one of several with its name.
    pub(super) fn take(&mut self, site: Site) -> Result<Option<Vec<f64>>, Error> {
        let (len, owner) = (site.shape.iter().product(), self.owner());
        let Some(supply) = self.supplies.get_mut(site.name) else {
            // A file has no column for an empty array.
            return Ok((len == 0).then(Vec::new));
        };
        let Supply { shape, values, .. } = *supply;
        if self.is_start && shape.is_empty() {
            supply.used = 1;
            return Ok(Some(vec![values[0]; len]));
        }
        let fits = shape == site.shape || shape.len() == 1 || shape.get(1..) == Some(site.shape);
        let Some(next) = values[supply.used..].get(..len).filter(|_| fits) else {
            return Err(site.error(format_args!(
                "has the shape {:?} here, but {shape:?} in {owner}",
                site.shape
            )));
        };
        supply.used += len;
        Ok(Some(next.into()))
    }

    /// Checks that no values are left over.
    pub(super) fn finish(&self) -> Result<(), Error> {
        let is_left = |supply: &Supply| {
            supply.used < supply.values.len() && (supply.used > 0 || self.is_start)
        };
        let left = self.supplies.iter().filter(|(_, supply)| is_left(supply));
        match left.min_by_key(|(name, _)| *name) {
            None => Ok(()),
            Some((name, Supply { used: 0, .. })) => Err(Error::other(format!(
                "`init` has values for `{name}`, which is not a parameter of the model"
            ))),
            Some((name, Supply { shape, used, .. })) => Err(Error::other(format!(
                "`{name}` has {used} elements in the model, but the shape {shape:?} in {}",
                self.owner()
            ))),
        }
    }
}
