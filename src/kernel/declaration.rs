//! Whether a user's function has the types of the signature.
//!
//! GLSL converts an `int` argument to a `float` parameter without a word. A kernel that was written
//! for other dtypes would then be blamed for what that conversion loses.

use anyhow::{Result, ensure};
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, Word};

use super::Glsl;
use super::files::abridged;
use crate::reference::Signature;
use crate::spirv::Type;

/// Fails unless the function that the harness calls takes and gives the signature's types.
pub fn check(module: &Module, signature: Signature, glsl: &Glsl) -> Result<()> {
    let wanted: Vec<_> = signature
        .inputs()
        .chain(signature.outputs())
        .map(|dtype| dtype.glsl)
        .collect();
    // The compiler keeps only the overloads that are called, and prefers one that fits exactly.
    let overloads = overloads(module);
    ensure!(
        overloads.is_empty() || overloads.contains(&wanted),
        "{}: `kernel` is declared with other types{}",
        glsl.path,
        quote(glsl)
    );
    Ok(())
}

/// The first line of the file that names the function, to end a message with.
pub fn quote(glsl: &Glsl) -> String {
    for (index, line) in glsl.text.lines().enumerate() {
        let code = line.split("//").next().unwrap_or_default();
        let is_declaration = code
            .split_once(" kernel")
            .is_some_and(|(_, rest)| rest.trim_start().starts_with('('));
        if is_declaration {
            return format!("\n{:>5} | {}", index + 1, abridged(line.trim_end()));
        }
    }
    String::new()
}

/// For each function called `kernel`, the types of its parameters and then of its result.
fn overloads(module: &Module) -> Vec<Vec<&'static str>> {
    let mut overloads = Vec::new();
    for function in &module.functions {
        let Some(definition) = &function.def else {
            continue;
        };
        if !is_named_kernel(module, definition.result_id) {
            continue;
        }
        let typed = function.parameters.iter().chain([definition]);
        let types = typed.filter_map(|instruction| type_name(module, instruction.result_type?));
        overloads.push(types.collect());
    }
    overloads
}

fn is_named_kernel(module: &Module, id: Option<Word>) -> bool {
    let names = |instruction: &Instruction| match &instruction.operands[..] {
        [Operand::IdRef(named), Operand::LiteralString(name)] => {
            Some(*named) == id && name.starts_with("kernel(")
        }
        _ => false,
    };
    module.debug_names.iter().any(names)
}

/// `None` for `void`.
fn type_name(module: &Module, id: Word) -> Option<&'static str> {
    let mut types = module.types_global_values.iter();
    let definition = types.find(|instruction| instruction.result_id == Some(id))?;
    match Type::parse(definition) {
        Some(Type::Scalar(dtype)) => Some(dtype.glsl),
        Some(Type::Pointer(pointee)) => type_name(module, pointee),
        _ if definition.class.opcode == Op::TypeVoid => None,
        _ => Some("a composite type"),
    }
}
