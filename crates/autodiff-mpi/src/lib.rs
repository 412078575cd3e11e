//! A sum over the processes of an MPI job, for a likelihood whose data outgrow one machine.
//!
//! `mpirun` starts the same program several times. Each process is a *rank*, and reads only its own *shard* of the data.
//! [`Ranks::sum`] gives every rank the same total and the same gradient, bit for bit. So each can run the same seeded sampler or optimiser.
//!
//! ```no_run
//! use autodiff::prelude::*;
//! use autodiff_mpi::Ranks;
//!
//! let ranks = Ranks::new()?;
//! let shard = array![1.0, 2.0] * ranks.index() as f64;
//! let slope = try_gradient(|mu| ranks.sum(mu, |mu| Ok(Normal::new(mu, 1.0)?.loglikelihood(&shard))), &0.5_f64)?;
//! println!("rank {} of {} has the slope {slope}", ranks.index(), ranks.count());
//! # Ok::<(), Error>(())
//! ```

mod exchange;

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use autodiff_tape::engine::{IS_IN_STEP, enter_scalar, pull};
use autodiff_tape::{Tracked, Var};
use chainrules_core::engine::{Level, floats_in};
use chainrules_core::num_traits::One;
use chainrules_core::{Differentiable, Error, NotImplemented, tangent};

use exchange::{Exchange, Share};

/// This process's place among those of the job.
///
/// Make one at the start of `main`, and keep it to the end. Dropping it tells the others that this rank has left, so that none waits for
/// it. While it lives, a sampler runs its chains one after another, since all ranks must make their calls in one order.
pub struct Ranks {
    index: usize,
    count: usize,
    exchange: Mutex<Exchange>,
}

impl Ranks {
    /// Starts MPI. A program that was not started by `mpirun` is a job of one rank.
    ///
    /// # Errors
    /// If this process has started MPI before.
    pub fn new() -> Result<Self, Error> {
        let exchange = Exchange::new()?;
        IS_IN_STEP.store(true, Relaxed);
        let (index, count) = exchange.place();
        Ok(Self {
            index,
            count,
            exchange: Mutex::new(exchange),
        })
    }

    /// The number of this rank, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The number of ranks.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The sum of `term(x)` over all ranks, each of which calls this with the same `x` and a term of its own.
    ///
    /// Tracked values go in `x`, a `Var` or a tuple of them. The term runs on a tape of its own, and may use `parallel_sum`. A second
    /// derivative may be taken in forward mode, as `hessian` does.
    ///
    /// # Errors
    /// All ranks fail together. If a term [rejects](Error::is_rejection) the point, all get a rejection. If one has another error or a
    /// panic, the others get its message. If the ranks differ in `x`, or one has left, this and every later sum is an error.
    ///
    /// # Panics
    /// If this rank's term does, once the others have been told.
    #[track_caller]
    pub fn sum<X: Tracked>(
        &self,
        x: X,
        term: impl FnOnce(X) -> Result<Var<X::Scalar>, Error>,
    ) -> Result<Var<X::Scalar>, Error> {
        const NESTED: &str =
            "reverse mode cannot differentiate the gradient of a sum over ranks: use `hessian`";
        let x = X::joined(x);
        let (values, mut point) = (x.value(), DefaultHasher::new());
        floats_in(&tangent::flatten(&values))
            .ok_or(NotImplemented::new(NESTED))?
            .iter()
            .for_each(|x| x.to_bits().hash(&mut point));

        let outcome = catch_unwind(AssertUnwindSafe(|| pull(term, values, X::Scalar::one())));
        let share = match &outcome {
            Ok(Ok(own)) => Share::Floats(floats_in(&tangent::flatten(own)).unwrap_or_default()),
            Ok(Err(error)) if error.is_rejection() => Share::Rejection,
            Ok(Err(error)) => Share::Failure(error.to_string()),
            Err(panic) => {
                let owned = panic.downcast_ref::<String>().map(String::as_str);
                let text = owned.or(panic.downcast_ref::<&str>().copied());
                let text = text.unwrap_or("with no message");
                Share::Failure(format!("it panicked: {text}"))
            }
        };
        let total = self
            .exchange
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .sum(point.finish(), share);
        let (mut total, own) = match (total, outcome.unwrap_or_else(|panic| resume_unwind(panic))) {
            (Ok(total), Ok(own)) => (total.into_iter(), own),
            // A rank's own error says the most, unless it is a rejection and another rank's is not.
            (Err(error), Err(own)) if own.is_rejection() && !error.is_rejection() => {
                return Err(error);
            }
            (_, Err(error)) | (Err(error), _) => return Err(error),
        };
        let (y, gradient) = tangent::map(&own.into_tangent(), |own| {
            Level::map_floats(own, &mut |float| total.next().unwrap_or(float)).unwrap_or(own)
        });
        Ok(enter_scalar::<X::Form, X::Scalar>(x, y, gradient))
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        IS_IN_STEP.store(false, Relaxed);
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Ranks")
            .field("index", &self.index)
            .field("count", &self.count)
            .finish_non_exhaustive()
    }
}
