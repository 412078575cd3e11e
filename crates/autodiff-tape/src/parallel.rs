//! Sums whose terms run on several threads.

use chainrules_core::engine::{Perturbing, trace};
use chainrules_core::num_traits::{One, Zero};
use chainrules_core::{Differentiable, Error, Of};

use crate::aside::{enter_scalar, pull};
use crate::gradient::or_panic;
use crate::tape::{active, spare};
use crate::{Tracked, Var, watch};

/// A thread that waits for a chunk may take up an unrelated gradient, which may wait in turn. With this many tapes
/// recording, a thread does all its chunks itself.
const MOST_WAITING: usize = 8;

/// The sum of `term(x, chunk)` over `chunks`, on rayon's threads and with a tape per chunk. It needs the feature `rayon`.
///
/// The order of additions depends only on the number of chunks, so the bits are the same for any number of
/// threads. Tracked values go in `x`, which each chunk copies. A second derivative may be taken in forward mode.
///
/// ```
/// use autodiff_tape::{Var, gradient, parallel_sum};
///
/// let y = [1.0, 2.0, 3.0, 4.0, 5.0];
/// let loss = |mean: Var<f64>| parallel_sum(mean, y.chunks(2), |mean, y| (mean - y).powi(2).sum());
/// assert_eq!(gradient(loss, &1.0), -20.0);
/// ```
///
/// # Panics
/// If a term does, or its derivative is not implemented.
#[track_caller]
pub fn parallel_sum<X: Tracked<Scalar: Send>, C: Send>(
    x: X,
    chunks: impl IntoIterator<Item = C>,
    term: impl Fn(X, C) -> Var<X::Scalar> + Sync,
) -> Var<X::Scalar>
where
    Of<X::Form, X::Scalar>: Send + Sync,
{
    or_panic(try_parallel_sum(x, chunks, |x, chunk| Ok(term(x, chunk))))
}

/// [`parallel_sum`] for terms that can fail.
///
/// # Errors
/// That of the first chunk that has one, or [`Error::NotImplemented`].
///
/// # Panics
/// If a term does.
#[track_caller]
pub fn try_parallel_sum<X: Tracked<Scalar: Send>, C: Send>(
    x: X,
    chunks: impl IntoIterator<Item = C>,
    term: impl Fn(X, C) -> Result<Var<X::Scalar>, Error> + Sync,
) -> Result<Var<X::Scalar>, Error>
where
    Of<X::Form, X::Scalar>: Send + Sync,
{
    let (x, chunks) = (X::joined(x), Vec::from_iter(chunks));
    if chunks.is_empty() {
        return Ok(Var::zero());
    }
    let (values, running) = (x.value(), Perturbing::running());
    let caller = std::thread::current().id();
    let one_term = |chunk| {
        let result = Perturbing::within(&running, || {
            pull(|x| term(x, chunk), values.to_tangent(), X::Scalar::one())
        });
        if std::thread::current().id() != caller {
            spare::after_job();
        }
        result
    };
    let (y, gradient) = sum_by_halves(chunks, &one_term)?;
    Ok(enter_scalar::<X::Form, X::Scalar>(x, y, gradient))
}

fn sum_by_halves<
    C: Send,
    V: Differentiable<Form: chainrules_core::Form<Of<V::Scalar> = V>> + Send,
>(
    mut chunks: Vec<C>,
    term: &(impl Fn(C) -> Result<V, Error> + Sync),
) -> Result<V, Error> {
    if chunks.len() == 1 {
        return term(chunks.remove(0));
    }
    let later = chunks.split_off(chunks.len() / 2);
    let halves = (
        || sum_by_halves(chunks, term),
        || sum_by_halves(later, term),
    );
    // The search for a NaN and the collector of reports see their own thread only.
    let (earlier, later) =
        if watch::is_on() || trace::is_observed() || active::depth() >= MOST_WAITING {
            (halves.0(), halves.1())
        } else {
            rayon_core::join(halves.0, halves.1)
        };
    let mut sum = earlier?;
    sum.add_tangent(&later?);
    Ok(sum)
}
