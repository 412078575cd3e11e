//! The result of fitting a model.

mod csv;
mod diagnostics;
#[cfg(feature = "plot")]
mod plot;
mod predict;
mod table;
mod warning;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use chainrules_core::Error;
use ndarray::{Array3, ArrayD, ArrayView2, Axis, s};

use crate::ledger::Ledger;
use crate::record::{CHANGING, Named};
pub(crate) use csv::{Writer, check_name, paths_for};
pub use diagnostics::Summary;
pub use warning::Warning;

/// Draws of a model's named quantities, in chains of equal length.
///
/// It displays as a table of its [`summary`](Self::summary), followed by its [`warnings`](Self::warnings). The table
/// abbreviates long arrays, unless the format is `{:#}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    plan: Plan,
    caveats: Caveats,
    statistics: Columns,
    pub(crate) quantities: Columns,
    rejections: Vec<Rejection>,
}

/// How the draws were made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Method {
    /// By Markov chains.
    Sample,
    Prior,
    Mode,
    Laplace,
}

/// What a run set out to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plan {
    pub(crate) method: Method,
    pub(crate) chains: usize,
    pub(crate) draws: usize,
    pub(crate) thin: usize,
    pub(crate) max_depth: Option<usize>,
}

/// Grounds for a warning that the draws do not show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Caveats {
    pub(crate) has_unread_jacobian: bool,
    pub(crate) has_ignored_terms: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Columns {
    pub(crate) named: Vec<Named>,
    /// By chain, draw and scalar.
    pub(crate) values: Array3<f64>,
}

/// A number that a fit has for each draw, beside the model's quantities.
///
/// With thinning, `Depth`, `Steps` and `Divergent` are the greatest, the total and any of the iterations since the draw before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Statistic {
    /// The log density on the unconstrained coordinates, constants included.
    LogDensity,
    /// The mean probability of acceptance along the trajectory.
    Acceptance,
    /// The length of a leapfrog step.
    StepSize,
    /// How often the trajectory was doubled.
    Depth,
    /// The leapfrog steps, each of which takes a gradient.
    Steps,
    /// 1 if the trajectory ended in a divergence or at a rejected point, and otherwise 0.
    Divergent,
    /// The kinetic energy less the log density.
    Energy,
    /// The log density of a Laplace approximation, up to a constant.
    LogApproximation,
}

impl Statistic {
    /// In Stan's order.
    pub(crate) const OF_NUTS: [Self; 7] = [
        Self::LogDensity,
        Self::Acceptance,
        Self::StepSize,
        Self::Depth,
        Self::Steps,
        Self::Divergent,
        Self::Energy,
    ];

    pub(crate) fn named(&self) -> Named {
        let name = match self {
            Self::LogDensity => "lp__",
            Self::Acceptance => "accept_stat__",
            Self::StepSize => "stepsize__",
            Self::Depth => "treedepth__",
            Self::Steps => "n_leapfrog__",
            Self::Divergent => "divergent__",
            Self::Energy => "energy__",
            Self::LogApproximation => "log_q__",
        };
        Named {
            name: name.into(),
            shape: Vec::new(),
        }
    }
}

/// How often points were rejected for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rejection {
    /// The statement or the check that failed, with its line.
    pub reason: String,
    /// During warm-up, when a few are normal.
    pub in_warmup: usize,
    /// After it.
    pub count: usize,
}

impl Columns {
    /// The first `len` rows of each chain.
    fn new(named: Vec<Named>, len: usize, chains: Vec<&[f64]>) -> Self {
        let (count, width) = (chains.len(), named.iter().map(Named::len).sum());
        let values = Vec::from_iter(chains.iter().map(|rows| &rows[..len * width])).concat();
        let values = Array3::from_shape_vec((count, len, width), values);
        Self {
            named,
            values: values.expect("each chain gave its rows"),
        }
    }

    /// Each quantity with its columns.
    fn spans(&self) -> impl Iterator<Item = (&Named, Range<usize>)> {
        self.named.iter().scan(0, |end, named| {
            *end += named.len();
            Some((named, *end - named.len()..*end))
        })
    }

    pub(crate) fn element_names(&self) -> Vec<String> {
        self.named.iter().flat_map(Named::element_names).collect()
    }

    pub(crate) fn column(&self, index: usize) -> ArrayView2<'_, f64> {
        self.values.index_axis(Axis(2), index)
    }

    fn row(&self, chain: usize, draw: usize) -> &[f64] {
        let row = self.values.slice(s![chain, draw, ..]);
        row.to_slice().expect("the layout is standard")
    }

    /// The shape and the columns of a quantity, or of one element of one.
    fn find(&self, name: &str) -> Result<(&[usize], Range<usize>), Error> {
        let whole = self.spans().find(|(named, _)| named.name == name);
        if let Some((named, span)) = whole {
            return Ok((&named.shape, span));
        }
        let element = |(named, span): (&Named, Range<usize>)| {
            name.strip_prefix(&named.name)?;
            Some(span.start + named.element_names().position(|element| element == name)?)
        };
        match self.spans().find_map(element) {
            Some(column) => Ok((&[], column..column + 1)),
            None => {
                let known = self.named.iter().map(|named| match &named.shape[..] {
                    [] => named.name.clone(),
                    shape => format!("{} of the shape {shape:?}", named.name),
                });
                let known = Vec::from_iter(known.take(50)).join(", ");
                Err(Error::other(format!(
                    "the fit has no `{name}`; it has {known}"
                )))
            }
        }
    }

    /// The columns of all these names.
    fn select(&self, names: &[&str]) -> Result<Vec<usize>, Error> {
        let mut columns = Vec::new();
        for name in names {
            columns.extend(self.find(name)?.1);
        }
        Ok(columns)
    }
}

