//! How a kernel is run: where each operand comes from, and in which mode.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, bail, ensure};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::reference::{MAX_OPERANDS, NO_OPERANDS, Operands};

/// How an operand reaches the kernel.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
)]
#[strum(serialize_all = "lowercase")]
pub enum Feed {
    #[default]
    Buffer,
    Literal,
    /// A specialization constant.
    Spec,
    /// A number or 0-d array beside a framework's arrays.
    Scalar,
    /// Made in the shader from the lane's index, as a sweep does.
    Index,
}

impl Feed {
    /// Whether the operand's value is built into the program.
    pub fn is_constant(self) -> bool {
        matches!(self, Feed::Literal | Feed::Spec | Feed::Scalar)
    }
}

/// What holds for a whole program. The default is how users ship.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mode {
    pub vector: bool,
    pub maintenance8: bool,
    /// The strictest float controls that the device offers.
    pub strict: bool,
    /// For a framework: the operands are one in so many elements of their arrays. With 0, they are
    /// all of them.
    pub stride: u8,
    /// For a framework: each operand's stride is one more than the last one's.
    pub mixed_strides: bool,
    /// For a framework: the operands start so many elements into their arrays.
    pub offset: u8,
    /// The elements in one call of a framework's function, or one dispatch of a user's module. With
    /// 0, they are many whole vectors and workgroups.
    pub length: u32,
}

impl Mode {
    /// Whether operands other than buffers are tried in this mode.
    pub fn takes_constants(self) -> bool {
        !self.vector && !self.has_views() && self.length == 0
    }

    /// Whether a framework's operands are other than whole arrays.
    pub fn has_views(self) -> bool {
        self.stride > 0 || self.mixed_strides || self.offset > 0
    }

    fn flags(&mut self) -> [(&'static str, &mut bool); 4] {
        [
            ("strict", &mut self.strict),
            ("maintenance8", &mut self.maintenance8),
            ("vec4", &mut self.vector),
            ("mixed-strides", &mut self.mixed_strides),
        ]
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut mode = *self;
        for (name, is_set) in mode.flags() {
            if *is_set {
                write!(formatter, "+{name}")?;
            }
        }
        match self.stride {
            0 => {}
            2 => write!(formatter, "+strided")?,
            stride => write!(formatter, "+stride{stride}")?,
        }
        if self.offset > 0 {
            write!(formatter, "+offset{}", self.offset)?;
        }
        if self.length > 0 {
            write!(formatter, "+len{}", self.length)?;
        }
        Ok(())
    }
}

/// Written as the operands' feeds and then the mode: `buffer,literal+strict`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Form {
    pub mode: Mode,
    pub feeds: [Feed; MAX_OPERANDS],
    pub arity: usize,
}

impl Form {
    /// Every operand from a buffer.
    pub fn buffers(arity: usize, mode: Mode) -> Self {
        Self {
            mode,
            feeds: [Feed::Buffer; MAX_OPERANDS],
            arity,
        }
    }

    /// Every way to give each operand one of `feeds`, all buffers first.
    pub fn all(arity: usize, mode: Mode, feeds: &[Feed]) -> Vec<Self> {
        let mut forms = Vec::new();
        for mut pick in 0..feeds.len().pow(arity as u32) {
            let mut form = Self::buffers(arity, mode);
            for feed in &mut form.feeds[..arity] {
                *feed = feeds[pick % feeds.len()];
                pick /= feeds.len();
            }
            forms.push(form);
        }
        forms
    }

    pub fn with_length(mut self, length: u32) -> Self {
        self.mode.length = length;
        self
    }

    pub fn constants(self) -> [bool; MAX_OPERANDS] {
        self.feeds.map(Feed::is_constant)
    }

    pub fn has_constants(self) -> bool {
        self.constants().contains(&true)
    }

    pub fn slot(self, operands: Operands) -> Slot {
        let mut constants = NO_OPERANDS;
        for (index, feed) in self.feeds.iter().enumerate() {
            if feed.is_constant() {
                constants[index] = operands[index];
            }
        }
        Slot {
            feeds: self.feeds,
            constants,
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let feeds: Vec<_> = self.feeds[..self.arity]
            .iter()
            .map(Feed::to_string)
            .collect();
        write!(formatter, "{}{}", feeds.join(","), self.mode)
    }
}

impl FromStr for Form {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parts = text.split('+').map(str::trim);
        let mut form = Form::buffers(0, Mode::default());
        for feed in parts.next().unwrap_or_default().split(',') {
            ensure!(
                form.arity < MAX_OPERANDS,
                "the form `{text}` has more than {MAX_OPERANDS} operands"
            );
            form.feeds[form.arity] = feed
                .trim()
                .parse()
                .ok()
                .with_context(|| format!("`{feed}` is no operand form"))?;
            form.arity += 1;
        }
        for flag in parts {
            if let Some(Ok(offset)) = flag.strip_prefix("offset").map(str::parse) {
                form.mode.offset = offset;
                continue;
            }
            if let Some(Ok(length)) = flag.strip_prefix("len").map(str::parse) {
                form.mode.length = length;
                continue;
            }
            if flag == "strided" {
                form.mode.stride = 2;
                continue;
            }
            if let Some(Ok(stride @ 2..)) = flag.strip_prefix("stride").map(str::parse) {
                form.mode.stride = stride;
                continue;
            }
            match form
                .mode
                .flags()
                .into_iter()
                .find(|(name, _)| *name == flag)
            {
                Some((_, set)) => *set = true,
                None => bail!("`{flag}` is no mode of a form"),
            }
        }
        Ok(form)
    }
}

/// One call of the kernel in a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot {
    pub feeds: [Feed; MAX_OPERANDS],
    pub constants: Operands,
}

/// A program: lane i is computed by slot i modulo the number of slots, which is a power of two up
/// to 64. Many slots share the cost of one pipeline among many constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plan {
    pub mode: Mode,
    pub slots: Vec<Slot>,
}

impl Plan {
    /// The usual plan for operands that are not constants.
    pub fn bulk(mode: Mode, feed: Feed) -> Self {
        let slot = Slot {
            feeds: [feed; MAX_OPERANDS],
            constants: NO_OPERANDS,
        };
        Self {
            mode,
            slots: vec![slot; 4],
        }
    }

    pub fn has_constants(&self) -> bool {
        let mut feeds = self.slots.iter().flat_map(|slot| slot.feeds);
        feeds.any(Feed::is_constant)
    }

    /// A plan that holds nothing but one case.
    pub fn alone(form: Form, operands: Operands) -> Self {
        Self {
            mode: form.mode,
            slots: vec![form.slot(operands); if form.mode.vector { 4 } else { 1 }],
        }
    }
}
