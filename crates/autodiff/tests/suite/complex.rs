//! Real and complex values together.

use autodiff::arrays::{product, sum};
use autodiff::broadcast::complex::{abs2, im, map_parts, re};
use autodiff::num_complex::c64;
use autodiff::prelude::*;

use crate::{assert_close, assert_gradient};

#[test]
fn a_real_input_gets_a_real_gradient() {
    assert_eq!(
        value_and_gradient(|x| (x * c64(1.0, 2.0) + c64(0.0, 1.0)).abs2(), &1.0_f64),
        (10.0, 14.0)
    );
    assert_eq!(gradient(|x| x.im().sum(), &array![2.0]), array![0.0]);
    let (_, back) = pullback(|x| c64(0.0, 1.0) * x, &array![2.0]);
    assert_eq!(back.call(&array![c64(1.0, 1.0)]), array![1.0]);
}

#[test]
fn a_complex_gradient_points_uphill() {
    let z = c64(1.0, 2.0);
    assert_eq!(
        value_and_gradient(|z| (c64(3.0, 4.0) * z.powi(2)).re(), &z),
        (-25.0, c64(-10.0, -20.0))
    );
    assert_eq!(gradient(|z| (z * z.conj()).re(), &z), c64(2.0, 4.0));
    assert_eq!(
        gradient(|z| z.abs() + z.arg(), &c64(0.0, 0.0)),
        c64(0.0, 0.0)
    );
    assert_eq!(gradient(|z| (2.0 * z * false - z).im(), &z), c64(0.0, -1.0));
    assert_eq!(
        gradient(
            |z| (c64(0.0, 1.0) * z * 3.0).re(),
            &Complex::new(1.0_f32, 2.0)
        ),
        Complex::new(0.0, -3.0)
    );
}

#[test]
fn reductions_and_products() {
    let z = || array![c64(1.0, 2.0), c64(0.0, 0.0), c64(3.0, -1.0)];
    assert_gradient!(z = z() => abs2(sum(z)) => 17.0, Array1::from_elem(3, c64(8.0, 2.0)));
    assert_gradient!(z = z() => re(product(z)) => 0.0, array![c64(0.0, 0.0), c64(5.0, -5.0), c64(0.0, 0.0)]);
    assert_gradient!(z = z(), x = array![1.0, 2.0, 3.0] => im(z.matmul(x))
        => -1.0, array![c64(0.0, 1.0), c64(0.0, 2.0), c64(0.0, 3.0)], array![2.0, 0.0, -1.0]);
    assert_close(&gradient(|z| z.norm(), &z()), &(z() / 15.0_f64.sqrt()));
    assert_eq!(
        gradient(|z| map_parts(z, |part| part.at(2)).abs2(), &z()),
        array![c64(0.0, 0.0), c64(0.0, 0.0), c64(6.0, -2.0)]
    );
}

#[test]
fn second_derivatives_hold_on_the_real_axis() {
    // Re √z is harmonic.
    assert_close(
        &hessian(|z| z.sqrt().re(), &c64(1.0, 0.0)),
        &array![[-0.25, 0.0], [0.0, 0.25]],
    );
}
