//! The rule of an integral, which finds the value and the slopes together.

use std::cell::Cell;
use std::sync::Arc;

use chainrules_core::engine::trace;
use chainrules_core::toolkit::elements;
use chainrules_core::*;
use chainrules_math::jumps::{irregular, moving_jump};
use ndarray::{Array1, aview1};

use crate::Quadrature;
use crate::adaptive::Estimate;
use crate::kronrod::Piece;

/// A piece is searched for a jump if it is narrower than this.
const SUSPICIOUS: f64 = 0.1;

/// Its arguments are the limits and the scalars of the parameters. The integrand computes in `S`.
#[derive(Clone)]
pub(crate) struct Integral<S: Real> {
    pub(crate) tolerances: Quadrature,
    /// The integrand at some points.
    pub(crate) heights: Arc<dyn Fn(&[S], At<Vector, S>) -> Result<Vec<S>, Error> + Send + Sync>,
}

impl<S: Real<Inner = T>, T: Real> Integral<S> {
    /// Two weighted sums of the integrand at some points, and their pullback to the parameters.
    fn sums(
        &self,
        nodes: &[(T, [T; 2])],
        parameters: &[T],
    ) -> Result<([T; 2], Pullback<[T; 2], Array1<T>>), Error> {
        let failure = Cell::new(None);
        let points = Vec::from_iter(nodes.iter().map(|node| S::lift(node.0)));
        let weighed = |parameters: At<Vector, S>| {
            let heights =
                (self.heights)(&points, parameters).map_err(|error| failure.set(Some(error)));
            let terms = || heights.iter().flatten().zip(nodes);
            [0, 1].map(|k| {
                terms()
                    .map(|(height, node)| height.strong_mul(S::lift(node.1[k])))
                    .sum::<S>()
            })
        };
        let sums =
            EngineConfig::<S>::default().rrule_via_ad(weighed, &aview1(parameters).to_owned());
        failure.take().map_or(Ok(sums), Err)
    }

    fn height(&self, x: T, parameters: &[T]) -> Result<T, Error> {
        Ok(self.sums(&[(x, [T::one(); 2])], parameters)?.0[0])
    }

    fn estimate(
        &self,
        piece: Piece,
        limits: [T; 2],
        parameters: &[T],
        has_slopes: bool,
    ) -> Result<Estimate<T>, Error> {
        let nodes = Piece::nodes().map(|[share, weight, of_error]| {
            let (x, length) = piece.point(share, limits);
            let weights = [weight, of_error].map(|weight| length * T::from_constant(weight));
            (x, weights)
        });
        let (values, pullback) = self.sums(&Vec::from_iter(nodes), parameters)?;
        let with_slopes = |k: usize| {
            let slopes = has_slopes
                .then(|| pullback.try_call(&toolkit::unit(&values, k)))
                .transpose()?;
            Ok::<_, Error>(Vec::from_iter(
                [values[k]].into_iter().chain(slopes.into_iter().flatten()),
            ))
        };
        Estimate::new(piece, with_slopes(0)?, &with_slopes(1)?)
    }

    fn refuse_moving_jump(
        &self,
        piece: Piece,
        limits: [T; 2],
        parameters: &[T],
    ) -> Result<(), Error> {
        let step = T::epsilon().plain().powf(0.4);
        let height = |share: f64, nudge: f64| {
            let nudged = parameters.iter().enumerate().map(|(j, &p)| {
                let unit = if p.is_zero() { 1.0 } else { p.plain() };
                p + T::from_constant(nudge * step * irregular(j) * unit)
            });
            let x = piece.point(share, limits).0;
            Some(vec![self.height(x, &Vec::from_iter(nudged)).ok()?.plain()])
        };
        let rounding = height(0.5, 0.0).map_or(0.0, |middle| step * middle[0].abs());
        let Some(share) = moving_jump(rounding, height) else {
            return Ok(());
        };
        Err(Error::other(format!(
            "integrate: the integrand jumps at x = {:.6e}, and that place moves with the parameters: make it a limit of two integrals",
            piece.point(share, limits).0.plain()
        )))
    }

