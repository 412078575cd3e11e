//! The loop that evaluates a formula and its partials over flat arguments.

use chainrules_core::engine::Level;
use chainrules_core::toolkit::is_plain;
use std::marker::PhantomData;

use chainrules_core::engine::{retype, retype_slice, retype_slice_mut};
use chainrules_core::num_traits::Zero;
use chainrules_core::{__unrolled as unrolled, Form, Number, Real};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};

use crate::formula::{Formula, Partial};
use crate::linearization::{evaluate, singles};
use crate::packed::{Duals, Floats, Packing};

/// What is known of a pass at compile time.
pub trait Plan<const N: usize> {
    /// Which arguments are scalars.
    const SCALARS: [bool; N];
    /// Whether the values are summed, and with them the partials of the scalars.
    const SUMMED: bool;
}

/// The plan for arguments of the forms `K`.
pub struct Planned<K, const SUMMED: bool>(PhantomData<K>);

macro_rules! planned {
    ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($K:ident $_A2:ident $_a:ident $_da:ident $i:tt),*) => {
        impl<$($K: Form,)* const SUMMED: bool> Plan<{ [$($i),*].len() }> for Planned<($($K,)*), SUMMED> {
            const SCALARS: [bool; [$($i),*].len()] = [$($K::IS_SCALAR),*];
            const SUMMED: bool = SUMMED;
        }
    };
}
chainrules_core::__for_each_arity!(planned);

pub(crate) const fn are_scalars<P: Plan<N>, const N: usize>() -> bool {
    let mut i = 0;
    while i < N && P::SCALARS[i] {
        i += 1;
    }
    i == N
}

/// One pass. A scalar argument is a slice of length 1, and an output that is not wanted is empty.
pub struct Pass<'a, T, const N: usize> {
    pub(crate) len: usize,
    pub(crate) arguments: [&'a [T]; N],
    pub(crate) wanted: [bool; N],
    pub(crate) values: &'a mut [T],
    pub(crate) partials: [&'a mut [T]; N],
}

/// What a summed pass returns: the value, and the partial of each scalar argument.
pub(crate) type Sums<T, const N: usize> = (T, [T; N]);

impl<T: Real, const N: usize> Pass<'_, T, N> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn run<P: Plan<N>, F: Formula<N>>(mut self, formula: F) -> Sums<T, N> {
        let sums = if const { is_plain::<T>() } {
            self.in_lanes::<Floats<T::Base>, P, F>(formula)
        } else if const { T::IS_DUAL_DOUBLE } {
            self.in_lanes::<Duals, P, F>(formula)
        } else {
            None
        };
        if let Some(sums) = sums {
            return sums;
        }
        self.one_by_one::<P, F>(formula, |_, first| first, |_, _| ())
    }

    /// `E` is the packing of `T`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn in_lanes<E: Packing, P: Plan<N>, F: Formula<N>>(
        &mut self,
        formula: F,
    ) -> Option<Sums<T, N>> {
        if self.len == 0 {
            return None;
        }
        let kernel = Vectorised::<E, F, P, N> {
            pass: self.retyped::<E::Scalar>(),
            formula,
            plan: PhantomData::<P>,
        };
        dispatch(kernel).map(retype)
    }

    /// The same pass, where `T` is known to be `E`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn retyped<E: Real>(&mut self) -> Pass<'_, E, N> {
        let mut pass = Pass {
            len: self.len,
            arguments: [&[]; N],
            wanted: self.wanted,
            values: retype_slice_mut(self.values),
            partials: std::array::from_fn(|_| Default::default()),
        };
        for (i, partial) in self.partials.iter_mut().enumerate() {
            (pass.arguments[i], pass.partials[i]) =
                (retype_slice(self.arguments[i]), retype_slice_mut(partial));
        }
        pass
    }

    /// Serves higher orders, and applies the rule that zero wins where the lanes gave NaN. Per element,
    /// `shift` may move the first argument, and `observe` sees its partial.
    #[inline(never)]
    pub(crate) fn one_by_one<P: Plan<N>, F: Formula<N>>(
        self,
        formula: F,
        shift: impl Fn(usize, T) -> T,
        mut observe: impl FnMut(usize, T),
    ) -> Sums<T, N> {
        let (mut shared, wanted) = (None, self.wanted);
        // By pointer, so that all formulas share the loop.
        let at: &mut dyn FnMut(usize, [T; N]) -> (T, [T; N]) = &mut |index, mut x| {
            x[0] = shift(index, x[0]);
            let terms = shared.unwrap_or_else(|| formula.shared(singles(x), wanted));
            shared = is_hoisted::<P, F, N>().then_some(terms);
            let (y, partials) = evaluate(formula, x, terms);
            observe(index, partials[0]);
            (y, partials)
        };
        self.each::<P>(at)
    }

    /// The pass in which `at` gives the value and the partials of each element.
    pub(crate) fn each<P: Plan<N>>(
        self,
        mut at: impl FnMut(usize, [T; N]) -> (T, [T; N]),
    ) -> Sums<T, N> {
        let (mut total, mut totals) = (T::Wide::zero(), [T::Wide::zero(); N]);
        for index in 0..self.len {
            let x =
                std::array::from_fn(|i| self.arguments[i][if P::SCALARS[i] { 0 } else { index }]);
            let (y, partials) = at(index, x);
            if P::SUMMED {
                total += y.widen();
            } else {
                self.values[index] = y;
            }
            for i in (0..N).filter(|&i| self.wanted[i]) {
                if P::SUMMED && P::SCALARS[i] {
                    totals[i] += partials[i].widen();
                } else {
                    self.partials[i][index] = partials[i];
                }
            }
        }
        (T::narrow(total), totals.map(T::narrow))
    }
}

