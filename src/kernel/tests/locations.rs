use std::fs;
use std::path::Path;
use std::process::Command;

use rspirv::binary::Assemble;
use rspirv::spirv::Op;

use crate::kernel::{Form, Kernel, Mode, Origin, Plan, Shader, Source};
use crate::number::Dtype;
use crate::reference::NO_OPERANDS;
use crate::spirv::{self, Features};
use crate::testing;

const WHOLE_SHADER: &str = "\
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) writeonly buffer R { float r[]; };
void main() {
    float x = a[gl_GlobalInvocationID.x];
    r[gl_GlobalInvocationID.x] = 1.0 / x; // é
}
";
const WGSL: &str = "\
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> r: array<f32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let x = a[id.x];
    r[id.x] = 1.0 / x;
}
";

fn build(kernel: &Kernel) -> Shader {
    let form = Form::buffers(kernel.signature.arity(), Mode::default());
    let plan = Plan::alone(form, NO_OPERANDS);
    Shader::build(kernel, &plan, &Features::default()).unwrap()
}

/// Each instruction with this opcode, as `FILE:LINE:TEXT` or `nowhere`.
fn places(kernel: &Kernel, opcode: Op) -> Vec<String> {
    let shader = build(kernel);
    let module = spirv::load(&shader.pipeline.words).unwrap();
    let mut places = Vec::new();
    for instruction in module.all_inst_iter() {
        if instruction.class.opcode == opcode {
            places.push(match shader.locations.get(instruction.result_id.unwrap()) {
                Some(at) => format!("{}:{}:{}", at.file, at.line, at.text),
                None => "nowhere".into(),
            });
        }
    }
    places
}

fn load(root: &Path, file: &str, dtype: Dtype) -> Kernel {
    let origin = Origin::from(Source::file(root.join(file), None));
    let origin = origin.anchored(root).unwrap();
    let reference = testing::reference("reciprocal", dtype);
    origin.load(root, &reference).unwrap()
}

fn write(root: &Path, file: &str, text: impl AsRef<[u8]>) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn lines_are_right_through_includes_macros_and_mended_folds() {
    let root = tempfile::tempdir().unwrap();
    let header =
        "#define TWICE(x) \\\n  ((x) + (x))\n#line 90\nT half_of(T x) { return x * T(0.5); }\n";
    let kernel = "\u{feff}#include \"../lib/half.h\"\r\n\
        const int FOLDED = (\r\n7\r\n) % \r\nsign(\r\n3);\r\n\
        T kernel(T a) {\r\n\
        \tT b = TWICE(a);\r\n\
        \treturn T(1) / half_of(b);\r\n\
        }\r\n";
    write(root.path(), "lib/half.h", header);
    write(root.path(), "src/k.glsl", kernel);
    let kernel = load(root.path(), "src/k.glsl", Dtype::F32);
    assert_eq!(
        places(&kernel, Op::FMul),
        ["lib/half.h:4:T half_of(T x) { return x * T(0.5); }"]
    );
    assert_eq!(
        places(&kernel, Op::FAdd),
        ["src/k.glsl:8:\tT b = TWICE(a);"]
    );
    assert_eq!(
        places(&kernel, Op::FDiv),
        ["src/k.glsl:9:\treturn T(1) / half_of(b);"]
    );
}

#[test]
fn an_expression_is_shown_as_written_and_the_harness_is_nowhere() {
    let kernel = testing::expression("reciprocal", Dtype::BF16, "1.0 / a");
    assert_eq!(places(&kernel, Op::FDiv), ["--expr:1:1.0 / a"]);
    for opcode in [Op::AccessChain, Op::Bitcast] {
        let places = places(&kernel, opcode);
        assert!(!places.is_empty());
        assert!(places.iter().all(|place| place == "nowhere"), "{places:?}");
    }
}

#[test]
fn a_built_in_kernel_is_named_by_its_file() {
    let places = places(&testing::instruction("divide", Dtype::F32), Op::FDiv);
    let parts: Vec<_> = places[0].splitn(3, ':').collect();
    assert_eq!(parts[0], "shaders/divide/instruction.glsl");
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(parts[0])).unwrap();
    let number: usize = parts[1].parse().unwrap();
    assert_eq!(text.lines().nth(number - 1), Some(parts[2]));
    assert!(parts[2].contains('/'));
}