    /// The integral, and its slopes in the limits and the parameters that are `tracked`.
    fn linearized(
        &self,
        limits: [T; 2],
        parameters: &[T],
        tracked: [bool; 3],
    ) -> Result<(T, [T; 2], Array1<T>), Error> {
        let Quadrature { rtol, atol } = self.tolerances;
        let invalid = |parameter, value, requirement| {
            Err(Error::InvalidParameter {
                function: "integrate",
                parameter,
                value,
                requirement,
            })
        };
        if let Some((name, tolerance)) = [("rtol", rtol), ("atol", atol)]
            .into_iter()
            .find(|(_, x)| !(0.0..f64::INFINITY).contains(x))
        {
            return invalid(name, tolerance, "finite and not negative");
        }
        if let Some(k) = limits.iter().position(|limit| limit.is_nan()) {
            return invalid(["low", "high"][k], f64::NAN, "a number");
        }
        let (ordered, sign) = if limits[0] <= limits[1] {
            (limits, 1.0)
        } else {
            ([limits[1], limits[0]], -1.0)
        };
        let estimates = match limits[0] == limits[1] && limits[0].is_infinite() {
            true => Vec::new(),
            false => self.tolerances.divide(
                parameters,
                |piece| piece.point(0.5, ordered).0.plain(),
                |piece| self.estimate(piece, ordered, parameters, tracked[2]),
            )?,
        };
        if tracked[2] || parameters.iter().any(|p| !p.is_constant()) {
            for &Estimate { piece, .. } in &estimates {
                if piece.width < SUSPICIOUS && piece.start > 0.0 {
                    self.refuse_moving_jump(piece, ordered, parameters)?;
                }
            }
        }
        let total = |k: usize| {
            let terms = estimates.iter().flat_map(|estimate| estimate.sums.get(k));
            T::narrow(terms.map(|term| term.widen()).sum()) * T::from_constant(sign)
        };
        let at_limit = |k: usize| match tracked[k] && limits[k].is_finite() {
            true => self.height(limits[k], parameters),
            false => Ok(T::zero()),
        };
        let (y, of_limits) = (total(0), [-at_limit(0)?, at_limit(1)?]);
        Ok((y, of_limits, (1..=parameters.len()).map(total).collect()))
    }
}

impl<S: Real<Inner = T>, T: Real> Rule3<T, T, Array1<T>> for Integral<S> {
    type Output = T;
    type Error = Error;

    fn rrule(
        self,
        low: Input<T>,
        high: Input<T>,
        parameters: Input<Array1<T>>,
    ) -> Result<(T, impl Pullback3<T, T, T, Array1<T>>), Error> {
        let tracked = [low.is_tracked(), high.is_tracked(), parameters.is_tracked()];
        let (y, of_limits, of_parameters) =
            trace::paused(|| self.linearized([*low, *high], &elements(&parameters), tracked))?;
        Ok((
            y,
            move |dy: &T, low: Sink<T>, high: Sink<T>, parameters: Sink<Array1<T>>| {
                low.add(dy.strong_mul(of_limits[0]));
                high.add(dy.strong_mul(of_limits[1]));
                parameters.add(Thunk(|| of_parameters.mapv(|slope| dy.strong_mul(slope))));
            },
        ))
    }

    fn replay(&self) -> Option<Replay<(T, T, Array1<T>)>> {
        Some(Replay::new(self.clone()))
    }
}

#[test]
fn the_rule_is_right() {
    use chainrules_test::{test_frule, test_rrule};
    type Tracked = autodiff_tape::Var<f64>;
    let rule = Integral::<Tracked> {
        tolerances: Quadrature::new().rtol(1e-13),
        heights: Arc::new(|points, p| {
            Ok(points
                .iter()
                .map(|&x| (x * p.at(0)).sin() * (x * p.at(1)).exp())
                .collect())
        }),
    };
    for (low, high) in [(0.2, 1.5), (1.0, -0.5), (0.7, 0.7)] {
        test_rrule(rule.clone(), (&low, &high, &ndarray::array![3.0, -0.4]));
        test_frule(rule.clone(), (&low, &high, &ndarray::array![3.0, -0.4]));
    }
}
