//! A third party's rules, in a crate that depends on the core alone.

use chainrules_core::ndarray::{Array1, ArrayRef1, Ix1};
use chainrules_core::toolkit::{blank, elements, elements_mut, write_elements};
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

/// The rule of [`neighbour_products`].
#[derive(Clone, Copy, Debug)]
pub struct NeighbourProducts;

impl<T: Real> Rule1<Array1<T>> for NeighbourProducts {
    type Output = Array1<T>;
    type Error = Infallible;

    both_modes! {
        fn(self, x: Array1<T>) {}
        value: pairs(&x, &x),
        push: |dx| pairs(dx, &x) + pairs(&x, dx),
        keep: { let x = x.keep(); },
        pull: |dy, dx| write_elements(dx, |dx, add| {
            if !add {
                dx.fill(T::zero());
            }
            for (i, &dy) in dy.iter().enumerate() {
                dx[i] += dy * x[i + 1];
                dx[i + 1] += dy * x[i];
            }
        }),
    }

    fn replay(&self) -> Option<Replay<(Array1<T>,)>> {
        Some(Replay::new(*self))
    }
}

/// aᵢ bᵢ₊₁.
fn pairs<T: Real>(a: &ArrayRef1<T>, b: &ArrayRef1<T>) -> Array1<T> {
    let (a, b) = (elements(a), elements(b));
    let mut y = blank(Ix1(a.len().saturating_sub(1)));
    for (i, y) in elements_mut(&mut y).iter_mut().enumerate() {
        *y = a[i] * b[i + 1];
    }
    y
}

/// xᵢ xᵢ₊₁ for each i.
pub fn neighbour_products<X: Argument<Form = Vector>>(x: X) -> At<Vector, X::Scalar> {
    apply(NeighbourProducts, (x,))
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
