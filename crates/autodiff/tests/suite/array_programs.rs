//! Random programs over matrices of random shapes and layouts: reverse mode, forward mode and finite differences must
//! agree. `AUTODIFF_PROGRAMS` sets their number.

use autodiff::chainrules::engine::dim_of;
use autodiff::chainrules::{At, ByRef, Matrix};
use autodiff::prelude::*;
use autodiff::{arrays, linalg};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const OPERATIONS: u8 = 24;

#[derive(Debug)]
struct Step {
    operation: u8,
    axis: Axis,
    /// Which earlier values it reads, and then indices.
    picks: [usize; 4],
}

#[derive(Debug)]
struct Program {
    steps: Vec<Step>,
    constant: Array2<f64>,
}

/// Every operation is smooth, and gives a matrix of its arguments' shape.
macro_rules! interpreter {
    ($($name:ident $S:ty),*) => {$(
        fn $name(Program { steps, constant }: &Program, x: At<Matrix, $S>) -> $S {
            let (m, n) = dim_of(&x).into_pattern();
            let mut values = vec![x];
            for &Step { operation, axis, picks: [i, j, k, l] } in steps {
                let (u, v) = (ByRef(&values[values.len() - 1 - i % values.len().min(2)]), ByRef(&values[j % values.len()]));
                let len = [m, n][axis.0];
                let indices = Vec::from_iter((0..len).map(|position| (k + position * l) % len));
                let minus = |lanes: At<autodiff::chainrules::Vector, $S>| broadcast((v, arrays::insert_axis(lanes, axis)), |(v, lane)| v - lane);
                let definite = || broadcast((u.matmul(arrays::transpose(u)), Array2::<f64>::eye(m)), |(gram, eye)| gram + eye);
                let y = match operation {
                    0 => broadcast((u, v), |(u, v)| u * v),
                    1 => broadcast((u, constant, v), |(u, c, v)| (u * c).logaddexp(v)),
                    2 => broadcast((u, arrays::mean(v)), |(u, mean)| u / (mean * mean + 1.0)),
                    3 => broadcast_dual((u, v), |(u, v)| Float::hypot(u, v + 3.0) - 3.0),
                    4 => arrays::reverse(u, axis),
                    5 => arrays::reshape(arrays::transpose(u), (m, n)),
                    6 => arrays::select(u, axis, &indices),
                    7 => arrays::scatter_add(u, axis, &indices, v),
                    8 => arrays::put(u, axis, &indices, v),
                    9 => arrays::slice(cat(Axis(1), (u, constant, v)), s![.., k % 3..;3]),
                    10 => arrays::slice(arrays::repeat(u, axis, 2), s![..m, ..n]),
                    11 => arrays::tril(u, k as isize % 3 - 1),
                    12 => arrays::cumsum_axis(u, axis),
                    13 => arrays::cumprod_axis(u, axis),
                    14 => arrays::softmax_axis(u, axis),
                    15 => minus(arrays::sum_axis(u, axis)),
                    16 => minus(arrays::product_axis(u, axis)),
                    17 => minus(arrays::logsumexp_axis(u, axis)),
                    18 => minus(arrays::var_axis(u, axis, 0)),
                    19 => u.matmul(constant.t()).matmul(v),
                    20 => solve(definite(), v).unwrap(),
                    21 => LowerTriangular(cholesky(definite()).unwrap()).solve(v).unwrap(),
                    22 => broadcast((v, logabsdet(definite()).unwrap()), |(v, size)| v * size.cos()),
                    _ => linalg::outer(arrays::index_axis(u, Axis(1), k % n), arrays::index_axis(v, Axis(0), l % m)),
                };
                values.push(broadcast((y, u), |(y, u)| (y * 0.5 + u * 0.5).tanh()));
            }
            Normal::new(ByRef(&values[values.len() / 2]), 1.5).unwrap().loglikelihood(ByRef(&values[values.len() - 1]))
        }
    )*};
}

interpreter!(on_floats f64, on_duals Dual<f64>, on_the_tape Var<f64>, to_second_order Var<Dual<f64>>);

/// A matrix that is stored by rows or by columns, and forwards or backwards along each axis.
fn matrix(shape: (usize, usize), rng: &mut StdRng) -> Array2<f64> {
    let mut x =
        Array2::from_shape_simple_fn(shape.set_f(rng.random()), || rng.random_range(-1.0..1.0));
    (0..2)
        .filter(|_| rng.random())
        .for_each(|axis| x.invert_axis(Axis(axis)));
    x
}

#[test]
fn all_modes_agree_with_finite_differences() {
    let count = std::env::var("AUTODIFF_PROGRAMS").map_or(150, |count| count.parse().unwrap());
    for number in 0..count {
        let rng = &mut StdRng::seed_from_u64(number);
        let largest = if number % 16 == 0 { 15 } else { 5 };
        let shape = (rng.random_range(1..=largest), rng.random_range(1..=largest));
        let step = |_| Step {
            operation: rng.random_range(0..OPERATIONS),
            axis: Axis(rng.random_range(0..2)),
            picks: [0; 4].map(|_| rng.random_range(0..60)),
        };
        let program = Program {
            steps: (0..5).map(step).collect(),
            constant: matrix(shape, rng),
        };
        let (x, direction) = (matrix(shape, rng), matrix(shape, rng));

        let assert_within = |tolerance: f64, what: &str, got: f64, want: f64, scale: f64| {
            assert!(
                (got - want).abs() <= tolerance * scale,
                "program {number}: {what} is {got}, not {want}: {:?}",
                program.steps
            );
        };
        let reverse = |x: &Array2<f64>| value_and_gradient(|x| on_the_tape(&program, x), x);
        let ((y, slopes), (dual_y, forward)) = (
            reverse(&x),
            pushforward(|x| on_duals(&program, x), &x, &direction),
        );
        let (backward, scale) = ((&slopes * &direction).sum(), slopes.abs().sum() + 1e-2);
        assert_within(1e-12, "the value in forward mode", dual_y, y, y.abs());
        assert_within(
            1e-12,
            "the plain value",
            on_floats(&program, x.clone()),
            y,
            y.abs(),
        );
        assert_within(1e-11, "the forward slope", forward, backward, scale);

        const H: f64 = 1e-6;
        let [above, below] = [H, -H].map(|h| reverse(&(&x + h * &direction)));
        assert_within(
            1e-6,
            "the slope",
            backward,
            (above.0 - below.0) / (2.0 * H),
            scale + 1e-2 * y.abs(),
        );
        let (curvature, difference) = (
            hvp(|x| to_second_order(&program, x), &x, &direction),
            (above.1 - below.1) / (2.0 * H),
        );
        assert_within(
            1e-6,
            "the error of the Hessian product",
            (&curvature - &difference).abs().sum(),
            0.0,
            difference.abs().sum() + scale,
        );
    }
}
