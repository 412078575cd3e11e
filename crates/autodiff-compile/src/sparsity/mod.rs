//! Sparse derivatives: their patterns from a trace, and their entries from few products.

pub(crate) mod jacobian;
#[cfg(feature = "sparse")]
pub(crate) mod matrices;
pub(crate) mod path;
pub(crate) mod pattern;

use chainrules_math::colouring::colours;

use crate::derive::{Probe, Task};

/// A row and a column.
type Place = (usize, usize);

/// Sums of columns, taken in this `order`, that show each of the `places` that `is_read`. The rows of the others do not count.
fn sums_of_columns(
    (rows, columns): Place,
    places: &[Place],
    order: impl Iterator<Item = usize>,
    is_read: impl Fn(Place) -> bool,
) -> Vec<Probe> {
    let (mut rows_of, mut entries_of) = (vec![Vec::new(); columns], vec![Vec::new(); columns]);
    for (k, &(i, j)) in places.iter().enumerate() {
        rows_of[j].push(i);
        entries_of[j].extend(is_read((i, j)).then_some((k, i)));
    }
    let wanted = order
        .filter(|&j| !entries_of[j].is_empty())
        .map(|j| (j, &rows_of[j][..]));
    let probe = |ones: Vec<usize>| {
        let mut entries = Vec::from_iter(ones.iter().flat_map(|&j| entries_of[j].iter().copied()));
        entries.sort_unstable();
        Probe {
            task: Task::Pushforward(1),
            ones,
            entries,
        }
    };
    colours(rows, wanted, |j, i| is_read((i, j)))
        .into_iter()
        .map(probe)
        .collect()
}
