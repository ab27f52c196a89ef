//! Finding the built libFuzzer targets.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use strum::VariantArray;

use crate::corpus::entries;
use crate::run::fuzz::FuzzTarget;

pub struct FuzzBinary {
    pub target: FuzzTarget,
    pub path: PathBuf,
}

pub struct FuzzBinaries {
    pub found: Vec<FuzzBinary>,
    is_in_checkout: bool,
}

impl FuzzBinaries {
    /// Those in the named folder, or else those that cargo-fuzz has built in a checkout of ulpfuzz.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        // Anywhere else, a program called `cast` is somebody else's.
        let manifest = fs::read_to_string("fuzz/Cargo.toml").unwrap_or_default();
        let is_in_checkout = manifest.contains("\"ulpfuzz-fuzz\"");
        let folders = match named {
            Some(folder) => vec![folder.into()],
            None if is_in_checkout => build_folders(),
            None => Vec::new(),
        };
        let mut found = Vec::new();
        for &target in FuzzTarget::VARIANTS {
            let mut paths = folders.iter().map(|folder| folder.join(target.to_string()));
            if let Some(path) = paths.find(|path| path.is_file()) {
                found.push(FuzzBinary { target, path });
            }
        }
        if let Some(folder) = named
            && found.is_empty()
        {
            bail!(
                "{} holds no fuzz target; build them with `cargo fuzz build` in a checkout of \
                 ulpfuzz",
                folder.display()
            );
        }
        Ok(Self {
            found,
            is_in_checkout,
        })
    }

    /// `None` if there are any.
    pub fn note_on_absence(&self) -> Option<String> {
        let remedy = if self.is_in_checkout {
            "`cargo fuzz build` makes them"
        } else {
            "they are built from ulpfuzz's source, and named with --fuzz-targets"
        };
        let note = format!("there are no fuzz targets, so all the time went to `run`; {remedy}");
        self.found.is_empty().then_some(note)
    }
}

fn build_folders() -> Vec<PathBuf> {
    let mut platforms = entries(Path::new("target"));
    platforms.extend(entries(Path::new("fuzz/target")));
    platforms.iter().map(|each| each.join("release")).collect()
}
