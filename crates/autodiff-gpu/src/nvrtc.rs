//! NVIDIA's compiler for kernels. It is loaded here and not by cudarc, which takes the first version that it finds and, on Windows,
//! looks for only one.

#![allow(unsafe_code, reason = "this is the boundary to the device")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use crate::device::DeviceError;

/// The user's choice comes first, and then the newer version.
const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"]
};

const MISSING: DeviceError = DeviceError::MissingLibrary { library: "NVRTC" };

type Program = *mut c_void;

pub(crate) struct Nvrtc {
    library: Library,
    version: (c_int, c_int),
}

/// Calls a function of the library, whose status 0 is a success.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $Type:ty),*)) => {
        match $library.get::<unsafe extern "C" fn($($Type),*) -> c_int>(stringify!($name)).map(|function| function($($argument),*)) {
            Ok(0) => Ok(()),
            Ok(status) => Err(DeviceError::Cuda(format!("{} gave the status {status}", stringify!($name)))),
            Err(_) => Err(MISSING),
        }
    };
}

impl Nvrtc {
    fn open(name: &str) -> Option<Self> {
        let mut version = (0, 0);
        // SAFETY: This is NVIDIA's library, and the signature is that of its header.
        let library = unsafe {
            let library = Library::new(name).ok()?;
            call!(library, nvrtcVersion(&mut version.0 => *mut c_int, &mut version.1 => *mut c_int)).ok()?;
            library
        };
        (version.0 >= 12).then_some(Self { library, version })
    }

    /// Each is loaded when it is first reached, and stays.
    fn installed() -> impl Iterator<Item = &'static Self> {
        static LOADED: [OnceLock<Option<Nvrtc>>; NAMES.len()] =
            [const { OnceLock::new() }; NAMES.len()];
        LOADED
            .iter()
            .zip(NAMES)
            .filter_map(|(slot, name)| slot.get_or_init(|| Self::open(name)).as_ref())
    }

    /// The first whose code for this compute capability the driver can `load`. The driver is for the CUDA version `driver`, such as 12040.
    pub(crate) fn suiting(
        architecture: u32,
        driver: c_int,
        load: impl Fn(Vec<u8>) -> Result<(), DeviceError>,
    ) -> Result<&'static Self, DeviceError> {
        let mut refusals = Vec::new();
        for nvrtc in Self::installed() {
            match nvrtc
                .compile("extern \"C\" __global__ void run() {}", architecture)
                .and_then(&load)
            {
                Ok(()) => return Ok(nvrtc),
                Err(error) => refusals.push(format!(
                    "with NVRTC {}.{}, {error}",
                    nvrtc.version.0, nvrtc.version.1
                )),
            }
        }
        let remedy = match (architecture, driver) {
            _ if refusals.is_empty() => return Err(MISSING),
            (_, ..12_000) => "a driver of version 525 or later",
            (..75, _) => "NVRTC and cuBLAS of CUDA 12, since 13 has dropped this GPU",
            (100.., ..13_000) => "NVRTC and cuBLAS of CUDA 12.9",
            (_, ..13_000) => {
                "NVRTC and cuBLAS of CUDA 12, or for CUDA 13 a driver of version 580 or later"
            }
            _ => "NVRTC and cuBLAS of the latest CUDA 13",
        };
        refusals.dedup();
        let (gpu, driver) = (
            (architecture / 10, architecture % 10),
            (driver / 1000, driver % 1000 / 10),
        );
        Err(DeviceError::UnsuitableLibrary {
            problem: format!(
                "no kernel runs at compute capability {}.{} on a driver for CUDA {}.{} ({})",
                gpu.0,
                gpu.1,
                driver.0,
                driver.1,
                refusals.join("; ")
            ),
            remedy,
        })
    }

    /// Machine code, since a driver refuses the PTX of an NVRTC that is newer than itself.
    pub(crate) fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>, DeviceError> {
        let text =
            |text: &str| CString::new(text).map_err(|error| DeviceError::Cuda(error.to_string()));
        let (source, target) = (
            text(source)?,
            text(&format!("--gpu-architecture=sm_{architecture}"))?,
        );
        // The host does not fuse a product with a sum. If a kernel did, a · a − b · b could be negative at a = b.
        let options = [target.as_ptr(), c"--fmad=false".as_ptr()];
        let (library, mut program): (_, Program) = (&self.library, null_mut());
        // SAFETY: The signatures are those of the header. The program lives until it is destroyed, and each buffer has the size that NVRTC names.
        unsafe {
            call!(library, nvrtcCreateProgram(&mut program => *mut Program, source.as_ptr() => *const c_char, null() => *const c_char, 0 => c_int, null() => *const c_void, null() => *const c_void))?;
            macro_rules! output {
                ($size:ident, $get:ident) => {{
                    let mut size = 0;
                    call!(library, $size(program => Program, &mut size => *mut usize)).and_then(|()| {
                        let mut bytes = vec![0_u8; size];
                        call!(library, $get(program => Program, bytes.as_mut_ptr() => *mut u8)).map(|()| bytes)
                    })
                }};
            }
            let code = match call!(library, nvrtcCompileProgram(program => Program, options.len() as c_int => c_int, options.as_ptr() => *const *const c_char))
            {
                Ok(()) => output!(nvrtcGetCUBINSize, nvrtcGetCUBIN),
                Err(_) => output!(nvrtcGetProgramLogSize, nvrtcGetProgramLog).and_then(|log| {
                    Err(DeviceError::Cuda(
                        CStr::from_bytes_until_nul(&log)
                            .unwrap_or_default()
                            .to_string_lossy()
                            .trim()
                            .to_owned(),
                    ))
                }),
            };
            call!(library, nvrtcDestroyProgram(&mut program => *mut Program)).and(code)
        }
    }
}

/// The machine code of `source` for a compute capability such as 90. It needs NVRTC, but no GPU.
///
/// # Errors
/// If NVRTC is missing or refuses the source.
pub fn compile(source: &str, architecture: u32) -> Result<Vec<u8>, DeviceError> {
    Nvrtc::installed()
        .next()
        .ok_or(MISSING)?
        .compile(source, architecture)
}
