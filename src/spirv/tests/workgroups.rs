//! Whole workgroups: the ideal device against a real driver, and what is said of other results.

use fastrand::Rng;

use crate::device::ShaderDevice;
use crate::device::vulkan::Vulkan;
use crate::spirv::Assessment;
use crate::testing::WholeShader;

/// Each gives a `uint` from `v`, and is defined whichever lanes are active.
const FOR_ANY_LANES: &[&str] = &[
    "uint(subgroupElect())",
    "uint(subgroupAll(v % 8 != 0))",
    "uint(subgroupAny(v % 8 == 0))",
    "uint(subgroupAllEqual(v % 16 < 14))",
    "subgroupBroadcastFirst(v)",
    "subgroupBallot(v % 2 == 0).x",
    "subgroupBallotBitCount(subgroupBallot(v % 3 == 0))",
    "subgroupBallotInclusiveBitCount(subgroupBallot(v % 3 == 0))",
    "subgroupBallotExclusiveBitCount(subgroupBallot(v % 3 == 0))",
    "subgroupBallotFindLSB(subgroupBallot(true))",
    "subgroupBallotFindMSB(subgroupBallot(true))",
    "uint(subgroupInverseBallot(uvec4(0x56)))",
    "uint(subgroupBallotBitExtract(subgroupBallot(v % 2 == 0), v % gl_SubgroupSize))",
    "subgroupAdd(v)",
    "subgroupAdd(uvec2(t, v)).y",
    "subgroupMul(v | 1)",
    "subgroupMin(v)",
    "uint(subgroupMin(int(v)))",
    "subgroupMax(v)",
    "uint(subgroupMax(int(v)))",
    "subgroupAnd(v | 0xffff)",
    "subgroupOr(v & 0x1111)",
    "subgroupXor(v)",
    "subgroupInclusiveAdd(v)",
    "subgroupInclusiveMax(v)",
    "subgroupExclusiveAdd(v)",
    "subgroupExclusiveMul(v | 1)",
    "subgroupExclusiveMin(v)",
    "uint(subgroupExclusiveMax(int(v)))",
    "subgroupExclusiveAnd(v)",
    "uint(subgroupAdd(float(v % 64)))",
    "uint(subgroupInclusiveMax(float(v % 64)))",
];

/// Each needs every lane.
const FOR_ALL_LANES: &[&str] = &[
    "subgroupBroadcast(v, 2)",
    "subgroupShuffle(v, v % gl_SubgroupSize)",
    "subgroupShuffleXor(v, 3)",
    "mix(subgroupShuffleUp(v, 2), 0u, lane < 2)",
    "mix(subgroupShuffleDown(v, 1), 0u, lane + 1 == gl_SubgroupSize)",
    "subgroupQuadBroadcast(v, 1)",
    "subgroupQuadSwapHorizontal(v)",
    "subgroupQuadSwapVertical(v)",
    "subgroupQuadSwapDiagonal(v)",
    "gl_NumSubgroups * 100 + gl_SubgroupID * 10 + lane",
    "gl_SubgroupEqMask.x + 3 * gl_SubgroupLeMask.x + 5 * gl_SubgroupLtMask.x",
    "gl_SubgroupGeMask.x + 3 * gl_SubgroupGtMask.x",
    "exchange(v)",
    "tally(v)",
];

const SHARING: &str = "
    shared uint tile[32];
    shared struct { uint sum; int least; uvec2 bits; } totals;
    uint exchange(uint v) {
        tile[t] = v;
        barrier();
        v = tile[v % 32];
        barrier();
        return v;
    }
    uint tally(uint v) {
        if (t == 0) { totals.sum = 0; totals.least = 0; totals.bits = uvec2(0); }
        barrier();
        atomicAdd(totals.sum, v);
        atomicMin(totals.least, int(v));
        atomicXor(totals.bits.x, v);
        atomicMax(totals.bits.y, v);
        barrier();
        v = totals.sum + totals.least + totals.bits.x + totals.bits.y;
        barrier();
        return v;
    }";

fn mixed_in(expression: &str) -> String {
    format!("v = (v ^ v >> 13) * 2654435761u + ({expression});\n")
}

