//! The support of a measure, in the terms in which a constraint is chosen for it.

/// Where an array of variates lies. `S` is the scalar of the bounds, which may depend on parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum Region<S> {
    /// Each element is between a lower and an upper bound, which may be infinite. The pairs repeat along the array.
    Bounded(Vec<(S, S)>),
    /// Probability vectors of this length.
    Simplex(usize),
    /// Positive definite matrices of this order.
    Covariance(usize),
    /// Correlation matrices of this order.
    Correlation(usize),
    /// Their Cholesky factors.
    CorrelationCholesky(usize),
    /// Whole numbers.
    Discrete,
    /// None of these.
    Other,
}

impl<S: chainrules_core::Real> Region<S> {
    /// Any real numbers.
    pub fn reals() -> Self {
        Self::Bounded(vec![(S::neg_infinity(), S::infinity())])
    }

    /// The region of variates of `len` elements that follow one another, each from its own region.
    pub(crate) fn join(len: usize, parts: impl Iterator<Item = Self>) -> Self {
        let in_full = |part| match part {
            Self::Bounded(pairs) => Self::Bounded(pairs.into_iter().cycle().take(len).collect()),
            part => part,
        };
        let joined = parts.map(in_full).reduce(|a, b| match (a, b) {
            (Self::Bounded(mut a), Self::Bounded(b)) => {
                a.extend(b);
                Self::Bounded(a)
            }
            (a, b) if a == b => a,
            _ => Self::Other,
        });
        joined.unwrap_or_else(Self::reals)
    }
}
