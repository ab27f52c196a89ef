//! What the searches of one command tell each other.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::number::Dtype;
use crate::reference::program::{GeneratedProgram, Shape};

#[derive(Default)]
pub struct ProgramMemory {
    /// Those that the device and the tools before it can take.
    pub(super) dtypes: Arc<OnceLock<Vec<Dtype>>>,
    /// Of the reduced programs so far.
    shapes: Mutex<Vec<Shape>>,
}

impl ProgramMemory {
    /// For a search whose programs must not depend on what others have found.
    pub fn without_patterns(&self) -> Self {
        Self {
            dtypes: self.dtypes.clone(),
            shapes: Mutex::default(),
        }
    }

    pub(super) fn add_failure(&self, reduced: &GeneratedProgram) {
        let mut shapes = self.shapes.lock().unwrap_or_else(PoisonError::into_inner);
        shapes.push(reduced.shape());
    }

    /// Whether it may hold a pattern that is known to fail.
    pub(super) fn has_known_pattern(&self, program: &GeneratedProgram) -> bool {
        let shapes = self.shapes.lock().unwrap_or_else(PoisonError::into_inner);
        if shapes.is_empty() {
            return false;
        }
        let shape = program.shape();
        shapes.iter().any(|known| shape.contains(known))
    }
}
