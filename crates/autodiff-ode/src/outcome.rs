//! What the pass forwards in time takes and leaves.

use std::ops::Range;

use crate::history::History;
use crate::link::{Link, add_scaled};

/// Changes of z = (t, u, p) in `k` directions, with a row for each element of z.
#[derive(Clone)]
pub(crate) struct Tangents {
    pub(crate) k: usize,
    pub(crate) rows: Vec<f64>,
}

impl Tangents {
    /// Each direction changes one of these `elements`, of `len` in all.
    pub(crate) fn units(len: usize, elements: &[usize]) -> Self {
        let (k, mut rows) = (elements.len(), vec![0.0; len * elements.len()]);
        for (j, i) in elements.iter().enumerate() {
            rows[i * k + j] = 1.0;
        }
        Self { k, rows }
    }

    /// The changes of the time.
    pub(crate) fn of_time(&self) -> &[f64] {
        &self.rows[..self.k]
    }
}

/// A part of the way from the first time to the last.
pub(crate) enum Record {
    Link(Link),
    /// A stretch with no event, and the numbers of the states that were put out in it.
    Stretch {
        span: [f64; 2],
        history: History,
        outputs: Range<usize>,
    },
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) states: Vec<f64>,
    pub(crate) times: Vec<f64>,
    /// Whether the last of those are an event's.
    pub(crate) has_stopped: bool,
    /// du/dt for each time that was asked for. It is 0 where no derivative needs it.
    pub(crate) slopes: Vec<f64>,
    /// A row of derivatives for each element of `states` at its fixed time, and then one for the time of a stop.
    pub(crate) tangents: Vec<f64>,
    pub(crate) records: Vec<Record>,
}

impl Outcome {
    /// Puts out a state, which `y` holds before its derivatives.
    pub(crate) fn put(&mut self, time: f64, y: &[f64], n: usize) {
        self.times.push(time);
        self.states.extend_from_slice(&y[..n]);
        self.tangents.extend_from_slice(&y[n..]);
    }

    /// Gives state `i` its slope, and takes its derivatives from a time that has moved by these `shifts` back to the fixed one.
    pub(crate) fn put_slope(&mut self, i: usize, slope: &[f64], shifts: &[f64]) {
        self.slopes.resize(i * slope.len(), 0.0);
        self.slopes.extend_from_slice(slope);
        let rows =
            self.tangents[i * slope.len() * shifts.len()..].chunks_exact_mut(shifts.len().max(1));
        rows.zip(slope)
            .for_each(|(row, slope)| add_scaled(row, -slope, shifts));
    }
}
