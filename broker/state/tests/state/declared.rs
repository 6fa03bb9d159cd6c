//! Queues that manifests own: ownership, links, and the retention that no default may shorten.

use queuewright_model::*;
use queuewright_state::{Attribute, Command, MoveStatus, Outcome, Refusal, StoredKey};

use crate::world::*;

pub fn manifest(name: &str) -> DesiredQueue {
    DesiredQueue {
        access: Default::default(),
        key_generation: 1,
        owner: Owner { namespace: "shop".into(), name: name.into() },
        name: name.into(),
        settings: Settings::default(),
        retention_secs: None,
        dead_letter: None,
        redrive_allow: None,
        tags: Tags::new(),
        deletion_policy: DeletionPolicy::Retain,
        adopts: None,
    }
}

pub fn with_dead_letters(name: &str, target: &str) -> DesiredQueue {
    DesiredQueue { dead_letter: Some(DeadLetterRef { queue: target.into(), max_receive_count: 1 }), ..manifest(name) }
}

fn elsewhere(name: &str) -> DesiredQueue {
    DesiredQueue { owner: Owner { namespace: "mail".into(), name: name.into() }, ..manifest(name) }
}

fn adopting(name: &str) -> DesiredQueue {
    DesiredQueue { adopts: Some(Some(manifest(name).owner).into()), ..elsewhere(name) }
}

fn adopting_unmanaged(name: &str) -> DesiredQueue {
    DesiredQueue { adopts: Some(None.into()), ..elsewhere(name) }
}

fn keeping(days: u32) -> DesiredQueue {
    DesiredQueue { retention_secs: Some(days * limits::DAY_SECS), ..manifest("q") }
}

pub fn declare(world: &mut World, desired: DesiredQueue) -> Result<Option<Waiting>, Rejection> {
    let key = StoredKey { id: format!("{} at {}", desired.owner, world.state.now()), sealed_secret: Vec::new() };
    let outcome = world.apply(Command::Declare { desired: Box::new(desired.clone()), key: key.clone() });
    let Ok(Outcome::Declared(answer)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(world.state.already_declared(&desired, &key).as_ref(), Some(&answer), "declaring must settle at once");
    answer
}

fn release(world: &mut World, name: &str, destroy: bool) {
    world.apply(Command::Release { owner: manifest(name).owner, destroy }).unwrap();
}

fn retention_days(world: &World, name: &str) -> u32 {
    world.queue(name).info().retention_secs / limits::DAY_SECS
}

#[test]
fn only_its_owner_can_claim_a_queue_even_when_retained() {
    let mut world = World::with("unmanaged", &[]);
    assert_eq!(declare(&mut world, manifest("unmanaged")), Err(Rejection::NameTaken { owner: None }));
    declare(&mut world, manifest("q")).unwrap();
    release(&mut world, "q", false);
    world.restart();
    assert_eq!(declare(&mut world, elsewhere("q")), Err(Rejection::NameTaken { owner: Some(manifest("q").owner) }));
    let renamed = DesiredQueue { name: "q.fifo".into(), ..manifest("q") };
    assert_eq!(declare(&mut world, renamed), Err(Rejection::OwnsAnother { name: "q".into() }));
}

#[test]
fn the_api_may_purge_and_repeat_a_manifest_but_not_change_it() {
    let mut world = World::new();
    declare(&mut world, manifest("q")).unwrap();
    let managed = Err(Refusal::Managed(manifest("q").owner));
    assert_eq!(world.set("q", Attribute::VisibilitySecs(31)), managed);
    assert_eq!(world.delete_queue("q"), managed);
    assert_eq!(world.set("q", Attribute::VisibilitySecs(30)), Ok(Outcome::Done));
    assert_eq!(world.create("q", &[Attribute::VisibilitySecs(30)]), Ok(Outcome::Done));
    assert_eq!(world.purge("q"), Ok(Outcome::Done));
}

#[test]
fn a_released_queue_comes_back_with_its_messages_and_key_unless_destroyed() {
    for (destroy, expected) in [(false, "a"), (true, "")] {
        let mut world = World::new();
        let management = |world: &World| world.queue("q").info().management.clone().unwrap();
        declare(&mut world, manifest("q")).unwrap();
        let key = management(&world).keys.current.clone();
        world.send("q", "a");
        release(&mut world, "q", destroy);
        assert!(destroy || management(&world).retained);
        world.wait(SECOND);
        declare(&mut world, manifest("q")).unwrap();
        assert_eq!((world.receive("q", 1).as_str(), management(&world).retained), (expected, false));
        assert_eq!(world.state.key_holder(&key.id).is_some(), !destroy);
    }
}

#[test]
fn queues_link_in_any_order_and_a_target_keeps_fourteen_days() {
    let allowing = Some(RedriveAllowPolicy::ByQueue(vec!["a".into()]));
    let middle = DesiredQueue { redrive_allow: allowing, ..with_dead_letters("b", "c") };
    let manifests = [with_dead_letters("a", "b"), middle, manifest("c")];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut world = World::new();
        let waiting = order.map(|at| (at, declare(&mut world, manifests[at].clone()).unwrap()));
        for (at, _) in waiting.into_iter().filter(|(_, waiting)| *waiting == Some(Waiting::DeadLetterQueueMissing)) {
            assert_eq!(declare(&mut world, manifests[at].clone()), Ok(None));
        }
        let target = |name| world.queue(name).info().redrive.clone().map(|redrive| redrive.target);
        assert_eq!(["a", "b", "c"].map(target), [Some("b".into()), Some("c".into()), None]);
        assert_eq!(["a", "b", "c"].map(|name| retention_days(&world, name)), [4, 14, 14]);
        assert_eq!(declare(&mut world, with_dead_letters("d", "b")), Ok(Some(Waiting::DeadLetterQueueForbids)));
    }
}

