use arbitrary::Unstructured;

use super::trial::kernel_of;
use crate::kernel::Shader;
use crate::number::Dtype;
use crate::reference::program::{Dialect, GeneratedProgram, Language, Layout};

/// The search goes on past a program that does not, so nothing else would notice.
#[test]
fn generated_programs_compile() {
    let mut dtypes = Dtype::ALL.to_vec();
    dtypes.retain(|dtype| dtype.is_native());
    let dialect = Dialect {
        language: Language::Glsl,
        dtypes: dtypes.clone(),
    };
    let mut rng = fastrand::Rng::with_seed(1);
    for dtype in dtypes {
        let mut programs = Vec::new();
        while programs.len() < 100 {
            let mut bytes = [0; 256];
            rng.fill(&mut bytes);
            let bytes = &mut Unstructured::new(&bytes);
            programs.extend(GeneratedProgram::generate(bytes, dtype, &dialect));
        }
        let combined = GeneratedProgram::combine(&Vec::from_iter(&programs), Layout::Branches);
        Shader::check(&kernel_of(combined).unwrap()).unwrap();
    }
}

#[test]
fn a_swizzle_of_specialization_constants_compiles() {
    let text = "add(a, x(yx(add(vector(spec(1), 2), vector(3, spec(4))))))";
    let program = GeneratedProgram::parse(text, Dtype::I32).unwrap();
    Shader::check(&kernel_of(program).unwrap()).unwrap();
}
