//! Tenants of a standard queue.

use queuewright_state::Attribute;

use crate::world::*;

fn send(world: &mut World, tenant: &str, count: usize) {
    world.send_batch("q", tenant, vec![in_group(tenant, None); count]).unwrap();
}

fn with_in_flight(count: u32) -> World {
    let mut world = World::with("q", &[Attribute::VisibilitySecs(10)]);
    send(&mut world, "loud", 100);
    world.receive("q", count);
    world
}

#[test]
fn a_tenant_turns_noisy_at_thirty_in_flight_and_is_still_served() {
    for (in_flight, expected) in [(28, "loud loud quiet loose"), (30, "quiet loose loud loud")] {
        let mut world = with_in_flight(in_flight);
        send(&mut world, "quiet", 1);
        world.send("q", "loose");
        world.restart();
        assert_eq!(world.receive("q", 4), expected);
    }
}

#[test]
fn thirty_in_flight_are_not_noisy_among_many_more() {
    let mut world = World::with("q", &[]);
    world.send_batch("q", "loose", vec![PLAIN; 400]).unwrap();
    send(&mut world, "busy", 31);
    send(&mut world, "quiet", 1);
    world.receive("q", 430);
    assert_eq!(world.receive("q", 2), "busy quiet");
}

#[test]
fn a_tenant_that_takes_most_of_the_processing_time_turns_noisy() {
    let mut world = with_in_flight(4);
    send(&mut world, "quiet", 1);
    world.wait(10 * SECOND);
    assert_eq!(world.receive("q", 2), "quiet loud");
}

#[test]
fn among_noisy_tenants_the_one_with_fewest_in_flight_goes_first() {
    let mut world = with_in_flight(33);
    send(&mut world, "less", 100);
    world.receive("q", 30);
    assert_eq!(world.receive("q", 5), "less less less loud less");
}

#[test]
fn a_tenant_is_quiet_again_after_five_idle_minutes() {
    for (pause, expected) in [(309, "quiet"), (310, "loud")] {
        let mut world = with_in_flight(30);
        send(&mut world, "quiet", 1);
        world.wait(pause * SECOND);
        assert_eq!(world.receive("q", 1), expected);
    }
}

#[test]
fn a_tenant_is_quiet_again_once_its_backlog_is_gone() {
    let mut world = with_in_flight(100);
    world.set("q", Attribute::RetentionSecs(60)).unwrap();
    world.wait(60 * SECOND);
    send(&mut world, "loud", 1);
    send(&mut world, "quiet", 1);
    assert_eq!(world.receive("q", 2), "loud quiet");
}
