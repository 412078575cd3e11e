//! Automatic differentiation for scientific and statistical computing, on ndarray.
//!
//! Write a log density or a loss in ordinary Rust, and ask for its gradient.
//!
//! ```
//! use autodiff::prelude::*;
//!
//! let (x, y) = (array![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]], array![1.0, 3.0, 5.0]);
//! let (loss, dw) = value_and_gradient(|w| (x.matmul(w) - &y).powi(2).sum(), &array![1.0, 1.0]);
//! assert_eq!((loss, dw), (5.0, array![-6.0, -10.0]));
//! ```
//!
//! This crate ties the engine to the crates that hold the rules. The [`prelude`] has what a model needs.
//!
//! | Feature | Default | Adds |
//! | --- | --- | --- |
//! | `linalg` | yes | the module `linalg`: matrix products, solves and factorisations |
//! | `measures` | yes | the module `measures`: measures, transports and constrained parameters |
//! | `distributions` | yes | the module `distributions`: densities, tails, quantiles and draws |
//! | `recursive-arrays` | yes | the module `recursive_arrays`: solutions and partitioned states |
//! | `compile` | no | the module `compile`: a model as a program, for many calls; it slows scalar operations a little |
//! | `nuts` | no | the module `fit`: models, the No-U-Turn sampler, diagnostics and export; `nuts` for a density written by hand |
//! | `plot` | no | `Fit::plot`: traces and histograms as an SVG |
//! | `ode` | no | the module `ode`: differential equations, solved and differentiated |
//! | `argmin` | no | the module `optimize`: `minimize`, and a function as a problem for argmin's solvers |
//! | `least-squares` | no | the module `least_squares`: nonlinear fits with standard errors; it turns on `compile` |
//! | `sparse` | no | `SparseMatrix` and `SparseNormal`, and with `compile` sparse Jacobians and Hessians |
//! | `fft` | no | the module `fft`: Fourier transforms |
//! | `nalgebra` | no | nalgebra's vectors and matrices as points, and dual numbers as its scalars; it turns on `more-traits` |
//! | `more-traits` | no | `Signed`, `Bounded` and `MulAdd` for tracked and dual numbers |
//! | `rayon` | no | `parallel_sum`: the terms of a likelihood on several threads |
//! | `find-nan` | no | `find_non_finite`: the line where a NaN arose; it slows every operation a little |
//! | `cuda` | no | the module `gpu`: arrays on an NVIDIA GPU |
//! | `cuda-any` | no | the same, with the version of CUDA and the way of linking that your own dependency on cudarc chooses |
//! | `mpi` | no | the module `mpi`: a sum over the processes of an MPI job; building it needs MPI and libclang |
//! | `serde` | no | storing recursive arrays and derived tangents |
//!
//! | To | See |
//! | --- | --- |
//! | take a derivative | [`gradient()`], [`gradient_into`], [`hessian()`], [`jacobian_forward`], [`pullback`] |
//! | compute with tracked values | [`Var`], [`arrays`], [`broadcast`](mod@broadcast) |
//! | differentiate an integral | [`quadrature`] |
//! | give a function a rule | [`chainrules`] |
//!
//! The crates whose types appear in this API are exported too, in the versions that fit: [`ndarray`], [`num_complex`],
//! [`num_traits`] and [`rand`].

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "distributions")]
#[doc(hidden)]
pub mod precompiled;

#[cfg(feature = "compile")]
pub use autodiff_compile as compile;
#[cfg(feature = "nuts")]
pub use autodiff_fit as fit;
#[cfg(feature = "least-squares")]
#[doc(no_inline)]
pub use autodiff_fit::least_squares;
#[cfg(feature = "nuts")]
#[doc(inline)]
pub use autodiff_fit::nuts;
#[cfg(feature = "cuda-any")]
pub use autodiff_gpu as gpu;
#[cfg(feature = "mpi")]
pub use autodiff_mpi as mpi;
#[cfg(feature = "ode")]
pub use autodiff_ode as ode;
pub use autodiff_tape::*;
#[cfg(feature = "nalgebra")]
#[doc(no_inline)]
pub use chainrules_core::nalgebra;
pub use chainrules_core::num_complex;
pub use chainrules_core::{Differentiable, Dual, Error, Real, Tangent};
#[cfg(feature = "fft")]
pub use chainrules_fft as fft;
#[cfg(feature = "linalg")]
pub use chainrules_linalg as linalg;
pub use chainrules_quadrature as quadrature;
#[cfg(feature = "distributions")]
pub use distributions;
#[cfg(feature = "measures")]
pub use measure_base as measures;
#[cfg(feature = "recursive-arrays")]
pub use recursive_arrays;
pub use {
    chainrules_arrays as arrays, chainrules_broadcast as broadcast, chainrules_core as chainrules,
    ndarray, num_traits, rand,
};

