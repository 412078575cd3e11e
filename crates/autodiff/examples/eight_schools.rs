//! The effect of coaching on test scores in eight schools, with partial pooling.
//!
//! The data are from D. B. Rubin (1981), "Estimation in parallel randomized experiments", Journal of
//! Educational Statistics 6(4).

use autodiff::prelude::*;

struct Schools {
    /// The estimated effect in each school.
    y: Array1<f64>,
    /// Its standard error.
    sigma: Array1<f64>,
}

fn eight_schools(theta: Var<Array1<f64>>, data: &Schools) -> Result<Var<f64>, Error> {
    let mut p = Unconstrained::new(theta);
    let (eta, mu, tau) = (p.vector(8), p.real(), p.positive());
    let effect = mu + tau * eta;
    report("mu", mu);
    report("tau", tau);
    report("effect", effect);

    Ok(Normal::new(0.0, 1.0)?.loglikelihood(eta)
        + Normal::new(0.0, 5.0)?.logpdf(mu)
        + Cauchy::new(0.0, 5.0)?.logpdf(tau)
        + Normal::new(effect, &data.sigma)?.loglikelihood(&data.y)
        + p.log_jacobian())
}

fn show_progress(done: usize, total: usize) {
    if done.is_multiple_of(total / 10) {
        eprint!(
            "\rsampling {:3}%{}",
            100 * done / total,
            if done == total { "\n" } else { "" }
        );
    }
}

fn main() -> Result<(), Error> {
    let data = Schools {
        y: array![28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
        sigma: array![15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0],
    };
    let sampler = Nuts::new(10).target_accept(0.95).progress(&show_progress);
    #[cfg(feature = "compile")]
    let sampler = sampler.compile(true);
    println!("{}", sampler.sample(|theta| eight_schools(theta, &data))?);
    Ok(())
}
