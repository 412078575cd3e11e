//! Answers GradBench's requests: a JSON object per line on stdin, and a reply per line on stdout.

mod evals;
mod input;
mod timer;

use std::io::{self, BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use timer::Timer;

fn main() -> io::Result<()> {
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().split(b'\n') {
        let line = line?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let (id, reply) = match serde_json::from_slice::<Value>(&line) {
            Ok(request) => (request["id"].clone(), answer(&request)),
            Err(error) => (
                Value::Null,
                Err(anyhow!("the request is not JSON: {error}")),
            ),
        };
        let mut reply = reply
            .unwrap_or_else(|error| json!({ "success": false, "error": format!("{error:#}") }));
        reply["id"] = id;
        output.write_all(format!("{reply}\n").as_bytes())?;
        output.flush()?;
    }
    Ok(())
}

fn answer(request: &Value) -> Result<Value> {
    let text = |field: &str| {
        request[field]
            .as_str()
            .with_context(|| format!("the request has no string `{field}`"))
    };
    Ok(match text("kind")? {
        "start" => json!({ "tool": "autodiff" }),
        "define" => evals::find(text("module")?).map(|_| json!({ "success": true }))?,
        "evaluate" => {
            let (eval, function) = (evals::find(text("module")?)?, text("function")?);
            let input = request.get("input").context("the request has no `input`")?;
            let mut timer = Timer::new(input)?;
            let output = catch_unwind(AssertUnwindSafe(|| eval(function, input, &mut timer)))
                .map_err(|panic| {
                    anyhow!(
                        "{}",
                        panic
                            .downcast_ref::<String>()
                            .map_or("the eval panicked", String::as_str)
                    )
                })??;
            json!({ "success": true, "output": output, "timings": timer.timings() })
        }
        _ => json!({}),
    })
}
