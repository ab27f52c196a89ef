//! Fuzzes ulpfuzz's own readers of numbers, corpus files and SPIR-V modules. It needs no device.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use tempfile::TempDir;
use ulpfuzz::corpus::Corpus;
use ulpfuzz::kernel::{Form, Mode, Origin, Plan, Shader};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Contract, Formula, Limits, Op, Signature};
use ulpfuzz::report::digest::Digest;
use ulpfuzz::report::{detail, html, junit};
use ulpfuzz::spirv::{self, Features, Interpreter, Invocation, Pipeline, Place};

static FOLDER: LazyLock<TempDir> =
    LazyLock::new(|| TempDir::new().expect("a temporary folder can be made"));

// Any real file is a seed as it stands.
libfuzzer_sys::fuzz_target!(|data: &[u8]| match str::from_utf8(data) {
    _ if spirv::words(data).is_ok() => module(data),
    Ok(text) if text.contains("version") => corpus_file(text),
    Ok(text) => number(text),
    Err(_) => {}
});

/// What is read is shown as text that reads back the same.
fn number(text: &str) {
    for &dtype in Dtype::ALL {
        for bits in dtype.parse(text).into_iter().chain(dtype.parse_bits(text)) {
            assert_eq!(dtype.parse(&dtype.show_exact(bits)).ok(), Some(bits));
            assert!(
                dtype
                    .parse(&dtype.show_hex_float(bits))
                    .is_ok_and(|again| dtype.same(again, bits))
            );
        }
        let range = Limits {
            range: vec![format!("a={text}")],
            ..Limits::default()
        };
        drop((
            Contract::new(
                Signature {
                    op: Op::Cast(&Dtype::F32),
                    dtype,
                },
                &range,
            ),
            Formula::parse(text, dtype),
        ));
    }
}

/// What is read can be reported, and is the same after it has been written.
fn corpus_file(text: &str) {
    let (corpus, op) = (Corpus::at(FOLDER.path()), Op::FloorDivide);
    std::fs::write(FOLDER.path().join(format!("{op}.toml")), text).expect("the folder is writable");
    let Ok(findings) = corpus.load(op) else {
        return;
    };
    for finding in &findings {
        drop((
            detail::render(finding),
            Contract::new(finding.signature, &finding.limits),
        ));
    }
    let digest = Digest::new(findings.clone(), &[]);
    drop((
        html::render(&digest, &corpus.folder),
        junit::render(&digest),
    ));
    corpus
        .update(op, |stored| stored.extend(findings.first().cloned()))
        .expect("what was read can be written");
    let again = corpus.load(op).expect("what was written can be read");
    assert!(findings.iter().all(|finding| {
        again
            .iter()
            .any(|other| other.is(finding) && other.note == finding.note)
    }));
}

/// As a user's kernel, and as a compiler's output.
fn module(bytes: &[u8]) {
    let (origin, signature) = (
        Origin {
            file: Some("own.spv".into()),
            ..Origin::default()
        },
        Signature {
            op: Op::FloorDivide,
            dtype: Dtype::F32,
        },
    );
    let kernel = origin.kernel(Path::new(""), signature, ulpfuzz::kernel::to_hex(bytes));
    let plan = Plan::alone(
        Form::buffers(
            2,
            Mode {
                strict: true,
                ..Mode::default()
            },
        ),
        [0; 3],
    );
    let pipeline = match (
        Shader::build(&kernel, &plan, &Features::default()),
        spirv::words(bytes),
    ) {
        (Ok(shader), _) => shader.pipeline,
        (_, Ok(words)) if spirv::check_entry(&words).is_ok() => Pipeline {
            words,
            ..Pipeline::default()
        },
        _ => return,
    };
    let Ok(interpreter) = Interpreter::new(&pipeline) else {
        return;
    };
    let ([a, b], place) = (
        [7.5f32, 2.0].map(|value| value.to_le_bytes().repeat(4)),
        Place {
            binding: 3,
            offset: 0,
        },
    );
    let invocation = Invocation {
        index: 0,
        inputs: vec![(0, &a), (1, &b), (5, &[1; 64])],
        push: &[1; 64],
    };
    interpreter.ideal(&invocation, &[place]);
    interpreter.forbids(&invocation, &[(place, 0)]);
}
