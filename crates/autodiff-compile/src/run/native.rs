//! Scalar operations as machine code, by Cranelift.

use std::fmt::Display;
use std::sync::Mutex;

use chainrules_core::engine::trace;
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, InstBuilder, MemFlagsData, SigRef, Signature, StackSlotData, StackSlotKind,
    Type, Value,
};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::{Layout, Place};
use super::{Function, Guards, unless_it_panics};
use crate::basic::Basic;
use crate::flow::{Flow, Id, Op};
use crate::plan::Reason;
use crate::schedule::Kind;
use crate::sort_by_key;

/// A module that frees its code, which Cranelift's does not.
struct Owner(Option<JITModule>);

impl Owner {
    fn module(&mut self) -> &mut JITModule {
        self.0.as_mut().expect("the module lives until the end")
    }
}

#[allow(unsafe_code)]
impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: The functions are called only through the `Code` that holds this.
            unsafe { module.free_memory() };
        }
    }
}

#[allow(clippy::vec_box, reason = "the code holds their addresses")]
type Callees = Vec<Box<trace::Function>>;

/// Generated functions, with what they point to.
pub(super) struct Code {
    pub(super) functions: Vec<Function>,
    _callees: Callees,
    /// The lock is never taken. It lets threads share the code.
    _owner: Mutex<Owner>,
}

pub(super) struct Generator {
    owner: Owner,
    context: Context,
    builder: FunctionBuilderContext,
    defined: Vec<FuncId>,
    callees: Callees,
    has_fma: bool,
}

fn refused(error: impl Display) -> Reason {
    Reason::NoCode(error.to_string())
}

impl Generator {
    pub(super) fn new() -> Result<Self, Reason> {
        let mut flags = settings::builder();
        let verifies = if cfg!(test) { "true" } else { "false" };
        for (name, value) in [
            ("opt_level", "none"),
            ("is_pic", "false"),
            ("unwind_info", "false"),
            ("enable_verifier", verifies),
        ] {
            flags.set(name, value).map_err(refused)?;
        }
        let isa = cranelift_native::builder()
            .map_err(refused)?
            .finish(settings::Flags::new(flags))
            .map_err(refused)?;
        let has_fma = isa.has_native_fma();
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        Ok(Self {
            context: module.make_context(),
            owner: Owner(Some(module)),
            builder: FunctionBuilderContext::new(),
            defined: Vec::new(),
            callees: Vec::new(),
            has_fma,
        })
    }

    /// A function that runs these nodes, or this one scan. It returns the function's number.
    pub(super) fn define(
        &mut self,
        flow: &Flow,
        layout: &Layout,
        guards: &mut Guards,
        kinds: &[Kind],
        nodes: &[Id],
    ) -> Result<usize, Reason> {
        let module = self.owner.module();
        let signature = |parameters: &[Type], result: Type| Signature {
            params: parameters.iter().copied().map(AbiParam::new).collect(),
            returns: vec![AbiParam::new(result)],
            ..module.make_signature()
        };
        self.context.func.signature = signature(&[I64, I64], I32);
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        let (entry, exit) = (builder.create_block(), builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.set_cold_block(exit);
        builder.switch_to_block(entry);
        let failed_guard = builder.append_block_param(exit, I32);
        let mut body = Body {
            bases: [0, 1].map(|i| builder.block_params(entry)[i]),
            of_kernel: builder.import_signature(signature(&[F64], F64)),
            of_callee: builder.import_signature(signature(&[I64; 4], I8)),
            builder,
            exit,
            flow,
            layout,
            guards,
            callees: &mut self.callees,
            has_fma: self.has_fma,
            values: FxHashMap::default(),
            step: None,
        };
        for &id in nodes {
            match flow[id].op {
                Op::Scan { .. } => body.scan(id, kinds),
                _ => body.node(id),
            }
        }
        let (mut builder, no_guard) = (body.builder, 0);
        let passed = builder.ins().iconst(I32, no_guard);
        builder.ins().return_(&[passed]);
        builder.switch_to_block(exit);
        builder.ins().return_(&[failed_guard]);
        builder.seal_all_blocks();
        builder.finalize(module.target_config());

        let function = module
            .declare_anonymous_function(&self.context.func.signature)
            .map_err(refused)?;
        module
            .define_function(function, &mut self.context)
            .map_err(refused)?;
        module.clear_context(&mut self.context);
        self.defined.push(function);
        Ok(self.defined.len() - 1)
    }

    #[allow(unsafe_code)]
    pub(super) fn finish(mut self) -> Result<Code, Reason> {
        let module = self.owner.module();
        module.finalize_definitions().map_err(refused)?;
        // SAFETY: `define` gave each function this signature, in the platform's C convention.
        let function = |&id| unsafe {
            std::mem::transmute::<*const u8, Function>(module.get_finalized_function(id))
        };
        Ok(Code {
            functions: self.defined.iter().map(function).collect(),
            _callees: self.callees,
            _owner: Mutex::new(self.owner),
        })
    }
}

/// Whether the call returned.
#[allow(unsafe_code)]
unsafe extern "C" fn call(
    function: &trace::Function,
    x: *const f64,
    count: usize,
    y: *mut f64,
) -> bool {
    // SAFETY: `Body::call` passes its arguments on the stack, and the place of the function's results.
    let (x, y) = unsafe {
        (
            std::slice::from_raw_parts(x, count),
            std::slice::from_raw_parts_mut(y, function.results),
        )
    };
    unless_it_panics(|| (function.call)(x, y)).is_some()
}

/// A function that is being written.
struct Body<'a> {
    builder: FunctionBuilder<'a>,
    /// The workspace and the data.
    bases: [Value; 2],
    exit: Block,
    of_kernel: SigRef,
    of_callee: SigRef,
    flow: &'a Flow,
    layout: &'a Layout,
    guards: &'a mut Guards,
    callees: &'a mut Callees,
    has_fma: bool,
    /// What this function has computed: numbers, and truth values as integers.
    values: FxHashMap<Id, Value>,
    /// Within a scan, the bytes by which the current element of a wide node is past its first.
    step: Option<Value>,
}

