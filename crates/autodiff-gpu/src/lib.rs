//! Arrays on an NVIDIA GPU that differentiate like host arrays.
//!
//! It builds with no CUDA installed. At run time it loads the driver, and NVRTC and cuBLAS of CUDA 12 or 13. A program that uses
//! cudarc itself can turn off the default features, and choose the version and the way of linking there.
//!
//! ```
//! use autodiff_gpu::{Device, DeviceOps, to_device};
//! use autodiff_tape::gradient;
//! use ndarray::array;
//!
//! let Ok(gpu) = Device::new(0).inspect_err(|why| eprintln!("{why}")) else { return Ok(()) };
//! let x = to_device(&array![[1.0_f32, 2.0], [3.0, 4.0]], &gpu)?;
//! let w = to_device(&array![1.0_f32, -1.0], &gpu)?;
//! let dw = gradient(|w| x.matmul(w).powi(2).sum(), &w);
//! assert_eq!(dw.to_host(), array![-8.0, -12.0]);
//! # Ok::<(), chainrules_core::Error>(())
//! ```
//!
//! A [`DeviceArray`] takes part in operators and elementwise methods, in `broadcast`, `broadcast_sum`,
//! `unzip_broadcast`, `unbroadcast`, `cat` and its relatives and `dropout`, and in the densities `Normal`,
//! `BernoulliLogit` and `PoissonLog`. [`DeviceOps`] has its other methods. Scalars stay on the host.
//!
//! Work is queued on one stream. The host waits only to read a scalar: the result of a reduction, the
//! cotangents of an operation's scalar arguments, or the check of a distribution's parameter.
//!
//! Nothing falls back to the host. What has no device rule does not compile: other functions, dual numbers,
//! second derivatives, and a host array beside a device array. Some of those errors come from `cargo build`
//! but not from `cargo check`.
//!
//! ```compile_fail
//! # use autodiff_gpu::*; use autodiff_tape::*; use ndarray::array;
//! # let (gpu, host) = (Device::new(0).unwrap(), array![1.0_f64]);
//! # let x = to_device(&host, &gpu).unwrap();
//! gradient(|x| x.gamma_p(1.0).sum(), &x);
//! ```
//!
//! ```compile_fail
//! # use autodiff_gpu::*; use autodiff_tape::*; use ndarray::array;
//! # let (gpu, host) = (Device::new(0).unwrap(), array![1.0_f64]);
//! # let x = to_device(&host, &gpu).unwrap();
//! hessian(|x| to_device(x, &gpu).unwrap().sum(), &host);
//! ```
//!
//! ```compile_fail
//! # use autodiff_gpu::*; use autodiff_tape::*; use ndarray::array;
//! # let (gpu, host) = (Device::new(0).unwrap(), array![1.0_f64]);
//! # let x = to_device(&host, &gpu).unwrap();
//! gradient(|x| (x * &host).sum(), &x);
//! ```
//!
//! Each compiles once the copy is written out.
//!
//! ```no_run
//! # use autodiff_gpu::*; use autodiff_tape::*; use ndarray::array;
//! # let (gpu, host) = (Device::new(0).unwrap(), array![1.0_f64]);
//! # let x = to_device(&host, &gpu).unwrap();
//! gradient(|x| x.to_host().gamma_p(1.0).sum(), &x);
//! hessian(|x| x.sum(), &x.to_host());
//! gradient(|x| (x * to_device(&host, &gpu).unwrap()).sum(), &x);
//! ```
//!
//! # Panics
//!
//! An operation that returns no `Result` panics with the text of a [`DeviceError`]: if the device is out of
//! memory, or its operands are on different devices.

mod array;
mod cuda;
mod device;
mod kernels;
mod methods;
mod nvrtc;
mod raw;
mod rules;

pub use array::{DeviceArray, DeviceReals, OnDevice};
pub use device::{Device, DeviceError};
pub use kernels::gather::DeviceIndices;
pub use methods::DeviceOps;
pub use rules::transfer::to_device;

/// What the tests build their stand-in for a device on. None of it is a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::device::{Address, Driver, Function, Gemm, GemmOperand, Limits, THREADS};
    pub use crate::nvrtc::compile;
}
