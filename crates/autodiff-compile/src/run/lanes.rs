//! The operations of a loop on one tile, in SIMD lanes.
//!
//! Elementwise operations run on to the end of a register, for which every node has room. What adds up, tests or calls
//! a function stops at the tile's end.
#![allow(unsafe_code)]

use chainrules_core::engine::trace::Function;
use chainrules_math::{Kernel, Lanes, Simd, dispatch};
use smallvec::SmallVec;

use super::loops::{Action, Indices, Instruction, Loop, Operand, PANEL, Segment};
use super::memory::{Memory, Place, STEP};
use super::unless_it_panics;
use crate::basic::Basic;
use crate::kernels::LnBetaInLanes;

impl Loop {
    /// Gives the number of a guard that fails.
    ///
    /// # Safety
    /// `memory` has the layout that the loop was made for, and nothing else uses it meanwhile.
    pub(super) unsafe fn run(&self, memory: Memory) -> Result<(), u32> {
        dispatch(Running(self, memory))
    }
}

struct Running<'a>(&'a Loop, Memory);

impl Kernel for Running<'_> {
    type Output = Result<(), u32>;
    const PAIRED: bool = true;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        const { assert!(STEP.is_multiple_of(S::LANES)) };
        let Self(body, memory) = self;
        for &(scalar, register) in &body.scalars {
            // SAFETY: The layout gave the register room for a step, apart from the scalar.
            unsafe { memory.write(register, STEP).fill(memory.read(scalar, 1)[0]) };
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

/// The registers of an operand in one tile.
#[derive(Clone, Copy)]
struct Registers<S>(S, *mut f64, usize);

impl<S: Simd> Registers<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn get(self, index: usize) -> Lanes<S> {
        // SAFETY: The index is within the tile. See `Tile`.
        Lanes::load_whole(self.0, unsafe {
            std::slice::from_raw_parts(self.1.add(index & self.2), S::LANES)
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
        operand.place.plus(self.start & operand.start_mask)
    }

    #[inline(always)]
    fn registers(self, operand: Operand) -> Registers<S> {
        Registers(
            self.simd,
            self.memory.at(self.place(operand)),
            operand.index_mask,
        )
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
        unsafe { self.memory.write(result.place, len) }
    }

    #[inline(always)]
    fn run(self, instruction: &Instruction) -> Result<(), u32> {
        let (
            &Instruction {
                operands: [a, b, _],
                result,
                ..
            },
            zero,
        ) = (instruction, Lanes::splat(self.simd, 0.0));
        match &instruction.action {
            Action::Basic(basic) => self.basic(*basic, instruction),
            Action::Kernel(kernel) => kernel.in_lanes(self.read(a), self.write(result)),
            Action::Call(function, operands, stride, guard) => {
                unless_it_panics(|| self.call(function, operands, result, *stride))
                    .ok_or(*guard)?;
            }
            &Action::Guard([low, high], guard) => {
                let (x, mut index, mut outside) = (self.read(a), 0, zero.less(0.0));
                while index < self.len {
                    let x = Lanes::load(self.simd, x, index);
                    outside =
                        outside | !(zero.constant(low).less_or_equal(x) & x.less_or_equal(high));
                    index += S::LANES;
                }
                if outside.any() {
                    return Err(guard);
                }
            }
            Action::Sum | Action::Dot => {
                let (a, b, mut sum, mut index) = (self.registers(a), self.registers(b), zero, 0);
                let whole = self.len - self.len % S::LANES;
                while index < whole && matches!(instruction.action, Action::Sum) {
                    (sum, index) = (sum + a.get(index), index + S::LANES);
                }
                while index < whole {
                    (sum, index) = (sum + a.get(index) * b.get(index), index + S::LANES);
                }
                if index < self.len {
                    sum = sum + (a.get(index) * b.get(index)).first(self.len - index);
                }
                self.accumulate(&mut self.write_whole(result, 1)[0], sum);
            }
            Action::Gather(indices, len) => {
                self.gather(indices, self.read_whole(a.place, len + STEP), result)
            }
            Action::AddTo(indices, len) => self.add_to(indices, a, self.write_whole(result, *len)),
            &Action::Product(matrix, columns) => self.product(
                matrix,
                self.read_whole(a.place, columns),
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

    #[inline(always)]
    fn basic(
        self,
        basic: Basic,
        &Instruction {
            operands, result, ..
        }: &Instruction,
    ) {
        let (y, registers) = (
            self.registers(result),
            [
                self.registers(operands[0]),
                self.registers(operands[1]),
                self.registers(operands[2]),
            ],
        );
        macro_rules! each {
            (|$($x:ident $i:literal),+| $value:expr) => {{
                let mut index = 0;
                while index < self.len {
                    $(let $x = registers[$i].get(index);)+
                    y.set(index, $value);
                    index += S::LANES;
                }
            }};
        }
        match basic {
            Basic::Copy => each!(|a 0| a),
            Basic::Neg => each!(|a 0| -a),
            Basic::Abs => each!(|a 0| a.abs()),
            Basic::Sqrt => each!(|a 0| a.sqrt()),
            Basic::Add => each!(|a 0, b 1| a + b),
            Basic::Sub => each!(|a 0, b 1| a - b),
            Basic::Mul | Basic::And => each!(|a 0, b 1| a * b),
            Basic::Div => each!(|a 0, b 1| a / b),
            Basic::Copysign => each!(|a 0, b 1| a.copysign(b)),
            Basic::StrongMul => each!(|a 0, b 1| (a.equal(0.0) | b.equal(0.0)).select(0.0, a * b)),
            Basic::MulAdd => each!(|a 0, b 1, c 2| a.mul_add(b, c)),
            Basic::MulSub => each!(|a 0, b 1, c 2| (-a).mul_add(b, c)),
            Basic::Less => each!(|a 0, b 1| a.less(b).select(1.0, 0.0)),
            Basic::Equal => each!(|a 0, b 1| a.equal(b).select(1.0, 0.0)),
            Basic::Or => each!(|a 0, b 1| a.equal(0.0).select(b, a)),
            Basic::Not => each!(|a 0| a.constant(1.0) - a),
            Basic::Select => each!(|a 0, b 1, c 2| a.equal(0.0).select(c, b)),
        }
    }

    #[inline(never)]
    fn call(self, function: &Function, operands: &[Operand], result: Operand, stride: usize) {
        let at = |operand: Operand, index: usize| {
            self.read_whole(self.place(operand).plus(index & operand.index_mask), 1)[0]
        };
        if let (true, "ln_beta", &[a, b]) = (function.is_builtin, function.name, operands) {
            let all = |x: Operand| {
                self.read_whole(
                    self.place(x),
                    if x.index_mask == 0 { STEP } else { self.len },
                )
            };
            return dispatch(LnBetaInLanes([all(a), all(b)], self.write(result)));
        }
        let mut x = SmallVec::<[f64; 96]>::from_elem(0.0, operands.len());
        let mut y = SmallVec::<[f64; 96]>::from_elem(0.0, function.results);
        for index in 0..self.len {
            x.iter_mut()
                .zip(operands)
                .for_each(|(x, &operand)| *x = at(operand, index));
            (function.call)(&x, &mut y);
            for (k, &y) in y.iter().enumerate() {
                self.write(Operand {
                    place: result.place.plus(k * stride),
                    ..result
                })[index] = y;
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
            usize::MAX,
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
