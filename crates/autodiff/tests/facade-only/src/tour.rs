//! The seven ways in, each against a derivative worked out by hand.

use std::f64::consts::PI;

use autodiff::prelude::*;

#[track_caller]
fn assert_close<'a>(
    got: impl IntoIterator<Item = &'a f64>,
    want: impl IntoIterator<Item = &'a f64>,
) {
    let (got, want) = (Vec::from_iter(got), Vec::from_iter(want));
    let close = |(&a, &b): (&&f64, &&f64)| (a - b).abs() <= 1e-12 * b.abs().max(1.0);
    assert!(
        got.len() == want.len() && got.iter().zip(&want).all(close),
        "{got:?} is not {want:?}"
    );
}

#[test]
fn ordinary_rust() {
    let slope = gradient(|x| if x > 0.0 { (2.0 * x).sin() } else { x * x }, &0.3);
    assert_close([&slope], [&(2.0 * 0.6_f64.cos())]);

    let x = array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]];
    let (y, w0) = (array![1.0, 0.0, 2.0], array![0.5, -1.0]);
    let (loss, dw) = value_and_gradient(|w| (x.matmul(w) - &y).powi(2).sum(), &w0);
    let residual: Array1<f64> = x.dot(&w0) - &y;
    assert_close([&loss], [&residual.dot(&residual)]);
    assert_close(&dw, &(2.0 * x.t().dot(&residual)));
}

#[test]
fn a_struct_in_and_its_tangent_out() {
    #[derive(Differentiable)]
    struct Layer {
        weight: Array2<f64>,
        bias: Array1<f64>,
        #[no_tangent]
        name: String,
    }
    let layer = Layer {
        weight: array![[0.1, 0.2, 0.3], [-0.4, 0.5, 0.6]],
        bias: array![0.7, -0.8],
        name: "hidden".into(),
    };
    let input = array![1.0, -2.0, 0.5];

    let d: Tangent<Layer> = gradient(
        |l| (l.weight().matmul(&input) + l.bias()).tanh().sum(),
        &layer,
    );
    let dw: &Array2<f64> = &d.weight;

    let sech2 = (layer.weight.dot(&input) + &layer.bias).mapv(|a| a.cosh().powi(-2));
    assert_close(&d.bias, &sech2);
    assert_close(dw, &(&sech2.insert_axis(Axis(1)) * &input));
    assert_eq!(layer.name, "hidden");
}

/// From D. B. Rubin (1981), "Estimation in parallel randomized experiments".
struct Schools {
    y: Array1<f64>,
    sigma: Array1<f64>,
}

fn schools() -> (Schools, Array1<f64>) {
    let data = Schools {
        y: array![28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
        sigma: array![15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0],
    };
    (
        data,
        array![0.3, -0.2, 1.1, 0.0, -0.7, 0.4, 0.9, -1.3, 2.0, 0.6],
    )
}

macro_rules! eight_schools {
    ($theta:ident, $data:ident) => {{
        let mut p = Unconstrained::new($theta);
        let (eta, mu, tau) = (p.vector(8), p.real(), p.positive());
        Ok(Normal::new(0.0, 1.0)?.loglikelihood(eta)
            + Normal::new(0.0, 5.0)?.logpdf(mu)
            + Cauchy::new(0.0, 5.0)?.logpdf(tau)
            + Normal::new(mu + tau * eta, &$data.sigma)?.loglikelihood(&$data.y)
            + p.log_jacobian())
    }};
}

fn eight_schools(theta: Var<Array1<f64>>, data: &Schools) -> Result<Var<f64>, Error> {
    eight_schools!(theta, data)
}

fn generic_schools<T: Real<Base = f64>>(
    theta: Var<Array1<T>>,
    data: &Schools,
) -> Result<Var<T>, Error> {
    eight_schools!(theta, data)
}

#[test]
fn a_log_density() -> Result<(), Error> {
    let (data, theta) = schools();
    let (logp, gradient) = try_value_and_gradient(|theta| eight_schools(theta, &data), &theta)?;

    let (eta, mu, tau) = (theta.slice(s![..8]), theta[8], theta[9].exp());
    let z = (&data.y - mu - tau * &eta) / &data.sigma;
    let normals = -0.5 * (eta.dot(&eta) + mu * mu / 25.0 + z.dot(&z) + 17.0 * (2.0 * PI).ln());
    let cauchy = -(5.0 * PI * (1.0 + tau * tau / 25.0)).ln();
    assert_close(
        [&logp],
        [&(normals - 5.0_f64.ln() - data.sigma.ln().sum() + cauchy + theta[9])],
    );

    let pull = z / &data.sigma;
    let mut want = (tau * &pull - eta).to_vec();
    want.push(pull.sum() - mu / 25.0);
    want.push(tau * pull.dot(&eta) - 2.0 * tau * tau / (25.0 + tau * tau) + 1.0);
    assert_close(&gradient, &want);
    Ok(())
}

#[test]
fn a_bad_parameter_is_an_error() {
    let (mut data, theta) = schools();
    data.sigma[3] = -1.0;
    let error = try_gradient(|theta| eight_schools(theta, &data), &theta).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Normal: sigma must be positive and finite, but is -1.0 at index [3]"
    );
}

