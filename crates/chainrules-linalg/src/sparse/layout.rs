//! Where a sparse matrix has entries, and all that follows from that alone.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use chainrules_core::Error;
use chainrules_core::engine::pool::has_room;
use faer::sparse::SymbolicSparseColMat;

use super::{cholesky, lu};

/// A row and a column.
pub(super) type Place = (usize, usize);

/// A thread remembers this many layouts, and besides the last only those with this many places and rows in all.
const MOST_LAYOUTS: usize = 32;
const MOST_PLACES: usize = 1 << 24;

pub(super) struct Layout {
    pub(super) dim: Place,
    /// Those of the entries, in logical order.
    pub(super) places: Vec<Place>,
    /// The same by rows, which faer takes for the columns of the transpose.
    pub(super) transpose: SymbolicSparseColMat<usize>,
    /// The places as they were given, and the entry of each, unless those are the entries.
    pub(super) given: Option<(Vec<Place>, Vec<usize>)>,
    mirrors: OnceLock<Result<Vec<usize>, Place>>,
    pub(super) cholesky: OnceLock<cholesky::Analysis>,
    pub(super) lu: OnceLock<lu::Analysis>,
}

impl Layout {
    /// A model builds its matrices anew in each call. So equal places get the layout that they had before, with its analyses.
    pub(super) fn of(dim: Place, places: &[Place]) -> Result<Arc<Self>, Error> {
        thread_local!(static RECENT: RefCell<Vec<Arc<Layout>>> = const { RefCell::new(Vec::new()) });
        RECENT.with_borrow_mut(|recent| {
            match recent
                .iter()
                .position(|known| known.dim == dim && known.given() == places)
            {
                Some(position) => recent[..=position].rotate_right(1),
                None => recent.insert(0, Arc::new(Self::new(dim, places)?)),
            }
            let mut total = 0;
            let fitting = recent.iter().skip(1).take_while(|known| {
                total += known.given().len() + known.dim.0;
                total <= MOST_PLACES
            });
            recent.truncate(MOST_LAYOUTS.min(1 + fitting.count()));
            Ok(recent[0].clone())
        })
    }

    fn new((rows, columns): Place, given: &[Place]) -> Result<Self, Error> {
        if let Some(k) = given.iter().position(|&(i, j)| i >= rows || j >= columns) {
            return Err(Error::other(format!(
                "SparseMatrix: entry {k} is at {:?}, which is outside the shape {:?}",
                given[k],
                [rows, columns]
            )));
        }
        if !has_room::<usize>(rows.max(columns).saturating_add(1)) {
            return Err(Error::other(format!(
                "SparseMatrix: there is no memory for the shape {:?}",
                [rows, columns]
            )));
        }
        let mut places = given.to_vec();
        places.sort_unstable();
        places.dedup();
        let mut starts = vec![0; rows + 1];
        places.iter().for_each(|&(i, _)| starts[i + 1] += 1);
        (0..rows).for_each(|i| starts[i + 1] += starts[i]);
        let indices = places.iter().map(|place| place.1).collect();
        let mut layout = Self {
            dim: (rows, columns),
            transpose: SymbolicSparseColMat::new_checked(columns, rows, starts, None, indices),
            places,
            given: None,
            mirrors: OnceLock::new(),
            cholesky: OnceLock::new(),
            lu: OnceLock::new(),
        };
        if layout.places != given {
            let entries = given.iter().flat_map(|&place| layout.entry(place));
            layout.given = Some((given.to_vec(), entries.collect()));
        }
        Ok(layout)
    }

    #[inline]
    pub(super) fn shape(&self) -> [usize; 2] {
        self.dim.into()
    }

    fn given(&self) -> &[Place] {
        self.given.as_ref().map_or(&self.places, |given| &given.0)
    }

    /// The entries of row `i`.
    #[inline]
    pub(super) fn row(&self, i: usize) -> Range<usize> {
        self.transpose.col_range(i)
    }

    pub(super) fn entry(&self, (i, j): Place) -> Option<usize> {
        let row = self.row(i);
        Some(row.start + self.transpose.row_idx()[row].binary_search(&j).ok()?)
    }

    /// For each entry of a square matrix, the one across the diagonal.
    pub(super) fn mirrors(&self, function: &'static str) -> Result<&[usize], Error> {
        let mirror = |&(i, j): &Place| self.entry((j, i)).ok_or((i, j));
        let mirrors = self
            .mirrors
            .get_or_init(|| self.places.iter().map(mirror).collect());
        mirrors.as_deref().map_err(|&(i, j)| {
            Error::other(format!("{function}: the matrix has an entry at ({i}, {j}) and none at ({j}, {i}): give both triangles of a symmetric matrix"))
        })
    }
}
