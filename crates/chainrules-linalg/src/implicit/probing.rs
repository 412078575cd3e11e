//! The entries of a Jacobian that are not 0 at one point, from few sums of its rows.
//!
//! The rows are split into ever smaller blocks. Blocks that reach no common column are summed together, and the columns in which that sum
//! is not 0 are those that each can still reach. A banded matrix takes a number of sums that grows as the logarithm of its order.

use chainrules_core::Error;
use chainrules_math::colouring::colours;
use chainrules_math::jumps::irregular;

use crate::SparseMatrix;

/// Up to this order, or from this share of entries on, a dense matrix is the faster.
const SMALL: usize = 64;
const CROWDED: usize = 8;

/// The search ends if this many blocks still reach most columns each.
const MOST_FULL_BLOCKS: usize = 128;

/// The parts into which a block is split.
const PARTS: usize = 4;

/// The matrix of order `n` of which `combine(w)` gives the rows' sum with the weights w, if it is sparse.
pub(super) fn sparse(
    n: usize,
    combine: &dyn Fn(&[f64]) -> Result<Vec<f64>, Error>,
) -> Result<Option<SparseMatrix<f64>>, Error> {
    if n <= SMALL {
        return Ok(None);
    }
    // The columns that each block of `height` rows reaches.
    let mut height = PARTS.pow((n - 1).ilog(PARTS) + 1);
    let mut reached = vec![Vec::from_iter(0..n)];
    let (irregular, mut triplets) = (Vec::from_iter((0..n).map(irregular)), Vec::new());
    while height > 1 {
        let count: usize = reached.iter().map(Vec::len).sum();
        let most = n * reached.len();
        if reached.len() >= MOST_FULL_BLOCKS.min(n / PARTS) && 2 * count > most {
            return Ok(None);
        }
        let lines = reached.iter().map(Vec::as_slice).enumerate();
        let groups = colours(n, lines, |_, _| true);
        height /= PARTS;
        let mut finer = vec![Vec::new(); n.div_ceil(height)];
        for (group, part) in groups
            .iter()
            .flat_map(|group| (0..PARTS).map(move |part| (group, part)))
        {
            let blocks = || {
                group
                    .iter()
                    .map(|block| block * PARTS + part)
                    .filter(|block| block * height < n)
            };
            let mut weights = vec![0.0; n];
            for i in blocks().flat_map(|block| block * height..n.min((block + 1) * height)) {
                weights[i] = if height == 1 { 1.0 } else { irregular[i] };
            }
            let sum = combine(&weights)?;
            for block in blocks() {
                let columns = reached[block / PARTS]
                    .iter()
                    .copied()
                    .filter(|&j| sum[j] != 0.0);
                match height {
                    1 => triplets.extend(columns.map(|j| (block, j, sum[j]))),
                    _ => finer[block] = columns.collect(),
                }
            }
        }
        reached = finer;
    }
    (triplets.len() * CROWDED < n * n)
        .then(|| SparseMatrix::from_triplets((n, n), triplets))
        .transpose()
}
