//! Lets a shim that was linked on a new glibc load on an old one, as in a container. Part of
//! clweave's `build.rs`.
//!
//! A linker ties each import to its newest version, and glibc 2.34 gave a new one to all that it
//! moved out of libpthread and libdl. An import with no version is found in whichever library has it.

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_DYNSYM};
use object::read::elf::FileHeader;

/// The oldest glibc that Rust's standard library runs on.
const OLDEST: [u32; 3] = [2, 17, 0];

/// Drops the version of each import that asks for a later glibc than [`OLDEST`].
pub fn drop_new_versions(shim: &[u8]) -> object::Result<Vec<u8>> {
    let sections = FileHeader64::<LE>::parse(shim)?.sections(LE, shim)?;
    let names = sections.symbols(LE, shim, SHT_DYNSYM)?.strings();
    let (mut libraries, _) = sections.gnu_verneed(LE, shim)?.expect("the shim needs glibc");
    let (imports, _) = sections.gnu_versym(LE, shim)?.expect("the shim needs glibc");
    let mut needs = Vec::new();
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(need) = versions.next()? {
            needs.extend(release(need.name(LE, names)?).map(|release| (release, need)));
        }
    }
    let &(_, first) = needs.iter().min_by_key(|it| it.0).expect("the shim needs glibc");

    let mut edited = shim.to_vec();
    let mut replace = |field: &[u8], new: &[u8]| {
        edited[field.as_ptr().addr() - shim.as_ptr().addr()..][..field.len()].copy_from_slice(new);
    };
    for (_, need) in needs.iter().filter(|it| it.0 > OLDEST) {
        // The loader checks a need that no import uses, too. Each of glibc's libraries has the first.
        replace(object::bytes_of(&need.vna_name), object::bytes_of(&first.vna_name));
        replace(object::bytes_of(&need.vna_hash), object::bytes_of(&first.vna_hash));
        for import in imports.iter().filter(|it| it.0.get(LE).index() == need.vna_other.get(LE)) {
            const NO_VERSION: u16 = 1;
            replace(object::bytes_of(import), &NO_VERSION.to_le_bytes());
        }
    }
    Ok(edited)
}

/// The numbers in `GLIBC_2.3.4`.
fn release(version: &[u8]) -> Option<[u32; 3]> {
    let mut numbers = str::from_utf8(version).ok()?.strip_prefix("GLIBC_")?.split('.');
    let mut next = || numbers.next().unwrap_or("0").parse().ok();
    Some([next()?, next()?, next()?])
}
