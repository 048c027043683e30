//! Functions, files and lines from the PDB files of Microsoft's tools.

use super::Frame;
use object::Object;
use pdb_addr2line::pdb::PDB;
use pdb_addr2line::{Context, ContextPdbData, TypeFormatterFlags};
use std::fs::File;
use std::path::Path;

type Lookup<'a> = Context<'a, 'static>;

self_cell::self_cell! {
    pub struct Pdb {
        owner: ContextPdbData<'static, 'static, File>,
        #[not_covariant]
        dependent: Lookup,
    }
}

impl Pdb {
    /// The PDB that a module names, if it is on this machine.
    pub fn of(module: &Path, file: &object::File) -> Result<Option<Self>, String> {
        let Ok(Some(named)) = file.pdb_info() else { return Ok(None) };
        let mut trouble = Ok(None);
        for path in crate::wire::pdb_places(module, named.path()) {
            match Self::open(&path, named.guid()) {
                Ok(pdb) => return Ok(Some(pdb)),
                Err(cause) => trouble = Err(format!("{}: {cause}", path.display())),
            }
        }
        trouble
    }

    fn open(path: &Path, guid: [u8; 16]) -> Result<Self, Box<dyn std::error::Error>> {
        let mut pdb = PDB::open(File::open(path)?)?;
        if pdb.pdb_information()?.guid.to_bytes_le() != guid {
            return Err("it is of another build".into());
        }
        let name_alone = TypeFormatterFlags::default() | TypeFormatterFlags::NO_ARGUMENTS;
        let data = ContextPdbData::try_from_pdb(pdb)?;
        Ok(Self::try_new(data, |data| data.make_context_with_formatter_flags(name_alone))?)
    }

    /// The frames at one return address, innermost first.
    pub fn frames(&self, bare: &Frame) -> Option<Vec<Frame>> {
        // The call itself is just before the address that it returns to.
        let address = u32::try_from(bare.offset).ok()?.checked_sub(1)?;
        self.with_dependent(|_, lookup| {
            let frames = lookup.find_frames(address).ok()??.frames.into_iter().map(|found| Frame {
                function: found.function.map(Into::into),
                file: found.file.map(Into::into),
                line: found.line,
                ..bare.clone()
            });
            Some(frames.collect())
        })
    }
}
