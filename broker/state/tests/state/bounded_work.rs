//! However much falls due at once, one command does only a share of it, and no receive sees the rest.

use queuewright_state::{Attribute, Command, NewMessage, Refusal};

use crate::dead_letters::linked;
use crate::world::*;

const MANY: u64 = 10_000;
const SHARE: u64 = 4096;

fn fill(world: &mut World, name: &str, message: NewMessage) {
    world.send_batch(name, "m", vec![message; MANY as usize]).unwrap();
}

fn receive_after_two_refusals(world: &mut World, name: &str) -> String {
    for _ in 0..2 {
        assert_eq!(world.try_receive(name, 1, None, None), Err(Refusal::Behind));
        world.restart();
    }
    world.receive(name, 1)
}

#[test]
fn a_tick_has_one_share_for_all_queues_and_asks_for_another() {
    let mut world = World::new();
    for name in ["one", "two"] {
        world.create(name, &[Attribute::DelaySecs(5)]).unwrap();
        fill(&mut world, name, PLAIN);
    }
    world.skip(5 * SECOND);
    world.apply(Command::Tick).unwrap();
    assert_eq!(world.counts("one").0 + world.counts("two").0, SHARE);
    world.wait(0);
    assert_eq!([world.counts("one"), world.counts("two")], [(MANY, 0, 0); 2]);
}

#[test]
fn no_expired_message_is_delivered_while_expiry_catches_up() {
    let mut world = World::with("q", &[]);
    fill(&mut world, "q", PLAIN);
    world.skip(4 * DAY);
    assert_eq!(receive_after_two_refusals(&mut world, "q"), "");
}

#[test]
fn a_flood_of_dead_letters_moves_in_shares() {
    let mut world = linked("q", "dead");
    fill(&mut world, "q", PLAIN);
    world.receive("q", MANY as u32);
    world.send("q", "fresh");
    world.wait(0);
    assert_eq!(receive_after_two_refusals(&mut world, "q"), "fresh");
    assert_eq!(world.counts("dead"), (MANY, 0, 0));
}

#[test]
fn a_change_of_fifo_delay_reaches_a_backlog_in_shares() {
    let mut world = World::with("q.fifo", &[]);
    fill(&mut world, "q.fifo", in_group("a", None));
    world.set("q.fifo", Attribute::DelaySecs(60)).unwrap();
    assert_eq!(world.counts("q.fifo"), (MANY - SHARE, 0, SHARE));
    world.restart();
    assert_eq!(world.try_receive("q.fifo", 1, None, None), Err(Refusal::Behind));
    world.wait(0);
    assert_eq!(world.counts("q.fifo"), (0, 0, MANY));
}

#[test]
fn a_move_task_with_no_rate_goes_in_shares() {
    let mut world = linked("q", "dead");
    fill(&mut world, "dead", PLAIN);
    world
        .apply(Command::StartMove { source: world.id("dead"), destination: Some("q".into()), per_second: None })
        .unwrap();
    world.apply(Command::Tick).unwrap();
    assert!((1..=SHARE).contains(&world.counts("q").0));
    world.wait(0);
    assert_eq!(world.counts("q").0, MANY);
}
