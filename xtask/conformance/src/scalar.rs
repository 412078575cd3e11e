//! Functions of a few real numbers.

use anyhow::{Result, ensure};
use autodiff::prelude::*;
use serde::Deserialize;

use crate::table::{Number, Outcome};
use crate::tolerance::Tag;

#[derive(Deserialize)]
pub(crate) struct Row {
    #[serde(rename = "fn")]
    name: String,
    args: Vec<Number>,
    tag: Tag,
    #[serde(flatten)]
    want: Reference,
}

#[derive(Deserialize)]
pub(crate) struct Reference {
    pub(crate) value: Number,
    #[serde(default)]
    pub(crate) grad: Vec<Option<Number>>,
    #[serde(default)]
    pub(crate) hess: Vec<Vec<Option<Number>>>,
}

/// One function, on each route to its derivatives.
pub(crate) struct Routes {
    pub(crate) forward: fn(&[Dual<f64>]) -> Result<Dual<f64>, Error>,
    pub(crate) reverse: fn(&[Var<f64>]) -> Result<Var<f64>, Error>,
    pub(crate) vectorised: fn(&[Var<Array1<f64>>]) -> Result<Var<Array1<f64>>, Error>,
    pub(crate) second_order: Option<fn(&[Var<Dual<f64>>]) -> Result<Var<Dual<f64>>, Error>>,
}

/// The [`Routes`] of an expression in the named arguments, and their number.
macro_rules! routes {
    (|$($x:ident),*| $body:expr) => {{
        let routes = Routes {
            forward: routes!(@ $($x),* => $body),
            reverse: routes!(@ $($x),* => $body),
            vectorised: routes!(@ $($x),* => $body),
            second_order: Some(routes!(@ $($x),* => $body)),
        };
        (routes, [$(stringify!($x)),*].len())
    }};
    (@ $($x:ident),* => $body:expr) => {
        |arguments| {
            let &[$($x),*] = arguments else { unreachable!("the arity was checked") };
            Ok($body)
        }
    };
}

fn function(name: &str) -> Option<(Routes, usize)> {
    macro_rules! methods {
        ($($name:literal $x:ident.$method:ident($($y:ident),*)),*) => {
            match name {
                $($name => Some(routes!(|$x $(, $y)*| $x.$method($($y),*))),)*
                _ => None,
            }
        };
    }
    methods!(
        "exp" x.exp(), "expm1" x.exp_m1(), "ln" x.ln(), "ln_1p" x.ln_1p(), "sqrt" x.sqrt(), "cbrt" x.cbrt(),
        "powf" x.powf(y), "hypot" x.hypot(y), "atan2" y.atan2(x),
        "sin" x.sin(), "cos" x.cos(), "tan" x.tan(), "asin" x.asin(), "acos" x.acos(), "atan" x.atan(),
        "sinh" x.sinh(), "cosh" x.cosh(), "tanh" x.tanh(), "asinh" x.asinh(), "acosh" x.acosh(), "atanh" x.atanh(),
        "logistic" x.logistic(), "logit" p.logit(), "softplus" x.softplus(), "log1mexp" x.log1mexp(),
        "logaddexp" x.logaddexp(y), "xlogy" x.xlogy(y),
        "erf" x.erf(), "erfc" x.erfc(), "erfcx" x.erfcx(), "erf_inv" y.erf_inv(),
        "normal_cdf" x.normal_cdf(), "normal_logcdf" x.normal_logcdf(), "normal_quantile" p.normal_quantile(),
        "ln_gamma" x.ln_gamma(), "digamma" x.digamma(), "trigamma" x.trigamma(), "ln_beta" a.ln_beta(b),
        "gamma_p" a.gamma_p(x), "gamma_q" a.gamma_q(x), "beta_inc" a.beta_inc(b, x), "ln_bessel_i0" x.ln_bessel_i0()
    )
}

pub(crate) fn check(
    Row {
        name,
        args,
        tag,
        want,
    }: Row,
) -> Result<Outcome> {
    let Some((routes, arity)) = function(&name) else {
        return Ok(Outcome::Skipped);
    };
    ensure!(args.len() == arity, "{name} takes {arity} arguments");
    let x = Vec::from_iter(args.iter().map(|x| x.0));
    Ok(Outcome::of(
        || format!("{name} at {x:?}"),
        routes.compare(&x, tag, &want),
    ))
}

impl Routes {
    pub(crate) fn compare(&self, x: &Vec<f64>, tag: Tag, want: &Reference) -> Result<(), String> {
        let text = |error: Error| error.to_string();
        let along = |i| {
            (self.forward)(&Vec::from_iter(
                (0..x.len()).map(|j| Dual::new(x[j], [f64::from(i == j)])),
            ))
        };
        let duals: Vec<_> = (0..x.len())
            .map(along)
            .collect::<Result<_, _>>()
            .map_err(text)?;
        let forward = (
            duals[0].value(),
            duals.iter().map(|y| y.tangents()[0]).collect(),
        );
        let reverse = try_value_and_gradient(|x| (self.reverse)(&x.to_vec()), x).map_err(text)?;
        let arrays =
            |x: Var<Vec<f64>>| Vec::from_iter(x.to_vec().into_iter().map(|x| Var::from(array![x])));
        let vectorised = try_value_and_gradient(|x| Ok((self.vectorised)(&arrays(x))?.at(0)), x)
            .map_err(text)?;

        for (route, (value, gradient)) in [
            ("forward", forward),
            ("reverse", reverse),
            ("vectorised", vectorised),
        ] {
            tag.compare_scalar(
                &format!("the {route} value"),
                value,
                Some(want.value),
                x,
                &want.grad,
            )?;
            for (i, (&got, &slope)) in gradient.iter().zip(&want.grad).enumerate() {
                let curvatures = want.hess.get(i).map_or(&[][..], Vec::as_slice);
                tag.compare_scalar(&format!("{route} partial {i}"), got, slope, x, curvatures)?;
            }
        }
        if let Some(second_order) = self.second_order.filter(|_| !want.hess.is_empty()) {
            let hessian = try_hessian(|x| second_order(&x.to_vec()), x).map_err(text)?;
            for (((i, j), &got), &want) in hessian.indexed_iter().zip(want.hess.iter().flatten()) {
                tag.compare_scalar(&format!("second partial {i}, {j}"), got, want, x, &[])?;
            }
        }
        Ok(())
    }
}
