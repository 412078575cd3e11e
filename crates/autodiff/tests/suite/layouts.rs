//! Results depend on logical indices alone.

use autodiff::prelude::*;

use crate::assert_close;

#[test]
fn every_layout_of_an_input_or_a_constant_gives_the_same_answer() {
    let row = array![0.5, -1.0, 2.0];
    let standard = row.broadcast((2, 3)).unwrap().to_owned();
    let transposed = standard.t().as_standard_layout().into_owned();
    let reversed = array![[2.0, -1.0, 0.5], [2.0, -1.0, 0.5]];
    let spread = array![[0.5, 9.0, -1.0, 9.0, 2.0], [0.5, 9.0, -1.0, 9.0, 2.0]];
    let views = [
        transposed.t(),
        reversed.slice(s![..;-1, ..;-1]),
        spread.slice(s![.., ..;2]),
        row.broadcast((2, 3)).unwrap(),
    ];

    let weights = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let at = |x: ArrayView2<f64>, data: ArrayView2<f64>| {
        let f = |x: Var<Array2<f64>>| {
            (x * data * &weights).sin().sum()
                + x.matmul(data.t()).at((1, 0))
                + x.select(Axis(1), &[2, 0]).at((1, 0)) * x.to_vec()[1]
                + Normal::new(data, 2.0)
                    .unwrap()
                    .loglikelihood(x.slice(s![..;-1, ..]) * &weights)
        };
        value_and_gradient(f, x)
    };
    let want = at(standard.view(), standard.view());
    for x in views {
        for data in views {
            assert_close(&at(x, data), &want);
        }
    }
}

#[test]
fn a_flat_gradient_is_in_logical_order() {
    let (x, weights) = (
        Array2::<f64>::ones((3, 2)),
        array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
    );
    let mut out = [0.0; 7];
    gradient_into(
        |(x, s)| (x * &weights).sum() + 7.0 * s,
        (x.t(), &1.0),
        &mut out,
    );
    assert_eq!(out, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
}

#[test]
fn a_cotangent_is_summed_back_to_its_inputs_shape() {
    let (m, a, b) = (
        array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
        array![[1.0], [2.0]],
        array![10.0, 20.0, 30.0],
    );
    let want = (780.0, (array![[140.0], [320.0]], array![9.0, 12.0, 15.0]));
    assert_eq!(
        value_and_gradient(|(a, b)| (&m * a * b).sum(), (&a, &b)),
        want
    );

    let (y, (da, db)) = value_and_gradient(|(a, b)| (&m * a * b).sum(), (&a.into_dyn(), &b));
    assert_eq!((y, (da.into_dimensionality().unwrap(), db)), want);
}

#[test]
fn zero_is_an_ordinary_length() {
    let (a, b) = (Array2::<f64>::zeros((2, 0)), Array2::<f64>::zeros((0, 3)));
    let (product, back) = pullback(|(a, b)| a.matmul(b), (&a, &b));
    assert_eq!(
        (product, back.call(&Array2::ones((2, 3)))),
        (Array2::zeros((2, 3)), (a, b))
    );

    let empty = Array1::<f64>::zeros(0);
    assert_eq!(
        value_and_gradient(|b| (b + &empty).sum(), &array![5.0]),
        (0.0, array![0.0])
    );
    let f = |(mu, x)| Normal::new(mu, 1.0).unwrap().loglikelihood(x);
    assert_eq!(
        value_and_gradient(f, (&1.0, &empty)),
        (0.0, (0.0, empty.clone()))
    );
    assert_eq!(hessian(|x| x.sum(), &empty).dim(), (0, 0));
}
