//! What a gradient can be taken with respect to.

use autodiff::prelude::*;

#[test]
fn several_arguments_at_once() {
    let f = |(a, v, m): (Var<f64>, Var<Array1<f64>>, Var<Array2<f64>>)| a * m.matmul(v).sum();
    let d = gradient(f, (&2.0, &[1.0, 3.0][..], &array![[5.0, 7.0]]));
    assert_eq!(d, (26.0, array![10.0, 14.0], array![[2.0, 6.0]]));
}

#[test]
fn standard_containers() {
    assert_eq!(
        gradient(|p| p.split().0 * p.split().1.sum(), &(2.0, array![3.0])),
        (3.0, array![2.0])
    );
    assert_eq!(
        gradient(|x| x.at(0) * x.at(2), &[2.0, 3.0, 5.0]),
        [5.0, 0.0, 2.0]
    );
    assert_eq!(gradient(|x| (x * x).sum(), &vec![2.0, 3.0]), vec![4.0, 6.0]);
    let ragged = vec![array![1.0], array![2.0, 3.0]];
    assert_eq!(
        gradient(|x| x.at(1).sum() * x.at(1).at(0), &ragged),
        vec![array![0.0], array![7.0, 2.0]]
    );
    let square_or_one = |x: Var<Option<f64>>| x.to_option().map_or(Var::one(), |x| x * x);
    assert_eq!(
        (
            gradient(square_or_one, &Some(3.0)),
            gradient(square_or_one, &None)
        ),
        (Some(6.0), None)
    );
    assert_eq!(gradient(|x| x.unbox().powi(3), &Box::new(2.0)), 12.0);
    assert_eq!(
        gradient(|x| x.sum(), &ArcArray1::<f64>::zeros(2)),
        array![1.0, 1.0]
    );
}

#[test]
fn a_constant_result_has_a_zero_gradient() {
    assert_eq!(
        value_and_gradient(|_| Var::constant(4.0), &array![1.0, 2.0]),
        (4.0, array![0.0, 0.0])
    );
    assert_eq!(
        gradient(
            |x| (Var::constant(array![1.0, 2.0]).exp() * 0.0 + x).sum(),
            &1.0
        ),
        2.0
    );
}

#[test]
fn scalars_and_arrays_convert_both_ways() {
    let running_product = |x: Var<Array1<f64>>| {
        let mut y = x.to_array();
        for i in 1..y.len() {
            y[i] = y[i] * y[i - 1];
        }
        y[0] = Var::constant(100.0);
        Var::from(y).sum()
            + x.to_vec()
                .into_iter()
                .map(|x| 2.0 * x)
                .collect::<Var<Array1<f64>>>()
                .at(2)
    };
    assert_eq!(
        value_and_gradient(running_product, &array![2.0, 3.0, 5.0]),
        (146.0, array![18.0, 12.0, 8.0])
    );
}

#[test]
fn a_tracked_array_iterates_and_prints_as_a_plain_one() {
    let m = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let by_position = |x: Var<Array2<f64>>| {
        assert_eq!(
            (x.nrows(), x.ncols(), format!("{x:.1}")),
            (2, 3, format!("{m:.1}"))
        );
        x.t()
            .into_iter()
            .zip(0..)
            .map(|(x, i)| x * f64::from(i))
            .sum()
    };
    assert_eq!(
        gradient(by_position, &m),
        array![[0.0, 2.0, 4.0], [1.0, 3.0, 5.0]]
    );
}

#[test]
fn a_pullback_can_be_called_again_and_outlives_other_gradients() {
    let (y, back) = pullback(
        |x| array![x.at(0) * x.at(1), x.at(0) + x.at(1)],
        &array![2.0, 3.0],
    );
    assert_eq!(y, array![6.0, 5.0]);
    for (dy, dx) in [
        ([1.0, 0.0], [3.0, 2.0]),
        ([0.0, 1.0], [1.0, 1.0]),
        ([1.0, 0.0], [3.0, 2.0]),
    ] {
        assert_eq!(back.call(&arr1(&dy)), arr1(&dx));
        assert_eq!(gradient(|x| (x * x).sum(), &array![7.0]), array![14.0]);
    }
}

#[test]
fn single_precision_inputs_get_single_precision_gradients() -> Result<(), Error> {
    assert_eq!(
        gradient(|x| (2.0 * x).powi(2) + x * 0.5, &3.0_f32),
        24.5_f32
    );
    assert_eq!(
        hessian(|x| x.powi(3).sum(), &array![2.0_f32]),
        array![[12.0_f32]]
    );

    let (x, y) = (array![[1.0_f32, 2.0], [3.0, 4.0]], array![1.0_f32, 0.0]);
    let f = |w| Ok(Normal::new(x.matmul(w), 2.0)?.loglikelihood(&y));
    let mut out = [0.0_f32; 2];
    try_gradient_into(f, &[1.0_f32, -1.0][..], &mut out)?;
    assert_eq!(out, [1.25, 2.0]);
    Ok(())
}

#[test]
fn single_precision_sums_do_not_drift() {
    // In `f32`, 2²⁴ + 1 is 2²⁴.
    let mut x = Array2::<f32>::ones((1001, 2));
    x.row_mut(0).fill(16_777_216.0);
    let column = 16_778_216.0_f32;
    assert_eq!(
        value_and_gradient(|c| (&x * c).sum(), &1.0_f32),
        (2.0 * column, 2.0 * column)
    );
    assert_eq!(
        gradient(|c| (&x * c).sum(), &array![1.0_f32, 1.0]),
        array![column, column]
    );
    assert_eq!(
        gradient(|c| x.matmul(c).sum(), &array![1.0_f32, 1.0]),
        array![column, column]
    );
    let repeated = |c: Var<Array1<f32>>| (c.select(Axis(0), &[0; 1001]) * x.column(0)).sum();
    assert_eq!(gradient(repeated, &array![1.0_f32]), array![column]);
}
