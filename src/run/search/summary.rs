//! What one command has tested and found.

use super::job_result::Warning;
use super::kernel_test::KernelTest;
use super::named::Named;
use super::work::LeftOut;
use crate::corpus::Finding;
use crate::device::{DeviceId, Refusal};
use crate::reference::{Contract, Label, Tally};

/// How far one test got.
#[derive(Clone, Debug)]
pub struct Tested {
    pub contract: Contract,
    pub kernel: String,
    pub named: Named,
    pub tally: Tally,
    /// Why the device could not run it.
    pub refusal: Option<Refusal>,
    /// A crash or hang that is not accepted, after which no more of it was tested.
    pub stopped_by: Option<Finding>,
    /// Whether it is another shard's job to reach it first.
    pub is_in_other_shard: bool,
    /// Why some of it was left out, though the device can run it.
    pub gap: Option<String>,
    /// The same, if a compiler will not take some form of it.
    pub rejected_form: Option<String>,
}

impl Tested {
    pub const NO_ANSWERS: &str = "no case that was tried has an answer that the oracle can decide";

    pub(super) fn not_yet(test: &KernelTest) -> Self {
        Self {
            contract: test.contract.clone(),
            kernel: test.kernel.name.clone(),
            named: test.named,
            tally: Tally::default(),
            refusal: None,
            stopped_by: None,
            is_in_other_shard: false,
            gap: None,
            rejected_form: None,
        }
    }

    /// Why some or all of it was not tested.
    fn skip_reason(&self) -> Option<&str> {
        if let Some(refusal) = &self.refusal {
            Some(refusal.reason())
        } else if self.has_no_answers() {
            Some(Self::NO_ANSWERS)
        } else if self.is_unreached() {
            Some(Summary::NOT_REACHED)
        } else if self.is_in_other_shard && self.tally.cases == 0 {
            Some("it is in another shard")
        } else {
            self.gap.as_deref()
        }
    }

    /// Whether it was run, and no result could be judged.
    pub fn has_no_answers(&self) -> bool {
        self.tally.cases == 0 && self.tally.outside_domain + self.tally.undecided > 0
    }

    /// Whether its turn never came, though nothing stood in its way.
    pub fn is_unreached(&self) -> bool {
        self.tally.tried() == 0
            && self.refusal.is_none()
            && self.stopped_by.is_none()
            && !self.is_in_other_shard
    }
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub device: DeviceId,
    pub seed: Option<u64>,
    pub seconds: f64,
    /// Every test, reached or not.
    pub tested: Vec<Tested>,
    /// The labels that have no test, and why.
    pub left_out: Vec<LeftOut>,
    /// All that was seen, accepted or not, accusations first.
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// Whether the corpus had nothing accepted for this device.
    pub first_on_device: bool,
    /// How many open findings are about an earlier text of a tested kernel, and were not seen.
    pub outdated: usize,
}

impl Summary {
    pub fn cases(&self) -> u64 {
        self.tested.iter().map(|tested| tested.tally.cases).sum()
    }

    /// Why a test was not tested, when nothing stood in its way.
    pub const NOT_REACHED: &str = "the run ended before its turn";

    /// Each label or kernel that was not tested, with the reason.
    pub fn skipped(&self) -> Vec<(Label, Option<&str>, &str)> {
        let mut skipped = Vec::new();
        for tested in &self.tested {
            if let Some(reason) = tested.skip_reason() {
                skipped.push((tested.contract.label, Some(tested.kernel.as_str()), reason));
            }
        }
        for left_out in &self.left_out {
            skipped.push((left_out.label, left_out.kernel.as_deref(), &left_out.reason));
        }
        skipped
    }
}
