//! The leader proposes a tick when a deadline is due, and otherwise writes nothing.

use std::sync::atomic::Ordering;
use std::time::Duration;

use queuewright_state::{Command, Millis, State};

use crate::Node;
use crate::clock::LOG_EVERY_MILLIS;

/// Deadlines that follow each other closely share a tick.
const MIN_GAP_MILLIS: Millis = 5;
const RETRY_AFTER: Duration = Duration::from_millis(100);

pub(crate) fn next_tick(state: &State) -> Option<Millis> {
    state.next_tick().map(|due| match due <= state.now() {
        true => due,
        false => due.clamp(state.now() + MIN_GAP_MILLIS, state.now() + LOG_EVERY_MILLIS),
    })
}

pub(crate) async fn run(node: Node) {
    let core = &node.core;
    let mut leaders = node.leader.subscribe();
    loop {
        let leading = leaders.borrow_and_update().as_ref().is_some_and(|leader| leader.id == core.id);
        let due = {
            let applied = core.applied.lock();
            let due = next_tick(&applied.queues).filter(|_| leading);
            core.tick_expected_at.store(if leading { due.unwrap_or(Millis::MAX) } else { 0 }, Ordering::Relaxed);
            due
        };
        match due.map_or(Duration::MAX, |due| core.clock.until(due)) {
            Duration::ZERO if node.submit(Command::Tick, Vec::new()).await.is_err() => {
                tokio::time::sleep(RETRY_AFTER).await
            }
            Duration::ZERO => {}
            pause => tokio::select! {
                () = tokio::time::sleep(pause) => {}
                () = core.earlier_tick.notified() => {}
                _ = leaders.changed() => {}
            },
        }
    }
}