impl Fit {
    /// Chains with no draws are left out, and the others are cut to the shortest.
    pub(crate) fn from_ledgers(
        plan: Plan,
        statistics: &[Statistic],
        mut ledgers: Vec<Ledger>,
    ) -> Result<Self, Error> {
        let (mut counts, mut caveats) = (BTreeMap::<_, [usize; 2]>::new(), Caveats::default());
        for ledger in &mut ledgers {
            caveats = caveats.or(ledger.caveats);
            for (reason, [in_warmup, count]) in std::mem::take(&mut ledger.rejections) {
                let total = counts.entry(reason).or_default();
                *total = [total[0] + in_warmup, total[1] + count];
            }
        }
        let rejection = |(reason, [in_warmup, count]): (_, [_; 2])| Rejection {
            reason,
            in_warmup,
            count,
        };
        let mut rejections = Vec::from_iter(counts.into_iter().map(rejection));
        rejections
            .sort_by_key(|rejection| std::cmp::Reverse((rejection.count, rejection.in_warmup)));

        ledgers.retain(|ledger| ledger.len > 0);
        let named = ledgers.first().map_or(&[][..], Ledger::quantities);
        if ledgers.iter().any(|ledger| ledger.quantities() != named) {
            return Err(Error::other(CHANGING));
        }
        let len = ledgers.iter().map(|ledger| ledger.len).min().unwrap_or(0);
        let statistics = statistics.iter().map(Statistic::named).collect();
        let statistic_rows = ledgers.iter().map(|ledger| &ledger.statistics[..]);
        let value_rows = ledgers.iter().map(|ledger| &ledger.values[..]);
        Ok(Self {
            plan,
            caveats,
            statistics: Columns::new(statistics, len, statistic_rows.collect()),
            quantities: Columns::new(named.into(), len, value_rows.collect()),
            rejections,
        })
    }

    /// A fit whose draws need no Markov chain. `draw` records the one with this chain and number, and gives its statistics.
    pub(crate) fn tabulate<const N: usize>(
        (plan, seed, stop): (Plan, u64, Option<&AtomicBool>),
        statistics: [Statistic; N],
        draw: &mut dyn FnMut(usize, usize, &mut Ledger) -> Result<[f64; N], Error>,
    ) -> Result<Self, Error> {
        let mut ledgers = Vec::from_iter((0..plan.chains).map(|chain| Ledger::new(seed, chain)));
        for index in (0..plan.draws).take_while(|_| !stop.is_some_and(|flag| flag.load(Relaxed))) {
            for (chain, ledger) in ledgers.iter_mut().enumerate() {
                let values = draw(chain, index, ledger)?;
                ledger.commit(&values, &plan)?;
            }
        }
        Self::from_ledgers(plan, &statistics, ledgers)
    }

    /// The number of chains, and of the draws in each.
    pub fn dim(&self) -> (usize, usize) {
        let (chains, draws, _) = self.quantities.values.dim();
        (chains, draws)
    }

    /// The names of the quantities, in the order of their statements.
    pub fn names(&self) -> Vec<&str> {
        Vec::from_iter(self.quantities.named.iter().map(|named| &named.name[..]))
    }

    /// The draws of a quantity, by chain, draw and its own axes. An element, such as `effect[0]` or `cov[0, 1]`, counts from 0.
    ///
    /// # Errors
    /// If the fit has no such name.
    pub fn get(&self, name: &str) -> Result<ArrayD<f64>, Error> {
        let ((shape, span), (chains, draws)) = (self.quantities.find(name)?, self.dim());
        let values = self.quantities.values.slice(s![.., .., span]);
        let shaped = values.to_shape([&[chains, draws], shape].concat());
        Ok(shaped.map_err(Error::other)?.into_owned())
    }

    /// A statistic by chain and draw, if the method has it.
    pub fn statistic(&self, statistic: Statistic) -> Option<ArrayView2<'_, f64>> {
        let (_, span) = self.statistics.find(&statistic.named().name).ok()?;
        Some(self.statistics.column(span.start))
    }

    /// How many draws ended their trajectory in a divergence or at a rejected point.
    pub fn divergences(&self) -> usize {
        self.statistic(Statistic::Divergent)
            .map_or(0, |flags| flags.iter().filter(|&&flag| flag > 0.0).count())
    }

    /// The points that had no density, by reason, the most frequent first. Files do not keep these.
    pub fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    /// The summary of each scalar.
    pub fn summary(&self) -> Vec<Summary> {
        let names = self.quantities.element_names().into_iter().enumerate();
        let mut diagnostics = diagnostics::Diagnostics::new();
        Vec::from_iter(names.map(|(i, name)| diagnostics.summary(name, self.quantities.column(i))))
    }

    /// For each chain, the estimated Bayesian fraction of missing information (E-BFMI): the mean square of the change in
    /// energy from draw to draw, over the energy's variance. Below 0.3 the chain is slow to reach the tails.
    pub fn bfmi(&self) -> Vec<f64> {
        let energy = self.statistic(Statistic::Energy);
        energy.map_or(Vec::new(), |energy| {
            energy.outer_iter().map(diagnostics::bfmi).collect()
        })
    }
}

fn cannot_write(path: &Path, error: std::io::Error) -> Error {
    Error::other(format!("cannot write {}: {error}", path.display()))
}

impl Caveats {
    fn or(self, other: Self) -> Self {
        Self {
            has_unread_jacobian: self.has_unread_jacobian | other.has_unread_jacobian,
            has_ignored_terms: self.has_ignored_terms | other.has_ignored_terms,
        }
    }
}
