//! Matrix operations.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use autodiff::arrays::{insert_axis, transpose};
use autodiff::broadcast::{complex, elementwise};
use autodiff::chainrules::tangent::{dot, flatten, len, unflatten};
use autodiff::chainrules::{Argument, At, ByRef, Dense, Matrix, Of, functions};
use autodiff::linalg;
use autodiff::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::table::{Number, Outcome};
use crate::tolerance::Tag;

#[derive(Deserialize)]
pub(crate) struct Row {
    op: String,
    tag: Tag,
    inputs: BTreeMap<String, Value>,
    output: Value,
    output_cotangent: Value,
    input_cotangents: BTreeMap<String, Value>,
}

/// The numbers in a nest of lists, in order. A complex number is its two parts.
fn scalars(value: &Value) -> Result<Vec<f64>> {
    if let (Some(re), Some(im)) = (value.get("re"), value.get("im")) {
        let (re, im) = (scalars(re)?, scalars(im)?);
        ensure!(
            re.len() == im.len(),
            "a complex array's parts differ in size"
        );
        return Ok(re.into_iter().zip(im).flat_map(<[f64; 2]>::from).collect());
    }
    match value {
        Value::Array(items) => Ok(items
            .iter()
            .map(scalars)
            .collect::<Result<Vec<_>>>()?
            .concat()),
        number => Ok(vec![Number::deserialize(number)?.0]),
    }
}

/// One array, or the two factors of a QR.
fn arrays(value: &Value) -> Result<Vec<Vec<f64>>> {
    match (value.get("q"), value.get("r")) {
        (Some(q), Some(r)) => Ok(vec![scalars(q)?, scalars(r)?]),
        _ => Ok(vec![scalars(value)?]),
    }
}

impl Row {
    fn real<D: Dimension>(&self, name: &str) -> Result<Array<f64, D>> {
        self.input(name, |[x]| x)
    }

    fn complex<D: Dimension>(&self, name: &str) -> Result<Array<Complex<f64>, D>> {
        self.input(name, |[re, im]| Complex::new(re, im))
    }

    fn input<E, D: Dimension, const N: usize>(
        &self,
        name: &str,
        element: fn([f64; N]) -> E,
    ) -> Result<Array<E, D>> {
        let value = self
            .inputs
            .get(name)
            .with_context(|| format!("{} needs the input {name}", self.op))?;
        let lists = std::iter::successors(value.get("re").unwrap_or(value).as_array(), |list| {
            list.first()?.as_array()
        });
        let elements = scalars(value)?
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(element)
            .collect();
        Ok(
            ArrayD::from_shape_vec(Vec::from_iter(lists.map(Vec::len)), elements)?
                .into_dimensionality()?,
        )
    }

    /// Forward mode gives each input cotangent's entries one by one, as ⟨ȳ, ẏ⟩.
    fn compare<X, Y: Argument<Scalar = Var<f64>>, Z: Differentiable<Scalar = Dual<f64>>>(
        &self,
        x: &X,
        reverse: impl Fn(Var<X>) -> Result<Y, Error>,
        forward: impl Fn(Of<X::Form, Dual<f64>>) -> Result<Z, Error>,
    ) -> Result<Outcome>
    where
        X: Differentiable<Scalar = f64>,
    {
        let (want, dy) = (
            arrays(&self.output)?,
            arrays(&self.output_cotangent)?.concat(),
        );
        let cotangents = self
            .input_cotangents
            .values()
            .map(scalars)
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            dy.len() == want.concat().len() && cotangents.concat().len() == len(x),
            "a cotangent has the wrong size"
        );

        let run = || {
            let (y, back) = try_pullback(&reverse, x).map_err(|error| error.to_string())?;
            self.compare_arrays("the reverse value", &flatten(&y), &want)?;
            let pulled = flatten(&back.call(&unflatten(&y, &dy)));

            let mut pushed = Vec::new();
            for i in 0..len(x) {
                let seeded = flatten(x)
                    .into_iter()
                    .enumerate()
                    .map(|(j, x)| Dual::new(x, [f64::from(i == j)]));
                let y = forward(unflatten(x, &Vec::from_iter(seeded)))
                    .map_err(|error| error.to_string())?;
                let y = flatten(&y);
                self.compare_arrays(
                    "the forward value",
                    &Vec::from_iter(y.iter().map(|y| y.value())),
                    &want,
                )?;
                pushed.push(dot(&Vec::from_iter(y.iter().map(|y| y.tangents()[0])), &dy));
            }
            self.compare_arrays("the reverse cotangents", &pulled, &cotangents)?;
            self.compare_arrays("the forward cotangents", &pushed, &cotangents)
        };
        Ok(Outcome::of(|| self.op.clone(), run()))
    }

    /// `got` has the scalars of all the arrays. Each array is judged by its own largest entry.
    fn compare_arrays(&self, what: &str, got: &[f64], want: &[Vec<f64>]) -> Result<(), String> {
        if got.len() != want.concat().len() {
            return Err(format!(
                "{what}: there are {} entries, not {}",
                got.len(),
                want.concat().len()
            ));
        }
        let mut got = got.iter().enumerate();
        for want in want {
            let size = want
                .iter()
                .filter(|x| x.is_finite())
                .fold(0.0_f64, |size, x| size.max(x.abs()));
            for (&want, (i, &got)) in want.iter().zip(&mut got) {
                self.tag
                    .compare(&format!("entry {i} of {what}"), got, want, size, 0.0)?;
            }
        }
        Ok(())
    }
}