#[test]
fn messages_never_reach_a_stranger_who_takes_a_deleted_targets_name() {
    let strangers: [fn(&mut World); 2] = [
        |world| assert_eq!(declare(world, elsewhere("dead")), Ok(None)),
        |world| drop(world.create("dead", &[]).unwrap()),
    ];
    for take_the_name in strangers {
        let mut world = World::new();
        declare(&mut world, manifest("dead")).unwrap();
        declare(&mut world, with_dead_letters("q", "dead")).unwrap();
        release(&mut world, "dead", true);
        take_the_name(&mut world);
        world.send("q", "a");
        assert_eq!([(); 3].map(|()| world.try_receive("q", 1, Some(0), None).unwrap()), ["a"; 3]);
    }
}

#[test]
fn removing_a_retention_field_shortens_no_stored_messages_life() {
    let mut world = World::new();
    declare(&mut world, keeping(10)).unwrap();
    world.send("q", "before");
    declare(&mut world, manifest("q")).unwrap();
    world.wait(DAY);
    world.send("q", "after");
    world.wait(9 * DAY - 1);
    world.restart();
    assert_eq!(world.counts("q").0, 2);
    // The later message is by now older than the default, which must therefore go on waiting.
    world.wait(DAY);
    assert_eq!((world.counts("q").0, retention_days(&world, "q")), (1, 10));
    world.wait(1);
    assert_eq!((world.counts("q").0, retention_days(&world, "q")), (0, 4));
}

#[test]
fn a_send_that_was_checked_against_a_longer_retention_is_checked_again() {
    let mut world = World::new();
    declare(&mut world, keeping(10)).unwrap();
    world.send("q", "a");
    declare(&mut world, manifest("q")).unwrap();
    world.receive("q", 1);
    let queue = world.reference("q");
    world.delete("q", "a").unwrap();
    assert_eq!(world.apply(Command::Send { queue, messages: Vec::new() }), Err(Refusal::Stale));
}

#[test]
fn a_stated_retention_or_a_longer_default_applies_at_once() {
    let mut world = World::new();
    declare(&mut world, keeping(10)).unwrap();
    world.send("q", "a");
    for (desired, days) in [(manifest("q"), 10), (keeping(1), 1), (manifest("q"), 4), (keeping(9), 9)] {
        declare(&mut world, desired).unwrap();
        assert_eq!(retention_days(&world, "q"), days);
    }
    world.purge("q").unwrap();
    assert_eq!(retention_days(&world, "q"), 9);
}

#[test]
fn a_target_that_loses_its_source_keeps_its_messages_for_fourteen_days() {
    let mut world = World::new();
    declare(&mut world, manifest("dead")).unwrap();
    declare(&mut world, with_dead_letters("q", "dead")).unwrap();
    world.send("dead", "a");
    release(&mut world, "q", true);
    world.wait(14 * DAY - 1);
    assert_eq!(world.receive("dead", 1), "a");
    world.delete("dead", "a").unwrap();
    assert_eq!(retention_days(&world, "dead"), 4);
}

#[test]
fn a_namespace_that_takes_a_deleted_targets_name_gets_no_dead_letters_of_an_unmanaged_queue() {
    let mut world = World::with("dead", &[]);
    world.create("q", &[redrive("dead", 1)]).unwrap();
    world.send("q", "a");
    assert_eq!(world.receive("q", 1), "a");
    world.delete_queue("dead").unwrap();
    declare(&mut world, elsewhere("dead")).unwrap();
    world.wait(31 * SECOND);
    assert_eq!((world.receive("q", 1).as_str(), world.counts("dead")), ("a", (0, 0, 0)));
}

#[test]
fn a_running_move_ends_when_another_namespace_takes_its_destinations_name() {
    for destination in [None, Some("q".to_owned())] {
        let mut world = World::new();
        declare(&mut world, manifest("dead")).unwrap();
        declare(&mut world, with_dead_letters("q", "dead")).unwrap();
        world.send("q", "a");
        world.receive("q", 1);
        world.wait(31 * SECOND);
        assert_eq!(world.receive("q", 1), "");
        world.apply(Command::StartMove { source: world.id("dead"), destination, per_second: Some(1) }).unwrap();
        release(&mut world, "q", true);
        declare(&mut world, elsewhere("q")).unwrap();
        world.wait(5 * SECOND);
        assert_eq!((world.counts("dead"), world.counts("q")), ((1, 0, 0), (0, 0, 0)));
        assert_eq!(world.queue("dead").move_tasks()[0].status, MoveStatus::DestinationMissing);
    }
}

