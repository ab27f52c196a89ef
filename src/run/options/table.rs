//! The one definition of each option that chooses or shapes work. The command line, its help, the
//! `ULPFUZZ_*` variables, ulpfuzz.toml and the library all read this table.

use super::definition::{Arity, Definition, Topic};
use super::values::{
    parse_cases, parse_duration, parse_flag, parse_hang_limit, parse_variant, push, set,
    variant_names,
};
use crate::device::FrontEnd;
use crate::reference::Semantics;
use crate::reference::program::Language;
use crate::triage::Verdict;
use anyhow::Context;

/// What most options have.
const USUAL: Definition = Definition {
    name: "",
    short: None,
    variable: None,
    topic: Topic::Ops,
    arity: Arity::One,
    value_name: "",
    choices: None,
    help: "",
    store: |_, _| Ok(()),
};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "op",
        variable: Some("ULPFUZZ_OP"),
        topic: Topic::Ops,
        arity: Arity::List,
        value_name: "OPS",
        help: "Ops or named formulas, or the families division, rounding, arithmetic, \
               elementary and cast; fold tries generated programs [default: the op table]",
        store: |to, text| push(&mut to.selection.op, text),
        ..USUAL
    },
    Definition {
        name: "dtype",
        variable: Some("ULPFUZZ_DTYPE"),
        topic: Topic::Ops,
        arity: Arity::List,
        value_name: "DTYPES",
        help: "Operand types [default: all that the op and the device take]",
        store: |to, text| push(&mut to.selection.dtype, text),
        ..USUAL
    },
    Definition {
        name: "kernel",
        variable: Some("ULPFUZZ_KERNEL"),
        topic: Topic::Kernels,
        arity: Arity::Repeated,
        value_name: "NAME|FILE",
        help: "A built-in kernel's name, a GLSL or .py file that defines the function `kernel`, \
               or a whole shader: .comp, .wgsl or .spv [default: all built-in ones]",
        store: |to, text| push(&mut to.selection.kernels.kernel, text),
        ..USUAL
    },
    Definition {
        name: "expr",
        topic: Topic::Kernels,
        arity: Arity::Repeated,
        value_name: "EXPR",
        help: "A GLSL expression in the operands, such as 'floor(a / b)'",
        store: |to, text| push(&mut to.selection.kernels.expr, text),
        ..USUAL
    },
    Definition {
        name: "glsl",
        topic: Topic::Kernels,
        arity: Arity::Repeated,
        value_name: "TEXT",
        help: "GLSL that defines the function `kernel`, in place of a file",
        store: |to, text| push(&mut to.selection.kernels.glsl, text),
        ..USUAL
    },
    Definition {
        name: "include",
        short: Some('I'),
        topic: Topic::Kernels,
        arity: Arity::Repeated,
        value_name: "DIR",
        help: "A folder in which to look for a kernel's includes",
        store: |to, text| push(&mut to.selection.kernels.include, text),
        ..USUAL
    },
    Definition {
        name: "define",
        short: Some('D'),
        topic: Topic::Kernels,
        arity: Arity::Repeated,
        value_name: "NAME[=VALUE]",
        help: "A macro for GLSL, or the value of a WGSL override",
        store: |to, text| push(&mut to.selection.kernels.define, text),
        ..USUAL
    },
    Definition {
        name: "entry",
        topic: Topic::Kernels,
        value_name: "NAME",
        help: "The entry point of a WGSL file that has several",
        store: |to, text| set(&mut to.selection.kernels.entry, text),
        ..USUAL
    },
    Definition {
        name: "bind",
        topic: Topic::Kernels,
        arity: Arity::List,
        value_name: "ROLE=PLACE",
        help: "Where a whole shader has its operands and results, by binding or name, as in \
               a=0,b=1,out=2 [default: inferred, if that is certain]",
        store: |to, text| push(&mut to.selection.kernels.bind, text),
        ..USUAL
    },
    Definition {
        name: "set",
        topic: Topic::Kernels,
        arity: Arity::List,
        value_name: "NAME=EXPR",
        help: "A push constant, uniform member or specialization constant of a whole shader, as \
               in 'count=ceil(n/4)'; n is the number of elements",
        store: |to, text| push(&mut to.selection.kernels.set, text),
        ..USUAL
    },
    Definition {
        name: "groups",
        topic: Topic::Kernels,
        arity: Arity::List,
        value_name: "X[,Y[,Z]]",
        help: "The workgroups that a whole shader is dispatched with, as in 'ceil(n/64)' \
               [default: enough along x for --group-elements]",
        store: |to, text| push(&mut to.selection.kernels.groups, text),
        ..USUAL
    },
    Definition {
        name: "group-elements",
        topic: Topic::Kernels,
        value_name: "N",
        help: "How many elements one workgroup of a whole shader handles [default: one for each \
               invocation]",
        store: |to, text| set(&mut to.selection.kernels.group_elements, text),
        ..USUAL
    },
    Definition {
        name: "ref",
        variable: Some("ULPFUZZ_REF"),
        topic: Topic::Contract,
        value_name: "FORMULA",
        help: "Judge against a formula in a, b, c and d, such as 'a / (1 + exp(-a))'; --op may \
               then name it",
        store: |to, text| set(&mut to.selection.limits.formula, text),
        ..USUAL
    },
    Definition {
        name: "signature",
        variable: Some("ULPFUZZ_SIGNATURE"),
        topic: Topic::Contract,
        value_name: "DTYPES->DTYPE",
        help: "The dtypes of a formula's operands and result, as in 'i32,f32->f32'",
        store: |to, text| set(&mut to.selection.limits.signature, text),
        ..USUAL
    },
    Definition {
        name: "fix",
        topic: Topic::Contract,
        arity: Arity::List,
        value_name: "NAME=VALUE",
        help: "Pin an operand, as in b=7",
        store: |to, text| push(&mut to.selection.limits.fix, text),
        ..USUAL
    },
    Definition {
        name: "range",
        variable: Some("ULPFUZZ_RANGE"),
        topic: Topic::Contract,
        arity: Arity::List,
        value_name: "NAME=LO..HI",
        help: "Keep an operand within two bounds, both included, as in a=-8..8",
        store: |to, text| push(&mut to.selection.limits.range, text),
        ..USUAL
    },
    Definition {
        name: "finite",
        topic: Topic::Contract,
        arity: Arity::Flag,
        help: "Leave out infinite and NaN operands",
        store: |to, text| {
            to.selection.limits.finite = parse_flag(text)?;
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "ulp",
        variable: Some("ULPFUZZ_ULP"),
        topic: Topic::Contract,
        value_name: "N",
        help: "Pass rounded and approximate results within this many ULP of the true value",
        store: |to, text| set(&mut to.selection.limits.ulp, text),
        ..USUAL
    },
    Definition {
        name: "atol",
        variable: Some("ULPFUZZ_ATOL"),
        topic: Topic::Contract,
        value_name: "X",
        help: "Also pass float results within this distance of the true value",
        store: |to, text| set(&mut to.selection.limits.atol, text),
        ..USUAL
    },
    Definition {
        name: "rtol",
        variable: Some("ULPFUZZ_RTOL"),
        topic: Topic::Contract,
        value_name: "X",
        help: "Add this share of the true value's magnitude to --atol",
        store: |to, text| set(&mut to.selection.limits.rtol, text),
        ..USUAL
    },
    Definition {
        name: "semantics",
        topic: Topic::Contract,
        value_name: "SEMANTICS",
        choices: Some(variant_names::<Semantics>),
        help: "Also pass the results that this library defines [default: a framework's own, \
               else exact]",
        store: |to, text| {
            to.selection.limits.semantics = Some(parse_variant(text)?);
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "cases",
        topic: Topic::Sampling,
        value_name: "N",
        help: "Stop after this many cases, as in 1000000 or 4e9",
        store: |to, text| {
            to.settings.cases = Some(parse_cases(text)?);
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "seed",
        topic: Topic::Sampling,
        value_name: "N",
        help: "With --cases, the same seed repeats a run exactly [default: a random one]",
        store: |to, text| set(&mut to.settings.seed, text),
        ..USUAL
    },
    Definition {
        name: "time",
        topic: Topic::Effort,
        value_name: "TIME",
        help: "Stop after this long, as in 30s or 2h",
        store: |to, text| {
            to.settings.time = Some(parse_duration(text)?);
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "jobs",
        short: Some('j'),
        topic: Topic::Effort,
        value_name: "N",
        help: "Threads, of which at most four for each core are started [default: the cores, up \
               to 16]",
        store: |to, text| set(&mut to.settings.jobs, text),
        ..USUAL
    },
    Definition {
        name: "shard",
        topic: Topic::Effort,
        value_name: "I/N",
        help: "Do only the I-th of N equal shares of the work",
        store: |to, text| {
            to.settings.shard = text.parse()?;
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "backend",
        topic: Topic::Device,
        value_name: "FRAMEWORK",
        help: "Test a framework in place of Vulkan: torch, torch-compile, or an array module \
               such as numpy or jax.numpy",
        store: |to, text| set(&mut to.settings.target.backend, text),
        ..USUAL
    },
    Definition {
        name: "python",
        topic: Topic::Device,
        value_name: "PATH",
        help: "The interpreter that has the framework [default: python3]",
        store: |to, text| set(&mut to.settings.target.python, text),
        ..USUAL
    },
    Definition {
        name: "device",
        variable: Some("ULPFUZZ_DEVICE"),
        topic: Topic::Device,
        value_name: "DEVICE",
        help: "A number or part of a name from `ulpfuzz devices`, a driver's JSON manifest, or \
               a framework's device such as cuda [default: a GPU, else lavapipe; a framework's \
               own default]",
        store: |to, text| set(&mut to.settings.target.device, text),
        ..USUAL
    },
    Definition {
        name: "via",
        variable: Some("ULPFUZZ_VIA"),
        topic: Topic::Device,
        value_name: "COMMAND",
        help: "A compiler to test, which turns SPIR-V into SPIR-V, as in 'spirv-opt -O {in} -o \
               {out}'",
        store: |to, text| set(&mut to.settings.target.via, text),
        ..USUAL
    },
    Definition {
        name: "frontend",
        variable: Some("ULPFUZZ_FRONTEND"),
        topic: Topic::Device,
        value_name: "COMMAND",
        help: "A compiler that turns a source file into SPIR-V, as in 'slangc {in} -target spirv -o \
               {out}'. It compiles --kernel, or with --language is itself tested",
        store: |to, text| set(&mut to.selection.kernels.shaders.frontend, text),
        ..USUAL
    },
    Definition {
        name: "language",
        variable: Some("ULPFUZZ_LANGUAGE"),
        topic: Topic::Device,
        value_name: "LANGUAGE",
        choices: Some(variant_names::<Language>),
        help: "Test the --frontend itself, on shaders that are written for it in this language",
        store: |to, text| {
            let language = parse_variant(text)?;
            let command = to.selection.kernels.shaders.frontend.take();
            let command = command.context("it needs a --frontend to test")?;
            to.settings.target.front_end = Some(FrontEnd { command, language });
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "hang-limit",
        topic: Topic::Device,
        value_name: "TIME",
        help: "How long one dispatch or compilation may take before it counts as a hang \
               [default: 10s]",
        store: |to, text| {
            to.settings.target.hang_limit = parse_hang_limit(text)?;
            Ok(())
        },
        ..USUAL
    },
    Definition {
        name: "fail-on",
        topic: Topic::Exit,
        arity: Arity::List,
        value_name: "VERDICTS",
        choices: Some(variant_names::<Verdict>),
        help: "Exit with 1 only for new bugs with these verdicts [default: any]",
        store: |to, text| {
            to.settings.fail_on.0.push(parse_variant(text)?);
            Ok(())
        },
        ..USUAL
    },
];
