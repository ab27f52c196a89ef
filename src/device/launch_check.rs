//! Whether a user's module is launched as it needs to be. A missing setting would otherwise look
//! like a fault of the kernel's.

use anyhow::anyhow;

use super::error::DeviceResult;
use super::launch::Launcher;
use super::model::Model;
use super::positions::{nearest_case, probes};
use super::writes::WriteFault;
use crate::kernel::{Form, Kernel, Mode, Plan, Shader};
use crate::reference::{Batch, Cause, MAX_OPERANDS, NO_OPERANDS, Operands};
use crate::spirv::Features;

/// With the usual probes, these have a case whose result is not its operand for nearly any op.
const MORE_PROBES: [[f64; MAX_OPERANDS]; 2] = [[-6.5, 2.25, 3.0, 8.0], [7.5, -4.25, 5.0, 9.0]];
/// With each size of workgroup, these stand for all sizes. One element is left out, since it needs
/// no strides.
const SAMPLE_SIZES: [usize; 5] = [2, 3, 4, 8, 67];
/// No more than fit in a guard zone.
const MANY_STRAY_WRITES: usize = 128;
const READS_RESULTS: &str = "the module reads a result's buffer before it writes it, so that buffer is an operand too; \
                             if it works in place, say so as in --bind a=0,out=0";

/// The module in its plain form.
pub struct LaunchCheck<'a> {
    pub launcher: Launcher<'a>,
    pub kernel: &'a Kernel,
    pub features: &'a Features,
}

