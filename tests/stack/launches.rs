//! `--bind`, `--set` and `--groups`: which buffer is which, and how it is laid out.

use crate::shader::{BUFFERS, COUNT, SUBTRACT, Shader};

const UNMARKED: [&str; 3] = [
    "buffer A { int a[]; }",
    "buffer B { int b[]; }",
    "buffer D { int d[]; }",
];

/// The buffers have the bindings 0, 1 and so on.
fn in_order(buffers: &[&str]) -> String {
    let declare = |(binding, buffer)| format!("layout(binding = {binding}) {buffer};\n");
    buffers.iter().enumerate().map(declare).collect()
}

/// It is told its size by `count`, and `statement` is for one `i`.
fn passes(declarations: &str, statement: &str, options: &str) {
    let body = format!("if (i >= count) return; {statement}");
    let count = if options.contains("count=") {
        ""
    } else {
        "--set count=n"
    };
    Shader::new(&format!("{declarations} {COUNT}"), &body).passes(&format!("{options} {count}"));
}

#[test]
fn buffers_are_mapped_by_what_the_code_does() {
    let [a, b, d] = UNMARKED;
    let unused = "buffer U { float u[]; }";
    for (buffers, statement) in [
        (&[d, a, unused, b][..], "d[i] = a[i] - b[i];"),
        (&[a, d, b], "d[i] = a[i]; d[i] -= b[i];"),
    ] {
        passes(&in_order(buffers), statement, SUBTRACT);
    }
    passes(
        &in_order(&[a]),
        "a[i] = -a[i];",
        "--op negative --dtype i32",
    );
}

#[test]
fn buffers_whose_roles_are_in_doubt_are_refused() {
    let [a, b, d] = UNMARKED;
    let marked = "readonly buffer B { int b[]; }";
    for (buffers, body, words) in [
        (
            &[a, marked, d][..],
            "d[i] = a[i] - b[i];",
            "in different orders",
        ),
        (
            &[a, b],
            "a[i] -= b[i];",
            "binding 0: i32 a[], read and written",
        ),
        (
            &[a, b, d],
            "a[i] -= b[i]; d[i] += a[i];",
            "not certain which",
        ),
        (&[a, b, d], "a[i] -= b[i] * d[i];", "is an operand too"),
    ] {
        Shader::new(&in_order(buffers), body).refuses(SUBTRACT, words);
    }
}

#[test]
fn buffers_are_bound_by_number_by_name_and_in_place() {
    let declarations = "layout(set = 1, binding = 0) buffer Total { int total[]; };
        layout(set = 0, binding = 0) buffer Part { int values[]; } part;";
    for bind in ["a=1:0,b=0:0,out=1:0", "a=total,b=part,out=Total"] {
        let options = format!("{SUBTRACT} --bind {bind}");
        passes(declarations, "total[i] -= part.values[i];", &options);
    }
}

#[test]
fn members_of_a_structure_are_operands_and_results() {
    let declarations = "struct Item { uint x; float unused; uint y; uint whole; uint rest; };
        layout(binding = 3) buffer Items { uint one; Item items[]; };";
    let statement =
        "items[i].whole = items[i].x / items[i].y * one; items[i].rest = items[i].x % items[i].y;";
    let bind = "a=3.x,b=items.y,out=3.whole,out2=3.rest";
    let options = format!("--op divmod --dtype u32 --bind {bind} --set one=1");
    passes(declarations, statement, &options);
}

#[test]
fn halves_are_packed_in_words_only_if_the_dtype_is_named() {
    let declarations = in_order(&["readonly buffer A { uint a[]; }", "buffer D { uint d[]; }"]);
    let options = "--bind a=0,out=1 --set 'count=ceil(n/2)' --groups 'ceil(n/128)'";
    let shader = |mask: &str| {
        let body = format!("if (i < count) d[i] = a[i] & {mask};");
        Shader::new(&format!("{declarations} {COUNT}"), &body)
    };
    shader("0x7fff7fffu").passes(&format!("--op abs --dtype f16 {options}"));
    shader("0x7fff7fffu").refuses(&format!("--op floor {options}"), "--dtype");
    let upper_half = format!("--op abs --dtype f16 --range a=-1.01..-1 {options}");
    let finding = shader("0xffff7fffu").fails_once(&upper_half);
    assert_eq!(finding["examples"][0]["index"], 1, "{finding}");
}

#[test]
fn booleans_are_bytes_and_dtypes_are_mixed() {
    let bytes = BUFFERS.replace("int d", "uint8_t d");
    passes(
        &bytes,
        "d[i] = uint8_t(a[i] < b[i]);",
        "--op less --dtype i32",
    );
    let mixed = BUFFERS
        .replace("int a", "uint8_t a")
        .replace("int b", "int16_t b");
    let options = "--ref 'where(a != 0, b, 0)' --signature 'u8,i16->i32'";
    passes(&mixed, "d[i] = uint(a[i]) != 0 ? int(b[i]) : 0;", options);
}

