//! A program as the function `kernel` of a shading language.

use super::language::{Language, enclosed, without_parentheses};
use super::operator::Operator;
use super::syntax::{Block, Expression, GeneratedProgram, Node, Statement, Type};
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;
use crate::reference::table::{Op, TypedOp};

impl GeneratedProgram {
    /// For ulpfuzz's own glslang. Each constant expression has a variable in it, so that its folding
    /// is left to the compiler or driver under test.
    pub fn glsl(&self) -> String {
        Writer::new(Language::Glsl, true).function(self)
    }

    /// In GLSL, for a person to read.
    pub fn on_one_line(&self) -> String {
        let text = Writer::new(Language::Glsl, false).function(self);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// As a person would write it, for a front end under test. `None` if the language lacks one of
    /// its types or operators.
    pub fn source(&self, language: Language) -> Option<String> {
        let mut writer = Writer::new(language, false);
        let text = writer.function(self);
        writer.is_complete.then_some(text)
    }

    /// Whether a front end for this language may be held to it.
    pub fn is_generated_in(&self, language: Language) -> bool {
        self.nodes()
            .into_iter()
            .all(|node| is_generated_in(node, language))
    }
}

fn is_generated_in(expression: &Expression, language: Language) -> bool {
    let Node::Apply(operator, arguments) = &expression.node else {
        return true;
    };
    let Type { dtype, lanes } = arguments[0].ty;
    let values: Vec<_> = arguments.iter().map(Expression::constant_value).collect();
    let takes_lane = |lane: usize| match *operator {
        Operator::Table(op) => {
            let constants = values.iter().map(|value| Some(value.as_ref()?[lane]));
            language.takes_constants(TypedOp { op, dtype }, &constants.collect::<Vec<_>>())
        }
        _ => true,
    };
    language.generates(*operator, arguments[0].ty) && (0..lanes).all(takes_lane)
}

struct Writer {
    language: Language,
    hides_constants: bool,
    /// Whether the language has had all that was needed so far.
    is_complete: bool,
    specs: Vec<(Dtype, u64)>,
    lines: Vec<String>,
    depth: usize,
    temporaries: usize,
}

impl Writer {
    fn new(language: Language, hides_constants: bool) -> Self {
        Self {
            language,
            hides_constants,
            is_complete: true,
            specs: Vec::new(),
            lines: Vec::new(),
            depth: 0,
            temporaries: 0,
        }
    }

    fn function(&mut self, program: &GeneratedProgram) -> String {
        self.line(self.header(program));
        self.depth += 1;
        self.statements(&program.body);
        let result = self.alone(&program.result);
        self.line(format!("return {result};"));
        self.depth -= 1;
        self.line("}".into());
        let specs = self.specs.iter().enumerate();
        let specs: String = specs
            .map(|(id, &spec)| self.declare_spec(id, spec))
            .collect();
        specs + &self.lines.concat()
    }

    fn header(&self, program: &GeneratedProgram) -> String {
        let language = self.language;
        let mut parameters = Vec::new();
        for (dtype, name) in program.operand_types().inputs().zip(OPERAND_NAMES) {
            parameters.push(self.typed_name(name, Type::scalar(dtype)));
        }
        let parameters = parameters.join(", ");
        let result = language.scalar_name(program.dtype());
        match language {
            Language::Wgsl => format!("fn kernel({parameters}) -> {result} {{"),
            _ => format!("{result} kernel({parameters}) {{"),
        }
    }

    fn typed_name(&self, name: &str, ty: Type) -> String {
        let ty = self.language.type_name(ty);
        match self.language {
            Language::Wgsl => format!("{name}: {ty}"),
            _ => format!("{ty} {name}"),
        }
    }

    fn declare_spec(&self, id: usize, (dtype, bits): (Dtype, u64)) -> String {
        let keywords = match self.language {
            Language::Glsl => format!("layout(constant_id = {id}) const"),
            Language::Wgsl => "override".into(),
            Language::Slang => format!("[vk::constant_id({id})] const"),
        };
        let name = self.typed_name(&format!("s{id}"), Type::scalar(dtype));
        format!(
            "{keywords} {name} = {};\n",
            self.language.literal(dtype, bits)
        )
    }

    fn line(&mut self, text: String) {
        self.lines
            .push(format!("{}{text}\n", "  ".repeat(self.depth)));
    }

    fn declare(&mut self, name: &str, ty: Type, value: &str) {
        let keyword = match self.language {
            Language::Glsl if ty.dtype.is_float() => "precise ",
            Language::Wgsl => "var ",
            _ => "",
        };
        let name = self.typed_name(name, ty);
        self.line(format!("{keyword}{name} = {};", without_parentheses(value)));
    }

    fn new_name(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries - 1)
    }

    fn temporary(&mut self, ty: Type, value: &str) -> String {
        let name = self.new_name();
        self.declare(&name, ty, value);
        name
    }

    fn statements(&mut self, block: &Block) {
        for statement in block {
            self.statement(statement);
        }
    }