/// vₖ vₖᵀ for each eigenvector.
fn projectors<A: Argument<Form = Matrix>>(a: A) -> Result<At<Dense<Ix3>, A::Scalar>, Error> {
    let vectors = transpose(linalg::eigh(a)?.1);
    Ok(broadcast(
        (
            insert_axis(ByRef(&vectors), Axis(2)),
            insert_axis(vectors, Axis(1)),
        ),
        |(u, v)| u * v,
    ))
}

pub(crate) fn check(row: Row) -> Result<Outcome> {
    macro_rules! compare {
        ($kind:ident |$($x:ident: $D:ty),*| $body:expr) => {
            row.compare(
                &($(row.$kind::<$D>(stringify!($x))?,)*),
                |inputs| {
                    let ($($x,)*) = inputs.split();
                    Ok($body)
                },
                |inputs| {
                    let ($($x,)*) = &inputs;
                    Ok($body)
                },
            )
        };
        (system |$a:ident, $b:ident| $body:expr) => {
            match row.real::<Ix1>("b") {
                Ok(_) => compare!(real |$a: Ix2, $b: Ix1| $body),
                Err(_) => compare!(real |$a: Ix2, $b: Ix2| $body),
            }
        };
        ($Rule:ident($($x:ident),*)) => {
            compare!(complex |$($x: IxDyn),*| elementwise(functions::$Rule, ($($x,)*)))
        };
    }
    match &*row.op {
        "matmul" => compare!(system | a, b | a.matmul(b)),
        "kron" => compare!(real |a: Ix2, b: Ix2| linalg::kron(a, b)),
        "solve" => compare!(system | a, b | solve(a, b)?),
        "solve_lower" => compare!(system | a, b | LowerTriangular(a).solve(b)?),
        "solve_upper" => compare!(system | a, b | UpperTriangular(a).solve(b)?),
        "inv" => compare!(real |a: Ix2| inv(a)?),
        "det" => compare!(real |a: Ix2| det(a)),
        "logabsdet" => compare!(real |a: Ix2| logabsdet(a)?),
        "cholesky" => compare!(real |a: Ix2| cholesky(a)?),
        "qr" => compare!(real |a: Ix2| bundle(linalg::qr(a)?)),
        "eigvalsh" => compare!(real |a: Ix2| linalg::eigvalsh(a)?),
        "eigh_projectors" => compare!(real |a: Ix2| projectors(a)?),
        "svdvals" => compare!(real |a: Ix2| linalg::svdvals(a)?),
        "expm" => compare!(real |a: Ix2| linalg::expm(a)),
        "vector_norm1" => compare!(real |a: Ix1| linalg::norm_l1(a)),
        "vector_norm2" => compare!(real |a: Ix1| linalg::norm(a)),
        "vector_norm_inf" => compare!(real |a: Ix1| linalg::norm_max(a)),
        "frobenius_norm" => compare!(real |a: Ix2| linalg::norm(a)),
        "operator_norm1" => compare!(real |a: Ix2| linalg::operator_norm_l1(a)),
        "operator_norm_inf" => compare!(real |a: Ix2| linalg::operator_norm_max(a)),
        "spectral_norm" => compare!(real |a: Ix2| linalg::spectral_norm(a)?),
        "nuclear_norm" => compare!(real |a: Ix2| linalg::nuclear_norm(a)?),
        "complex_exp" => compare!(Exp(a)),
        "complex_ln" => compare!(Ln(a)),
        "complex_sqrt" => compare!(Sqrt(a)),
        "complex_sin" => compare!(Sin(a)),
        "complex_tanh" => compare!(Tanh(a)),
        "complex_recip" => compare!(Recip(a)),
        "complex_abs" => compare!(Abs(a)),
        "complex_mul" => compare!(Mul(a, b)),
        "complex_div" => compare!(Div(a, b)),
        "complex_pow" => compare!(Powf(a, b)),
        "complex_conj" => compare!(complex |a: IxDyn| complex::conj(a)),
        "complex_abs2" => compare!(complex |a: IxDyn| complex::abs2(a)),
        "complex_arg" => compare!(complex |a: IxDyn| complex::arg(a)),
        "complex_matmul" => compare!(complex |a: Ix2, b: Ix2| a.matmul(b)),
        _ => Ok(Outcome::Skipped),
    }
}
