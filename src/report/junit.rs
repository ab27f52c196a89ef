//! JUnit XML: a suite for each device, and a test for each kernel that fails while it has a new
//! bug.

use std::collections::HashSet;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::coverage::{Cell, Coverage};
use super::diagnostic;
use super::digest::Digest;
use crate::corpus::Status;
use crate::reference::Label;
use crate::terminal::{plain, plain_lines};

/// A diagnostic takes far longer to make than a line, so only the worst bugs get one.
const IN_FULL: usize = 500;

pub fn render(digest: &Digest) -> Result<String> {
    let mut report = Report::new("ulpfuzz");
    let new = digest.bugs.iter().filter(|bug| bug.status == Status::New);
    let in_full = new.take(IN_FULL).map(|bug| bug.id.as_str()).collect();
    for coverage in &digest.devices {
        report.add_test_suite(device_suite(coverage, &in_full));
    }
    if !digest.errors.is_empty() {
        report.add_test_suite(error_suite(&digest.errors));
    }
    Ok(report.to_string()?)
}

fn device_suite(coverage: &Coverage, in_full: &HashSet<&str>) -> TestSuite {
    let device = &coverage.device;
    let mut suite = TestSuite::new(plain(&device.key));
    suite.add_property(("driver", plain(&device.version).as_str()));
    let mut add = |label: &Label, kernel: &str, status| {
        let mut case = TestCase::new(plain(&format!("{} {kernel}", label.dtype)), status);
        case.set_classname(plain(&format!("{}.{}", device.key, label.op)));
        suite.add_test_case(case);
    };
    for ((label, kernel), cell) in &coverage.cells {
        add(label, kernel, status(cell, in_full));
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

fn status(cell: &Cell, in_full: &HashSet<&str>) -> TestCaseStatus {
    let bugs = cell.new_bugs();
    match (bugs.first(), &cell.skipped) {
        (Some(worst), _) => {
            let failure = TestCaseStatus::non_success(NonSuccessKind::Failure);
            let mut status = because(failure, &diagnostic::gist(worst));
            let mut description = String::new();
            for bug in &bugs {
                description += &if in_full.contains(bug.id.as_str()) {
                    diagnostic::render(bug)
                } else {
                    diagnostic::one_line(bug)
                };
                description += "\n";
            }
            status.set_type(worst.verdict.to_string());
            status.set_description(plain_lines(&description));
            status
        }
        (None, Some(reason)) => because(TestCaseStatus::skipped(), reason),
        (None, None) => TestCaseStatus::success(),
    }
}
