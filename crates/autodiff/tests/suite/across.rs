//! The tape together with the rules and the distributions that it does not depend on.

use autodiff::prelude::*;
use chainrules_math::InstructionSet;

use crate::{assert_close, assert_panics_here, the_next_gradient_works};

#[test]
fn matrix_products_keep_ieee_arithmetic() {
    let a = array![[f64::INFINITY], [1.0]];
    assert!(gradient(|x| a.matmul(x).at(1), &array![1.0_f64])[0].is_nan());
}

#[test]
#[cfg(feature = "rayon")]
fn a_report_is_made_once_wherever_it_is() {
    let model = |x: Var<f64>| {
        let chunks = parallel_sum(x, ["a", "b", "c"], |x, name| {
            report(name, x);
            x
        });
        checkpointed(chunks, |x| {
            report("d", x);
            x * x
        })
    };
    let (slope, quantities) = autodiff::measures::observe(|| gradient(model, &1.0));
    assert_eq!(
        (
            slope,
            String::from_iter(quantities.into_iter().map(|quantity| quantity.name))
        ),
        (18.0, "abcd".into())
    );
}

#[test]
fn the_hessian_of_a_logistic_regression_is_its_information() {
    let x = Array2::from_shape_fn((45, 2), |(i, j)| ((i * (j + 2)) as f64).sin() + 1.0);
    let (y, b) = (
        Array1::from_shape_fn(45, |i| f64::from(i % 3 == 0)),
        array![0.4, -1.1],
    );
    let weights = (x.dot(&b) + 0.2).mapv(|eta| eta.exp() / (1.0 + eta.exp()).powi(2));
    let (design, want) = (DesignMatrix::new(&x).unwrap(), -(&x.t() * &weights).dot(&x));
    for set in InstructionSet::available() {
        let likelihood = |b| {
            BernoulliLogitRegression::new(&design, 0.2, b)
                .unwrap()
                .loglikelihood(&y)
        };
        assert_close(&set.run(|| hessian(likelihood, &b)), &want);
    }
}

#[test]
#[cfg(feature = "find-nan")]
fn a_density_is_named_with_its_line() {
    let (standard, y) = (Normal::new(0.0, 1.0).unwrap(), array![1e200, 0.0]);
    let (density, line) = (|x: Var<Array1<f64>>| standard.loglikelihood(x), line!());
    let found = find_non_finite(|| gradient(density, &y)).1.value.unwrap();
    assert_eq!(
        (found.name(), found.location().line()),
        ("normal_density".into(), line)
    );
}

#[test]
fn a_check_of_a_function_that_can_fail() {
    let check =
        |sigma: f64| try_check_gradient(|sigma| Ok(Normal::new(0.0, sigma)?.logpdf(1e-6)), &sigma);
    assert!(check(2e-6).unwrap().agrees() && check(-1.0).is_err());
    let fussy = |x: Var<f64>| {
        if x > 1.0 {
            Err(Error::other("too far"))
        } else {
            Ok(x)
        }
    };
    assert_eq!(
        try_check_gradient(fussy, &1.0).unwrap_err().to_string(),
        "too far"
    );
}

#[test]
fn mistakes_panic_at_the_callers_line_with_both_shapes() {
    let (v, w, m) = (
        array![1.0, 2.0],
        array![1.0, 2.0, 3.0],
        Array2::<f64>::zeros((4, 3)),
    );
    assert_panics_here(&["add", "[2]", "[3]"], || gradient(|v| (v + &w).sum(), &v));
    assert_panics_here(&["div", "[4, 3]", "[2]"], || {
        gradient(|v| (&m / v).sum(), &v)
    });
    assert_panics_here(&["hypot", "[2]", "[3]"], || {
        gradient(|v| v.hypot(&w).sum(), &v)
    });
    assert_panics_here(&["matmul", "[4, 3]", "[2]"], || {
        gradient(|v| m.matmul(v).sum(), &v)
    });
    assert_panics_here(&["matmul", "[4, 3]", "[2]"], || {
        hessian(|v| m.matmul(v).sum(), &v)
    });
    assert_panics_here(&["broadcast", "[2]", "[3]"], || {
        broadcast((&v, &w), |(v, w)| v * w)
    });
    let normal = Normal::new(&w, 1.0).unwrap();
    assert_panics_here(&["Normal", "[3]", "[2]"], || {
        gradient(|v| normal.loglikelihood(v), &v)
    });
    assert_panics_here(&["at", "[2]"], || gradient(|v| v.at(2), &v));
    assert_panics_here(&["at", "[0, 3]", "[4, 3]"], || {
        gradient(|m| m.at((0, 3)), &m)
    });
    assert_panics_here(&["at", "[5]", "[2]"], || gradient(|v| v.at(5), &v.to_vec()));
    assert_panics_here(&["slice", "1..5", "[2]"], || {
        gradient(|v| v.slice(s![1..5]).sum(), &v)
    });
    assert_panics_here(&["select", "7", "[2]"], || {
        gradient(|v| v.select(Axis(0), &[7]).sum(), &v)
    });
    assert_panics_here(&["select", "axis 1"], || {
        gradient(|v| v.select(Axis(1), &[0]).sum(), &v)
    });
    assert_panics_here(&["gradient_into", "2", "3"], || {
        gradient_into(|v| v.sum(), &v, &mut [0.0; 3])
    });
    assert_panics_here(&["cotangent", "[2]", "[3]"], || {
        pullback(|v| v * 2.0, &v).1.call(&w)
    });
    the_next_gradient_works();
}

#[test]
fn an_error_leaves_the_output_and_the_thread_as_they_were() {
    let mut out = [7.0];
    let result = try_gradient_into(
        |x| Ok(Normal::new(0.0, -x.exp())?.logpdf(1.0)),
        &0.0,
        &mut out,
    );
    assert!(matches!(
        result,
        Err(Error::InvalidParameter {
            function: "Normal",
            parameter: "sigma",
            value: -1.0,
            ..
        })
    ));
    assert_eq!(out, [7.0]);
    assert!(try_hessian(|_| Err(Error::other("no")), &1.0).is_err());
    assert_eq!(hessian(|x| x * x, &1.0), array![[2.0]]);
    the_next_gradient_works();
}
