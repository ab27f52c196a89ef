//! Sharing jobs among machines.

use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// One of several machines' share of the jobs: `I/N`, with I from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 1, count: 1 };

    pub fn owns(self, job: u64) -> bool {
        job % self.count == self.index - 1
    }

    fn parse(text: &str) -> Option<Self> {
        let (index, count) = text.split_once('/')?;
        let index = index.trim().parse().ok()?;
        let count = count.trim().parse().ok()?;
        (1..=count)
            .contains(&index)
            .then_some(Self { index, count })
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).context("write I/N, with I from 1 to N")
    }
}
