//! Families of vectors and matrices.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use autodiff::chainrules::tangent;
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::table::{Number, Outcome};
use crate::tolerance::Tag;
use crate::univariate::Want;

#[derive(Deserialize)]
pub(crate) struct Row {
    dist: String,
    tag: Tag,
    params: HashMap<String, Value>,
    x: Value,
    logpdf: Want,
}

/// The names of a family's parameters.
fn parameters(family: &str) -> Option<&'static [&'static str]> {
    Some(match family {
        "MvNormal" | "MvLogNormal" => &["mu", "cov"],
        "MvNormalCholesky" => &["mu", "chol"],
        "MvNormalDiag" => &["mu", "sigma"],
        "MvStudentT" => &["df", "mu", "scale"],
        "Dirichlet" => &["alpha"],
        "Multinomial" => &["n", "p"],
        "DirichletMultinomial" => &["n", "alpha"],
        "Wishart" | "WishartSingular" | "InverseWishart" => &["df", "scale"],
        "LKJ" | "LKJCholesky" => &["eta"],
        "MatrixNormal" => &["mean", "row_cov", "col_cov"],
        "MatrixBeta" => &["n1", "n2"],
        "MvNormalPrecision" => &["mu", "precision"],
        "MultinomialLogit" => &["n", "logits"],
        "HiddenMarkov" => &["initial", "transition"],
        "GpSquaredExponential" | "GpMatern12" | "GpMatern32" | "GpMatern52" => {
            &["points", "sigma", "length"]
        }
        "GpPeriodic" => &["points", "sigma", "length", "period"],
        _ => return None,
    })
}

/// The log density at the last argument, on its own or as the second of a batch.
fn logpdf<S: Real<Base = f64>>(
    family: &str,
    arguments: &[ArrayD<S>],
    in_batch: bool,
) -> Result<S, Error> {
    let scalar = |i: usize| arguments[i].sum();
    let vector = |i: usize| {
        arguments[i]
            .view()
            .into_dimensionality::<Ix1>()
            .map_err(Error::other)
    };
    let matrix = |i: usize| {
        arguments[i]
            .view()
            .into_dimensionality::<Ix2>()
            .map_err(Error::other)
    };
    let (last, count) = (arguments.len() - 1, |i| scalar(i).detach() as usize);
    macro_rules! at {
        ($sample:ident: $distribution:expr) => {{
            let (distribution, x) = ($distribution?, $sample(last)?);
            match in_batch {
                true => autodiff::chainrules::to_scalars(
                    distribution.logpdf(autodiff::ndarray::stack![Axis(0), x, x]),
                )[1],
                false => distribution.logpdf(x),
            }
        }};
    }
    Ok(match family {
        "MvNormal" => at!(vector: MvNormal::new(vector(0)?, matrix(1)?)),
        "MvNormalCholesky" => at!(vector: MvNormal::from_cholesky(vector(0)?, matrix(1)?)),
        "MvNormalDiag" => at!(vector: MvNormal::diagonal(vector(0)?, vector(1)?)),
        "MvLogNormal" => at!(vector: MvLogNormal::new(vector(0)?, matrix(1)?)),
        "MvStudentT" => at!(vector: MvStudentT::new(scalar(0), vector(1)?, matrix(2)?)),
        "Dirichlet" => at!(vector: Dirichlet::new(vector(0)?)),
        "Multinomial" => at!(vector: Multinomial::new(count(0), vector(1)?)),
        "DirichletMultinomial" => at!(vector: DirichletMultinomial::new(count(0), vector(1)?)),
        "Wishart" | "WishartSingular" => at!(matrix: Wishart::new(scalar(0), matrix(1)?)),
        "InverseWishart" => at!(matrix: InverseWishart::new(scalar(0), matrix(1)?)),
        "LKJ" => at!(matrix: LKJ::new(matrix(last)?.nrows(), scalar(0))),
        "LKJCholesky" => at!(matrix: LKJCholesky::new(matrix(last)?.nrows(), scalar(0))),
        "MatrixNormal" => at!(matrix: MatrixNormal::new(matrix(0)?, matrix(1)?, matrix(2)?)),
        "MatrixBeta" => at!(matrix: MatrixBeta::new(matrix(last)?.nrows(), scalar(0), scalar(1))),
        "MvNormalPrecision" => at!(vector: MvNormal::with_precision(vector(0)?, matrix(1)?)),
        "MultinomialLogit" => at!(vector: MultinomialLogit::new(count(0), vector(1)?)),
        "HiddenMarkov" => HiddenMarkov::new(vector(0)?, matrix(1)?)?.loglikelihood(matrix(last)?),
        _ => {
            let (points, sigma, length) = (matrix(0)?, scalar(1), vector(2)?);
            let kernel = match family {
                "GpSquaredExponential" => GpKernel::squared_exponential(sigma, length),
                "GpMatern12" => GpKernel::matern(0.5, sigma, length),
                "GpMatern32" => GpKernel::matern(1.5, sigma, length),
                "GpMatern52" => GpKernel::matern(2.5, sigma, length),
                _ => GpKernel::periodic(sigma, length, scalar(3)),
            };
            let k = autodiff::chainrules::to_scalars(kernel?.covariance(points)?);
            at!(vector: MvNormal::with_covariance(0.0, k + Array2::<S>::eye(points.nrows())))
        }
    })
}

