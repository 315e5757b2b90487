//! Reads amounts as people type them, and writes them as people read them.

use std::num::IntErrorKind;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

/// Far above any real budget, and far below where sums overflow.
const MAX_TOKENS: f64 = 1e15;
const MAX_SECONDS: i64 = 10 * 366 * 24 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnLimit {
    None,
    #[serde(untagged)]
    At(u32),
}

// The derive does not know untagged variants.
impl PartialSchema for TurnLimit {
    fn schema() -> RefOr<Schema> {
        let none = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["none"]));
        OneOfBuilder::new().item(none).item(u32::schema()).into()
    }
}

impl ToSchema for TurnLimit {}

impl FromStr for TurnLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "none" => Ok(Self::None),
            _ => count(text).map(Self::At).map_err(|problem| format!("{problem}, or `none` for no limit")),
        }
    }
}

pub fn count(text: &str) -> Result<u32, String> {
    match text.trim().parse::<u32>() {
        Ok(count @ 1..) => Ok(count),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(format!("give at most {}", u32::MAX)),
        _ => Err("give a whole number above zero".into()),
    }
}

pub fn tokens(text: &str) -> Result<u64, String> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let scaled = [('k', 1e3), ('m', 1e6), ('b', 1e9)].into_iter();
    let (digits, scale) =
        scaled.filter_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale))).next().unwrap_or((&text, 1.0));
    // "100.000" is a hundred thousand to many, so a fraction needs a unit.
    let amount = digits.parse::<f64>().ok().filter(|_| scale > 1.0 || !digits.contains('.'));
    let amount = amount.map(|n| (n * scale).round()).filter(|n| (1.0..=MAX_TOKENS).contains(n));
    amount.map(|n| n as u64).ok_or_else(|| "give a number of tokens above zero, such as 50000, 100k or 2M".into())
}

pub fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok().filter(|n| n.is_finite() && *n > 0.0);
    amount.ok_or_else(|| "give dollars above zero, such as 5 or 0.50".into())
}

pub fn seconds(text: &str) -> Result<u64, String> {
    let span = text.trim().parse::<Span>().ok();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let seconds = duration.map(|duration| duration.as_secs()).filter(|s| (1..=MAX_SECONDS).contains(s));
    seconds.map(|s| s as u64).ok_or_else(|| "give a time above zero with its unit, such as 45s, 90m or 1h30m".into())
}

pub fn show_tokens(tokens: u64) -> String {
    let (amount, unit) = match tokens {
        ..1_000 => return tokens.to_string(),
        1_000..999_950 => (tokens as f64 / 1e3, "k"),
        _ => (tokens as f64 / 1e6, "M"),
    };
    format!("{}{unit}", format!("{amount:.1}").trim_end_matches(".0"))
}

pub fn show_dollars(dollars: f64) -> String {
    if dollars > 0.0 && dollars < 0.01 { format!("${dollars:.4}") } else { format!("${dollars:.2}") }
}

/// Whole seconds, and 0 if `to` is the earlier.
pub fn seconds_between(from: Timestamp, to: Timestamp) -> u64 {
    to.duration_since(from).as_secs().max(0) as u64
}

/// The two largest units: `45s`, `1m 35s`, `2h`.
pub fn show_seconds(seconds: u64) -> String {
    let (large, small) = match seconds {
        ..60 => return format!("{seconds}s"),
        60..3_600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3_600..86_400 => ((seconds / 3_600, 'h'), (seconds / 60 % 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds / 3_600 % 24, 'h')),
    };
    match small.0 {
        0 => format!("{}{}", large.0, large.1),
        _ => format!("{}{} {}{}", large.0, large.1, small.0, small.1),
    }
}

/// `1 turn`, `3 turns`.
pub fn show_count(count: impl Into<u64>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_type_them() {
        assert_eq!(["100k", "2M", "1.5m", "50_000"].map(tokens), [100_000, 2_000_000, 1_500_000, 50_000].map(Ok));
        assert_eq!(["$5", "0.50"].map(dollars), [5.0, 0.5].map(Ok));
        assert_eq!(["90m", "1h30m", "1h 30m", "2 hours", "1d"].map(seconds), [5400, 5400, 5400, 7200, 86400].map(Ok));
        assert_eq!(["none", "3"].map(TurnLimit::from_str), [TurnLimit::None, TurnLimit::At(3)].map(Ok));
    }

    #[test]
    fn zero_negative_and_ambiguous_amounts_are_refused() {
        for text in ["0", "-1", "", "nan", "inf", "five", "1,5"] {
            assert!(tokens(text).is_err() && dollars(text).is_err() && count(text).is_err(), "{text}");
        }
        assert!(tokens("100.000").is_err());
        for text in ["90", "0s", "-5m", "1 month"] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }

    #[test]
    fn amounts_are_shown_briefly() {
        assert_eq!([999, 48_210, 100_000, 999_999].map(show_tokens), ["999", "48.2k", "100k", "1M"]);
        assert_eq!([45, 95, 7_200, 90_000].map(show_seconds), ["45s", "1m 35s", "2h", "1d 1h"]);
        assert_eq!([0.0, 0.004, 5.0].map(show_dollars), ["$0.00", "$0.0040", "$5.00"]);
    }
}
