//! Gives any bytes to ulpfuzz's readers of numbers, formulas, corpus files and SPIR-V modules.

use std::path::Path;

use crate::corpus::{Corpus, Finding};
use crate::kernel::{BuildOptions, Mode, adapt};
use crate::number::Dtype;
use crate::reference::table::Op;
use crate::reference::{self, Contract, FOLD, FORMULA, Label, Limits, OpName};
use crate::report::digest::Digest;
use crate::report::{detail, html, junit, triage};
use crate::spirv::{self, Features, Grid, Interpreter, Invocation, Pipeline, Place};

/// Panics only if a reader is at fault. Any real file is a seed as it stands.
pub fn read_anything(data: &[u8], scratch: &Path) {
    match str::from_utf8(data) {
        _ if spirv::words(data).is_ok() => module(data),
        Ok(text) if text.contains("version") => corpus_file(text, scratch),
        Ok(text) => {
            for &dtype in Dtype::ALL {
                number(text, dtype);
                limits(text, dtype);
            }
        }
        Err(_) => {}
    }
}

/// What is read is shown as text that reads back the same.
fn number(text: &str, dtype: Dtype) {
    for bits in dtype.parse(text).into_iter().chain(dtype.parse_bits(text)) {
        assert_eq!(dtype.parse(&dtype.show_exact(bits)).ok(), Some(bits));
        let again = dtype.parse(&dtype.show_hex_float(bits));
        assert!(again.is_ok_and(|again| dtype.same(again, bits)));
    }
}

/// As a range, a generated program and a formula.
fn limits(text: &str, dtype: Dtype) {
    let range = Limits {
        range: vec![format!("a={text}")],
        ..Limits::default()
    };
    let program = Limits {
        tree: Some(text.into()),
        ..Limits::default()
    };
    let formula = Limits {
        formula: Some(text.into()),
        ..Limits::default()
    };
    for (op, limits) in [
        (Op::Cast(&Dtype::F32).name(), range),
        (OpName::known(FOLD), program),
        (OpName::known(FORMULA), formula),
    ] {
        drop(Contract::new(Label { op, dtype }, &limits));
    }
}

/// What is read can be reported, and is the same after it has been written.
fn corpus_file(text: &str, folder: &Path) {
    let corpus = Corpus::at(folder);
    let op = Op::FloorDivide.name();
    std::fs::write(folder.join(format!("{op}.toml")), text).expect("the folder is writable");
    let Ok(findings) = corpus.load(op) else {
        return;
    };
    for finding in &findings {
        drop(detail::render(finding));
    }
    drop(triage::show(&findings, folder));
    let digest = Digest::new(&findings, &[]);
    drop(html::render(&digest, folder));
    drop(junit::render(&digest));
    let written = corpus.update(op, |stored| stored.extend(findings.first().cloned()));
    written.expect("what was read can be written");
    let again = corpus.load(op).expect("what was written can be read");
    for finding in &findings {
        let is_same = |other: &Finding| other.is(finding) && other.note == finding.note;
        assert!(again.iter().any(is_same));
    }
}

fn module(bytes: &[u8]) {
    let Some(pipeline) = as_kernel(bytes).or_else(|| as_compiler_output(bytes)) else {
        return;
    };
    let Ok(interpreter) = Interpreter::new(&pipeline) else {
        return;
    };
    let a = 7.5f32.to_le_bytes().repeat(4);
    let b = 2f32.to_le_bytes().repeat(4);
    let invocation = Invocation {
        indices: vec![0],
        grid: Some(Grid {
            groups: [1, 1, 1],
            subgroup_size: 4,
        }),
        inputs: vec![(0, &a), (1, &b), (3, &[0; 16]), (5, &[1; 64])],
        push: &[1; 64],
        has_rivals: false,
    };
    let place = Place {
        binding: 3,
        offset: 0,
        bytes: 4,
    };
    interpreter.ideal(&invocation, &[place]);
    interpreter.forbids(&invocation, &[(place, 0)]);
}

fn as_kernel(bytes: &[u8]) -> Option<Pipeline> {
    let label = Label {
        op: Op::FloorDivide.name(),
        dtype: Dtype::F32,
    };
    let reference = reference::build(label, &Limits::default()).ok()?;
    let strict = Mode {
        strict: true,
        ..Mode::default()
    };
    // Without the validator, which would let little through.
    let words = spirv::words(bytes).ok()?;
    let options = BuildOptions::default();
    let adapted = adapt(
        &words,
        &options,
        reference.signature(),
        strict,
        &Features::default(),
    );
    Some(adapted.ok()?.0)
}

fn as_compiler_output(bytes: &[u8]) -> Option<Pipeline> {
    let words = spirv::words(bytes).ok()?;
    spirv::check_entry(&words).ok()?;
    Some(Pipeline {
        words,
        ..Pipeline::default()
    })
}
