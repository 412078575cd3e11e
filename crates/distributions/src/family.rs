//! What every univariate family shares: the checks of its parameters, and its public methods.

use chainrules_core::engine::Level;
use chainrules_core::{Argument, Arranged, Error, Number};

/// The closed range in which a parameter must lie.
#[derive(Clone, Copy)]
pub(crate) struct Requirement {
    low: f64,
    high: f64,
    text: &'static str,
}

pub(crate) const NOT_NAN: Requirement = Requirement {
    low: f64::NEG_INFINITY,
    high: f64::INFINITY,
    text: "a number",
};
pub(crate) const FINITE: Requirement = Requirement {
    low: f64::MIN,
    high: f64::MAX,
    text: "finite",
};
pub(crate) const POSITIVE: Requirement = Requirement {
    low: 0.0_f64.next_up(),
    high: f64::MAX,
    text: "positive and finite",
};

impl Requirement {
    /// The parameter's shape, if all its elements meet the requirement.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn check<A: Argument<Form: Arranged>>(
        self,
        function: &'static str,
        parameter: &'static str,
        x: &A,
    ) -> Result<<A::Form as Arranged>::Dim, Error> {
        let operand = A::operand::<A::Scalar>(x);
        let dim = A::Form::dim::<<A::Scalar as Level>::Inner>(&operand.value);
        match A::Form::first_outside::<<A::Scalar as Level>::Inner>(
            &operand.value,
            self.low,
            self.high,
        ) {
            Some(value) => Err(Error::InvalidParameter {
                function,
                parameter,
                value,
                requirement: self.text,
            }),
            None => Ok(dim),
        }
    }
}

/// `density` with its partials, but −∞ with zero partials where the variate is `outside` the support.
#[inline(always)]
pub(crate) fn unless_outside<T: Number, const N: usize>(
    outside: T::Mask,
    density: (T, [T; N]),
) -> (T, [T; N]) {
    let (y, mut partials) = density;
    if !T::any(outside) {
        return density;
    }
    for i in 0..N {
        partials[i] = T::select(outside, y.constant(0.0), partials[i]);
    }
    (
        T::select(outside, y.constant(f64::NEG_INFINITY), y),
        partials,
    )
}

/// Declares a family. `$Density` is a `Formula` of the parameters and then the variate.
macro_rules! family {
    ($(#[$doc:meta])* $Family:ident($($parameter:ident: $P:ident is $requirement:ident),+) with $Density:ident of $N:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $Family<$($P),+> {
            $($parameter: $P,)+
        }

        /// The family's formula.
        #[derive(Clone, Copy)]
        #[allow(unreachable_pub, reason = "the bounds of a regression name it")]
        pub struct $Density;

        const _: () = {
            use chainrules_broadcast::Broadcastable;
            use chainrules_broadcast::engine::check_shapes;
            use chainrules_core::ndarray::Dimension;
            use chainrules_core::{Argument, Arranged, At, ByRef, Error, Form, Promoted};

            type With<'a, $($P,)+ X> = ($(ByRef<'a, $P>,)+ X);

            impl<$($P: Argument<Form: Arranged>),+> $Family<$($P),+> {
                /// The distribution with these parameters, each a scalar or an array.
                ///
                /// # Errors
                /// If a parameter is out of its range or NaN, or their shapes do not broadcast together.
                #[inline]
                #[track_caller]
                pub fn new($($parameter: $P),+) -> Result<Self, Error> {
                    let family = Self { $($parameter),+ };
                    $(let $parameter = $crate::family::$requirement.check(stringify!($Family), stringify!($parameter), &family.$parameter)?;)+
                    if const { 0 $(+ !$P::Form::IS_SCALAR as usize)+ > 1 } {
                        check_shapes(stringify!($Family), &[$($parameter.slice()),+])?;
                    }
                    Ok(family)
                }

                /// The log density of each sample in `x`.
                ///
                /// # Panics
                /// If `x` does not broadcast with the parameters.
                #[inline]
                #[track_caller]
                pub fn logpdf<'a, X>(&'a self, x: X) -> At<<With<'a, $($P,)+ X> as Broadcastable<$N>>::Form, Promoted<With<'a, $($P,)+ X>>>
                where
                    With<'a, $($P,)+ X>: Broadcastable<$N>,
                {
                    ($(ByRef(&self.$parameter),)+ x).map_formula($Density)
                }

                /// The sum of [`logpdf`](Self::logpdf).
                ///
                /// # Panics
                /// If `x` does not broadcast with the parameters.
                #[inline]
                #[track_caller]
                pub fn loglikelihood<'a, X>(&'a self, x: X) -> Promoted<With<'a, $($P,)+ X>>
                where
                    With<'a, $($P,)+ X>: Broadcastable<$N>,
                {
                    ($(ByRef(&self.$parameter),)+ x).sum_formula($Density)
                }
            }
        };
    };
}
pub(crate) use family;

/// Runs the rule tests on a density, per element and summed.
#[cfg(test)]
macro_rules! test_density {
    ($Density:expr, $arguments:expr) => {
        chainrules_test::test_rule(chainrules_broadcast::Broadcast($Density), $arguments);
        chainrules_test::test_rule(chainrules_broadcast::BroadcastSum($Density), $arguments);
    };
}
#[cfg(test)]
pub(crate) use test_density;
