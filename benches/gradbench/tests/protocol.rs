//! The program, from outside. In `cases.jsonl` the expected outputs of hello are by formula, those of particle and
//! saddle are GradBench's published ones, and the others are from its hand-differentiated C++ on small inputs. That
//! does not mirror its derivatives, so the mirrored hand's Jacobian is from finite differences of its objective.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

fn replies(requests: Vec<u8>) -> Vec<Value> {
    let mut program = Command::new(env!("CARGO_BIN_EXE_gradbench"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = program.stdin.take().unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(&requests).unwrap());
    let output = program.wait_with_output().unwrap();
    writer.join().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

fn is_close(got: &Value, want: &Value, tolerance: f64) -> bool {
    match (got, want) {
        (Value::Array(got), Value::Array(want)) => {
            got.len() == want.len() && got.iter().zip(want).all(|(a, b)| is_close(a, b, tolerance))
        }
        (Value::Object(got), Value::Object(want)) => {
            got.keys().eq(want.keys())
                && want
                    .iter()
                    .all(|(key, b)| is_close(&got[key], b, tolerance))
        }
        // The floor is for entries that cancel to zero.
        _ => got
            .as_f64()
            .zip(want.as_f64())
            .is_some_and(|(a, b)| (a - b).abs() <= tolerance * b.abs() + 1e-14),
    }
}

#[test]
fn every_function_matches_its_reference() {
    let (mut requests, mut expected) = (String::new(), Vec::new());
    for line in include_str!("cases.jsonl").lines() {
        let case: Value = line.parse().unwrap();
        for (function, output) in case["outputs"].as_object().unwrap() {
            let request = json!({ "id": expected.len(), "kind": "evaluate", "module": case["module"], "function": function, "input": case["input"] });
            requests += &format!("{request}\n");
            expected.push((
                format!("{} {function}", case["module"]),
                output.clone(),
                case["tolerance"].as_f64().unwrap_or(1e-9),
            ));
        }
    }
    let replies = replies(requests.into());
    assert_eq!(replies.len(), expected.len());
    for (id, (reply, (name, output, tolerance))) in replies.iter().zip(expected).enumerate() {
        assert_eq!(
            (&reply["id"], &reply["success"]),
            (&json!(id), &json!(true)),
            "{name}: {reply}"
        );
        assert!(
            is_close(&reply["output"], &output, tolerance),
            "{name}: {} is not {output}",
            reply["output"]
        );
    }
}

#[test]
fn a_bad_request_gets_an_error_and_the_next_is_served() {
    let evaluate = |module: &str, function: &str, input: Value| {
        json!({ "id": 7, "kind": "evaluate", "module": module, "function": function, "input": input }).to_string().into_bytes()
    };
    let bad = [
        (b"{\"id\": 7, \xff".to_vec(), "not JSON"),
        (b"[1]".to_vec(), "`kind`"),
        (
            br#"{"id": 7, "kind": "define", "module": "nope"}"#.to_vec(),
            "no eval `nope`",
        ),
        (
            evaluate("lse", "nope", json!({ "x": [1] })),
            "no function `nope`",
        ),
        (evaluate("lse", "primal", json!({})), "missing field `x`"),
        (
            evaluate("lse", "primal", json!({ "x": [1], "min_seconds": -1 })),
            "negative",
        ),
        (
            evaluate("det", "primal", json!({ "A": [1], "ell": 2 })),
            "`A` has 1 elements, not 4",
        ),
        (
            evaluate("det", "primal", json!({ "A": [1], "ell": 40 })),
            "the limit is 11",
        ),
        (
            evaluate("saddle", "rr", json!({ "start": [1e308, 1] })),
            "the descent met",
        ),
    ];
    let mut requests = Vec::from_iter(bad.iter().map(|(request, _)| request.clone()));
    requests.extend([
        br#"{"id": 8, "kind": "analysis"}"#.to_vec(),
        evaluate(
            "lse",
            "primal",
            json!({ "x": [2], "min_runs": 3, "min_seconds": 0 }),
        ),
    ]);
    let replies = replies(requests.join(&b'\n'));
    for (reply, (_, cause)) in replies.iter().zip(&bad) {
        assert!(
            reply["success"] == false && reply["error"].as_str().unwrap().contains(cause),
            "{reply} lacks `{cause}`"
        );
    }
    let [analysis, last] = &replies[bad.len()..] else {
        panic!("{replies:?}")
    };
    assert_eq!(analysis, &json!({ "id": 8 }));
    assert_eq!(
        (&last["output"], last["timings"].as_array().unwrap().len()),
        (&json!(2.0), 3)
    );
}
