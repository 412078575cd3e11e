//! The Bernoulli distribution on the log-odds scale.

use chainrules_broadcast::engine::Formula;
use chainrules_core::Number;

use crate::family::{family, unless_outside};

family! {
    /// The Bernoulli distribution whose outcome 1 has the log odds `logit_p`, which may be infinite.
    ///
    /// The outcomes are the floats 0 and 1, and have no derivative.
    BernoulliLogit(logit_p: L is NOT_NAN) with BernoulliLogitMass of 2
}

impl Formula<2> for BernoulliLogitMass {
    const NAME: &'static str = "BernoulliLogit";
    type Shared<T: Number> = ();

    #[inline(always)]
    fn shared<T: Number>(self, _: [T; 2], _: [bool; 2]) {}

    #[inline(always)]
    fn evaluate<T: Number>(self, [logit_p, k]: [T; 2], (): ()) -> (T, [T; 2]) {
        let (zero, one) = (k.constant(0.0), k.constant(1.0));
        // A NaN outcome stays NaN.
        let sign = (k * 2.0 - 1.0).signum();
        let against = -sign * logit_p;
        unless_outside(
            !(k.equal(zero) | k.equal(one)) & k.equal(k),
            (-against.softplus(), [sign * against.logistic(), zero]),
        )
    }
}

#[test]
fn the_rules_are_right() {
    use chainrules_broadcast::{Broadcast, BroadcastSum};
    let arguments = (
        &ndarray::array![0.0, -2.0, 3.0, 0.0, 30.0],
        &ndarray::array![1.0, 1.0, 0.0, 0.0, 1.0],
    );
    let checker = chainrules_test::Checker::new().constant(1);
    checker
        .rule(Broadcast(BernoulliLogitMass), arguments)
        .unwrap();
    checker
        .rule(BroadcastSum(BernoulliLogitMass), arguments)
        .unwrap();
}
