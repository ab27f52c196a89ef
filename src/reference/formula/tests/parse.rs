use fastrand::Rng;

use super::{formula, random_text, random_word};
use crate::number::Dtype;
use crate::reference::formula::{Formula, NAMED_FORMULAS};

fn error(text: &str) -> String {
    Formula::parse(text, &[Dtype::F32; 2], Dtype::F32)
        .unwrap_err()
        .to_string()
}

#[test]
fn the_canonical_text_shows_python_precedence() {
    for (text, canonical) in [
        (" a/( 1+np.exp( - a ) ) ", "a / (1 + exp(-a))"),
        ("-(a**b)", "-a ** b"),
        ("(-a)**b", "(-a) ** b"),
        ("a**(b**2)", "a ** b ** 2"),
        ("(a**b)**2", "(a ** b) ** 2"),
        ("(a**(-b))*2", "a ** -b * 2"),
        ("(a-b)-(a-1)", "a - b - (a - 1)"),
        ("(a//b)%2+(1)", "a // b % 2 + 1"),
        ("((a>0)&(b>0))|(~(a<b))", "(a > 0) & (b > 0) | ~(a < b)"),
        ("arctan2(a,\n\tnp.pi)", "atan2(a, pi)"),
        (
            "1.50+.5+2.+1E3+0.00001+00.0+12e29",
            "1.5 + 0.5 + 2 + 1000 + 1e-5 + 0 + 1.2e30",
        ),
    ] {
        assert_eq!(formula(text, "f32,f32->f32").to_string(), canonical);
    }
}

#[test]
fn the_canonical_text_reads_back_as_the_same_graph() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..300 {
        let first = formula(&random_text(rng, 4), "f32,f32,f32->f32");
        let second = formula(&first.to_string(), "f32,f32,f32->f32");
        assert_eq!(first.graph.nodes, second.graph.nodes, "{first}");
        assert_eq!(first.to_string(), second.to_string());
    }
}

#[test]
fn errors_name_the_cause_and_point_at_it() {
    for (text, message, carets) in [
        ("", "but the formula ends", "^"),
        ("a +", "but the formula ends", "   ^"),
        ("a + * b", "but found `*`", "    ^"),
        ("a b", "expected an operator", "  ^"),
        ("(a + b", "`)`", "      ^"),
        ("a + b)", "found `)`", "     ^"),
        ("exp()", "found `)`", "    ^"),
        ("a ^ 2", "write `**`", "  ^"),
        ("a × b", "found `×`", "  ^"),
        ("1 + sigmod(a)", "the closest is `sigmoid`", "    ^^^^^^^^^"),
        ("clip(a, 0)", "takes 3 arguments, not 2", "^^^^^^^^^^"),
        ("a + c", "no operand `c`", "    ^"),
        ("a + x", "unknown name `x`", "    ^"),
        ("exp", "write `exp(a)`", "^^^"),
        ("a > 0 & b > 0", "bind tighter", "    ^^^^^"),
        ("(a > 0) & b", "take conditions", "          ^"),
        ("0 < a < 1", "do not chain", "^^^^^^^^^"),
        ("a * 1e999999999999", "below 1e1000", "    ^^^^^^^^^^^^^^"),
        (
            "nextafter(a + 1, b)",
            "must be a float operand",
            "^^^^^^^^^^^^^^^^^^^",
        ),
    ] {
        let error = error(text);
        assert!(error.contains(message), "{error}");
        assert!(
            error.ends_with(&format!("\n  {text}\n  {carets}")),
            "{error}"
        );
    }
}

#[test]
fn formulas_past_a_limit_are_refused() {
    let nested =
        |name: &str, depth| format!("{}a{}", format!("{name}(").repeat(depth), ")".repeat(depth));
    for (text, limit) in [
        ("a".repeat(1_000_000), "2000 characters"),
        (
            vec![vec!["a"; 30].join("*"); 30].join("+"),
            "2000 characters",
        ),
        (nested("", 65), "64 deep"),
        ("-".repeat(1990) + "a", "200 deep"),
        ("a**".repeat(600) + "a", "200 deep"),
        (
            nested("gelu_tanh", 64) + "+" + &nested("mish", 64),
            "1000 operations",
        ),
    ] {
        let error = error(&text);
        assert!(error.contains(limit) && error.len() < 400, "{error}");
    }
    let deepest = formula(&nested("gelu_tanh", 64), "f32->f32");
    assert!(matches!(
        deepest.truth([0; 4]),
        crate::reference::formula::ExactValue::Known { expected: 0, .. }
    ));
}

#[test]
fn any_text_is_read_or_refused_in_place() {
    let rng = &mut Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..3000 {
        let words = "a b d ( ( ) ) , - ~ * ** < & . 1 1e 0.5 é np. exp where pi \0";
        let text: String = (0..rng.u8(..8)).map(|_| random_word(rng, words)).collect();
        if let Err(error) = Formula::parse(&text, &[Dtype::F32; 2], Dtype::F32) {
            assert!(error.to_string().ends_with('^'));
            refused += 1;
        }
    }
    assert!((1..3000).contains(&refused));
}

#[test]
fn a_comparison_with_a_literal_that_the_dtype_lacks_is_warned_of() {
    let warnings = |text| formula(text, "f32,i8->f32").warnings().to_vec();
    assert!(warnings("a > -0.1")[0].to_string().contains("to_f32(-0.1)"));
    for text in ["1e39 == abs(a)", "b < 0.5", "b < 128"] {
        assert_eq!(warnings(text).len(), 1, "{text}");
    }
    for text in [
        "a > 0.5",
        "a > to_f32(0.1)",
        "a * 2 > 0.1",
        "a < inf",
        "b > -128",
        "to_u64(b)",
    ] {
        assert_eq!(warnings(text), [], "{text}");
    }
}

#[test]
fn common_subexpressions_are_shared() {
    let graph = formula("exp(a * b) + exp(b * a)", "f32,f32->f32").graph;
    assert_eq!(graph.nodes.len(), 5);
}

#[test]
fn the_arity_runs_to_the_last_operand_named() {
    assert_eq!(Formula::arity_of("pi"), Ok(1));
    assert_eq!(Formula::arity_of("abs(c)"), Ok(3));
    for named in NAMED_FORMULAS {
        assert_eq!(
            Formula::arity_of(named.text),
            Ok(named.arity),
            "{}",
            named.name
        );
    }
    assert!(Formula::parse("a", &[Dtype::F32; 5], Dtype::F32).is_err());
}

#[test]
fn a_formula_can_be_shared_between_threads() {
    let formula = formula("a", "f32->f32");
    let text = std::thread::scope(|scope| scope.spawn(|| formula.to_string()).join());
    assert_eq!(text.unwrap(), "a");
}
