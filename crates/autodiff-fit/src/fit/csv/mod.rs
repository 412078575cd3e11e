//! Stan's CSV format, with a file for each chain. `docs/fitting.md` states it.

mod read;
mod write;

use std::path::{Path, PathBuf};

use chainrules_core::Error;

use super::Method;
pub(crate) use write::Writer;

const VERSION: usize = 1;

const METHODS: [(Method, &str); 4] = [
    (Method::Sample, "sample"),
    (Method::Prior, "prior"),
    (Method::Mode, "optimize"),
    (Method::Laplace, "laplace"),
];

/// `draws.csv` or `draws` gives `draws_1.csv` and so on, as in CmdStan.
pub(crate) fn paths_for(path: &Path, chains: usize) -> Vec<PathBuf> {
    let stem = match path.extension() {
        Some(extension) if extension == "csv" => path.with_extension(""),
        _ => path.into(),
    };
    let numbered = |chain| {
        let mut path = stem.clone().into_os_string();
        path.push(format!("_{chain}.csv"));
        path.into()
    };
    (1..=chains).map(numbered).collect()
}

/// Readers of the format know no quoting, take a dot for an index, and take `__` at the end for a statistic. Spreadsheets
/// take a leading sign for a formula.
pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let is_word = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match is_word && !name.ends_with("__") {
        true => Ok(()),
        false => Err(Error::other(format!(
            "the name {name:?} cannot be written to a CSV file: a name starts with a letter, has only letters, digits and `_`, and does not end in `__`"
        ))),
    }
}
