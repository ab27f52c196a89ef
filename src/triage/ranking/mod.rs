//! Which hypotheses predict a kernel's failures at large, so that one which fits a single case by
//! chance cannot name its cause.
//!
//! 1. `probes` runs the kernel on cases from a fixed seed, so a failure always gets the same cause.
//! 2. `weigh` drops each hypothesis that predicts failures which do not happen.
//! 3. `order` ranks the others by how many failures they explain.

mod order;
mod probes;
mod weigh;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use probes::Probes;
pub use probes::ResultSource;

use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::Form;
use crate::reference::Cause;

/// The causes of the credible hypotheses, best first.
type Ranking = Arc<[Cause]>;

/// The rankings of one kernel on one device, each made when it is first needed.
#[derive(Default)]
pub struct Rankings {
    cache: Mutex<HashMap<ResultSource, Ranking>>,
}

impl Rankings {
    pub(super) fn get(
        &self,
        runner: &KernelRunner,
        generator: &Generator,
        mut source: ResultSource,
    ) -> RunResult<Ranking> {
        // With every operand constant, a program holds too few cases to tell anything.
        if let ResultSource::Device(form) = source
            && has_only_constants(form)
        {
            source = ResultSource::Device(Form::buffers(form.arity, form.mode));
        }
        if let Some(ranking) = self.cache().get(&source) {
            return Ok(ranking.clone());
        }
        // The lock is not held meanwhile. If two threads race, both take the first's ranking.
        let ranking = rank(runner, generator, source)?;
        Ok(self.cache().entry(source).or_insert(ranking).clone())
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<ResultSource, Ranking>> {
        let cache = self.cache.lock();
        cache.expect("nothing panics while it holds the rankings")
    }
}

fn has_only_constants(form: Form) -> bool {
    !form.constants()[..form.arity].contains(&false)
}

fn rank(runner: &KernelRunner, generator: &Generator, source: ResultSource) -> RunResult<Ranking> {
    let hypotheses = runner.contract.reference.hypotheses();
    if hypotheses.is_empty() {
        return Ok(Ranking::default());
    }
    let probes = Probes::run(runner, generator, source)?;
    let mut credible = Vec::new();
    for hypothesis in hypotheses {
        credible.extend(weigh::if_credible(hypothesis, &probes));
    }
    Ok(order::best_first(credible, &probes).into())
}
