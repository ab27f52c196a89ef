//! The interpreter stops with a reason, and does not panic, on modules that make no sense.

use fastrand::Rng;
use rspirv::binary::Assemble;
use rspirv::dr::{Module, Operand};

use crate::kernel::{Plan, Shader};
use crate::number::Dtype;
use crate::reference::NO_OPERANDS;
use crate::spirv::{self, Interpreter, Invocation, Place};
use crate::testing::{STRICT, buffers, source, with_float_controls2};

const VARIED: &str = "T kernel(T a, T b) {
    int e;
    T whole, table[2] = T[](frexp(a, e), modf(b, whole));
    uint bits = bitfieldInsert(packHalf2x16(vec2(a, b)), floatBitsToUint(whole), 3, 4);
    for (int i = 0; i < 2; i++) a = a < b ? ldexp(table[i], e % 3) : dot(unpackHalf2x16(bits >> i), vec2(b));
    return clamp(T(double(a) / double(int(b))), T(float16_t(-b)), mix(pow(b, b), T(int64_t(e) / 2), 0.5));
}";

/// Points one id of one instruction at something else. `None` if that instruction has no id.
fn rewire(intact: &Module, rng: &mut Rng) -> Option<Module> {
    let mut module = intact.clone();
    let bound = intact.header.as_ref().unwrap().bound;
    let position = rng.usize(..intact.all_inst_iter().count());
    let instruction = module.all_inst_iter_mut().nth(position).unwrap();
    let operands = instruction.operands.iter_mut();
    let mut ids: Vec<_> = operands.filter_map(Operand::id_ref_any_mut).collect();
    ids.extend(&mut instruction.result_type);
    let id = rng.choice(ids)?;
    *id = rng.u32(..bound + 2);
    Some(module)
}

#[test]
fn rewired_ids_never_panic() {
    let kernel = source("add", Dtype::F32, VARIED);
    let plan = Plan::alone(buffers(&kernel, STRICT), NO_OPERANDS);
    let shader = Shader::build(&kernel, &plan, &with_float_controls2()).unwrap();
    let mut pipeline = shader.pipeline;
    let intact = spirv::load(&pipeline.words).unwrap();
    let a = 1.5f32.to_le_bytes();
    let b = 2.25f32.to_le_bytes();
    let invocation =
        Invocation::of_case(0, vec![(pipeline.inputs[0], &a), (pipeline.inputs[1], &b)]);
    let place = Place {
        binding: pipeline.outputs[0],
        offset: 0,
        bytes: 4,
    };

    let mut rng = Rng::with_seed(3);
    let mut finished = 0;
    let mut stopped = 0;
    for _ in 0..3000 {
        let Some(module) = rewire(&intact, &mut rng) else {
            continue;
        };
        pipeline.words = module.assemble();
        let Ok(interpreter) = Interpreter::new(&pipeline) else {
            continue;
        };
        match interpreter.ideal(&invocation, &[place]).results {
            Ok(_) => finished += 1,
            Err(_) => stopped += 1,
        }
        interpreter.forbids(&invocation, &[(place, 0)]);
    }
    assert!(
        finished > 100 && stopped > 100,
        "{finished} finished, and {stopped} stopped"
    );
}
