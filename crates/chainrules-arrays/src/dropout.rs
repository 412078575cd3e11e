//! Dropout.

use chainrules_core::engine::elements::{Elements, write_elements};
use chainrules_core::engine::len_of;
use chainrules_core::*;
use rand::{Rng, RngExt};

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
pub fn dropout<A: Argument<Form: Numeric>>(
    x: A,
    p: f64,
    rng: &mut (impl Rng + ?Sized),
) -> Result<At<A::Form, A::Scalar>, Error> {
    let rule = Dropout::new(len_of(&x) / <A::Form as Numeric>::Domain::WIDTH, p, rng)?;
    Ok(apply(rule, (x,)))
}

/// The rule of [`dropout`], with its mask drawn.
#[derive(Clone, Debug)]
pub struct Dropout {
    kept: Vec<bool>,
    scale: f64,
}

impl Dropout {
    /// Draws the mask for `count` numbers.
    ///
    /// # Errors
    /// If `p` is not between 0 and 1.
    pub fn new(count: usize, p: f64, rng: &mut (impl Rng + ?Sized)) -> Result<Self, Error> {
        if !(0.0..=1.0).contains(&p) {
            return Err(Error::InvalidParameter {
                function: "dropout",
                parameter: "p",
                value: p,
                requirement: "between 0 and 1",
            });
        }
        Ok(Self {
            kept: (0..count).map(|_| rng.random::<f64>() >= p).collect(),
            scale: 1.0 / (1.0 - p),
        })
    }

    #[track_caller]
    fn check<K: Numeric, T: Real>(&self, x: &K::Ref<T>) {
        if K::len::<T>(x) != self.kept.len() * K::Domain::WIDTH {
            panic!(
                "{}",
                Error::shape_mismatch("dropout", K::shape::<T>(x), &[self.kept.len()][..])
            );
        }
    }

    /// The scalar `x` at `position`.
    fn scaled<K: Numeric, T: Real>(&self, position: usize, x: T) -> T {
        if self.kept[position / K::Domain::WIDTH] {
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

    fn rrule(self, x: Input<X>) -> Result<(Tangent<X>, impl Pullback1<Tangent<X>, X>), Infallible> {
        self.check::<X::Form, T>(&x);
        Ok((
            self.value::<X::Form, T>(&x),
            move |dy: &Tangent<X>, dx: Sink<X>| {
                write_elements(dx, |dx, add| {
                    for (position, (dx, &dy)) in dx
                        .iter_mut()
                        .zip(&*Elements::<T>::of::<X::Form>(dy))
                        .enumerate()
                    {
                        *dx = self.scaled::<X::Form, T>(position, dy)
                            + if add { *dx } else { T::zero() };
                    }
                });
            },
        ))
    }

    fn frule(
        self,
        x: Input<X>,
    ) -> Result<(Tangent<X>, impl Pushforward1<Tangent<X>, X>), Infallible> {
        self.check::<X::Form, T>(&x);
        linear(x, move |x| self.value::<X::Form, T>(x))
    }
}
