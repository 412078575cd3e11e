//! The gradient of a log likelihood, on dual numbers.

use distributions::{Dual, Error, Normal};

fn main() -> Result<(), Error> {
    let [mu, sigma] = Dual::variables([1.0, 1.0]);
    assert_eq!(
        Normal::new(mu, sigma)?
            .loglikelihood(&[2.0, 3.0])
            .tangents(),
        [3.0, 3.0]
    );
    Ok(())
}
