//! Each kind of undefined behaviour in a workgroup, beside a shader that avoids it.

use crate::testing::WholeShader;

const SHARED: &str = "shared uint tile[8]; shared uint count;";
const MARK: &str = "// here";

/// Some element is undefined for this reason, and the marked line is blamed.
fn assert_undefined(body: &str, reason: &str) {
    let shader = WholeShader::of_eight(SHARED, body);
    let why = (0..8).find_map(|element| shader.undefined(element));
    let why = why.unwrap_or_else(|| panic!("it is defined: {body}"));
    assert!(why.to_string().contains(reason), "{why}: {body}");
    let line = shader.line_of(why);
    assert!(line.ends_with(MARK), "{line}: {body}");
}

fn assert_defined(body: &str) {
    let shader = WholeShader::of_eight(SHARED, body);
    for element in 0..8 {
        assert_eq!(shader.undefined(element), None, "{body}");
    }
    assert_eq!(shader.ideal(0).overrun, None, "{body}");
}

#[test]
fn a_read_out_of_bounds_is_undefined_if_it_reaches_a_result() {
    let past_buffer = "OpLoad is undefined past the end of a buffer";
    for rest in [
        "dst[t] = v;",
        "dst[t] = 100 / (v - 1);",
        "dst[t] = src[v % 8];",
        "uint r; if (v > 3) r = 1; else r = 2; dst[t] = r;",
        "dst[t] = subgroupAdd(v);",
    ] {
        assert_undefined(
            &format!("uint v = src[t + 1]; // here\n{rest}"),
            past_buffer,
        );
    }
    assert_undefined(
        "tile[t] = 1; barrier();\ndst[t] = tile[t + 1]; // here",
        "OpLoad is undefined for an index out of bounds",
    );
    assert_undefined(
        "uint own[2] = uint[](1, 2);\ndst[t] = own[t]; // here",
        "OpLoad is undefined for an index out of bounds",
    );
}

#[test]
fn an_undefined_value_that_is_thrown_away_does_no_harm() {
    for read in ["src[t + 1]", "tile[t + 1]", "tile[t == 7 ? 0 : t + 1]"] {
        let before = format!("if (t > 0) tile[t] = 5; barrier(); uint v = {read};");
        for rest in [
            "dst[t] = mix(v, 0u, t == 7);",
            "if (v > 0) v = 100 / v; if (t == 7) v = 0; dst[t] = v;",
            "bool is_big = v > 3; dst[t] = uint(t < 7 && is_big);",
            "dst[t] = v * uint(t < 7);",
            "dst[t] = subgroupExclusiveAdd(v);",
            "dst[t] = (uvec2(t, v) + 1).x;",
        ] {
            assert_defined(&format!("{before} {rest}"));
        }
    }
}

#[test]
fn a_write_out_of_bounds_is_undefined() {
    let past_array = "OpStore is undefined for an index out of bounds";
    assert_undefined("tile[t + 1] = 1; // here\ndst[t] = 0;", past_array);
    assert_undefined("uint own[2];\nown[t] = 1; // here\ndst[t] = 0;", past_array);

    let shader = WholeShader::of_eight("", "uint v = src[t];\ndst[t + 1] = v; // here");
    let overrun = shader.ideal(1).overrun.unwrap();
    assert_eq!(
        overrun.to_string(),
        "OpStore is undefined past the end of a buffer"
    );
    assert!(shader.line_of(overrun).ends_with(MARK));
    assert!(shader.ideal(0).unwritten && !shader.ideal(1).unwritten);
}

#[test]
fn unwritten_shared_memory_is_undefined_unless_it_has_an_initialiser() {
    let body = "if (t < 7) tile[t] = 1; barrier();\ndst[t] = tile[7 - t]; // here";
    assert_undefined(body, "never written");
    let initialised = WholeShader::of_eight("shared uint tile[8] = {};", body);
    assert_eq!(initialised.results(), [0, 1, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn a_missing_barrier_is_undefined() {
    for body in [
        "tile[t] = src[t]; GAP\ndst[t] = tile[7 - t]; // here",
        "if (t == 7) count = 1; GAP\ndst[t] = count; // here",
        "if (t == 0) count = 1; GAP\ndst[t] = count; // here",
        "tile[t] = 1; barrier();\nuint v = tile[7]; // here\nGAP tile[t] = 2; dst[t] = v;",
        "if (t == 0) count = 1; GAP\nif (t == 7) count = src[t]; // here\nbarrier(); dst[t] = count;",
        "if (t == 0) count = 0; barrier(); atomicAdd(count, 1); GAP\ndst[t] = count; // here",
    ] {
        for gap in ["", "memoryBarrierShared();", "subgroupBarrier();"] {
            assert_undefined(&body.replace("GAP", gap), "no barrier between");
        }
        assert_defined(&body.replace("GAP", "barrier();"));
    }
}

#[test]
fn other_synchronisation_is_no_race() {
    assert_defined("tile[t] = src[t]; subgroupBarrier(); dst[t] = tile[t ^ 3];");
    assert_defined("count = 1; barrier(); dst[t] = count;");
    assert_defined(
        "if (t == 0) count = 0;
         barrier();
         tile[t] = src[t];
         memoryBarrierShared();
         bool is_last = atomicAdd(count, 1) == 7;
         memoryBarrierShared();
         if (is_last) for (uint i = 0; i < 8; i++) dst[i] = tile[i];",
    );
}

#[test]
fn a_barrier_that_only_some_invocations_reach_is_undefined() {
    for body in [
        "if (t > 5) return;\nbarrier(); // here\ndst[t] = 0;",
        "for (uint i = t; i < 10; i += 8)\nbarrier(); // here\ndst[t] = 0;",
        "for (uint i = 0; i < 2; i++) if (i == t % 2)\nbarrier(); // here\ndst[t] = 0;",
    ] {
        assert_undefined(
            body,
            "OpControlBarrier is undefined unless every invocation",
        );
    }
    assert_defined(
        "for (uint i = 0; i < src[2]; i++) { if (t > i) continue; } barrier(); dst[t] = 0;",
    );
    assert_defined("if (src[0] == 1) barrier(); dst[t] = 0;");
}

#[test]
fn a_shuffle_from_no_lane_is_undefined() {
    assert_undefined(
        "uint v = src[t];\ndst[t] = subgroupShuffleDown(v, 1); // here",
        "a lane that is not active",
    );
}
