//! The text of `--bind`, `--set` and `--groups`, read without the module.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::kernel::BuildOptions;
use crate::reference::SizeExpression;

/// The two sides of `NAME=VALUE`. In the name, `shape[2]` is written `shape.2`.
pub fn assignment(text: &str) -> Result<(String, &str)> {
    let (name, value) = text.split_once('=').context("write NAME=VALUE")?;
    Ok((path(name), value.trim()))
}

pub fn path(name: &str) -> String {
    name.replace([' ', ']'], "").replace('[', ".")
}

/// One expression for each axis that `--groups` gives.
pub fn groups(texts: &[String]) -> Result<Vec<SizeExpression>> {
    ensure!(
        texts.len() <= 3,
        "--groups takes at most three expressions, and is given {}",
        texts.len()
    );
    let mut axes = Vec::new();
    for text in texts {
        axes.push(text.parse().with_context(|| format!("--groups {text}"))?);
    }
    Ok(axes)
}

impl BuildOptions {
    /// Whether any option that only a whole shader takes is given.
    pub fn has_launch(&self) -> bool {
        let lists = [&self.bind, &self.set, &self.groups];
        lists.iter().any(|list| !list.is_empty()) || self.group_elements.is_some()
    }

    /// `--set`, with a line for each name, however it was ordered and spelt.
    pub fn canonical_settings(&self) -> String {
        assignment_lines("set", &self.set, canonical_expression)
    }

    /// The same for `--bind` and `--groups`.
    pub fn canonical_launch(&self) -> String {
        let mut text = assignment_lines("bind", &self.bind, path);
        let groups = self.groups.iter();
        let mut axes: Vec<_> = groups.map(|axis| canonical_expression(axis)).collect();
        while axes.len() > 1 && axes[axes.len() - 1] == "1" {
            axes.pop();
        }
        if !axes.is_empty() {
            text += &format!("\ngroups {}", axes.join(","));
        }
        text
    }
}

/// Of two values for one name the last wins.
fn assignment_lines(option: &str, texts: &[String], canonical: fn(&str) -> String) -> String {
    let mut values = BTreeMap::new();
    for text in texts {
        let (name, value) = assignment(text).unwrap_or((text.clone(), ""));
        values.insert(name, canonical(value));
    }
    let mut lines = String::new();
    for (name, value) in values {
        lines += &format!("\n{option} {name}={value}");
    }
    lines
}

fn canonical_expression(text: &str) -> String {
    let canonical = match text.parse::<SizeExpression>() {
        Ok(expression) => expression.to_string(),
        Err(_) => text.into(),
    };
    canonical.replace(' ', "")
}
