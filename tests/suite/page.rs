//! Writes the traces of `web/tests/scenarios`, whose pages the browser tests open.

use crate::support::repository;
use crate::tests::scenario::scenario;
use crate::tests::sound::sound;
use std::fs;
use std::path::Path;

#[test]
fn the_browser_tests_scenarios_are_sound() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("page");
    fs::create_dir_all(&folder).unwrap();
    for entry in fs::read_dir(repository("web/tests/scenarios")).unwrap() {
        let path = entry.unwrap().path();
        let file = scenario(&[&fs::read_to_string(&path).unwrap()]);
        sound(file.model());
        let name = Path::new(path.file_name().unwrap()).with_extension("clweave");
        fs::copy(&file.trace, folder.join(name)).unwrap();
    }
}
