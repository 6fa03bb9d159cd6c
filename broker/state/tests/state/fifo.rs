//! FIFO order, blocking, delay and receive attempts.

use queuewright_state::Attribute;

use crate::world::*;

const Q: &str = "q.fifo";

fn three_in_flight() -> World {
    let mut world = World::with(Q, &[]);
    world.send(Q, "a1 a2 a3 a4");
    assert_eq!(world.try_receive(Q, 3, None, Some("attempt")).unwrap(), "a1 a2 a3");
    world
}

#[test]
fn a_receive_drains_one_group_before_the_next() {
    let mut world = World::with(Q, &[]);
    world.send(Q, "a1 b1 a2 a3");
    assert_eq!(world.receive(Q, 10), "a1 a2 a3 b1");
}

#[test]
fn a_served_group_goes_behind_the_waiting_ones_even_with_no_timeout() {
    let mut world = World::with(Q, &[Attribute::VisibilitySecs(0)]);
    world.send(Q, "b1 a1 c1");
    for expected in ["b1", "a1", "c1", "b1", "a1"] {
        assert_eq!(world.receive(Q, 1), expected);
        world.restart();
    }
}

#[test]
fn a_group_is_blocked_until_its_oldest_message_is_visible() {
    let mut world = three_in_flight();
    world.delete(Q, "a1").unwrap();
    assert_eq!((world.receive(Q, 10).as_str(), world.counts(Q), world.queue(Q).receivable()), ("", (1, 2, 0), 0));
    world.state.take_receivable();
    world.delete(Q, "a3").unwrap();
    world.delete(Q, "a2").unwrap();
    assert_eq!(world.state.take_receivable(), [world.id(Q)]);
    assert_eq!(world.receive(Q, 10), "a4");
}

#[test]
fn a_receive_stops_at_the_first_hidden_message() {
    for (label, secs, pause, expected) in [("a1", 0, 0, "a1"), ("a3", 100, 30, "a1 a2"), ("a1", 100, 30, "")] {
        let mut world = three_in_flight();
        world.hide(Q, label, secs).unwrap();
        world.wait(pause * SECOND);
        assert_eq!(world.receive(Q, 10), expected);
    }
}

#[test]
fn a_change_of_delay_reaches_stored_messages() {
    let mut world = World::with(Q, &[]);
    world.send(Q, "a1 b1");
    world.receive(Q, 1);
    world.wait(10 * SECOND);
    world.set(Q, Attribute::DelaySecs(900)).unwrap();
    assert_eq!(world.counts(Q), (0, 1, 1));
    world.set(Q, Attribute::DelaySecs(15)).unwrap();
    world.wait(5 * SECOND - 1);
    assert_eq!(world.receive(Q, 10), "");
    world.wait(1);
    assert_eq!(world.receive(Q, 10), "b1");
}

#[test]
fn a_repeated_attempt_returns_the_same_receipts_and_restarts_their_timeout() {
    let mut world = three_in_flight();
    let first = world.last.clone();
    world.wait(20 * SECOND);
    world.restart();
    assert_eq!(world.try_receive(Q, 3, None, Some("other")).unwrap(), "");
    assert_eq!(world.try_receive(Q, 3, None, Some("attempt")).unwrap(), "a1 a2 a3");
    assert_eq!(world.last, first);
    world.wait(30 * SECOND - 1);
    assert_eq!(world.counts(Q), (1, 3, 0));
}

#[test]
fn an_attempt_is_not_repeated_after_a_delete_a_change_or_five_minutes() {
    let spoilers: [fn(&mut World); 3] = [
        |world| world.delete(Q, "a2").unwrap(),
        |world| world.hide(Q, "a3", 10).unwrap(),
        |world| world.wait(270 * SECOND),
    ];
    for spoil in spoilers {
        let mut world = three_in_flight();
        spoil(&mut world);
        world.wait(30 * SECOND);
        world.try_receive(Q, 3, None, Some("attempt")).unwrap();
        assert_eq!(world.receipt("a1").receive_count, 2);
    }
}
