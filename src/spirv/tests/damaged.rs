//! The interpreter stops with a reason, and does not panic, on modules that make no sense.

use fastrand::Rng;
use rspirv::binary::Assemble;
use rspirv::dr::Operand;

use crate::kernel::{Plan, Shader};
use crate::number::Dtype;
use crate::reference::NO_OPERANDS;
use crate::spirv::{self, Interpreter, Invocation, Pipeline, Place};
use crate::testing::{STRICT, buffers, source, with_float_controls2};

const VARIED: &str = "T kernel(T a, T b) {
    int e;
    T whole, table[2] = T[](frexp(a, e), modf(b, whole));
    uint bits = bitfieldInsert(packHalf2x16(vec2(a, b)), floatBitsToUint(whole), 3, 4);
    for (int i = 0; i < 2; i++) a = a < b ? ldexp(table[i], e % 3) : dot(unpackHalf2x16(bits >> i), vec2(b));
    return clamp(T(double(a) / double(int(b))), T(float16_t(-b)), mix(pow(b, b), T(int64_t(e) / 2), 0.5));
}";

#[test]
fn rewired_ids_never_panic() {
    let kernel = source("add", Dtype::F32, VARIED);
    let plan = Plan::alone(buffers(&kernel, STRICT), NO_OPERANDS);
    let pipeline = Shader::build(&kernel, &plan, &with_float_controls2())
        .unwrap()
        .pipeline;
    let (intact, mut rng) = (spirv::load(&pipeline.words).unwrap(), Rng::with_seed(3));
    let (bound, count) = (
        intact.header.as_ref().unwrap().bound,
        intact.all_inst_iter().count(),
    );
    let (a, b, place) = (
        1.5f32.to_le_bytes(),
        2.25f32.to_le_bytes(),
        Place {
            binding: 3,
            offset: 0,
        },
    );
    let invocation = Invocation {
        index: 0,
        inputs: vec![(0, &a), (1, &b)],
        push: &[],
    };
    let (mut finished, mut stopped) = (0, 0);
    for _ in 0..3000 {
        let mut module = intact.clone();
        let instruction = module.all_inst_iter_mut().nth(rng.usize(..count)).unwrap();
        let operands = instruction
            .operands
            .iter_mut()
            .filter_map(Operand::id_ref_any_mut);
        let Some(id) = rng.choice(
            operands
                .chain(&mut instruction.result_type)
                .collect::<Vec<_>>(),
        ) else {
            continue;
        };
        *id = rng.u32(..bound + 2);
        let Ok(interpreter) = Interpreter::new(&Pipeline {
            words: module.assemble(),
            ..pipeline.clone()
        }) else {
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
