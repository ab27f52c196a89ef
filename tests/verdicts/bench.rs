//! Kernels, campaigns and single questions, from words as a user types them.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use ulpfuzz::corpus::Corpus;
use ulpfuzz::device::{Backend, Model};
use ulpfuzz::kernel::{self, Form, Kernel, Mode, Origin, Plan};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Contract, Op, Operands, Results, Signature};
use ulpfuzz::run::search::{
    Budget, Campaign, KernelChoice, KernelTest, Selection, Shard, Summary, WorkerPool,
};
use ulpfuzz::screen::Mismatch;
use ulpfuzz::spirv::{Choice, Features};
use ulpfuzz::triage::Judgement;

use crate::emulator::{emulate, ideal};

pub const DEFAULT: Mode = Mode {
    vector: false,
    maintenance8: false,
    strict: false,
    strided: false,
    length: 0,
};
pub const STRICT: Mode = Mode {
    strict: true,
    ..DEFAULT
};

pub fn signature(op: &str, dtype: Dtype) -> Signature {
    Signature::new(Op::select(op).unwrap()[0], dtype).unwrap()
}

pub fn test(kernel: Kernel) -> KernelTest {
    let contract = Contract::plain(kernel.signature);
    KernelTest::new(kernel, contract).unwrap()
}

/// The kernel that is the op's own instruction.
pub fn instruction(op: &str, dtype: Dtype) -> Kernel {
    kernel::built_in(signature(op, dtype))
        .into_iter()
        .find(|kernel| kernel.name == "instruction")
        .unwrap()
}

pub fn expression(op: &str, dtype: Dtype, expr: &str) -> Kernel {
    Origin {
        expr: Some(expr.into()),
        ..Origin::default()
    }
    .load(Path::new("."), signature(op, dtype))
    .unwrap()
}

pub fn source(op: &str, dtype: Dtype, glsl: &str) -> Kernel {
    Origin::default().kernel(Path::new("."), signature(op, dtype), glsl.into())
}

pub fn operands(kernel: &Kernel, words: &str) -> Operands {
    kernel
        .signature
        .parse_operands(&words.split(' ').collect::<Vec<_>>(), Dtype::parse)
        .unwrap()
}

pub fn results(kernel: &Kernel, words: &str) -> Results {
    let mut bits = words
        .split(' ')
        .zip(kernel.signature.outputs())
        .map(|(word, dtype)| dtype.parse(word).unwrap());
    [(); 2].map(|()| bits.next().unwrap_or(0))
}

pub fn buffers(kernel: &Kernel, mode: Mode) -> Form {
    Form::buffers(kernel.signature.arity(), mode)
}

pub fn with_model<T>(
    kernel: &Kernel,
    features: Features,
    plan: &Plan,
    ask: impl FnOnce(&Model) -> T,
) -> T {
    ask(emulate(features, ideal)
        .prepare(kernel, plan)
        .unwrap()
        .model()
        .unwrap())
}

/// The judgement on what the device makes of one case, which must be wrong.
pub fn judge(backend: &dyn Backend, kernel: Kernel, mode: Mode, case: &str) -> Judgement {
    let (form, operands, test) = (
        buffers(&kernel, mode),
        operands(&kernel, case),
        test(kernel),
    );
    let explainer = test.explainer(backend);
    let got = explainer.runner.alone(form, operands).unwrap();
    explainer
        .judge(
            form,
            &Mismatch::confirm(&test.contract, operands, got).expect("the result is right"),
        )
        .unwrap()
}

/// Fuzzes an op's own instruction in every form.
pub fn campaign(op: &str, dtype: Dtype, features: Features, pick: fn(&Choice) -> u64) -> Summary {
    let folder = tempfile::tempdir().unwrap();
    let corpus = Corpus::at(&folder.path().join("corpus"));
    let selection = Selection {
        op: vec![op.into()],
        dtype: vec![dtype.to_string()],
        kernels: KernelChoice {
            kernel: vec!["instruction".into()],
            ..KernelChoice::default()
        },
        ..Selection::default()
    };
    let work = selection
        .work(folder.path(), &selection.signatures().unwrap())
        .unwrap();
    let connect = || anyhow::Ok(Box::new(emulate(features.clone(), pick)) as Box<dyn Backend>);
    let interrupted = &AtomicBool::new(false);
    let pool = WorkerPool {
        connect: &connect,
        threads: 1,
        shard: Shard::WHOLE,
        deadline: None,
        interrupted,
    };
    Campaign {
        work: &work,
        corpus: &corpus,
        pool,
        budget: Budget::Cases(6000),
        seed: 1,
    }
    .run(|_| {})
    .unwrap()
}
