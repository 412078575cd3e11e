//! The distribution function of a count in lanes, by summing masses that follow from one another.

use chainrules_core::Number;

use crate::location_scale::{at_ends, is_top};
use crate::scores::unless_lost;

/// A longer sum is left to the law.
const MOST_TERMS: f64 = 1000.0;

/// Masses f with f(j + 1) = f(j) (a + b j)/(j + 1), or the derivatives of these coefficients in a parameter.
#[derive(Clone, Copy)]
pub(super) struct Recurrence<T> {
    /// ln f(0).
    pub(super) ln_first: T,
    pub(super) a: T,
    pub(super) b: T,
}

/// The distribution function F at a count k.
pub(super) struct Summed<T> {
    pub(super) k: T,
    /// f(k)/F(k).
    pub(super) last_share: T,
    /// The derivative of ln F(k) in the parameter.
    pub(super) slope: T,
}

/// A mass or a sum of masses over f(0), with its derivative.
#[derive(Clone, Copy)]
struct Term<T>(T, T);

impl<T: Number> Term<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn plus_if(self, counts: T::Mask, term: Self) -> Self {
        let zero = self.0.constant(0.0);
        Self(
            self.0 + T::select(counts, term.0, zero),
            self.1 + T::select(counts, term.1, zero),
        )
    }
}

impl<T: Number> Recurrence<T> {
    /// The term after that for `j`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn next(self, slopes: Option<Self>, Term(mass, slope): Term<T>, j: f64) -> Term<T> {
        let recip = (j + 1.0).recip();
        let ratio = (self.a + self.b * j) * recip;
        match slopes {
            Some(d) => Term(
                mass * ratio,
                slope * ratio + mass * ((d.a + d.b * j) * recip),
            ),
            None => Term(mass * ratio, slope),
        }
    }

    /// The score ln F(`x`), with the partials that `partials` makes of the sums. It loops, so its formula must be `WHOLE`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn score<const N: usize>(
        self,
        slopes: Option<Self>,
        x: T,
        partials: impl FnOnce(Summed<T>) -> [T; N],
    ) -> (T, [T; N]) {
        let (zero, one) = (x.constant(0.0), x.constant(1.0));
        let is_summed = x.less(x.constant(MOST_TERMS / 2.0)) & !x.less(zero);
        let k = T::select(is_summed, x.floor(), zero);
        // `below` leaves out the first term, beside which small ones would be lost.
        let (mut below, mut above, mut term) =
            (Term(zero, zero), Term(zero, zero), Term(one, zero));
        let (mut last, mut j) = (one, 0.0);
        while T::any(x.constant(j).less(k)) {
            let counts = x.constant(j).less(k);
            term = self.next(slopes, term, j);
            (below, above) = (below.plus_if(counts, term), above.plus_if(!counts, term));
            (last, j) = (T::select(counts, term.0, last), j + 1.0);
        }
        let (mut ln, mut recip) = (self.ln_first, one);
        if j > 0.0 {
            (ln, recip) = (ln + below.0.ln_1p(), (below.0 + 1.0).recip());
        }
        let of_first = slopes.map_or(zero, |d| d.ln_first);
        let (mut slope, mut is_lost) = (of_first + below.1 * recip, !is_summed | is_top(below.0));

        // Where nearly all the mass is below, the two logarithms cancel, and the rest has to be summed.
        let cancels = (self.ln_first * 1e-3).less(ln) & !is_lost;
        if T::any(cancels) {
            let mut goes_on = cancels;
            while j < MOST_TERMS && T::any(goes_on) {
                (term, j) = (self.next(slopes, term, j), j + 1.0);
                above = above.plus_if(cancels, term);
                goes_on = cancels & (above.0 * 1e-19).less(term.0);
            }
            let rest = above.0 * recip;
            ln = T::select(cancels, -rest.ln_1p(), ln);
            slope = T::select(cancels, -(of_first * rest + above.1 * recip), slope);
            is_lost = is_lost | goes_on | (cancels & !rest.less(one));
        }
        let last_share = last * recip;
        let partials = partials(Summed {
            k,
            last_share,
            slope,
        });
        let ends = [(x.less(zero), f64::NEG_INFINITY), (is_top(x), 0.0)];
        at_ends(ends, (unless_lost(is_lost, ln), partials))
    }
}
