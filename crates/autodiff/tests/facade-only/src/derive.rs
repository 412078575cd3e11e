//! Each kind of struct that the derive takes.

use autodiff::chainrules::{ZeroTangent, tangent};
use autodiff::prelude::*;

#[derive(Differentiable)]
struct Pair(f64, #[no_tangent] usize, Array1<f64>);

#[derive(Differentiable)]
struct Line<T: Real> {
    slope: Array1<T>,
    intercept: T,
}

#[derive(Differentiable)]
struct Nest {
    first: Line<f64>,
    rest: Vec<Line<f64>>,
    gain: Option<f64>,
    boxed: Box<(f64, [f64; 2])>,
    unused: Array2<f64>,
}

#[derive(Differentiable)]
struct Labelled<V, Label> {
    value: V,
    #[no_tangent]
    label: Label,
}

fn line(slope: f64, intercept: f64) -> Line<f64> {
    Line {
        slope: array![slope],
        intercept,
    }
}

#[test]
fn a_tuple_struct_skips_what_has_no_tangent() {
    let pair = Pair(2.0, 7, array![1.0, 3.0]);
    let d = gradient(|p| (p._0() * p._2()).sum(), &pair);
    assert_eq!((d, pair.1), (PairTangent(4.0, array![2.0, 2.0]), 7));
}

#[test]
fn a_nested_gradient_has_the_nesting_of_its_input() {
    let nest = Nest {
        first: line(2.0, 3.0),
        rest: vec![line(5.0, 7.0), line(11.0, 13.0)],
        gain: Some(17.0),
        boxed: Box::new((19.0, [23.0, 29.0])),
        unused: Array2::ones((1, 2)),
    };
    let d = gradient(
        |n| {
            let (scale, pair) = n.boxed().unbox().split();
            n.first().slope().at(0) * n.rest().at(1).intercept()
                + n.gain().to_option().unwrap() * n.first().intercept()
                + scale * pair.at(1)
        },
        &nest,
    );
    assert_eq!(
        d.first,
        LineTangent {
            slope: array![13.0],
            intercept: 17.0
        }
    );
    assert_eq!(tangent::flatten(&d.rest), [0.0, 0.0, 0.0, 2.0]);
    assert_eq!(
        (d.gain, d.boxed, d.unused),
        (Some(3.0), (29.0, [0.0, 19.0]), Array2::zeros((1, 2)))
    );
}

#[test]
fn a_field_may_be_generic_and_named_like_a_method() {
    let x = Labelled {
        value: array![1.0_f32, 2.0],
        label: "x",
    };
    let d = gradient(|x| (x.value_() * x.value_()).sum(), &x);
    assert_eq!((d.value, x.label), (array![2.0_f32, 4.0], "x"));
}

#[test]
fn a_hessian_is_taken_over_a_struct() {
    fn loss<T: Real>(line: Var<Line<T>>) -> Var<T> {
        line.slope().powi(3).sum() * line.intercept()
    }
    assert_eq!(
        hessian(loss, &line(2.0, 5.0)),
        array![[60.0, 12.0], [12.0, 0.0]]
    );

    let pair = Pair(2.0, 0, array![3.0]);
    assert_eq!(
        hessian(|p| p._0().powi(2) * p._2().sum(), &pair),
        array![[6.0, 4.0], [4.0, 0.0]]
    );
}

#[test]
fn tangents_form_a_vector_space() {
    let (a, b) = (line(1.0, 2.0).to_tangent(), line(10.0, 20.0).to_tangent());
    assert_eq!(a.clone() + b.clone(), line(11.0, 22.0).to_tangent());
    assert_eq!(a.clone() - b.clone() * 0.5, line(-4.0, -8.0).to_tangent());
    assert_eq!(-(a.clone() + ZeroTangent), line(-1.0, -2.0).to_tangent());
    assert_eq!(tangent::dot(&a, &b), 50.0);
}
