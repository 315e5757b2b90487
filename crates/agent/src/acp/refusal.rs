//! What an agent's error means.

use std::time::Duration;

use attain_protocol::Timestamp;
use attain_protocol::text::one_line;
use serde_json::{Value, json};

const AUTH_REQUIRED: i64 = -32000;
const QUOTA_EXCEEDED: i64 = -32003;
const UNKNOWN_RESET: Duration = Duration::from_mins(15);

/// How adapters with no error code for it speak of a subscription's limit.
const LIMIT_WORDS: [&str; 6] =
    ["usage limit", "usage_limit", "usagelimit", "hit your limit", "hour limit reached", "weekly limit"];

/// An error that the agent answered with.
#[derive(Debug)]
pub(super) struct Refusal(pub(super) Value);

impl Refusal {
    pub(super) fn saying(message: &str) -> Self {
        Self(json!({"message": message}))
    }

    /// Adapters often say no more than "Internal error", and put the cause in the data.
    pub(super) fn text(&self) -> String {
        let data = &self.0["data"];
        let message = self.0["message"].as_str().unwrap_or("It gave no reason.");
        let detail = [data, &data["message"], &data["details"]].into_iter().find_map(Value::as_str);
        match detail.filter(|detail| !message.contains(detail)) {
            Some(detail) => one_line(&format!("{message}: {detail}"), 600),
            None => one_line(message, 600),
        }
    }

    pub(super) fn wants_login(&self) -> bool {
        self.0["code"] == AUTH_REQUIRED
    }

    /// How long to wait, if this is a usage limit.
    pub(super) fn usage_limit(&self, now: Timestamp) -> Option<Duration> {
        let all = self.0.to_string().to_lowercase();
        if self.0["code"] != QUOTA_EXCEEDED && !LIMIT_WORDS.iter().any(|words| all.contains(words)) {
            return None;
        }
        let data = &self.0["data"];
        let in_message = || self.text().rsplit_once('|')?.1.parse().ok();
        let in_seconds = || Timestamp::from_second(data["rateLimit"]["resetsAt"].as_i64().or_else(in_message)?).ok();
        let reset = data["resetsAt"].as_str().and_then(|time| time.parse().ok()).or_else(in_seconds);
        // A reset in the past says nothing, and trusting it would cause a storm of retries.
        Some(reset.and_then(|reset: Timestamp| reset.duration_since(now).try_into().ok()).unwrap_or(UNKNOWN_RESET))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usage_limit_lasts_until_its_reset_or_else_a_quarter_of_an_hour() {
        let now = Timestamp::from_second(1_000).unwrap();
        for (error, seconds) in [
            (json!({"code": -32003, "data": {"resetsAt": "1970-01-01T01:00:00Z"}}), Some(2_600)),
            (json!({"code": -32003, "data": {"rateLimit": {"resetsAt": 1_060}}}), Some(60)),
            (json!({"code": -32603, "message": "Claude AI usage limit reached|1500"}), Some(500)),
            (json!({"code": -32603, "data": {"codex_error_info": "usage_limit_exceeded"}}), Some(900)),
            (json!({"code": -32003, "data": {"resetsAt": "1970-01-01T00:00:01Z"}}), Some(900)),
            (json!({"code": -32603, "message": "Context limit reached"}), None),
            (json!("nonsense"), None),
        ] {
            assert_eq!(Refusal(error.clone()).usage_limit(now), seconds.map(Duration::from_secs), "{error}");
        }
    }
}
