//! Forms as the corpus lists them, and as people say them.

use super::{Feed, Form};
use crate::reference::OPERAND_NAMES;

impl Form {
    /// What one name in a finding's list of forms stands for. `any` is taken as every mix of
    /// buffers and literals, and a name that cannot be read as nothing.
    pub fn named(name: &str, arity: usize) -> Vec<Self> {
        match name.replacen("any", "buffer", 1).parse::<Self>() {
            Ok(form) if name.starts_with("any") => {
                Self::all(arity, form.mode, &[Feed::Buffer, Feed::Literal])
            }
            Ok(form) => vec![form],
            Err(_) => Vec::new(),
        }
    }

    /// As in `when b is a constant, with strict float controls`.
    pub fn in_words(self) -> String {
        let mut operands = Vec::new();
        for (name, feed) in OPERAND_NAMES.iter().zip(&self.feeds[..self.arity]) {
            match feed {
                Feed::Buffer | Feed::Index => {}
                Feed::Literal => operands.push(format!("{name} is a constant")),
                Feed::Spec => operands.push(format!("{name} is a specialization constant")),
                Feed::Scalar => operands.push(format!("{name} is a scalar")),
            }
        }
        let mode = self.mode;
        let phrases = [
            (!operands.is_empty()).then(|| format!("when {}", operands.join(" and "))),
            mode.strict.then(|| "with strict float controls".into()),
            mode.maintenance8.then(|| "with maintenance8".into()),
            mode.vector.then(|| "on 4-vectors".into()),
            (mode.stride > 0).then(|| format!("with stride {}", mode.stride)),
            (mode.length > 0).then(|| format!("at length {}", mode.length)),
        ];
        let phrases: Vec<_> = phrases.into_iter().flatten().collect();
        if phrases.is_empty() {
            return "with operands from buffers".into();
        }
        phrases.join(", ")
    }
}