/// A number, a list or a list of rows. A `null` is NaN.
fn array(value: &Value) -> Result<ArrayD<f64>> {
    let Some(members) = value.as_array() else {
        return Ok(arr0(Option::deserialize(value)?.map_or(f64::NAN, |Number(x)| x)).into_dyn());
    };
    let members = members.iter().map(array).collect::<Result<Vec<_>>>()?;
    Ok(autodiff::ndarray::stack(
        Axis(0),
        &Vec::from_iter(members.iter().map(|member| member.view())),
    )?)
}

type Arrays = Vec<ArrayD<f64>>;

fn forward(family: &str, point: &Arrays) -> Result<(f64, Arrays), Error> {
    let along = |direction: usize| {
        let mut position = 0..;
        logpdf(
            family,
            &tangent::map(point, |x| {
                Dual::new(x, [f64::from(position.next() == Some(direction))])
            }),
            false,
        )
    };
    let duals = (0..tangent::len(point))
        .map(along)
        .collect::<Result<Vec<_>, _>>()?;
    Ok((
        duals[0].value(),
        tangent::unflatten(
            point,
            &Vec::from_iter(duals.iter().map(|y| y.tangents()[0])),
        ),
    ))
}

fn compare(
    family: &str,
    names: &[&str],
    point: &Arrays,
    tag: Tag,
    (value, grad): (Number, &Arrays),
) -> Result<(), String> {
    let reverse = |in_batch| {
        try_value_and_gradient(
            |point| logpdf(family, &autodiff::chainrules::to_scalars(point), in_batch),
            point,
        )
    };
    let slopes = Vec::from_iter(
        tangent::flatten(grad)
            .into_iter()
            .map(|slope| Some(Number(slope))),
    );
    for (route, result) in [
        ("forward", forward(family, point)),
        ("reverse", reverse(false)),
        ("batched", reverse(true)),
    ] {
        let (got, gradient) = result.map_err(|error| error.to_string())?;
        tag.compare_scalar(
            &format!("the {route} value"),
            got,
            Some(value),
            &tangent::flatten(point),
            &slopes,
        )?;
        for ((name, got), want) in names.iter().zip(gradient).zip(grad) {
            let size = want.fold(0.0, |size, x| x.abs().max(size));
            for (i, (&got, &want)) in got
                .iter()
                .zip(want)
                .enumerate()
                .filter(|(_, (_, want))| !want.is_nan())
            {
                tag.compare(
                    &format!("{route} partial {i} in {name}"),
                    got,
                    want,
                    size,
                    0.0,
                )?;
            }
        }
    }
    Ok(())
}

pub(crate) fn check(
    Row {
        dist,
        tag,
        mut params,
        x,
        logpdf,
    }: Row,
) -> Result<Outcome> {
    let Some(parameters) = parameters(&dist) else {
        return Ok(Outcome::Skipped);
    };
    params.insert("x".into(), x);
    let (names, mut point, mut grad) = ([parameters, &["x"]].concat(), Vec::new(), Vec::new());
    for &name in &names {
        let argument = array(
            params
                .get(name)
                .with_context(|| format!("{dist} needs {name}"))?,
        )?;
        // An argument with no gradient in the table is discrete, or the point is outside the support.
        let slopes = logpdf
            .grad
            .get(name)
            .map_or(Ok(ArrayD::zeros(argument.shape())), array)?;
        ensure!(
            slopes.shape() == argument.shape(),
            "the gradient in {name} has the wrong shape"
        );
        point.push(argument);
        grad.push(slopes);
    }
    Ok(Outcome::of(
        || dist.clone(),
        compare(&dist, &names, &point, tag, (logpdf.value, &grad)),
    ))
}
