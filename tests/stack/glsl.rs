//! GLSL that strains the compiler, and constants that it must fold rightly.

use crate::project::Project;

const ADD: &str = "eval add i32 1 2 --kernel own.glsl";

fn with_kernel(text: &str) -> Project {
    let project = Project::new();
    project.write("own.glsl", text);
    project
}

fn returning(declarations: &str, expression: &str) -> Project {
    with_kernel(&format!(
        "{declarations}\nT kernel(T a, T b) {{ return {expression}; }}"
    ))
}

fn is_right(project: &Project, command: &str) -> bool {
    project.json(command)["kernels"][0]["right"] == true
}

#[test]
fn a_long_chain_of_operators_is_tested() {
    let chain = "|0".repeat(10_000);
    assert!(is_right(
        &Project::new(),
        &format!("eval add i32 1 2 --expr a+b{chain}")
    ));
    assert!(!is_right(
        &returning("", "a - b TAIL"),
        &format!("{ADD} -D TAIL={chain}")
    ));
}

#[test]
fn nesting_past_the_limits_is_refused() {
    let depth = 200_000;
    returning(
        "",
        &format!("{}a + b{}", "(".repeat(depth), ")".repeat(depth)),
    )
    .refuses(ADD, "memory exhausted");
    let condition = format!(
        "#if {}1{}\n#endif",
        "(".repeat(1_000_000),
        ")".repeat(1_000_000)
    );
    returning(&condition, "a + b").refuses(ADD, "64 MiB of stack");
    let branches = |depth| {
        with_kernel(&format!(
            "T kernel(T a, T b) {{ {} a += b; return a; }}",
            "if (b > 0)".repeat(depth)
        ))
    };
    assert!(is_right(&branches(50), ADD));
    branches(300).refuses(ADD, "nest more than the limit of 256");
}

#[test]
fn macros_and_calls_that_multiply_are_refused() {
    let macros: String = (0..60)
        .map(|level| format!("#define M{} M{level} M{level}\n", level + 1))
        .collect();
    returning(&format!("#define M0\n{macros}"), "a + b M60").refuses(ADD, "limit of 5 seconds");
    let functions: String = (0..40)
        .map(|level| {
            format!(
                "T f{}(T x) {{ return f{level}(f{level}(x)); }}\n",
                level + 1
            )
        })
        .collect();
    let functions = format!("T f0(T x) {{ return x; }}\n{functions}");
    assert!(is_right(&returning(&functions, "f4(a) + b"), ADD));
    returning(&functions, "f40(a) + b").refuses(ADD, "100000 instructions");
}

#[test]
fn a_constant_that_fills_memory_is_refused() {
    let doubled = |level| {
        format!(
            "const int c{0}[2]{1} = {{ c{level}, c{level} }};\n",
            level + 1,
            "[2]".repeat(level)
        )
    };
    let constants: String = (0..28).map(doubled).collect();
    returning(&format!("const int c0 = 1;\n{constants}"), "a + b")
        .refuses(ADD, "takes more than the limit");
}

#[test]
fn a_huge_array_is_refused() {
    let with_rows = |rows| {
        returning(
            &format!("ivec4 table[{rows}][2];"),
            "(table[a][1].x = a) + b",
        )
    };
    assert!(is_right(&with_rows(4), ADD));
    with_rows(8193).refuses(ADD, "limit of 65536 numbers");
}

#[test]
fn includes_that_multiply_are_refused() {
    let project = returning("#include \"h0.glsl\"", "a + b");
    let headers = |guarded: bool, padding: usize| {
        for level in 0..40 {
            let body = format!("#include \"h{}.glsl\"\n", level + 1).repeat(2)
                + &"// padding\n".repeat(padding);
            let text = if guarded {
                format!("#ifndef H{level}\n#define H{level}\n{body}#endif\n")
            } else {
                body
            };
            project.write(&format!("h{level}.glsl"), text);
        }
    };
    project.write("h40.glsl", "");
    headers(true, 1);
    assert!(is_right(&project, ADD));
    headers(false, 1);
    project.refuses(ADD, "more than 4096 times");
    headers(false, 100_000);
    project.refuses(ADD, "more than 16 MiB");
    project.write("h0.glsl", "#include \"h0.glsl\"");
    project.refuses(ADD, "more than 64 deep");
}

/// Each expression is in x and y, and is compiled with both constant and with both known only at
/// run time.
#[test]
fn constants_fold_to_what_the_instructions_give() {
    let any_sign = [
        "x + y", "x - y", "x * y", "x / y", "-x", "~x", "x & y", "x | y", "x ^ y", "x < y",
        "x >= y", "x == y",
    ];
    let calls = [
        "min(x, y)",
        "max(x, y)",
        "clamp(x, min(y, T(3)), T(9))",
        "x << 3",
        "x >> 3",
        "x >> T(5)",
        "int8_t(x)",
    ];
    let signed = [
        "abs(x) + y",
        "sign(x) + y",
        "sign(abs(x) - abs(y))",
        "abs(x) / T(3) % abs(y)",
    ];
    let unsigned = ["x % y", "y + x * T(3) % y % T(7) * x"];
    let mut rng = fastrand::Rng::with_seed(1);
    for dtype in ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"] {
        let is_signed = dtype.starts_with('i');
        let top = dtype[1..].parse::<u32>().unwrap() - 2;
        let mut pairs = vec![
            (-5, 3),
            (0, 1),
            ((1 << top) + 5, 1 << (top - 1)),
            (-1 << top, -7),
        ];
        pairs.extend((0..3).map(|_| (rng.i64(..) | 1, rng.i64(..) | 1)));
        let expressions = [
            &any_sign[..],
            &calls,
            if is_signed { &signed } else { &unsigned },
        ]
        .concat();
        let mut body = String::new();
        for (x, y) in pairs {
            for (index, expression) in expressions.iter().enumerate() {
                let operands = format!("T x = T({x}L), y = T({y}L);");
                body += &format!(
                    "{{ const {operands} const T value = T({expression}); folded = value; }}\n"
                );
                body += &format!(
                    "{{ {operands} if (folded != T({expression})) wrong = T({index} + 1); }}\n"
                );
            }
        }
        let project = with_kernel(&format!(
            "T kernel(T a, T b) {{ T folded, wrong = a;\n{body}return wrong; }}"
        ));
        let answer =
            &project.json(&format!("eval add {dtype} 0 0 --kernel own.glsl"))["kernels"][0];
        assert_eq!(
            answer["right"], true,
            "{dtype}: {answer} counts from 1 in {expressions:?}"
        );
    }
}

#[test]
fn mended_constants_keep_their_types_and_stay_constant() {
    let declarations = "const i64vec2 V = abs(i64vec2(-3, 4)) * sign(i64vec2(-1L << 40, 1L << 40));
        const float F = sign(-0.25) + abs(-2.5) + sign(1.0 / 0.0) + float(sign(0.5hf)) + float(sign(-1e-200lf));
        int table[int(abs(-3L))];";
    let expression =
        "a + b + int(V.x + V.y - 1) + int(F * 2.0) - 5 + table.length() - -abs(-3) % 4 - 6";
    assert!(is_right(&returning(declarations, expression), ADD));
    returning("", "abs(-1) +\n nothing").refuses(ADD, "own.glsl:3");
}
