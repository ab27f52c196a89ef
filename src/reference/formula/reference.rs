//! A formula as a [`Reference`].

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::{AimScratch, Answer, Decision, ExactValue, Formula, FormulaScreen};
use crate::number::Dtype;
use crate::number::lanes::{self, LANES, Lanes};
use crate::reference::screen::{ASK, OUTSIDE_DOMAIN, RIGHT, WRONG};
use crate::reference::{
    Accuracy, Aimed, Aimer, Batch, Block, Cause, Checked, Contract, Domain, Label, Limits,
    Mismatch, Operands, Reference, Results, Screen, ScreenedBlock, Signature, Tolerance, Truth,
    cause,
};

#[derive(Debug)]
pub struct FormulaReference {
    label: Label,
    signature: Signature,
    formula: Formula,
}

impl FormulaReference {
    /// Without a signature, the label's dtype is that of every operand and of the result.
    pub fn new(label: Label, text: &str, signature: Option<&str>) -> Result<Self> {
        let signature = match signature {
            Some(signature) => signature.parse()?,
            None => Signature::new(&vec![label.dtype; Formula::arity_of(text)?], &[label.dtype]),
        };
        ensure!(
            signature.input(0) == label.dtype,
            "the signature {signature} does not start with {}",
            label.dtype
        );
        let inputs: Vec<_> = signature.inputs().collect();
        Ok(Self {
            label,
            signature,
            formula: Formula::parse(text, &inputs, signature.output(0))?,
        })
    }
}

impl Reference for FormulaReference {
    fn label(&self) -> Label {
        self.label
    }

    fn signature(&self) -> Signature {
        self.signature
    }

    fn meaning(&self) -> String {
        format!("{}, as {}", self.formula, self.signature)
    }

    fn definition(&self) -> String {
        format!("\n{}", self.meaning())
    }

    fn warnings(&self) -> Vec<String> {
        self.formula
            .warnings()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    fn domain(&self) -> Option<Domain> {
        Domain::finite(self.signature)
    }

    fn aimer(&self) -> Box<dyn Aimer> {
        Box::new(FormulaAimer {
            formula: self.formula.clone(),
            scratch: AimScratch::default(),
            pick: 0,
        })
    }

    fn truth(&self, operands: Operands) -> Option<Truth> {
        match self.formula.truth(operands) {
            ExactValue::Known { expected, value } => Some(Truth {
                expected: [expected, 0],
                value,
            }),
            ExactValue::OutsideDomain | ExactValue::Undecided => None,
        }
    }

    fn tolerance(&self, limits: &Limits) -> Option<Tolerance> {
        let tolerance = match limits.ulp.or(limits.atol).or(limits.rtol) {
            None => Tolerance::assert_close(self.signature.output(0)),
            Some(_) => Tolerance {
                absolute: limits.atol.unwrap_or(0.0),
                relative: limits.rtol.unwrap_or(0.0),
                ulp: limits.ulp.unwrap_or(0.0),
            },
        };
        (tolerance != Tolerance::EXACT).then_some(tolerance)
    }

    fn check(&self, contract: &Contract, operands: Operands, got: Results) -> Checked {
        match self.formula.judge(
            operands,
            got[0],
            contract.tolerance.unwrap_or(Tolerance::EXACT),
        ) {
            Decision::Right => Checked::Right(None),
            Decision::Wrong => self
                .truth(operands)
                .map_or(Checked::Undecided, Checked::Wrong),
            Decision::OutsideDomain => Checked::OutsideDomain,
            Decision::Undecided => Checked::Undecided,
        }
    }

    fn screen<'a>(&'a self, contract: &'a Contract) -> Box<dyn Screen + 'a> {
        Box::new(BlockScreen {
            got_values: [0.0; LANES],
            screen: self
                .formula
                .screen(contract.tolerance.unwrap_or(Tolerance::EXACT)),
            output: self.signature.output(0),
        })
    }

    fn symptom(&self, contract: &Contract, mismatch: &Mismatch) -> Cause {
        let accuracy = if self.signature.output(0).is_float() {
            Accuracy::Rounded
        } else {
            Accuracy::Whole
        };
        cause::symptom(contract, accuracy, mismatch)
    }
}

struct FormulaAimer {
    formula: Formula,
    scratch: AimScratch,
    pick: usize,
}

impl Aimer for FormulaAimer {
    fn choose(&mut self, pick: u8, rng: &mut Rng) -> bool {
        // A long formula has more aims than a byte can pick.
        self.pick = usize::from(pick) + 256 * usize::from(rng.u8(..));
        self.formula.aim_count() > 0
    }

    fn needs(&self, _: usize, _: bool) -> bool {
        true
    }

    fn aim(&mut self, noise: &Lanes<u64>, _: &Lanes<u64>, block: &mut Block) -> Aimed {
        let changed = self.formula.aim(self.pick, noise, block, &mut self.scratch);
        Aimed {
            changed: std::array::from_fn(|index| changed.contains(index)),
            nudged: None,
        }
    }
}

/// Feeds a [`FormulaScreen`] from a batch.
#[repr(C, align(64))]
struct BlockScreen {
    got_values: Lanes<f64>,
    screen: FormulaScreen,
    output: Dtype,
}

impl Screen for BlockScreen {
    fn check(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool {
        for (column, values) in batch.inputs.iter().zip(&mut out.values) {
            column.read_values(block, values);
        }
        batch.outputs[0].read_values(block, &mut self.got_values);
        let has_no_failure = self.screen.check(&out.values, &self.got_values);
        out.errors = *self.screen.errors();
        let mut any = RIGHT;
        for (slot, answer) in out.answers.iter_mut().zip(self.screen.answers()) {
            *slot = match answer {
                Answer::Right => RIGHT,
                Answer::Wrong => WRONG,
                Answer::Ask => ASK,
                Answer::OutsideDomain => OUTSIDE_DOMAIN,
            };
            any |= *slot;
        }
        if !has_no_failure {
            lanes::encode(&self.output, self.screen.references(), &mut out.expected[0]);
            batch.outputs[0].read(block, &mut out.got[0]);
        }
        any == RIGHT
    }
}
