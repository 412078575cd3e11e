//! What the compiler says of `mistakes.rs`. Only our own words are compared, since the rest of a
//! message changes with every compiler and every new impl.

use std::process::Command;

#[test]
fn each_mistake_gets_its_error() {
    // With the packages and features of the run that built this test, no dependency is built again.
    let selection = std::env::var("AUTODIFF_SELECTION").unwrap_or("--package facade-only".into());
    let arguments = format!("build --offline {selection} --test mistakes --message-format short");
    let output = Command::new(env!("CARGO"))
        .args(arguments.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success(), "the mistakes compile");
    for (next_line, line) in (2..).zip(include_str!("mistakes.rs").lines()) {
        if let Some(words) = line.trim().strip_prefix("// error: ") {
            let place = format!("mistakes.rs:{next_line}:");
            let found = errors
                .lines()
                .any(|error| error.contains(&place) && error.contains(words));
            assert!(found, "there is no `{words}` at {place} in\n{errors}");
        }
    }
}
