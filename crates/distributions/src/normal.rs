//! The normal distribution.

use chainrules_broadcast::engine::Formula;
use chainrules_core::Number;
use chainrules_math::special::LN_SQRT_2PI;

use crate::family::family;
use crate::location_scale::Scale;

family! {
    /// The normal distribution with mean `mu` and standard deviation `sigma`, on ℝ.
    ///
    /// The density is exp(−z²/2) / (σ √(2π)), with z = (x − μ)/σ.
    Normal(mu: M is FINITE, sigma: S is POSITIVE) with NormalDensity of 3
}

impl Formula<3> for NormalDensity {
    const NAME: &'static str = "Normal";
    const SHARED_READS: [bool; 3] = [false, true, false];
    type Shared<T: Number> = Scale<T>;

    #[inline(always)]
    fn shared<T: Number>(self, [_, sigma, _]: [T; 3], _: [bool; 3]) -> Scale<T> {
        Scale::new(sigma)
    }

    #[inline(always)]
    fn evaluate<T: Number>(self, [mu, _, x]: [T; 3], sigma: Scale<T>) -> (T, [T; 3]) {
        let z = sigma.divide(x - mu);
        sigma.density(x, z, z * -0.5 * z - LN_SQRT_2PI, -z)
    }
}

#[test]
fn the_rules_are_right() {
    use {crate::family::test_density, ndarray::array};
    test_density!(
        NormalDensity,
        (&0.3, &1.7, &array![0.3, -2.0, 4.0, 1.0, 0.0])
    );
    test_density!(
        NormalDensity,
        (&array![[0.3], [1.0]], &array![1.7, 0.5, 2.0], &-0.4)
    );
}
