//! A formula that a compiled model calls whole, in lanes of its own.

use chainrules_core::__unrolled as unrolled;
use chainrules_core::engine::trace::{Function, Template, first};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};

use crate::formula::Formula;
use crate::linearization::Linearize;

/// The template that calls the formula from [`Formula::WHOLE`].
pub(crate) fn template<F: Formula<N>, const N: usize>(formula: fn() -> F) -> Template {
    let call = move |x: &[f64], results: &mut [f64]| {
        let (y, partials) = formula().at(first(x), [true; N]);
        results[0] = y;
        results[1..].copy_from_slice(&partials);
    };
    let function = Function::new(F::NAME, 0, N + 1, call);
    Template::opaque(
        &function.with_lanes(move |x, results| dispatch(Columns::<F, N>(formula(), x, results))),
    )
}

struct Columns<'a, 'b, F, const N: usize>(F, &'a [&'a [f64]], &'a mut [&'b mut [f64]]);

impl<F: Formula<N>, const N: usize> Kernel for Columns<'_, '_, F, N> {
    type Output = ();
    const PAIRED: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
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
