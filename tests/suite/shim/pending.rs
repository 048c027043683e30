//! The list of watched writes, by itself: what a wait ends, and how many writes it looks at.

#[path = "../../../shim/src/host_data/pending.rs"]
mod list;

use list::{COMPARISONS, Command, Done, MOST_WATCHED, Pending};

fn command(queue: u64, thread: u32, enqueue: u64) -> Command {
    Command { queue, thread, enqueue }
}

#[test]
fn a_wait_ends_just_the_writes_that_it_covers() {
    let ended = |done| {
        let mut pending = Pending::default();
        pending.add(command(1, 0, 0), true, 'a');
        pending.add(command(2, 0, 1), true, 'b');
        pending.add(command(1, 1, 0), true, 'c');
        pending.add(command(1, 0, 2), true, 'd');
        pending.add(command(1, 0, 3), false, 'e');
        pending.add(command(1, 0, 4), false, 'f');
        let (mut ended, mut left) = (Vec::new(), 0);
        pending.take(done, |write| ended.push(write.data));
        pending.end_among_newest(6, |_| {
            left += 1;
            true
        });
        assert!(pending.is_empty() && left + ended.len() == 6);
        ended.sort_unstable();
        String::from_iter(ended)
    };
    assert_eq!(ended(Done::Queue(1)), "acdef");
    assert_eq!(ended(Done::InOrder(1)), "acd");
    assert_eq!(ended(Done::Before(command(1, 0, 0))), "");
    assert_eq!(ended(Done::Before(command(1, 0, 2))), "a");
    assert_eq!(ended(Done::Through(command(1, 0, 2))), "ad");
    assert_eq!(ended(Done::Through(command(1, 0, 4))), "adf");
}

#[test]
fn a_write_is_looked_at_a_few_times_however_many_are_pending() {
    let (mut pending, mut looks) = (Pending::default(), [0; 3 * MOST_WATCHED]);
    for index in 0..looks.len() {
        assert!(pending.add(command(1, 0, index as u64), true, index).is_none());
        pending.take(Done::Queue(2), |_| panic!("a write of another queue"));
        pending.observe(|write| {
            looks[write.data] += 1;
            false
        });
    }
    assert!(looks[..2 * MOST_WATCHED].iter().all(|&count| count == COMPARISONS));
    let mut watched = 0;
    pending.take(Done::Queue(1), |_| watched += 1);
    assert_eq!(watched, MOST_WATCHED);
}
