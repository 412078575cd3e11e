//! Writing the format.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use chainrules_core::Error;

use super::{METHODS, VERSION, check_name, paths_for};
use crate::fit::{Caveats, Fit, Plan, cannot_write};
use crate::record::{Named, index_of};

/// Each line goes to the system as soon as it is whole, so a killed process loses no draw.
pub(crate) struct Writer<'a> {
    path: &'a Path,
    file: File,
    /// The scalar of each column after the statistics.
    order: Vec<usize>,
    line: String,
}

/// The heading of each element and its position in logical order. Stan counts from 1, and its first index runs fastest.
fn columns(named: &Named) -> impl Iterator<Item = (String, usize)> {
    let reversed = Vec::from_iter(named.shape.iter().rev().copied());
    (0..named.len()).map(move |column| {
        let (mut heading, mut position) = (named.name.clone(), 0);
        let index = index_of(&reversed, column).into_iter().rev();
        for (i, len) in index.zip(&named.shape) {
            heading += &format!(".{}", i + 1);
            position = position * len + i;
        }
        (heading, position)
    })
}

fn check_names(quantities: &[Named]) -> Result<(), Error> {
    let mut seen = HashSet::new();
    for Named { name, .. } in quantities {
        check_name(name)?;
        if !seen.insert(name) {
            return Err(Error::other(format!(
                "the name `{name}` cannot be written to a CSV file twice"
            )));
        }
    }
    Ok(())
}

impl<'a> Writer<'a> {
    pub(crate) fn create(path: &'a Path, plan: &Plan, caveats: Caveats) -> Result<Self, Error> {
        let method = METHODS.iter().find(|(method, _)| *method == plan.method);
        let flag = |is_set: bool| is_set.then(|| "1".into());
        let settings = [
            ("autodiff_format", Some(VERSION.to_string())),
            ("method", method.map(|(_, name)| name.to_string())),
            ("num_samples", Some((plan.draws * plan.thin).to_string())),
            ("thin", Some(plan.thin.to_string())),
            ("save_warmup", Some("0".into())),
            ("max_depth", plan.max_depth.map(|depth| depth.to_string())),
            ("unread_jacobian", flag(caveats.has_unread_jacobian)),
            ("ignored_terms", flag(caveats.has_ignored_terms)),
        ];
        let comments = settings.map(|(key, value)| Some(format!("# {key} = {}\n", value?)));
        let mut writer = Self {
            path,
            file: File::create(path).map_err(|error| cannot_write(path, error))?,
            order: Vec::new(),
            line: comments.into_iter().flatten().collect(),
        };
        writer.end_line().map(|()| writer)
    }

    pub(crate) fn headings(
        &mut self,
        statistics: &[Named],
        quantities: &[Named],
    ) -> Result<(), Error> {
        for named in statistics.iter().chain(quantities) {
            columns(named).for_each(|(heading, _)| self.line += &(heading + ","));
        }
        for named in quantities {
            let start = self.order.len();
            self.order
                .extend(columns(named).map(|(_, position)| start + position));
        }
        self.end_line()
    }

    /// Each number has the fewest digits that give it back exactly.
    pub(crate) fn row(&mut self, statistics: &[f64], values: &[f64]) -> Result<(), Error> {
        let mut digits = ryu::Buffer::new();
        let ordered = self.order.iter().map(|&i| &values[i]);
        for &x in statistics.iter().chain(ordered) {
            let text = digits.format(x);
            self.line += text.strip_suffix(".0").unwrap_or(text);
            self.line.push(',');
        }
        self.end_line()
    }

    /// Writes the line, with a line break in place of its last character.
    fn end_line(&mut self) -> Result<(), Error> {
        self.line.pop();
        self.line.push('\n');
        let outcome = self.file.write_all(self.line.as_bytes());
        self.line.clear();
        outcome.map_err(|error| cannot_write(self.path, error))
    }
}

impl Fit {
    /// Writes the draws and their statistics in Stan's CSV format, and gives the paths. There is a file for each chain: the
    /// path `draws.csv` gives `draws_1.csv` and so on. Files of those names are replaced.
    ///
    /// # Errors
    /// If a file cannot be written, or a name cannot. A name starts with a letter, has only letters, digits and `_`, and does
    /// not end in `__`.
    pub fn write_csv(&self, path: impl AsRef<Path>) -> Result<Vec<PathBuf>, Error> {
        check_names(&self.quantities.named)?;
        let (chains, draws) = self.dim();
        let paths = paths_for(path.as_ref(), chains);
        for (chain, path) in paths.iter().enumerate() {
            let mut writer = Writer::create(path, &self.plan, self.caveats)?;
            writer.headings(&self.statistics.named, &self.quantities.named)?;
            for draw in 0..draws {
                writer.row(
                    self.statistics.row(chain, draw),
                    self.quantities.row(chain, draw),
                )?;
            }
        }
        Ok(paths)
    }
}
