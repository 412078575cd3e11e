//! The times of this library, Stan and JAX, side by side.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use chainrules_math::InstructionSet;
use serde::Deserialize;

use crate::commands::{eval, nanoseconds};
use crate::files::Posterior;
use crate::models::Spelling;

/// A shared machine slows down for seconds at a time, which in one round would hit only some of the rivals.
const ROUNDS: usize = 4;

/// Nanoseconds per gradient.
struct Row {
    model: &'static str,
    tuned: f64,
    avx2: Option<f64>,
    plain: f64,
    stan: f64,
    jax: f64,
}

impl Row {
    fn fastest(self, other: Self) -> Self {
        Self {
            model: self.model,
            tuned: self.tuned.min(other.tuned),
            avx2: self.avx2.zip(other.avx2).map(|(a, b)| a.min(b)),
            plain: self.plain.min(other.plain),
            stan: self.stan.min(other.stan),
            jax: self.jax.min(other.jax),
        }
    }
}

#[derive(Default)]
pub(crate) struct Table(Vec<Row>);

/// The peer checks itself against the reference before it is timed.
fn time_peer(peer: &str, dir: &Path, model: &str) -> Result<f64> {
    #[derive(Deserialize)]
    struct Report {
        ns_per_gradient: f64,
    }
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../peers/peers.py");
    let output = Command::new("python3")
        .arg(script)
        .arg(dir)
        .args([peer, model])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run python3")?;
    ensure!(output.status.success(), "{peer} failed");
    Ok(serde_json::from_slice::<Report>(&output.stdout)?.ns_per_gradient)
}

impl Table {
    pub(crate) fn measure(&mut self, dir: &Path, posterior: &Posterior) -> Result<()> {
        let (model, mismatches) = (posterior.name, eval(posterior)?.1);
        ensure!(
            mismatches.is_empty(),
            "differs from the reference: {}",
            mismatches.join("; ")
        );
        let avx2 = InstructionSet::available()
            .into_iter()
            .find(|set| set.name() == "avx2");
        let round = || {
            anyhow::Ok(Row {
                model,
                stan: time_peer("stan", dir, model)?,
                jax: time_peer("jax", dir, model)?,
                tuned: nanoseconds(posterior, Spelling::Tuned)?,
                avx2: avx2
                    .map(|set| set.run(|| nanoseconds(posterior, Spelling::Tuned)))
                    .transpose()?,
                plain: nanoseconds(posterior, Spelling::Plain)?,
            })
        };
        let best =
            (1..ROUNDS).try_fold(round()?, |best, _| round().map(|row| row.fastest(best)))?;
        self.0.push(best);
        Ok(())
    }

    /// Prints the table in Markdown, unless it is empty.
    pub(crate) fn write(&self, chart: Option<&Path>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut out = std::io::stdout();
        writeln!(
            out,
            "| Model | autodiff | AVX2 only | plain | Stan | JAX | Stan ÷ autodiff | JAX ÷ autodiff | Stan ÷ plain |"
        )?;
        writeln!(out, "| --- |{}", " --: |".repeat(8))?;
        let mut logarithms = [0.0; 3];
        let cells = |ratios: [f64; 3]| ratios.map(|ratio| format!("{ratio:.2}")).join(" | ");
        for &Row {
            model,
            tuned,
            avx2,
            plain,
            stan,
            jax,
        } in &self.0
        {
            let times = [Some(tuned), avx2, Some(plain), Some(stan), Some(jax)]
                .map(|ns| ns.map_or(String::new(), |ns| format!("{:.2}", ns / 1e3)));
            let ratios = [stan / tuned, jax / tuned, stan / plain];
            logarithms = std::array::from_fn(|i| logarithms[i] + ratios[i].ln());
            writeln!(
                out,
                "| `{model}` | {} | {} |",
                times.join(" | "),
                cells(ratios)
            )?;
        }
        writeln!(
            out,
            "| geometric mean | | | | | | {} |",
            cells(logarithms.map(|sum| (sum / self.0.len() as f64).exp()))
        )?;
        if let Some(path) = chart {
            std::fs::write(path, self.chart()?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    /// A bar per peer and model, as long as the logarithm of the peer's time over ours.
    fn chart(&self) -> Result<String> {
        const ROW: usize = 26;
        const TOP: usize = 44;
        const COLOURS: [&str; 2] = ["#0072b2", "#e69f00"];
        let (x, bottom) = (
            |ratio: f64| 400.0 + 64.0 * ratio.log2().clamp(-4.4, 3.4),
            TOP + ROW * self.0.len(),
        );
        let mut svg = String::new();
        writeln!(
            svg,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{}" font-family="sans-serif" font-size="12">"#,
            bottom + 24
        )?;
        writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        writeln!(
            svg,
            r#"<text x="10" y="22">The time of <tspan fill="{}">Stan</tspan> and <tspan fill="{}">JAX</tspan> over that of autodiff: to the right, autodiff is faster</text>"#,
            COLOURS[0], COLOURS[1]
        )?;
        for ratio in (-4..=3).map(|power| 2_f64.powi(power)) {
            writeln!(
                svg,
                r#"<path d="M{0} {TOP}V{bottom}" stroke="silver"/><text x="{0}" y="{1}" text-anchor="middle">{ratio}</text>"#,
                x(ratio),
                bottom + 16
            )?;
        }
        for (row, y) in self.0.iter().zip((TOP..).step_by(ROW)) {
            writeln!(svg, r#"<text x="10" y="{}">{}</text>"#, y + 17, row.model)?;
            for ((time, colour), offset) in
                [row.stan, row.jax].into_iter().zip(COLOURS).zip([8, 18])
            {
                writeln!(
                    svg,
                    r#"<path d="M{} {}H{:.1}" stroke="{colour}" stroke-width="9"/>"#,
                    x(1.0),
                    y + offset,
                    x(time / row.tuned)
                )?;
            }
        }
        Ok(svg + "</svg>\n")
    }
}
