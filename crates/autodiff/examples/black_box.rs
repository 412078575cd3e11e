//! A rule for a function that cannot be differentiated from inside, as one from a C library could not.

use autodiff::chainrules::scalar_rule;
use autodiff::prelude::*;

/// Lambert's W for x ≥ 0, the w with w eʷ = x. It stands for the foreign code: it takes plain floats, and bisects.
fn opaque_lambert_w(x: f64) -> f64 {
    let (mut low, mut high) = (0.0, x.ln_1p());
    for _ in 0..64 {
        let middle = f64::midpoint(low, high);
        *(if middle * middle.exp() < x {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    high
}

scalar_rule! {
    /// Lambert's W. The slope is written through the result, so it can be differentiated again.
    fn lambert_w(x) -> w as LambertW {
        value: opaque_lambert_w(x),
        partials: [(-w).exp() / (w + 1.0)],
    }
}

fn main() {
    let x = array![0.0, 1.0, 10.0];
    println!("W(x)  = {:.6}", x.mapv(lambert_w));
    println!("W′(x) = {:.6}", gradient(|x| x.apply(LambertW).sum(), &x));
    println!(
        "W″(x) = {:.6}",
        hessian_diagonal(|x| x.apply(LambertW).sum(), &x)
    );
}

#[test]
fn the_rule_is_right() {
    chainrules_test::test_rule(LambertW, (&2.0,));
    // The series at 0 begins x − x².
    assert_eq!(
        (derivative(lambert_w, 0.0), hessian(lambert_w, &0.0)[[0, 0]]),
        (1.0, -2.0)
    );
}
