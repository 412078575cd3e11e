//! The tests of distributions. The reference tables, which `cargo xtask conformance` runs, check the log densities
//! and tails to their last digits.

mod arguments;
mod by_row;
mod combinators;
mod edges;
mod errata;
mod families;
mod multivariate;
mod processes;
mod through;
mod transports;
mod wrappers;

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    let is_close = |(got, want): (&f64, &f64)| {
        got == want
            || (got - want).abs()
                <= if *want == 0.0 {
                    1e-12
                } else {
                    tolerance * want.abs()
                }
    };
    assert!(
        got.len() == want.len() && got.iter().zip(want).all(is_close),
        "{got:?} is not {want:?}"
    );
}

fn rng() -> rand::rngs::StdRng {
    rand::SeedableRng::seed_from_u64(7)
}
