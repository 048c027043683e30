//! The objects that are alive, each with the records of the calls that made and changed it.

use super::gates::Gated;
use super::slots::{Setting, Slot, Slots};
use crate::arguments::Arguments;
use crate::lock;
use crate::log::{Fields, Nested};
use crate::wire::{Function, HandleType, Object, Role, Tag};
use opencl_sys::cl_image_desc;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub type Key = (Object, u64);

/// A count that no program gets to the end of. It is written as 0: not known.
pub(super) const UNCOUNTED: u32 = 1 << 31;

/// The records of one call.
pub struct Kept {
    /// Orders all that the table keeps.
    serial: u64,
    /// The period in which the call began.
    period: u64,
    records: Vec<u8>,
    /// For a kernel's creation, those up to its `Enter`. They stand for a clone's too, so that no
    /// clone keeps the one before it.
    pub(super) entered: Option<Box<Nested>>,
}

impl Kept {
    pub fn new(period: u64, records: Vec<u8>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self { serial: MADE.fetch_add(1, Relaxed), period, records, entered: None }
    }

    fn record(&self) -> (u64, Vec<u8>) {
        let mut record = Nested::default();
        record.wrap(Tag::EarlierCall, &[self.period], &self.records);
        (self.serial, record.bytes)
    }
}

pub struct Node {
    pub(super) key: Key,
    creation: Kept,
    /// What its creation named. Those are needed to read it, even once the program has let them go.
    pub(super) parents: Vec<Arc<Node>>,
    /// The latest change of each sort, such as a build or a label.
    changes: Mutex<BTreeMap<[u64; 2], Kept>>,
}

impl Node {
    pub(super) fn new(key: Key, creation: Kept, parents: Vec<Arc<Node>>) -> Arc<Self> {
        Arc::new(Self { key, creation, parents, changes: Mutex::default() })
    }
}

