//! Constraints that tie the elements of a vector together.

use chainrules_broadcast::engine::Operands;
use chainrules_core::engine::{assembled, pool};
use chainrules_core::toolkit::len_of;
use chainrules_core::*;
use chainrules_linalg::norm;
use ndarray::{Array1, Ix1};

use super::sized;
use crate::requirement::{is_negligible, is_one, is_simplex};

sized! {
    /// Increasing vectors of this length: x₀ = u₀, and xₖ = xₖ₋₁ + exp uₖ.
    Ordered(k): k => Vector [k];
    const IS_ORDERING = true;
    forward |u| { climb::<S>(u, 1) }
    inside |x| x.iter().is_sorted() && x.iter().all(|x| x.is_finite());
    backward |x| { steps::<S>(x, 1) }

    /// Increasing vectors of positive numbers: x₀ = exp u₀, and xₖ = xₖ₋₁ + exp uₖ.
    PositiveOrdered(k): k => Vector [k];
    const IS_ORDERING = true;
    forward |u| { climb::<S>(u, 0) }
    inside |x| x.iter().is_sorted() && x.iter().all(|x| (0.0..f64::INFINITY).contains(x));
    backward |x| { steps::<S>(x, 0) }

    /// Vectors of this length that sum to 0, from one coordinate fewer. The map is an isometry, so its
    /// log-Jacobian is 0. It panics if the length is 0.
    SumToZero(k): one_fewer("SumToZero", k) => Vector [k];
    forward |u| { (assembled::<Vector, S>(spread::<S>(u)), S::zero()) }
    inside |x| is_negligible(x.sum(), x.abs().sum().max(1.0));
    backward |x| { assembled::<Vector, S>(gather(&S::unpack::<Vector>(x))) }

    /// Probability vectors of this length, from one coordinate fewer: the softmax of [`SumToZero`]. It panics
    /// if the length is 0.
    Simplex(k): one_fewer("Simplex", k) => Vector [k];
    forward |u| {
        let mut weights = spread::<S>(u);
        let top = weights.fold(S::neg_infinity(), |top, &z| top.max(ignore_derivatives(z)));
        weights.mapv_inplace(|z| (z - top).exp());
        let (total, k) = (weights.iter().copied().sum::<S>(), S::from_constant(k as f64));
        // Σ ln x is −k ln Σ exp z, since z sums to 0.
        (assembled::<Vector, S>(weights.mapv_into(|weight| weight / total)), k.sqrt().ln() - k * (top + total.ln()))
    }
    inside |x| is_simplex(&x) && x.iter().all(|&x| x > 0.0);
    backward |x| { assembled::<Vector, S>(gather(&S::unpack::<Vector>(x).mapv(S::ln))) }

    /// Probability vectors of this length K, from one coordinate fewer: element k takes the share
    /// logistic(uₖ − ln(K − 1 − k)) of what is left, so u = 0 gives the centre. It panics if the length is 0.
    StickBreaking(k): one_fewer("StickBreaking", k) => Vector [k];
    forward |u| {
        let (mut x, mut ln_left, mut log_jacobian) = (Array1::zeros(k), S::zero(), S::zero());
        for (i, u) in S::unpack::<Vector>(u).into_iter().enumerate() {
            let logit = u - S::from_constant(((k - 1 - i) as f64).ln());
            let (ln_piece, ln_rest) = (ln_left - (-logit).softplus(), -logit.softplus());
            x[i] = ln_piece.exp();
            log_jacobian += ln_piece + ln_rest;
            ln_left += ln_rest;
        }
        x[k - 1] = ln_left.exp();
        (assembled::<Vector, S>(x), log_jacobian)
    }
    inside |x| is_simplex(&x) && x.iter().all(|&x| x > 0.0);
    backward |x| {
        let (rest, x) = (S::unpack::<Vector>(crate::rev_cumsum(ByRef(&x))), S::unpack::<Vector>(x));
        assembled::<Vector, S>(Array1::from_shape_fn(k - 1, |i| (x[i] * S::from_constant((k - 1 - i) as f64)).ln() - rest[i + 1].ln()))
    }

    /// Vectors of this many elements whose length is 1: u/‖u‖. Since every ray has one image, −‖u‖²/2 stands in for the
    /// log-Jacobian. That keeps ‖u‖ near √k, and gives all directions the same density. At u = 0 the vector is NaN. It
    /// panics if k is 0.
    UnitVector(k): one_fewer("UnitVector", k) + 1 => Vector [k];
    const IS_ONE_TO_ONE = false;
    forward |u| {
        let length = norm(ByRef(&u));
        ((&u, &length).broadcast_as::<Vector, S, _>(|(u, length)| u / length), length * length * S::from_constant(-0.5))
    }
    inside |x| is_one(x.dot(&x));
    backward |x| { x }
}

#[track_caller]
fn one_fewer(constraint: &str, len: usize) -> usize {
    assert!(len > 0, "{constraint}: the length must be at least 1");
    len - 1
}

/// The running sums of exp u, in which the first `free` coordinates stand for themselves, and the log-Jacobian.
fn climb<S: Real>(u: At<Vector, S>, free: usize) -> (At<Vector, S>, S) {
    let (mut x, mut height, mut log_jacobian) = (S::unpack::<Vector>(u), S::zero(), S::zero());
    for (i, x) in x.iter_mut().enumerate() {
        height += if i < free { *x } else { x.exp() };
        log_jacobian += if i < free { S::zero() } else { *x };
        *x = height;
    }
    (assembled::<Vector, S>(x), log_jacobian)
}

/// The inverse of [`climb`].
fn steps<S: Real>(x: At<Vector, S>, free: usize) -> At<Vector, S> {
    let x = S::unpack::<Vector>(x);
    let step = |i: usize| if i == 0 { x[0] } else { x[i] - x[i - 1] };
    assembled::<Vector, S>(Array1::from_shape_fn(x.len(), |i| {
        if i < free { step(i) } else { step(i).ln() }
    }))
}

/// The length of the vector (1, …, 1, −n) with n ones. These vectors are a basis of those that sum to 0.
fn helmert_norm<S: Real>(n: usize) -> S {
    S::from_constant((n as f64 * (n + 1) as f64).sqrt())
}

/// The vector that has the coordinates `u` in that basis.
fn spread<S: Real>(u: At<Vector, S>) -> Array1<S> {
    let (mut z, mut later) = (pool::blank(Ix1(len_of(&u) + 1)), S::zero());
    for n in (1..z.len()).rev() {
        let w = S::element(&u, Ix1(n - 1)) / helmert_norm::<S>(n);
        z[n] = later - w * S::from_constant(n as f64);
        later += w;
    }
    z[0] = later;
    z
}

/// The inverse of [`spread`], which ignores the mean of `z`.
fn gather<S: Real>(z: &Array1<S>) -> Array1<S> {
    let mut earlier = S::zero();
    Array1::from_iter((1..z.len()).map(|n| {
        earlier += z[n - 1];
        (earlier - z[n] * S::from_constant(n as f64)) / helmert_norm::<S>(n)
    }))
}
