//! Derivatives that use dual numbers.

use std::any::TypeId;
use std::cell::RefCell;

use chainrules_core::num_traits::{One, Zero};
use chainrules_core::{Differentiable, Dual, Error, Real, tangent};
use ndarray::Array2;

use crate::gradient::or_panic;
use crate::{Var, try_gradient};

/// The derivative of a function of one scalar, in forward mode.
///
/// Derivatives nest when the inner one is taken at a dual number, and outer values are lifted:
///
/// ```
/// use autodiff_tape::derivative;
/// use chainrules_core::Dual;
///
/// let inner = |x: Dual<f64>| derivative(|y| Dual::constant(x) * y, Dual::constant(1.0));
/// assert_eq!(derivative(|x| x * inner(x), 4.0), 8.0);
/// ```
///
/// # Panics
/// Inside another forward differentiation at the same scalar type, since the two could not tell their
/// perturbations apart.
#[track_caller]
pub fn derivative<T: Real>(f: impl FnOnce(Dual<T>) -> Dual<T>, x: T) -> T {
    let _perturbing = Perturbing::start::<T>();
    f(Dual::new(x, [T::one()])).tangents()[0]
}

/// The scalar at which a Hessian's function is recorded.
type Perturbed<X> = Dual<<X as Differentiable>::Scalar>;

/// The matrix of second derivatives of `f` at `x`, whose scalars are numbered in logical order.
///
/// It takes one gradient over dual numbers per scalar of `x`, so a function that `f` calls must be
/// generic over [`Real`].
///
/// ```
/// use ndarray::array;
///
/// let h = autodiff_tape::hessian(|x| x.at(0) * x.at(1).powi(2), &array![2.0, 3.0]);
/// assert_eq!(h, array![[0.0, 6.0], [6.0, 4.0]]);
/// ```
///
/// # Panics
/// As [`gradient`](crate::gradient) and [`derivative`] do.
#[track_caller]
pub fn hessian<X: Differentiable>(
    mut f: impl FnMut(Var<X::With<Perturbed<X>>>) -> Var<Perturbed<X>>,
    x: &X,
) -> Array2<X::Scalar> {
    or_panic(try_hessian(|x| Ok(f(x)), x))
}

/// [`hessian`] for a function that can fail.
///
/// # Errors
/// That of `f`, or [`Error::NotImplemented`].
#[track_caller]
pub fn try_hessian<X: Differentiable>(
    mut f: impl FnMut(Var<X::With<Perturbed<X>>>) -> Result<Var<Perturbed<X>>, Error>,
    x: &X,
) -> Result<Array2<X::Scalar>, Error> {
    let _perturbing = Perturbing::start::<X::Scalar>();
    let len = tangent::len(x);
    let mut hessian = Array2::zeros((len, len));
    for (i, mut row) in hessian.outer_iter_mut().enumerate() {
        let mut position = 0..;
        let mut direction = || {
            if position.next() == Some(i) {
                X::Scalar::one()
            } else {
                X::Scalar::zero()
            }
        };
        let perturbed = tangent::map(x, |x| Dual::new(x, [direction()]));
        let gradient = try_gradient(|x| f(x.retag()), &perturbed)?;
        row.iter_mut()
            .zip(tangent::flatten(&gradient))
            .for_each(|(h, dx)| *h = dx.tangents()[0]);
    }
    Ok(hessian)
}

thread_local! {
    static PERTURBED: RefCell<Vec<TypeId>> = const { RefCell::new(Vec::new()) };
}

/// Holds a scalar type for one forward differentiation, since dual numbers carry no tag.
struct Perturbing;

impl Perturbing {
    #[track_caller]
    fn start<T: Real>() -> Self {
        assert!(
            !PERTURBED.with_borrow(|types| types.contains(&TypeId::of::<T>())),
            "two nested forward differentiations have the same scalar type, and would confuse their perturbations: \
             take the inner one at a `Dual` point, and lift outer values with `Dual::constant`"
        );
        PERTURBED.with_borrow_mut(|types| types.push(TypeId::of::<T>()));
        Self
    }
}

impl Drop for Perturbing {
    fn drop(&mut self) {
        PERTURBED.with_borrow_mut(Vec::pop);
    }
}
