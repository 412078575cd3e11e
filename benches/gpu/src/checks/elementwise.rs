//! Operators, functions, formulas and densities.

use autodiff::broadcast::unbroadcast;
use autodiff::prelude::*;
use rand::{SeedableRng, rngs::SmallRng};

use super::compare::agree;
use crate::{fused, uniform};

/// None is a multiple of a block, and the last takes the emulator's grid more than one pass.
const LENGTHS: [usize; 4] = [0, 1, 257, 5003];

/// Operators between arrays that broadcast, and scalars.
pub fn arithmetic(device: &Device) {
    for len in LENGTHS {
        let (a, b, s) = (uniform(len, 1), uniform(len, 2) + 2.0, 0.7_f64);
        agree!(device, (a, b, s): (a + b) * s - a / b, -a * b + s / b - 3.0);
    }
    for (blocks, rows, columns) in [(2, 37, 19), (1, 1, 300), (3, 0, 4)] {
        let (a, b, c) = (
            uniform((blocks, 1, columns), 1),
            uniform((rows, 1), 2),
            uniform(columns, 3),
        );
        agree!(device, (a, b, c): a * b - c);
    }
}

/// Each function of one argument that has a device rule.
pub fn functions_of_one(device: &Device) {
    macro_rules! each {
        ($x:expr; $($function:ident)*) => {
            let x = $x;
            agree!(device, (x): $(x.$function()),*);
        };
    }
    each!(uniform(259, 1) * 4.0; abs signum floor ceil round trunc fract cbrt exp exp2 exp_m1 sin cos atan
        sinh cosh tanh asinh logistic softplus erf erfc);
    each!(uniform(259, 2) * 0.9; tan asin acos atanh ln_1p);
    each!(uniform(259, 3) * 9.0 + 10.1; recip sqrt ln log2 log10 acosh ln_gamma);
    each!(uniform(259, 4) * 0.4 - 2.5; ln_gamma);
    let x = uniform(259, 5) - 2.0;
    agree!(device, (x): x.powi(0), x.powi(5), x.powi(-2));
}

/// Each function of two arguments that has a device rule.
pub fn functions_of_two(device: &Device) {
    let (a, b) = (uniform(259, 1) + 1.5, uniform(259, 2) * 3.0);
    agree!(device, (a, b): a.powf(b), a.atan2(b), a.hypot(b), a.max(b), a.min(b), a.copysign(b), b.xlogy(a),
        a.strong_mul(b));
}

/// Fused closures, their sums and tuples, and `unbroadcast`.
pub fn formulas(device: &Device) {
    for len in LENGTHS {
        let (a, b, s) = (uniform((len, 3), 1), uniform(3, 2), -0.3_f64);
        agree!(device, (a, b): fused!(a, b), unbroadcast(b, a));
        agree!(device, (a, b, s):
            broadcast((a, b, s), |(a, b, s)| a.gt(b).select(a * s, (b - s).exp())),
            broadcast_sum((a, b, s), |(a, b, s)| (a - s).powi(2) * b),
            {
                let (sum, product) = unzip_broadcast((a, b, s), |(a, b, s)| (a + b + s, a * b));
                sum * product
            },
            unzip_broadcast((a, b, s), |(a, b, s)| (a.ln(), a * b * s)).1,
        );
    }
}

/// An untaken side, or a zero cotangent, hides an infinite or undefined slope.
pub fn zeros_win(device: &Device) {
    let x = array![-1.0_f64, 0.0, 4.0];
    agree!(device, (x):
        broadcast((x,), |(x,)| x.gt(0.0).select(x.sqrt(), x)),
        x.sqrt().slice(s![2..]),
    );
    let x = to_device(&x, device).unwrap();
    let dx = gradient(
        |x| broadcast_sum((x,), |(x,)| x.gt(0.0).select(x.sqrt(), x)),
        &x,
    );
    assert_eq!(dx.to_host(), array![1.0, 1.0, 0.25]);
}

/// One generator gives one mask, on the host and on the device.
pub fn dropped(device: &Device) {
    for (len, p) in [(0, 0.5), (301, 0.0), (301, 0.3), (301, 1.0)] {
        let x = uniform((len, 7), 1);
        agree!(device, (x): dropout(x, p, &mut SmallRng::seed_from_u64(3)).unwrap());
    }
}

/// The three likelihoods, summed and not.
pub fn densities(device: &Device) {
    for len in LENGTHS {
        let (mu, sigma, y, s) = (
            uniform(len, 1),
            uniform(len, 2) + 1.5,
            uniform(len, 3),
            0.8_f64,
        );
        agree!(device, (mu, sigma, y): Normal::new(mu, sigma).unwrap().logpdf(y));
        agree!(device, (mu, s, y): Normal::new(mu, s).unwrap().loglikelihood(y));
        // The floor makes data of an input, as its slope is 0.
        let (eta, y) = (uniform(len, 4) * 5.0, uniform(len, 5) + 1.0);
        agree!(device, (eta, y):
            BernoulliLogit::new(eta).unwrap().logpdf(y.floor()),
            BernoulliLogit::new(eta).unwrap().loglikelihood(y.floor()),
            PoissonLog::new(eta).unwrap().logpdf((y * 8.0).floor()),
            PoissonLog::new(eta).unwrap().loglikelihood((y * 8.0).floor()),
        );
    }
}