pub(crate) const fn is_hoisted<P: Plan<N>, F: Formula<N>, const N: usize>() -> bool {
    let mut i = 0;
    while i < N && (P::SCALARS[i] || !F::SHARED_READS[i]) {
        i += 1;
    }
    i == N
}

struct Vectorised<'a, E: Packing, F, P, const N: usize> {
    pass: Pass<'a, E::Scalar, N>,
    formula: F,
    plan: PhantomData<P>,
}

impl<E: Packing, F: Formula<N>, P: Plan<N>, const N: usize> Kernel for Vectorised<'_, E, F, P, N> {
    /// `None` if a derivative is NaN.
    type Output = Option<Sums<E::Scalar, N>>;
    const PAIRED: bool = is_plain::<E::Scalar>();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (len, mut start) = (self.pass.len, 0);
        let mut stepper = Stepper::<S, E, F, P, N>::new(simd, self.pass, self.formula);
        while start < len {
            stepper.step(start, None);
            start += Lanes::<S>::WIDTH;
        }
        stepper.finish()
    }
}

/// A pass in SIMD lanes, one register at a time.
pub(crate) struct Stepper<'a, S: Simd, E: Packing, F: Formula<N>, P, const N: usize> {
    simd: S,
    pass: Pass<'a, E::Scalar, N>,
    formula: F,
    plan: PhantomData<P>,
    scalars: [E::Lanes<S>; N],
    hoisted: Option<F::Shared<E::Lanes<S>>>,
    total: E::Lanes<S>,
    /// Π (1 + e) − 1 over the split terms that `total` does not have yet.
    excess: E::Lanes<S>,
    /// For a stored partial the total only serves to notice a NaN.
    totals: [E::Lanes<S>; N],
}

impl<'a, S: Simd, E: Packing, F: Formula<N>, P: Plan<N>, const N: usize>
    Stepper<'a, S, E, F, P, N>
{
    const SPLITS: bool = F::SPLITS && P::SUMMED && is_plain::<E::Scalar>();

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new(simd: S, mut pass: Pass<'a, E::Scalar, N>, formula: F) -> Self {
        let zero = E::splat(simd, E::Scalar::zero());
        let mut scalars = [zero; N];
        unrolled!(i < N => {
            if P::SCALARS[i] {
                scalars[i] = E::splat(simd, pass.arguments[i][0]);
            } else {
                // Equal lengths let the compiler merge the bounds checks.
                pass.arguments[i] = &pass.arguments[i][..pass.len];
            }
        });
        pass.values = &mut pass.values[..if P::SUMMED { 0 } else { pass.len }];
        let hoisted = if const { is_hoisted::<P, F, N>() } {
            Some(formula.shared(scalars, pass.wanted))
        } else {
            None
        };
        Self {
            simd,
            pass,
            formula,
            plan: PhantomData,
            scalars,
            hoisted,
            total: zero,
            excess: zero,
            totals: [zero; N],
        }
    }

    /// Evaluates the elements from `start` on, with `shift` added to the first argument, and returns
    /// that argument's partial.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn step(&mut self, start: usize, shift: Option<E::Lanes<S>>) -> E::Lanes<S> {
        let Self {
            simd,
            pass,
            formula,
            totals,
            ..
        } = self;
        let (mut x, left) = (self.scalars, pass.len - start);
        unrolled!(i < N => {
            if !P::SCALARS[i] {
                x[i] = E::load(*simd, pass.arguments[i], start);
            }
        });
        if let Some(shift) = shift {
            x[0] = x[0] + shift;
        }
        let shared = match self.hoisted {
            Some(shared) => shared,
            None => formula.shared(x, pass.wanted),
        };
        let (y, slopes) = if const { Self::SPLITS } {
            let (y, e, slopes) = formula.evaluate_split(x);
            let e = E::first::<S>(e, left);
            self.excess = self.excess * e + (self.excess + e);
            // The product at most doubles in a step.
            if (start / Lanes::<S>::WIDTH) % 512 == 511 {
                std::hint::cold_path();
                (self.total, self.excess) = (self.total - self.excess.ln_1p(), e.constant(0.0));
            }
            (y, slopes)
        } else {
            formula.evaluate(x, shared)
        };
        if P::SUMMED {
            self.total = self.total + E::first::<S>(y, left);
        } else {
            E::store::<S>(y, pass.values, start);
            if const { !is_plain::<E::Scalar>() } {
                self.total = self.total + E::magnitudes::<S>(y);
            }
        }
        unrolled!(i < N => {
            if pass.wanted[i] && (P::SUMMED || !matches!(formula.partial(i), Partial::Constant(_))) {
                if P::SUMMED && P::SCALARS[i] {
                    totals[i] = totals[i] + E::first::<S>(slopes[i], left);
                } else {
                    totals[i] = totals[i] + E::magnitudes::<S>(slopes[i]);
                    E::store::<S>(slopes[i], &mut *pass.partials[i], start);
                }
            }
        });
        E::first::<S>(slopes[0], left)
    }

    /// `None` if a derivative is NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish(mut self) -> Option<Sums<E::Scalar, N>> {
        if const { Self::SPLITS } {
            self.total = self.total - self.excess.ln_1p();
        }
        let (total, mut sums) = (E::total::<S>(self.total), [E::Scalar::zero(); N]);
        unrolled!(i < N => {
            if self.pass.wanted[i] {
                let sum = E::total::<S>(self.totals[i]);
                if E::has_nan(sum) {
                    return None;
                }
                sums[i] = E::Scalar::narrow(sum);
            }
        });
        (is_plain::<E::Scalar>() || !E::has_nan(total)).then_some((E::Scalar::narrow(total), sums))
    }
}
