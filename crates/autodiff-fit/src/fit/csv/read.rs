//! Reading the format, as this project or CmdStan wrote it.

use std::collections::HashMap;
use std::path::Path;

use chainrules_core::Error;

use super::{METHODS, VERSION};
use crate::fit::{Caveats, Columns, Fit, Plan};
use crate::record::{Named, index_of};

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// What follows a comment's sign. A spreadsheet's `#N/A` is a bad cell and no comment.
fn comment(line: &str) -> Option<&str> {
    line.strip_prefix('#')
        .filter(|rest| rest.is_empty() || rest.starts_with([' ', ',']))
}

/// One file.
struct Chain {
    plan: Plan,
    caveats: Caveats,
    /// The statistics and the quantities, each with its rows.
    parts: [(Vec<Named>, Vec<f64>); 2],
    len: usize,
}

/// The comments of the form `key = value`. A spreadsheet pads them with commas, and CmdStan adds `(Default)`.
struct Comments<'a>(HashMap<&'a str, &'a str>);

impl<'a> Comments<'a> {
    fn of(text: &'a str) -> Self {
        let setting = |line: &'a str| {
            let (key, rest) = comment(line)?.split_once('=')?;
            Some((key.trim(), rest.trim().split([' ', ',']).next()?))
        };
        Self(text.rsplit(LINE_ENDS).filter_map(setting).collect())
    }

    fn count(&self, key: &str) -> Result<Option<usize>, String> {
        let parse = |value: &&str| match *value {
            "false" => Ok(0),
            "true" => Ok(1),
            value => value
                .parse()
                .map_err(|_| format!("`{key}` is {value:?}, which is not a count")),
        };
        self.0.get(key).map(parse).transpose()
    }

    fn is_set(&self, key: &str) -> Result<bool, String> {
        Ok(self.count(key)?.is_some_and(|value| value > 0))
    }

    fn plan(&self) -> Result<Plan, String> {
        if let Some(version) = self.count("autodiff_format")?
            && version > VERSION
        {
            return Err(format!(
                "it has version {version} of the format, and this release reads up to {VERSION}"
            ));
        }
        let name = self.0.get("method").unwrap_or(&"sample");
        let Some(&(method, _)) = METHODS.iter().find(|(_, known)| known == name) else {
            return Err(format!(
                "its method is `{name}`, whose output cannot be read"
            ));
        };
        let thin = self.count("thin")?.unwrap_or(1).max(1);
        Ok(Plan {
            method,
            chains: 1,
            draws: self.count("num_samples")?.unwrap_or(0).div_ceil(thin),
            thin,
            max_depth: self.count("max_depth")?,
        })
    }
}

/// `a.2.1` as `a` and [1, 0]. A heading whose parts are not indices is a scalar's name.
fn split(heading: &str) -> (&str, Vec<usize>) {
    let (name, parts) = heading.split_once('.').unwrap_or((heading, ""));
    let index = parts
        .split('.')
        .map(|part| part.parse::<usize>().ok()?.checked_sub(1));
    index
        .collect::<Option<_>>()
        .map_or((heading, Vec::new()), |index| (name, index))
}

/// The quantities in these columns, and the column of each of their scalars in logical order.
fn arrange<'a>(
    headings: impl Iterator<Item = (usize, &'a str)>,
) -> Result<(Vec<Named>, Vec<usize>), String> {
    let (mut groups, mut group_of) = (Vec::<(&str, Vec<_>)>::new(), HashMap::new());
    for (column, heading) in headings {
        let (name, index) = split(heading);
        if name.is_empty()
            || name.parse::<i64>().is_ok()
            || heading.parse::<f64>().is_ok_and(f64::is_finite)
        {
            return Err(format!(
                "column {} has the heading {heading:?}, which is not a name",
                column + 1
            ));
        }
        let group = *group_of.entry(name).or_insert(groups.len());
        groups.resize(groups.len().max(group + 1), (name, Vec::new()));
        groups[group].1.push((index, column));
    }
    let (mut quantities, mut order) = (Vec::new(), Vec::new());
    for (name, mut elements) in groups {
        elements.sort_unstable();
        let shape = Vec::from_iter(elements[elements.len() - 1].0.iter().map(|i| i + 1));
        let len = shape.iter().copied().try_fold(1, usize::checked_mul);
        let is_in_place = |i: usize| elements[i].0 == index_of(&shape, i);
        if len != Some(elements.len()) || !(0..elements.len()).all(is_in_place) {
            return Err(format!(
                "the columns of `{name}` are not each element of one array once"
            ));
        }
        order.extend(elements.into_iter().map(|(_, column)| column));
        quantities.push(Named {
            name: name.into(),
            shape,
        });
    }
    Ok((quantities, order))
}

