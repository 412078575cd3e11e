//! Repeating a computation for as long as a request asks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) struct Timer {
    min_runs: usize,
    min_time: Duration,
    runs: Vec<Duration>,
}

impl Timer {
    pub(crate) fn new(input: &Value) -> Result<Self> {
        #[derive(Deserialize)]
        struct Limits {
            min_runs: Option<usize>,
            min_seconds: Option<f64>,
        }
        let (min_runs, min_seconds) = match input {
            Value::Object(_) => Limits::deserialize(input).map(|limits| {
                (
                    limits.min_runs.unwrap_or(1),
                    limits.min_seconds.unwrap_or(1.0),
                )
            })?,
            _ => (1, 0.0),
        };
        Ok(Self {
            min_runs,
            min_time: Duration::try_from_secs_f64(min_seconds)?,
            runs: Vec::new(),
        })
    }

    /// The result of the last run.
    pub(crate) fn time<R>(&mut self, mut compute: impl FnMut() -> R) -> R {
        let mut total = Duration::ZERO;
        loop {
            let start = Instant::now();
            let result = black_box(black_box(&mut compute)());
            let elapsed = start.elapsed();
            self.runs.push(elapsed);
            total += elapsed;
            if self.runs.len() >= self.min_runs && total >= self.min_time {
                return result;
            }
        }
    }

    pub(crate) fn timings(&self) -> Value {
        self.runs
            .iter()
            .map(|run| json!({ "name": "evaluate", "nanoseconds": run.as_nanos() }))
            .collect()
    }
}