#[test]
fn a_module_has_the_lines_and_text_that_it_carries() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "gpu/k.comp", WHOLE_SHADER);
    let line = WHOLE_SHADER.lines().nth(6).unwrap();
    for (flags, place) in [
        ("-V", "nowhere".into()),
        ("-V -g", format!("gpu/k.comp:7:{line}")),
        (
            "-V -g --target-env vulkan1.2",
            format!("gpu/k.comp:7:{line}"),
        ),
        ("-V -gVS", format!("gpu/k.comp:7:{line}")),
        // The file is there, but the module only names it.
        ("-V -gV", "gpu/k.comp:7:".into()),
    ] {
        let mut command = Command::new("glslangValidator");
        command.args(flags.split(' '));
        command.arg(root.path().join("gpu/k.comp"));
        command.arg("-o").arg(root.path().join("k.spv"));
        let output = command.output().expect("this test needs glslangValidator");
        assert!(output.status.success(), "{output:?}");
        let kernel = load(root.path(), "k.spv", Dtype::F32);
        // Older glslang garbles the characters beyond ASCII.
        let ascii = |text: &String| text.replace(|character: char| !character.is_ascii(), "");
        let found: Vec<_> = places(&kernel, Op::FDiv).iter().map(ascii).collect();
        assert_eq!(found, [ascii(&place)], "{flags}");
        assert_no_debug_information(&kernel);
    }
}

#[test]
fn a_whole_shader_and_its_copy_have_lines() {
    let root = tempfile::tempdir().unwrap();
    let (head, main) = WHOLE_SHADER.split_at(WHOLE_SHADER.find("void").unwrap());
    write(
        root.path(),
        "gpu/k.comp",
        format!("{head}#include \"main.h\""),
    );
    write(root.path(), "gpu/main.h", main);
    write(root.path(), "gpu/k.wgsl", WGSL.replace('\n', "\r"));
    for (file, place) in [
        (
            "gpu/k.comp",
            format!("gpu/main.h:3:{}", main.lines().nth(2).unwrap()),
        ),
        ("gpu/k.wgsl", "gpu/k.wgsl:6:    r[id.x] = 1.0 / x;".into()),
    ] {
        let kernel = load(root.path(), file, Dtype::F32);
        assert_eq!(places(&kernel, Op::FDiv), [place.as_str()]);
        assert_no_debug_information(&kernel);
        let text = kernel.standalone().unwrap();
        let copy = kernel
            .origin
            .unwrap()
            .copy(Path::new("/"), &kernel.reference, &text);
        assert_eq!(places(&copy.unwrap(), Op::FDiv), [place]);
    }
}

#[test]
fn a_debug_instruction_is_dropped_with_its_name() {
    let mut builder = rspirv::dr::Builder::new();
    let set = builder.ext_inst_import("NonSemantic.Shader.DebugInfo.100");
    let void = builder.type_void();
    let function_type = builder.type_function(void, []);
    let control = rspirv::spirv::FunctionControl::NONE;
    builder
        .begin_function(void, None, control, function_type)
        .unwrap();
    builder.begin_block(None).unwrap();
    let remark = builder.ext_inst(void, None, set, 0, []).unwrap();
    builder.name(remark, "x");
    builder.ret().unwrap();
    builder.end_function().unwrap();
    let module = spirv::load(&builder.module().assemble()).unwrap();
    assert!(module.debug_names.is_empty());
}

#[test]
fn a_device_gets_no_debug_information() {
    assert_no_debug_information(&testing::instruction("divide", Dtype::F32));
}

fn assert_no_debug_information(kernel: &Kernel) {
    let module = rspirv::dr::load_words(build(kernel).pipeline.words).unwrap();
    for instruction in module.all_inst_iter() {
        let opcode = instruction.class.opcode;
        assert!(!matches!(opcode, Op::Line | Op::String), "{opcode:?}");
    }
}

#[test]
fn the_digest_follows_edits_and_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    let digest = |dtype| load(root.path(), "k.glsl", dtype).source_digest();
    let kernel = "#ifdef DTYPE_F16\n#include \"a.h\"\n#endif\nT kernel(T a) { return a; }\n";
    write(root.path(), "k.glsl", kernel);
    write(root.path(), "a.h", "#include \"./a.h\"\n#include <b.h>\n");
    write(root.path(), "b.h", "// one\n");
    let first = digest(Dtype::F32);
    assert_eq!(digest(Dtype::F16), first);
    write(root.path(), "k.glsl", kernel.replace('\n', "\r\n"));
    assert_eq!(digest(Dtype::F32), first);
    write(root.path(), "b.h", "// two\n");
    assert_ne!(digest(Dtype::F32), first);

    let of_expression = |dtype| testing::expression("reciprocal", dtype, "a").source_digest();
    assert_eq!(of_expression(Dtype::F16), of_expression(Dtype::F32));
}
