//! A formula at each element of a shape, with results that are stored or summed.

use std::fmt::Write;

use super::symbol::{Symbol, trace};
use super::{Launch, Operand, Window, declare_operands, locate};
use crate::device::{Device, THREADS};
use crate::raw::{Precision, Raw};

/// The elements that a thread loads before it computes, which keeps enough loads in flight to fill the bus.
const UNROLL: usize = 4;

/// One pass over `shape`.
pub(crate) struct Map<'a> {
    pub(crate) device: &'a Device,
    pub(crate) precision: Precision,
    pub(crate) shape: &'a [usize],
    pub(crate) operands: Vec<Operand<'a>>,
}

impl<'a> Map<'a> {
    /// A pass over the shape of `like`, with `arrays` stretched to it.
    pub(crate) fn over(like: &'a Raw, arrays: &[&'a Raw]) -> Self {
        let operands = arrays
            .iter()
            .map(|array| Operand::of(array, like.shape().len()))
            .collect();
        Self {
            device: &like.device,
            precision: like.precision,
            shape: like.shape(),
            operands,
        }
    }

    /// The array of what `f` gives.
    #[track_caller]
    pub(crate) fn array(&self, f: impl FnOnce(&[Symbol]) -> Symbol) -> Raw {
        self.run(|x| (vec![f(x)], vec![])).0.remove(0)
    }

    /// The sum of what `f` gives.
    #[track_caller]
    pub(crate) fn sum(&self, f: impl FnOnce(&[Symbol]) -> Symbol) -> f64 {
        self.run(|x| (vec![], vec![f(x)])).1[0]
    }

    /// An array for each of the first results of `f`, and the sum of each of the second. One read-back
    /// brings all the sums.
    #[track_caller]
    pub(crate) fn run(
        &self,
        f: impl FnOnce(&[Symbol]) -> (Vec<Symbol>, Vec<Symbol>),
    ) -> (Vec<Raw>, Vec<f64>) {
        let mut launch = Launch::new(self.device, self.precision);
        let (mut code, (stored, summed)) = trace(&mut launch, self.operands.len(), f);
        let mut arrays = Vec::new();
        for (m, y) in stored.iter().enumerate() {
            arrays.push(Raw::blank(self.device, self.precision, self.shape));
            launch.array("", format_args!("result{m}"), &arrays[m]);
            _ = writeln!(code, "result{m}[i] = {y};");
        }
        let (mut before, mut after, blocks) = (String::new(), String::new(), self.blocks(&launch));
        let shares = Raw::blank(self.device, Precision::Double, &[summed.len(), blocks]);
        launch.array("", "shares", &shares);
        for (m, y) in summed.iter().enumerate() {
            _ = writeln!(before, "double total{m} = 0;");
            _ = writeln!(code, "total{m} += {y};");
            _ = writeln!(
                after,
                "total{m} = across_block(total{m}, 0);\nif (threadIdx.x == 0) shares[{m} * gridDim.x + blockIdx.x] = total{m};"
            );
        }
        self.launch(launch, None, [&before, &code, &after]);
        let shares = shares.download::<f64>();
        let total = |m: usize| {
            shares[m * blocks..][..blocks]
                .iter()
                .fold(0.0, |sum, x| sum + x)
        };
        (arrays, (0..summed.len()).map(total).collect())
    }

    /// Sets a window of `target` to the first operand, or adds that if `add`. No two of its elements coincide.
    #[track_caller]
    pub(crate) fn write(&self, target: &mut Raw, window: &Window, add: bool) {
        let mut launch = Launch::new(self.device, self.precision);
        target.unshare();
        window.assert_within(self.shape, target);
        launch.array("", "target", target);
        launch.count("target_offset", window.offset);
        let statement = format!(
            "target[(I)(target_offset + i{})] {} x0;\n",
            self.operands.len(),
            if add { "+=" } else { "=" }
        );
        self.launch(launch, Some(window), ["", &statement, ""]);
    }

    fn blocks(&self, launch: &Launch) -> usize {
        launch.blocks(self.shape.iter().product(), THREADS * UNROLL)
    }

    #[track_caller]
    fn launch(
        &self,
        mut launch: Launch,
        target: Option<&Window>,
        [before, code, after]: [&str; 3],
    ) {
        launch.count("len", self.shape.iter().product());
        let mut windows = declare_operands(&mut launch, self.shape, &self.operands);
        let each =
            |line: fn(usize) -> String| windows.iter().map(|&(k, _)| line(k)).collect::<String>();
        let registers = each(|k| format!("T loaded{k}[{UNROLL}]; "));
        let loads = each(|k| format!("loaded{k}[u] = array{k}[(I)(offset{k} + i{k})]; "));
        let names = each(|k| format!("const T x{k} = loaded{k}[u]; "));
        windows.extend(target.map(|window| (self.operands.len(), window)));
        let place = locate(
            &mut launch,
            "i",
            self.shape,
            &Vec::from_iter(0..self.shape.len()),
            &windows,
        );
        let body = format!(
            "{before}for (Word start = (Word)blockIdx.x * THREADS * {UNROLL} + threadIdx.x; start < len; start += (Word)gridDim.x * THREADS * {UNROLL}) {{
{registers}
#pragma unroll
for (int u = 0; u < {UNROLL}; u++) {{
const I wanted = (I)start + u * THREADS, i = wanted < len ? wanted : (I)start;
{place}{loads}
}}
#pragma unroll
for (int u = 0; u < {UNROLL}; u++) {{
const I i = (I)start + u * THREADS;
if (i < len) {{
{place}{names}
{code}}}
}}
}}
{after}"
        );
        let blocks = self.blocks(&launch);
        launch.run(blocks, &body);
    }
}
