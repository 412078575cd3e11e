//! Powers of two for the rows and columns of a square matrix, which keep its units from choosing the pivots.
//!
//! They are those of Olschowka and Neumaier (1996): no scaled element is above 2, and the elements of some permutation
//! are all near 1.

use chainrules_core::Real;
use ndarray::{Array2, ArrayRef2};

/// Up to this many powers of two between the largest and the smallest element, bad pivots leave ten digits.
const HARMLESS: i32 = 20;

/// The element (i, j) is multiplied by 2^(`rows[i]` + `columns[j]`).
pub(crate) struct Scaling {
    pub(crate) rows: Vec<i32>,
    pub(crate) columns: Vec<i32>,
}

/// ⌊log₂ |x|⌋, unless x is 0.
fn exponent<T: Real>(x: T) -> Option<i32> {
    let x = x.plain().abs();
    (x != 0.0).then_some((x.to_bits() >> 52) as i32 - 1023)
}

/// x · 2ⁿ, where the power alone may be out of range.
pub(crate) fn shifted<T: Real>(x: T, n: i32) -> T {
    let power = |n: i32| f64::from_bits(((n + 1023) as u64) << 52);
    let n = n.clamp(-3000, 3000);
    T::narrow(x.widen() * power(n / 3) * power(n / 3) * power(n - n / 3 * 2))
}

/// `a` with each row i times 2^`powers[i]`.
pub(crate) fn shifted_rows<T: Real>(a: &ArrayRef2<T>, powers: &[i32]) -> Array2<T> {
    crate::matrices::build(a.dim(), |i, j| shifted(a[(i, j)], powers[i]))
}

fn range(x: impl Iterator<Item = i32>) -> (i32, i32) {
    x.fold((i32::MAX, i32::MIN), |(low, high), x| {
        (low.min(x), high.max(x))
    })
}

impl Scaling {
    /// `None` if the finite `a` needs none, or its zeros alone make it singular.
    pub(crate) fn of<T: Real>(a: &ArrayRef2<T>) -> Option<Self> {
        let (low, high) = range(a.iter().filter_map(|&x| exponent(x)));
        let spread = high.checked_sub(low).filter(|&spread| spread > HARMLESS)?;
        let mut scaling = Self::by_assignment(&a.mapv(|x| exponent(x).map(|power| -power)))?;
        let (low, high) = range(scaling.rows.iter().copied());
        let middle = low.midpoint(high);
        scaling.rows.iter_mut().for_each(|power| *power -= middle);
        scaling
            .columns
            .iter_mut()
            .for_each(|power| *power += middle);
        // Powers can add up along a triangle, until they would take a right-hand side out of range.
        (high - low <= spread + 256).then_some(scaling)
    }

    /// The dual solution of the cheapest assignment of rows to columns, by the Hungarian method.
    fn by_assignment(costs: &ArrayRef2<Option<i32>>) -> Option<Self> {
        let n = costs.nrows();
        let cheapest = costs
            .columns()
            .into_iter()
            .map(|column| column.iter().flatten().min().copied());
        let (mut rows, mut columns) = (vec![0; n], cheapest.collect::<Option<Vec<_>>>()?);
        let mut owners: Vec<Option<usize>> = vec![None; n];
        for first in 0..n {
            // The shortest path from this row to a free column, which takes columns from their owners on the way.
            let (mut distances, mut before, mut is_reached) =
                (vec![i32::MAX; n], vec![None; n], vec![false; n]);
            let (mut row, mut last, mut length) = (first, None, 0);
            loop {
                for (j, cost) in costs.row(row).iter().enumerate() {
                    if let Some(distance) = cost.map(|cost| length + cost - rows[row] - columns[j])
                        && !is_reached[j]
                        && distance < distances[j]
                    {
                        (distances[j], before[j]) = (distance, last);
                    }
                }
                let open = (0..n).filter(|&j| !is_reached[j] && distances[j] < i32::MAX);
                let nearest = open.min_by_key(|&j| (distances[j], owners[j].is_some()))?;
                (last, length, is_reached[nearest]) = (Some(nearest), distances[nearest], true);
                match owners[nearest] {
                    Some(owner) => row = owner,
                    None => break,
                }
            }
            rows[first] += length;
            for j in (0..n).filter(|&j| is_reached[j]) {
                columns[j] -= length - distances[j];
                if let Some(owner) = owners[j] {
                    rows[owner] += length - distances[j];
                }
            }
            while let Some(j) = last {
                last = before[j];
                owners[j] = last.map_or(Some(first), |earlier| owners[earlier]);
            }
        }
        Some(Self { rows, columns })
    }
}
