//! The checks themselves.

use std::cell::RefCell;
use std::iter::zip;

use chainrules_core::engine::{Tuple, retype};
use chainrules_core::tangent::{dot, flatten, len, map, unflatten, zero};
use chainrules_core::{Differentiable, Dual, Error, Form, Primals, Rule, Tangent};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::case::{Case, Point, Tracked};
use crate::differences::directional;
use crate::layouts::Layout;

/// Defines a check as a method of [`Checker`], and as a function that panics.
macro_rules! checks {
    ($($(#[$doc:meta])* $method:ident, $function:ident, [$($Z:ident: $($bounds:tt)*)?], |$checker:ident, $rule:ident, $primals:ident| $body:expr;)*) => {$(
        impl Checker {
            $(#[$doc])*
            ///
            /// # Errors
            /// The first check that fails.
            pub fn $method<'a, R, P, V, X $(, $Z)?>(&self, $rule: R, $primals: P) -> Result<(), Mismatch>
            where
                P: Primals<'a, Values = V> + Copy,
                V: Tuple<Refs<'a> = P, Scalar = f64, Form: Form<Of<f64> = X>>,
                X: Point<Scalar = f64>,
                R: Rule<X, Output: Differentiable<Scalar = f64>> + Clone,
                $($($bounds)*)?
            {
                let $checker = self;
                $body
            }
        }

        $(#[$doc])*
        ///
        /// # Panics
        /// At the first check that fails. [`Checker`] has options, and returns the failure.
        #[track_caller]
        pub fn $function<'a, R, P, V, X $(, $Z)?>(rule: R, primals: P)
        where
            P: Primals<'a, Values = V> + Copy,
            V: Tuple<Refs<'a> = P, Scalar = f64, Form: Form<Of<f64> = X>>,
            X: Point<Scalar = f64>,
            R: Rule<X, Output: Differentiable<Scalar = f64>> + Clone,
            $($($bounds)*)?
        {
            if let Err(mismatch) = Checker::new().$method(rule, primals) {
                panic!("{mismatch}");
            }
        }
    )*};
}

checks! {
    /// Checks a reverse rule at `primals`, a tuple of references.
    ///
    /// With a random cotangent, the pullback must match finite differences and be the adjoint of the
    /// forward rule. It must also give zero for a zero cotangent, repeat its answer, add to a sink that
    /// is not zero, and not depend on which other arguments are tracked or on how arrays are stored.
    rrule, test_rrule, [], |checker, rule, primals| checker.run(rule, V::to_tangents(primals)).reverse();

    /// Checks a forward rule at `primals`, a tuple of references.
    ///
    /// With random tangents, for every mix of tracked and constant arguments, it must match finite
    /// differences. It must also give zero for zero tangents, and not depend on how arrays are stored.
    frule, test_frule, [], |checker, rule, primals| checker.run(rule, V::to_tangents(primals)).forward();

    /// Checks both rules, and then second order: run on dual numbers, each rule must match finite
    /// differences of itself.
    rule, test_rule, [
        Z: Z: Point<Scalar = Dual<f64>>,
        V::Form: Form<Of<Dual<f64>> = Z>,
        R: Rule<Z, Output: Differentiable<Scalar = Dual<f64>>>,
    ], |checker, rule, primals| {
        let run = checker.run(rule, V::to_tangents(primals));
        run.reverse()?;
        run.forward()?;
        run.second_order::<Z>(|flat| retype(unflatten(&V::to_tangents(primals), flat)))
    };
}

/// The rule tests, with options.
#[derive(Clone, Copy, Debug)]
#[must_use = "options do nothing until a rule is checked"]
pub struct Checker {
    tolerance: f64,
    seed: u64,
    constant: Tracked,
}

/// Why a rule failed its test.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Mismatch {
    /// Two results that must agree do not.
    #[error("{check}: scalar {index} is {got:?}, but should be {want:?}")]
    #[non_exhaustive]
    Values {
        /// What was being checked.
        check: String,
        /// The position in logical order, counted through all arguments or all of the result.
        index: usize,
        /// The rule's answer.
        got: f64,
        /// The reference.
        want: f64,
    },

    /// The rule returned an error, has a result of changing size, or lacks a derivative.
    #[error(transparent)]
    Rule(#[from] Error),
}

impl Default for Checker {
    fn default() -> Self {
        Self {
            tolerance: 1e-9,
            seed: 0,
            constant: 0,
        }
    }
}

impl Checker {
    /// A tolerance of 1e-9, and every argument tested.
    pub fn new() -> Self {
        Self::default()
    }

    /// Results may differ by this much, times the largest of 1 and the reference's scalars.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Chooses other random tangents.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Never tracks the argument at `position`: it is discrete, or its derivative is not implemented.
    ///
    /// # Panics
    /// If `position` is 6 or more.
    pub fn constant(self, position: usize) -> Self {
        assert!(
            position < 6,
            "a rule has at most 6 arguments, so none is at position {position}"
        );
        Self {
            constant: self.constant | 1 << position,
            ..self
        }
    }

    fn run<R, X: Point>(&self, rule: R, x: X) -> Run<R, X> {
        let tested = ((1 << X::ARITY) - 1) & !self.constant;
        Run {
            case: Case { rule, x },
            checker: *self,
            tested,
            rng: StdRng::seed_from_u64(self.seed).into(),
        }
    }

    fn compare(&self, check: &str, got: &[f64], want: &[f64]) -> Result<(), Mismatch> {
        if got.len() != want.len() {
            let (got, want) = (got.len(), want.len());
            let text = format!("{check}: there are {got} scalars, but should be {want}");
            return Err(Error::other(text).into());
        }
        let scale = want
            .iter()
            .filter(|want| want.is_finite())
            .fold(1.0_f64, |scale, want| scale.max(want.abs()));
        let agree =
            |i: &usize| got[*i] == want[*i] || (got[*i] - want[*i]).abs() <= self.tolerance * scale;
        match (0..got.len()).find(|i| !agree(i)) {
            Some(index) => Err(Mismatch::Values {
                check: check.into(),
                index,
                got: got[index],
                want: want[index],
            }),
            None => Ok(()),
        }
    }
}

struct Run<R, X> {
    case: Case<R, X>,
    checker: Checker,
    tested: Tracked,
    rng: RefCell<StdRng>,
}

impl<R: Rule<X, Output: Differentiable<Scalar = f64>> + Clone, X: Point<Scalar = f64>> Run<R, X> {
    fn reverse(&self) -> Result<(), Mismatch> {
        let (case, checker, tested) = (&self.case, &self.checker, self.tested);
        let (y, pullback) = case.rrule(&case.x, tested)?;
        let (value, dy) = (flatten(&y), self.random(&y));
        let dx = flatten(&pullback.try_call(&dy)?);

        let numerical = Vec::from_iter((0..dx.len()).map(|i| {
            let unit = Vec::from_iter((0..dx.len()).map(|j| f64::from(i == j)));
            let column = case.derivative(len(&y), &case.masked(&unit, tested));
            dot(&column, &flatten(&dy))
        }));
        checker.compare("the pullback against finite differences", &dx, &numerical)?;

        let direction = self.random(&case.x);
        let (_, pushed) = case.frule(&direction, &case.x, tested)?;
        let (got, want) = (dot(&dx, &flatten(&direction)), dot(&dy, &pushed));
        checker.compare("the adjoint identity", &[got], &[want])?;

        let of_zero = flatten(&pullback.try_call(&zero(&y))?);
        checker.compare("a zero cotangent", &of_zero, &zero(&dx))?;
        let again = flatten(&pullback.try_call(&dy)?);
        checker.compare("a second call of the pullback", &again, &dx)?;

        let total = self.random(&case.x);
        let sum = Vec::from_iter(zip(flatten(&total), &dx).map(|(a, b)| a + b));
        let accumulated = flatten(&pullback.accumulate(&dy, total.to_tangent())?);
        checker.compare("adding to a sink that is not zero", &accumulated, &sum)?;

        for tracked in self.mixes() {
            let (same_y, pullback) = case.rrule(&case.x, tracked)?;
            let check = |what| format!("{what} with {}", describe(X::ARITY, tracked));
            checker.compare(&check("the value"), &flatten(&same_y), &value)?;
            let pulled = flatten(&pullback.try_call(&dy)?);
            checker.compare(&check("the pullback"), &pulled, &case.masked(&dx, tracked))?;
        }

        for layout in Layout::ALL {
            let (same_y, pullback) = case.rrule(&layout.apply(&case.x), tested)?;
            let check = |what| format!("{what} in the layout {layout:?}");
            checker.compare(&check("the value"), &flatten(&same_y), &value)?;
            let accumulated = pullback.accumulate(&layout.apply(&dy), layout.apply(&total))?;
            checker.compare(&check("the pullback"), &flatten(&accumulated), &sum)?;
        }
        Ok(())
    }

    fn forward(&self) -> Result<(), Mismatch> {
        let (case, checker, tested) = (&self.case, &self.checker, self.tested);
        let y = flatten(&case.rrule(&case.x, 0)?.0);
        let dx = self.random(&case.x);
        for tracked in self.mixes() {
            let (same_y, dy) = case.frule(&dx, &case.x, tracked)?;
            let check = |what| format!("{what} with {}", describe(X::ARITY, tracked));
            checker.compare(&check("the forward rule's value"), &flatten(&same_y), &y)?;
            let numerical = case.derivative(y.len(), &case.masked(&flatten(&dx), tracked));
            let check = check("the pushforward against finite differences");
            checker.compare(&check, &flatten(&dy), &numerical)?;
        }

        let of_zero = flatten(&case.frule(&zero(&dx), &case.x, tested)?.1);
        checker.compare("zero tangents", &of_zero, &zero(&y))?;

        let dy = flatten(&case.frule(&dx, &case.x, tested)?.1);
        for layout in Layout::ALL {
            let (same_y, same_dy) =
                case.frule(&layout.apply(&dx), &layout.apply(&case.x), tested)?;
            let check = |what| format!("{what} in the layout {layout:?}");
            checker.compare(&check("the forward rule's value"), &flatten(&same_y), &y)?;
            checker.compare(&check("the pushforward"), &flatten(&same_dy), &dy)?;
        }
        Ok(())
    }

    /// Perturbs the point and the seeds of both rules. The cotangent's value is zero in a second round,
    /// where a rule that skips zeros by `==` would lose its perturbation.
    fn second_order<P: Point<Scalar = Dual<f64>>>(
        &self,
        shaped: impl Fn(&[Dual<f64>]) -> P,
    ) -> Result<(), Mismatch>
    where
        R: Rule<P, Output: Differentiable<Scalar = Dual<f64>>>,
    {
        fn both_rules<R: Rule<X, Output: Differentiable<Scalar = X::Scalar>> + Clone, X: Point>(
            case: &Case<R, X>,
            tracked: Tracked,
            flat: &[X::Scalar],
        ) -> Result<Vec<X::Scalar>, Error> {
            let (x, seeds) = flat.split_at(len(&case.x));
            let (dx, dy) = seeds.split_at(x.len());
            let (x, dx) = (unflatten(&case.x, x), unflatten(&case.x, dx));
            let (y, pullback) = case.rrule(&x, tracked)?;
            let pulled = pullback.try_call(&unflatten(&y, dy))?;
            let (_, pushed) = case.frule(&dx, &x, tracked)?;
            Ok([flatten(&y), flatten(&pulled), flatten(&pushed)].concat())
        }

        let Self { case, tested, .. } = self;
        let x = flatten(&case.x);
        let y = flatten(&<Case<R, X>>::rrule(case, &case.x, 0)?.0);
        for dy in [self.random(&y), zero(&y)] {
            let point = [x.clone(), self.random(&x), dy].concat();
            let along_x = case.masked(&self.random(&x), *tested);
            let direction = [along_x, self.random(&x), self.random(&y)].concat();
            let duals = Vec::from_iter(zip(&point, &direction).map(|(&x, &dx)| Dual::new(x, [dx])));

            let perturbed = Case {
                rule: case.rule.clone(),
                x: shaped(&duals[..x.len()]),
            };
            let got: Vec<_> = both_rules::<R, P>(&perturbed, *tested, &duals)?
                .iter()
                .map(|dual| dual.tangents()[0])
                .collect();
            let want = directional(got.len(), &point, &direction, |point| {
                both_rules::<R, X>(case, *tested, point).ok()
            });
            let check = "second order, through the value, the pullback and the pushforward";
            self.checker.compare(check, &got, &want)?;
        }
        Ok(())
    }

    fn mixes(&self) -> impl Iterator<Item = Tracked> {
        (0..=self.tested)
            .rev()
            .filter(|tracked| tracked & !self.tested == 0)
    }

    /// Well away from 0 and 1, which would hide a lost or an ignored factor.
    fn random<V: Differentiable<Scalar = f64>>(&self, like: &V) -> Tangent<V> {
        let mut rng = self.rng.borrow_mut();
        map(like, |_| {
            rng.random_range(1.5..3.0) * if rng.random() { 1.0 } else { -1.0 }
        })
    }
}

fn describe(arity: usize, tracked: Tracked) -> String {
    let positions: Vec<_> = (0..arity).filter(|i| tracked >> i & 1 == 1).collect();
    format!("arguments {positions:?} tracked")
}
