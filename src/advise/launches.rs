//! Kernels' launches by their shape, for the rules that hold that against the device.

use super::Scope;
use super::lines::longest;
use crate::explain::{Changes, grouped};
use crate::model::{CommandId, Device, KernelLimits, NameId, Ns, SiteId};

/// How a launch divides its work, and what it runs on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shape {
    /// The kernel.
    pub name: NameId,
    /// The line.
    pub site: SiteId,
    /// Its work-items.
    pub items: u64,
    /// Those of one group; `None` if the driver chose.
    pub group: Option<u64>,
    /// The device's compute units.
    pub units: u64,
    /// What the driver says of the kernel there.
    pub limits: KernelLimits,
    /// Whether the kernel may use local memory.
    pub is_cooperative: bool,
}

/// The launches of one kernel from one line that use only a part of their device.
pub struct Underused {
    /// The shape of the longest.
    pub shape: Shape,
    /// The part that the longest uses.
    pub used: f64,
    /// The most that a change to them could save.
    pub most: Ns,
    /// What it saves if they get faster as they use more.
    pub in_proportion: Ns,
    /// That change.
    pub changes: Changes,
    /// How many there are, and how long they ran.
    pub launches: (usize, Ns),
}

fn shape(scope: &Scope, id: CommandId) -> Option<Shape> {
    let (model, device) = (scope.model, scope.device(id));
    let command = &model.commands[id];
    let (kernel, size) = (command.kernel?, model.work_sizes[command.work_size?]);
    let limits = *model.facts.limits.get(&(kernel, device))?;
    let product = |sizes: [u64; 3]| {
        sizes.into_iter().take(size.dimensions.into()).fold(1, u64::saturating_mul)
    };
    Some(Shape {
        name: command.name,
        site: model.line_of(command.call),
        items: product(size.global),
        group: Some(product(size.local)).filter(|&group| group > 0),
        units: model.devices[device].compute_units.into(),
        limits,
        // NVIDIA gives 1 for a kernel that declares none.
        is_cooperative: limits.local_bytes > 1 || model.kernels[kernel].has_local_argument,
    })
}

/// The longest sets of launches for which `used` gives a part of the device.
pub fn underused(scope: &Scope, used: fn(&Shape, &Device) -> Option<f64>) -> Vec<Underused> {
    let launches = scope.commands().filter_map(|(id, _)| {
        let shape = shape(scope, id).filter(|it| it.units > 0 && it.limits.multiple > 0)?;
        let used = used(&shape, &scope.model.devices[scope.device(id)])?;
        Some(((shape.name, shape.site), (id, used)))
    });
    let ids = |launches: &[(CommandId, f64)]| Vec::from_iter(launches.iter().map(|it| it.0));
    let sets = longest(grouped(launches).into_values(), |launches| scope.running(&ids(launches)));
    let sets = sets.into_iter().filter_map(|launches| {
        let running = Some(scope.running(&ids(&launches))).filter(|&it| it >= scope.least)?;
        let &(chief, used) = launches.iter().max_by_key(|it| scope.length(it.0))?;
        let shortened = |keep: f64| {
            let length =
                |&(id, used): &(_, f64)| (id, (scope.length(id) as f64 * used * keep) as Ns);
            Changes { lengths: launches.iter().map(length).collect(), ..Changes::default() }
        };
        let changes = shortened(1.0);
        let (most, in_proportion) = (scope.saving(&shortened(0.0)), scope.saving(&changes));
        let (shape, launches) = (shape(scope, chief)?, (launches.len(), running));
        Some(Underused { shape, used, most, in_proportion, changes, launches })
    });
    sets.collect()
}
