//! JUnit XML: a suite for each device, and a test for each kernel that fails while it has a new
//! finding.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::coverage::{Cell, Coverage};
use super::detail::first_example;
use super::diagnostic;
use super::digest::Digest;
use crate::corpus::Bug;
use crate::reference::Label;
use crate::terminal::{plain, plain_lines};

pub fn render(digest: &Digest) -> Result<String> {
    let mut report = Report::new("ulpfuzz");
    for coverage in &digest.devices {
        report.add_test_suite(device_suite(digest, coverage));
    }
    if !digest.errors.is_empty() {
        report.add_test_suite(error_suite(&digest.errors));
    }
    Ok(report.to_string()?)
}

fn device_suite(digest: &Digest, coverage: &Coverage) -> TestSuite {
    let device = &coverage.device;
    let mut suite = TestSuite::new(plain(&device.key));
    suite.add_property(("driver", plain(&device.version).as_str()));
    let mut add = |label: &Label, kernel: &str, status| {
        let mut case = TestCase::new(plain(&format!("{} {kernel}", label.dtype)), status);
        case.set_classname(plain(&format!("{}.{}", device.key, label.op)));
        suite.add_test_case(case);
    };
    for ((label, kernel), cell) in &coverage.cells {
        add(label, kernel, status(digest, cell));
    }
    for (label, reason) in &coverage.left_out {
        let status = because(TestCaseStatus::skipped(), reason);
        add(label, "(no kernel)", status);
    }
    suite
}

fn error_suite(errors: &[String]) -> TestSuite {
    let mut suite = TestSuite::new("nightly");
    for (number, error) in (1..).zip(errors) {
        let status = because(TestCaseStatus::non_success(NonSuccessKind::Error), error);
        suite.add_test_case(TestCase::new(format!("error {number}"), status));
    }
    suite
}

fn because(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(plain(message));
    status
}

fn status(digest: &Digest, cell: &Cell) -> TestCaseStatus {
    match (digest.new_in(cell).next(), &cell.skipped) {
        (Some(first), _) => {
            let failure = TestCaseStatus::non_success(NonSuccessKind::Failure);
            let mut status = because(failure, &first_example(first));
            let description: String = Bug::group(digest.new_in(cell))
                .iter()
                .map(diagnostic::render)
                .collect();
            status.set_type(first.class.verdict.to_string());
            status.set_description(plain_lines(&description));
            status
        }
        (None, Some(reason)) => because(TestCaseStatus::skipped(), reason),
        (None, None) => TestCaseStatus::success(),
    }
}
