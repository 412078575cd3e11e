//! What one run of a model leaves: its named quantities, as a row of numbers.

use std::collections::HashMap;
use std::panic::Location;

use chainrules_core::Error;

/// The name and the shape of a quantity.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) shape: Vec<usize>,
}

impl Named {
    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(crate) fn element_names(&self) -> impl Iterator<Item = String> {
        (0..self.len()).map(|position| indexed(&self.name, &index_of(&self.shape, position)))
    }
}

/// The index of the element at this position in logical order.
pub(crate) fn index_of(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = shape.to_vec();
    for i in index.iter_mut().rev() {
        (*i, position) = (position % *i, position / *i);
    }
    index
}

pub(crate) fn indexed(name: &str, index: &[usize]) -> String {
    match index {
        [] => name.into(),
        index => format!("{name}{index:?}"),
    }
}

/// The statement that gave a quantity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// With the number of its coordinates.
    Parameter(usize),
    Observation,
    Kept,
    Generated,
    /// By `report`, whose repeated names stay apart.
    Reported,
}

/// A statement of a model.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) name: &'a str,
    pub(crate) shape: &'a [usize],
    pub(crate) location: &'static Location<'static>,
}

impl Site<'_> {
    /// An error about the statement's quantity, of which `predicate` is said.
    pub(crate) fn error(&self, predicate: std::fmt::Arguments) -> Error {
        Error::other(format!("{}: `{}` {predicate}", self.location, self.name))
    }
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) named: Named,
    pub(crate) role: Role,
    pub(crate) location: &'static Location<'static>,
}

pub(crate) const CHANGING: &str = "the model must report the same names and shapes at every point";

/// The first finished run settles the entries, and later ones must repeat them.
#[derive(Clone, Default)]
pub(crate) struct Recorder {
    pub(crate) entries: Vec<Entry>,
    /// The entries after those of one name have been joined, once a run has finished.
    pub(crate) quantities: Option<Vec<Named>>,
    /// The place in `values` of each scalar of the quantities.
    order: Vec<usize>,
    values: Vec<f64>,
    next: usize,
    has_changed: bool,
}

impl Recorder {
    pub(crate) fn begin(&mut self) {
        self.values.clear();
        (self.next, self.has_changed) = (0, false);
        if self.quantities.is_none() {
            self.entries.clear();
        }
    }

    pub(crate) fn push(&mut self, site: Site, role: Role, values: impl IntoIterator<Item = f64>) {
        if self.quantities.is_none() {
            let (name, shape) = (site.name.into(), site.shape.into());
            self.entries.push(Entry {
                named: Named { name, shape },
                role,
                location: site.location,
            });
        }
        let is_expected = |named: &Named| named.name == site.name && named.shape == site.shape;
        self.has_changed |= !self.expected().is_some_and(is_expected);
        self.values.extend(values);
        self.next += 1;
    }

    /// What an earlier run had at this point.
    pub(crate) fn expected(&self) -> Option<&Named> {
        self.entries.get(self.next).map(|entry| &entry.named)
    }

    /// The latest statement of this run.
    pub(crate) fn last(&self) -> Option<&Entry> {
        self.entries.get(self.next.checked_sub(1)?)
    }

    /// An element of the statement that follows the first `earlier` ones, as a message names it.
    pub(crate) fn element(&self, earlier: usize, name: &str, index: &[usize]) -> String {
        let namesakes = self.entries[..earlier].iter();
        match namesakes.filter(|entry| entry.named.name == name).count() {
            0 => indexed(name, index),
            count => indexed(name, &[&[count], index].concat()),
        }
    }

    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        if self.has_changed || self.next != self.entries.len() {
            return Err(Error::other(CHANGING));
        }
        if self.quantities.is_none() {
            self.settle()?;
        }
        Ok(())
    }

    /// The scalars of the quantities, from the run that has finished.
    pub(crate) fn row(&self) -> impl Iterator<Item = f64> {
        self.order.iter().map(|&place| self.values[place])
    }

    fn settle(&mut self) -> Result<(), Error> {
        let (mut groups, mut group_of) = (Vec::<Vec<_>>::new(), HashMap::new());
        let mut start = 0;
        for entry in &self.entries {
            let group = match entry.role {
                Role::Reported => groups.len(),
                _ => *group_of.entry(&entry.named.name).or_insert(groups.len()),
            };
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push((entry, start..start + entry.named.len()));
            start += entry.named.len();
        }
        let members = |group: &Vec<(&Entry, _)>| joined(&Vec::from_iter(group.iter().map(|x| x.0)));
        let quantities = groups.iter().map(members).collect::<Result<_, _>>()?;
        self.order = groups.into_iter().flatten().flat_map(|x| x.1).collect();
        self.quantities = Some(quantities);
        Ok(())
    }
}

/// Entries of one name as one quantity: stacked if their shapes are equal, and otherwise end to end.
fn joined(entries: &[&Entry]) -> Result<Named, Error> {
    let (first, name) = (entries[0], entries[0].named.name.clone());
    let clashes = |other: &&&Entry| match (first.role, other.role) {
        (Role::Parameter(_), Role::Parameter(_)) => first.location != other.location,
        (first, other) => first != other,
    };
    if let Some(other) = entries.iter().find(clashes) {
        return Err(Error::other(format!(
            "{}: the name `{name}` is taken by the statement at {}",
            other.location, first.location
        )));
    }
    let own = &first.named.shape;
    let shape = if entries.len() == 1 {
        own.clone()
    } else if entries.iter().all(|entry| entry.named.shape == *own) {
        [&[entries.len()], &own[..]].concat()
    } else {
        vec![entries.iter().map(|entry| entry.named.len()).sum()]
    };
    Ok(Named { name, shape })
}