/// Minimising a differentiable function, by [`minimize`](optimize::minimize) or by any solver of argmin.
#[cfg(feature = "argmin")]
pub mod optimize {
    #[doc(no_inline)]
    pub use autodiff_fit::optimize::argmin;
    #[doc(inline)]
    pub use autodiff_fit::optimize::{Minimum, NotConverged, Objective, minimize, minimize_within};
}

/// What a model needs, with the array types of ndarray.
pub mod prelude {
    #[cfg(feature = "compile")]
    #[doc(no_inline)]
    pub use autodiff_compile::{Compiled, CompiledVector};
    #[cfg(all(feature = "compile", feature = "sparse"))]
    #[doc(no_inline)]
    pub use autodiff_compile::{SparseHessian, SparseJacobian};
    #[cfg(feature = "least-squares")]
    #[doc(no_inline)]
    pub use autodiff_fit::least_squares::{LeastSquares, least_squares};
    #[cfg(feature = "cuda-any")]
    #[doc(no_inline)]
    pub use autodiff_gpu::{Device, DeviceArray, DeviceIndices, DeviceOps, to_device};
    #[cfg(feature = "ode")]
    #[doc(no_inline)]
    pub use autodiff_ode::Ode;
    #[cfg(feature = "find-nan")]
    #[doc(no_inline)]
    pub use autodiff_tape::find_non_finite;
    #[doc(no_inline)]
    pub use autodiff_tape::{
        Var, check_gradient, checkpointed, checkpointed_loop, derivative, evaluate, gradient,
        gradient_into, gradient_with_aux, hessian, hessian_diagonal, hvp, jacobian_by_columns,
        jacobian_forward, jacobian_reverse, jvp, pullback, pushforward, scan_arrays,
        try_check_gradient, try_derivative, try_evaluate, try_gradient, try_gradient_into,
        try_gradient_with_aux, try_hessian, try_hessian_diagonal, try_hvp, try_jacobian_by_columns,
        try_jacobian_forward, try_jacobian_reverse, try_jvp, try_pullback, try_pushforward,
        try_value_and_gradient, try_value_and_jacobian, try_value_gradient_hessian,
        try_value_gradient_hvp, value_and_gradient, value_and_jacobian, value_gradient_hessian,
        value_gradient_hvp,
    };
    #[cfg(feature = "rayon")]
    #[doc(no_inline)]
    pub use autodiff_tape::{parallel_sum, try_parallel_sum};
    #[doc(no_inline)]
    pub use chainrules_arrays::{cat, dropout, fill, from_diag, hcat, scan, stack, vcat};
    #[doc(no_inline)]
    pub use chainrules_broadcast::complex::complex;
    #[doc(no_inline)]
    pub use chainrules_broadcast::{
        broadcast, broadcast_dual, broadcast_scan, broadcast_sum, broadcast_tracked, if_else,
        is_less, is_less_or_equal, unzip, unzip_broadcast, unzip_map,
    };
    #[doc(no_inline)]
    pub use chainrules_core::num_complex::Complex;
    #[doc(no_inline)]
    pub use chainrules_core::{
        Differentiable, Dual, Error, Real, Tangent, bundle, custom_gradient, frule, hook,
        ignore_derivatives, rrule,
    };
    #[cfg(feature = "sparse")]
    #[doc(no_inline)]
    pub use chainrules_linalg::SparseMatrix;
    #[cfg(feature = "linalg")]
    #[doc(no_inline)]
    pub use chainrules_linalg::{
        Diagonal, LowerTriangular, Matmul, Symmetric, UpperTriangular, cholesky, cholesky_solve,
        det, dot, implicit_fixed_point, implicit_root, inv, logabsdet, outer, solve, trace,
    };
    #[cfg(feature = "distributions")]
    #[doc(no_inline)]
    pub use distributions::*;
    #[cfg(feature = "measures")]
    #[doc(no_inline)]
    pub use measure_base::{
        Measure, RevCumsum, Transform, Transportable, Unconstrained, report, report_with,
        rev_cumsum, transport_to,
    };
    #[doc(no_inline)]
    pub use ndarray::{ArcArray1, ArcArray2, prelude::*};
    #[doc(no_inline)]
    pub use num_traits::{self, Float, One, Zero};
    #[cfg(feature = "recursive-arrays")]
    #[doc(no_inline)]
    pub use recursive_arrays::{
        ArrayPartition, DiffEqArray, Indexed, Partitioned, Timed, VectorOfArray, array_partition,
        diff_eq_array, vector_of_array,
    };

    #[cfg(feature = "nuts")]
    #[doc(no_inline)]
    pub use crate::nuts::Nuts;
}
