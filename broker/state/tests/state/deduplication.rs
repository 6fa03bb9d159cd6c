//! The five-minute window, in both scopes.

use queuewright_model::DeduplicationScope;
use queuewright_state::{Attribute, Fingerprint, Identity, NewMessage};

use crate::world::*;

const Q: &str = "q.fifo";
const BY_GROUP: Attribute = Attribute::DeduplicationScope(DeduplicationScope::MessageGroup);
const BY_QUEUE: Attribute = Attribute::DeduplicationScope(DeduplicationScope::Queue);

fn send_same_id(world: &mut World, group: &str) -> Identity {
    world.send_one(Q, group, in_group(group, Some("id")))
}

#[test]
fn the_window_runs_from_the_first_send_and_outlives_delete_and_restart() {
    let mut world = World::with(Q, &[]);
    let first = send_same_id(&mut world, "a");
    world.receive(Q, 1);
    world.delete(Q, "a").unwrap();
    world.wait(300 * SECOND - 1);
    world.restart();
    assert_eq!((send_same_id(&mut world, "a"), world.counts(Q)), (first, (0, 0, 0)));
    world.skip(1);
    assert!(send_same_id(&mut world, "a").serial > first.serial);
}

#[test]
fn the_scope_is_the_queue_or_one_group() {
    for (scope, expected) in [(BY_QUEUE, "a"), (BY_GROUP, "a b")] {
        let mut world = World::with(Q, &[scope]);
        for group in ["a", "b", "a", "b"] {
            send_same_id(&mut world, group);
        }
        assert_eq!(world.receive(Q, 10), expected);
    }
}

#[test]
fn a_retry_across_a_change_of_scope_is_still_caught() {
    for (before, after) in [(BY_QUEUE, BY_GROUP), (BY_GROUP, BY_QUEUE)] {
        let mut world = World::with(Q, &[before]);
        let first = send_same_id(&mut world, "a");
        world.set(Q, after).unwrap();
        assert_eq!(send_same_id(&mut world, "a"), first);
    }
}

#[test]
fn a_repeat_within_a_batch_is_caught_and_half_a_fingerprint_is_not_a_repeat() {
    let mut world = World::with(Q, &[]);
    let message = |half| NewMessage { deduplication: Some(Fingerprint(1, half)), ..in_group("a", None) };
    world.send_batch(Q, "batch", vec![message(1), message(2), message(1)]).unwrap();
    assert_eq!(world.counts(Q), (2, 0, 0));
}

#[test]
fn a_purge_forgets_the_ids() {
    let mut world = World::with(Q, &[]);
    let first = send_same_id(&mut world, "a");
    world.purge(Q).unwrap();
    assert_ne!(send_same_id(&mut world, "a"), first);
}

#[test]
fn an_idle_queue_ends_up_remembering_nothing() {
    let mut world = World::with(Q, &[]);
    let parts_when_new = world.state.parts().count();
    world.send(Q, "a1");
    world.try_receive(Q, 1, None, Some("attempt")).unwrap();
    world.delete(Q, "a1").unwrap();
    world.wait(HOUR);
    assert_eq!((world.state.parts().count(), world.state.next_tick()), (parts_when_new, None));
}
