//! Likelihoods whose first parameter is a linear predictor.

use chainrules_broadcast::DesignMatrix;
use chainrules_broadcast::engine::Regression;
use chainrules_core::{
    Apply, Argument, ByRef, Container, Error, Infallible, Primitive, Term, Vector, apply,
};
use ndarray::Dimension;

use crate::continuous::normal::NormalDensity;
use crate::discrete::binomial::BernoulliLogitMass;
use crate::discrete::negative_binomial::NegativeBinomial2LogMass;
use crate::discrete::poisson::PoissonLogMass;
use crate::family::{FINITE, POSITIVE};

macro_rules! regression {
    ($(#[$doc:meta])* $Family:ident($($parameter:ident: $P:ident is $requirement:ident),*) with $Density:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $Family<'x, E, A, B, $($P),*> {
            x: &'x DesignMatrix<E>,
            intercept: A,
            coefficients: B,
            $($parameter: $P,)*
        }

        impl<'x, E: Primitive, A: Argument<Form: Container>, B: Argument<Form = Vector>, $($P: Argument<Form: Container>),*> $Family<'x, E, A, B, $($P),*> {
            /// The regression with a coefficient per column of `x`. Each other parameter is a scalar, or
            /// has an element per row.
            ///
            /// # Errors
            /// If a parameter is out of its range or NaN, or does not fit the shape of `x`.
            #[inline]
            #[track_caller]
            pub fn new(x: &'x DesignMatrix<E>, intercept: A, coefficients: B, $($parameter: $P),*) -> Result<Self, Error> {
                const NAME: &str = stringify!($Family);
                x.check(
                    NAME,
                    FINITE.check(NAME, "coefficients", &coefficients)?[0],
                    &[FINITE.check(NAME, "intercept", &intercept)?.slice(), $($requirement.check(NAME, stringify!($parameter), &$parameter)?.slice()),*],
                )?;
                Ok(Self { x, intercept, coefficients, $($parameter),* })
            }

            /// The summed log density of `y`, in one pass over the matrix.
            ///
            /// # Panics
            /// If `y` does not have an element per row.
            #[inline]
            #[track_caller]
            pub fn loglikelihood<'a, Y: Term<E>, S>(&'a self, y: Y) -> S
            where
                (ByRef<'a, B>, ByRef<'a, A>, $(ByRef<'a, $P>,)* Y::Numbers): Apply<Regression<'x, $Density, E>, Output = S, Error = Infallible>,
            {
                apply(Regression($Density, self.x), (ByRef(&self.coefficients), ByRef(&self.intercept), $(ByRef(&self.$parameter),)* Y::numbers(y)))
            }
        }
    };
}

regression! {
    /// [`Normal`](crate::Normal) observations with the means `intercept` + `x` · `coefficients`.
    ///
    /// ```
    /// use distributions::{DesignMatrix, Normal, NormalRegression};
    /// use ndarray::array;
    ///
    /// let (x, y) = (DesignMatrix::new(&array![[1.0], [2.0]])?, array![3.0, 6.0]);
    /// let log_likelihood = NormalRegression::new(&x, 1.0, &[2.0], 1.0)?.loglikelihood(&y);
    /// assert_eq!(log_likelihood, Normal::new(&[3.0, 5.0], 1.0)?.loglikelihood(&y));
    /// # Ok::<(), chainrules_core::Error>(())
    /// ```
    NormalRegression(sigma: P is POSITIVE) with NormalDensity
}

regression! {
    /// [`BernoulliLogit`](crate::BernoulliLogit) outcomes with the log odds `intercept` + `x` · `coefficients`.
    BernoulliLogitRegression() with BernoulliLogitMass
}

regression! {
    /// [`PoissonLog`](crate::PoissonLog) counts with the log means `intercept` + `x` · `coefficients`.
    PoissonLogRegression() with PoissonLogMass
}

regression! {
    /// [`NegativeBinomial2Log`](crate::NegativeBinomial2Log) counts with the log means `intercept` + `x` ·
    /// `coefficients`.
    NegativeBinomial2LogRegression(phi: P is POSITIVE) with NegativeBinomial2LogMass
}

#[test]
fn the_rules_are_right() {
    use ndarray::{Array1, Array2, array};
    let x = DesignMatrix::new(&Array2::from_shape_fn((5, 2), |(i, j)| {
        ((3 * i + j) as f64).sin()
    }))
    .unwrap();
    let b = array![0.4, -1.1];
    let each = Array1::linspace(0.5, 2.0, 5);
    let k = array![1.0, 0.0, 0.0, 1.0, 1.0];
    chainrules_test::test_rule(Regression(NormalDensity, &x), (&b, &0.3, &1.7, &k));
    chainrules_test::test_rule(Regression(NormalDensity, &x), (&b, &each, &each, &k));
    chainrules_test::Checker::new()
        .constant(2)
        .rule(Regression(BernoulliLogitMass, &x), (&b, &0.3, &k))
        .unwrap();
    let counts = array![3.0, 0.0, 1.0, 12.0, 2.0];
    let checker = chainrules_test::Checker::new();
    checker
        .constant(2)
        .rule(Regression(PoissonLogMass, &x), (&b, &0.3, &counts))
        .unwrap();
    checker
        .constant(3)
        .rule(
            Regression(NegativeBinomial2LogMass, &x),
            (&b, &0.3, &each, &counts),
        )
        .unwrap();
}
