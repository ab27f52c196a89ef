//! The forms and cases that crash or hang, which a search leaves out so that it can test the rest.

use std::sync::{Mutex, MutexGuard};

use super::KernelRunner;
use super::error::CrashOrHang;
use super::reach::{CaseRanges, reach};
use crate::device::{Fault, PrepareResult};
use crate::kernel::{Form, Mode};
use crate::reference::{Operands, Signature};

/// After so many ranges of cases, a crash or hang takes its whole form out. Finding a hang's range
/// takes minutes.
const MAX_CRASH_RANGES: usize = 16;
const MAX_HANG_RANGES: usize = 3;

#[derive(Clone, Debug)]
struct Exclusion {
    form: Form,
    cases: CaseRanges,
}

impl Exclusion {
    fn is_whole_form(&self) -> bool {
        self.cases.is_every_case()
    }

    /// Cases that fail in one form are taken to fail with more constants too, and, if its mode is
    /// the default, in every mode. A form that fails as a whole says nothing of another mode, nor
    /// buffers of constants.
    fn applies_to(&self, form: Form) -> bool {
        let mut constants = self.form.constants().into_iter().zip(form.constants());
        let has_its_constants = constants.all(|(own, other)| other || !own);
        let same_mode = self.form.mode == form.mode;
        let is_alike = if self.is_whole_form() {
            same_mode && self.form.has_constants() == form.has_constants()
        } else {
            same_mode || self.form.mode == Mode::default()
        };
        has_its_constants && is_alike
    }
}

/// What is left out in one form.
#[derive(Default)]
pub struct Excluded(Vec<CaseRanges>);

impl Excluded {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_whole_form(&self) -> bool {
        self.0.iter().any(CaseRanges::is_every_case)
    }

    pub fn holds(&self, signature: Signature, operands: Operands) -> bool {
        self.0.iter().any(|cases| cases.holds(signature, operands))
    }
}

/// All that is left out of one kernel. Threads share it.
#[derive(Default)]
pub struct Exclusions {
    list: Mutex<Vec<Exclusion>>,
    main_mode: Mutex<Mode>,
}

impl Exclusions {
    pub fn in_form(&self, form: Form) -> Excluded {
        let list = lock(&self.list);
        let applying = list.iter().filter(|exclusion| exclusion.applies_to(form));
        Excluded(applying.map(|exclusion| exclusion.cases.clone()).collect())
    }

    /// The mode in which most cases are run: the default, unless nothing runs in that.
    pub fn main_mode(&self) -> Mode {
        *lock(&self.main_mode)
    }

    /// Finds how far a crash or hang reaches, and leaves that out from now on.
    pub fn add(&self, runner: &KernelRunner, crash: &CrashOrHang) -> PrepareResult<()> {
        let form = crash.form;
        if self.in_form(form).holds(runner.signature(), crash.operands) {
            return Ok(());
        }
        let cases = if crash.alone && self.has_room_for_a_range(&crash.fault) {
            reach(runner, crash)?
        } else {
            CaseRanges::default()
        };
        lock(&self.list).push(Exclusion { form, cases });

        let mut modes = runner.modes()?.into_iter();
        let main_mode = modes.find(|&mode| !self.in_form(runner.buffer_form(mode)).is_whole_form());
        *lock(&self.main_mode) = main_mode.unwrap_or_default();
        Ok(())
    }

    fn has_room_for_a_range(&self, fault: &Fault) -> bool {
        let most = match fault {
            Fault::Crash(_) => MAX_CRASH_RANGES,
            Fault::Hang => MAX_HANG_RANGES,
        };
        let list = lock(&self.list);
        let ranges = list.iter().filter(|exclusion| !exclusion.is_whole_form());
        ranges.count() < most
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .expect("nothing panics while it holds the exclusions")
}
