//! The project's root: the folder from which users' kernels are named.

use std::path::{Path, PathBuf};

/// The files that mark the top of a project.
const MARKERS: [&str; 2] = ["ulpfuzz.toml", ".git"];

/// It is the current folder, wherever the corpus lies, so that both can move. From a subfolder of
/// the project, it is the folder above from which the corpus's kernels are found. `stored_files`
/// are their paths.
pub fn find(current: &Path, holder: &Path, stored_files: impl FnOnce() -> Vec<PathBuf>) -> PathBuf {
    if holder.starts_with(current) {
        return current.into();
    }
    let files = stored_files();
    let has_a_kernel = |folder: &Path| {
        files
            .iter()
            .any(|file| file.is_relative() && folder.join(file).is_file())
    };
    let above = current
        .ancestors()
        .filter(|folder| holder.starts_with(folder));
    if let Some(folder) = [current]
        .into_iter()
        .chain(above)
        .find(|folder| has_a_kernel(folder))
    {
        return folder.into();
    }
    let is_top =
        current.starts_with(holder) && MARKERS.iter().any(|marker| holder.join(marker).exists());
    if is_top {
        holder.into()
    } else {
        current.into()
    }
}
