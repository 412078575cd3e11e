//! The tests of measures and constraints. Those of transports between distributions are in that crate.

mod constraints;
mod cumulative;
mod errata;
mod maps;
mod measures;
mod unconstrained;

#[track_caller]
fn assert_close(got: &[f64], want: &[f64]) {
    let gaps = got
        .iter()
        .zip(want)
        .filter(|(got, want)| got != want)
        .map(|(got, want)| (got - want).abs() / (want.abs() + f64::from(*want == 0.0)));
    assert!(
        got.len() == want.len() && gaps.sum::<f64>() < 1e-10,
        "{got:?} is not {want:?}"
    );
}
