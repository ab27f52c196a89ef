//! Finding an instruction in its line of source. Debug information gives no column.

use std::ops::Range;

/// Longer ones first, so that `<<=` is not read as `<`.
const LONG_OPERATORS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "++", "--", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=",
];

struct Token<'a> {
    text: &'a str,
    start: usize,
}

impl Token<'_> {
    fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    fn ends_an_operand(&self) -> bool {
        self.text != "return" && self.text.ends_with(|c| is_word(c) || ".)]".contains(c))
    }
}

/// The one operator or function in the line that can be the instruction, or else the statement.
pub fn span(line: &str, instruction: Option<&str>) -> Range<usize> {
    let tokens = tokens(line);
    let mut candidates = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        if instruction.is_some_and(|name| spells(&tokens, index, name)) {
            candidates.push(token.span());
        }
    }
    if calls_macro(&tokens) {
        candidates.clear();
    }
    if let [only] = &candidates[..] {
        return only.clone();
    }
    let mut statements = statements(&tokens);
    let holds_candidate = |statement: &Range<usize>| {
        candidates
            .iter()
            .any(|span| statement.contains(&span.start))
    };
    if statements.iter().any(holds_candidate) {
        statements.retain(holds_candidate);
    }
    match (statements.first(), statements.last()) {
        (Some(first), Some(last)) => first.start..last.end,
        _ => line.len() - line.trim_start().len()..line.len(),
    }
}

/// The spans of the statements, but for the head of a function that is all on one line.
fn statements(tokens: &[Token]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for statement in tokens.split_inclusive(|token| [";", "{", "}"].contains(&token.text)) {
        let is_function_head = match statement {
            [kind, name, open, .., last] => {
                let has_two_words =
                    kind.text.starts_with(is_word) && name.text.starts_with(is_word);
                has_two_words && kind.text != "else" && open.text == "(" && last.text == "{"
            }
            _ => false,
        };
        if let [first, .., last] = statement
            && !is_function_head
        {
            spans.push(first.start..last.span().end);
        }
    }
    spans
}

/// A macro may hide the instruction. By custom its name is in capitals; `T` is only a type.
fn calls_macro(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| {
        let name = pair[0].text;
        let is_capitals =
            name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        is_capitals && name.len() > 1 && pair[1].text == "("
    })
}

fn spells(tokens: &[Token], index: usize, instruction: &str) -> bool {
    let text = tokens[index].text;
    let is_call = tokens.get(index + 1).is_some_and(|next| next.text == "(");
    if text.starts_with(is_word) {
        return is_call && is_function_of(text, instruction);
    }
    let is_binary = index > 0 && tokens[index - 1].ends_an_operand();
    match text {
        "-" if !is_binary => ["OpFNegate", "OpSNegate"].contains(&instruction),
        "+" if !is_binary => false,
        _ => operators_of(instruction).contains(&text),
    }
}

fn operators_of(instruction: &str) -> &'static [&'static str] {
    match instruction.strip_prefix("Op").unwrap_or_default() {
        "FAdd" | "IAdd" => &["+", "+=", "++"],
        "FSub" | "ISub" => &["-", "-=", "--"],
        "FMul" | "IMul" | "VectorTimesScalar" => &["*", "*="],
        "FDiv" | "SDiv" | "UDiv" => &["/", "/="],
        "SMod" | "SRem" | "UMod" | "FRem" => &["%", "%="],
        "ShiftLeftLogical" => &["<<", "<<="],
        "ShiftRightLogical" | "ShiftRightArithmetic" => &[">>", ">>="],
        "FOrdEqual" | "IEqual" => &["=="],
        "FUnordNotEqual" | "FOrdNotEqual" | "INotEqual" => &["!="],
        "FOrdLessThan" | "SLessThan" | "ULessThan" => &["<"],
        "FOrdLessThanEqual" | "SLessThanEqual" | "ULessThanEqual" => &["<="],
        "FOrdGreaterThan" | "SGreaterThan" | "UGreaterThan" => &[">"],
        "FOrdGreaterThanEqual" | "SGreaterThanEqual" | "UGreaterThanEqual" => &[">="],
        _ => &[],
    }
}

/// Conversions to a float are left out, since they may be implicit.
fn is_function_of(function: &str, instruction: &str) -> bool {
    let names: &[&str] = match instruction {
        "OpConvertFToS" => &["int", "int8_t", "int16_t", "int32_t", "int64_t", "i32", "T"],
        "OpConvertFToU" => &[
            "uint", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "u32", "T",
        ],
        "OpFMod" => &["mod"],
        "OpDot" => &["dot"],
        "OpIsNan" => &["isnan"],
        "OpIsInf" => &["isinf"],
        "Atan2" => &["atan", "atan2"],
        "FAbs" | "SAbs" => &["abs"],
        "FSign" | "SSign" => &["sign"],
        "FMin" | "NMin" | "SMin" | "UMin" => &["min"],
        "FMax" | "NMax" | "SMax" | "UMax" => &["max"],
        "FClamp" | "NClamp" | "SClamp" | "UClamp" => &["clamp"],
        "FMix" => &["mix"],
        _ => return function.eq_ignore_ascii_case(instruction.trim_end_matches("Struct")),
    };
    names.contains(&function)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Without blanks and comments.
fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with("//") {
        if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
        } else {
            let (text, after) = rest.split_at(token_length(rest));
            let start = line.len() - rest.len();
            tokens.push(Token { text, start });
            rest = after;
        }
        rest = rest.trim_start();
    }
    tokens
}

fn token_length(text: &str) -> usize {
    if let Some(operator) = LONG_OPERATORS.iter().find(|&each| text.starts_with(each)) {
        return operator.len();
    }
    if !text.starts_with(is_word) {
        return text.chars().next().map_or(0, char::len_utf8);
    }
    let is_decimal = text.starts_with(|c: char| c.is_ascii_digit()) && !text.starts_with("0x");
    for (index, character) in text.char_indices() {
        let signs_exponent = "+-".contains(character) && text[..index].ends_with(['e', 'E']);
        let continues_number = is_decimal && (character == '.' || signs_exponent);
        if !is_word(character) && !continues_number {
            return index;
        }
    }
    text.len()
}