/// Statements under branches and loops on which the lanes disagree.
fn divergent_statements(rng: &mut Rng, depth: u32) -> String {
    let operation = mixed_in(rng.choice(FOR_ANY_LANES).unwrap());
    if depth == 0 {
        return operation;
    }
    let first = divergent_statements(rng, depth - 1);
    let second = divergent_statements(rng, depth - 1);
    let k = format!("k{depth}");
    let nested = match rng.u8(..3) {
        0 => format!("if (v % 3 == 0) {{ {first} }} else {{ {second} }}"),
        1 => format!("for (uint {k} = v % 4; {k} > 0; {k}--) {{ {first} }}"),
        _ => format!(
            "for (uint {k} = 0; {k} < 3; {k}++) {{
                 if (v % 5 == 0) continue; {first} if (v % 4 == 0) break; {second}
             }}"
        ),
    };
    nested + &operation
}

fn assert_agree(device: &mut Vulkan, rng: &mut Rng, statements: &str) {
    let body = format!("uint i = gl_GlobalInvocationID.x, v = src[i];\n{statements}\ndst[i] = v;");
    let mut shader = WholeShader::new("local_size_x = 32", SHARING, &body);
    shader.grid.groups = [2, 1, 1];
    shader.grid.subgroup_size = device.features().subgroup_size;
    shader.src = (0..64).map(|_| rng.u32(..)).collect();
    shader.dst_len = 64;
    let expected = shader.on_device(device);
    assert_eq!(shader.results(), expected, "{statements}");
    assert_eq!(shader.emulated(), expected, "{statements}");
}

#[test]
fn every_operation_agrees_with_a_driver() {
    let mut device = Vulkan::open(None).unwrap();
    let mut rng = Rng::with_seed(1);
    for expressions in [FOR_ANY_LANES, FOR_ALL_LANES].concat().chunks(4) {
        let statements: String = expressions.iter().copied().map(mixed_in).collect();
        assert_agree(&mut device, &mut rng, &statements);
    }
}

#[test]
fn divergent_control_flow_agrees_with_a_driver() {
    let mut device = Vulkan::open(None).unwrap();
    let mut rng = Rng::with_seed(2);
    for _ in 0..12 {
        let mut statements = divergent_statements(&mut rng, 2);
        statements += &mixed_in(rng.choice(FOR_ALL_LANES).unwrap());
        assert_agree(&mut device, &mut rng, &statements);
    }
}

#[test]
fn buffers_are_bytes_as_on_a_driver() {
    let declarations = "
        struct Item { uint8_t tag; uint16_t part; uint whole; };
        layout(binding = 0) buffer Items { Item items[]; };
        layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
        layout(binding = 1) buffer Halves { u16vec2 halves[]; };";
    let body = "
        Item item = items[t / 2];
        uvec3 parts = uvec3(item.tag, item.part, item.whole);
        parts[t % 3] += src.length();
        dst[t] = parts.x + parts.y + parts.z;
        memoryBarrierBuffer();
        bytes[4 * t + t % 4] = uint8_t(t);
        memoryBarrierBuffer();
        halves[t].y += halves[t].x;";
    let mut shader = WholeShader::of_eight(declarations, body);
    let mut rng = Rng::with_seed(3);
    shader.src.fill_with(|| rng.u32(..));
    let mut device = Vulkan::open(None).unwrap();
    assert_eq!(shader.results(), shader.on_device(&mut device));
}

#[test]
fn ids_follow_a_specialized_workgroup_in_three_dimensions() {
    let body = "
        uvec3 size = gl_WorkGroupSize * gl_NumWorkGroups, id = gl_GlobalInvocationID;
        uvec3 group = gl_WorkGroupID, local = gl_LocalInvocationID;
        dst[(id.z * size.y + id.y) * size.x + id.x] = t * 1000000
            + group.x * 100000 + group.y * 10000 + group.z * 1000
            + local.x * 100 + local.y * 10 + local.z;";
    let local_size = "local_size_x_id = 7, local_size_y = 2, local_size_z = 2";
    let mut shader = WholeShader::new(local_size, "", body);
    shader.pipeline.specialization = vec![(7, 3u32.to_le_bytes().into())];
    shader.grid.groups = [2, 3, 2];
    shader.dst_len = 6 * 6 * 4;
    for (index, got) in (0..).zip(shader.results()) {
        let [x, y, z] = [index % 6, index / 6 % 6, index / 36];
        let local_index = z % 2 * 6 + y % 2 * 3 + x % 3;
        let group = x / 3 * 100 + y / 2 * 10 + z / 2;
        let local = x % 3 * 100 + y % 2 * 10 + z % 2;
        assert_eq!(got, local_index * 1_000_000 + group * 1000 + local);
    }
}

