//! Reductions and scans of short lanes, as a trace sees them: one formula for all lanes, with an operand per place in a
//! lane. The rules of long lanes are replayed.

use std::ops::{Add, Mul};

use chainrules_core::engine::trace;
use chainrules_core::engine::trace::{LONG, Seq, Symbol, Template};
use chainrules_core::{Number, functions};

use crate::lanes::AxisLanes;
use crate::{LaneMap, Reduction};

impl AxisLanes {
    /// The first elements of all lanes, then the second ones, and so on.
    fn places(self, x: Seq) -> Vec<Seq> {
        let Self { len, inner, .. } = self;
        let place = |k| {
            x.pick((0..self.count()).map(|lane| (lane / inner * len + k) * inner + lane % inner))
        };
        (0..len).map(place).collect()
    }

    /// The inverse of [`places`](Self::places).
    fn whole(self, places: &[Seq]) -> Seq {
        let (Self { len, inner, .. }, count) = (self, self.count());
        Seq::join(places).pick(
            (0..count * len)
                .map(|i| i / inner % len * count + i / (inner * len) * inner + i % inner),
        )
    }

    fn are_short(self) -> bool {
        (1..LONG).contains(&self.len) && self.count() > 0
    }
}

pub(crate) fn sums(lanes: AxisLanes, x: Seq) -> Seq {
    let AxisLanes { len, inner, .. } = lanes;
    match lanes.count() {
        1 => x.sum(),
        _ if lanes.are_short() && len <= 8 => {
            lanes.places(x).into_iter().reduce(Add::add).unwrap_or(x)
        }
        count => x.scatter(
            &Vec::from_iter((0..x.len()).map(|i| i / (len * inner) * inner + i % inner)),
            count,
        ),
    }
}

/// 1 where `mask` holds, and otherwise 0.
fn indicator(mask: Symbol) -> Symbol {
    Symbol::select(mask, mask.constant(1.0), mask.constant(0.0))
}

fn total(terms: impl Iterator<Item = Symbol>) -> Symbol {
    terms.reduce(Add::add).expect("a lane is not empty")
}

/// The greatest or the least of `x`, which is NaN if one of them is.
fn extreme(x: &[Symbol], is_greatest: bool) -> Symbol {
    x[1..].iter().fold(x[0], |best, &x| {
        let wins = if is_greatest {
            best.less(x)
        } else {
            x.less(best)
        };
        Symbol::select(wins | !x.equal(x), x, best)
    })
}

/// Ties share the derivative.
fn extreme_of(places: &[Seq], is_greatest: bool) -> Seq {
    let formula = |x: &[Symbol]| {
        let best = extreme(x, is_greatest);
        let wins = x.iter().map(|x| indicator(x.equal(best)));
        let share = total(wins.clone()).recip();
        (best, wins.map(|wins| wins * share).collect())
    };
    let key = 2 * places.len() as u64 + u64::from(is_greatest);
    trace::template_by::<Reduction>(key, &|| Template::new("extreme", places.len(), &formula))
        .map(places)
}

fn logsumexp(places: &[Seq]) -> Seq {
    let formula = |x: &[Symbol]| {
        let height = extreme(x, true);
        let e = Vec::from_iter(x.iter().map(|&x| (x - height).exp()));
        // The peak's own term stays out of the sum, whose digits it would swamp.
        let peaks = total(x.iter().map(|x| indicator(x.equal(height))));
        let lower = x
            .iter()
            .zip(&e)
            .map(|(x, &e)| Symbol::select(x.equal(height), e.constant(0.0), e));
        let rest = total(lower) + (peaks - 1.0);
        let share = (rest + 1.0).recip();
        (
            height + rest.ln_1p(),
            e.iter().map(|&e| e * share).collect(),
        )
    };
    match places {
        [_, _] => trace::rule(functions::Logaddexp),
        _ => trace::template_by::<LaneMap>(places.len() as u64, &|| {
            Template::new("logsumexp", places.len(), &formula)
        }),
    }
    .map(places)
}

pub(crate) fn reduce(
    reduction: Reduction,
    lanes: AxisLanes,
    x: impl FnOnce() -> Seq,
) -> Option<Seq> {
    let places = || lanes.places(x());
    match reduction {
        _ if !lanes.are_short() => None,
        Reduction::Product => places().into_iter().reduce(Mul::mul),
        Reduction::Max => Some(extreme_of(&places(), true)),
        Reduction::Min => Some(extreme_of(&places(), false)),
        Reduction::LogSumExp => Some(logsumexp(&places())),
        Reduction::Variance { .. } | Reduction::StandardDeviation { .. } | Reduction::Norm => None,
    }
}

pub(crate) fn along(map: LaneMap, lanes: AxisLanes, x: impl FnOnce() -> Seq) -> Option<Seq> {
    if let (LaneMap::Cumsum, 1, LONG..) = (map, lanes.count(), lanes.len) {
        let states = trace::rule(functions::Add).scan((-0.0).into(), &[x()]);
        return Some(states.pick(1..=lanes.len));
    }
    let mut places = lanes.are_short().then(|| lanes.places(x()))?;
    match map {
        LaneMap::Cumsum => (1..lanes.len).for_each(|k| places[k] = places[k - 1] + places[k]),
        LaneMap::Cumprod => (1..lanes.len).for_each(|k| places[k] = places[k - 1] * places[k]),
        LaneMap::Softmax | LaneMap::LogSoftmax => {
            // The height's own derivative cancels the rounding error in that of the peak.
            let height = extreme_of(&places, true);
            places.iter_mut().for_each(|x| *x = *x - height);
            let ln_total = logsumexp(&places);
            places.iter_mut().for_each(|x| *x = *x - ln_total);
            if let LaneMap::Softmax = map {
                places.iter_mut().for_each(|x| *x = x.apply(functions::Exp));
            }
        }
    }
    Some(lanes.whole(&places))
}
