//! The operations of a loop on one tile, in SIMD lanes.
//!
//! Elementwise operations run on to the end of a register, for which every node has room. What adds up, tests or calls
//! a function stops at the tile's end.
#![allow(unsafe_code)]

use std::ops::Range;

use chainrules_core::engine::trace::Function;
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use smallvec::SmallVec;

use super::chain;
use super::loops::{
    Action, Indices, Instruction, LONG_SEGMENT, Loop, Operand, PANEL, Reach, Segment,
};
use super::memory::{Memory, Place, STEP};
use super::unless_it_panics;

use crate::kernels::LnBetaInLanes;

impl Loop {
    /// Gives the number of a guard that fails.
    ///
    /// # Safety
    /// `memory` has the layout that the loop was made for, and nothing else uses it meanwhile.
    pub(super) unsafe fn run(&self, memory: Memory) -> Result<(), u32> {
        let run = || dispatch(Running(self, memory));
        self.narrower.map_or_else(run, |set| set.run(run))
    }
}

struct Running<'a>(&'a Loop, Memory);

impl Kernel for Running<'_> {
    type Output = Result<(), u32>;
    const PAIRED: bool = true;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        const { assert!(PANEL.is_multiple_of(2 * S::LANES)) };
        let Self(body, memory) = self;
        for &(scalar, register) in &body.scalars {
            // SAFETY: The layout gave the register room for a step, apart from the scalar.
            unsafe { memory.write(register, STEP).fill(memory.read(scalar, 1)[0]) };
        }
        for &(_, register) in &body.sums {
            // SAFETY: As above.
            unsafe { memory.write(register, S::LANES).fill(0.0) };
        }
        let mut tile = Tile {
            simd,
            memory,
            number: 0,
            start: 0,
            len: 0,
        };
        while tile.start < body.len {
            tile.len = body.tile.min(body.len - tile.start);
            for instruction in &body.instructions {
                tile.run(instruction)?;
            }
            (tile.number, tile.start) = (tile.number + 1, tile.start + body.tile);
        }
        for &(sum, register) in &body.sums {
            // SAFETY: As above.
            unsafe {
                memory.write(sum, 1)[0] =
                    Lanes::load_whole(simd, memory.read(register, S::LANES)).sum()
            };
        }
        Ok(())
    }
}

/// One tile of a running loop. Its methods rely on what [`Loop::run`] requires, and on this: an operand has room for the
/// tile and a step more, and is apart from the instruction's result.
#[derive(Clone, Copy)]
struct Tile<S> {
    simd: S,
    memory: Memory,
    number: usize,
    start: usize,
    len: usize,
}

/// The registers of a wide operand in one tile.
#[derive(Clone, Copy)]
struct Registers<S>(S, *mut f64);

impl<S: Simd> Registers<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(self, index: usize) -> Lanes<S> {
        // SAFETY: The index is within the tile. See `Tile`.
        Lanes::load_whole(self.0, unsafe {
            std::slice::from_raw_parts(self.1.add(index), S::LANES)
        })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn set(self, index: usize, value: Lanes<S>) {
        // SAFETY: As above, and a result is in the workspace.
        value.store(
            unsafe { std::slice::from_raw_parts_mut(self.1.add(index), S::LANES) },
            0,
        );
    }
}

impl<S: Simd> Tile<S> {
    #[inline(always)]
    fn place(self, operand: Operand) -> Place {
        operand.place(self.start)
    }

    #[inline(always)]
    fn registers(self, operand: Operand) -> Registers<S> {
        Registers(self.simd, self.memory.at(self.place(operand)))
    }

    /// The tile of an operand that is wide.
    #[inline(always)]
    fn read<'a>(self, operand: Operand) -> &'a [f64] {
        // SAFETY: See `Tile`.
        unsafe { self.memory.read(self.place(operand), self.len) }
    }

    #[inline(always)]
    fn write<'a>(self, result: Operand) -> &'a mut [f64] {
        // SAFETY: See `Tile`.
        unsafe { self.memory.write(self.place(result), self.len) }
    }

    /// All `len` elements of an operand that is kept.
    #[inline(always)]
    fn read_whole<'a>(self, place: Place, len: usize) -> &'a [f64] {
        // SAFETY: The length is the node's own, with at most a step more.
        unsafe { self.memory.read(place, len) }
    }

    #[inline(always)]
    fn write_whole<'a>(self, result: Operand, len: usize) -> &'a mut [f64] {
        // SAFETY: The length is the node's own.
        unsafe { self.memory.write(result.place(0), len) }
    }