impl Drop for Node {
    /// Without recursion, since the stack is the program's.
    fn drop(&mut self) {
        let mut parents = std::mem::take(&mut self.parents);
        while let Some(parent) = parents.pop() {
            if let Some(mut last) = Arc::into_inner(parent) {
                parents.append(&mut last.parents);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Objects {
    live: BTreeMap<(u8, u64), Arc<Node>>,
    pub gated: Vec<Gated>,
    /// By memory object (0 for SVM) and pointer: how many maps are open, and the largest's bytes.
    maps: BTreeMap<[u64; 2], [u64; 2]>,
    /// The first look-up of each function that is not recorded.
    lookups: BTreeMap<Vec<u8>, Kept>,
}

impl Objects {
    pub fn get(&self, (object, handle): Key) -> Option<&Arc<Node>> {
        self.live.get(&(object as u8, handle))
    }

    pub fn insert<'a>(&mut self, slots: &'a Slots, node: Arc<Node>, references: u32) -> &'a Slot {
        let (object, handle) = node.key;
        self.live.insert((object as u8, handle), node);
        slots.take(object, handle, references)
    }

    pub fn remove(&mut self, slots: &Slots, (object, handle): Key) -> Option<Arc<Node>> {
        slots.find(object, handle).inspect(|slot| slot.free());
        let mapped = match object {
            Object::Memory => Some([handle, 0]..=[handle, u64::MAX]),
            Object::Shared => Some([0, handle]..=[0, handle]),
            _ => None,
        };
        mapped.into_iter().for_each(|keys| self.maps.extract_if(keys, |_, _| true).for_each(drop));
        self.live.remove(&(object as u8, handle))
    }

    /// The kernel that a creation clones.
    fn cloned_by(&self, arguments: &Arguments) -> Option<&Arc<Node>> {
        (arguments.function() == Function::clCloneKernel).then_some(())?;
        self.get((Object::Kernel, arguments.get(Role::Of(Object::Kernel))))
    }

    /// The objects that a call names.
    pub fn named_by(&self, arguments: &Arguments) -> Vec<Arc<Node>> {
        const BUFFER: usize = std::mem::offset_of!(cl_image_desc, buffer) / 8;
        let mut keys = Vec::new();
        for (index, &role) in arguments.function().signature().roles.iter().enumerate() {
            let mut words = arguments.words_at(index);
            match role {
                Role::Of(object) => keys.push((object, arguments.at(index))),
                Role::List(object) => keys.extend(words.map(|handle| (object, handle))),
                Role::ImageDescription => {
                    keys.extend(words.nth(BUFFER).map(|it| (Object::Memory, it)))
                }
                _ => {}
            }
        }
        keys.into_iter().filter_map(|key| self.get(key).cloned()).collect()
    }
}

#[derive(Default)]
pub struct Table {
    pub(super) slots: Slots,
    pub(super) objects: Mutex<Objects>,
    pub(super) has_gated: AtomicBool,
}

impl Table {
    pub fn add(&self, key: Key, arguments: &Arguments, creation: Kept) {
        let mut objects = lock(&self.objects);
        // A device has one default queue, and each further creation retains it.
        if key.0 == Object::Queue && self.retain(key) {
            return;
        }
        let parents = objects.cloned_by(arguments).map(|original| original.parents.clone());
        let node = Node::new(key, creation, parents.unwrap_or_else(|| objects.named_by(arguments)));
        let cloned = self.slots.find(Object::Kernel, arguments.get(Role::Of(Object::Kernel)));
        let slot = objects.insert(&self.slots, node, 1);
        for (index, setting) in cloned.into_iter().flat_map(Slot::arguments) {
            slot.set_argument(index, setting);
        }
    }

    /// If a creation is a clone, the `Enter` of the call that made the original.
    pub fn original_call(&self, arguments: &Arguments) -> Option<Nested> {
        lock(&self.objects).cloned_by(arguments)?.creation.entered.as_deref().cloned()
    }

    /// This and the next three give whether the table has the object.
    #[inline(always)]
    pub fn retain(&self, (object, handle): Key) -> bool {
        self.slots.find(object, handle).map(|it| it.references.fetch_add(1, Relaxed)).is_some()
    }

    #[inline(always)]
    pub fn release(&self, key @ (object, handle): Key) -> bool {
        match self.slots.find(object, handle).map(|it| it.references.fetch_sub(1, Relaxed)) {
            Some(1) => self.remove(key),
            found => found.is_some(),
        }
    }

    #[inline(never)]
    pub fn remove(&self, key: Key) -> bool {
        let _errno = crate::os::Errno::keep();
        lock(&self.objects).remove(&self.slots, key).is_some()
    }

    pub fn change(&self, key: Key, sort: [u64; 2], call: Kept) -> bool {
        lock(&self.objects).get(key).map(|node| lock(&node.changes).insert(sort, call)).is_some()
    }

    pub fn look_up(&self, name: &[u8], call: Kept) {
        lock(&self.objects).lookups.entry(name.into()).or_insert(call);
    }

    pub fn map(&self, key: [u64; 2], bytes: u64) {
        let mut objects = lock(&self.objects);
        let [count, largest] = objects.maps.entry(key).or_default();
        (*count, *largest) = (*count + 1, bytes.max(*largest));
    }

    pub fn unmap(&self, key: [u64; 2]) {
        let maps = &mut lock(&self.objects).maps;
        match maps.get_mut(&key) {
            Some([count @ (2..), _]) => *count -= 1,
            _ => drop(maps.remove(&key)),
        }
    }

    /// The whole table, as records.
    pub fn all(&self) -> Vec<u8> {
        let objects = lock(&self.objects);
        let nodes = objects.live.values().chain(objects.gated.iter().map(|it| &it.command));
        let lookups = objects.lookups.values().map(Kept::record).collect();
        let mut table = self.records(&objects, nodes.collect(), lookups);
        for (&[memory, pointer], &[_, bytes]) in &objects.maps {
            table.wrap(Tag::OpenMap, &[memory, pointer, bytes], &[]);
        }
        table.bytes
    }

    /// What it says of one address. An object without records is one that it does not have.
    pub fn one(&self, key @ (object, handle): Key) -> Vec<u8> {
        let objects = lock(&self.objects);
        let mut table =
            self.records(&objects, objects.get(key).into_iter().collect(), BTreeMap::new());
        if table.bytes.is_empty() {
            table.wrap(Tag::LiveObject, &[0, HandleType::of(object).0.into(), handle, 0], &[]);
        }
        table.bytes
    }

    /// Some objects and all that they need, in the order of their calls, and then kernels' arguments.
    fn records(
        &self,
        objects: &Objects,
        mut nodes: Vec<&Arc<Node>>,
        mut by_serial: BTreeMap<u64, Vec<u8>>,
    ) -> Nested {
        let mut settings = Nested::default();
        while let Some(node) = nodes.pop() {
            let Node { key: key @ (object, handle), creation, parents, changes } = &**node;
            if by_serial.contains_key(&creation.serial) {
                continue;
            }
            let is_live = objects.get(*key).is_some_and(|live| Arc::ptr_eq(live, node));
            let slot = self.slots.find(*object, *handle).filter(|_| is_live);
            let count = slot.map(|it| it.references.load(Relaxed)).filter(|&it| it < UNCOUNTED / 2);
            let kind = HandleType::of(*object).0.into();
            let (head, mut record) =
                ([creation.period, kind, *handle, count.unwrap_or(0).into()], Nested::default());
            record.wrap(Tag::LiveObject, &head, &creation.records);
            by_serial.insert(creation.serial, record.bytes);
            by_serial.extend(lock(changes).values().map(Kept::record));
            for (index, setting) in slot.into_iter().flat_map(Slot::arguments) {
                write_setting(&mut settings, *handle, index, setting);
            }
            nodes.extend(parents);
        }
        let mut table = Nested::default();
        by_serial.into_values().for_each(|mut record| table.bytes.append(&mut record));
        if !settings.bytes.is_empty() {
            table.wrap(Tag::Settings, &[], &settings.bytes);
        }
        table
    }
}

/// Writes the `Enter` of the call that would give an argument its value. Its site is not kept.
fn write_setting(records: &mut Nested, kernel: u64, index: usize, setting: Setting) {
    let Setting { function, bytes, has_pointer, value } = setting;
    records.write(Tag::Enter, Fields::bound(7, 0), |fields| {
        fields.function(function as u16);
        fields.number(u32::MAX.into());
        fields.handle(HandleType::of(Object::Kernel), kernel);
        fields.number(index as u64);
        if function.position(Role::ArgValue).is_none() {
            return fields.handle(HandleType::POINTER, value);
        }
        let has_value = has_pointer && bytes as usize == size_of::<u64>();
        fields.number(bytes.into());
        fields.number(u64::from(has_pointer) + u64::from(has_value));
        has_value.then(|| fields.handle(HandleType::of(Object::Memory), value));
    });
}