#[test]
fn fused_broadcast() {
    let (a0, b0) = (array![0.5, -1.0, 2.0], array![1.5, 0.25, -3.0]);
    let (da, db) = gradient(
        |(a, b)| {
            let z = broadcast((a, b), |(a, b)| ((a * b).exp() + 1.0).ln() * a);
            z.sum()
        },
        (&a0, &b0),
    );
    let e: Array1<f64> = (&a0 * &b0).exp();
    let logistic = &e / (&e + 1.0);
    assert_close(&da, &(e.ln_1p() + &a0 * &b0 * &logistic));
    assert_close(&db, &(&a0 * &a0 * &logistic));
}

fn rosenbrock<T: num_traits::Float>(x: &[T]) -> T {
    let hundred = T::from(100.0).unwrap();
    let term = |x: &[T]| hundred * (x[1] - x[0] * x[0]).powi(2) + (T::one() - x[0]).powi(2);
    x.windows(2).map(term).fold(T::zero(), T::add)
}

#[test]
fn generic_code() {
    let x0 = array![-1.2, 1.0];
    let g = gradient(|x| rosenbrock(&x.to_vec()), &x0);
    assert_close(&g, &[-215.6, -88.0]);
    assert_close(&gradient(|x| rosenbrock(&x.to_vec()), &x0.to_vec()), &g);
    assert_close(
        &hessian(|x| rosenbrock(&x.to_vec()), &x0),
        &[1330.0, 480.0, 480.0, 200.0],
    );
}

#[test]
fn second_order() {
    let x0 = array![0.5, -1.0];
    let h: Array2<f64> = hessian(|x| (x * x).exp().sum(), &x0);
    assert_close(
        &h,
        &Array2::from_diag(&x0.mapv(|x| (2.0 + 4.0 * x * x) * (x * x).exp())),
    );
}

#[test]
fn the_hessian_of_a_log_density() -> Result<(), Error> {
    let (data, theta) = schools();
    let h = hessian(|theta| generic_schools(theta, &data).unwrap(), &theta);
    let step = 1e-5;
    for (i, unit) in Array2::<f64>::eye(10).outer_iter().enumerate() {
        let at = |h: f64| try_gradient(|theta| eight_schools(theta, &data), &(&theta + h * &unit));
        let numerical = (at(step)? - at(-step)?) / (2.0 * step);
        assert!(
            (numerical - h.row(i))
                .iter()
                .all(|error| error.abs() < 1e-8),
            "row {i}"
        );
    }
    Ok(())
}

#[test]
fn a_rule_with_no_engine() -> Result<(), Error> {
    let (v, dy) = (array![1.0, 2.0, 3.0], array![1.0, 10.0, 100.0]);
    let (y, pullback) = rrule(RevCumsum, (&v,))?;
    let (dv,) = pullback.call(&dy);
    assert_eq!((y, dv), (array![6.0, 5.0, 3.0], array![1.0, 11.0, 111.0]));
    Ok(())
}
