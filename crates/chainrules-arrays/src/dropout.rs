//! Dropout.

use chainrules_core::*;
use rand::Rng;

/// `x` with each number set to zero with probability `p`, and the others divided by 1 − `p`. A number
/// that is dropped gives an exact zero even if it is infinite or NaN. The gradient uses the same mask.
///
/// ```
/// use rand::SeedableRng;
///
/// let mut rng = rand::rngs::StdRng::seed_from_u64(0);
/// let y = chainrules_arrays::dropout(ndarray::Array1::<f64>::ones(100), 0.5, &mut rng)?;
/// assert!(y.iter().all(|&y| y == 0.0 || y == 2.0));
/// # Ok::<(), chainrules_core::Error>(())
/// ```
///
/// # Errors
/// If `p` is not between 0 and 1.
#[track_caller]
pub fn dropout<A: Argument>(
    x: A,
    p: f64,
    rng: &mut (impl Rng + ?Sized),
) -> Result<At<A::Form, A::Scalar>, Error>
where
    (A,): Apply<Dropout, Output = At<A::Form, A::Scalar>, Error = Infallible>,
{
    // Even on constants, since each call draws anew.
    engine::trace::stop(engine::trace::Cause::Rule("dropout"));
    Ok(apply(Dropout::new(p, rng)?, (x,)))
}

/// The rule of [`dropout`]. Its mask is a function of one random key and each number's position, so it
/// needs no storage, and is the same on a device.
#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    #[doc(hidden)]
    pub key: u64,
    /// A number is dropped if its 53-bit draw is below this.
    #[doc(hidden)]
    pub threshold: u64,
    #[doc(hidden)]
    pub scale: f64,
}

impl Dropout {
    /// Draws the key.
    ///
    /// # Errors
    /// If `p` is not between 0 and 1.
    pub fn new(p: f64, rng: &mut (impl Rng + ?Sized)) -> Result<Self, Error> {
        if !(0.0..=1.0).contains(&p) {
            return Err(Error::InvalidParameter {
                function: "dropout",
                parameter: "p",
                value: p,
                requirement: "between 0 and 1",
            });
        }
        Ok(Self {
            key: rng.next_u64(),
            threshold: (p * 2.0_f64.powi(53)).ceil() as u64,
            scale: 1.0 / (1.0 - p),
        })
    }

    /// The scalar `x` at `position`. The draw is SplitMix64's at that number's count.
    fn scaled<K: Numeric, T: Real>(&self, position: usize, x: T) -> T {
        let mut z = self.key.wrapping_add(
            ((position / K::Domain::WIDTH) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        if (z ^ z >> 31) >> 11 >= self.threshold {
            x * T::from_constant(self.scale)
        } else {
            T::zero()
        }
    }

    fn value<K: Numeric, T: Real>(&self, x: &K::Ref<T>) -> Of<K, T> {
        let mut positions = 0..;
        K::map(x, &mut |x: T| {
            self.scaled::<K, T>(positions.next().unwrap_or_default(), x)
        })
    }
}

impl<T: Real, X: Differentiable<Scalar = T, Form: Numeric>> Rule1<X> for Dropout {
    type Output = Tangent<X>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: X) {}
        linear: |x| self.value::<X::Form, T>(x),
        pull: |dy, dx| dx.add_value(self.value::<X::Form, T>(engine::borrow::<X::Form, T>(dy))),
    }
}
