use std::path::Path;

use super::{Corpus, Status};
use crate::triage::Verdict;

#[test]
fn the_checked_in_corpus_opens_and_is_triaged() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
    let findings = Corpus::at(&folder).load_all().unwrap();
    assert!(!findings.is_empty());
    for finding in findings {
        assert_ne!(finding.status, Status::New, "{}", finding.id);
        if finding.class.verdict == Verdict::Driver {
            let cites_a_clause = finding.note.is_some_and(|note| note.contains("Vulkan"));
            assert!(cites_a_clause, "{} cites no clause", finding.id);
        }
        let contract = &finding.contract;
        for example in finding.examples {
            let expected = contract.expected(example.operands);
            assert!(contract.signature.same(example.expected, expected));
        }
    }
}
