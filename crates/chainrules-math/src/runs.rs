//! Lists of indices in which each comes many times in a row, as in data that is sorted by group.

use crate::{Element, Kernel, Lanes, Simd, dispatch};

/// An index, and the position after its last repeat.
pub type Run = (usize, usize);

/// Writes the runs of `indices`, and returns their number if they all fit.
pub fn encode(runs: &mut [Run], indices: &[usize]) -> Option<usize> {
    dispatch(Encode { runs, indices })
}

/// Sets each element of `y` to the element of `x` that its run names.
///
/// # Panics
/// If the runs do not fit the slices.
pub fn expand<P: Element>(y: &mut [P], runs: &[Run], x: &[P]) {
    dispatch(Expand { y, runs, x });
}

/// Adds the sum of each run of `y` to the element of `x` that it names.
///
/// # Panics
/// If the runs do not fit the slices.
pub fn add_sums<P: Element>(x: &mut [f64], runs: &[Run], y: &[P]) {
    dispatch(AddSums { x, runs, y });
}

struct Encode<'a> {
    runs: &'a mut [Run],
    indices: &'a [usize],
}

impl Kernel for Encode<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Option<usize> {
        const BLOCK: usize = 256;
        let Self { runs, indices } = self;
        let (mut count, (&last, before_last)) = (0, indices.split_last()?);
        for (block, these) in before_last.chunks(BLOCK).enumerate() {
            let next = &indices[block * BLOCK + 1..][..these.len()];
            // A byte per comparison, which the compiler vectorises; words of them are then skipped whole.
            let mut ends = [0_u8; BLOCK];
            for i in 0..these.len() {
                ends[i] = u8::from(these[i] != next[i]);
            }
            for (word, &bytes) in ends.as_chunks::<8>().0.iter().enumerate() {
                let mut bits = u64::from_le_bytes(bytes);
                while bits != 0 {
                    let i = 8 * word + bits.trailing_zeros() as usize / 8;
                    *runs.get_mut(count)? = (these[i], block * BLOCK + i + 1);
                    (count, bits) = (count + 1, bits & (bits - 1));
                }
            }
        }
        *runs.get_mut(count)? = (last, indices.len());
        Some(count + 1)
    }
}

struct Expand<'a, P> {
    y: &'a mut [P],
    runs: &'a [Run],
    x: &'a [P],
}

impl<P: Element> Kernel for Expand<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut position = 0;
        for &(index, end) in self.runs {
            // What spills past the end of a run is overwritten by the next.
            while position < end {
                Lanes::splat(simd, self.x[index].into()).store(self.y, position);
                position += Lanes::<S>::WIDTH;
            }
            position = end;
        }
    }
}

struct AddSums<'a, P> {
    x: &'a mut [f64],
    runs: &'a [Run],
    y: &'a [P],
}

impl<P: Element> Kernel for AddSums<'_, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut position = 0;
        for &(index, end) in self.runs {
            let mut sum = Lanes::splat(simd, 0.0);
            while position + Lanes::<S>::WIDTH < end {
                sum = sum + Lanes::load(simd, self.y, position);
                position += Lanes::<S>::WIDTH;
            }
            self.x[index] +=
                (sum + Lanes::load(simd, self.y, position).first(end - position)).sum();
            position = end;
        }
    }
}
