//! The books that a model keeps: constraints, Jacobians, shapes and names.

use autodiff::fit::{Flat, Model, Sampler};
use autodiff::measures::constraints::*;
use autodiff::prelude::*;

use crate::{assert_fails, assert_moments, short};

type Statements = fn(&mut Model) -> Result<(), Error>;
type ByHand = fn(&mut Unconstrained<Var<f64>>) -> Result<Var<f64>, Error>;

/// At several points, so that a program answers too.
#[track_caller]
fn assert_same_density(dim: usize, model: Statements, by_hand: ByHand) {
    let mut density = Sampler::new().density(model).unwrap();
    assert_eq!(density.dim(), dim);
    for point in 0..8 {
        let theta = Array1::from_shape_fn(dim, |i| ((3 * point + 7 * i) as f64).sin());
        let whole = |theta| {
            let mut p = Unconstrained::new(theta);
            Ok(by_hand(&mut p)? + p.log_jacobian())
        };
        let (want, slopes) = try_value_and_gradient(whole, &theta).unwrap();
        let mut out = vec![0.0; dim];
        let got = density
            .try_gradient_into(&theta.to_vec(), &mut out)
            .unwrap();
        assert!((got - want).abs() < 1e-11, "{got} is not {want}");
        assert!((slopes - aview1(&out)).iter().all(|gap| gap.abs() < 1e-10));
    }
    #[cfg(feature = "compile")]
    assert!(density.is_compiled(), "{}", density.plan());
}

#[test]
fn the_support_of_a_univariate_prior_chooses_the_constraint() {
    assert_same_density(
        9,
        |m| {
            let a = m.param("a", Normal::new(1.0, 2.0)?)?;
            let b = m.param("b", Gamma::new(2.0, 3.0)?)?;
            m.param("c", Beta::new(b, 2.0)?)?;
            m.param("d", Normal::new(a, b)?.truncated(f64::NEG_INFINITY, 1.0)?)?;
            m.param("e", Uniform::new(a, a + b)?)?;
            m.params("f", (2, 2), Pareto::new(3.0, &[b, 2.0 * b])?)
                .map(drop)
        },
        |p| {
            let (a, b, c, d) = (p.real(), p.positive(), p.interval(0.0, 1.0)?, p.upper(1.0)?);
            let (e, floors) = (p.interval(a, a + b)?, [b, 2.0 * b, b, 2.0 * b]);
            let f = p.lower_vector(&floors, 4)?;
            Ok(Normal::new(1.0, 2.0)?.logpdf(a)
                + Gamma::new(2.0, 3.0)?.logpdf(b)
                + Beta::new(b, 2.0)?.logpdf(c)
                + (Normal::new(a, b)?.logpdf(d) - Normal::new(a, b)?.logcdf(1.0))
                + Uniform::new(a, a + b)?.logpdf(e)
                + Pareto::new(3.0, &floors)?.loglikelihood(f))
        },
    );
}

#[test]
fn each_element_can_have_its_own_kind_of_support() {
    const LOWER: [f64; 3] = [f64::NEG_INFINITY, 0.0, -1.0];
    const UPPER: [f64; 3] = [f64::INFINITY, f64::INFINITY, 2.0];
    assert_same_density(
        5,
        |m| {
            m.param("x", Normal::new(0.0, 1.0)?.truncated(&LOWER, &UPPER)?)?;
            m.param(
                "y",
                arraydist(vec![Uniform::new(0.0, 1.0)?, Uniform::new(2.0, 5.0)?])?,
            )
            .map(drop)
        },
        |p| {
            let x = [p.real(), p.positive(), p.interval(-1.0, 2.0)?];
            p.interval_vector(&[0.0, 2.0], &[1.0, 5.0], 2)?;
            Ok(Normal::new(0.0, 1.0)?
                .truncated(&LOWER, &UPPER)?
                .loglikelihood(&x)
                - 3.0_f64.ln())
        },
    );
}

#[test]
fn explicit_constraints_flat_priors_and_bare_terms() {
    assert_same_density(
        9,
        |m| {
            let cuts = m.param_in("cuts", Ordered(3), Normal::new(0.0, 2.0)?)?;
            let free = m.params("free", 2, Flat)?;
            let scale = m.param_in("scale", Lower::new(cuts.at(0))?, Flat)?;
            let l = m.param_in("l", CovarianceCholesky(2), Flat)?;
            m.add_term(-free * free)?;
            m.add_term(-scale - (l * l).sum())
        },
        |p| {
            let (cuts, free) = (p.ordered(3), p.vector(2));
            let (scale, l) = (p.lower(cuts.at(0))?, p.covariance_cholesky(2));
            Ok(Normal::new(0.0, 2.0)?.loglikelihood(cuts)
                - (free * free).sum()
                - scale
                - (l * l).sum())
        },
    );
}

