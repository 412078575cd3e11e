//! The checks that `gpu-bundle` runs on a real device, on an emulated one. With `CUDA_ARCHITECTURES="80 90"`, NVRTC compiles each kernel too.

#![cfg(unix)]

mod emulator;

use std::sync::Arc;

use autodiff::prelude::*;
use emulator::Emulator;
use gpu_bundle::checks::{self, containers::panic_of};
use gpu_bundle::{for_each_check, network, uniform};

fn emulated() -> (Arc<Emulator>, Device) {
    let emulator = Arc::new(Emulator::default());
    (emulator.clone(), Device::with_driver(emulator))
}

macro_rules! tests {
    ($($module:ident::$name:ident),*) => {$(
        #[test]
        fn $name() {
            let (emulator, device) = emulated();
            checks::$module::$name(&device);
            assert_eq!(emulator.state().memory.len(), 0, "device memory is still held");
        }
    )*};
}
for_each_check!(tests);

#[test]
fn a_gradient_reads_back_only_its_sum_and_compiles_once() {
    let (emulator, device) = emulated();
    let mut kernels = Vec::new();
    for width in [5, 9] {
        let [w1, w2, x, y] =
            [1, 2, 3, 4].map(|seed| to_device(&uniform((width, width), seed), &device).unwrap());
        let b = to_device(&uniform(width, 5), &device).unwrap();
        let transfers = || {
            let state = emulator.state();
            (state.uploads, state.downloads)
        };
        let (uploads, downloads) = transfers();
        gradient(|(w1, w2, b)| network!(w1, b, w2, b, x, &y), (&w1, &w2, &b));
        assert_eq!(transfers(), (uploads, downloads + 1));
        kernels.push(emulator.state().kernels.len());
    }
    assert_eq!(kernels[0], kernels[1]);
}

#[test]
fn devices_do_not_mix() {
    let [(_, first), (_, second)] = [emulated(), emulated()];
    let [a, b] = [&first, &second].map(|device| to_device(&uniform((2, 2), 1), device).unwrap());
    let indices = DeviceIndices::new(&[0], &second).unwrap();
    for message in [
        panic_of(|| &a + &b),
        panic_of(|| a.matmul(&b)),
        panic_of(|| hcat((&a, &b))),
        panic_of(|| a.select(Axis(0), &indices)),
    ] {
        assert!(message.contains("on different devices"), "{message}");
    }
}
