//! Array functions at the points where other libraries go wrong.

use autodiff::arrays::*;
use autodiff::chainrules::EngineConfig;
use autodiff::prelude::*;
use rand::{SeedableRng, rngs::StdRng};

use crate::{assert_close, assert_gradient, assert_panics_here};

const INF: f64 = f64::INFINITY;

#[test]
fn no_mass_has_no_slope() {
    assert_gradient!(a = -INF, b = -INF, c = 2.0 => broadcast((a, b, c), |(a, b, c)| a.logaddexp(b).logaddexp(c)) => 2.0, 0.0, 0.0, 1.0);
    assert_gradient!(a = array![-INF, INF] => broadcast_sum((a,), |(a,)| a.logaddexp(a).logistic()) => 1.0, array![0.0, 0.0]);
    assert_gradient!(x = array![-INF, -INF] => logsumexp(x) => -INF, array![0.0, 0.0]);
    assert_gradient!(x = array![[-INF, -INF], [-INF, 2.0]] => logsumexp(logsumexp_axis(x, Axis(1))) => 2.0, array![[0.0, 0.0], [0.0, 1.0]]);
    assert_gradient!(x = array![-1.0, 0.0, 4.0] => sum(if_else(array![false, false, true], broadcast((x,), |(x,)| x.sqrt()), 0.0))
        => 2.0, array![0.0, 0.0, 0.25]);
}

#[test]
fn no_contribution_is_lost() {
    let weights = &array![1.0, 2.0, 3.0];
    assert_gradient!(x = Array1::<f64>::ones(4) => dot(weights, select(x, Axis(0), &[0, 2, 0])) => 6.0, array![4.0, 0.0, 2.0, 0.0]);
    assert_gradient!(x = array![1.0, 1.0, 1.0], v = array![5.0, 7.0] => dot(weights, put(x, Axis(0), &[1, 1], v))
        => 18.0, array![1.0, 0.0, 3.0], array![0.0, 2.0]);
    assert_gradient!(x = array![1.0, 1.0, 1.0], v = 2.0 => dot(weights, scatter_add(x, Axis(0), &[1, 1], v)) => 14.0, weights.clone(), 4.0);
    assert_gradient!(x = array![3.0, 1.0, 2.0] => dot(weights, sort(x, Axis(0))) => 14.0, array![3.0, 1.0, 2.0]);
    assert_gradient!(x = array![2.0], y = 5.0 => dot(weights, vcat((x, y, x))) => 18.0, array![4.0], 2.0);
    assert_gradient!(x = array![2.0] => dot(weights, vcat([x, x, x])) => 12.0, array![6.0]);
    assert_gradient!(x = 1.0 => sum(fill(x, (2, 3))) => 6.0, 6.0);
    for x in [
        array![0.0, 0.0].view(),
        array![0.0, 9.0, 0.0].slice(s![..;2]),
    ] {
        assert_eq!(gradient(|x| x.softmax().at(0), x), array![0.25, -0.25]);
    }
}

