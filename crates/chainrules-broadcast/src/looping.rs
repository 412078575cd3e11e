//! A formula with a loop, which runs in lanes but cannot be written out for a compiled model.

use chainrules_core::engine::trace::{self, Function, Known, Template};
use chainrules_core::{__unrolled as unrolled, Real};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};

use crate::formula::Formula;
use crate::kernel::{Pass, Plan, Sums};
use crate::linearization::Linearize;

/// A [`Formula`] with no fields, which may loop while [`Number::any`](chainrules_core::Number::any) holds. A program calls it whole.
#[derive(Clone, Copy)]
pub struct Looping<F>(pub F);

impl<F: Formula<N> + Send + Sync, T: Real, const N: usize> Linearize<T, N> for Looping<F> {
    fn name(&self) -> &'static str {
        F::NAME
    }

    #[inline(always)]
    fn at(&self, x: [T; N], wanted: [bool; N]) -> (T, [T; N]) {
        self.0.at(x, wanted)
    }

    #[inline(always)]
    fn run<P: Plan<N>>(&self, pass: Pass<T, N>) -> Sums<T, N> {
        Linearize::<T, N>::run::<P>(&self.0, pass)
    }

    fn template(&self) -> Option<Known> {
        let formula = self.0;
        let call = move |x: &[f64], results: &mut [f64]| {
            let (y, partials) = formula.at(std::array::from_fn(|i| x[i]), [true; N]);
            results[0] = y;
            results[1..].copy_from_slice(&partials);
        };
        Some(trace::template_of::<Self>(&|| {
            let function = Function::new(F::NAME, 0, N + 1, call);
            Template::opaque(&function.with_lanes(move |x, results| dispatch(Columns::<F, N>(formula, x, results))))
        }))
    }
}

struct Columns<'a, 'b, F, const N: usize>(F, &'a [&'a [f64]], &'a mut [&'b mut [f64]]);

impl<F: Formula<N>, const N: usize> Kernel for Columns<'_, '_, F, N> {
    type Output = ();
    const PAIRED: bool = true;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(formula, columns, results) = self;
        let (len, mut start, mut x) = (results[0].len(), 0, [Lanes::splat(simd, 0.0); N]);
        while start < len {
            unrolled!(i < N => {
                x[i] = match columns[i].len() < len {
                    true => Lanes::splat(simd, columns[i][0]),
                    false => Lanes::load(simd, columns[i], start),
                };
            });
            let (y, partials) = formula.evaluate(x, formula.shared(x, [true; N]));
            y.store(results[0], start);
            unrolled!(i < N => { partials[i].store(results[i + 1], start); });
            start += Lanes::<S>::WIDTH;
        }
    }
}
