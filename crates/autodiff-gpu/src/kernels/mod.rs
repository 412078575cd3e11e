//! Kernels, as generated C source. Sizes and addresses are arguments, so a source depends only on its formula,
//! on the types, and on which axes could be merged.

pub(crate) mod gather;
pub(crate) mod map;
pub(crate) mod reduce;
pub(crate) mod symbol;

use std::fmt::{Display, Write};

use crate::device::{Address, Device, or_panic};
use crate::raw::{Precision, Raw};

/// A kernel's arguments, and the C declarations that name them.
pub(crate) struct Launch<'a> {
    device: &'a Device,
    precision: Precision,
    declarations: String,
    words: Vec<u64>,
    largest_count: usize,
}

impl<'a> Launch<'a> {
    /// The kernel computes in the C type `T`, and indexes in `I`.
    fn new(device: &'a Device, precision: Precision) -> Self {
        Self {
            device,
            precision,
            declarations: String::new(),
            words: Vec::new(),
            largest_count: 0,
        }
    }

    fn declare(&mut self, kind: impl Display, name: impl Display, conversion: &str, word: u64) {
        _ = writeln!(
            self.declarations,
            "{kind} {name} = {conversion}(arguments.word[{}]);",
            self.words.len()
        );
        self.words.push(word);
    }

    /// A count, which the type `I` must be able to hold.
    fn count(&mut self, name: impl Display, count: usize) {
        self.largest_count = self.largest_count.max(count);
        self.declare("const I", name, "(I)", count as u64);
    }

    /// A step, which may be negative: `I` is unsigned, and wraps round to the right place.
    fn stride(&mut self, name: impl Display, stride: isize) {
        self.declare("const I", name, "(I)", stride as u64);
    }

    fn number(&mut self, name: impl Display, number: f64) {
        self.declare("const T", name, "(T)from_bits", number.to_bits());
    }

    fn pointer(&mut self, element: &str, name: impl Display, address: Address) {
        self.declare(
            format_args!("{element}* __restrict__ const"),
            name,
            &format!("({element}*)"),
            address,
        );
    }

    #[track_caller]
    fn array(&mut self, qualifier: &str, name: impl Display, array: &Raw) {
        self.device.check_same(&array.device);
        self.largest_count = self.largest_count.max(array.len());
        self.pointer(
            &format!("{qualifier}{}", array.precision.name()),
            name,
            array.address(),
        );
    }

    /// The blocks that `work` items need, if a block takes `per_block` at once.
    fn blocks(&self, work: usize, per_block: usize) -> usize {
        work.div_ceil(per_block)
            .min(self.device.driver().limits().blocks)
    }

    #[allow(unsafe_code)]
    #[track_caller]
    fn run(self, blocks: usize, body: &str) {
        if blocks == 0 {
            return;
        }
        let Self {
            device,
            precision,
            declarations,
            words,
            largest_count,
        } = self;
        let index = if largest_count < device.driver().limits().narrow {
            "unsigned"
        } else {
            "Word"
        };
        let source = format!(
            "typedef {} T;\ntypedef {index} I;\nstruct Arguments {{ Word word[{}]; }};\n\
             KERNEL void run(const struct Arguments arguments) {{\n{declarations}{body}}}\n",
            precision.name(),
            words.len()
        );
        let function = or_panic(device.kernel(&source));
        // SAFETY: Each address is of an array that the caller holds. Every index comes from a `Window`, which
        // was checked against its array, or from indices that were. What is written is new or unshared.
        or_panic(unsafe { device.driver().launch(function, blocks, &words) });
    }
}

/// Where the elements of some shape lie in an array.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub(crate) offset: usize,
    pub(crate) strides: Vec<isize>,
}

impl Window {
    /// All of an array of shape `own`, stretched to `rank` axes.
    pub(crate) fn stretched(own: &[usize], rank: usize) -> Self {
        let (mut strides, mut step) = (vec![0; rank], 1);
        for (stride, &len) in strides.iter_mut().rev().zip(own.iter().rev()) {
            (*stride, step) = (if len == 1 { 0 } else { step }, step * len as isize);
        }
        Self { offset: 0, strides }
    }

    fn assert_within(&self, shape: &[usize], array: &Raw) {
        let reach = |sign: isize| {
            shape
                .iter()
                .zip(&self.strides)
                .map(|(&len, &stride)| (sign * stride).max(0) as usize * (len - 1))
                .sum::<usize>()
        };
        assert!(
            shape.contains(&0)
                || (reach(-1) <= self.offset && self.offset + reach(1) < array.len()),
            "a kernel would leave its array"
        );
    }
}

/// An operand of a formula.
#[derive(Clone)]
pub(crate) enum Operand<'a> {
    Scalar(f64),
    Array(&'a Raw, Window),
}

impl<'a> Operand<'a> {
    /// `array`, stretched to a shape of `rank` axes.
    pub(crate) fn of(array: &'a Raw, rank: usize) -> Self {
        Self::Array(array, Window::stretched(array.shape(), rank))
    }
}

/// Declares the operands as `x0`, `x1` and so on, or their arrays as `array0` and so on. Gives the position
/// and the window of each array.
#[track_caller]
fn declare_operands<'w>(
    launch: &mut Launch,
    shape: &[usize],
    operands: &'w [Operand],
) -> Vec<(usize, &'w Window)> {
    let mut windows = Vec::new();
    for (k, operand) in operands.iter().enumerate() {
        match operand {
            Operand::Scalar(x) => launch.number(format_args!("x{k}"), *x),
            Operand::Array(array, window) => {
                window.assert_within(shape, array);
                launch.array("const ", format_args!("array{k}"), array);
                launch.count(format_args!("offset{k}"), window.offset);
                windows.push((k, window));
            }
        }
    }
    windows
}

/// C that declares `{index}{k}` for each window k: its distance from its offset at position `index` of the
/// axes `axes`. Axes that every window runs through in one go are merged, since each costs a division.
fn locate(
    launch: &mut Launch,
    index: &str,
    shape: &[usize],
    axes: &[usize],
    windows: &[(usize, &Window)],
) -> String {
    // From the last axis to the first: a length, and the axis that has the strides.
    let mut merged: Vec<(usize, usize)> = Vec::new();
    for &axis in axes.iter().rev().filter(|&&axis| shape[axis] != 1) {
        match merged.last_mut() {
            Some((len, inner))
                if windows.iter().all(|(_, window)| {
                    window.strides[axis] == window.strides[*inner] * *len as isize
                }) =>
            {
                *len *= shape[axis]
            }
            _ => merged.push((shape[axis], axis)),
        }
    }
    let (mut code, mut rest) = (String::new(), index.to_owned());
    for (n, &(len, _)) in merged.iter().enumerate() {
        if n + 1 == merged.len() {
            _ = write!(code, "const I {index}_{n} = {rest}; ");
        } else {
            launch.count(format_args!("{index}_len{n}"), len);
            _ = write!(code, "const I {index}_{n} = {rest} % {index}_len{n}; ");
            _ = write!(rest, " / {index}_len{n}");
        }
    }
    for (k, window) in windows {
        _ = write!(code, "const I {index}{k} = 0");
        for (n, &(_, axis)) in merged.iter().enumerate() {
            match window.strides[axis] {
                0 => {}
                1 => _ = write!(code, " + {index}_{n}"),
                stride => {
                    launch.stride(format_args!("{index}_stride{k}_{n}"), stride);
                    _ = write!(code, " + {index}_{n} * {index}_stride{k}_{n}");
                }
            }
        }
        code += "; ";
    }
    code + "\n"
}
