//! The driver of a real GPU, on cudarc.

#![allow(unsafe_code, reason = "this is the boundary to the device")]

use std::ffi::c_void;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::cublas::{self, CudaBlas};
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, DriverError, result, sys};
use cudarc::nvrtc::Ptx;

use crate::device::*;
use crate::nvrtc::Nvrtc;

pub(crate) struct Cuda {
    name: String,
    architecture: u32,
    nvrtc: &'static Nvrtc,
    multiprocessors: usize,
    stream: Arc<CudaStream>,
    /// A handle must not be used by two threads at once.
    blas: Mutex<CudaBlas>,
    /// Without one, memory is allocated at once, and freed after a wait for the stream.
    pool: Option<Pool>,
    /// Keeps each kernel's module loaded.
    functions: Mutex<Vec<CudaFunction>>,
}

/// The driver's stream-ordered pool, told to keep what is freed.
struct Pool(sys::CUmemoryPool);

// SAFETY: The driver's calls on a pool are thread-safe.
unsafe impl Send for Pool {}
// SAFETY: As above.
unsafe impl Sync for Pool {}

impl Pool {
    fn new(context: &CudaContext) -> Result<Self, DriverError> {
        // SAFETY: Zero is valid for each field, and the driver wants it in those that are reserved. The
        // attribute's value is a 64-bit integer.
        unsafe {
            let mut properties: sys::CUmemPoolProps = std::mem::zeroed();
            properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            // The location is its kind and then the device's number, which cudarc spells differently for each version of CUDA.
            let location = [
                sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32,
                context.ordinal() as i32,
            ];
            (&raw mut properties.location)
                .cast::<[i32; 2]>()
                .write(location);
            let (pool, mut everything) = (Self(result::mem_pool::create(&properties)?), u64::MAX);
            result::mem_pool::set_attribute(
                pool.0,
                sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                (&raw mut everything).cast(),
            )?;
            Ok(pool)
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: The pool is this one's own, and the driver waits for frees that are still queued.
        _ = unsafe { result::mem_pool::destroy(self.0) };
    }
}

fn failed(error: impl Debug) -> DeviceError {
    DeviceError::Cuda(format!("{error:?}"))
}

/// cudarc panics on a missing library, so that is looked for first.
#[cfg(feature = "load-cuda-13")]
macro_rules! is_present {
    ($library:path, $_first_call:expr) => {{
        use $library as library;
        // SAFETY: This only opens NVIDIA's library.
        unsafe { library::is_culib_present() }
    }};
}

/// cudarc can look for a library only if it loads them, and the program may have chosen to link them.
#[cfg(not(feature = "load-cuda-13"))]
macro_rules! is_present {
    ($_library:path, $first_call:expr) => {
        std::panic::catch_unwind(|| _ = $first_call).is_ok()
    };
}

fn load(context: &Arc<CudaContext>, code: Vec<u8>) -> Result<CudaFunction, DeviceError> {
    let module = context
        .load_module(Ptx::from_binary(code))
        .map_err(failed)?;
    module.load_function("run").map_err(failed)
}

fn blas(stream: &Arc<CudaStream>) -> Result<CudaBlas, DeviceError> {
    const MISSING: DeviceError = DeviceError::MissingLibrary { library: "cuBLAS" };
    if !is_present!(cublas::sys, CudaBlas::new(stream.clone())) {
        return Err(MISSING);
    }
    let blas = CudaBlas::new(stream.clone()).map_err(|error| DeviceError::UnsuitableLibrary {
        problem: format!("cuBLAS does not start ({error:?})"),
        remedy: "cuBLAS of the CUDA version that the driver and the GPU support, with no newer one on the library path",
    })?;
    let mut version = 0;
    // SAFETY: The handle is alive.
    unsafe { cublas::sys::cublasGetVersion_v2(*blas.handle(), &mut version) }
        .result()
        .map_err(failed)?;
    // Older ones have no 64-bit sizes.
    if version < 120_000 {
        Err(MISSING)
    } else {
        Ok(blas)
    }
}

impl Cuda {
    pub(crate) fn new(ordinal: usize) -> Result<Self, DeviceError> {
        if !is_present!(sys, result::init()) {
            return Err(DeviceError::NoDriver);
        }
        let count = match CudaContext::device_count() {
            Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => 0,
            Err(DriverError(sys::CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
                return Err(DeviceError::NoDriver);
            }
            count => count.map_err(failed)? as usize,
        };
        if ordinal >= count {
            return Err(DeviceError::NoSuchDevice { ordinal, count });
        }
        let context = CudaContext::new(ordinal).map_err(failed)?;
        let ((major, minor), mut version) = (context.compute_capability().map_err(failed)?, 0);
        // SAFETY: It only writes the number.
        unsafe { sys::cuDriverGetVersion(&mut version) }
            .result()
            .map_err(failed)?;
        let architecture = (10 * major + minor) as u32;
        let nvrtc = Nvrtc::suiting(architecture, version, |code| load(&context, code).map(drop))?;
        let stream = context.new_stream().map_err(failed)?;
        Ok(Self {
            name: format!("GPU {ordinal} ({})", context.name().map_err(failed)?),
            architecture,
            nvrtc,
            multiprocessors: context
                .attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
                .map_err(failed)? as usize,
            pool: context
                .has_async_alloc()
                .then(|| Pool::new(&context))
                .transpose()
                .map_err(failed)?,
            blas: blas(&stream)?.into(),
            stream,
            functions: Mutex::default(),
        })
    }

    /// Makes the context this thread's, and calls `f` with the stream.
    fn on_stream<R>(
        &self,
        f: impl FnOnce(sys::CUstream) -> Result<R, DriverError>,
    ) -> Result<R, DeviceError> {
        self.stream
            .context()
            .bind_to_thread()
            .and_then(|()| f(self.stream.cu_stream()))
            .map_err(failed)
    }
}

#[allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each passes on the contract of `Driver`, with a live stream"
)]
impl Driver for Cuda {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn limits(&self) -> Limits {
        Limits {
            blocks: 32 * self.multiprocessors,
            narrow: 1 << 31,
        }
    }

