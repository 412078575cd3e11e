//! The driver of a real GPU, on cudarc.

#![allow(unsafe_code, reason = "this is the boundary to the device")]

use std::ffi::{CStr, CString, c_void};
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::cublas::{self, CudaBlas};
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, DriverError, result, sys};
use cudarc::nvrtc::{self, Ptx};

use crate::device::*;

pub(crate) struct Cuda {
    name: String,
    architecture: u32,
    multiprocessors: usize,
    stream: Arc<CudaStream>,
    /// A handle must not be used by two threads at once.
    blas: Mutex<CudaBlas>,
    pool: Pool,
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
            properties.location = sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: context.ordinal() as i32,
            };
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

/// cudarc panics on a missing library, so each is looked for first.
fn require(is_present: unsafe fn() -> bool, otherwise: DeviceError) -> Result<(), DeviceError> {
    // SAFETY: This only opens NVIDIA's library.
    if unsafe { is_present() } {
        Ok(())
    } else {
        Err(otherwise)
    }
}

/// The machine code of `source` for a compute capability such as 90. It needs NVRTC, but no GPU.
///
/// # Errors
/// If NVRTC is missing or refuses the source.
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>, DeviceError> {
    require(
        nvrtc::sys::is_culib_present,
        DeviceError::MissingLibrary { library: "NVRTC" },
    )?;
    let source = CString::new(source).map_err(failed)?;
    let program = nvrtc::result::create_program(&source, None).map_err(failed)?;
    // SAFETY: The program lives until the end of the block, and the buffer has the size that NVRTC names.
    unsafe {
        let build = || {
            if let Err(error) = nvrtc::result::compile_program(
                program,
                &[format!("--gpu-architecture=sm_{architecture}")],
            ) {
                let log = nvrtc::result::get_program_log(program).map_err(failed)?;
                return Err(DeviceError::Cuda(format!(
                    "{error:?}: {}",
                    CStr::from_ptr(log.as_ptr()).to_string_lossy()
                )));
            }
            // Machine code, since a driver refuses the PTX of an NVRTC that is newer than itself.
            let mut size = 0;
            nvrtc::sys::nvrtcGetCUBINSize(program, &mut size)
                .result()
                .map_err(failed)?;
            let mut code = vec![0_u8; size];
            nvrtc::sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast())
                .result()
                .map_err(failed)?;
            Ok(code)
        };
        let code = build();
        nvrtc::result::destroy_program(program).map_err(failed)?;
        code
    }
}

impl Cuda {
    pub(crate) fn new(ordinal: usize) -> Result<Self, DeviceError> {
        const NO_CUBLAS: DeviceError = DeviceError::MissingLibrary { library: "cuBLAS" };
        require(sys::is_culib_present, DeviceError::NoDriver)?;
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
        require(
            nvrtc::sys::is_culib_present,
            DeviceError::MissingLibrary { library: "NVRTC" },
        )?;
        require(cublas::sys::is_culib_present, NO_CUBLAS)?;

        let context = CudaContext::new(ordinal).map_err(failed)?;
        let stream = context.new_stream().map_err(failed)?;
        let (blas, mut version) = (CudaBlas::new(stream.clone()).map_err(failed)?, 0);
        // SAFETY: The handle is alive.
        unsafe { cublas::sys::cublasGetVersion_v2(*blas.handle(), &mut version) }
            .result()
            .map_err(failed)?;
        // Older ones have no 64-bit sizes.
        if version < 120_000 {
            return Err(NO_CUBLAS);
        }
        let (major, minor) = context.compute_capability().map_err(failed)?;
        Ok(Self {
            name: format!("GPU {ordinal} ({})", context.name().map_err(failed)?),
            architecture: (10 * major + minor) as u32,
            multiprocessors: context
                .attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
                .map_err(failed)? as usize,
            pool: Pool::new(&context).map_err(failed)?,
            stream,
            blas: blas.into(),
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
            match unsafe { result::mem_pool::alloc_async(self.pool.0, bytes, stream) } {
                Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                address => address.map(Some),
            }
        });
        allocated?.ok_or(DeviceError::OutOfMemory { bytes })
    }

    unsafe fn free(&self, address: Address) {
        // Only a broken context fails here, and the next call reports that.
        _ = self.on_stream(|stream| unsafe { result::free_async(address, stream) });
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
        let module = self
            .stream
            .context()
            .load_module(Ptx::from_binary(compile(source, self.architecture)?))
            .map_err(failed)?;
        let function = module.load_function("run").map_err(failed)?;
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
