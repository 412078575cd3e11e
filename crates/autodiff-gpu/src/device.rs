//! A device, its errors, and what this crate asks of its driver.

#![allow(unsafe_code, reason = "this is the boundary to the device")]

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use chainrules_core::Error;

use crate::cuda::Cuda;

/// Why a device could not do something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The NVIDIA driver is not installed.
    #[error("there is no NVIDIA driver: its library libcuda was not found")]
    NoDriver,

    /// A part of the CUDA toolkit is not installed.
    #[error(
        "{library} of CUDA 12 or 13 was not found: install it, and put its folder on the library path"
    )]
    MissingLibrary {
        /// NVRTC or cuBLAS.
        library: &'static str,
    },

    /// The driver has no device of that number.
    #[error("there is no GPU {ordinal}: the driver has {count}")]
    NoSuchDevice {
        /// The number that was asked for.
        ordinal: usize,
        /// How many devices there are.
        count: usize,
    },

    /// An allocation failed.
    #[error("the GPU is out of memory: {bytes} bytes could not be allocated")]
    OutOfMemory {
        /// Its size.
        bytes: usize,
    },

    /// The operands of one operation belong to different [`Device`]s.
    #[error("the operands are on different devices, {0} and {1}: clone one `Device` to share it")]
    MixedDevices(String, String),

    /// Anything else that CUDA reports.
    #[error("CUDA failed: {0}")]
    Cuda(String),

    /// A part of the CUDA toolkit is installed, but its version does not suit the driver or the GPU.
    #[error("{problem}: install {remedy}")]
    UnsuitableLibrary {
        /// What failed.
        problem: String,
        /// What to install.
        remedy: &'static str,
    },
}

impl From<DeviceError> for Error {
    fn from(error: DeviceError) -> Self {
        Self::other(error)
    }
}

/// The result of an operation that cannot return an error.
#[track_caller]
pub(crate) fn or_panic<R>(result: Result<R, DeviceError>) -> R {
    match result {
        Ok(result) => result,
        Err(error) => panic!("{error}"),
    }
}

/// The threads in every block.
pub const THREADS: usize = 256;

/// A place in a device's memory.
pub type Address = u64;

/// A driver's handle on a compiled kernel.
pub type Function = usize;

/// What kernels are planned for.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most blocks in a launch. Kernels loop over whatever is left.
    pub blocks: usize,
    /// Counts below this are indexed in 32 bits, where division is far faster.
    pub narrow: usize,
}

/// A factor of a [`Gemm`].
#[derive(Clone, Copy, Debug)]
pub struct GemmOperand {
    /// Its first element.
    pub address: Address,
    /// The distance between its columns, as it is stored.
    pub leading: usize,
    /// Whether its transpose is meant.
    pub transposed: bool,
}

/// C = A B as BLAS has it: by columns, with C of m × n and packed, and an inner length k. None is 0.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are those of BLAS")]
pub struct Gemm {
    pub is_double: bool,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: GemmOperand,
    pub b: GemmOperand,
    pub c: Address,
}

/// One stream of one device. Calls take effect in their order.
///
/// # Safety
/// For each unsafe method, the caller sees to it that all the memory that the call reaches is allocated, and
/// that nothing which it writes is shared with another array.
///
/// # Errors
/// A method that can fail passes on what the device reports.
#[allow(
    clippy::missing_errors_doc,
    clippy::missing_safety_doc,
    reason = "the trait's own covers them"
)]
pub trait Driver: Send + Sync {
    /// The device, as messages name it.
    fn name(&self) -> String;
    /// See [`Limits`].
    fn limits(&self) -> Limits;
    /// At least one byte, with arbitrary contents.
    fn allocate(&self, bytes: usize) -> Result<Address, DeviceError>;
    /// The inverse of `allocate`.
    unsafe fn free(&self, address: Address);
    /// Copies from the host.
    unsafe fn upload(&self, target: Address, source: &[u8]) -> Result<(), DeviceError>;
    /// Copies to the host, and waits.
    unsafe fn download(&self, target: &mut [u8], source: Address) -> Result<(), DeviceError>;
    /// Copies within the device.
    unsafe fn copy(
        &self,
        target: Address,
        source: Address,
        bytes: usize,
    ) -> Result<(), DeviceError>;
    /// Compiles the kernel `run`, whose one parameter is a struct of 64-bit words.
    fn compile(&self, source: &str) -> Result<Function, DeviceError>;
    /// Queues a kernel with `blocks` blocks of [`THREADS`].
    unsafe fn launch(
        &self,
        function: Function,
        blocks: usize,
        words: &[u64],
    ) -> Result<(), DeviceError>;
    /// Queues a matrix product.
    unsafe fn multiply(&self, gemm: Gemm) -> Result<(), DeviceError>;
    /// Waits for all that is queued.
    fn synchronize(&self) -> Result<(), DeviceError>;
}

