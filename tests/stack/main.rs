//! The user's own stack, through the binary: frameworks, compilers, modules and folding rules.
//!
//! These need NumPy, spirv-opt and glslangValidator on the PATH.

mod compilers;
mod fold;
mod formulas;
mod frameworks;
mod glsl;
mod inspect;
mod launches;
mod modules;
mod project;
mod repro;
mod semantics;
mod shader;
mod sizes;
mod sources;
mod workgroups;
