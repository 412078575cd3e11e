//! The commands, on small made-up data.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

fn write(dir: &TempDir, model: &str, file: &str, text: impl ToString) {
    fs::create_dir_all(dir.path().join(model)).unwrap();
    fs::write(dir.path().join(model).join(file), text.to_string()).unwrap();
}

/// The exit code, the lines of standard output, and standard error.
fn run(command: &str, dir: &TempDir, models: &[&str]) -> (i32, Vec<Value>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_posteriors"))
        .arg(command)
        .arg(dir.path())
        .args(models)
        .output()
        .unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()
        .unwrap();
    (
        output.status.code().unwrap(),
        lines,
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// At θ = 0 both households switch with probability ½.
fn wells(logp: f64) -> TempDir {
    let dir = TempDir::new().unwrap();
    let data = json!({ "N": 2, "dist": [0, 200], "arsenic": [1, 5], "assoc": [0, 1], "educ": [8, 4], "switched": [0, 1] });
    write(&dir, "wells", "data.json", data);
    let point = json!({ "theta": vec![0; 6], "logp": logp, "grad": [0, 1, 2, 0, 0.5, -0.5] });
    write(
        &dir,
        "wells",
        "reference.json",
        json!({ "points": [point] }),
    );
    dir
}

#[test]
fn eval_fails_only_on_a_mismatch() {
    let logp = 0.25_f64.ln();
    let (code, lines, _) = run("eval", &wells(logp), &[]);
    assert_eq!(
        (code, lines.len(), &lines[0]["model"]),
        (0, 1, &json!("wells"))
    );
    assert_eq!(lines[0]["points"][0]["grad"][2], 2.0);

    let (code, lines, error) = run("eval", &wells(logp + 1e-8), &["wells"]);
    assert!(
        code == 1
            && lines.len() == 1
            && error.contains("logp of point 0")
            && error.contains("reference.json")
    );
}

#[test]
fn a_missing_or_malformed_file_is_named() {
    let fails = |dir: &TempDir, model: &str, words: [&str; 2]| {
        let (code, lines, error) = run("eval", dir, &[model]);
        assert!(
            code != 0 && lines.is_empty() && words.iter().all(|word| error.contains(word)),
            "{error}"
        );
    };
    let dir = wells(0.0);
    fails(&dir, "radon", ["cannot read", "data.json"]);
    fails(&dir, "unknown", ["unknown", "garch11"]);
    write(
        &dir,
        "wells",
        "reference.json",
        json!({ "points": [{ "theta": [0] }] }),
    );
    fails(
        &dir,
        "wells",
        ["reference.json", "has 1 elements, but the model has 6"],
    );
    write(&dir, "wells", "data.json", "{\"N\": 2,");
    fails(&dir, "wells", ["data.json", "line 1"]);
    write(
        &dir,
        "radon",
        "data.json",
        json!({ "N": 1, "J": 1, "county": [0], "x": [0], "y": [0] }),
    );
    fails(&dir, "radon", ["data.json", "counts from 1"]);
    assert_eq!(run("eval", &TempDir::new().unwrap(), &[]).0, 1);
}

#[test]
fn bench_and_sample_print_a_line_per_model() {
    let dir = TempDir::new().unwrap();
    write(
        &dir,
        "eight_schools",
        "data.json",
        json!({ "J": 1, "y": [0], "sigma": [1000] }),
    );
    write(
        &dir,
        "eight_schools",
        "reference.json",
        json!({ "points": [{ "theta": [0, 0, 0] }] }),
    );
    let times = &run("bench", &dir, &[]).1[0];
    for key in [
        "ns_per_gradient",
        "ns_plain",
        "ns_compiled",
        "ns_loops",
        "ns_loops_compiled",
        "ns_stated",
        "ms_compile",
    ] {
        assert!(times[key].as_f64() > Some(0.0), "{key}");
    }

    // The one datum says next to nothing, so mu keeps its prior.
    let moments = &run("sample", &dir, &[]).1[0];
    assert_eq!(moments["names"], json!(["effect[1]", "mu", "tau"]));
    assert!(
        moments["mean"][1].as_f64().unwrap().abs() < 0.75
            && (moments["sd"][1].as_f64().unwrap() - 5.0).abs() < 0.5
    );
    assert!(moments["divergences"].is_u64());
}

#[test]
fn all_spellings_agree_on_generated_data_which_replaces_no_other() {
    let dir = TempDir::new().unwrap();
    assert_eq!(run("generate", &dir, &["--scale", "0.2"]).0, 0);
    let (code, lines, error) = run("eval", &dir, &[]);
    assert_eq!((code, lines.len()), (0, 12), "{error}");

    let published = wells(0.25_f64.ln());
    let (code, _, error) = run("generate", &published, &["wells"]);
    assert!(code == 1 && error.contains("holds other data"));
    assert_eq!(run("eval", &published, &[]).0, 0);
}
