//! The dtypes on which each kernel file has been tested, so that one which drops out is noticed.

use std::collections::BTreeSet;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Corpus, files, format};
use crate::number::Dtype;
use crate::reference::OpName;

pub const TESTED_FILE: &str = "tested.toml";

/// One kernel file that has run on one dtype of one device.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestedDtype {
    pub kernel: String,
    pub op: OpName,
    pub device: String,
    pub dtype: Dtype,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct TestedText {
    version: u32,
    #[serde(default)]
    tested: Vec<KernelText>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct KernelText {
    kernel: String,
    op: OpName,
    device: String,
    dtypes: Vec<Dtype>,
}

impl Corpus {
    pub fn tested_dtypes(&self) -> Result<BTreeSet<TestedDtype>> {
        let path = self.folder.join(TESTED_FILE);
        let read = || match files::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            text => anyhow::Ok(format::parse(&text?, |file: &TestedText| file.version)?.tested),
        };
        let mut tested = BTreeSet::new();
        for KernelText {
            kernel,
            op,
            device,
            dtypes,
        } in read().with_context(|| super::unreadable(&path))?
        {
            for dtype in dtypes {
                tested.insert(TestedDtype {
                    kernel: kernel.clone(),
                    op,
                    device: device.clone(),
                    dtype,
                });
            }
        }
        Ok(tested)
    }

    pub fn add_tested_dtypes(&self, added: BTreeSet<TestedDtype>) -> Result<()> {
        if added.is_subset(&self.tested_dtypes()?) {
            return Ok(());
        }
        let _lock = self.lock()?;
        let mut all = self.tested_dtypes()?;
        all.extend(added);
        let mut tested = Vec::<KernelText>::new();
        for TestedDtype {
            kernel,
            op,
            device,
            dtype,
        } in all
        {
            match tested.last_mut() {
                Some(last) if last.kernel == kernel && last.op == op && last.device == device => {
                    last.dtypes.push(dtype)
                }
                _ => tested.push(KernelText {
                    kernel,
                    op,
                    device,
                    dtypes: vec![dtype],
                }),
            }
        }
        let text = toml::to_string(&TestedText {
            version: format::VERSION,
            tested,
        })?;
        files::replace(&self.folder.join(TESTED_FILE), text.as_bytes())
    }
}
