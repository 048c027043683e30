//! A notebook's cells. Their frames name files that do not exist, such as `/tmp/ipykernel_7/31.py`.

use super::source::SourceState;
use super::{Language, Manifest};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// For the name in a cell's frames, a copy of its text in a file that is named as people know the cell.
pub type Cells = BTreeMap<String, PathBuf>;

impl Manifest {
    /// To be called before anything else shares the stacks.
    pub(crate) fn name_cells(&mut self, cells: &Cells) {
        let stacks = Arc::get_mut(&mut self.stacks).expect("the stacks are not shared yet");
        let sources = &mut self.modules.entry(String::new()).or_default().sources;
        for frame in stacks.frames.iter_mut().filter(|it| it.language == Language::Python) {
            let Some((file, copy)) = frame.file.as_deref().and_then(|it| cells.get_key_value(it))
            else {
                continue;
            };
            let name = copy.file_name().unwrap_or_default().to_string_lossy();
            frame.file = Some(name.as_ref().into());
            if sources.remove(file).is_some() {
                sources.insert(name.into(), SourceState::of_copy(copy.clone()));
            }
        }
    }
}
