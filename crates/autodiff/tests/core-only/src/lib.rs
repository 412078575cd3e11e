//! A third party's rules, in a crate that depends on the core alone.

use chainrules_core::ndarray::Array1;
use chainrules_core::*;

/// The rule of [`energy`].
#[derive(Clone, Copy, Debug)]
pub struct Energy;

impl<T: Real> Rule2<T, Array1<T>> for Energy {
    type Output = T;
    type Error = Infallible;

    fn rrule(
        self,
        k: Input<T>,
        x: Input<Array1<T>>,
    ) -> Result<(T, impl Pullback2<T, T, Array1<T>>), Infallible> {
        let (k, squares, x) = (*k, x.powi(2).sum(), x.keep());
        Ok((
            k * squares,
            move |&dy: &T, dk: Sink<T>, dx: Sink<Array1<T>>| {
                dk.add(dy * squares);
                dx.add(Thunk(|| x.mapv(|x| dy * k * (x + x))));
            },
        ))
    }
}

/// k Σ xᵢ².
pub fn energy<K, X>(k: K, x: X) -> <(K, X) as Apply<Energy>>::Output
where
    (K, X): Apply<Energy, Error = Infallible>,
{
    apply(Energy, (k, x))
}

scalar_rule! {
    /// x eˣ.
    pub fn x_exp(x) -> y as XExp { value: x * x.exp(), partials: [y + x.exp()] }
}

/// A spring's stiffness and displacement.
#[derive(Differentiable)]
pub struct Spring<T: Real> {
    /// The stiffness.
    pub k: T,
    /// The displacement.
    pub x: Array1<T>,
}
