//! The program, where it finds no device.

use std::process::Command;

#[test]
fn the_bundle_says_why_there_is_no_gpu() {
    let output = Command::new(env!("CARGO_BIN_EXE_gpu-bundle"))
        .env("CUDA_VISIBLE_DEVICES", "")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        message.contains("there is no NVIDIA driver") || message.contains("there is no GPU 0"),
        "{message}"
    );
}
