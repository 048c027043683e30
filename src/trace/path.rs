//! Paths as the traced program's system wrote them, which need not be this one.

/// The parts of a path from either system, without detours. An absolute path begins with an
/// empty part or a drive.
pub(crate) fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for (index, part) in path.split(['/', '\\']).enumerate() {
        match (part, parts.last()) {
            (".", _) => {}
            ("", _) if index > 0 => {}
            ("..", Some(&last)) if !matches!(last, "" | "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}

pub(crate) fn is_relative(path: &str) -> bool {
    let first = path.split(['/', '\\']).next().unwrap_or_default();
    !first.is_empty() && !first.ends_with(':')
}

/// The last part of a path from either system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
