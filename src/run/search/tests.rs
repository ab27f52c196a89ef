//! Collecting on a back end that has only the required methods.

use std::rc::Rc;

use anyhow::anyhow;

use super::{Collector, Ending, JobResult, OtherForms};
use crate::device::{
    Backend, DeviceError, DeviceId, DeviceResult, Fault, PrepareResult, Program, Refusal,
};
use crate::kernel::{Feed, Kernel, Mode, Plan};
use crate::number::Dtype;
use crate::reference::{Batch, Cause, Checker};
use crate::testing::{instruction, kernel_test, operands};

/// What a device does with `a + b` on u32.
type Addition = fn(u32, u32) -> DeviceResult<u32>;

#[derive(Clone)]
struct Adder {
    id: DeviceId,
    add: Addition,
}

impl Backend for Adder {
    fn device(&self) -> &DeviceId {
        &self.id
    }

    fn prepare(&self, _: &Kernel, _: &Plan) -> PrepareResult<Rc<dyn Program>> {
        Ok(Rc::new(self.clone()))
    }
}

impl Program for Adder {
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        for lane in 0..batch.len() {
            let [a, b, ..] = batch.operands(lane);
            let sum = (self.add)(a as u32, b as u32)?;
            batch.set_results(lane, [sum.into(), 0]);
        }
        Ok(())
    }
}

/// Checks three cases in one batch.
fn collect(add: Addition) -> anyhow::Result<(Ending, JobResult)> {
    let id = DeviceId {
        key: "adder".into(),
        version: "1".into(),
    };
    let backend = Adder { id, add };
    let test = kernel_test(instruction("add", Dtype::U32));
    let cases = ["1 2", "12345 6", "3 4"].map(|words| operands(&test.kernel, words));
    let explainer = test.explainer(&backend);
    let mut collector = Collector::new(&test, &explainer);
    let ending = collector.collect(|collector| {
        let plan = Plan::bulk(Mode::default(), Feed::Buffer);
        let mut batch = Batch::of(test.contract.signature, &cases);
        collector.check(&plan, &mut Checker::new(&test.contract, 0), &mut batch)?;
        Ok(OtherForms::AllFindings)
    })?;
    Ok((ending, collector.into_result(0)))
}

#[test]
fn a_wrong_result_becomes_a_finding_with_its_forms() {
    let (ending, result) = collect(|a, b| Ok(a & b)).unwrap();
    assert!(matches!(ending, Ending::Finished));
    assert!(!result.findings.is_empty());
    for finding in &result.findings {
        assert_eq!(finding.forms.fails.len(), 1);
    }
}

#[test]
fn a_hang_becomes_a_finding_with_its_case() {
    let add: Addition = |a, b| match a {
        12345 => Err(Fault::Hang.into()),
        _ => Ok(a.wrapping_add(b)),
    };
    let (ending, result) = collect(add).unwrap();
    assert!(matches!(ending, Ending::CrashedOrHung(_)));
    assert_eq!(result.refusal, None);
    let [finding] = &result.findings[..] else {
        panic!("{} findings", result.findings.len());
    };
    assert_eq!(finding.class.cause, Cause::Hang);
    assert_eq!(finding.examples[0].operands[..2], [12345, 6]);
}

#[test]
fn a_refusal_is_no_finding() {
    let add: Addition = |_, _| Err(Refusal::Unsupported("no adder".into()).into());
    let (_, result) = collect(add).unwrap();
    assert_eq!(
        result.refusal,
        Some(Refusal::Unsupported("no adder".into()))
    );
    assert!(result.findings.is_empty());
}

#[test]
fn any_other_error_ends_the_run() {
    let add: Addition = |_, _| Err(DeviceError::Other(anyhow!("no memory")));
    assert_eq!(collect(add).err().unwrap().to_string(), "no memory");
}
