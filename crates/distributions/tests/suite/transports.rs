//! Transports between distributions, and the draws that they make differentiable.

use autodiff_tape::{pullback, try_gradient};
use chainrules_core::{Error, Real, to_scalars};
use chainrules_linalg::logabsdet;
use distributions::*;
use measure_base::*;
use ndarray::{Array1, Array2, array, s};

use crate::edges::expect;
use crate::through::through;
use crate::{assert_close, rng};

#[test]
fn the_dirichlet_transport_has_its_check_values() -> Result<(), Error> {
    for (alpha, u, x, log_jacobian) in [
        (
            [1.0; 3],
            [0.25, 0.5],
            [0.5, 0.25, 0.25],
            -std::f64::consts::LN_2,
        ),
        (
            [2.0, 3.0, 4.0],
            [0.3, 0.6],
            [0.2785884313, 0.2691440346, 0.4522675341],
            -1.83621516,
        ),
    ] {
        let transport = transport_to(Dirichlet::new(&alpha)?, power(StdUniform, 2))?;
        let (got, got_log_jacobian) = transport.with_log_jacobian(&u)?;
        assert_close(
            &[got[0], got[1], got[2], got_log_jacobian],
            &[x[0], x[1], x[2], log_jacobian],
            1e-8,
        );
        assert_close(&transport.inverse().apply(&got)?.to_vec(), &u, 1e-12);
    }
    Ok(())
}

#[test]
fn a_transport_keeps_both_tails() -> Result<(), Error> {
    let to_simplex = transport_to(Dirichlet::new(&[0.5, 3.0, 0.7])?, power(StdNormal, 2))?;
    for z in [[12.0, -15.0], [-12.0, 15.0], [-25.0, -25.0]] {
        assert_close(
            &to_simplex.inverse().apply(to_simplex.apply(&z)?)?.to_vec(),
            &z,
            1e-11,
        );
    }
    let to_gamma = transport_to(Gamma::new(30.0, 2.0)?, StdNormal)?;
    for z in [-60.0, -9.0, 9.0, 60.0, 1e4] {
        assert_close(
            &[to_gamma.inverse().apply(to_gamma.apply(z)?)?],
            &[z],
            1e-11,
        );
    }
    let between_normals = transport_to(Normal::new(1.0, 2.0)?, Normal::new(3.0, 4.0)?)?;
    assert_eq!(between_normals.apply(4e100)?, 2e100);
    // At the end of a stick, the slope is that from inside.
    expect(
        [0.0],
        |u| {
            Ok(
                transport_to(Dirichlet::new(&[3.0, 1.0])?, power(StdUniform, 1))?
                    .apply(&u)?
                    .at(1),
            )
        },
        &[0.0, 1.0 / 3.0],
    );
    Ok(())
}

#[test]
fn transports_are_differentiable_in_the_point_and_the_parameters() {
    fn f<S: Real<Base = f64>>(p: &[S]) -> Result<Vec<S>, Error> {
        let (alpha, z) = (array![p[0], p[1], p[2]], array![p[3], p[4]]);
        let normal = MvNormal::new(array![p[1], p[2]], array![[p[0], p[5]], [p[5], p[2]]])?;
        let to_simplex = transport_to(Dirichlet::new(&alpha)?, normal.clone())?;
        let (x, first) = to_simplex.with_log_jacobian(&z)?;
        let marginals = joint((Gamma::new(p[0], p[1])?, StudentT::new(p[2], p[5], p[0])?));
        let (pair, second) = transport_to(marginals, Dirichlet::new(&[1.0, 2.0, 3.0])?)?
            .with_log_jacobian(chainrules_core::ByRef(&x))?;
        let (pair, both) = (to_scalars(pair), Beta::new(array![p[0], p[1]], p[2])?);
        let (y, third) = transport_to(normal, both)?.with_log_jacobian(&[p[5], p[5] * 2.0])?;
        let positive = transport_to(
            MvLogNormal::diagonal(&z, p[0])?,
            filldist(Laplace::new(p[5], p[1])?, 2),
        )?
        .apply(&z)?;
        Ok([
            to_scalars(x).to_vec(),
            to_scalars(y).to_vec(),
            to_scalars(positive).to_vec(),
            vec![pair.0, pair.1, first, second, third],
        ]
        .concat())
    }
    through!(f).check("transports", &[1.3, 0.8, 2.4, 0.5, 1.9, 0.3]);
}

