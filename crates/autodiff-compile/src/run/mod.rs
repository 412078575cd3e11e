//! A program, and running it. Rust drives the stages, so no panic crosses a frame of generated code.

mod chain;
mod lanes;
mod loops;
mod memory;
#[cfg_attr(
    not(any(
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "riscv64",
        target_arch = "s390x"
    )),
    path = "no_back_end.rs"
)]
mod native;
mod order;
mod width;

use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::Arc;

use chainrules_core::engine::pool;
use chainrules_core::engine::trace::{FlatPullback, ReplayedCall};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::derive::Derived;
use crate::flow::{Flow, Id, Op, Purpose};
use crate::plan::{MOST_INSTRUCTIONS, Reason};
use crate::schedule::{Kind, Stage, schedule};
use loops::{Loop, Scratch};
use memory::{Aligned, Image, Layout, Memory, Place};

/// Generated code. It takes the workspace and the data, and gives 0, or 1 more than the number of a guard that failed.
type Function = unsafe extern "C" fn(*mut f64, *const f64) -> u32;

/// A test in a program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guard {
    pub(crate) purpose: Purpose,
    pub(crate) location: &'static Location<'static>,
}

/// Why a run gave no answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Miss {
    Guard(Guard),
    /// The tape's conventions decide such a case.
    NotFinite,
}

#[derive(Default)]
struct Guards(Vec<Guard>);

impl Guards {
    /// The number of a new guard for the node `id`.
    fn add(&mut self, flow: &Flow, id: Id) -> u32 {
        let purpose = match flow[id].op {
            Op::Guard(_, purpose) => purpose,
            _ => Purpose::Check,
        };
        let location = flow.locations[id.index()];
        self.0.push(Guard { purpose, location });
        self.0.len() as u32 - 1
    }
}

type Numbers = (Place, usize);

enum Step {
    /// Indices into the generated functions.
    Native(usize),
    Lanes(Loop),
    Rule(Rule),
}

struct Rule {
    call: Call,
    operands: Vec<Numbers>,
    result: Numbers,
    guard: u32,
}

enum Call {
    Rrule(Arc<ReplayedCall>),
    Frule(Arc<ReplayedCall>),
    /// That of the `Rrule` of this number.
    Pullback(usize),
}

pub(crate) struct Program {
    steps: Vec<Step>,
    code: native::Code,
    guards: Vec<Guard>,
    image: Image,
    /// The sums that start anew in each run, and what from.
    cleared: Vec<(Numbers, f64)>,
    inputs: [Numbers; 2],
    outputs: [Numbers; 2],
    has_rules: bool,
}

impl Program {
    pub(crate) fn new(Derived { flow, outputs }: &Derived) -> Result<Self, Reason> {
        let schedule = schedule(flow, &outputs.map(|output| output.0));
        let kinds = &schedule.kinds;
        let native = flow.ids().filter(|id| kinds[id.index()] == Kind::Native);
        let instructions = native.map(|id| flow[id].operands.len().div_ceil(3));
        if instructions.sum::<usize>() > MOST_INSTRUCTIONS {
            return Err(Reason::TooSequential);
        }
        let (mut layout, mut guards) = (Layout::new(flow, &schedule), Guards::default());
        let (mut generator, mut scratch) = (native::Generator::new()?, Scratch::default());
        let (mut steps, mut rules) = (Vec::new(), FxHashMap::default());
        let numbers = |layout: &Layout, id: Id| match &flow[id].op {
            Op::Data(values) => (layout.of(id), values.len()),
            _ => (layout.of(id), flow[id].len.max(1)),
        };
        let narrower = width::narrower(flow, &schedule);
        for stage in &schedule.stages {
            steps.push(match *stage {
                Stage::Native(ref chunk) => {
                    Step::Native(generator.define(flow, &layout, &mut guards, kinds, chunk)?)
                }
                Stage::Scan(id) => {
                    Step::Native(generator.define(flow, &layout, &mut guards, kinds, &[id])?)
                }
                Stage::Lanes(len, ref body) => Step::Lanes(Loop {
                    narrower,
                    ..Loop::new(flow, &mut layout, &mut guards, &mut scratch, len, body)
                }),
                Stage::Rule(id) => {
                    let (node, count) = (&flow[id], rules.len());
                    let call = match &node.op {
                        Op::Rule(call) => {
                            rules.insert(id, count);
                            Call::Rrule(call.0.clone())
                        }
                        Op::Pushforward(call) => Call::Frule(call.0.clone()),
                        _ => Call::Pullback(rules[&node.operands[0]]),
                    };
                    let operands = node.operands.iter().map(|&x| numbers(&layout, x)).collect();
                    Step::Rule(Rule {
                        call,
                        operands,
                        result: (layout.of(id), node.len),
                        guard: guards.add(flow, id),
                    })
                }
            });
        }
        let (mut cleared, mut inputs) = (Vec::new(), [Numbers::default(); 2]);
        for id in flow.ids().filter(|id| kinds[id.index()] != Kind::Unused) {
            match flow[id].op {
                Op::Scatter(origin) => cleared.push((numbers(&layout, id), f64::from_bits(origin))),
                Op::Input(port) => inputs[port] = (layout.of(id), flow[id].len),
                _ => {}
            }
        }
        Ok(Self {
            steps,
            code: generator.finish()?,
            guards: guards.0,
            cleared,
            inputs,
            outputs: outputs.map(|(id, len)| (layout.of(id), len)),
            has_rules: !rules.is_empty(),
            image: layout.into_image(),
        })
    }