    fn allocate(&self, bytes: usize) -> Result<Address, DeviceError> {
        let allocated = self.on_stream(|stream| {
            let allocated = match &self.pool {
                Some(pool) => unsafe { result::mem_pool::alloc_async(pool.0, bytes, stream) },
                None => unsafe { result::malloc_sync(bytes) },
            };
            match allocated {
                Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                address => address.map(Some),
            }
        });
        allocated?.ok_or(DeviceError::OutOfMemory { bytes })
    }

    unsafe fn free(&self, address: Address) {
        // Only a broken context fails here, and the next call reports that.
        _ = self.on_stream(|stream| match self.pool {
            Some(_) => unsafe { result::free_async(address, stream) },
            None => self
                .stream
                .synchronize()
                .and_then(|()| unsafe { result::free_sync(address) }),
        });
    }

    unsafe fn upload(&self, target: Address, source: &[u8]) -> Result<(), DeviceError> {
        // The driver may read the source until the copy has run.
        self.on_stream(|stream| unsafe { result::memcpy_htod_async(target, source, stream) })?;
        self.synchronize()
    }

    unsafe fn download(&self, target: &mut [u8], source: Address) -> Result<(), DeviceError> {
        self.on_stream(|stream| unsafe { result::memcpy_dtoh_async(target, source, stream) })?;
        self.synchronize()
    }

    unsafe fn copy(
        &self,
        target: Address,
        source: Address,
        bytes: usize,
    ) -> Result<(), DeviceError> {
        self.on_stream(|stream| unsafe { result::memcpy_dtod_async(target, source, bytes, stream) })
    }

    fn compile(&self, source: &str) -> Result<Function, DeviceError> {
        let function = load(
            self.stream.context(),
            self.nvrtc.compile(source, self.architecture)?,
        )?;
        let handle = function.cu_function().expose_provenance();
        self.functions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(function);
        Ok(handle)
    }

    unsafe fn launch(
        &self,
        function: Function,
        blocks: usize,
        words: &[u64],
    ) -> Result<(), DeviceError> {
        let (function, mut parameters) = (
            std::ptr::with_exposed_provenance_mut(function),
            [words.as_ptr() as *mut c_void],
        );
        self.on_stream(|stream| unsafe {
            result::launch_kernel(
                function,
                (blocks as u32, 1, 1),
                (THREADS as u32, 1, 1),
                0,
                stream,
                &mut parameters,
            )
        })
    }

    unsafe fn multiply(
        &self,
        Gemm {
            is_double,
            m,
            n,
            k,
            a,
            b,
            c,
        }: Gemm,
    ) -> Result<(), DeviceError> {
        use cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
        let blas = self.blas.lock().unwrap_or_else(PoisonError::into_inner);
        let [op_a, op_b] = [a, b].map(|factor| {
            if factor.transposed {
                CUBLAS_OP_T
            } else {
                CUBLAS_OP_N
            }
        });
        let [m, n, k, lda, ldb] = [m, n, k, a.leading, b.leading].map(|size| size as i64);
        macro_rules! call {
            ($gemm:ident) => {
                unsafe {
                    cublas::sys::$gemm(
                        *blas.handle(),
                        op_a,
                        op_b,
                        m,
                        n,
                        k,
                        &1.0,
                        a.address as _,
                        lda,
                        b.address as _,
                        ldb,
                        &0.0,
                        c as _,
                        m,
                    )
                }
            };
        }
        let status = self.on_stream(|_| {
            Ok(if is_double {
                call!(cublasDgemm_v2_64)
            } else {
                call!(cublasSgemm_v2_64)
            })
        })?;
        status.result().map_err(failed)
    }

    fn synchronize(&self) -> Result<(), DeviceError> {
        self.stream.synchronize().map_err(failed)
    }
}
