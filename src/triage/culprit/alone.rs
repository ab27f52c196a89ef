//! Running one instruction of a kernel by itself on the device.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::subject::Subject;
use crate::device::runner::RunResult;
use crate::device::{DeviceError, Fault, PrepareError, Program, is_poison};
use crate::kernel::{self, Code, CompileError, Feed, Form, Kernel, Mode, Plan};
use crate::reference::table::{Op, TypedOp};
use crate::reference::{
    Batch, Contract, Limits, NO_OPERANDS, OPERAND_NAMES, Operands, Reference, Results,
};
use crate::spirv::{Constants, EmulatedStep, Opcode};

/// One failure's experiments compile at most so many programs, and run at most so many cases.
const MAX_PROGRAMS: usize = 48;
const MAX_DISPATCHES: usize = 512;

/// A kernel that is one instruction, and a case for it.
#[derive(Clone)]
pub struct InstructionAlone {
    pub kernel: Kernel,
    pub contract: Contract,
    pub form: Form,
    pub operands: Operands,
}

/// What the device gave for an instruction alone.
#[derive(Clone)]
pub struct Answer {
    pub case: InstructionAlone,
    pub result: u64,
    results: Results,
    program: Rc<dyn Program>,
}

impl Answer {
    /// Whether it is certain that Vulkan permits no such result.
    pub fn is_forbidden(&self) -> bool {
        let model = self.program.model();
        model.is_some_and(|model| model.forbids(self.case.operands, self.results))
    }

    pub fn was_never_stored(&self) -> bool {
        let dtype = self.case.kernel.signature.output(0);
        dtype.bits > 8 && is_poison(dtype, self.result)
    }
}

/// The one-instruction programs that a kernel's failures have needed, by their text.
#[derive(Default)]
pub struct ProbePrograms(RefCell<HashMap<(String, TypedOp, Plan), MaybeProgram>>);

/// `None` if the device refused it.
type MaybeProgram = Option<Rc<dyn Program>>;

pub struct Prober<'a> {
    subject: &'a Subject<'a>,
    constants: Constants,
    programs: &'a ProbePrograms,
    compiled: usize,
    dispatches: usize,
    /// The first step that crashed or hung the device.
    pub crashed: Option<(EmulatedStep, Fault)>,
}

impl<'a> Prober<'a> {
    pub fn new(subject: &'a Subject, programs: &'a ProbePrograms) -> Self {
        Self {
            subject,
            constants: subject.observe(|run| run.constants()),
            programs,
            compiled: 0,
            dispatches: 0,
            crashed: None,
        }
    }

    /// Runs the kernel under the interpreter, and the steps that are `wanted` on the device too.
    /// `take` gives each its result, or ends the device's part.
    pub fn replay(
        &mut self,
        wanted: impl Fn(&EmulatedStep) -> bool,
        mut take: impl FnMut(&EmulatedStep, Answer) -> ControlFlow<(), u64>,
    ) -> RunResult<Option<Results>> {
        let mut progress = Ok(ControlFlow::Continue(()));
        let results = self.subject.replay(|step| {
            if !matches!(progress, Ok(ControlFlow::Continue(()))) || !wanted(step) {
                return step.ideal;
            }
            match self.run(step, self.form_of(step)) {
                Ok(Some(answer)) => match take(step, answer) {
                    ControlFlow::Continue(result) => return result,
                    ControlFlow::Break(()) => progress = Ok(ControlFlow::Break(())),
                },
                Ok(None) => {}
                Err(error) => progress = Err(error),
            }
            step.ideal
        });
        progress.map(|_| results)
    }

    /// The step's form within the kernel: an operand that derives only from constants is one.
    pub fn form_of(&self, step: &EmulatedStep) -> Form {
        let mode = Mode {
            strict: self.subject.form.mode.strict,
            maintenance8: self.subject.form.mode.maintenance8,
            vector: self.subject.form.mode.vector,
            ..Mode::default()
        };
        let mut form = Form::buffers(step.typed_op.arity(), mode);
        // A driver may fold literals and yet compute with specialization constants.
        let constant = if self.subject.form.feeds.contains(&Feed::Spec) {
            Feed::Spec
        } else {
            Feed::Literal
        };
        for index in 0..form.arity {
            if self.constants.has_operand(step.id, index) {
                form.feeds[index] = constant;
            }
        }
        form.mode.vector &= !form.has_constants();
        form
    }

    /// `None` if the instruction cannot run alone, or gives no result.
    pub fn run(&mut self, step: &EmulatedStep, form: Form) -> RunResult<Option<Answer>> {
        if self.crashed.is_some() || self.dispatches == MAX_DISPATCHES {
            return Ok(None);
        }
        let has_compiler = self.subject.runner.backend.properties().has_compiler;
        let Some(case) = InstructionAlone::new(step, form, has_compiler) else {
            return Ok(None);
        };
        let plan = Plan::alone(case.form, case.operands);
        let Some(program) = self.program(&case.kernel, step.typed_op, &plan)? else {
            return Ok(None);
        };
        self.dispatches += 1;
        let cases = vec![case.operands; plan.slots.len()];
        let mut batch = Batch::of(case.kernel.signature, &cases);
        match program.evaluate(&mut batch) {
            Ok(()) => {}
            Err(DeviceError::Refusal(_)) => return Ok(None),
            Err(DeviceError::Fault(fault)) => {
                self.crashed = Some((*step, fault));
                return Ok(None);
            }
            Err(DeviceError::Other(error)) => return Err(error.into()),
        }
        let results = batch.results(0);
        Ok(Some(Answer {
            case,
            result: results[0],
            results,
            program,
        }))
    }

