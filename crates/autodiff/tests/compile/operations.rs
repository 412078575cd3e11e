//! Each operation that must compile, on arrays that are unrolled and on long ones.

use autodiff::chainrules::{self, Infallible, Input, Pullback1, Replay, Rule1, Sink, scalar_rule};
use autodiff::{arrays, linalg, prelude::*};

use crate::{Matrix, Scalar, Vector, compare, compiles, points, weighed};

/// Lengths for native code, for a batch of scalar operations, and for whole-array nodes over several tiles.
const LENGTHS: [usize; 3] = [3, 21, 301];

scalar_rule! {
    /// The Gudermannian function.
    fn gd(x) -> y as Gudermannian {
        value: x.sinh().atan(),
        partials: [y.cos()],
    }
}

macro_rules! on_vectors {
    ($test:ident: |$x:ident| $($result:expr),* $(,)?) => {
        #[test]
        fn $test() {
            let cases: &[(&str, fn(Vector) -> Vector)] = &[$((stringify!($result), |$x| arrays::flatten($result))),*];
            for ((name, f), len) in cases.iter().flat_map(|case| LENGTHS.map(|len| (case, len))) {
                println!("{name} of {len}");
                compiles(len, &|x| Ok(weighed(f(x))));
            }
        }
    };
}

fn other(x: Vector) -> Vector {
    x.reverse(Axis(0)) + 0.3
}

fn places(len: usize) -> Vec<usize> {
    (0..2 * len).map(|i| i * i % len).collect()
}

on_vectors! { functions_of_one_number: |x|
    -x, x.abs(), x.signum() * x, (3.0 * x).floor() * x, x.ceil() + x.round() + x.trunc() + (2.0 * x).fract(),
    x.recip(), x.exp().sqrt(), x.cbrt(), x.exp2(), x.exp_m1(), x.abs().ln(), x.abs().log2() + x.abs().log10(), x.ln_1p(),
    x.sin() * x.cos() + x.tan(), x.asin() * x.acos() + x.atan(), x.sinh() * x.cosh(), x.tanh(),
    x.asinh() * (x + 2.0).acosh() + x.atanh(), x.powi(3) + x.powi(-2) + x.powi(0), x.logistic(), x.abs().logit(),
    (9.0 * x).softplus(), (-x.exp()).log1mexp(), x.erf() * x.erfc(), x.erfcx(), x.erf_inv(), x.normal_cdf(),
    x.normal_logcdf(), x.abs().normal_quantile(), x.exp().ln_gamma(), x.exp().digamma(), x.exp().trigamma(),
    x.exp().ln_bessel_i0(), x.apply(Gudermannian), x.map(gd), x.map(|x| x.mul_add(x, x.exp()) % 0.3),
}

on_vectors! { functions_of_several: |x|
    x * other(x) - x / other(x), x.exp().powf(other(x)), x.atan2(other(x)), x.hypot(other(x)), x.max(other(x)) * x.min(0.1),
    x.copysign(other(x)), x.logaddexp(other(x)), x.xlogy(other(x).exp()), x.exp().ln_beta(other(x).exp()),
    x.exp().gamma_p(other(x).exp()), x.exp().beta_inc(other(x).exp(), x.logistic()), x.strong_mul(other(x)),
    x * ignore_derivatives(x), if_else(is_less(x, 0.0), x, x.sqrt()), x.map(|x| if_else(is_less_or_equal(x, 0.2), x.exp(), x.ln())),
}

on_vectors! { broadcasts: |x|
    broadcast((x, x.at(0), 2.0), |(x, a, b)| (x * a).exp() + b),
    broadcast((x.insert_axis(Axis(1)), x.slice(s![..3])), |(a, b)| a.logaddexp(b)),
    broadcast_sum((x, other(x)), |(a, b)| (a - b).powi(2)),
    broadcast_scan((x.at(0), x.at(1), x), |(state, a, x)| (state * a + x).tanh()),
    broadcast_scan((0.5, x), |(state, x)| state.logaddexp(x) * 0.5),
    unzip_broadcast((x, other(x)), |(a, b)| (a * b, a.sin())).1,
    autodiff::broadcast::broadcast_to(x, (2, x.len())),
}

on_vectors! { reductions: |x|
    x.sum(), x.mean(), (x + 1.0).product(), x.var(1), x.std(0), x.norm(), x.max_element(), x.min_element(), x.logsumexp(),
    x.softmax(), x.log_softmax(), x.cumsum(), (x + 1.0).cumprod(), dot(x, other(x)), x.fold(x.at(0), |a, b| a * 0.5 + b),
    linalg::norm_l1(x), linalg::norm_max(x), linalg::norm_lp(x, 3.0).unwrap(),
}