#[test]
fn adoption_keeps_the_messages_and_ends_all_that_the_former_owner_had() {
    for is_retained in [false, true] {
        let mut world = World::new();
        let management = |world: &World| world.queue("q").info().management.clone().unwrap();
        let grant = Grant { grantee: Grantee::Identity(manifest("reader").owner), actions: vec!["Consume".into()] };
        let access = AccessPolicy { grants: vec![grant], document: Some("{}".into()) };
        declare(&mut world, DesiredQueue { access, ..keeping(10) }).unwrap();
        let (old_key, authorised) = (management(&world).keys.current.clone(), world.queue("q").info().reference());
        world.send("q", "a");
        if is_retained {
            release(&mut world, "q", false);
        }
        world.wait(5 * DAY);
        assert_eq!(declare(&mut world, adopting("q")), Ok(None));
        world.restart();

        let heir = management(&world);
        assert_eq!((&heir.owner, heir.retained, heir.grants.len()), (&elsewhere("q").owner, false, 0));
        assert_eq!((&heir.keys.previous, &world.queue("q").info().policy), (&None, &None));
        assert!(
            world.state.key_holder(&old_key.id).is_none() && world.state.key_holder(&heir.keys.current.id).is_some()
        );
        assert_ne!(world.queue("q").info().reference(), authorised);
        assert_eq!(declare(&mut world, manifest("q")), Err(Rejection::NameTaken { owner: Some(heir.owner.clone()) }));
        release(&mut world, "q", true);
        // The consent has done its work, and the message is older than the default retention.
        assert_eq!(declare(&mut world, elsewhere("q")), Ok(None));
        assert_eq!((world.receive("q", 1).as_str(), management(&world)), ("a", heir));
    }
}

#[test]
fn consent_that_is_left_in_place_does_not_cover_a_later_holder() {
    let stranger = Owner { namespace: "bank".into(), name: "q".into() };
    let mut world = World::new();
    declare(&mut world, DesiredQueue { owner: stranger.clone(), ..manifest("q") }).unwrap();
    for claim in [adopting("q"), adopting_unmanaged("q")] {
        assert_eq!(declare(&mut world, claim), Err(Rejection::NameTaken { owner: Some(stranger.clone()) }));
    }
    assert_eq!(declare(&mut World::with("q", &[]), adopting("q")), Err(Rejection::NameTaken { owner: None }));
}

#[test]
fn an_adopted_unmanaged_queue_takes_the_manifests_settings_and_stays_its_sources_target() {
    let mut world = World::with("dead", &[Attribute::VisibilitySecs(5), Attribute::KmsKey(Some("key".into()))]);
    world.create("q", &[redrive("dead", 1)]).unwrap();
    world.send("dead", "a");
    assert_eq!(declare(&mut world, adopting_unmanaged("dead")), Ok(None));
    let info = world.queue("dead").info().clone();
    assert_eq!((&info.settings, &info.kms_key, retention_days(&world, "dead")), (&Settings::default(), &None, 14));
    assert!(world.queue("q").info().redrive.is_some());
    assert_eq!(world.receive("dead", 1), "a");
}

#[test]
fn adoption_never_changes_a_type_or_strands_the_claimants_own_queue() {
    let mut world = World::with("q", &[]);
    world.send("q", "a");
    assert_eq!(declare(&mut world, DesiredQueue { name: "q.fifo".into(), ..adopting_unmanaged("q") }), Ok(None));
    assert_eq!((world.counts("q.fifo").0, world.counts("q").0), (0, 1));
    assert_eq!(declare(&mut world, adopting_unmanaged("q")), Err(Rejection::OwnsAnother { name: "q.fifo".into() }));
    assert!(world.queue("q").info().management.is_none());
}

#[test]
fn no_message_passes_between_an_adopted_queue_and_its_former_namespace() {
    for (adopted, ending) in [("dead", MoveStatus::Cancelled), ("q", MoveStatus::DestinationMissing)] {
        let mut world = World::new();
        declare(&mut world, manifest("dead")).unwrap();
        declare(&mut world, with_dead_letters("q", "dead")).unwrap();
        world.send("dead", "a");
        let (source, destination) = (world.id("dead"), Some("q".to_owned()));
        world.apply(Command::StartMove { source, destination, per_second: Some(1) }).unwrap();
        declare(&mut world, adopting(adopted)).unwrap();
        world.wait(5 * SECOND);
        assert_eq!((world.counts("dead").0, world.counts("q").0), (1, 0));
        assert_eq!((world.queue("dead").move_tasks()[0].status, &world.queue("q").info().redrive), (ending, &None));
    }
}
