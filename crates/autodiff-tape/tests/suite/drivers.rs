//! One function serves every driver.

use crate::assert_close;
use crate::prelude::*;

/// a · x · x₀.
fn scaled<T: Real>((a, x): (Var<T>, Var<Array1<T>>)) -> Var<Array1<T>> {
    a * x * x.at(0) + Var::constant(Array1::<T>::zeros(2))
}

fn total<T: Real>(x: (Var<T>, Var<Array1<T>>)) -> Var<T> {
    scaled(x).sum()
}

#[test]
fn one_function_gives_its_value_and_its_derivatives_in_both_modes() {
    let (a, x) = (2.0, array![3.0, 5.0]);
    let (y, jacobian) = (
        array![18.0, 30.0],
        array![[9.0, 12.0, 0.0], [15.0, 10.0, 6.0]],
    );
    assert_eq!(evaluate(scaled, (&a, &x)), y);
    assert_eq!(evaluate(scaled, (&a, x.view())), y);
    assert_eq!(
        value_and_jacobian(scaled, (&a, &x)),
        (y.clone(), jacobian.clone())
    );
    assert_eq!(jacobian_by_columns(scaled, (&a, &[3.0, 5.0][..])), jacobian);
    assert_eq!(
        jvp(scaled, (&a, &x), &(1.0, array![0.0, 2.0])),
        (y, array![9.0, 27.0])
    );
    let hessian = array![[0.0, 11.0, 3.0], [11.0, 4.0, 2.0], [3.0, 2.0, 0.0]];
    assert_eq!(
        value_gradient_hessian(total, (&a, &x)),
        (48.0, (24.0, array![22.0, 6.0]), hessian)
    );
    assert_eq!(
        value_gradient_hvp(total, (&a, x.view()), &(1.0, array![0.0, 2.0])),
        (48.0, (24.0, array![22.0, 6.0]), (6.0, array![15.0, 3.0]))
    );
}

#[test]
fn a_jacobian_by_columns_takes_several_passes_over_a_struct() {
    #[derive(Differentiable)]
    struct Line<T: Real> {
        slope: Array1<T>,
        intercept: T,
    }
    fn heights<T: Real>(line: Var<Line<T>>) -> Var<Array1<T>> {
        (line.slope().cumsum() + line.intercept()).sin()
    }
    let line = Line {
        slope: Array1::linspace(-1.0, 1.0, 20),
        intercept: 0.3,
    };
    assert_close(
        &jacobian_by_columns(heights, &line),
        &jacobian_reverse(heights, &line),
    );
}

#[test]
fn a_point_with_no_scalars_has_a_value() {
    let nothing = Array1::<f64>::zeros(0);
    let (y, gradient, hessian) = value_gradient_hessian(|x| x.sum() + 2.0, &nothing);
    assert_eq!((y, gradient.len(), hessian.len()), (2.0, 0, 0));
}

#[test]
fn generic_code_takes_second_derivatives() {
    fn curvatures<T: Real>(x: T) -> [T; 4] {
        [
            hessian(|x| x * x * x, &x)[(0, 0)],
            hessian(|x| x.powi(3).sum(), &array![x])[(0, 0)],
            hvp(|x| x.at(0).powi(3), &vec![x], &vec![T::one()])[0],
            value_gradient_hessian(|(a, b)| a * a * a + b, (&x, &x)).2[(0, 0)],
        ]
    }
    assert_eq!(curvatures(2.0), [12.0; 4]);
    assert_eq!(derivative(curvatures, 2.0), [6.0; 4]);
}

#[test]
fn a_value_inside_a_gradient_is_a_constant() {
    let f = |x: Var<Array1<f64>>| x.sum() * evaluate(|x| (x * x).sum(), &x.value());
    assert_eq!(gradient(f, &array![1.0, 2.0]), array![5.0, 5.0]);
}

#[test]
fn each_try_form_hands_back_the_error() {
    fn fail<X>(_: X) -> Result<X, Error> {
        Err(Error::other("refused"))
    }
    let errors = [
        try_evaluate(fail, &1.0).err(),
        try_derivative(fail, 1.0).err(),
        try_pushforward(fail, &1.0, &1.0).err(),
        try_jvp(fail, &1.0, &1.0).err(),
        try_jacobian_forward(fail, &1.0).err(),
        try_jacobian_by_columns(fail, &1.0).err(),
        try_jacobian_reverse(fail, &1.0).err(),
        try_value_and_jacobian(fail, &1.0).err(),
        try_value_gradient_hessian(fail, &1.0).err(),
        try_value_gradient_hvp(fail, &1.0, &1.0).err(),
        try_gradient_with_aux(|x| fail((x, ())), &1.0).err(),
    ];
    assert_eq!(
        errors.map(|error| error.unwrap().to_string()),
        ["refused"; 11]
    );
    assert_eq!(derivative(|x| x * x, 3.0), 6.0);
}
