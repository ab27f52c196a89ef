//! Faults of a whole shader that depend on its size.

use serde_json::{Value, json};

use crate::project::editing_compiler;
use crate::shader::{BUFFERS, COUNT, SUBTRACT, Shader};

/// Few cases, since each that fails is interpreted.
const FEW_CASES: &str = "--range a=1..5 --range b=1..5";
const VECTORS: &str = "layout(binding = 0) readonly buffer A { ivec4 a[]; };
    layout(binding = 1) readonly buffer B { ivec4 b[]; };
    layout(binding = 2) writeonly buffer D { ivec4 d[]; };";

fn counted(more: &str) -> String {
    format!("{SUBTRACT} --set count=n {more}")
}

/// Each invocation does four elements, and `tail` for each `j` after the last whole four.
fn with_tail(tail: &str) -> Shader {
    Shader::counted(&format!(
        "if (4 * i + 4 <= count) for (uint j = 4 * i; j < 4 * i + 4; j++) d[j] = a[j] - b[j];
         else for (uint j = 4 * i; j < count; j++) {{ {tail} }}"
    ))
}

/// The verdict and cause, and the first example's size and element.
fn place(finding: &Value) -> Value {
    let example = &finding["examples"][0];
    json!([
        finding["verdict"],
        finding["cause"],
        example["n"],
        example["index"]
    ])
}

#[test]
fn a_wrong_tail_is_shrunk_to_the_least_size() {
    for (tail, n) in [
        ("d[j] = a[j] + b[j];", 1),
        ("d[j] = a[j] - b[4 * i];", 2),
        ("d[j] = j < 700 ? a[j] - b[j] : a[j] + 100;", 701),
    ] {
        let options = counted(&format!("--group-elements 256 {FEW_CASES}"));
        for finding in with_tail(tail).fails(&options) {
            let example = &finding["examples"][0];
            assert_eq!(finding["verdict"], "kernel", "{finding}");
            assert_eq!(example["n"], n, "{finding}");
            assert_eq!(example["index"], n - 1, "{finding}");
        }
    }
}

#[test]
fn a_tail_that_reads_a_neighbour_is_one_fault_of_logic() {
    let declarations = format!("{} {COUNT}", BUFFERS.replace("int ", "float "));
    let body = "uint whole = count / 4 * 4;
        if (i < whole) d[i] = a[i] + b[i]; else if (i < count) d[i] = a[i] + b[whole];";
    let shader = Shader::new(&declarations, body);
    for finding in shader.fails(&format!("--op add --dtype f32 --set count=n {FEW_CASES}")) {
        assert_eq!(finding["verdict"], "kernel", "{finding}");
        assert!(!finding.to_string().contains("fraction"), "{finding}");
    }
}

#[test]
fn a_size_that_is_not_a_usual_one_can_be_the_least() {
    let body = "if (i < count && (i > 0 || count % 37 != 36)) d[i] = a[i] - b[i];";
    let finding = Shader::counted(body).fails_once(&counted(""));
    assert_eq!(place(&finding), json!(["kernel", "unwritten", 36, 0]));
}

#[test]
fn a_write_past_the_end_is_found_where_no_guard_zone_shows_it() {
    for (body, index) in [
        ("if (i <= d.length()) d[i] = a[i] - b[i];", 1),
        (
            "if (i < count) d[i] = a[i] - b[i]; if (i == 0) d[count + 2000] = 0;",
            2001,
        ),
    ] {
        let shader = Shader::counted(body);
        let finding = shader.fails_once(&counted("--groups 'ceil(n/64)'"));
        assert_eq!(
            place(&finding),
            json!(["undefined", "write-past-end", 1, index])
        );
        assert_eq!(shader.replay(&finding), Some(1));
    }
}

#[test]
fn an_index_that_wraps_is_found_at_a_long_size() {
    let shader = Shader::counted("if (i < count) d[i] = a[i & 0xffff] - b[i];");
    for finding in shader.fails(&counted(FEW_CASES)) {
        assert_eq!(finding["examples"][0]["n"], 65537, "{finding}");
    }
}

#[test]
fn an_unwritten_tail_is_one_finding_until_it_is_mended() {
    let shader = with_tail("");
    let finding = shader.fails_once(&counted("--group-elements 256"));
    assert_eq!(place(&finding), json!(["kernel", "unwritten", 1, 0]));
    let example = &finding["examples"][0];
    assert!(example.get("expected").is_some() && example.get("got").is_none());

    let mended = "for (uint j = 4 * i; j < min(count, 4 * i + 4); j++) d[j] = a[j] - b[j];";
    shader.rewrite(&format!("{BUFFERS} {COUNT}"), mended);
    assert_eq!(shader.replay(&finding), Some(0));
}

