//! The choice of instruction set.

use std::cell::Cell;

use pulp::Arch;

use crate::Simd;
use crate::registers::Paired;

thread_local! {
    static SELECTED: Cell<Option<Arch>> = const { Cell::new(None) };
}

/// A loop that is compiled once per instruction set.
///
/// ```
/// use chainrules_math::{Kernel, Lanes, Simd, dispatch};
///
/// struct Softplus<'a>(&'a mut [f64]);
///
/// impl Kernel for Softplus<'_> {
///     type Output = ();
///
///     #[inline(always)]
///     fn with_simd<S: Simd>(self, simd: S) {
///         for i in (0..self.0.len()).step_by(Lanes::<S>::WIDTH) {
///             Lanes::load(simd, self.0, i).softplus().store(self.0, i);
///         }
///     }
/// }
///
/// let mut x = [-800.0, 0.0, 800.0];
/// dispatch(Softplus(&mut x));
/// assert_eq!(x, [0.0, std::f64::consts::LN_2, 800.0]);
/// ```
pub trait Kernel {
    /// What it returns.
    type Output;

    /// Whether it should take two registers at a time, in AVX2 and AVX-512.
    const PAIRED: bool = false;

    /// The loop. Mark it `#[inline(always)]`.
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output;
}

/// Runs `kernel` on this thread's instruction set: the best one available, unless the call is
/// inside [`InstructionSet::run`].
#[inline(always)]
pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    // Not inlined, so that the portable copy of the kernel does not bloat every caller.
    #[inline(never)]
    fn run<K: Kernel>(kernel: InPlace<K>) -> K::Output {
        selected().dispatch(kernel)
    }
    run(InPlace(&mut Some(kernel)))
}

/// Spares a kernel's fields from being copied at each call on the way to its body.
struct InPlace<'a, K>(&'a mut Option<K>);

impl<K: Kernel> pulp::WithSimd for InPlace<'_, K> {
    type Output = K::Output;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> K::Output {
        let kernel = self.0.take().expect("a kernel runs once");
        if const { K::PAIRED && S::F64_LANES >= 4 } {
            kernel.with_simd(Paired(simd))
        } else {
            kernel.with_simd(simd)
        }
    }
}

#[inline]
fn selected() -> Arch {
    SELECTED.get().unwrap_or_else(|| {
        let best = Arch::new();
        SELECTED.set(Some(best));
        best
    })
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    arch: Arch,
}

impl InstructionSet {
    /// All that this processor has, from the portable one to the best.
    pub fn available() -> Vec<Self> {
        let candidates = [
            ("portable", Some(Arch::Scalar)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", pulp::x86::V3::try_new().map(Arch::V3)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", pulp::x86::V4::try_new().map(Arch::V4)),
            #[cfg(target_arch = "aarch64")]
            ("neon", pulp::aarch64::Neon::try_new().map(Arch::Neon)),
        ];
        let present = |(name, arch): (_, Option<_>)| Some(Self { name, arch: arch? });
        candidates.into_iter().filter_map(present).collect()
    }

    /// `"portable"`, `"avx2"`, `"avx512"` or `"neon"`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Calls `f` with this thread's kernels held to this instruction set.
    pub fn run<R>(self, f: impl FnOnce() -> R) -> R {
        let _restore =
            scopeguard::guard(SELECTED.replace(Some(self.arch)), |was| SELECTED.set(was));
        f()
    }
}
