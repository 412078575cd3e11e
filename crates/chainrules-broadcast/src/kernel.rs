//! The loop that evaluates a formula and its partials over flat arguments.

use std::marker::PhantomData;

use chainrules_core::engine::{Single, retype_slice, retype_slice_mut};
use chainrules_core::num_traits::Zero;
use chainrules_core::{__unrolled as unrolled, Primitive, Real};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};

use crate::formula::{Formula, Partial};

/// What is known of a pass at compile time.
pub(crate) trait Plan<const N: usize> {
    /// Which arguments are scalars.
    const SCALARS: [bool; N];
    /// Whether the values are summed, and with them the partials of the scalars.
    const SUMMED: bool;
}

/// One pass. A scalar argument is a slice of length 1, and an output that is not wanted is empty.
pub(crate) struct Pass<'a, T, const N: usize> {
    pub(crate) len: usize,
    pub(crate) arguments: [&'a [T]; N],
    pub(crate) wanted: [bool; N],
    pub(crate) values: &'a mut [T],
    pub(crate) partials: [&'a mut [T]; N],
}

/// What a summed pass returns: the value, and the partial of each scalar argument.
pub(crate) type Sums<T, const N: usize> = (T, [T; N]);

impl<T: Real, const N: usize> Pass<'_, T, N> {
    #[inline]
    pub(crate) fn run<P: Plan<N>, F: Formula<N>>(mut self, formula: F) -> Sums<T, N> {
        if self.len == 0 {
            return (T::zero(), [T::zero(); N]);
        }
        if const { T::DEPTH == 0 } {
            let pass = Pass::<T::Base, N> {
                len: self.len,
                arguments: self.arguments.map(retype_slice),
                wanted: self.wanted,
                values: retype_slice_mut(self.values),
                partials: self
                    .partials
                    .each_mut()
                    .map(|partial| retype_slice_mut(partial)),
            };
            if let Some((value, partials)) = dispatch(Vectorised {
                pass,
                formula,
                plan: PhantomData::<P>,
            }) {
                return (T::from_constant(value), partials.map(T::from_constant));
            }
        }
        self.one_by_one::<P, F>(formula)
    }

    /// Serves higher orders, and applies the rule that zero wins where the lanes gave NaN.
    #[inline(never)]
    fn one_by_one<P: Plan<N>, F: Formula<N>>(self, formula: F) -> Sums<T, N> {
        let element = |index: usize| {
            std::array::from_fn(|i| {
                Single(self.arguments[i][if P::SCALARS[i] { 0 } else { index }])
            })
        };
        let mut shared = None;
        let (mut total, mut totals) = (T::Wide::zero(), [T::Wide::zero(); N]);
        for index in 0..self.len {
            let x = element(index);
            let terms = shared.unwrap_or_else(|| formula.shared(x, self.wanted));
            shared = is_hoisted::<P, F, N>().then_some(terms);
            let (Single(y), partials) = formula.evaluate(x, terms);
            if P::SUMMED {
                total += y.widen();
            } else {
                self.values[index] = y;
            }
            for i in (0..N).filter(|&i| self.wanted[i]) {
                if P::SUMMED && P::SCALARS[i] {
                    totals[i] += partials[i].0.widen();
                } else {
                    self.partials[i][index] = partials[i].0;
                }
            }
        }
        (T::narrow(total), totals.map(T::narrow))
    }
}

const fn is_hoisted<P: Plan<N>, F: Formula<N>, const N: usize>() -> bool {
    let mut i = 0;
    while i < N && (P::SCALARS[i] || !F::SHARED_READS[i]) {
        i += 1;
    }
    i == N
}

struct Vectorised<'a, E, F, P, const N: usize> {
    pass: Pass<'a, E, N>,
    formula: F,
    plan: PhantomData<P>,
}

impl<E: Primitive, F: Formula<N>, P: Plan<N>, const N: usize> Kernel
    for Vectorised<'_, E, F, P, N>
{
    /// `None` if a partial is NaN.
    type Output = Option<Sums<f64, N>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self {
            pass:
                Pass {
                    len,
                    mut arguments,
                    wanted,
                    values,
                    partials,
                },
            formula,
            ..
        } = self;
        let zero = Lanes::splat(simd, 0.0);
        let mut x = [zero; N];
        unrolled!(i < N => {
            if P::SCALARS[i] {
                x[i] = Lanes::splat(simd, arguments[i][0].into());
            } else {
                // Equal lengths let the compiler merge the bounds checks.
                arguments[i] = &arguments[i][..len];
            }
        });
        let values = &mut values[..if P::SUMMED { 0 } else { len }];
        let hoisted = if const { is_hoisted::<P, F, N>() } {
            Some(formula.shared(x, wanted))
        } else {
            None
        };

        // For a stored partial the total only serves to notice a NaN.
        let (mut total, mut totals) = (zero, [zero; N]);
        let mut start = 0;
        while start < len {
            unrolled!(i < N => {
                if !P::SCALARS[i] {
                    x[i] = Lanes::load(simd, arguments[i], start);
                }
            });
            let shared = match hoisted {
                Some(shared) => shared,
                None => formula.shared(x, wanted),
            };
            let (y, slopes) = formula.evaluate(x, shared);
            if P::SUMMED {
                total = total + y.first(len - start);
            } else {
                y.store(values, start);
            }
            unrolled!(i < N => {
                if wanted[i] && (P::SUMMED || !matches!(formula.partial(i), Partial::Constant(_))) {
                    if P::SUMMED && P::SCALARS[i] {
                        totals[i] = totals[i] + slopes[i].first(len - start);
                    } else {
                        totals[i] = totals[i] + slopes[i].abs();
                        slopes[i].store(&mut *partials[i], start);
                    }
                }
            });
            start += Lanes::<S>::WIDTH;
        }

        let mut sums = [0.0; N];
        unrolled!(i < N => {
            sums[i] = totals[i].sum();
            if sums[i].is_nan() {
                return None;
            }
        });
        Some((total.sum(), sums))
    }
}
