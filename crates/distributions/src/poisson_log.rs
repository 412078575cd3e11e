//! The Poisson distribution on the log scale.

use chainrules_broadcast::engine::Formula;
use chainrules_core::Number;

use crate::family::{family, unless_outside};
use crate::location_scale::is_infinite;

family! {
    /// The Poisson distribution with the mean exp(`log_lambda`), whose mass at k is λᵏ e^−λ / k!.
    ///
    /// The counts are whole floats, and have no derivative.
    PoissonLog(log_lambda: L is NOT_NAN) with PoissonLogMass of 2
}

impl Formula<2> for PoissonLogMass {
    const NAME: &'static str = "PoissonLog";
    type Shared<T: Number> = ();

    #[inline(always)]
    fn shared<T: Number>(self, _: [T; 2], _: [bool; 2]) {}

    #[inline(always)]
    fn evaluate<T: Number>(self, [eta, k]: [T; 2], (): ()) -> (T, [T; 2]) {
        let (zero, lambda) = (k.constant(0.0), eta.exp());
        let impossible = k.less(zero)
            | k.floor().less(k)
            | is_infinite(k)
            | eta.equal(k.constant(f64::INFINITY));
        unless_outside(
            impossible,
            (
                k.strong_mul(eta) - lambda - (k + 1.0).ln_gamma(),
                [k - lambda, zero],
            ),
        )
    }
}

#[test]
fn the_rules_are_right() {
    use chainrules_broadcast::{Broadcast, BroadcastSum};
    let arguments = (
        &ndarray::array![0.0, -2.0, 3.0, 0.5],
        &ndarray::array![0.0, 1.0, 25.0, 3.0],
    );
    let checker = chainrules_test::Checker::new().constant(1);
    checker.rule(Broadcast(PoissonLogMass), arguments).unwrap();
    checker
        .rule(BroadcastSum(PoissonLogMass), arguments)
        .unwrap();
}
