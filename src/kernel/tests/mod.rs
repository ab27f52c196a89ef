mod locations;

use std::path::Path;
use std::process::Command;

use super::{BuildOptions, Form, Mode, Origin, Plan, Shader, Source, built_in, tidy, to_hex};
use crate::number::Dtype;
use crate::reference::table::{Family, Op};
use crate::reference::{self, Label, Limits, NO_OPERANDS};
use crate::spirv::Features;

#[test]
fn every_printed_kernel_compiles() {
    for op in Op::all().filter(|op| op.row().family != Family::Cast) {
        for dtype in op.dtypes() {
            let label = Label {
                op: op.name(),
                dtype,
            };
            let reference = reference::build(label, &Limits::default()).unwrap();
            for kernel in built_in(&reference) {
                let text = tidy(&kernel.standalone().unwrap());
                let printed = Origin::from(Source::Glsl("printed.glsl".into())).kernel(
                    Path::new(""),
                    &reference,
                    text,
                );
                if let Err(error) = printed.standalone() {
                    panic!("{label} {}: {error:#}", kernel.name);
                }
            }
        }
    }
}

fn example_module() -> Vec<u8> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/kernels/floor_divide.comp");
    let module = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("glslangValidator");
    command.arg("-V").arg(source).arg("-o").arg(module.path());
    let output = command.output().expect("this test needs glslangValidator");
    assert!(output.status.success(), "{output:?}");
    std::fs::read(module.path()).unwrap()
}

#[test]
fn no_damage_to_a_module_makes_reflection_panic() {
    let whole = example_module();
    let origin = Origin {
        source: Source::Module("own.spv".into()),
        options: BuildOptions {
            set: vec!["count=n".into(), "spec:0=8".into()],
            ..BuildOptions::default()
        },
    };
    let label = Label {
        op: Op::FloorDivide.name(),
        dtype: Dtype::F32,
    };
    let reference = reference::build(label, &Limits::default()).unwrap();
    let strict = Mode {
        strict: true,
        ..Mode::default()
    };
    let plan = Plan::alone(Form::buffers(2, strict), NO_OPERANDS);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        bytes[rng.usize(..whole.len() / 2) * 2] =
            if rng.bool() { rng.u8(..) } else { rng.u8(..12) };
        let kernel = origin.kernel(Path::new(""), &reference, to_hex(&bytes));
        refused += usize::from(Shader::build(&kernel, &plan, &Features::default()).is_err());
    }
    assert!((250..990).contains(&refused), "{refused}");
}
