//! Prices and context windows, from the config or the embedded snapshot.

use attain_protocol::{Rates, Usage};
use jiff::Timestamp;
use serde::Deserialize;

/// A model a line: provider, id patterns and facts. Only the line that matches is parsed.
const SNAPSHOT: &str = include_str!("../data/prices.tsv");
const PER_MILLION: f64 = 1e-6;
const DAY: i64 = 24 * 3600;
/// A price that begins this soon may be the one that a request is billed at.
const LONGEST_REQUEST_S: i64 = 3600;

#[derive(Deserialize)]
pub(crate) struct Listing {
    pub context: Option<u64>,
    pub price: Pricing,
}

pub(crate) fn look_up(provider: &str, model: &str) -> Option<Listing> {
    let model = model.to_ascii_lowercase();
    let lines = SNAPSHOT.lines().filter_map(|line| line.strip_prefix(provider)?.strip_prefix('\t')?.split_once('\t'));
    let mut found = lines.filter(|(patterns, _)| patterns.split('|').any(|pattern| matches(pattern, &model)));
    serde_json::from_str(found.next()?.1).ok()
}

/// `#` stands for a digit, and `*` at either end for any text.
fn matches(pattern: &str, model: &str) -> bool {
    let (core, model) = (pattern.trim_matches('*').as_bytes(), model.as_bytes());
    let Some(spare) = model.len().checked_sub(core.len()) else { return false };
    let first = if pattern.ends_with('*') { 0 } else { spare };
    let last = if pattern.starts_with('*') { spare } else { 0 };
    (first..=last).any(|at| core.iter().zip(&model[at..]).all(|(p, m)| p == m || (*p == b'#' && m.is_ascii_digit())))
}

/// The last period that is in force applies, or else the first.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Pricing(Vec<Period>);

#[derive(Clone, Debug, Deserialize)]
struct Period {
    /// Unix seconds.
    from: Option<i64>,
    /// Seconds of the UTC day. The end may lie before the start.
    daily: Option<(i64, i64)>,
    tiers: Vec<Tier>,
}

/// Dollars per million tokens, for all tokens of a request whose prompt is longer than `above`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
struct Tier {
    #[serde(default)]
    above: u64,
    input: f64,
    output: f64,
    read: Option<f64>,
    write: Option<f64>,
}

pub(crate) struct Bill {
    pub cost: f64,
    /// By cache reads, against the full price.
    pub saved: f64,
}

impl Pricing {
    pub(crate) fn free() -> Self {
        Self::flat(Tier::default())
    }

    fn flat(tier: Tier) -> Self {
        Self(vec![Period { from: None, daily: None, tiers: vec![tier] }])
    }

    /// The highest rates that could apply to a prompt of at most this size.
    pub(crate) fn ceiling(&self, prompt: u64, now: Timestamp) -> Rates {
        let moments = [now.as_second(), now.as_second() + LONGEST_REQUEST_S];
        let tiers = moments.into_iter().flat_map(|second| self.tiers(prompt, second));
        tiers.fold(Rates { prompt: 0.0, output: 0.0 }, |highest, tier| Rates {
            prompt: highest.prompt.max(tier.input.max(tier.write.unwrap_or_default()) * PER_MILLION),
            output: highest.output.max(tier.output * PER_MILLION),
        })
    }

    pub(crate) fn bill(&self, usage: &Usage, at: Timestamp) -> Bill {
        let tier = self.tiers(usage.prompt, at.as_second()).last().unwrap_or_default();
        let [read, written] = [usage.cache_read, usage.cache_write].map(|tokens| tokens.unwrap_or_default() as f64);
        let [read_rate, write_rate] = [tier.read, tier.write].map(|rate| rate.unwrap_or(tier.input));
        let fresh = (usage.prompt as f64 - read - written).max(0.0);
        let cost = fresh * tier.input + read * read_rate + written * write_rate + usage.output as f64 * tier.output;
        Bill { cost: cost * PER_MILLION, saved: read * (tier.input - read_rate).max(0.0) * PER_MILLION }
    }

