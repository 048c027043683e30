//! A queue's held events, in the order of their tickets.

use super::Held;
use std::collections::VecDeque;
use std::ops::Range;

/// An event that is taken out leaves a gap, so that taking any one and putting it back is cheap, and
/// nothing is allocated as events come and go.
#[derive(Default)]
pub(super) struct Line {
    /// The first is never a gap.
    slots: VecDeque<(u64, Option<Held>)>,
    gaps: usize,
}

impl Line {
    pub fn first_ticket(&self) -> Option<u64> {
        self.slots.front().map(|slot| slot.0)
    }

    fn index_of(&self, ticket: u64) -> usize {
        match (self.slots.front(), self.slots.back()) {
            (Some(first), _) if ticket <= first.0 => 0,
            (_, Some(last)) if ticket <= last.0 => self.slots.partition_point(|it| it.0 < ticket),
            _ => self.slots.len(),
        }
    }

    #[inline]
    pub fn put(&mut self, ticket: u64, held: Held) {
        let index = self.index_of(ticket);
        match self.slots.get_mut(index) {
            Some(slot) if slot.0 == ticket => (slot.1, self.gaps) = (Some(held), self.gaps - 1),
            Some(_) => self.slots.insert(index, (ticket, Some(held))),
            None => self.slots.push_back((ticket, Some(held))),
        }
    }

    /// Takes out the oldest event with one of these tickets.
    pub fn take(&mut self, tickets: Range<u64>) -> Option<(u64, Held)> {
        let later = self.slots.range_mut(self.index_of(tickets.start)..);
        let mut within = later.take_while(|slot| slot.0 < tickets.end);
        let taken = within.find_map(|slot| Some((slot.0, slot.1.take()?)))?;
        self.gaps += 1;
        while self.slots.pop_front_if(|slot| slot.1.is_none()).is_some() {
            self.gaps -= 1;
        }
        if self.gaps > 64 + self.slots.len() / 2 {
            self.slots.retain(|slot| slot.1.is_some());
            self.gaps = 0;
        }
        Some(taken)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &Held)> {
        self.slots.iter().filter_map(|slot| Some((slot.0, slot.1.as_ref()?)))
    }

    /// Takes on another's events. It allocates only if both have some.
    pub fn merge(&mut self, mut other: Self) {
        if other.slots.len() > self.slots.len() {
            std::mem::swap(self, &mut other);
        }
        for (ticket, held) in other.slots {
            held.into_iter().for_each(|held| self.put(ticket, held));
        }
    }
}