    fn program(
        &mut self,
        kernel: &Kernel,
        typed_op: TypedOp,
        plan: &Plan,
    ) -> RunResult<MaybeProgram> {
        let text = kernel.glsl().map(|glsl| glsl.text.clone());
        let key = (text.unwrap_or_default(), typed_op, plan.clone());
        let mut programs = self.programs.0.borrow_mut();
        if let Some(known) = programs.get(&key) {
            return Ok(known.clone());
        }
        if self.compiled == MAX_PROGRAMS {
            return Ok(None);
        }
        self.compiled += 1;
        let program = match self.subject.runner.backend.prepare(kernel, plan) {
            Ok(program) => Some(program),
            Err(PrepareError::Refusal(_)) => None,
            // SPIR-V has instructions on types for which GLSL has none.
            Err(PrepareError::Other(error)) if error.is::<CompileError>() => None,
            Err(PrepareError::Other(error)) => return Err(error.into()),
        };
        programs.insert(key, program.clone());
        Ok(program)
    }
}

impl InstructionAlone {
    /// `None` for a step that is only a part of its instruction, as a product in OpDot is.
    ///
    /// A compiler under test need not inline the kernel, so `inlines_constants` writes them into it.
    fn new(step: &EmulatedStep, mut form: Form, inlines_constants: bool) -> Option<Self> {
        let typed_op = TypedOp::new(step.typed_op.op, step.typed_op.dtype).ok()?;
        let reference: Arc<dyn Reference> = Arc::new(typed_op);
        let mut operands = NO_OPERANDS;
        operands[..form.arity].copy_from_slice(&step.operands[..form.arity]);
        let kernel = if matches!(typed_op.op, Op::Modf | Op::Frexp) {
            kernel::built_in(&reference).into_iter().next()?
        } else {
            let inlined = form.constants().map(|is_one| is_one && inlines_constants);
            generated_kernel(step, reference.clone(), &inlined)?
        };
        form.mode.vector &= kernel.has_vector_variant;
        Some(Self {
            kernel,
            contract: Contract::of(reference, &Limits::default()).ok()?,
            form,
            operands,
        })
    }
}

fn generated_kernel(
    step: &EmulatedStep,
    reference: Arc<dyn Reference>,
    inlined: &[bool],
) -> Option<Kernel> {
    let qualifier = match whole_instruction(step)? {
        Opcode::Core(opcode) => format!("id = {}", opcode as u32),
        Opcode::Glsl(opcode) => format!("set = \"GLSL.std.450\", id = {}", opcode as u32),
    };
    let mut parameters = Vec::new();
    let mut arguments = Vec::new();
    for (index, (dtype, bits)) in step.typed_operands().enumerate() {
        let name = OPERAND_NAMES[index];
        let is_first_type = dtype == step.typed_op.dtype;
        let type_name = if is_first_type { "T" } else { dtype.glsl };
        parameters.push(format!("{type_name} {name}"));
        arguments.push(if inlined[index] {
            dtype.glsl_literal(bits)
        } else {
            name.into()
        });
    }
    let parameters = parameters.join(", ");
    let arguments = arguments.join(", ");
    let instruction = step.instruction;
    let text = format!(
        "spirv_instruction({qualifier}) RESULT_T instruction({parameters}); // {instruction}\n\n\
         RESULT_T kernel({parameters}) {{ return instruction({arguments}); }}\n"
    );
    let glsl = kernel::Glsl {
        path: format!("{instruction}.glsl"),
        text,
        is_built_in: true,
        ..kernel::Glsl::default()
    };
    Some(Kernel {
        name: instruction.to_string(),
        signature: reference.signature(),
        reference,
        summary: "One instruction alone.",
        has_vector_variant: step.typed_op.op != Op::Ldexp,
        origin: None,
        code: Code::Glsl(glsl),
    })
}

/// The instruction that computes just this step.
fn whole_instruction(step: &EmulatedStep) -> Option<Opcode> {
    use Core::{IAddCarry, ISubBorrow, SMulExtended, UMulExtended};
    match step.instruction {
        Opcode::Core(Core::VectorTimesScalar) => Some(Opcode::Core(Core::FMul)),
        Opcode::Core(IAddCarry | ISubBorrow | SMulExtended | UMulExtended) => None,
        Opcode::Core(Core::Dot | Core::QuantizeToF16) => None,
        Opcode::Glsl(Glsl::FMix | Glsl::Radians | Glsl::Degrees | Glsl::Step) => None,
        Opcode::Glsl(Glsl::PackHalf2x16 | Glsl::UnpackHalf2x16) => None,
        Opcode::Glsl(Glsl::Modf | Glsl::ModfStruct) => None,
        Opcode::Core(opcode) if spans_invocations(opcode) => None,
        whole => Some(whole),
    }
}

/// Whether it is an atomic or a subgroup operation.
fn spans_invocations(opcode: Core) -> bool {
    let mut operands = INSTRUCTION_TABLE.get(opcode).operands.iter();
    operands.any(|operand| operand.kind == OperandKind::IdScope)
}