#[test]
fn products_are_smooth_at_zero() {
    assert_gradient!(x = array![2.0, 0.0, 3.0, 4.0] => product(x) => 0.0, array![0.0, 24.0, 0.0, 0.0]);
    assert_gradient!(x = array![2.0, 0.0, 3.0] => sum(cumprod(x)) => 2.0, array![1.0, 8.0, 0.0]);
    assert_eq!(
        hessian(|x| x.product(), &array![0.0, 0.0, 3.0]),
        array![[0.0, 3.0, 0.0], [3.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    );
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    assert_gradient!(x = array![3e200, 4e200] => norm(x) => 5e200, array![0.6, 0.8]);
    assert_gradient!(x = array![3e-200, 4e-200] => norm(x) => 5e-200, array![0.6, 0.8]);
}

#[test]
fn ties_share_and_minima_are_flat() {
    assert_gradient!(x = array![1.0, 3.0, 3.0] => max_element(x) => 3.0, array![0.0, 0.5, 0.5]);
    assert_gradient!(x = array![0.0, 0.0] => norm(x) + norm(x).powi(2) + std(x, 1) => 0.0, array![0.0, 0.0]);
    assert_eq!(
        hessian(|x| x.max_element().powi(2), &array![3.0, 3.0]),
        Array2::from_elem((2, 2), 0.5)
    );
}

#[test]
fn rearrangements_go_by_logical_index() {
    let weights = &array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let want = array![[5.0, 3.0, 1.0], [6.0, 4.0, 2.0]];
    assert_gradient!(a = Array2::<f64>::ones((2, 3).f()) => dot(weights, flatten(reverse(transpose(a), Axis(0)))) => 21.0, want.clone());
    assert_eq!(
        gradient(
            |a| dot(weights, a.t().reverse(Axis(0)).flatten()),
            &Array2::<f64>::ones((2, 3))
        ),
        want
    );
}

#[test]
fn single_precision_sums_do_not_stall() {
    // However many lanes share the sum, each starts at 2²⁴, to which `f32` cannot add 1.
    let x = Array2::from_shape_fn(
        (16896, 2),
        |(i, _)| if i < 512 { 16777216.0_f32 } else { 1.0 },
    );
    let column = 512.0 * 16777216.0 + 16384.0_f32;
    assert_eq!(mean_axis(&x, Axis(0)), array![column, column] / 16896.0);
    assert_eq!(gradient(|c| (c * &x).sum(), &1.0_f32), 2.0 * column);
}

#[test]
fn casts_keep_the_gradient_in_the_inputs_precision() {
    assert_eq!(
        gradient(
            |x| x.to_double().powi(2).sum().to_single(),
            &array![1.5_f32]
        ),
        array![3.0_f32]
    );
    assert_eq!(
        gradient(|x| (x.to_single() * 3.0_f32).to_double() * x, &2.0_f64),
        12.0
    );
    assert_eq!(
        autodiff::chainrules::to_single(Dual::new(0.1, [2.0])).tangents(),
        [2.0_f32]
    );
}

#[test]
fn a_false_factor_is_a_hard_zero() {
    let (x, mask) = (array![f64::NAN, -1.0, 4.0], array![false, false, true]);
    let want = (2.0, array![0.0, 0.0, 0.25]);
    assert_eq!(value_and_gradient(|x| (x.sqrt() * &mask).sum(), &x), want);
    assert_eq!(value_and_gradient(|x| (&mask * x.sqrt()).sum(), &x), want);
    assert_eq!(
        value_and_gradient(|x| false * x + x * false, &INF),
        (0.0, 0.0)
    );
    assert_eq!(
        value_and_gradient(|x| (true - x) * (x + true) * true, &3.0_f32),
        (-8.0, -6.0)
    );
}

#[test]
fn a_closure_s_captures_get_their_summed_cotangents() {
    let (c, x) = (2.0, array![[1.0, 2.0], [3.0, 4.0]]);
    let want = (10.0, Array2::from_elem((2, 2), 2.0));
    assert_eq!(
        gradient(
            |(c, x)| broadcast_tracked((x, 1.0), |(a, b)| c * a * b).sum(),
            (&c, &x)
        ),
        want
    );
    assert_eq!(gradient(|(c, x)| x.map(|a| c * a).sum(), (&c, &x)), want);
    assert_eq!(
        gradient(|(c, x)| x.fold(Var::zero(), |sum, a| sum + c * a), (&c, &x)),
        want
    );
    let through_a_rule = |(c, x): (Var<f64>, Var<Array2<f64>>)| {
        autodiff::chainrules::apply(
            Map(EngineConfig::<Var<f64>>::default(), |a: Var<f64>| c * a),
            (x,),
        )
        .sum()
    };
    assert_eq!(gradient(through_a_rule, (&c, &x)), want);

    let both = |(a, b): (Var<f64>, Var<f64>)| {
        let (ax, bx) = unzip_map((Var::constant(array![1.0, 2.0]),), |(x,)| (a * x, b * x));
        ax.sum() + bx.sum()
    };
    assert_eq!(gradient(both, (&5.0, &7.0)), (3.0, 3.0));
}

#[test]
fn closures_have_second_derivatives() {
    let (x, want) = (array![1.0, -2.0], Array2::from_diag(&array![6.0, 2.0]));
    assert_eq!(
        hessian(
            |x| broadcast_dual((x,), |(x,)| if x > 0.0 { x.powi(3) } else { x * x }).sum(),
            &x
        ),
        want
    );
    assert_eq!(
        hessian(
            |x| x.map(|x| if x > 0.0 { x.powi(3) } else { x * x }).sum(),
            &x
        ),
        want
    );
}

#[test]
fn any_result_of_an_unzip_may_go_unused() {
    let (x, y) = (array![0.0, 2.0], array![3.0, 4.0]);
    let first = |(x, y): (Var<Array1<f64>>, Var<Array1<f64>>)| {
        unzip_broadcast((x, y), |(x, y)| (x * y, x.ln())).0.sum()
    };
    assert_eq!(gradient(first, (&x, &y)), (y.clone(), x.clone()));
    let neither = |(x, y): (Var<Array1<f64>>, Var<Array1<f64>>)| {
        unzip_broadcast((x, y), |(x, y)| (x * y, x.ln()));
        Var::one()
    };
    assert_eq!(
        gradient(neither, (&x, &y)),
        (array![0.0, 0.0], array![0.0, 0.0])
    );
    assert_eq!(
        gradient(
            |pairs| unzip(pairs).1.at(0),
            &array![(1.0, 2.0), (3.0, 4.0)]
        ),
        array![(0.0, 1.0), (0.0, 0.0)]
    );
    assert_eq!(
        gradient(|pairs| unzip(pairs).0.at(1), &vec![(1.0, 2.0), (3.0, 4.0)]),
        vec![(0.0, 0.0), (1.0, 0.0)]
    );
}

#[test]
fn a_closure_returns_several_results_in_a_bundle() {
    let (y, back) = pullback(|x| bundle((x.sum(), x * x)), &array![1.0, 2.0]);
    assert_eq!(
        (y, back.call(&(10.0, array![0.0, 1.0]))),
        ((3.0, array![1.0, 4.0]), array![10.0, 14.0])
    );
}

#[test]
fn dropout_reuses_its_mask_and_checks_its_rate() {
    let rng = &mut StdRng::seed_from_u64(0);
    let (y, back) = try_pullback(|x| dropout(x, 0.5, rng), &Array1::<f64>::ones(50)).unwrap();
    assert!(y.iter().any(|&y| y == 0.0) && y.iter().any(|&y| y == 2.0));
    assert_eq!(
        (back.call(&Array1::ones(50)), back.call(&Array1::ones(50))),
        (y.clone(), y)
    );

    for p in [-1.0, 1.5, f64::NAN] {
        assert!(
            dropout(2.0, p, rng)
                .unwrap_err()
                .to_string()
                .starts_with("dropout: p must be between 0 and 1")
        );
    }
    assert_eq!(
        try_value_and_gradient(|x| dropout(x, 1.0, rng), &INF).unwrap(),
        (0.0, 0.0)
    );
    let z = dropout(Array1::from_elem(20, Complex::new(1.0, 1.0)), 0.5, rng).unwrap();
    assert!(z.iter().all(|z| z.re == z.im) && z.iter().any(|z| z.re == 2.0));

    struct Zeros;
    impl rand::TryRng for Zeros {
        type Error = std::convert::Infallible;
        fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
            Ok(0)
        }
        fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
            Ok(0)
        }
        fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
            bytes.fill(0);
            Ok(())
        }
    }
    assert_eq!(dropout(2.0, 0.0, &mut Zeros).unwrap(), 2.0);
}

