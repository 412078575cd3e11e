//! The effect of coaching on test scores in eight schools, with partial pooling. Ctrl-C ends the run early, with the draws
//! so far. With the feature `plot` it writes `eight_schools.svg`.
//!
//! The data are from D. B. Rubin (1981), "Estimation in parallel randomized experiments", Journal of
//! Educational Statistics 6(4).

use std::sync::atomic::{AtomicBool, Ordering};

use autodiff::fit::{Model, Sampler};
use autodiff::prelude::*;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> Result<(), Error> {
    // The estimated effect in each school, and its standard error.
    let y = array![28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let sigma = array![15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];

    let schools = |m: &mut Model| {
        let mu = m.param("mu", Normal::new(0.0, 5.0)?)?;
        let tau = m.param("tau", Cauchy::new(0.0, 5.0)?.truncated(0.0, f64::INFINITY)?)?;
        let z = m.params("z", 8, Normal::new(0.0, 1.0)?)?;
        let effect = m.keep("effect", mu + tau * z);
        m.observe("y", Normal::new(effect, &sigma)?, &y)
    };

    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed)).map_err(Error::other)?;
    let sampler = Sampler::new().target_accept(0.95).stop_flag(&INTERRUPTED);
    let fit = sampler.sample(schools)?;
    println!("{fit}");
    #[cfg(feature = "plot")]
    fit.plot("eight_schools.svg", &["mu", "tau", "effect[0]"])?;
    Ok(())
}
