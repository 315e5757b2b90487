//! Decides whether and when a failed request is tried again. Time comes in as an argument.

use std::time::Duration;

use attain_protocol::{Wait, WaitKind, quantity};
use jiff::Timestamp;
use tokio::time::Instant;

use crate::failure::{Failure, Fault};
use crate::{ModelError, Patience};

pub(crate) const PATIENCE: Duration = Duration::from_mins(10);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A weekly allowance resets within this.
pub const LONGEST_RESET: Duration = Duration::from_hours(8 * 24);
/// A daily limit may end only to reveal a weekly one. More than that is a limit that does not reset.
const MAX_RESETS: u32 = 3;
/// So many pauses as short as the provider likes; later ones back off, whatever it asks.
const TRUSTED_PAUSES: u32 = 8;

pub(crate) struct Retries {
    patience: Patience,
    failing_since: Option<Instant>,
    failures: u32,
    breakages: u32,
    resets: u32,
}

impl Retries {
    pub(crate) fn new(patience: Patience) -> Self {
        Self { patience, failing_since: None, failures: 0, breakages: 0, resets: 0 }
    }

    pub(crate) fn after(&mut self, failure: Failure, now: Instant) -> Result<Wait, ModelError> {
        let give_up = |why: &str| Err(ModelError::Failed(format!("{} {why}", failure.message)));
        let wait =
            |kind, pause: Duration| Ok(Wait { kind, seconds: pause.as_secs_f64(), cause: failure.message.clone() });
        match failure.fault {
            Fault::UsageLimit => {
                let pause = failure.pause.unwrap_or_default().max(FIRST_PAUSE);
                *self = Self { resets: self.resets + 1, ..Self::new(self.patience) };
                if pause > LONGEST_RESET || self.resets > MAX_RESETS {
                    return give_up(&format!("Try again in {}.", quantity::show_seconds(pause.as_secs().max(1))));
                }
                return wait(WaitKind::UsageLimit, pause);
            }
            Fault::Broken | Fault::Cut => self.breakages += 1,
            Fault::Busy => {}
            Fault::Rejected | Fault::Overflow | Fault::Unreachable | Fault::Unauthorized | Fault::Final => {
                return Err(failure.into());
            }
        }
        if self.patience == Patience::ThreeTries && self.breakages >= 3 {
            return give_up("It failed three times; try again later.");
        }
        // Sessions that failed together should not come back together.
        let backoff =
            (FIRST_PAUSE * (1 << self.failures.min(8))).min(LONGEST_PAUSE).mul_f64(1.0 - fastrand::f64() / 4.0);
        let pause = match failure.pause {
            Some(asked) if self.failures < TRUSTED_PAUSES => asked,
            asked => backoff.max(asked.unwrap_or_default()),
        };
        self.failures += 1;
        if (now - *self.failing_since.get_or_insert(now)).saturating_add(pause) > PATIENCE {
            return give_up("That does not pass within ten minutes; try again later.");
        }
        wait(WaitKind::Retry, pause)
    }
}

/// Also watches the wall clock, since the timer stands still while a laptop sleeps.
pub async fn sleep(seconds: f64) {
    let (start, end) = (Timestamp::now(), Instant::now() + Duration::from_secs_f64(seconds));
    while Instant::now() < end && Timestamp::now().duration_since(start).as_secs_f64() < seconds {
        tokio::time::sleep_until(end.min(Instant::now() + Duration::from_mins(1))).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pauses that are taken before giving up, if the failure keeps coming.
    fn pauses(patience: Patience, fault: Fault, asked: Option<u64>) -> Vec<f64> {
        let failure = Failure { pause: asked.map(Duration::from_secs), ..Failure::new(fault, "Down.".into()) };
        let (mut retries, mut now) = (Retries::new(patience), Instant::now());
        let next = || {
            let wait = retries.after(failure.clone(), now).ok()?;
            now += Duration::from_secs_f64(wait.seconds);
            Some(wait.seconds)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn a_broken_server_is_retried_for_ten_minutes_with_growing_pauses() {
        let pauses = pauses(Patience::Full, Fault::Broken, None);
        assert!((592.0..=600.0).contains(&pauses.iter().sum()));
        assert!(pauses[0] <= 0.5 && pauses[4..].iter().all(|pause| (6.0..=8.0).contains(pause)));
    }

    #[test]
    fn three_tries_apply_to_a_broken_server_and_not_to_a_busy_one() {
        assert_eq!(pauses(Patience::ThreeTries, Fault::Cut, None).len(), 2);
        assert_eq!(pauses(Patience::ThreeTries, Fault::Busy, Some(100)), [100.0; 6]);
    }

    #[test]
    fn a_server_that_always_says_now_causes_no_storm() {
        assert!(pauses(Patience::Full, Fault::Busy, Some(0)).len() < 120);
    }

    #[test]
    fn a_usage_limit_is_waited_out_unless_it_never_resets() {
        assert_eq!(pauses(Patience::Full, Fault::UsageLimit, Some(18_000)), [18_000.0; 3]);
        assert!(pauses(Patience::Full, Fault::UsageLimit, Some(30 * 86_400)).is_empty());
    }
}
