//! Kernels that share only their name, as the versions of one in several programs do.

use super::{Kernel, Model, NameId, SiteId};
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

impl Model {
    /// Which of the kernels of a name a [line](Self::line_of) launches; `None` if there is only one.
    /// Launches are of one kernel if they share their program's code or their line.
    pub(crate) fn namesake(&self, name: NameId, line: SiteId) -> Option<usize> {
        self.namesakes.get(&(name, line)).copied()
    }

    pub(super) fn tell_namesakes_apart(&mut self) {
        self.namesakes.clear();
        let keys = FxHashMap::from_iter(self.facts.builds.iter().map(|it| (it.program, it.key)));
        let code = |kernel: &Kernel| kernel.program.and_then(|made| keys.get(&made));
        let mut codes = FxHashMap::<_, FxHashSet<_>>::default();
        for kernel in &self.kernels {
            codes.entry(kernel.name).or_default().insert(code(kernel));
        }
        codes.retain(|_, codes| codes.len() > 1);
        if codes.is_empty() {
            return;
        }
        let (mut lines, mut firsts) = (FxHashMap::default(), FxHashMap::default());
        let mut groups = UnionFind::<usize>::new_empty();
        for command in self.commands.iter().filter(|it| codes.contains_key(&it.name)) {
            let Some(kernel) = command.kernel else { continue };
            let line = lines.entry((command.name, self.line_of(command.call)));
            let line = *line.or_insert_with(|| groups.new_set());
            let first = firsts.entry((command.name, code(&self.kernels[kernel]))).or_insert(line);
            groups.union(*first, line);
        }
        let mut sorts = FxHashMap::<_, FxHashSet<_>>::default();
        for (&(name, _), group) in &mut lines {
            *group = groups.find_mut(*group);
            sorts.entry(name).or_default().insert(*group);
        }
        lines.retain(|(name, _), _| sorts[name].len() > 1);
        self.namesakes = lines;
    }
}