    #[inline(always)]
    fn run(self, instruction: &Instruction) -> Result<(), u32> {
        let (a, result) = (instruction.operand, instruction.result);
        let zero = Lanes::splat(self.simd, 0.0);
        match &instruction.action {
            Action::Chain(links) => {
                // SAFETY: See `Tile`.
                unsafe { chain::run(self.simd, links, self.memory, self.start, self.len) }?;
            }
            Action::Kernel(kernel) => kernel.in_lanes(self.read(a), self.write(result)),
            Action::Call(function, operands, stride, guard) => {
                unless_it_panics(|| self.call(function, operands, result, *stride))
                    .ok_or(*guard)?;
            }
            Action::SumOfLn1p => {
                // The product less 1, which keeps the digits of small terms.
                let (e, mut excess, mut index) = (self.registers(a), zero, 0);
                while index < self.len {
                    let e = e.get(index).first(self.len - index);
                    (excess, index) = (excess.mul_add(e + 1.0, e), index + S::LANES);
                }
                self.accumulate(&mut self.write_whole(result, 1)[0], excess.ln_1p());
            }
            Action::Gather(indices, len) => {
                self.gather(indices, self.read_whole(a.place(0), len + STEP), result)
            }
            Action::AddTo(indices, len) => self.add_to(indices, a, self.write_whole(result, *len)),
            &Action::Product(matrix, columns) => self.product(
                matrix,
                self.read_whole(a.place(0), columns),
                self.registers(result),
            ),
            &Action::TransposedProduct(matrix, columns) => {
                self.transposed_product(
                    matrix,
                    self.registers(a),
                    self.write_whole(result, columns),
                );
            }
        }
        Ok(())
    }

    /// Adds the lanes of `part` to a sum over all tiles.
    #[inline(always)]
    fn accumulate(self, total: &mut f64, part: Lanes<S>) {
        *total = part.sum() + if self.number == 0 { 0.0 } else { *total };
    }

    #[inline(never)]
    fn call(self, function: &Function, operands: &[Operand], result: Operand, stride: usize) {
        let at = |operand: Operand, index: usize| {
            let is_uniform = operand.reach == Reach::Scalar;
            let place = self.place(operand).plus(if is_uniform { 0 } else { index });
            self.read_whole(place, 1)[0]
        };
        let column = |x: Operand| {
            let is_uniform = x.reach == Reach::Scalar;
            self.read_whole(self.place(x), if is_uniform { STEP } else { self.len })
        };
        let output = |k: usize| {
            let offset = result.offset + k * stride;
            &mut self.write(Operand { offset, ..result })[..self.len]
        };
        if let (true, "ln_beta", &[a, b]) = (function.is_builtin, function.name, operands) {
            return dispatch(LnBetaInLanes([column(a), column(b)], output(0)));
        }
        if let Some(in_lanes) = &function.in_lanes {
            let x = SmallVec::<[_; 8]>::from_iter(operands.iter().map(|&x| column(x)));
            let mut y = SmallVec::<[_; 8]>::from_iter((0..function.results).map(output));
            return in_lanes(&x, &mut y);
        }
        let mut x = SmallVec::<[f64; 96]>::from_elem(0.0, operands.len());
        let mut y = SmallVec::<[f64; 96]>::from_elem(0.0, function.results);
        for index in 0..self.len {
            x.iter_mut()
                .zip(operands)
                .for_each(|(x, &operand)| *x = at(operand, index));
            (function.call)(&x, &mut y);
            for (k, &y) in y.iter().enumerate() {
                output(k)[index] = y;
            }
        }
    }

    #[inline(always)]
    fn gather(self, indices: &Indices, source: &[f64], result: Operand) {
        match indices {
            Indices::From(_) => unreachable!("a run of a node is read where it is"),
            Indices::Each(places) => {
                for (y, &place) in self.write(result).iter_mut().zip(&places[self.start..]) {
                    *y = source[place as usize];
                }
            }
            Indices::Cycle(run) => {
                let mut phases = [Lanes::splat(self.simd, 0.0); LONG_SEGMENT];
                self.for_each_phase(run, |phase, lane, place| {
                    phases[phase].as_mut_slice()[lane] = source[place]
                });
                let y = self.registers(result);
                for (index, &x) in (0..self.len)
                    .step_by(S::LANES)
                    .zip(phases[..run.len()].iter().cycle())
                {
                    y.set(index, x);
                }
            }
            // What spills past the end of a segment is overwritten by the next.
            Indices::Segments(tiles) => {
                let (y, mut start) = (self.registers(result), 0);
                for &Segment { first, len, step } in &tiles[self.number] {
                    let (source, len, mut index) = (&source[first as usize..], usize::from(len), 0);
                    let repeated = Lanes::splat(self.simd, source[0]);
                    while index < len {
                        y.set(
                            start + index,
                            if step == 0 {
                                repeated
                            } else {
                                Lanes::load_whole(self.simd, &source[index..][..S::LANES])
                            },
                        );
                        index += S::LANES;
                    }
                    start += len;
                }
            }
        }
    }

