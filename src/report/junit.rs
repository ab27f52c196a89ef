//! JUnit XML: a suite for each device, and a test for each kernel that fails while it has a new finding.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::digest::{Cell, Digest};
use super::summary::brief;
use crate::terminal::{plain, plain_lines};

pub fn render(digest: &Digest) -> Result<String> {
    let mut report = Report::new("ulpfuzz");
    for coverage in &digest.devices {
        let mut suite = TestSuite::new(plain(&coverage.device.key));
        suite.add_property(("driver", plain(&coverage.device.version).as_str()));
        let kernels = coverage
            .cells
            .iter()
            .map(|((label, kernel), cell)| (label, kernel.as_str(), status(digest, cell)));
        let left_out = coverage.left_out.iter().map(|(label, reason)| {
            (
                label,
                "(no kernel)",
                because(TestCaseStatus::skipped(), reason),
            )
        });
        for (label, kernel, status) in kernels.chain(left_out) {
            let mut case = TestCase::new(plain(&format!("{} {kernel}", label.dtype)), status);
            case.set_classname(plain(&format!("{}.{}", coverage.device.key, label.op)));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    if !digest.errors.is_empty() {
        let error = |(index, error): (usize, &String)| {
            TestCase::new(
                format!("error {}", index + 1),
                because(TestCaseStatus::non_success(NonSuccessKind::Error), error),
            )
        };
        let mut suite = TestSuite::new("nightly");
        suite.add_test_cases(digest.errors.iter().enumerate().map(error));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

fn because(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(plain(message));
    status
}

fn status(digest: &Digest, cell: &Cell) -> TestCaseStatus {
    match (digest.new_in(cell).next(), &cell.skipped) {
        (Some(first), _) => {
            let mut status = because(
                TestCaseStatus::non_success(NonSuccessKind::Failure),
                &first.describe(&first.examples[0]),
            );
            status
                .set_type(first.class.verdict.to_string())
                .set_description(plain_lines(
                    &digest.new_in(cell).map(brief).collect::<String>(),
                ));
            status
        }
        (None, Some(reason)) => because(TestCaseStatus::skipped(), reason),
        (None, None) => TestCaseStatus::success(),
    }
}
