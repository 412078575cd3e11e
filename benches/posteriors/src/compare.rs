//! The times of this library, Stan and JAX, side by side.

use std::ffi::OsStr;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use chainrules_math::InstructionSet;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::commands::{eval, milliseconds_to_compile, nanoseconds};
use crate::files::Posterior;
use crate::models::Variant;

/// A shared machine slows down for seconds at a time, which in one round would hit only some of the rivals.
const ROUNDS: usize = 4;

/// Nanoseconds per gradient, but for the time to compile.
struct Row {
    model: &'static str,
    /// The first of [`Variant::ALL`], in order.
    variants: [f64; 5],
    /// The compiled plain spelling without AVX-512.
    avx2: Option<f64>,
    stan: f64,
    jax: f64,
    ms_compile: f64,
}

impl Row {
    fn fastest(self, other: Self) -> Self {
        Self {
            model: self.model,
            variants: std::array::from_fn(|i| self.variants[i].min(other.variants[i])),
            avx2: self.avx2.zip(other.avx2).map(|(a, b)| a.min(b)),
            stan: self.stan.min(other.stan),
            jax: self.jax.min(other.jax),
            ms_compile: self.ms_compile.min(other.ms_compile),
        }
    }

    fn of(&self, variant: Variant) -> f64 {
        self.variants[variant as usize]
    }

    fn faster_peer(&self) -> f64 {
        self.stan.min(self.jax)
    }
}

/// Headings, with the time that stands under each.
const TIMES: [(&str, fn(&Row) -> Option<f64>); 8] = [
    ("Stan", |row| Some(row.stan)),
    ("JAX", |row| Some(row.jax)),
    ("compiled", |row| Some(row.of(Variant::Compiled))),
    ("compiled, AVX2", |row| row.avx2),
    ("loops compiled", |row| Some(row.of(Variant::LoopsCompiled))),
    ("plain", |row| Some(row.of(Variant::Plain))),
    ("loops", |row| Some(row.of(Variant::Loops))),
    ("tuned", |row| Some(row.of(Variant::Tuned))),
];

const RATIOS: [(&str, fn(&Row) -> Option<f64>); 6] = [
    ("peer ÷ compiled", |row| {
        Some(row.faster_peer() / row.of(Variant::Compiled))
    }),
    ("peer ÷ compiled, AVX2", |row| {
        Some(row.faster_peer() / row.avx2?)
    }),
    ("loops compiled ÷ compiled", |row| {
        Some(row.of(Variant::LoopsCompiled) / row.of(Variant::Compiled))
    }),
    ("peer ÷ plain", |row| {
        Some(row.faster_peer() / row.of(Variant::Plain))
    }),
    ("peer ÷ loops", |row| {
        Some(row.faster_peer() / row.of(Variant::Loops))
    }),
    ("peer ÷ tuned", |row| {
        Some(row.faster_peer() / row.of(Variant::Tuned))
    }),
];

fn print_row(first: &str, cells: impl IntoIterator<Item = String>) -> std::io::Result<()> {
    writeln!(
        std::io::stdout(),
        "| {first} | {} |",
        Vec::from_iter(cells).join(" | ")
    )
}

fn print_head(headings: &[&str]) -> std::io::Result<()> {
    print_row("Model", headings.iter().map(|&heading| heading.into()))?;
    print_row("---", headings.iter().map(|_| "--:".into()))
}

fn cell(number: Option<f64>) -> String {
    number.map_or(String::new(), |number| {
        format!("{number:.*}", if number < 0.2 { 3 } else { 2 })
    })
}

#[derive(Default)]
pub(crate) struct Table(Vec<Row>);

/// The peer checks itself against the reference before it is timed.
fn time_peer(peer: &str, dir: &Path, model: &str) -> Result<f64> {
    #[derive(Deserialize)]
    struct Report {
        ns_per_gradient: f64,
    }
    let report: Report = run_script("peers.py", &[dir.as_ref(), peer.as_ref(), model.as_ref()])?;
    Ok(report.ns_per_gradient)
}

/// The JSON that a script of `benches/peers` prints.
pub(crate) fn run_script<T: DeserializeOwned>(script: &str, arguments: &[&OsStr]) -> Result<T> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../peers");
    let output = Command::new("python3")
        .arg("-B")
        .arg(folder.join(script))
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run python3")?;
    ensure!(output.status.success(), "{script} failed");
    Ok(serde_json::from_slice(&output.stdout)?)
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
            let (stan, jax) = (
                time_peer("stan", dir, model)?,
                time_peer("jax", dir, model)?,
            );
            let mut variants = [0.0; 5];
            for (time, variant) in variants.iter_mut().zip(Variant::ALL) {
                *time = nanoseconds(posterior, variant)?;
            }
            anyhow::Ok(Row {
                model,
                variants,
                avx2: avx2
                    .map(|set| set.run(|| nanoseconds(posterior, Variant::Compiled)))
                    .transpose()?,
                stan,
                jax,
                ms_compile: milliseconds_to_compile(posterior)?,
            })
        };
        let best =
            (1..ROUNDS).try_fold(round()?, |best, _| round().map(|row| row.fastest(best)))?;
        self.0.push(best);
        Ok(())
    }

    /// Prints the times and their ratios in Markdown, unless there are none.
    pub(crate) fn write(&self, chart: Option<&Path>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        print_head(&[&TIMES.map(|column| column.0)[..], &["ms to compile"]].concat())?;
        for row in &self.0 {
            let times = TIMES.map(|(_, time)| cell(time(row).map(|ns| ns / 1e3)));
            print_row(
                &format!("`{}`", row.model),
                times
                    .into_iter()
                    .chain([format!("{:.0}", row.ms_compile.ceil())]),
            )?;
        }
        writeln!(std::io::stdout())?;
        print_head(&RATIOS.map(|column| column.0))?;
        for row in &self.0 {
            print_row(
                &format!("`{}`", row.model),
                RATIOS.map(|(_, ratio)| cell(ratio(row))),
            )?;
        }
        let means = RATIOS.map(|(_, ratio)| {
            let logarithms: Option<f64> = self.0.iter().map(|row| Some(ratio(row)?.ln())).sum();
            cell(logarithms.map(|sum| (sum / self.0.len() as f64).exp()))
        });
        print_row("geometric mean", means)?;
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
            |ratio: f64| 200.0 + 80.0 * ratio.log2().clamp(-1.1, 5.3),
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
            r#"<text x="10" y="22">The time of <tspan fill="{}">Stan</tspan> and <tspan fill="{}">JAX</tspan> over that of the compiled plain model: to the right, autodiff is faster</text>"#,
            COLOURS[0], COLOURS[1]
        )?;
        for ratio in (-1..=5).map(|power| 2_f64.powi(power)) {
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
                    x(time / row.of(Variant::Compiled))
                )?;
            }
        }
        Ok(svg + "</svg>\n")
    }
}
