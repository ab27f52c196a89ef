//! What the tests of the interpreter and of triage share: an emulated device, and kernels and cases
//! from words as a user types them.

mod emulator;
mod whole_shader;

use std::path::Path;
use std::sync::Arc;

pub use emulator::{all_controls, emulate, ideal, liberal, with_float_controls2};
pub use whole_shader::{WholeShader, word};

use crate::device::{Backend, Model};
use crate::kernel::{self, Form, Kernel, Mode, Origin, Plan, Source};
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::reference::{Contract, Limits, Mismatch, Operands, Reference, Results};
use crate::run::search::KernelTest;
use crate::spirv::Features;
use crate::triage::Judgement;

pub const DEFAULT: Mode = Mode {
    vector: false,
    maintenance8: false,
    strict: false,
    stride: 0,
    mixed_strides: false,
    offset: 0,
    length: 0,
};
pub const STRICT: Mode = Mode {
    strict: true,
    ..DEFAULT
};

pub fn reference(op: &str, dtype: Dtype) -> Arc<dyn Reference> {
    Arc::new(TypedOp::new(Op::named(op).unwrap(), dtype).unwrap())
}

fn contract(kernel: &Kernel) -> Contract {
    Contract::of(kernel.reference.clone(), &Limits::default()).unwrap()
}

pub fn kernel_test(kernel: Kernel) -> KernelTest {
    let contract = contract(&kernel);
    KernelTest::new(kernel, contract).unwrap()
}

/// Every built-in kernel of the op table.
pub fn built_in_kernels() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for typed_op in TypedOp::all() {
        let reference: Arc<dyn Reference> = Arc::new(typed_op);
        kernels.extend(kernel::built_in(&reference));
    }
    kernels
}

/// The kernel that is the op's own instruction.
pub fn instruction(op: &str, dtype: Dtype) -> Kernel {
    kernel::built_in(&reference(op, dtype))
        .into_iter()
        .find(|kernel| kernel.name == "instruction")
        .unwrap()
}

pub fn expression(op: &str, dtype: Dtype, expr: &str) -> Kernel {
    let origin = Origin::from(Source::Expression(expr.into()));
    origin.load(Path::new("."), &reference(op, dtype)).unwrap()
}

pub fn source(op: &str, dtype: Dtype, glsl: &str) -> Kernel {
    Origin::from(Source::Glsl("kernel.glsl".into())).kernel(
        Path::new("."),
        &reference(op, dtype),
        glsl.into(),
    )
}

pub fn operands(kernel: &Kernel, words: &str) -> Operands {
    let words: Vec<_> = words.split(' ').collect();
    contract(kernel)
        .parse_operands(&words, Dtype::parse)
        .unwrap()
}

pub fn results(kernel: &Kernel, words: &str) -> Results {
    let mut results = Results::default();
    for (index, word) in words.split(' ').enumerate() {
        results[index] = kernel.signature.output(index).parse(word).unwrap();
    }
    results
}

pub fn buffers(kernel: &Kernel, mode: Mode) -> Form {
    Form::buffers(kernel.signature.arity(), mode)
}

/// Asks about the module that a device with these features would be given.
pub fn with_model<T>(
    kernel: &Kernel,
    features: Features,
    plan: &Plan,
    ask: impl FnOnce(&Model) -> T,
) -> T {
    let backend = emulate(features, ideal);
    let program = backend.prepare(kernel, plan).unwrap();
    ask(program.model().unwrap())
}

/// The judgement on what the device makes of one case, which must be wrong.
pub fn judge(backend: &dyn Backend, kernel: Kernel, mode: Mode, case: &str) -> Judgement {
    let form = buffers(&kernel, mode);
    let operands = operands(&kernel, case);
    let test = kernel_test(kernel);
    let explainer = test.explainer(backend);
    let got = explainer.runner.alone(form, operands).unwrap();
    let mismatch = Mismatch::confirm(&test.contract, operands, got).expect("the result is right");
    explainer.judge(form, &mismatch).unwrap()
}