/// Only a Jacobian that belongs to the density's own base measure gives these.
#[test]
fn multivariate_priors_have_their_known_moments() -> Result<(), Error> {
    let fit = Sampler::new().chains(1).warmup(200).sample(|m| {
        m.params("rows", 2, Dirichlet::new(&[2.0, 3.0, 5.0])?)?;
        m.param("cov", Wishart::new(5.0, &array![[2.0, 0.5], [0.5, 1.0]])?)?;
        m.param("corr", LKJ::new(3, 2.0)?)?;
        let l = m.param("l", LKJCholesky::new(3, 2.0)?)?;
        m.keep("from_l", l.matmul(l.t()));
        m.param(
            "sizes",
            MvLogNormal::new(&[0.0, 0.0], &array![[0.04, 0.0], [0.0, 0.04]])?,
        )?;
        m.param("rates", filldist(Gamma::new(4.0, 1.0)?, 2))
            .map(drop)
    })?;
    assert_moments(&fit, "rows[1, 2]", 0.5, (0.25_f64 / 11.0).sqrt());
    assert_moments(&fit, "cov[0, 0]", 10.0, 40.0_f64.sqrt());
    assert_moments(&fit, "cov[1, 0]", 2.5, 11.25_f64.sqrt());
    for name in ["corr[2, 1]", "corr[1, 0]", "from_l[2, 1]", "from_l[1, 0]"] {
        assert_moments(&fit, name, 0.0, 6.0_f64.sqrt().recip());
    }
    assert_moments(
        &fit,
        "sizes[1]",
        0.02_f64.exp(),
        (0.04_f64.exp_m1() * 0.04_f64.exp()).sqrt(),
    );
    assert_moments(&fit, "rates[0]", 4.0, 2.0);
    Ok(())
}

#[test]
fn a_quantity_comes_back_in_its_shape_and_loops_collect_theirs() -> Result<(), Error> {
    let fit = short().sample(|m| {
        let grid = m.params("grid", (2, 3), Normal::new(0.0, 1.0)?)?;
        m.params("none", 0, Exponential::new(1.0)?)?;
        let mut level = Var::constant(0.0);
        for t in 0..3 {
            level = m.param("level", Normal::new(level, 1.0)?)?;
            m.keep("pair", level * array![1.0, 2.0]);
            m.keep("ragged", grid.row(0).slice(s![..t]));
        }
        Ok(())
    })?;
    assert_eq!(fit.names(), ["grid", "none", "level", "pair", "ragged"]);
    let shapes = ["grid", "none", "level", "pair", "ragged"]
        .map(|name| fit.get(name).unwrap().shape()[2..].to_vec());
    assert_eq!(shapes, [vec![2, 3], vec![0], vec![3], vec![3, 2], vec![3]]);
    assert_eq!(
        fit.get("grid")?.slice(s![.., .., 1, 0]).into_dyn(),
        fit.get("grid[1, 0]")?
    );
    assert_eq!(fit.get("pair[2, 1]")?, 2.0 * fit.get("level[2]")?);
    assert_eq!(fit.get("ragged[2]")?, fit.get("grid[0, 1]")?);
    assert_fails(
        fit.get("grid[2, 0]"),
        &["no `grid[2, 0]`", "grid of the shape [2, 3]"],
    );
    Ok(())
}

#[test]
fn a_column_is_not_observed_against_a_vector() {
    let (column, vector) = (Array2::<f64>::zeros((3, 1)), Array1::<f64>::zeros(3));
    let as_data = short().sample(|m| {
        let mu = m.params("mu", 3, Normal::new(0.0, 1.0)?)?;
        m.observe("y", Normal::new(mu, 1.0)?, &column)
    });
    assert_fails(
        as_data,
        &[
            "`y` has the shape [3, 1]",
            "Normal of the shape [3]",
            "statements.rs",
        ],
    );
    let as_mean = short().sample(|m| {
        let mu = m.params("mu", (3, 1), Normal::new(0.0, 1.0)?)?;
        m.observe("y", Normal::new(mu, 1.0)?, &vector)
    });
    assert_fails(as_mean, &["`y` has the shape [3]", "[3, 1]"]);
    let multivariate = short().sample(|m| {
        let mu = m.params("mu", 3, Normal::new(0.0, 1.0)?)?;
        m.observe("y", MvNormal::new(mu, Array2::<f64>::eye(3))?, &column)
    });
    assert_fails(multivariate, &["`y` has the shape [3, 1]", "MvNormal"]);
}

#[test]
fn mistakes_in_the_books_are_refused() {
    let refuses = |model: Statements, parts: &[&str]| assert_fails(short().sample(model), parts);
    refuses(
        |m| m.param("k", Poisson::new(3.0)?).map(drop),
        &["`k` has a discrete prior"],
    );
    refuses(
        |m| m.param("b", MatrixBeta::new(2, 3.0, 3.0)?).map(drop),
        &["`b`", "param_in"],
    );
    refuses(
        |m| m.observe("y", Normal::new(0.0, 1.0)?, 1.0),
        &["no parameter"],
    );
    refuses(
        |m| m.params("x", (1 << 40, 1 << 40), Flat).map(drop),
        &["`x`", "no memory"],
    );
    refuses(
        |m| m.params("x", 3, Normal::new(&[0.0, 1.0], 1.0)?).map(drop),
        &["[3]", "[2]"],
    );
    refuses(
        |m| {
            m.param("mu", Normal::new(0.0, 1.0)?)?;
            m.param("mu", Normal::new(0.0, 1.0)?).map(drop)
        },
        &["the name `mu` is taken"],
    );
    refuses(
        |m| {
            let x = m.param("x", Normal::new(0.0, 1.0)?)?;
            m.keep(if x > 0.0 { "above" } else { "below" }, x);
            Ok(())
        },
        &["same names"],
    );
}