    /// Runs the steps, and gives the number of a guard that fails.
    #[allow(unsafe_code)]
    #[inline(always)]
    fn run_steps(&self, memory: Memory) -> Result<(), u32> {
        let mut pullbacks = Vec::new();
        for step in &self.steps {
            match step {
                Step::Native(function) => {
                    // SAFETY: The code is alive, and was generated for the layout that this memory has.
                    let outcome =
                        unsafe { self.code.functions[*function](memory.workspace, memory.data) };
                    outcome.checked_sub(1).map_or(Ok(()), Err)?;
                }
                // SAFETY: The loop was made for the layout that this memory has.
                Step::Lanes(body) => unsafe { body.run(memory) }?,
                // SAFETY: So was the rule.
                Step::Rule(rule) => unsafe { rule.run(memory, &mut pullbacks) }?,
            }
        }
        Ok(())
    }
}

impl Rule {
    /// # Safety
    /// `memory` has the layout that its places are from, and nothing else uses it meanwhile.
    #[allow(unsafe_code)]
    #[inline(never)]
    unsafe fn run(&self, memory: Memory, pullbacks: &mut Vec<FlatPullback>) -> Result<(), u32> {
        // SAFETY: These are the places of nodes, and a rule's own is apart from those of its operands.
        let (x, y) = unsafe {
            let x = self
                .operands
                .iter()
                .map(|&(place, len)| memory.read(place, len));
            (
                SmallVec::<[_; 6]>::from_iter(x),
                memory.write(self.result.0, self.result.1),
            )
        };
        unless_it_panics(|| self.call.run(&x, y, pullbacks))
            .flatten()
            .ok_or(self.guard)
    }
}

impl Call {
    fn run(&self, x: &[&[f64]], y: &mut [f64], pullbacks: &mut Vec<FlatPullback>) -> Option<()> {
        match self {
            Self::Rrule(call) => pullbacks.push(call.rule.rrule(&call.signature, x, y)?),
            Self::Frule(call) => {
                let (x, dx) = x.split_at(call.signature.arguments.len());
                call.rule.frule(&call.signature, x, dx, y)?;
            }
            Self::Pullback(rule) => pullbacks[*rule](x[1], y)?,
        }
        Some(())
    }
}

/// A program may call a function at a point that a guard is about to refuse. If the panic is the model's own, it comes
/// again on the tape.
fn unless_it_panics<R>(f: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(f)).ok()
}

/// A program with a workspace. Clones share the program.
#[derive(Clone)]
pub(crate) struct Machine {
    program: Arc<Program>,
    workspace: Aligned,
}

impl Machine {
    pub(crate) fn new(program: Program) -> Self {
        Self {
            workspace: program.image.workspace(),
            program: Arc::new(program),
        }
    }

    /// Whether the point, the seed, the value and the derivative have the lengths of the program's.
    #[inline]
    pub(crate) fn fits(&self, lens: [usize; 4]) -> bool {
        let Program {
            inputs: [x, seed],
            outputs: [y, derivative],
            ..
        } = *self.program;
        // Comparing whole arrays would go through memory, and wait for its stores.
        lens[0] == x.1 && lens[1] == seed.1 && lens[2] == y.1 && lens[3] == derivative.1
    }

    /// The value and the derivative at a point and a seed.
    ///
    /// # Panics
    /// If their lengths do not fit.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub(crate) fn run(&mut self, inputs: [&[f64]; 2]) -> Result<[&[f64]; 2], Miss> {
        let program = &*self.program;
        let memory = Memory {
            workspace: self.workspace.as_mut_ptr(),
            data: program.image.data.as_ptr(),
        };
        // SAFETY: The workspace is from the program's image and is borrowed, and each slice is dropped before the next.
        unsafe {
            for port in 0..2 {
                copy(
                    inputs[port],
                    memory.write(program.inputs[port].0, program.inputs[port].1),
                );
            }
            program
                .cleared
                .iter()
                .for_each(|&((place, len), origin)| memory.write(place, len).fill(origin));
        }
        let outcome = program.run_steps(memory);
        if program.has_rules {
            pool::trim();
        }
        outcome.map_err(|guard| Miss::Guard(program.guards[guard as usize]))?;
        // SAFETY: The workspace stays borrowed for as long as the slices live.
        let outputs = program
            .outputs
            .map(|(place, len)| unsafe { memory.read(place, len) });
        if are_finite(outputs[0]) & are_finite(outputs[1]) {
            Ok(outputs)
        } else {
            Err(Miss::NotFinite)
        }
    }
}

/// `copy_from_slice`, without the call and the wide loads that would take much of a small model's time.
#[allow(unsafe_code)]
#[inline(always)]
pub(crate) fn copy(source: &[f64], target: &mut [f64]) {
    if source.len() > 16 || source.len() != target.len() {
        return target.copy_from_slice(source);
    }
    for (source, target) in source.iter().zip(target) {
        // SAFETY: It is a reference. Being volatile keeps the loop from becoming that call.
        *target = unsafe { std::ptr::read_volatile(source) };
    }
}

#[inline(always)]
fn are_finite(numbers: &[f64]) -> bool {
    // Only the exponent of ∞ and NaN carries into the sign.
    let carried = |x: &f64| (x.to_bits() & f64::INFINITY.to_bits()) + f64::MIN_POSITIVE.to_bits();
    numbers.iter().fold(0, |any, x| any | carried(x)) >> 63 == 0
}