on_vectors! { indexing_and_joins: |x|
    x.slice(s![1..;2]), x.select(Axis(0), &places(x.len())).exp(), x.gather(places(x.len())), x.sort(Axis(0)),
    x.masked(&Array1::from_shape_fn(x.len(), |i| i % 3 != 1)), x.repeat(Axis(0), 7).sin(), x.tile(Axis(0), 3).sin(),
    x.assign(s![1..3], x.at(0).exp()), x.put(Axis(0), &places(x.len()), x.tile(Axis(0), 2).exp()),
    x.scatter_add(Axis(0), &places(x.len()), x.tile(Axis(0), 2).exp()), cat(Axis(0), (x, &array![1.0, 2.0], x.exp())).sin(),
    stack(Axis(1), (x, other(x))), hcat((x, x.exp())), vcat((x, x.at(1))), fill(x.at(0), x.len()) * x,
    Var::from_iter(x.iter().rev().map(|x| x * x)),
}

macro_rules! on_matrices {
    ($test:ident: |$a:ident| $($result:expr),* $(,)?) => {
        #[test]
        fn $test() {
            let cases: &[(&str, fn(Matrix) -> Result<Vector, Error>)] =
                &[$((stringify!($result), |$a| Ok(arrays::flatten($result)))),*];
            for ((name, f), order) in cases.iter().flat_map(|case| [1, 3, 9, 20].map(|order| (case, order))) {
                println!("{name} of order {order}");
                // The diagonal dominates, so no pivot changes.
                let diagonal = Array2::<f64>::eye(order) * 2.0;
                compiles(order * order, &|x| f(x.reshape((order, order)) / order as f64 + &diagonal).map(weighed));
            }
        }
    };
}

fn data(a: Matrix) -> Array2<f64> {
    Array2::from_shape_fn(a.dim(), |(i, j)| ((3 * i + j) as f64).cos())
}

on_matrices! { along_an_axis: |a|
    a.sum_axis(Axis(0)), a.mean_axis(Axis(1)), a.product_axis(Axis(0)), a.var_axis(Axis(1), 0), a.norm_axis(Axis(0)),
    a.max_axis(Axis(0)), a.min_axis(Axis(1)), a.logsumexp_axis(Axis(1)), a.softmax_axis(Axis(0)), a.log_softmax_axis(Axis(1)),
    a.cumsum_axis(Axis(1)), a.cumprod_axis(Axis(0)), a.t().tril(0) + a.triu(1), from_diag(a.diag()), a.row(0) * a.column(0),
    a.permute((1, 0)) * a.row(0), a.index_axis(Axis(1), 0),
}

on_matrices! { linear_algebra: |a|
    a.matmul(a.t()), a.matmul(a.row(0)), a.row(0).matmul(a), data(a).matmul(a), a.matmul(data(a)), data(a).matmul(a.row(0)),
    a.row(0).matmul(data(a)), a.matmul(data(a).row(0)), outer(a.row(0), a.column(0)), trace(a), linalg::kron(a, a.slice(s![..1, ..])),
    cholesky(a)?, cholesky_solve(cholesky(a)?, a.row(0))?, solve(a, a.t())?, solve(a, data(a).row(0))?, inv(a)?, det(a), logabsdet(a)?,
    LowerTriangular(a).solve(a.row(0))?, UpperTriangular(a).solve(a)?, Symmetric(a).solve(a.row(0))?,
    Diagonal(a).solve(a)?, LowerTriangular(a).matmul(a), Symmetric(a).matmul(a.row(0)), linalg::lu(a)?.2,
    linalg::qr(a)?.1, linalg::eigh(a)?.1, linalg::eigvalsh(a)?, linalg::svd(a)?.0, linalg::svdvals(a)?, linalg::expm(a),
    linalg::map_eigenvalues(a, chainrules::functions::Sqrt)?, linalg::spectral_norm(a)?, linalg::nuclear_norm(a)?,
    linalg::operator_norm_l1(a), linalg::operator_norm_max(a),
}