#[test]
fn a_dispatch_that_falls_short_leaves_an_element_unwritten() {
    let shader = || Shader::counted("if (i < count) d[i] = a[i] - b[i];");
    for (groups, n) in [
        ("max(1,floor(n/64))", 65),
        ("min(ceil(n/64),100)", 6401),
        ("0", 1),
    ] {
        let finding = shader().fails_once(&counted(&format!("--groups '{groups}'")));
        assert_eq!(place(&finding), json!(["kernel", "unwritten", n, n - 1]));
    }
}

#[test]
fn an_element_that_is_skipped_in_place_is_unwritten() {
    let declarations = format!("layout(binding = 0) buffer A {{ float a[]; }}; {COUNT}");
    let shader = Shader::new(&declarations, "if (i < (count & ~1u)) a[i] = abs(a[i]);");
    let finding = shader.fails_once("--op abs --dtype f32 --set count=n --range a=-8..-1");
    assert_eq!(place(&finding), json!(["kernel", "unwritten", 1, 0]));
}

#[test]
fn a_write_past_the_end_is_seen_at_its_first_byte() {
    let bytes = "layout(binding = 0) readonly buffer A { int8_t a[]; };
        layout(binding = 1) writeonly buffer D { int8_t d[]; };";
    let in_place = "layout(binding = 0) buffer A { float a[]; };";
    for (declarations, body, options) in [
        (
            bytes,
            "if (i <= count) d[i] = -a[i];",
            "--op negative --dtype i8",
        ),
        (
            in_place,
            "if (i <= count) a[i] = floor(a[i]);",
            "--op floor --dtype f32 --range a=1..9",
        ),
        (VECTORS, "if (4 * i < count) d[i] = a[i] - b[i];", SUBTRACT),
        (
            BUFFERS,
            "if (i < count) d[i] = a[i] - b[i]; if (i == 0 && a[0] < 0) d[count] = 0;",
            SUBTRACT,
        ),
    ] {
        let shader = Shader::new(&format!("{declarations} {COUNT}"), body);
        let finding = shader.fails_once(&format!("{options} --set count=n --groups 'ceil(n/64)'"));
        assert_eq!(
            place(&finding),
            json!(["undefined", "write-past-end", 1, 1]),
            "{body}"
        );
        let example = &finding["examples"][0];
        assert!(example.get("expected").is_none() && example.get("got").is_none());
    }
}

#[test]
fn a_write_into_an_operand_is_a_finding() {
    let declarations = format!("{} {COUNT}", BUFFERS.replace("readonly", ""));
    let body = "if (i < count) { d[i] = a[i] - b[i]; if (i == 9) b[i] = 12345; }";
    let shader = Shader::new(&declarations, body);
    let finding = shader.fails_once(&counted("--bind a=0,b=1,out=2"));
    assert_eq!(
        place(&finding),
        json!(["kernel", "operand-overwritten", 10, 9])
    );
}

#[test]
fn a_tail_that_a_compiler_breaks_is_the_compilers_fault() {
    let shader = with_tail("d[j] = a[j] + ~b[j] + 1;");
    let via = editing_compiler(&shader.0, "s/OpNot /OpSNegate /");
    let findings = shader.findings(&counted(&format!("--group-elements 256 {FEW_CASES} {via}")));
    let is_compilers = |finding: &Value| finding["verdict"] == "compiler";
    assert!(
        !findings.is_empty() && findings.iter().all(is_compilers),
        "{findings:?}"
    );
}

#[test]
fn a_module_is_blamed_only_for_a_size_that_it_can_know() {
    for (declarations, guard, options) in [
        (BUFFERS, "true", ""),
        (BUFFERS, "true", "--groups 3"),
        (BUFFERS, "i < d.length()", ""),
        (VECTORS, "true", ""),
        (VECTORS, "i < d.length()", "--group-elements 256"),
        (
            VECTORS,
            "i < count",
            "--set 'count=ceil(n/4)' --groups 'ceil(n/256)'",
        ),
    ] {
        let body = format!("if ({guard}) d[i] = a[i] - b[i];");
        let shader = Shader::new(&format!("{declarations} {COUNT}"), &body);
        shader.passes(&format!("{SUBTRACT} {options}"));
    }
}

#[test]
fn a_module_that_strays_far_from_its_buffers_harms_nothing() {
    let body = "d[i] = a[i] - b[i]; if (a[i + 100000000] == 12345) return; d[i + 200000000] = a[i] - b[i];";
    let shader = Shader::counted(body);
    for driver in ["lavapipe", "/usr/lib/chromium/vk_swiftshader_icd.json"] {
        let findings = shader.findings(&format!("{SUBTRACT} {FEW_CASES} --device {driver}"));
        assert!(
            findings.iter().all(|finding| finding["cause"] != "crash"),
            "{findings:?}"
        );
    }
}
