//! Sparse derivatives: their patterns from a trace, and their entries from few products.

pub(crate) mod jacobian;
#[cfg(feature = "sparse")]
pub(crate) mod matrices;
pub(crate) mod path;
pub(crate) mod pattern;

use chainrules_math::colouring::colours;

/// A row and a column.
type Place = (usize, usize);

/// Columns whose sum shows some of their entries.
#[derive(Clone)]
struct Group {
    columns: Vec<usize>,
    /// The number of each of those entries, and its row.
    entries: Vec<(usize, usize)>,
}

/// Groups of the columns, taken in this `order`, that show each of the `places` that `is_read`. The rows of the others do not count.
fn groups(
    (rows, columns): Place,
    places: &[Place],
    order: impl Iterator<Item = usize>,
    is_read: impl Fn(Place) -> bool,
) -> Vec<Group> {
    let (mut rows_of, mut entries_of) = (vec![Vec::new(); columns], vec![Vec::new(); columns]);
    for (k, &(i, j)) in places.iter().enumerate() {
        rows_of[j].push(i);
        entries_of[j].extend(is_read((i, j)).then_some((k, i)));
    }
    let wanted = order
        .filter(|&j| !entries_of[j].is_empty())
        .map(|j| (j, &rows_of[j][..]));
    let group = |columns: Vec<usize>| Group {
        entries: columns
            .iter()
            .flat_map(|&j| entries_of[j].iter().copied())
            .collect(),
        columns,
    };
    colours(rows, wanted, |j, i| is_read((i, j)))
        .into_iter()
        .map(group)
        .collect()
}

/// The vector of this length with 1 at the `positions`, and otherwise 0.
fn indicator(len: usize, positions: impl IntoIterator<Item = usize>) -> Vec<f64> {
    let mut vector = vec![0.0; len];
    positions
        .into_iter()
        .for_each(|position| vector[position] = 1.0);
    vector
}