#[test]
fn the_log_jacobian_of_a_transport_is_that_of_its_derivative() -> Result<(), Error> {
    let from = MvNormal::new(&[0.5, -1.0], array![[2.0, 0.5], [0.5, 1.0]])?;
    let (transport, z) = (
        transport_to(Dirichlet::new(&[0.7, 3.0, 2.0])?, from)?,
        array![0.3, 0.4],
    );
    let (_, back) = pullback(|z| transport.apply(z).unwrap().slice(s![..2]), &z);
    let jacobian = Array2::from_shape_fn((2, 2), |(i, j)| {
        back.call(&Array2::eye(2).row(i).to_owned())[j]
    });
    assert_close(
        &[transport.with_log_jacobian(&z)?.1],
        &[logabsdet(&jacobian)?],
        1e-11,
    );
    Ok(())
}

#[test]
fn draws_have_reparameterisation_gradients() -> Result<(), Error> {
    const DRAWS: usize = 3000;
    let mut rng = rng();
    let mean_of_draws = |p: autodiff_tape::Var<Array1<f64>>| {
        let gamma = filldist(Gamma::new(p.at(0), p.at(1))?, DRAWS).rsample(&mut rng)?;
        let beta = filldist(Beta::new(p.at(2), p.at(3))?, DRAWS).rsample(&mut rng)?;
        let dirichlet = filldist(Dirichlet::new(p.slice(s![4..]))?, DRAWS).rsample(&mut rng)?;
        Ok(gamma.mean() + beta.mean() + dirichlet.column(0).mean())
    };
    let got = try_gradient(mean_of_draws, &array![2.5, 2.0, 1.0, 3.0, 0.5, 1.0, 0.5])?;
    assert_close(
        &got.to_vec(),
        &[
            2.0,
            2.5,
            3.0 / 16.0,
            -1.0 / 16.0,
            3.0 / 8.0,
            -1.0 / 8.0,
            -1.0 / 8.0,
        ],
        0.06,
    );
    Ok(())
}

#[test]
fn a_discrete_distribution_has_no_transport() -> Result<(), Error> {
    let error = transport_to(Poisson::new(1.0)?, StdNormal).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the degrees of freedom do not match: the target has none, and the source has 1"
    );
    assert!(Poisson::new(1.0)?.rsample(&mut rng()).is_err());
    assert_eq!(
        [
            origin_depth(&Gamma::new(1.0, 1.0)?),
            origin_depth(&filldist(Normal::new(0.0, 1.0)?, 2))
        ],
        [0, 2]
    );
    Ok(())
}

#[test]
fn a_posterior_is_its_prior_times_its_likelihood() -> Result<(), Error> {
    let counts = array![2.0, 0.0, 5.0];
    let data = likelihood(
        |rate: autodiff_tape::Var<f64>| Ok(filldist(Poisson::new(rate)?, 3)),
        &counts,
    );
    let unnormalised = posterior(Exponential::new(1.0)?, data);
    let want = 7.0 * 2.0_f64.ln() - 8.0 - 240.0_f64.ln();
    expect(
        [2.0],
        |[rate]| Ok(unnormalised.logdensityof(rate)),
        &[want, -0.5],
    );
    expect(
        [2.0, 1.0],
        |[a, b]| data.log_ratio(a, b),
        &[7.0 * 2.0_f64.ln() - 3.0, 0.5, -4.0],
    );
    expect(
        [-1.0],
        |[rate]| Ok(posterior(Lebesgue::REALS, data).logdensityof(rate)),
        &[f64::NEG_INFINITY, 0.0],
    );
    Ok(())
}
