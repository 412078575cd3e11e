//! The benchmark's three functions. Each is a macro, so that one body serves host and device arrays.

/// Σ a ln(1 + exp(ab)), in one fused pass.
#[macro_export]
macro_rules! fused {
    ($a:expr, $b:expr) => {
        broadcast_sum(($a, $b), |(a, b)| ((a * b).exp() + 1.0).ln() * a)
    };
}

/// The log likelihood of a logistic regression.
#[macro_export]
macro_rules! logistic_regression {
    ($beta:expr, $x:expr, $y:expr) => {
        BernoulliLogit::new($x.matmul($beta))
            .unwrap()
            .loglikelihood($y)
    };
}

/// The squared error of a network with two layers.
#[macro_export]
macro_rules! network {
    ($w1:expr, $b1:expr, $w2:expr, $b2:expr, $x:expr, $y:expr) => {{
        let hidden = broadcast(($x.matmul($w1), $b1), |(z, b)| (z + b).tanh());
        broadcast_sum((hidden.matmul($w2), $b2, $y), |(z, b, y)| {
            (z + b - y).powi(2)
        })
    }};
}
