//! A call's arguments, from the words of its line and the roles in the API table.

use super::parse::{Result, Words};
use super::run::Argument;
use super::state::Scenario;
use clweave::wire::{Coding, Function, Object, Role};

/// The size of a memory object, unless the scenario gives one.
const SIZE: u64 = 1024;

macro_rules! constants {
    ($($name:ident)*) => { [$((stringify!($name), opencl_sys::$name)),*] };
}

const FLAGS: [(&str, u64); 9] = constants!(
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE CL_MEM_READ_ONLY CL_MEM_WRITE_ONLY CL_MEM_USE_HOST_PTR
    CL_MEM_ALLOC_HOST_PTR CL_MEM_COPY_HOST_PTR CL_MAP_READ CL_MAP_WRITE CL_MAP_WRITE_INVALIDATE_REGION
);

pub struct Arguments {
    pub function: Function,
    pub values: Vec<Argument>,
}

impl Arguments {
    pub fn list(&self, role: Role) -> &[u64] {
        self.function.position(role).map_or(&[], |index| &self.values[index].numbers)
    }

    pub fn find(&self, role: Role) -> Option<u64> {
        self.list(role).first().copied()
    }

    pub fn get(&self, role: Role) -> u64 {
        self.find(role).unwrap_or(0)
    }
}

/// Whether an object of this type, or host memory, can be an argument with this role.
fn fits(object: Option<Object>, role: Role) -> bool {
    match role {
        Role::Of(wanted) | Role::List(wanted) => object == Some(wanted),
        Role::Mem(_) | Role::ArgValue => object == Some(Object::Memory),
        Role::Pointer | Role::Ptr(_) | Role::Words => matches!(object, None | Some(Object::Shared)),
        _ => false,
    }
}

impl<'a> Scenario<'a> {
    pub fn arguments(&mut self, function: Function, words: &mut Words<'a>) -> Result<Arguments> {
        let signature = function.signature();
        let named = signature.roles.iter().zip(signature.argument_names);
        let values = named.map(|(&role, name)| self.given(role, name, words));
        let mut arguments = Arguments { function, values: values.collect::<Result<_>>()? };
        for (index, &role) in signature.roles.iter().enumerate() {
            if arguments.values[index].numbers.is_empty() {
                arguments.values[index].numbers = self.usual(&arguments, index, role, words)?;
            }
        }
        // A count comes before its list, or before the three sizes of a launch.
        for index in
            (0..signature.roles.len()).filter(|&index| signature.roles[index] == Role::Count)
        {
            let counted = &arguments.values[index + 1..];
            let counted = if signature.roles[index + 1] == Role::WorkOffset {
                &counted[1]
            } else {
                &counted[0]
            };
            let count = counted.numbers.len() as u64;
            arguments.values[index].numbers.resize(1, count);
        }
        Ok(arguments)
    }

    /// What the line says of an argument: as `name=VALUE`, or by words that fit its role.
    fn given(&mut self, role: Role, name: &str, words: &mut Words) -> Result<Argument> {
        let (process, line) = (&*self.process(), words.line);
        let option = if matches!(role, Role::Notify(_)) { None } else { words.option(name) };
        let fitting = |word: &str| {
            process
                .names
                .get(word)
                .copied()
                .filter(|handle| fits(process.things[handle].object, role))
        };
        let numbers = match (option, role.coding()) {
            (text, Coding::Text) => return Ok(Argument { text, ..Argument::default() }),
            (Some(list), _) => {
                let item = |word: &str| match word.starts_with(char::is_alphabetic) {
                    true => process.named(word, line),
                    false => words.parse_number(word).map(i64::cast_unsigned),
                };
                list.split(',').map(item).collect::<Result<_>>()?
            }
            (_, Coding::Handle(_)) => words.first(fitting).into_iter().collect(),
            (_, Coding::Handles(_)) => words.all(fitting),
            _ if role == Role::Blocking => vec![words.flag("blocking").into()],
            _ if role == Role::Flags => {
                vec![words.all(|word| Some(FLAGS.iter().find(|it| it.0 == word)?.1)).iter().sum()]
            }
            _ => Vec::new(),
        };
        Ok(Argument { numbers, text: None })
    }

    /// What an argument is if the line says nothing of it.
    fn usual(
        &mut self,
        known: &Arguments,
        index: usize,
        role: Role,
        words: &Words<'a>,
    ) -> Result<Vec<u64>> {
        let signature = known.function.signature();
        Ok(vec![match role {
            Role::Of(Object::Device) => {
                self.newest_or(Object::Device, words, &["device", "gpu"])?
            }
            Role::Of(Object::Context) => {
                self.newest_or(Object::Context, words, &["clCreateContext"])?
            }
            Role::Of(Object::Program) => {
                self.newest_or(Object::Program, words, &["clCreateProgramWithSource"])?
            }
            Role::Of(_) | Role::Mem(_) => {
                words.finish()?;
                return Err(words
                    .line
                    .mistake(format!("it needs its `{}`", signature.argument_names[index])));
            }
            Role::Ptr(_) => self.process().make(None, None, 0),
            Role::Bytes if known.function.position(Role::ArgValue).is_some() => {
                if known.find(Role::ArgValue).is_some() { 8 } else { 4 }
            }
            Role::Bytes => {
                let memory = signature.roles.iter().find(|role| matches!(role, Role::Mem(_)));
                let memory = memory
                    .and_then(|&role| self.processes[self.current.0].things.get(&known.get(role)));
                memory.map_or(SIZE, |memory| memory.size)
            }
            Role::GlobalSize | Role::LocalSize => 1,
            Role::Origin(_) => return Ok(vec![0; 3]),
            _ => return Ok(Vec::new()),
        }])
    }

    /// The newest object of a type, which this statement makes if there is none.
    pub fn newest_or(
        &mut self,
        object: Object,
        words: &Words<'a>,
        statement: &[&str],
    ) -> Result<u64> {
        if self.process().newest(object).is_none() {
            self.statement(words.instead(statement), &[])?;
        }
        Ok(self.process().newest(object).expect("it was just made"))
    }
}