#[test]
fn the_subgroup_size_is_an_input_and_clusters_divide_it() {
    let body = "dst[t] = subgroupAdd(src[t]) * 100 + subgroupClusteredAdd(src[t], 2);";
    let mut shader = WholeShader::of_eight("", body);
    assert_eq!(
        shader.results(),
        [1003, 1003, 1007, 1007, 2611, 2611, 2615, 2615]
    );
    shader.grid.subgroup_size = 32;
    assert_eq!(
        shader.results(),
        [3603, 3603, 3607, 3607, 3611, 3611, 3615, 3615]
    );
}

#[test]
fn the_trace_has_only_what_the_result_depends_on() {
    let staged = "tile[t] = x[t] * 3; barrier(); y[t] = sqrt(tile[7 - t]);";
    let looped = "if (t == 0) for (uint i = 0; i < 8; i++) y[i] = sqrt(x[i] * 3);";
    let vector =
        "if (t == 0) { vec2 v = sqrt(vec2(x[0], x[1]) * vec2(3, 4)); y[0] = v.x; y[1] = v.y; }";
    for body in [staged, looped, vector] {
        let shader = WholeShader::of_eight("shared float tile[8];", body).with_floats(&[2.0; 8]);
        assert_eq!(shader.ideal(1).trace.len(), 2, "{body}");
        assert_eq!(shader.replayed(1), ["OpFMul", "Sqrt"], "{body}");
    }
}

#[test]
fn a_branch_that_is_not_taken_is_in_the_trace() {
    let body = "
        if (t == 0) flag = 0;
        barrier();
        if (t == 5 && x[t] * 3 > 7) flag = 1;
        barrier();
        dst[t] = flag;";
    let shader = WholeShader::of_eight("shared uint flag;", body).with_floats(&[2.0; 8]);
    assert_eq!(shader.ideal(1).trace.len(), 2);
}

#[test]
fn other_invocations_choices_do_not_keep_a_result_from_being_forbidden() {
    let body = "tile[t] = floatBitsToUint(x[t] / 3) & 0xffff; barrier(); dst[t] = tile[7 - t];";
    let shader = WholeShader::of_eight("shared uint tile[8];", body).with_floats(&[1.0; 8]);
    let ideal = shader.results()[7];
    assert!(matches!(
        shader.assess(7, ideal + 1),
        Assessment::Permitted(_)
    ));
    assert!(matches!(
        shader.assess(7, ideal + 100),
        Assessment::Forbidden
    ));
}

#[test]
fn a_subgroups_float_sum_may_have_any_order_and_an_integer_sum_is_exact() {
    let floats = WholeShader::of_eight("", "y[t] = subgroupAdd(x[t]);")
        .with_floats(&[1e8, 1.0, -1e8, 1.0].repeat(2));
    for sum in [0f32, 1.0, 2.0] {
        assert!(matches!(
            floats.assess(0, sum.to_bits()),
            Assessment::Permitted(_)
        ));
    }
    assert!(matches!(
        floats.assess(0, 1e6f32.to_bits()),
        Assessment::Unknown(_)
    ));

    let integers = WholeShader::of_eight("", "dst[t] = subgroupAdd(src[t]);");
    assert!(matches!(integers.assess(0, 11), Assessment::Forbidden));
}

#[test]
fn what_a_device_schedules_is_never_forbidden() {
    for body in [
        "if (t == 0) count = 0; barrier(); dst[t] = atomicAdd(count, 1);",
        "if (t % 2 == 0) dst[t] = subgroupAdd(src[t]);",
    ] {
        let shader = WholeShader::of_eight("shared uint count;", body);
        assert!(
            matches!(shader.assess(0, 3), Assessment::Unknown(_)),
            "{body}"
        );
    }
}

#[test]
fn a_long_row_is_within_the_limit_and_an_endless_loop_is_not() {
    let body = "
        uint sum = 0;
        for (uint i = t; i < src.length(); i += 8) sum += src[i];
        dst[t] = subgroupAdd(sum);";
    let mut shader = WholeShader::of_eight("", body);
    shader.src = vec![1; 20_000];
    assert_eq!(shader.ideal(0).results, Ok(vec![10_000]));

    let endless = WholeShader::of_eight("", "while (src[0] != 0) barrier();");
    assert!(endless.ideal(0).results.is_err());
}