    #[inline(always)]
    fn add_to(self, indices: &Indices, terms: Operand, sums: &mut [f64]) {
        let x = self.registers(terms);
        match indices {
            Indices::From(first) => self.add_run(x, 0, &mut sums[first + self.start..][..self.len]),
            Indices::Each(places) => {
                for (x, &place) in self.read(terms).iter().zip(&places[self.start..]) {
                    sums[place as usize] += x;
                }
            }
            Indices::Cycle(run) => {
                let mut phases = [Lanes::splat(self.simd, 0.0); LONG_SEGMENT];
                for (index, phase) in (0..self.len).step_by(S::LANES).zip((0..run.len()).cycle()) {
                    phases[phase] = phases[phase] + x.get(index).first(self.len - index);
                }
                self.for_each_phase(run, |phase, lane, place| {
                    sums[place] += phases[phase].as_slice()[lane]
                });
            }
            Indices::Segments(tiles) => {
                let mut start = 0;
                for &Segment { first, len, step } in &tiles[self.number] {
                    let (first, len) = (first as usize, usize::from(len));
                    if step == 0 {
                        let (mut sum, mut index) = (Lanes::splat(self.simd, -0.0), 0);
                        while index + S::LANES < len {
                            (sum, index) = (sum + x.get(start + index), index + S::LANES);
                        }
                        sums[first] += (sum + x.get(start + index).first(len - index)).sum();
                    } else {
                        self.add_run(x, start, &mut sums[first..][..len]);
                    }
                    start += len;
                }
            }
        }
    }

    /// A cycle repeats after as many registers as it has places. This calls `f` with each of those, each lane, and its place.
    #[inline(always)]
    fn for_each_phase(self, run: &Range<usize>, mut f: impl FnMut(usize, usize, usize)) {
        let mut place = run.start + self.start % run.len();
        for phase in 0..run.len() {
            for lane in 0..S::LANES {
                f(phase, lane, place);
                place = if place + 1 == run.end {
                    run.start
                } else {
                    place + 1
                };
            }
        }
    }

    /// Adds the elements of `x` from `start` on to `sums`.
    #[inline(always)]
    fn add_run(self, x: Registers<S>, start: usize, sums: &mut [f64]) {
        let mut index = 0;
        while index + S::LANES <= sums.len() {
            (Lanes::load(self.simd, sums, index) + x.get(start + index)).store(sums, index);
            index += S::LANES;
        }
        if index < sums.len() {
            let rest = x.get(start + index);
            sums[index..]
                .iter_mut()
                .zip(rest.as_slice())
                .for_each(|(sum, x)| *sum += x);
        }
    }

    /// The rows of one column in the panel that starts at `row` of the tile.
    #[inline(always)]
    fn strip(self, matrix: Place, columns: usize, row: usize, column: usize) -> Registers<S> {
        Registers(
            self.simd,
            self.memory
                .at(matrix.plus((self.start + row) * columns + column * PANEL)),
        )
    }

    #[inline(always)]
    fn product(self, matrix: Place, vector: &[f64], y: Registers<S>) {
        let mut row = 0;
        while row < self.len {
            // Two registers at a time, so that no addition waits for the last.
            let (zero, within) = (Lanes::splat(self.simd, 0.0), row % PANEL);
            let mut sums = [zero; 2];
            for (column, &x) in vector.iter().enumerate() {
                let strip = self.strip(matrix, vector.len(), row - within, column);
                sums = [
                    sums[0] + strip.get(within) * x,
                    sums[1] + strip.get(within + S::LANES) * x,
                ];
            }
            y.set(row, sums[0]);
            y.set(row + S::LANES, sums[1]);
            row += 2 * S::LANES;
        }
    }

    #[inline(always)]
    fn transposed_product(self, matrix: Place, x: Registers<S>, sums: &mut [f64]) {
        let mut column = 0;
        while column + 4 <= sums.len() {
            self.columns_times::<4>(matrix, x, sums, column);
            column += 4;
        }
        for column in column..sums.len() {
            self.columns_times::<1>(matrix, x, sums, column);
        }
    }

    /// The products of `x` with `N` columns, from `first` on.
    #[inline(always)]
    fn columns_times<const N: usize>(
        self,
        matrix: Place,
        x: Registers<S>,
        sums: &mut [f64],
        first: usize,
    ) {
        let (mut parts, mut row) = ([Lanes::splat(self.simd, 0.0); N], 0);
        while row < self.len {
            let (x, within) = (x.get(row).first(self.len - row), row % PANEL);
            for k in 0..N {
                parts[k] = self
                    .strip(matrix, sums.len(), row - within, first + k)
                    .get(within)
                    .mul_add(x, parts[k]);
            }
            row += S::LANES;
        }
        for k in 0..N {
            self.accumulate(&mut sums[first + k], parts[k]);
        }
    }
}
