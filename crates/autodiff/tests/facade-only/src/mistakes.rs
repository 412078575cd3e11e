//! Code that must not compile. Each comment has words of the error on the line below it.

use autodiff::prelude::*;

fn mixed_precision(x: Var<Array1<f64>>, data: &Array1<f32>) {
    // error: and `f32` cannot be used together
    broadcast_sum((x, data), |(x, y)| x * y);
}

fn mixed_levels(outer: Var<f64>, inner: Var<Var<f64>>) {
    // error: Var<f64>` cannot be used together
    let _ = inner * outer;
}

fn missing_rule() {
    struct NoRule;
    // error: `NoRule` has no rule for the arguments
    let _ = rrule(NoRule, (&1.0_f64,));
}

fn captured_by_a_formula(a: Var<f64>, x: Var<Array1<f64>>) {
    // error: cannot be part of a fused expression
    broadcast((x,), |(x,)| x.max(a));
}

fn indexed_by_brackets(x: Var<Array1<f64>>) {
    // error: write `.at(index)`
    let _ = x[0];
}

fn point_by_value(x: Array1<f64>) {
    // error: a gradient cannot be taken with respect to
    gradient(|_| Var::zero(), x);
}

fn integer_point(x: &Array1<i64>) {
    // error: `i64` is not a real scalar
    gradient(|_| Var::zero(), x);
}

fn tuples_of_two_lengths() {
    // error: is not a collection of tuples of one type
    unzip(((1.0, 2.0), (3.0, 4.0, 5.0)));
}

fn sent_to_a_thread(x: Var<f64>) {
    // error: cannot be sent between threads safely
    std::thread::spawn(move || drop(x));
}

#[derive(Differentiable)]
// error: only a struct can derive
enum Either {
    Left(f64),
}

#[derive(Differentiable)]
// error: own the data
struct Borrows<'a>(&'a f64);

#[derive(Differentiable)]
// error: needs at least one field
struct Nothing(#[no_tangent] f64);
