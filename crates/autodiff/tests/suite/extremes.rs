//! NaN, infinite, zero, subnormal and huge arguments get an answer or an error, and never a panic or a hang.
//! The tests of `distributions` do the same for each family with scalar parameters.

use autodiff::broadcast::elementwise;
use autodiff::chainrules::{
    __float_functions, __special_functions, Matrix, Point, Vector, functions,
};
use autodiff::measures::{self, constraints::*};
use autodiff::prelude::*;
use autodiff::rand::{SeedableRng, distr::Distribution, rngs::StdRng};
use autodiff::{arrays, linalg};

const INF: f64 = f64::INFINITY;
const SIZES: [f64; 13] = [
    f64::NAN,
    -INF,
    f64::MIN,
    -1e200,
    -5e-324,
    -0.0,
    0.0,
    5e-324,
    1e-200,
    1.0,
    1e200,
    f64::MAX,
    INF,
];

fn pairs() -> impl Iterator<Item = (f64, f64)> {
    SIZES.into_iter().flat_map(|a| SIZES.map(|b| (a, b)))
}

fn rng() -> StdRng {
    StdRng::seed_from_u64(0)
}

/// The SIMD kernel and the scalar function must be NaN together, and otherwise close.
#[test]
fn scalar_functions() {
    let mut wrong = Vec::new();
    let mut compare = |name: &str, x: &[f64], (scalar, in_lanes): (f64, f64)| {
        let are_close =
            scalar == in_lanes || (scalar - in_lanes).abs() <= 1e-12 * scalar.abs() + 1e-300;
        if !(are_close || scalar.is_nan() && in_lanes.is_nan()) {
            wrong.push(format!("{name}{x:?} is {scalar:e} or {in_lanes:e}"));
        }
    };
    macro_rules! each {
        ($($doc:literal $name:ident $Rule:ident $other:tt;)*) => { $(each!(@ $name $Rule $other);)* };
        (@ $name:ident $Rule:ident ()) => { for a in SIZES { each!(@ $name $Rule [a]); } };
        (@ $name:ident $Rule:ident ($b:ident)) => { for (a, b) in pairs() { each!(@ $name $Rule [a b]); } };
        (@ $name:ident $Rule:ident ($b:ident, $c:ident)) => { for (a, b) in pairs() { for c in [f64::NAN, 0.0, 5e-324, 0.5, 1.0, INF] { each!(@ $name $Rule [a b c]); } } };
        (@ $name:ident $Rule:ident [$($x:ident)*]) => {{
            let [$($x),*] = Dual::variables([$($x),*]);
            let values = (elementwise(functions::$Rule, ($($x,)*)).value(), elementwise(functions::$Rule, ($(&[$x.value()],)*))[0]);
            compare(stringify!($name), &[$($x.value()),*], values);
        }};
    }
    __float_functions!(each);
    __special_functions!(each);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Uses a distribution that was accepted, and counts it.
fn univariate(
    d: Result<impl Univariate<Variate = Point, Scalar = f64> + Moments + Distribution<f64>, Error>,
) -> usize {
    let Ok(d) = d else { return 0 };
    let _ = (
        d.logpdf(&SIZES),
        d.quantile(0.3),
        d.sample(&mut rng()),
        d.mean(),
    );
    assert!(
        d.cdf(&SIZES)
            .iter()
            .all(|p| p.is_nan() || (0.0..=1.0 + 1e-9).contains(p))
    );
    1
}

#[test]
fn distributions_with_vectors_or_parts() {
    let mut accepted = [0; 10];
    for (a, b) in pairs() {
        let (v, standard) = (array![a, b], Normal::new(0.0, 1.0).unwrap());
        let counts = [
            univariate(Categorical::new(&v)),
            univariate(CategoricalLogit::new(&v)),
            univariate(OrderedLogistic::new(b, &array![a, 2.0])),
            univariate(OrderedProbit::new(b, &array![a, 2.0])),
            univariate(PoissonBinomial::new(&v)),
            univariate(standard.truncated(a, b)),
            univariate(Poisson::new(3.0).and_then(|d| d.truncated(a, b))),
            univariate(standard.affine(a, b)),
            univariate(Gamma::with_rate(a, b)),
            univariate(Mixture::new(&v, [standard; 2])),
        ];
        (0..counts.len()).for_each(|i| accepted[i] += counts[i]);
    }
    assert!(!accepted.contains(&0), "{accepted:?}");
}

macro_rules! multivariate {
    ($accepted:ident, $x:expr, $($d:expr),*) => {
        let counts = [$($d.map_or(0, |d| {
            let _ = (d.logpdf($x), d.logpdf(&d.sample(&mut rng())), d.mean(), d.variance());
            1
        })),*];
        (0..counts.len()).for_each(|i| $accepted[i] += counts[i]);
    };
}

#[test]
fn distributions_of_vectors_and_matrices() {
    let (mut of_vectors, mut of_matrices) = ([0; 8], [0; 7]);
    for (a, b) in pairs() {
        let (v, m, lower) = (
            &array![a, b],
            &array![[a, b], [b, 1.0]],
            &array![[a, 0.0], [b, 1.0]],
        );
        let (eye, scaled) = (&Array2::<f64>::eye(2), &Array2::from_diag(&array![b, b]));
        multivariate!(
            of_vectors,
            v,
            MvNormal::new(v, m),
            MvNormal::from_cholesky(v, lower),
            MvNormal::diagonal(v, v),
            MvLogNormal::new(v, m),
            MvStudentT::new(a, v, scaled),
            Dirichlet::new(v),
            Multinomial::new(5, v),
            DirichletMultinomial::new(5, v)
        );
        multivariate!(
            of_matrices,
            m,
            Wishart::new(a, scaled),
            Wishart::with_rank(1, m),
            InverseWishart::new(a, scaled),
            LKJ::new(2, a),
            LKJCholesky::new(2, a),
            MatrixBeta::new(2, a, b),
            MatrixNormal::new(m, scaled, eye)
        );
    }
    assert!(
        !of_vectors.contains(&0) && !of_matrices.contains(&0),
        "{of_vectors:?} {of_matrices:?}"
    );
}

#[test]
fn regressions_and_measures_refuse_a_nan() {
    for (a, b) in pairs() {
        let design = DesignMatrix::new(&array![[a], [1.0]]);
        assert_eq!(design.is_ok(), a.is_finite());
        let (x, y, slope) = (
            &design
                .or_else(|_| DesignMatrix::new(&array![[0.0], [1.0]]))
                .unwrap(),
            &[0.0, 1.0],
            &[b],
        );
        let densities = [
            NormalRegression::new(x, a, slope, b).map(|d| d.loglikelihood(y)),
            BernoulliLogitRegression::new(x, a, slope).map(|d| d.loglikelihood(y)),
            PoissonLogRegression::new(x, a, slope).map(|d| d.loglikelihood(y)),
            NegativeBinomial2LogRegression::new(x, a, slope, b).map(|d| d.loglikelihood(y)),
            measures::Lebesgue::on(a, b).map(|m| m.logdensityof(b)),
            measures::Counting::on(a, b).map(|m| m.logdensityof(b)),
            measures::weighted(a, measures::StdNormal).map(|m| m.logdensityof(b)),
            measures::spike_mixture(measures::StdNormal, a).map(|m| m.logdensityof(b)),
            Lower::new(a).and_then(|map| map.apply(b)),
            Upper::new(a).and_then(|map| map.apply(b)),
            Interval::new(a, b).and_then(|map| map.apply(b)),
            transport_to(measures::StdExponential, measures::StdNormal)
                .and_then(|map| map.apply(a)),
        ];
        assert!(
            !a.is_nan() || densities.iter().all(Result::is_err),
            "{densities:?}"
        );
    }
}

#[test]
fn constraints_answer_in_both_directions() {
    fn both_ways(
        map: impl Transform<Input = Vector, Scalar = f64, Output: autodiff::chainrules::Container>,
        u: &[f64],
    ) {
        let image = map.with_log_jacobian(u).unwrap().0;
        assert!(
            map.backward::<f64>(image)
                .err()
                .is_none_or(|error| error.is_rejection())
        );
    }
    for (a, b) in pairs() {
        macro_rules! each {
            ($($map:expr),* => $u:expr) => { $(both_ways($map, &$u);)* };
        }
        each!(Ordered(2), PositiveOrdered(2), SumToZero(3), Simplex(3), StickBreaking(3) => [a, b]);
        each!(Covariance(2), CovarianceCholesky(2), Correlation(3), CorrelationCholesky(3) => [a, b, a]);
    }
}

#[test]
fn matrix_functions_and_their_gradients() {
    type Function = fn(Var<autodiff::chainrules::Of<Matrix, f64>>) -> Result<Var<f64>, Error>;
    let functions: [Function; 12] = [
        |m| Ok(det(m)),
        logabsdet,
        |m| Ok(inv(m)?.sum()),
        |m| Ok(cholesky(m)?.sum()),
        |m| Ok(linalg::expm(m).sum()),
        |m| Ok(linalg::eigh(m)?.1.sum()),
        |m| Ok(linalg::svd(m)?.0.sum()),
        |m| Ok(linalg::qr(m)?.1.sum()),
        |m| Ok(linalg::lu(m)?.1.sum()),
        |m| linalg::norm_lp(m, 3.0),
        |m| Ok(m.norm() + m.logsumexp() + m.std(1)),
        |m| Ok(arrays::sort(m, Axis(0)).cumprod().softmax().at((0, 0))),
    ];
    for (a, b) in pairs() {
        for function in functions {
            let answer = try_gradient(function, &array![[a, b], [b, 1.0]]);
            assert!(answer.err().is_none_or(|error| error.is_rejection()));
        }
    }
}