    /// The tiers that a prompt of this size reaches, lowest first.
    fn tiers(&self, prompt: u64, second: i64) -> impl Iterator<Item = Tier> {
        let period = self.0.iter().rfind(|period| period.is_in_force(second)).or(self.0.first());
        let tiers = period.into_iter().flat_map(|period| period.tiers.iter().copied());
        tiers.filter(move |tier| tier.above == 0 || prompt > tier.above)
    }
}

impl Period {
    fn is_in_force(&self, second: i64) -> bool {
        let within = |(start, end): (i64, i64)| (second - start).rem_euclid(DAY) < (end - start).rem_euclid(DAY);
        self.from.is_none_or(|from| second >= from) && self.daily.is_none_or(within)
    }
}

impl From<attain_config::Price> for Pricing {
    fn from(price: attain_config::Price) -> Self {
        let attain_config::Price { input, output, cache_read: read, cache_write: write } = price;
        Self::flat(Tier { above: 0, input, output, read, write })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pricing(json: &str) -> Pricing {
        serde_json::from_str(json).unwrap()
    }

    fn million_in(pricing: &Pricing, at: &str) -> f64 {
        pricing.bill(&Usage { prompt: 1_000_000, ..Usage::default() }, at.parse().unwrap()).cost
    }

    #[test]
    fn every_line_of_the_snapshot_parses() {
        for line in SNAPSHOT.lines() {
            let listing: Listing = serde_json::from_str(line.rsplit('\t').next().unwrap()).unwrap();
            assert!(listing.price.0.iter().all(|period| period.tiers[0].above == 0), "{line}");
        }
    }

    #[test]
    fn a_dated_id_is_found_and_a_near_miss_is_not() {
        assert!(look_up("anthropic", "Claude-Sonnet-5-6-20261221").is_some());
        assert!(look_up("openai", "claude-sonnet-5-6").is_none());
        assert!(matches("*b#*", "ab1c") && matches("*c", "abc") && matches("a*", "abc"));
        assert!(!matches("a-##", "a-1x") && !matches("ab", "abc") && !matches("*b", "abc") && !matches("abcd*", "abc"));
    }

    #[test]
    fn a_long_prompt_pays_the_higher_tier_on_every_token() {
        let tiers = r#"[{"tiers": [{"input": 1, "output": 5, "read": 0.1, "write": 1.25},
            {"above": 100000, "input": 2, "output": 10, "read": 0.2, "write": 2.5}]}]"#;
        let (pricing, now) = (pricing(tiers), Timestamp::UNIX_EPOCH);
        let usage = Usage { prompt: 1_000_000, cache_read: Some(500_000), cache_write: Some(400_000), output: 100_000 };
        let bill = pricing.bill(&usage, now);
        assert!((bill.cost - 2.3).abs() < 1e-9 && (bill.saved - 0.9).abs() < 1e-9);
        assert_eq!(pricing.ceiling(100_000, now).prompt, 1.25 * PER_MILLION);
        assert_eq!(pricing.ceiling(100_001, now).prompt, 2.5 * PER_MILLION);
    }

    #[test]
    fn prices_follow_the_date_and_the_time_of_day() {
        let pricing = pricing(
            r#"[{"tiers": [{"input": 1, "output": 1}]}, {"from": 1798761600, "tiers": [{"input": 2, "output": 2}]},
            {"daily": [82800, 3600], "tiers": [{"input": 4, "output": 4}]}]"#,
        );
        let moments = ["2026-12-31T12:00Z", "2027-01-01T12:00Z", "2027-01-01T23:00Z", "2027-01-02T00:59Z"];
        assert_eq!(moments.map(|at| million_in(&pricing, at)), [1.0, 2.0, 4.0, 4.0]);
        assert_eq!(pricing.ceiling(1, "2027-01-01T22:59Z".parse().unwrap()).output, 4.0 * PER_MILLION);
    }
}
