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
        const BLOCK: usize = 32;
        let Self { runs, indices } = self;
        let (mut count, (&last, before_last)) = (0, indices.split_last()?);
        let (blocks, rest) = before_last.as_chunks::<BLOCK>();
        for (block, these) in blocks.iter().enumerate() {
            let next = &indices[block * BLOCK + 1..][..BLOCK];
            // A bit per comparison, which the compiler vectorises.
            let mut ends = 0_u64;
            for i in 0..BLOCK {
                ends |= u64::from(these[i] != next[i]) << i;
            }
            while ends != 0 {
                let i = block * BLOCK + ends.trailing_zeros() as usize;
                *runs.get_mut(count)? = (indices[i], i + 1);
                (count, ends) = (count + 1, ends & (ends - 1));
            }
        }
        for i in before_last.len() - rest.len()..before_last.len() {
            if indices[i] != indices[i + 1] {
                *runs.get_mut(count)? = (indices[i], i + 1);
                count += 1;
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
