//! Writing rules, and calling them with or without an engine.

pub(crate) mod apply;
pub(crate) mod argument;
mod both_modes;
pub(crate) mod bundle;
pub(crate) mod config;
pub(crate) mod convert;
pub(crate) mod custom;
pub(crate) mod direct;
pub(crate) mod input;
pub(crate) mod reading;
pub(crate) mod sink;
pub(crate) mod traits;

use num_traits::{One, Zero};

use crate::{Differentiable, Tangent, tangent};

pub(crate) mod sealed {
    pub trait Tuple {}

    macro_rules! tuple {
        ($_Rule:ident $_Pullback:ident $_Pushforward:ident: $($A:ident $_A2:ident $_a:ident $_da:ident $_i:tt),*) => {
            impl<$($A),*> Tuple for ($($A,)*) {}
        };
    }
    crate::__for_each_arity!(tuple);
}

/// The tangent in the shape of `like` that is 1 in scalar `index` and 0 elsewhere.
pub fn unit<V: Differentiable>(like: &V, index: usize) -> Tangent<V> {
    let mut position = 0..;
    tangent::map(like, |_| {
        if position.next() == Some(index) {
            V::Scalar::one()
        } else {
            V::Scalar::zero()
        }
    })
}

/// The tangent whose inner product with each unit tangent is `functional` of that unit. This turns
/// a pullback into a pushforward and back, at one call per scalar of `like`.
pub(crate) fn transpose<V: Differentiable>(
    like: &V,
    mut functional: impl FnMut(&Tangent<V>) -> V::Scalar,
) -> Tangent<V> {
    let components: Vec<_> = (0..tangent::len(like))
        .map(|i| functional(&unit(like, i)))
        .collect();
    tangent::unflatten(like, &components)
}