fn parse(text: &str) -> Result<Chain, String> {
    let mut text = text.trim_start_matches('\u{feff}');
    let comments = Comments::of(text);
    let plan = comments.plan()?;
    // A sampler ends each line, so one with no end was cut off, maybe within a number.
    if plan.draws > 0 {
        text = &text[..text.rfind(LINE_ENDS).map_or(0, |end| end + 1)];
    }
    let lines = text
        .split(LINE_ENDS)
        .map(|line| line.trim_end_matches([' ', ',']));
    let table = Vec::from_iter(lines.filter(|line| comment(line).is_none())).join("\n");
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(table.as_bytes());
    let headings = reader.headers().map_err(|error| error.to_string())?.clone();
    if headings.is_empty() && plan.draws == 0 {
        return Err("it has no headings".into());
    }
    if headings.as_slice().contains([';', '\t']) {
        return Err("its columns are not separated by commas".into());
    }
    let columns = |are_statistics| {
        let all = headings.iter().enumerate();
        arrange(all.filter(|(_, heading)| heading.ends_with("__") == are_statistics))
    };
    let [statistics, quantities] = [columns(true)?, columns(false)?];
    let warmup = match comments.is_set("save_warmup")? {
        true => comments
            .count("num_warmup")?
            .unwrap_or(0)
            .div_ceil(plan.thin),
        false => 0,
    };
    let (mut rows, mut len) = ([Vec::new(), Vec::new()], 0);
    for record in reader.records().skip(warmup) {
        let record = record.map_err(|error| error.to_string())?;
        len += 1;
        if record.len() != headings.len() {
            return Err(format!(
                "draw {len} has {} columns, but there are {} headings",
                record.len(),
                headings.len()
            ));
        }
        for (rows, order) in rows.iter_mut().zip([&statistics.1, &quantities.1]) {
            for &column in order {
                let (heading, cell) = (&headings[column], &record[column]);
                let not_a_number =
                    |_| format!("`{heading}` of draw {len} is {cell:?}, which is not a number");
                rows.push(cell.parse::<f64>().map_err(not_a_number)?);
            }
        }
    }
    let [first, second] = rows;
    Ok(Chain {
        plan,
        caveats: Caveats {
            has_unread_jacobian: comments.is_set("unread_jacobian")?,
            has_ignored_terms: comments.is_set("ignored_terms")?,
        },
        parts: [(statistics.0, first), (quantities.0, second)],
        len,
    })
}

impl Fit {
    /// Reads a fit from files in Stan's CSV format, one for each chain, from this library or from CmdStan.
    ///
    /// The files of a killed run can be read too. A last line that was cut off is left out, and so is a chain with no draws.
    /// The others are cut to the shortest, and the fit has the warning [`Unfinished`](crate::Warning::Unfinished).
    ///
    /// # Errors
    /// If there are no files, one cannot be read or is malformed, or they differ in their columns.
    pub fn read_csv(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, Error> {
        let mut chains = Vec::<Chain>::new();
        for path in paths {
            let path = path.as_ref();
            let failure =
                |cause: String| Error::other(format!("cannot read {}: {cause}", path.display()));
            let text = std::fs::read_to_string(path).map_err(|error| failure(error.to_string()))?;
            let chain = parse(&text).map_err(failure)?;
            let differs = |other: &Chain| {
                other.len > 0 && (0..2).any(|i| other.parts[i].0 != chain.parts[i].0)
            };
            if chain.len > 0 && chains.iter().any(differs) {
                return Err(failure(
                    "its columns differ from those of an earlier file".into(),
                ));
            }
            chains.push(chain);
        }
        let first = chains
            .first()
            .ok_or_else(|| Error::other("read_csv: there are no files"))?;
        let (mut plan, mut caveats) = (first.plan, first.caveats);
        plan.chains = chains.len();
        for chain in &chains {
            plan.draws = plan.draws.max(chain.plan.draws).max(chain.len);
            caveats = caveats.or(chain.caveats);
        }
        chains.retain(|chain| chain.len > 0);
        let len = chains.iter().map(|chain| chain.len).min().unwrap_or(0);
        let [statistics, quantities] = [0, 1].map(|part| {
            let named = chains.first().map(|chain| chain.parts[part].0.clone());
            let rows = chains.iter().map(|chain| &chain.parts[part].1[..]);
            Columns::new(named.unwrap_or_default(), len, rows.collect())
        });
        Ok(Self {
            plan,
            caveats,
            statistics,
            quantities,
            rejections: Vec::new(),
        })
    }
}
