//! Taking turns.

use super::{BoxFuture, Clock, Lock, Work, boxed, unless};
use crate::{Error, Result};

/// Lets one task at a time do a rare job, such as a handshake, and shares its failure with those who waited.
///
/// Waiters poll, and the holder has only a lease, because a Worker can end a request without dropping its futures.
#[derive(Default)]
pub(crate) struct Gate(Lock<GateState>);

#[derive(Default)]
struct GateState {
    held_until: u64,
    turn: u32,
    failure: Option<Error>,
}

struct Turn<'a>(&'a Gate, u32);

impl Gate {
    /// Does `job` when its turn comes, or fails as the job that it waited for did.
    pub fn run<'a>(&'a self, clock: &'a Clock, lease_ms: u64, job: Work<'a>) -> Work<'a> {
        boxed(async move {
            let mut waited_ms = 0;
            let turn = loop {
                if let Some(turn) = self.take_turn(clock.wall_now(), lease_ms, waited_ms > 0)? {
                    break turn;
                }
                let pause_ms = (waited_ms / 4 + 1).min(100);
                waited_ms += pause_ms;
                clock.sleep(pause_ms).await;
            };
            let outcome = unless(turn.renew(clock, lease_ms), job).await.ok_or_else(Error::closed)?;
            outcome.inspect_err(|error| self.0.with(|state| state.failure = Some(error.clone())))
        })
    }

    fn take_turn(&self, now: u64, lease_ms: u64, has_waited: bool) -> Result<Option<Turn<'_>>> {
        self.0.with(|state| match &state.failure {
            Some(failure) if has_waited => Err(failure.clone()),
            _ if state.held_until > now => Ok(None),
            _ => {
                *state = GateState { held_until: now + lease_ms, turn: state.turn.wrapping_add(1), failure: None };
                Ok(Some(Turn(self, state.turn)))
            }
        })
    }
}

impl Turn<'_> {
    fn hold_until(&self, time: u64) {
        self.0.0.with(|state| {
            if state.turn == self.1 {
                state.held_until = time;
            }
        });
    }

    /// It never completes.
    fn renew<'a>(&'a self, clock: &'a Clock, lease_ms: u64) -> BoxFuture<'a, ()> {
        boxed(async move {
            loop {
                clock.sleep(lease_ms / 4).await;
                self.hold_until(clock.wall_now() + lease_ms);
            }
        })
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.hold_until(0);
    }
}