    fn indented(&mut self, block: &Block) {
        self.depth += 1;
        self.statements(block);
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &Statement) {
        if let Statement::While(condition, body) = statement {
            return self.while_loop(condition, body);
        }
        let value = self.alone(statement.expression());
        match statement {
            Statement::Let(index, initial) => {
                self.declare(&format!("v{index}"), initial.ty, &value)
            }
            Statement::Set(index, _) => self.line(format!("v{index} = {value};")),
            Statement::If(_, then, otherwise) => {
                self.line(format!("if ({value}) {{"));
                self.indented(then);
                if !otherwise.is_empty() {
                    self.line("} else {".into());
                    self.indented(otherwise);
                }
                self.line("}".into());
            }
            _ => self.line(format!("if ({value}) {{ break; }}")),
        }
    }

    /// A condition that needs statements of its own is tested inside the loop.
    fn while_loop(&mut self, condition: &Expression, body: &Block) {
        self.line("while (true) {".into());
        let lines_before = self.lines.len();
        self.depth += 1;
        let holds = self.expression(condition);
        if self.lines.len() > lines_before {
            self.line(format!("if (!{holds}) {{ break; }}"));
        } else if let Some(opening) = self.lines.last_mut() {
            *opening = opening.replace("true", without_parentheses(&holds));
        }
        self.statements(body);
        self.depth -= 1;
        self.line("}".into());
    }

    fn alone(&mut self, expression: &Expression) -> String {
        without_parentheses(&self.expression(expression)).into()
    }

    /// It binds as tightly as a name. Any statements that it needs are written first.
    fn expression(&mut self, expression: &Expression) -> String {
        let dtype = expression.ty.dtype;
        self.is_complete &= dtype == Dtype::BOOL || self.language.has_dtype(dtype);
        match &expression.node {
            Node::Operand(index) => OPERAND_NAMES[*index].into(),
            Node::Literal(bits) => enclosed(self.language.literal(dtype, *bits)),
            Node::Spec(bits) => self.spec(dtype, *bits),
            Node::Variable(index) => format!("v{index}"),
            Node::Apply(operator, _) => self.application(*operator, expression),
        }
    }

    fn spec(&mut self, dtype: Dtype, bits: u64) -> String {
        let known = self.specs.iter().position(|&spec| spec == (dtype, bits));
        let id = known.unwrap_or(self.specs.len());
        if known.is_none() {
            self.specs.push((dtype, bits));
        }
        format!("s{id}")
    }

    fn application(&mut self, operator: Operator, expression: &Expression) -> String {
        let ty = expression.ty;
        let arguments = expression.arguments();
        let mut texts: Vec<_> = arguments.iter().map(|it| self.expression(it)).collect();
        if self.needs_variable(operator, expression) {
            texts[0] = self.temporary(arguments[0].ty, &texts[0]);
        }
        let results = match operator {
            Operator::Carry | Operator::Borrow => 1,
            Operator::Table(Op::MultiplyHigh) => 2,
            _ => 0,
        };
        for _ in 0..results {
            let name = self.new_name();
            self.line(format!("{};", self.typed_name(&name, ty)));
            texts.push(name);
        }
        if operator == Operator::Lookup {
            texts = vec![self.array(ty, &texts[1..]), texts[0].clone()];
        }
        let text = self.language.spell(operator, arguments[0].ty, ty, &texts);
        self.is_complete &= text.is_some();
        let text = text.unwrap_or_default();
        if results > 0 {
            self.line(format!("{text};"));
            return texts[arguments.len()].clone();
        }
        if self.needs_precise(operator, expression) {
            return self.temporary(ty, &text);
        }
        text
    }

    /// Whether its first argument must come from a variable, so that glslang makes an ordinary
    /// instruction of it. ulpfuzz cannot read the OpSpecConstantOp that takes a vector apart.
    fn needs_variable(&self, operator: Operator, expression: &Expression) -> bool {
        let arguments = expression.arguments();
        if operator == Operator::Vector || self.language != Language::Glsl {
            return false;
        }
        if arguments.iter().all(is_literal) {
            return self.hides_constants;
        }
        let is_spec = |node: &&Expression| matches!(node.node, Node::Spec(_));
        let takes_apart = matches!(operator, Operator::Swizzle { .. } | Operator::Component);
        takes_apart && arguments[0].nodes().iter().any(is_spec)
    }

    /// GLSL forbids rearrangement only of what is assigned to a `precise` variable.
    fn needs_precise(&self, operator: Operator, expression: &Expression) -> bool {
        let is_arithmetic =
            matches!(operator, Operator::Table(_)) && expression.ty.dtype.is_float();
        let is_for_folding = expression.is_constant() && !self.hides_constants;
        self.language == Language::Glsl && is_arithmetic && !is_for_folding
    }

    /// Declares a local array, and gives its name.
    fn array(&mut self, ty: Type, elements: &[String]) -> String {
        let name = self.new_name();
        let ty = self.language.type_name(ty);
        let length = elements.len();
        let elements = elements.join(", ");
        self.line(match self.language {
            Language::Wgsl => format!("var {name} = array<{ty}, {length}>({elements});"),
            _ => format!("{ty} {name}[{length}] = {{{elements}}};"),
        });
        name
    }
}

/// A scalar or a vector that is written as nothing but literals.
fn is_literal(expression: &Expression) -> bool {
    match &expression.node {
        Node::Apply(Operator::Vector, lanes) => lanes.iter().all(is_literal),
        node => matches!(node, Node::Literal(_)),
    }
}
