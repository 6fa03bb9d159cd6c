//! Access keys: rotating, suspending and ending them, and what that does to requests under way.

use queuewright_model::{DesiredIdentity, DesiredQueue, Grant, Grantee, Owner, limits};
use queuewright_state::{Command, Refusal, StoredKey};

use crate::declared::manifest;
use crate::world::*;

/// Declares a holder of keys at a generation, offering a fresh key of that id.
type Declare = fn(&mut World, u32, &str);
const HOLDERS: [Declare; 2] = [queue, |world, generation, id| identity(world, "uid", generation, id)];

fn key(id: &str) -> StoredKey {
    StoredKey { id: id.into(), sealed_secret: Vec::new() }
}

fn billing() -> Owner {
    Owner { namespace: "shop".into(), name: "billing".into() }
}

fn queue(world: &mut World, key_generation: u32, id: &str) {
    let desired = Box::new(DesiredQueue { key_generation, ..manifest("q") });
    world.apply(Command::Declare { desired, key: key(id) }).unwrap();
}

fn identity(world: &mut World, uid: &str, key_generation: u32, id: &str) {
    let desired = DesiredIdentity { owner: billing(), uid: uid.into(), key_generation, policy: None, stands_for: None };
    world.apply(Command::DeclareIdentity { desired: Box::new(desired), key: key(id) }).unwrap();
}

fn delete_identity(world: &mut World, uid: &str) {
    world.apply(Command::DeleteIdentity { owner: billing(), uid: uid.into() }).unwrap();
}

fn release(world: &mut World, destroy: bool) {
    world.apply(Command::Release { owner: manifest("q").owner, destroy }).unwrap();
}

/// Which of the keys "a" to "e" work. A restart must agree.
fn working(world: &World) -> String {
    let [now, later]: [String; 2] = [&world.state, &restarted(&world.state)]
        .map(|state| ["a", "b", "c", "d", "e"].into_iter().filter(|id| state.key_holder(id).is_some()).collect());
    assert_eq!(now, later);
    now
}

#[test]
fn raising_by_one_keeps_the_last_key_and_raising_by_more_keeps_none() {
    for declare in HOLDERS {
        let mut world = World::new();
        let steps = [(1, "a", "a"), (1, "e", "a"), (2, "b", "ab"), (3, "c", "bc"), (1, "e", "bc"), (3, "d", "d")];
        for (generation, fresh, expected) in steps.into_iter().chain([(u32::MAX, "e", "e"), (u32::MAX, "a", "e")]) {
            declare(&mut world, generation, fresh);
            assert_eq!(working(&world), expected, "at generation {generation}");
        }
    }
}

#[test]
fn a_retained_queues_keys_are_suspended_and_can_be_ended_as_it_returns() {
    for (generation, expected) in [(2, "ab"), (3, "bc"), (4, "c")] {
        let mut world = World::new();
        queue(&mut world, 1, "a");
        queue(&mut world, 2, "b");
        release(&mut world, false);
        assert_eq!(working(&world), "");
        world.restart();
        queue(&mut world, generation, "c");
        assert_eq!(working(&world), expected);
    }
}

#[test]
fn a_deleted_identitys_keys_never_return() {
    let mut world = World::new();
    identity(&mut world, "first", 1, "a");
    identity(&mut world, "first", 2, "b");
    delete_identity(&mut world, "first");
    assert_eq!(working(&world), "");
    identity(&mut world, "first", 2, "c");
    assert_eq!(working(&world), "c");
    // The deletion was missed, but the UID shows that there was one.
    identity(&mut world, "second", 3, "d");
    assert_eq!(working(&world), "d");
    delete_identity(&mut world, "first");
    assert_eq!(working(&world), "d");
}

/// Whether a send to `name` that was authorised before `change` is refused after it, and its long polls are woken.
fn interrupts(world: &mut World, name: &str, change: impl FnOnce(&mut World)) -> bool {
    let queue = world.reference(name);
    world.state.take_receivable();
    change(world);
    let woken = world.state.take_receivable().contains(&queue.id);
    woken && world.apply(Command::Send { queue, messages: vec![PLAIN] }) == Err(Refusal::Stale)
}

#[test]
fn ending_a_key_interrupts_requests_on_every_queue() {
    let endings: [fn(&mut World); 6] = [
        |world| queue(world, 3, "c"),
        |world| release(world, false),
        |world| release(world, true),
        |world| identity(world, "uid", 3, "c"),
        |world| identity(world, "another", 1, "c"),
        |world| delete_identity(world, "uid"),
    ];
    for (at, end) in endings.into_iter().enumerate() {
        let mut world = World::with("other", &[]);
        queue(&mut world, 1, "a");
        identity(&mut world, "uid", 1, "b");
        assert!(interrupts(&mut world, "other", end), "ending {at}");
    }
}

#[test]
fn removing_a_grant_interrupts_requests_on_its_queue() {
    let (mut world, mut desired) = (World::new(), Box::new(manifest("q")));
    desired.access.grants.push(Grant { grantee: Grantee::Identity(billing()), actions: vec!["Send".into()] });
    world.apply(Command::Declare { desired, key: key("a") }).unwrap();
    assert!(interrupts(&mut world, "q", |world| queue(world, 1, "b")));
}

#[test]
fn past_the_limit_only_identities_that_exist_are_declared() {
    let mut world = World::new();
    let mut declare = |number: usize, key_generation| {
        let owner = Owner { namespace: "shop".into(), name: number.to_string() };
        let desired =
            Box::new(DesiredIdentity { owner, uid: "u".into(), key_generation, policy: None, stands_for: None });
        world.apply(Command::DeclareIdentity { desired, key: key(&format!("{number}-{key_generation}")) }).err()
    };
    assert_eq!((0..limits::IDENTITIES).find_map(|number| declare(number, 1)), None);
    assert_eq!(declare(limits::IDENTITIES, 1), Some(Refusal::TooManyIdentities));
    assert_eq!(declare(0, 2), None);
}
