//! Receipts and visibility timeouts, on both types of queue.

use queuewright_state::Refusal;

use crate::world::*;

fn holding_one(name: &str) -> World {
    let mut world = World::with(name, &[]);
    world.send(name, "a");
    assert_eq!(world.receive(name, 1), "a");
    world
}

#[test]
fn a_new_timeout_counts_from_the_call_and_lasts_for_one_delivery() {
    for name in ["q", "q.fifo"] {
        let mut world = holding_one(name);
        world.wait(20 * SECOND);
        world.hide(name, "a", 100).unwrap();
        for timeout in [100, 30] {
            world.wait(timeout * SECOND - 1);
            assert_eq!(world.receive(name, 1), "");
            world.skip(1);
            assert_eq!(world.receive(name, 1), "a");
        }
    }
}

#[test]
fn a_timeout_of_zero_delivers_once_in_each_receive() {
    let mut world = World::with("q", &[]);
    world.send("q", "a");
    for _ in 0..2 {
        assert_eq!(world.try_receive("q", 10, Some(0), None).unwrap(), "a");
    }
}

#[test]
fn no_timeout_ends_more_than_twelve_hours_after_the_receive() {
    for name in ["q", "q.fifo"] {
        let mut world = holding_one(name);
        assert_eq!(world.hide(name, "a", 43_200), Err(Refusal::BeyondTotalVisibility));
        world.hide(name, "a", 43_199).unwrap();
        world.wait(11 * HOUR);
        assert_eq!(world.hide(name, "a", 3601), Err(Refusal::BeyondTotalVisibility));
        world.hide(name, "a", 0).unwrap();
        assert_eq!(world.receive(name, 1), "a");
        assert_eq!(world.hide(name, "a", 43_199), Ok(()));
    }
}

#[test]
fn a_standard_queue_honours_lapsed_and_older_receipts() {
    let mut world = holding_one("q");
    let older = world.receipt("a");
    world.wait(30 * SECOND);
    world.hide_by("q", older, 5).unwrap();
    assert_eq!(world.counts("q"), (0, 1, 0));
    world.wait(5 * SECOND);
    assert_eq!(world.receive("q", 1), "a");
    world.hide_by("q", older, 0).unwrap();
    assert_eq!(world.counts("q"), (1, 0, 0));
    world.delete_by("q", older).unwrap();
    assert_eq!(world.counts("q"), (0, 0, 0));
}

#[test]
fn a_fifo_queue_honours_only_the_receipt_in_flight() {
    let mut world = holding_one("q.fifo");
    let older = world.receipt("a");
    world.skip(30 * SECOND);
    for _ in ["lapsed", "replaced"] {
        assert_eq!(world.delete_by("q.fifo", older), Err(Refusal::ReceiptExpired));
        assert_eq!(world.hide_by("q.fifo", older, 5), Err(Refusal::ReceiptExpired));
        world.receive("q.fifo", 1);
    }
    assert_eq!(world.delete("q.fifo", "a"), Ok(()));
}

#[test]
fn a_deleted_message_can_be_deleted_again_but_not_hidden() {
    for name in ["q", "q.fifo"] {
        let mut world = holding_one(name);
        world.delete(name, "a").unwrap();
        assert_eq!(world.delete(name, "a"), Ok(()));
        assert_eq!(world.hide(name, "a", 5), Err(Refusal::MessageGone));
    }
}