impl Body<'_> {
    /// A base, and an offset from it.
    fn address(&mut self, place: Place, step: Option<Value>) -> (Value, i32) {
        let mut base = self.bases[usize::from(place.is_data)];
        let bytes = 8 * place.offset as i64;
        if let Some(step) = step {
            base = self.builder.ins().iadd(base, step);
        }
        match i32::try_from(bytes) {
            Ok(bytes) => (base, bytes),
            Err(_) => (self.plus(base, bytes), 0),
        }
    }

    fn plus(&mut self, integer: Value, more: i64) -> Value {
        let more = self.builder.ins().iconst(I64, more);
        self.builder.ins().iadd(integer, more)
    }

    fn load(&mut self, place: Place, step: Option<Value>) -> Value {
        let (base, offset) = self.address(place, step);
        self.builder
            .ins()
            .load(F64, MemFlagsData::trusted(), base, offset)
    }

    fn store(&mut self, value: Value, place: Place, step: Option<Value>) {
        let (base, offset) = self.address(place, step);
        self.builder
            .ins()
            .store(MemFlagsData::trusted(), value, base, offset);
    }

    /// What other functions computed is loaded for each use, where it can be an instruction's operand.
    fn number(&mut self, x: Id) -> Value {
        match self.values.get(&x) {
            Some(&truth) if self.flow.gives_truth(x) => {
                let [one, zero] = [1.0, 0.0].map(|number| self.builder.ins().f64const(number));
                self.builder.ins().select(truth, one, zero)
            }
            Some(&value) => value,
            None => self.load(
                self.layout.of(x),
                self.step.filter(|_| self.flow[x].len > 0),
            ),
        }
    }

    fn truth(&mut self, x: Id) -> Value {
        match self.values.get(&x) {
            Some(&truth) if self.flow.gives_truth(x) => truth,
            _ => {
                let number = self.number(x);
                self.compare(FloatCC::NotEqual, number, 0.0)
            }
        }
    }

    fn compare(&mut self, relation: FloatCC, x: Value, number: f64) -> Value {
        let number = self.builder.ins().f64const(number);
        self.builder.ins().fcmp(relation, x, number)
    }

    /// Leaves the function unless `condition` is `expected`.
    fn require(&mut self, condition: Value, expected: bool, guard: u32) {
        let (next, failure) = (self.builder.create_block(), self.builder.create_block());
        let [if_true, if_false] = if expected {
            [next, failure]
        } else {
            [failure, next]
        };
        self.builder
            .ins()
            .brif(condition, if_true, &[], if_false, &[]);
        self.builder.set_cold_block(failure);
        self.builder.switch_to_block(failure);
        let outcome = self.builder.ins().iconst(I32, i64::from(guard) + 1);
        self.builder.ins().jump(self.exit, &[outcome.into()]);
        self.builder.switch_to_block(next);
    }

    fn guard(&mut self, id: Id, [low, high]: [f64; 2]) {
        let (x, guard) = (self.flow[id].operands[0], self.guards.add(self.flow, id));
        if self.flow.gives_truth(x) {
            let truth = self.truth(x);
            return self.require(truth, low == 1.0, guard);
        }
        let x = self.number(x);
        if [low, high] == [f64::MIN, f64::MAX] || [low, high] == [f64::NEG_INFINITY, f64::INFINITY]
        {
            // x − x is a number just where x is finite.
            let x = if high == f64::MAX {
                self.builder.ins().fsub(x, x)
            } else {
                x
            };
            let is_number = self.builder.ins().fcmp(FloatCC::Ordered, x, x);
            return self.require(is_number, true, guard);
        }
        let tests = [
            (low != f64::NEG_INFINITY).then_some((FloatCC::GreaterThanOrEqual, low)),
            (high != f64::INFINITY).then_some((FloatCC::LessThanOrEqual, high)),
        ];
        for (relation, bound) in tests.into_iter().flatten() {
            let is_within = self.compare(relation, x, bound);
            self.require(is_within, true, guard);
        }
    }

    fn call(&mut self, id: Id, function: &trace::Function) -> Value {
        let (operands, results) = (&self.flow[id].operands, self.layout.of(id));
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * operands.len() as u32, 3);
        let slot = self.builder.create_sized_stack_slot(slot);
        let arguments = self.builder.ins().stack_addr(I64, slot, 0);
        for (&x, offset) in operands.iter().zip((0..).step_by(8)) {
            let x = self.number(x);
            self.builder
                .ins()
                .store(MemFlagsData::trusted(), x, arguments, offset);
        }
        let callee = Box::new(function.clone());
        let [target, function, count] = [
            (call as *const ()).expose_provenance(),
            std::ptr::from_ref(&*callee).expose_provenance(),
            operands.len(),
        ]
        .map(|integer| self.builder.ins().iconst(I64, integer as i64));
        self.callees.push(callee);
        let y = self.plus(self.bases[0], 8 * results.offset as i64);
        let call = self.builder.ins().call_indirect(
            self.of_callee,
            target,
            &[function, arguments, count, y],
        );
        let guard = self.guards.add(self.flow, id);
        self.require(self.builder.inst_results(call)[0], true, guard);
        self.load(results, None)
    }

    fn basic(&mut self, basic: Basic, operands: &[Id]) -> Value {
        let truths = match basic {
            Basic::And | Basic::Or | Basic::Not => operands.len(),
            _ => usize::from(basic == Basic::Select),
        };
        let x = Vec::from_iter(operands.iter().enumerate().map(|(i, &x)| {
            if i < truths {
                self.truth(x)
            } else {
                self.number(x)
            }
        }));
        let (a, b, has_fma) = (x[0], x[x.len().min(2) - 1], self.has_fma);
        let ins = self.builder.ins();
        match basic {
            Basic::Copy => a,
            Basic::Neg => ins.fneg(a),
            Basic::Abs => ins.fabs(a),
            Basic::Sqrt => ins.sqrt(a),
            Basic::Add => ins.fadd(a, b),
            Basic::Sub => ins.fsub(a, b),
            Basic::Mul => ins.fmul(a, b),
            Basic::Div => ins.fdiv(a, b),
            Basic::Copysign => ins.fcopysign(a, b),
            Basic::Less => ins.fcmp(FloatCC::LessThan, a, b),
            Basic::Equal => ins.fcmp(FloatCC::Equal, a, b),
            Basic::And => ins.band(a, b),
            Basic::Or => ins.bor(a, b),
            Basic::Select => ins.select(a, b, x[2]),
            Basic::IfLess | Basic::IfEqual => {
                let holds = match basic {
                    Basic::IfLess => ins.fcmp(FloatCC::LessThan, a, b),
                    _ => ins.fcmp(FloatCC::Equal, a, b),
                };
                self.builder.ins().select(holds, x[2], x[3])
            }
            Basic::Not => {
                let zero = ins.iconst(I8, 0);
                self.builder.ins().icmp(IntCC::Equal, a, zero)
            }
            Basic::MulAdd if has_fma => ins.fma(a, b, x[2]),
            Basic::MulSub if has_fma => {
                let negated = ins.fneg(a);
                self.builder.ins().fma(negated, b, x[2])
            }
            Basic::MulAdd | Basic::MulSub => {
                let product = ins.fmul(a, b);
                if basic == Basic::MulAdd {
                    self.builder.ins().fadd(x[2], product)
                } else {
                    self.builder.ins().fsub(x[2], product)
                }
            }
            Basic::StrongMul => {
                let product = ins.fmul(a, b);
                let [a_is_zero, b_is_zero] = [a, b].map(|x| self.compare(FloatCC::Equal, x, 0.0));
                let builder = &mut self.builder;
                let has_zero = builder.ins().bor(a_is_zero, b_is_zero);
                let is_nan = builder.ins().fcmp(FloatCC::Unordered, product, product);
                let zero_wins = builder.ins().band(has_zero, is_nan);
                let zero = builder.ins().f64const(0.0);
                builder.ins().select(zero_wins, zero, product)
            }
        }
    }

    fn node(&mut self, id: Id) {
        let node = &self.flow[id];
        let value = match &node.op {
            Op::Basic(basic) => self.basic(*basic, &node.operands),
            Op::Kernel(kernel) => {
                let (x, target) = (self.number(node.operands[0]), kernel.on_scalar() as usize);
                let target = self.builder.ins().iconst(I64, target as i64);
                let call = self
                    .builder
                    .ins()
                    .call_indirect(self.of_kernel, target, &[x]);
                self.builder.inst_results(call)[0]
            }
            Op::Call(function) => self.call(id, function),
            Op::Result(_) => self.load(self.layout.of(id), None),
            Op::Guard(bounds, _) => return self.guard(id, bounds.map(f64::from_bits)),
            Op::Pack => {
                for (index, &x) in node.operands.iter().enumerate() {
                    let place = self.layout.of(id).plus(index);
                    if self.layout.places[x.index()] != Some(place) && !self.flow.is_constant(x) {
                        let x = self.number(x);
                        self.store(x, place, None);
                    }
                }
                return;
            }
            _ => unreachable!("no other operation is native"),
        };
        self.values.insert(id, value);
        if let (Op::Basic(_) | Op::Kernel(_), Some(place)) =
            (&node.op, self.layout.places[id.index()])
        {
            let number = self.number(id);
            self.store(number, place, None);
        }
    }

    fn scan(&mut self, id: Id, kinds: &[Kind]) {
        let (node, states) = (&self.flow[id], self.layout.of(id));
        let (steps, backwards) = (node.len - 1, node.op == Op::Scan { backwards: true });
        let (mut pending, mut body) = (vec![node.operands[1]], FxHashSet::default());
        while let Some(x) = pending.pop() {
            if kinds[x.index()] == Kind::Carried && body.insert(x) {
                pending.extend(&self.flow[x].operands);
            }
        }
        let mut body = Vec::from_iter(body);
        sort_by_key(&mut body, |x| [x.0]);

        let first = self.number(node.operands[0]);
        self.store(first, states.plus(if backwards { steps } else { 0 }), None);
        let (start, end, stride) = if backwards {
            (8 * steps as i64 - 8, -8, -8)
        } else {
            (0, 8 * steps as i64, 8)
        };
        let (head, after) = (self.builder.create_block(), self.builder.create_block());
        let step = self.builder.append_block_param(head, I64);
        let state = self.builder.append_block_param(head, F64);
        let start = self.builder.ins().iconst(I64, start);
        self.builder.ins().jump(head, &[start.into(), first.into()]);

        self.builder.switch_to_block(head);
        self.step = Some(step);
        for x in body {
            if self.flow[x].op == Op::Carried {
                self.values.insert(x, state);
            } else {
                self.node(x);
            }
        }
        let next = self.number(node.operands[1]);
        self.store(next, states.plus(usize::from(!backwards)), Some(step));
        let (step, end) = (self.plus(step, stride), self.builder.ins().iconst(I64, end));
        let goes_on = self.builder.ins().icmp(IntCC::NotEqual, step, end);
        self.builder
            .ins()
            .brif(goes_on, head, &[step.into(), next.into()], after, &[]);
        self.builder.switch_to_block(after);
    }
}
