//! The log likelihood of a mixture whose components share a formula, in one pass that stores nothing.

use chainrules_broadcast::engine::Formula;
use chainrules_core::engine::Level;
use chainrules_core::toolkit::{Plain, order};
use chainrules_core::{__unrolled as unrolled, Primitive, Real};
use chainrules_math::{Kernel, Lanes, Simd, dispatch};

/// Σᵢ ln Σₖ wₖ exp f(θₖ, xᵢ). Each component is its θ followed by its ln w.
///
/// `None` for derivatives past the first, and where anything is not finite.
#[track_caller]
pub(crate) fn mixed_sum<F: Formula<N>, S: Real, const N: usize>(
    formula: F,
    components: &[[S; N]],
    x: &[S::Base],
) -> Option<S> {
    if const { order::<S>() > 1 || F::SHARED_READS[N - 1] } {
        return None;
    }
    let mut points = Vec::from_iter(
        components
            .iter()
            .map(|component| component.map(Plain::plain)),
    );
    let value = dispatch(Mixed {
        formula,
        points: &mut points,
        x,
    });
    let (partials, constant) = (points.as_flattened(), S::Inner::from_constant);
    (value.is_finite() && partials.iter().all(|partial| partial.is_finite())).then(|| {
        let mut total = S::from_constant(value);
        for (&argument, &partial) in components.as_flattened().iter().zip(partials) {
            total = Level::linearized(
                constant(value),
                [constant(1.0), constant(partial)],
                [total, argument],
            );
        }
        total
    })
}

/// Replaces each point by its partials.
struct Mixed<'a, F, P, const N: usize> {
    formula: F,
    points: &'a mut [[f64; N]],
    x: &'a [P],
}

/// A register that straddles two cache lines costs double.
#[repr(align(64))]
struct Component<S: Simd, F: Formula<N>, const N: usize> {
    point: [Lanes<S>; N],
    shared: F::Shared<Lanes<S>>,
    /// The weighted density of the current elements, first as a logarithm and then over the greatest.
    term: Lanes<S>,
    slopes: [Lanes<S>; N],
    totals: [Lanes<S>; N],
}

impl<F: Formula<N>, P: Primitive, const N: usize> Kernel for Mixed<'_, F, P, N> {
    type Output = f64;
    const PAIRED: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        /// The sums of this many steps share a logarithm. Each is from 1 to the number of components.
        const BATCH: usize = 16;
        let Self { formula, points, x } = self;
        let zero = Lanes::splat(simd, 0.0);
        let one = Lanes::splat(simd, 1.0);
        let width = Lanes::<S>::WIDTH;
        let (mut components, mut wanted) = (Vec::with_capacity(points.len()), [true; N]);
        wanted[N - 1] = false;
        for plain in &*points {
            let mut point = [zero; N];
            unrolled!(i < N => { point[i] = zero.constant(plain[i]); });
            let shared = formula.shared(point, wanted);
            components.push(Component::<S, F, N> {
                point,
                shared,
                term: zero,
                slopes: [zero; N],
                totals: [zero; N],
            });
        }
        let mut total = zero;
        for batch in x.chunks(BATCH * width) {
            let mut product = one;
            for start in (0..batch.len()).step_by(width) {
                let (x, left) = (Lanes::load(simd, batch, start), batch.len() - start);
                let (mut top, mut sum) = (zero.constant(f64::NEG_INFINITY), zero);
                for component in &mut components {
                    let mut point = component.point;
                    point[N - 1] = x;
                    let (y, slopes) = formula.evaluate(point, component.shared);
                    component.term = y + component.point[N - 1];
                    unrolled!(i < N => { if i + 1 < N { component.slopes[i] = slopes[i]; } });
                    top = top.less(component.term).select(component.term, top);
                }
                for component in &mut components {
                    component.term = (component.term - top).exp();
                    sum = sum + component.term;
                }
                let recip = (one / sum).first(left);
                for Component {
                    term,
                    slopes,
                    totals,
                    ..
                } in &mut components
                {
                    let share = *term * recip;
                    unrolled!(i < N => { totals[i] = if i + 1 < N { share.mul_add(slopes[i], totals[i]) } else { share + totals[i] }; });
                }
                total = total + top.first(left);
                product = product.mul_add((sum - 1.0).first(left), product);
            }
            total = total + product.ln();
        }
        for (point, component) in points.iter_mut().zip(&components) {
            unrolled!(i < N => { point[i] = component.totals[i].sum(); });
        }
        total.sum()
    }
}