/// A GPU with a stream, a pool of memory and the kernels that were compiled for it. Clones share those.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    driver: Arc<dyn Driver>,
    kernels: Mutex<HashMap<String, Function>>,
}

impl Device {
    /// Opens the GPU of that number, from 0. Arrays meet only others of the same `Device` or its clones.
    ///
    /// # Errors
    /// If the driver, NVRTC, cuBLAS or the GPU is missing, or their versions do not suit each other. One kernel is compiled and loaded to
    /// find that out.
    pub fn new(ordinal: usize) -> Result<Self, DeviceError> {
        Ok(Self::with_driver(Arc::new(Cuda::new(ordinal)?)))
    }

    #[doc(hidden)]
    pub fn with_driver(driver: Arc<dyn Driver>) -> Self {
        Self(Arc::new(Shared {
            driver,
            kernels: Mutex::default(),
        }))
    }

    /// Waits for all the work that is queued, as a timing needs.
    ///
    /// # Errors
    /// If some of it failed.
    pub fn synchronize(&self) -> Result<(), DeviceError> {
        self.driver().synchronize()
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.0.driver
    }

    /// The kernel of this source, which is compiled on its first use.
    pub(crate) fn kernel(&self, source: &str) -> Result<Function, DeviceError> {
        let mut kernels = self
            .0
            .kernels
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(&function) = kernels.get(source) {
            return Ok(function);
        }
        let function = self
            .driver()
            .compile(&[include_str!("kernels/prelude.cu"), source].concat())?;
        kernels.insert(source.to_owned(), function);
        Ok(function)
    }

    #[track_caller]
    pub(crate) fn check_same(&self, other: &Self) {
        if self != other {
            or_panic(Err(DeviceError::MixedDevices(
                self.to_string(),
                other.to_string(),
            )))
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.driver().name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

/// Memory that goes back to the device's pool when it is dropped.
pub(crate) struct Allocation {
    device: Device,
    pub(crate) address: Address,
    bytes: usize,
}

impl Allocation {
    pub(crate) fn new(device: &Device, bytes: usize) -> Result<Self, DeviceError> {
        let address = if bytes == 0 {
            0
        } else {
            device.driver().allocate(bytes)?
        };
        Ok(Self {
            device: device.clone(),
            address,
            bytes,
        })
    }

    pub(crate) fn upload(device: &Device, source: &[u8]) -> Result<Self, DeviceError> {
        let allocation = Self::new(device, source.len())?;
        if !source.is_empty() {
            // SAFETY: The target is new, and as long as the source.
            unsafe { device.driver().upload(allocation.address, source)? };
        }
        Ok(allocation)
    }

    pub(crate) fn download(&self, target: &mut [u8]) -> Result<(), DeviceError> {
        assert_eq!(target.len(), self.bytes);
        if target.is_empty() {
            return Ok(());
        }
        // SAFETY: The source is as long as the target.
        unsafe { self.device.driver().download(target, self.address) }
    }

    pub(crate) fn duplicate(&self) -> Result<Self, DeviceError> {
        let (copy, driver) = (Self::new(&self.device, self.bytes)?, self.device.driver());
        if self.bytes > 0 {
            // SAFETY: The target is new, and as long as the source.
            unsafe { driver.copy(copy.address, self.address, self.bytes)? };
        }
        Ok(copy)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // SAFETY: This owns the memory, and work that is queued on it runs before the stream frees it.
            unsafe { self.device.driver().free(self.address) };
        }
    }
}
