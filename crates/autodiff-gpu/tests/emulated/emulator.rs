//! A driver that runs kernels on the host, through the C compiler.

#![allow(unsafe_code, reason = "it stands in for a device")]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each rests on the contract of `Driver`"
)]

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Mutex, MutexGuard};
use std::{env, fs, ptr};

use autodiff::gpu::DeviceError;
use autodiff::gpu::engine::*;
use libloading::Library;

/// Fresh memory is NaN, and so are this many words on each side of it, which must stay so.
const MARGIN: usize = 64;
const CAPACITY: usize = 1 << 30;

/// NaN as one `f64` and as two `f32`. It differs between arrays, or a stray copy of a margin would not show.
fn filler(address: Address) -> u64 {
    (0xfff8_0000 | (address >> 4) & 0x7_ffff) * 0x1_0000_0001
}

#[derive(Default)]
pub(crate) struct Emulator(Mutex<State>);

#[derive(Default)]
pub(crate) struct State {
    pub(crate) memory: HashMap<Address, (Vec<u64>, usize)>,
    pub(crate) kernels: Vec<(Library, bool)>,
    pub(crate) uploads: usize,
    pub(crate) downloads: usize,
}

impl Emulator {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

unsafe fn multiply<T: Copy + Into<f64>>(
    Gemm {
        m, n, k, a, b, c, ..
    }: Gemm,
    round: fn(f64) -> T,
) {
    // What cuBLAS requires of the leading dimensions.
    assert!(
        a.leading >= if a.transposed { k } else { m }
            && b.leading >= if b.transposed { n } else { k }
    );
    let at = |x: GemmOperand, row: usize, column: usize| -> f64 {
        let index = if x.transposed {
            row * x.leading + column
        } else {
            column * x.leading + row
        };
        unsafe { *(x.address as *const T).add(index) }.into()
    };
    for (j, i) in (0..n).flat_map(|j| (0..m).map(move |i| (j, i))) {
        unsafe {
            *(c as *mut T).add(j * m + i) = round((0..k).map(|l| at(a, i, l) * at(b, l, j)).sum())
        };
    }
}

impl Driver for Emulator {
    fn name(&self) -> String {
        "the emulator".into()
    }

    /// Low, so that small arrays take several passes of the grid, and 64-bit indices.
    fn limits(&self) -> Limits {
        Limits {
            blocks: 4,
            narrow: 4000,
        }
    }

    fn allocate(&self, bytes: usize) -> Result<Address, DeviceError> {
        if bytes > CAPACITY {
            return Err(DeviceError::OutOfMemory { bytes });
        }
        let mut words = vec![0; bytes.div_ceil(8) + 2 * MARGIN];
        let filler = filler(words.as_ptr() as Address);
        words.fill(filler);
        let address = words.as_mut_ptr().wrapping_add(MARGIN) as Address;
        self.state().memory.insert(address, (words, bytes));
        Ok(address)
    }

    unsafe fn free(&self, address: Address) {
        let (words, bytes) = self.state().memory.remove(&address).unwrap();
        let all =
            unsafe { std::slice::from_raw_parts(words.as_ptr().cast::<u32>(), 2 * words.len()) };
        let mut margins = all[..2 * MARGIN]
            .iter()
            .chain(&all[2 * MARGIN + bytes / 4..]);
        assert!(
            margins.all(|&half| half == filler(words.as_ptr() as Address) as u32),
            "a kernel wrote outside its array"
        );
    }

    unsafe fn upload(&self, target: Address, source: &[u8]) -> Result<(), DeviceError> {
        self.state().uploads += 1;
        unsafe { self.copy(target, source.as_ptr() as Address, source.len()) }
    }

    unsafe fn download(&self, target: &mut [u8], source: Address) -> Result<(), DeviceError> {
        self.state().downloads += 1;
        unsafe { self.copy(target.as_mut_ptr() as Address, source, target.len()) }
    }

    unsafe fn copy(
        &self,
        target: Address,
        source: Address,
        bytes: usize,
    ) -> Result<(), DeviceError> {
        unsafe { ptr::copy_nonoverlapping(source as *const u8, target as *mut u8, bytes) };
        Ok(())
    }

    fn compile(&self, source: &str) -> Result<Function, DeviceError> {
        for architecture in env::var("CUDA_ARCHITECTURES")
            .unwrap_or_default()
            .split_whitespace()
        {
            assert!(!compile(source, architecture.parse().unwrap())?.is_empty());
        }
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(folder.path().join("kernel.c"), source).unwrap();
        fs::write(folder.path().join("threads.c"), include_str!("threads.c")).unwrap();
        let built = Command::new("cc")
            .args("-std=c11 -w -shared -fPIC threads.c -lm -o kernel.so".split(' '))
            .current_dir(&folder)
            .output()
            .expect("the C compiler `cc` runs");
        assert!(
            built.status.success(),
            "{}\n{source}",
            String::from_utf8_lossy(&built.stderr)
        );
        let library = unsafe { Library::new(folder.path().join("kernel.so")) }.unwrap();
        // The first mention is the definition.
        let has_barriers = source.matches("across_block(").count() > 1;
        let kernels = &mut self.state().kernels;
        kernels.push((library, has_barriers));
        Ok(kernels.len() - 1)
    }

    unsafe fn launch(
        &self,
        function: Function,
        blocks: usize,
        words: &[u64],
    ) -> Result<(), DeviceError> {
        assert!((1..=self.limits().blocks).contains(&blocks));
        let converged = {
            let (library, has_barriers) = &self.state().kernels[function];
            let launch = unsafe {
                library.get::<unsafe extern "C" fn(u32, *const u64, i32) -> i32>("launch")
            };
            unsafe { launch.unwrap()(blocks as u32, words.as_ptr(), (*has_barriers).into()) }
        };
        assert_eq!(
            converged, 1,
            "only some threads of a block reached a barrier"
        );
        Ok(())
    }

    unsafe fn multiply(&self, gemm: Gemm) -> Result<(), DeviceError> {
        match gemm.is_double {
            true => unsafe { multiply(gemm, |x| x) },
            false => unsafe { multiply(gemm, |x| x as f32) },
        }
        Ok(())
    }

    fn synchronize(&self) -> Result<(), DeviceError> {
        panic!("only a download may wait for the device")
    }
}
