//! Python packages that pip installed outside `site-packages`, as `pip install --target` does.

use std::path::{Path, PathBuf};

/// The package or lone module that holds a file, if a record of pip's beside it lists that file.
/// People's own code often lies in the same folder.
pub(super) fn installed_package(file: &Path) -> Option<PathBuf> {
    let mut packages = file.ancestors().filter(|it| it.is_absolute());
    let is_installed = |package: &&Path| {
        let Some(folder) = package.parent() else { return false };
        let within = file.strip_prefix(folder).unwrap_or(file);
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        let records = entries.filter(|it| it.extension().is_some_and(|it| it == "dist-info"));
        records.map(|it| it.join("RECORD")).any(|record| lists(&record, within))
    };
    packages.find(is_installed).map(Into::into)
}

fn lists(record: &Path, file: &Path) -> bool {
    let mut reader = csv::ReaderBuilder::new();
    // Opening a pipe would hang.
    let rows = record.is_file().then(|| reader.has_headers(false).from_path(record).ok());
    let mut rows =
        rows.flatten().into_iter().flat_map(csv::Reader::into_records).map_while(Result::ok);
    rows.any(|row| row.get(0).is_some_and(|listed| Path::new(listed) == file))
}
