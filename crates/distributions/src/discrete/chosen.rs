//! The log probability of one category in each row of logits, without those of the others.

use std::sync::Arc;

use chainrules_broadcast::engine::Operands;
use chainrules_core::num_traits::Zero;
use chainrules_core::toolkit::{
    Pooled, blank, elements, elements_mut, into_scalars, write_elements,
};
use chainrules_core::*;
use ndarray::{Array1, Ix1};

/// The rule for the element of each row's log softmax that is in this column. It is not finite where that is very unlikely.
#[derive(Clone)]
pub(super) struct Chosen(pub(super) Arc<[usize]>);

impl<T: Real, X: Differentiable<Scalar = T, Form: Container> + 'static> Rule1<X> for Chosen {
    type Output = Array1<T>;
    type Error = Infallible;

    fn replay(&self) -> Option<Replay<(X,)>> {
        Some(Replay::new(self.clone()))
    }

    fn rrule(
        self,
        logits: Input<X>,
    ) -> Result<(Array1<T>, impl Pullback1<Array1<T>, X>), Infallible> {
        let (Self(chosen), logits) = (self, X::Form::elements::<T>(&logits));
        let pooled = Pooled::<Vector, T::Wide>::new;
        let width = (logits.len() / chosen.len().max(1)).max(1);
        let mut gaps = blank::<T::Wide, _>(Ix1(logits.len()));
        let rows = elements_mut(&mut gaps)
            .chunks_exact_mut(width)
            .zip(logits.chunks_exact(width));
        for ((gaps, logits), &k) in rows.zip(&*chosen) {
            let own = logits[k].widen();
            gaps.iter_mut()
                .zip(logits)
                .for_each(|(gap, x)| *gap = x.widen() - own);
        }
        // The odds of each category against the chosen one, and their total for the others.
        let mut odds =
            into_scalars((&*pooled(gaps),).broadcast_as::<Vector, T::Wide, _>(|(gap,)| gap.exp()));
        let mut against = blank::<T::Wide, _>(Ix1(chosen.len()));
        for (odds, &k) in elements_mut(&mut odds)
            .chunks_exact_mut(width)
            .zip(&*chosen)
        {
            // That leaves 0, or NaN if the chosen logit is −∞.
            odds[k] = odds[k] - 1.0;
        }
        for (odds, against) in elements(&odds)
            .chunks_exact(width)
            .zip(elements_mut(&mut against))
        {
            *against = odds.iter().fold(T::Wide::zero(), |sum, &odds| sum + odds);
        }
        let (odds, against) = (pooled(odds), pooled(against));
        let y = pooled(into_scalars(
            (&*against,).broadcast_as::<Vector, T::Wide, _>(|(against,)| -against.ln_1p()),
        ));
        Ok((
            toolkit::map(&y, T::narrow),
            move |dy: &Array1<T>, dx: Sink<X>| {
                write_elements(dx, |dx, adds| {
                    if !adds {
                        dx.fill(T::zero());
                    }
                    let (odds, against, dy) = (elements(&odds), elements(&against), elements(dy));
                    for (i, (dx, odds)) in dx
                        .chunks_exact_mut(width)
                        .zip(odds.chunks_exact(width))
                        .enumerate()
                    {
                        if !dy[i].is_hard_zero() {
                            let share = dy[i].widen() / (against[i] + 1.0);
                            dx.iter_mut()
                                .zip(odds)
                                .for_each(|(dx, &odds)| *dx -= T::narrow(share * odds));
                            dx[chosen[i]] += T::narrow(share * against[i]);
                        }
                    }
                });
            },
        ))
    }
}

#[test]
fn the_rules_are_right() {
    let logits = ndarray::array![[0.3, -1.0, 2.0], [1.5, 1.5, -0.5], [0.0, 4.0, 1.0]];
    chainrules_test::test_rule(Chosen([2, 0, 2].into()), (&logits,));
}
