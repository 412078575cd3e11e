//! Arrays from and to lists, with their sizes checked.

use anyhow::{Result, ensure};
use autodiff::prelude::*;

pub(crate) type Rows = Vec<Vec<f64>>;

pub(crate) fn vector(name: &str, list: Vec<f64>, len: usize) -> Result<Array1<f64>> {
    ensure!(
        list.len() == len,
        "`{name}` has {} elements, not {len}",
        list.len()
    );
    Ok(list.into())
}

pub(crate) fn matrix(name: &str, rows: &Rows, shape: (usize, usize)) -> Result<Array2<f64>> {
    ensure!(
        rows.len() == shape.0 && rows.iter().all(|row| row.len() == shape.1),
        "`{name}` is not a {} × {} matrix",
        shape.0,
        shape.1
    );
    Ok(Array2::from_shape_vec(shape, rows.concat())?)
}

pub(crate) fn rows(matrix: &Array2<f64>) -> Rows {
    matrix.outer_iter().map(|row| row.to_vec()).collect()
}

/// Refuses a size that would exhaust the memory, which no reply could follow.
pub(crate) fn at_most(name: &str, factors: &[usize], limit: usize) -> Result<()> {
    let size = factors
        .iter()
        .fold(1, |size: usize, &factor| size.saturating_mul(factor));
    ensure!(size <= limit, "{name} is {size}, and the limit is {limit}");
    Ok(())
}