#[test]
fn an_operand_comes_from_a_parameter() {
    let buffers = BUFFERS.replace("readonly buffer B { int b[]; }", "uniform U { int first; }");
    let declarations =
        format!("{buffers} layout(push_constant) uniform P {{ uint count; int second; }};");
    for name in ["first", "second"] {
        let body = format!("if (i < count) d[i] = a[i] - {name};");
        let options = format!("{SUBTRACT} --bind a=0,b={name},out=2 --set count=n");
        Shader::new(&declarations, &body).passes(&options);
    }
    let shader = Shader::new(
        &declarations,
        "if (i < count) d[i] = a[i] - min(second, 3);",
    );
    let bind = "--bind a=0,b=second,out=2 --set count=n --fix a=0 --range b=0..4";
    let finding = shader.fails_once(&format!("{SUBTRACT} {bind}"));
    assert_eq!(finding["inputs"][1], "0x00000004");
}

#[test]
fn a_buffer_of_constants_is_set_like_a_uniform() {
    let declarations =
        format!("{BUFFERS} layout(binding = 5) readonly buffer S {{ uint shape[]; }};");
    let shader = Shader::new(
        &declarations,
        "if (i < shape[2]) d[i] = a[i * shape[0]] - b[i];",
    );
    shader.passes(&format!("{SUBTRACT} --set 'shape.0=1,shape[2]=n'"));
    shader.refuses(
        &format!("{SUBTRACT} --bind a=0,b=1,out=2"),
        "Not set: [shape.0]",
    );
}

#[test]
fn workgroups_and_dispatches_have_three_axes() {
    let declarations = format!(
        "layout(local_size_x_id = 7, local_size_y = 2, local_size_z = 2) in; shared int tile[64]; {BUFFERS} {COUNT}"
    );
    let body = "uvec3 id = gl_WorkGroupID, all = gl_NumWorkGroups;
        uint own = gl_LocalInvocationIndex, start = ((id.z * all.y + id.y) * all.x + id.x) * 64;
        if (start + 63 - own < count) tile[63 - own] = a[start + 63 - own];
        barrier();
        i = start + own;
        int x = subgroupShuffle(i < count ? tile[own] : 0, gl_SubgroupInvocationID);
        if (i < count) d[i] = x - b[i];";
    let groups = "min(ceil(n/64),8),min(ceil(n/512),8),ceil(n/4096)";
    let options = format!("{SUBTRACT} --set count=n,spec:7=16 --groups '{groups}'");
    Shader::new(&declarations, body).passes(&options);
}

#[test]
fn the_spelling_of_a_launch_does_not_change_its_findings() {
    let shader = Shader::counted("if (i < count - 1) d[i] = a[i] - b[i];");
    let id = |launch: &str| shader.fails_once(&format!("{SUBTRACT} {launch}"))["id"].clone();
    let plain = id("--bind a=0,b=1,out=2 --set count=n --groups 'ceil(n/64)'");
    let spaced =
        id("--bind 'out = 2' --bind b=1,a=0 --set 'count=(n)' --groups 'ceil( n / 64.0 ),1'");
    assert_eq!(plain, spaced);
    assert_ne!(
        plain,
        id("--bind a=0,b=1,out=2 --set count=n --groups 'ceil(n/32)'")
    );
}

#[test]
fn a_launch_is_read_from_the_configuration() {
    let shader = Shader::counted("if (i < count) d[i] = b[i] - a[i];");
    let entry = "[[kernel]]\nkernel = 'own.spv'\nop = 'subtract'\ndtype = 'i32'\n\
                 bind = ['a=1', 'b=0,out=2']\nset = 'count=min(n,n)'\ngroups = 'max(1,ceil(n/64)),1'";
    shader.0.write("ulpfuzz.toml", entry);
    let summary = shader.0.json("run -j1 --cases 1000");
    assert_eq!(summary["cases"], 1000);
    assert_eq!(summary["wrong"], 0);
}

#[test]
fn a_bad_launch_says_what_the_module_has() {
    let shader = Shader::counted("if (i < count) d[i] = a[i] - b[i];");
    let listed = "binding 2: writeonly i32 d[], written";
    for (options, words) in [
        ("--bind a=0,b=1,out=7", listed),
        ("--bind a=0,b=c,out=2", listed),
        ("--bind a=0,out=2", "where `b` is"),
        ("--bind a=0,b=0,out=2", "the same bytes"),
        ("--bind a=0,b=2,out=1", "only writes"),
        ("--bind a=0,b=1,result=2", "a, b, out"),
        ("--bind a=0,b=count,out=2", "holds u32"),
        ("--set size=n", "only [count]"),
        ("--set count=n/2", "1/2 is a fraction"),
        ("--set count=n-2", "does not fit u32"),
        (
            "--set count=n,a.3=1 --bind a=0,b=1,out=2",
            "holds an operand",
        ),
        ("--set count=n --groups n/64", "is a fraction"),
        ("--set count=n --groups 1,1,1,1", "at most three"),
        ("--set count=n --groups 65535,65535,65535", "limit"),
        ("--set count=n --groups n,n,n", "limit"),
        ("--set count=n --groups 1e30", "does not fit"),
        ("--set count=n --groups 1,70000", "the device takes 65535"),
        ("--groups 'ceil(n/64)'", "wrote 0 of"),
        ("--set count=n --group-elements 128", "--group-elements"),
    ] {
        shader.refuses(&format!("{SUBTRACT} {options}"), words);
    }
    shader.refuses("--op subtract --dtype f32 --bind a=0,b=1,out=2", listed);
    let too_shared = format!("{BUFFERS} shared ivec4 tile[8192];");
    let body = "tile[i] = ivec4(a[i]); barrier(); d[i] = tile[i].x - b[i];";
    Shader::new(&too_shared, body).refuses(SUBTRACT, "131072 bytes of shared memory");
}