#[test]
fn a_tracked_array_has_its_relatives_of_other_ranks() {
    fn row_sums(a: MatrixOf<Var<Array3<f32>>>) -> VectorOf<Var<Array2<f32>>> {
        let stacked: Tensor3Of<Var<Array1<f32>>> = stack(Axis(0), [a, a]);
        stacked.sum_axis(Axis(2)).row(1)
    }
    assert_eq!(
        gradient(|a| row_sums(a).at(0), &Array2::zeros((2, 1))),
        array![[1.0], [0.0]]
    );
    assert_close(
        &gradient(|a| a.var_axis(Axis(0), 1).sum(), &array![[1.0], [3.0]]),
        &array![[-2.0], [2.0]],
    );
}

#[test]
fn mistakes_panic_at_the_callers_line() {
    let (m, v) = (&Array2::<f64>::ones((2, 3)), &Array1::<f64>::ones(4));
    let duals = &m.mapv(|x| Dual::new(x, [1.0]));
    assert_panics_here(&["reshape", "[2, 3]", "[4]"], || reshape(duals, 4));
    assert_panics_here(&["reshape", "[2, 3]", "[4]"], || {
        gradient(|m| m.reshape(4).sum(), m)
    });
    assert_panics_here(&["cat", "[2, 3]", "[4]"], || hcat((m, v)));
    assert_panics_here(&["stack", "[4]", "[]"], || stack(Axis(0), (v, 1.0)));
    assert_panics_here(&["cat", "empty list"], || vcat(&[v; 0]));
    assert_panics_here(&["sum_axis", "no axis 2", "[2, 3]"], || {
        sum_axis(duals, Axis(2))
    });
    assert_panics_here(&["max_axis", "no axis 2"], || max_axis(m, Axis(2)));
    assert_panics_here(&["index_axis", "index 2", "[2, 3]"], || {
        gradient(|m| m.row(2).sum(), m)
    });
    assert_panics_here(&["permute", "[0, 0]"], || permute(m, [0, 0]));
    assert_panics_here(&["put", "index 4"], || put(v, Axis(0), &[4], 1.0));
    assert_panics_here(&["[4]", "[3]"], || assign(m, s![0, ..], v));
    assert_panics_here(&["masked", "[4]", "[1]"], || masked(v, &array![true]));
    assert_panics_here(&["[0, 3]", "[2, 3]"], || gather(m, [(0, 3)]));
    assert_panics_here(&["too many elements"], || fill(1.0, (usize::MAX, 2)));
    assert_panics_here(&["unzip_broadcast", "[2, 3]", "[4]"], || {
        unzip_broadcast((m, v), |(m, v)| (m, v))
    });
    assert_panics_here(&["unzip_map", "[2, 3]", "[4]"], || {
        unzip_map((m, v), |(m, v)| (m, v))
    });
    assert_panics_here(&["det", "[2, 3]", "not square"], || det(duals));
    assert_panics_here(&["cholesky", "[2, 3]", "not square"], || cholesky(m));
    assert_panics_here(&["solve", "[2, 2]", "[4]"], || {
        solve(Array2::<f64>::eye(2), v)
    });
    assert_panics_here(&["dot", "[4]", "[1]"], || dot(v, &[1.0]));
}
