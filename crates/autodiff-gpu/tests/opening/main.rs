//! Opening a device on stand-ins for NVIDIA's libraries. The test starts itself again with those on the library path.

#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use autodiff_gpu::{Device, DeviceOps, to_device};
use ndarray::array;

const NAME: &str = "the_compiler_is_chosen_for_the_driver_and_the_gpu";

#[test]
fn the_compiler_is_chosen_for_the_driver_and_the_gpu() {
    if env::var_os("IS_MOCKED").is_some() {
        let copied = Device::new(0).map(|gpu| to_device(&array![1.5_f64], &gpu).unwrap().to_host());
        return println!(
            "{}",
            copied.map_or_else(|error| error.to_string(), |x| format!("copied {x}"))
        );
    }
    for (versions, [gpu, driver, pools], expected) in [
        ([12, 13], [80, 13, 1], "copied [1.5]"),
        ([12, 13], [80, 12, 0], "copied [1.5]"),
        ([12, 13], [70, 13, 1], "copied [1.5]"),
        (
            [13, 13],
            [80, 12, 1],
            "install NVRTC and cuBLAS of CUDA 12, or for CUDA 13 a driver of version 580",
        ),
        (
            [13, 13],
            [70, 13, 1],
            "(with NVRTC 13.4, CUDA failed: no such architecture): install NVRTC and cuBLAS of CUDA 12, since",
        ),
        (
            [12, 12],
            [100, 12, 1],
            "compute capability 10.0 on a driver for CUDA 12.0",
        ),
    ] {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        // Each name that is looked for gets a stand-in, so that none reaches a real library.
        let [older, newer] = versions.map(|version| format!("-DVERSION={version}"));
        for (name, definition) in [
            ("cuda.so", "-UVERSION"),
            ("cublas.so", "-UVERSION"),
            ("nvrtc.so", &newer),
            ("nvrtc.so.13", &newer),
            ("nvrtc.so.12", &older),
        ] {
            let mut cc = Command::new("cc");
            cc.args([
                "-w",
                "-shared",
                "-fPIC",
                definition,
                concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opening/libraries.c"),
                "-o",
            ]);
            assert!(
                cc.arg(folder.path().join(format!("lib{name}")))
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args(["--exact", NAME, "--nocapture"])
            .env("IS_MOCKED", "1")
            .env("LD_LIBRARY_PATH", folder.path());
        let output = command
            .envs(
                [("GPU", gpu), ("DRIVER", driver), ("POOLS", pools)]
                    .map(|(name, value)| (name, value.to_string())),
            )
            .output()
            .unwrap();
        let text =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && text.contains(expected), "{text}");
    }
}
