//! Runs the checks on GPU 0, and then the benchmark. With the argument `check` or `bench`, only that.

mod timings;

use std::process::ExitCode;
use std::{env, panic};

use autodiff::prelude::*;
use gpu_bundle::{checks, for_each_check};

/// Takes 25 GiB of the device's memory.
fn counts_past_32_bits(device: &Device) {
    const SIDE: usize = 46_500;
    let ramp = Array1::from_shape_fn(SIDE, |i| (i % 3) as f32);
    let (row, total) = (to_device(&ramp, device).unwrap(), ramp.sum());
    let column = row.slice(s![.., NewAxis]);
    let (y, drow) = value_and_gradient(
        |row| (&column * row).matmul(row).slice(s![-1..]).sum(),
        &row,
    );
    assert_eq!(y, 2.0 * ramp.dot(&ramp));
    assert_eq!(drow.to_host(), 4.0 * &ramp);
    assert_eq!((&column * &row).sum(), total * total);
}

fn check(device: &Device) -> bool {
    macro_rules! listed {
        ($($module:ident::$name:ident),*) => {
            [$((stringify!($name), checks::$module::$name as fn(&Device)),)* ("counts_past_32_bits", counts_past_32_bits)]
        };
    }
    // Some checks expect panics, so only those that escape are shown.
    panic::set_hook(Box::new(|_| ()));
    let mut all_pass = true;
    for (name, check) in for_each_check!(listed) {
        match panic::catch_unwind(panic::AssertUnwindSafe(|| check(device))) {
            Ok(()) => println!("ok      {name}"),
            Err(payload) => {
                all_pass = false;
                println!(
                    "FAILED  {name}: {}",
                    payload.downcast_ref::<String>().map_or("", String::as_str)
                );
            }
        }
    }
    drop(panic::take_hook());
    all_pass
}

fn main() -> ExitCode {
    let part = env::args().nth(1);
    if !matches!(part.as_deref(), None | Some("check" | "bench")) {
        eprintln!("usage: gpu-bundle [check|bench]");
        return ExitCode::from(2);
    }
    let device = match Device::new(0) {
        Ok(device) => device,
        Err(error) => {
            eprintln!("nothing was run, because {error}");
            return ExitCode::FAILURE;
        }
    };
    println!("{device}");
    if part.as_deref() != Some("bench") && !check(&device) {
        return ExitCode::FAILURE;
    }
    if part.as_deref() != Some("check") {
        timings::run(&device);
    }
    ExitCode::SUCCESS
}
