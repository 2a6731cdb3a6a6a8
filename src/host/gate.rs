//! Taking turns.

use super::{Clock, Lock, Shared};
use crate::{Error, Result};

/// Lets one task at a time do a rare job, such as a handshake, and shares its failure with those who waited.
///
/// Waiters poll, and the holder has only a lease, because a Worker can end a request without dropping its futures.
#[derive(Default)]
pub(crate) struct Gate(Shared<Lock<GateState>>);

#[derive(Default)]
struct GateState {
    held_until: u64,
    turn: u32,
    failure: Option<Error>,
}

pub(crate) struct Turn(Shared<Lock<GateState>>, u32);

impl Gate {
    /// Waits for a turn, or fails as the holder that it waited for did.
    pub async fn enter(&self, clock: &Clock, lease_ms: u64) -> Result<Turn> {
        let mut waited_ms = 0;
        loop {
            let now = clock.wall_now();
            let entered = self.0.with(|state| {
                if let Some(failure) = state.failure.as_ref().filter(|_| waited_ms > 0) {
                    return Some(Err(failure.clone()));
                }
                (state.held_until <= now).then(|| {
                    let turn = state.turn.wrapping_add(1);
                    *state = GateState { held_until: now.saturating_add(lease_ms), turn, failure: None };
                    Ok(Turn(self.0.clone(), turn))
                })
            });
            if let Some(entered) = entered {
                return entered;
            }
            let pause_ms = (waited_ms / 4 + 1).min(100);
            waited_ms += pause_ms;
            clock.sleep(pause_ms).await;
        }
    }
}

impl Turn {
    /// Renews the lease for as long as it is polled. It never completes.
    pub async fn keep(&self, clock: &Clock, lease_ms: u64) {
        loop {
            clock.sleep(lease_ms / 4).await;
            let until = clock.wall_now() + lease_ms;
            self.0.with(|state| state.held_until = if state.turn == self.1 { until } else { state.held_until });
        }
    }

    /// Ends the turn with an error for those who are waiting, and gives it back.
    pub fn fail(self, error: Error) -> Error {
        self.0.with(|state| state.failure = Some(error.clone()));
        error
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.with(|state| {
            if state.turn == self.1 {
                state.held_until = 0;
            }
        });
    }
}
