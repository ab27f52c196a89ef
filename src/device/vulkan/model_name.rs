//! The part of a device's name that stays the same when its software is updated.

/// Drivers name these in brackets, each followed by its version.
const SOFTWARE: [&str; 5] = ["LLVM", "DRM", "Mesa", "Linux", "kernel"];

/// Drops the versions from the name's brackets, and keeps all else: the chip is often named only
/// there.
pub fn without_versions(name: &str) -> String {
    let Some((before, rest)) = name.split_once(" (") else {
        return name.trim_end().into();
    };
    let (inside, after) = split_at_closing_bracket(rest);
    let inside = without_versions(inside).replace(" / ", ", ");
    let items: Vec<_> = inside
        .split(',')
        .map(item_without_versions)
        .filter(|item| !item.is_empty())
        .collect();
    let bracket = if items.is_empty() {
        String::new()
    } else {
        format!(" ({})", items.join(", "))
    };
    format!("{before}{bracket}{}", without_versions(after))
}

/// A long name may be cut off before its bracket closes.
fn split_at_closing_bracket(text: &str) -> (&str, &str) {
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth == 0 => return (&text[..index], &text[index + 1..]),
            ')' => depth -= 1,
            _ => {}
        }
    }
    (text, "")
}

fn item_without_versions(item: &str) -> String {
    let mut kept = Vec::new();
    let mut words = item.split_whitespace();
    while let Some(word) = words.next() {
        if SOFTWARE
            .iter()
            .any(|software| software.eq_ignore_ascii_case(word))
        {
            words.next();
        } else if !is_version(word) {
            kept.push(word);
        }
    }
    kept.join(" ")
}

/// Such as `3.49` or `6.1.0-13-amd64`.
fn is_version(word: &str) -> bool {
    let Some((major, rest)) = word.trim_start_matches('v').split_once('.') else {
        return false;
    };
    major.parse::<u32>().is_ok() && rest.starts_with(|next: char| next.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::without_versions;

    #[test]
    fn names_of_chips_are_kept() {
        for name in [
            "NVIDIA H200",
            "AMD Radeon Graphics (RADV RENOIR)",
            "AMD Radeon Graphics (RADV GFX1100)",
            "Intel(R) UHD Graphics 620 (KBL GT2)",
            "Adreno (TM) 740",
            "V3D 4.2",
            "Microsoft Direct3D12 (Intel(R) Iris(R) Xe Graphics)",
            "Virtio-GPU Venus (AMD Radeon Graphics (RADV RENOIR))",
        ] {
            assert_eq!(without_versions(name), name);
        }
    }

    #[test]
    fn versions_are_dropped() {
        for (name, model) in [
            ("AMD RADV NAVI10 (LLVM 10.0.0)", "AMD RADV NAVI10"),
            (
                "AMD Radeon RX 6800 (RADV NAVI21) (LLVM 15)",
                "AMD Radeon RX 6800 (RADV NAVI21)",
            ),
            (
                "AMD Radeon Graphics (renoir, LLVM 15.0.7, DRM 3.49, 6.1.0-13-amd64)",
                "AMD Radeon Graphics (renoir)",
            ),
            (
                "Radeon RX 580 (POLARIS10 / DRM 3.23.0 / 4.15.0-34, LLVM 6.0.0)",
                "Radeon RX 580 (POLARIS10)",
            ),
            (
                "Virtio-GPU Venus (llvmpipe (LLVM 15.0.6, 256 bits))",
                "Virtio-GPU Venus (llvmpipe (256 bits))",
            ),
            (
                "AMD Radeon Graphics (RADV RENOIR, LLVM 15.",
                "AMD Radeon Graphics (RADV RENOIR)",
            ),
        ] {
            assert_eq!(without_versions(name), model);
        }
    }
}