impl LaunchCheck<'_> {
    /// `model` gives the module's, if it can be interpreted.
    pub fn run<'m>(&self, model: impl Fn() -> Option<&'m Model>) -> DeviceResult<()> {
        let launch = self.launcher.launch;
        if launch.rule.loads_results()
            && !launch.is_in_place()
            && model().is_some_and(Model::reads_old_results)
        {
            return Err(anyhow!(READS_RESULTS).into());
        }
        let cases = self.changing_cases();
        for cause in [Cause::Unwritten, Cause::WritePastEnd] {
            let Some(fault) = fault_for_all(&self.launcher, &cases, cause)? else {
                continue;
            };
            // In place, a kernel that stores its operand again looks like one that stores nothing.
            let is_stored = |model: &Model| {
                let ideal = model.ideal(cases[0]);
                ideal.results.is_ok() && !ideal.unwritten
            };
            if cause == Cause::Unwritten && launch.is_in_place() && model().is_some_and(is_stored) {
                continue;
            }
            if self.is_misdispatched(&fault) || self.lacks_a_setting(&cases, cause)? {
                return Err(anyhow!("{}. {}", self.describe(&fault), self.remedy()).into());
            }
        }
        if !launch.rule.unset.is_empty() && !self.are_elements_independent()? {
            let problem = "a result of the module depends on other elements' operands";
            return Err(anyhow!("{problem}. {}", self.remedy()).into());
        }
        Ok(())
    }

    /// Some cases whose results differ from what their elements hold before.
    fn changing_cases(&self) -> Vec<Operands> {
        let launch = self.launcher.launch;
        let signature = self.kernel.signature;
        let mut cases = probes(signature).to_vec();
        cases.extend(MORE_PROBES.map(|values| nearest_case(signature, values)));
        if let Some(operand) = launch.operand_under(&launch.results[0]) {
            cases.retain(|&operands| {
                let truth = self.kernel.reference.truth(operands);
                truth.is_some_and(|truth| truth.expected[0] != operands[operand])
            });
        }
        cases
    }

    /// Without `--groups` the dispatch is ulpfuzz's own guess. A wrong one spoils at least one
    /// element for each workgroup, and fewer are the module's doing.
    fn is_misdispatched(&self, fault: &WriteFault) -> bool {
        let launch = self.launcher.launch;
        let groups = launch.groups[0] as usize;
        let many = match fault.cause {
            Cause::Unwritten => groups,
            _ => groups.min(MANY_STRAY_WRITES),
        };
        !launch.rule.grid.is_given() && fault.count >= many
    }

    /// Whether something is left unset, and the fault comes at every size.
    fn lacks_a_setting(&self, cases: &[Operands], cause: Cause) -> DeviceResult<bool> {
        let launch = self.launcher.launch;
        let rule = &launch.rule;
        if rule.unset.is_empty() {
            return Ok(false);
        }
        let mut sizes = SAMPLE_SIZES.to_vec();
        sizes.push(rule.grid.group_elements.max(2));
        for size in sizes {
            let elements = size.next_multiple_of(rule.step());
            if elements < launch.elements && self.fault_at(elements, cases, cause)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn fault_at(
        &self,
        elements: usize,
        cases: &[Operands],
        cause: Cause,
    ) -> DeviceResult<Option<WriteFault>> {
        let mode = Mode {
            length: elements as u32,
            ..Mode::default()
        };
        let form = Form::buffers(self.kernel.signature.arity(), mode);
        let shader = Shader::build(self.kernel, &Plan::alone(form, NO_OPERANDS), self.features)?;
        let launcher = Launcher {
            pipeline: &shader.pipeline,
            launch: shader.launch.as_ref().expect("the kernel is a module"),
            ..self.launcher
        };
        fault_for_all(&launcher, cases, cause)
    }

    fn are_elements_independent(&self) -> DeviceResult<bool> {
        let signature = self.kernel.signature;
        let elements = self.launcher.launch.elements;
        let mut cases = probes(signature).to_vec();
        cases.retain(|&operands| self.has_finite_answer(operands));
        cases.truncate(elements);
        let mut mixed = Batch::of(signature, &cases);
        self.launcher.evaluate(&mut mixed)?;
        for (element, &operands) in cases.iter().enumerate() {
            let mut uniform = Batch::of(signature, &vec![operands; cases.len()]);
            self.launcher.evaluate(&mut uniform)?;
            if !signature.same(uniform.results(element), mixed.results(element)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_finite_answer(&self, operands: Operands) -> bool {
        let dtype = self.kernel.signature.output(0);
        let truth = self.kernel.reference.truth(operands);
        truth.is_some_and(|truth| dtype.to_f64(truth.expected[0]).is_finite())
    }

    fn describe(&self, fault: &WriteFault) -> String {
        let elements = self.launcher.launch.result_elements;
        match fault.cause {
            Cause::Unwritten => {
                let written = elements - fault.count;
                format!("the module wrote {written} of {elements} results")
            }
            _ => format!("the module wrote past the end of `{}`", fault.array),
        }
    }

    fn remedy(&self) -> String {
        let rule = &self.launcher.launch.rule;
        let unset = rule.unset.join(", ");
        if rule.knows_size() && rule.grid.is_given() {
            return format!(
                "Give each of its parameters a value with --set, even if that is 0. Not set: [{unset}]"
            );
        }
        if rule.knows_size() {
            return format!(
                "Give its dispatch with --groups or --group-elements, and each of its parameters a value \
                 with --set, even if that is 0. Not set: [{unset}]"
            );
        }
        format!(
            "Give it its length with --set NAME=n, its strides likewise, and its dispatch with --groups or \
             --group-elements. Not set: [{unset}]"
        )
    }
}

/// The fault with this cause, if each of the cases brings it about.
fn fault_for_all(
    launcher: &Launcher,
    cases: &[Operands],
    cause: Cause,
) -> DeviceResult<Option<WriteFault>> {
    let mut found = None;
    for &operands in cases {
        let batch = Batch::of(launcher.reference.signature(), &[operands]);
        let faults = launcher.write_faults(&batch)?;
        found = faults.into_iter().find(|fault| fault.cause == cause);
        if found.is_none() {
            break;
        }
    }
    Ok(found)
}