#[test]
fn constraints() {
    type Read = fn(&mut Unconstrained<Scalar>, usize) -> Result<Vector, Error>;
    let cases: [(fn(usize) -> usize, Read); 16] = [
        (|n| n + 1, |p, n| Ok(p.positive() * p.positive_vector(n))),
        (
            |n| n + 2,
            |p, n| {
                let bound = p.lower(1.0)?;
                Ok(p.upper(bound)? * p.lower_vector(bound, n)?)
            },
        ),
        (
            |n| 2 * n + 1,
            |p, n| {
                let bound = p.interval(0.0, 1.0)?;
                Ok(p.interval_vector(-1.0, bound, n)? * p.upper_vector(2.0, n)?)
            },
        ),
        (|n| n, |p, n| Ok(p.ordered(n))),
        (|n| n, |p, n| Ok(p.positive_ordered(n))),
        (|n| n - 1, |p, n| Ok(p.simplex(n))),
        (|n| n - 1, |p, n| Ok(p.sum_to_zero(n))),
        (|n| n, |p, n| Ok(p.unit_vector(n))),
        (|n| 2 * (n - 1), |p, n| Ok(p.simplex_rows(2, n).flatten())),
        (
            |n| 2 * n,
            |p, n| Ok(p.interval_matrix(-1.0, 2.0, 2, n)?.flatten()),
        ),
        (
            |n| n + 2,
            |p, n| {
                let (offset, multiplier) = (p.real(), p.positive());
                p.offset_multiplier(offset, multiplier, n)
            },
        ),
        (
            |n| n - 1,
            |p, n| p.constrained(&autodiff::measures::constraints::StickBreaking(n)),
        ),
        (
            |n| n * (n - 1) / 2,
            |p, n| Ok(p.correlation_cholesky(n).flatten()),
        ),
        (|n| n * (n - 1) / 2, |p, n| Ok(p.correlation(n).flatten())),
        (
            |n| n * (n + 1) / 2,
            |p, n| Ok(p.covariance_cholesky(n).flatten()),
        ),
        (|n| n * (n + 1) / 2, |p, n| Ok(p.covariance(n).flatten())),
    ];
    for (case, (dim, read)) in cases.into_iter().enumerate() {
        for size in [2, 5, if dim(70) > 200 { 13 } else { 70 }] {
            println!("case {case} of size {size}");
            compiles(dim(size), &|theta| {
                let mut p = Unconstrained::new(theta);
                let x = read(&mut p, size)?;
                report("x", x);
                report_with("values", || x.value());
                Ok(weighed(x) + p.log_jacobian())
            });
        }
    }
}

/// The cubes of the elements, and whether it opts in.
#[derive(Clone)]
struct Cubes(bool);

impl Rule1<Array1<f64>> for Cubes {
    type Output = Array1<f64>;
    type Error = Infallible;

    fn rrule(
        self,
        x: Input<Array1<f64>>,
    ) -> Result<(Array1<f64>, impl Pullback1<Array1<f64>, Array1<f64>>), Infallible> {
        let slopes = x.mapv(|x| 3.0 * x * x);
        Ok((x.powi(3), move |d: &Array1<f64>, dx: Sink<Array1<f64>>| {
            dx.add(d * &slopes)
        }))
    }

    fn replay(&self) -> Option<Replay<(Array1<f64>,)>> {
        self.0.then(|| Replay::new(self.clone()))
    }
}

#[test]
fn a_rule_of_arrays_compiles_only_if_it_opts_in() {
    compiles(5, &|x| {
        Ok(weighed(chainrules::apply(Cubes(true), (x.exp(),))))
    });
    let outcome = compare(
        &|x| Ok(weighed(chainrules::apply(Cubes(false), (x,)))),
        &points(5, 1.0),
    );
    assert!(
        outcome.by_program == 0 && outcome.plan.contains("`Cubes` cannot be compiled"),
        "{}",
        outcome.plan
    );
}

#[test]
fn loops_run_in_lanes_and_recurrences_natively() {
    let y = Vec::from_iter((0..500).map(|i| f64::from(i).sin()));
    let (mut lines, line) = (Vec::new(), line!());
    let model = |theta: Vector| {
        let (mut level, mut lp) = (theta.at(0), Var::constant(0.0));
        for &y in &y {
            level = (level * theta.at(1)).tanh();
            lp += Normal::new(level, theta.at(2).exp())?.logpdf(y);
        }
        Ok(lp)
    };
    let outcome = compare(&model, &points(3, 1.0));
    lines.extend(outcome.plan.lines());
    let work = |line: u32| {
        *lines
            .iter()
            .find(|text| text.contains(&format!("operations.rs:{line}:")))
            .unwrap()
    };
    assert!(
        work(line + 4).ends_with(": 1000 native") && work(line + 5).contains("in lanes"),
        "{}",
        outcome.plan
    );
}
