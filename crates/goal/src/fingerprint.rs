//! Tells a repeat from something new.

use std::hash::Hasher;
use std::sync::LazyLock;

use attain_protocol::{ToolCall, ToolResult, ToolStatus};
use fnv::FnvHasher;
use regex::bytes::Regex;

/// Dates, times, durations, and the numbers of jobs, threads, processes and temporary files. The one after a colon is `file:line:column`, which is kept.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        :\d+:\d+
      | \(\d+\)\x20panicked | 0x[0-9a-f]{9,} | /tmp/\.?tmp\w+ | pytest-\d+ | \b(?:[Jj]ob|pid|PID)[\x20:=]+\d+
      | \b(?: \d{4}[-/]\d\d[-/]\d\d (?:[T_]\d\d[:-]\d\d[:-]\d\d (?:[.,]\d+)? (?:Z|[+-]\d\d:?\d\d)?)?
            | \d\d?/\d\d?/\d{4}
            | (?:\d\d?:\d\d:\d\d | \d\d?:\d\d) (?:[.,]\d+)? (?:\x20?[AP]M | Z | elapsed)?
            | (?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\x20+)?
              (?:\d\d?[\x20/])? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) [\x20/]+ \d+ (?::\d\d:\d\d:\d\d)?
            | (?:\d+(?:[.,]\d+)? \x20? (?:(?:[num]|\xC2\xB5|\xCE\xBC)?s | m | h | (?:milli)?sec(?:ond)?s? | min(?:ute)?s? | hours?))+
            | (?:duration|elapsed|[Tt]ime)(?:_m?s)? [\x22:=\x20]+ \d+\.\d+ (?:\x20?(?:m?s|sec(?:ond)?s?))?
            | 1[6-9]\d{8} (?:\d{3} | \.\d+)?
        )\b";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A hash of the call and its result, which is the same whenever it ran and however long it took.
pub fn of(call: &ToolCall, result: &ToolResult) -> u64 {
    let mut hasher = FnvHasher::default();
    add(&mut hasher, &call.name);
    add(&mut hasher, &call.arguments);
    match result.log.as_deref().and_then(|log| log.to_str()).filter(|log| !log.is_empty()) {
        Some(log) => result.text.split(log).for_each(|piece| add(&mut hasher, piece)),
        None => add(&mut hasher, &result.text),
    }
    hasher.write(&result.exit.unwrap_or(-1).to_le_bytes());
    hasher.write_u8((result.status == ToolStatus::Ok).into());
    hasher.write(result.image.as_ref().map_or(&[], |image| image.base64.as_bytes()));
    hasher.finish()
}

/// The same for a reply.
pub(crate) fn of_text(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    add(&mut hasher, text);
    hasher.finish()
}

/// The order of the lines does not count, since tests that run in parallel finish in any.
fn add(hasher: &mut FnvHasher, text: &str) {
    hasher.write_u64(text.lines().map(of_line).fold(0, u64::wrapping_add));
}

fn of_line(text: &str) -> u64 {
    let (text, mut kept_from, mut hasher) = (text.as_bytes(), 0, FnvHasher::default());
    for clock in CLOCK.find_iter(text).filter(|found| found.as_bytes()[0] != b':') {
        // Columns are padded to the width of the time.
        hasher.write(text[kept_from..clock.start()].trim_ascii());
        kept_from = clock.end();
    }
    hasher.write(text[kept_from..].trim_ascii());
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::noise;

    #[test]
    fn times_dates_and_durations_are_ignored() {
        for (a, b) in [
            ("3 passed in 0.12s", "3 passed in 11.50s"),
            ("finished in 59s.", "finished in 1m 02s."),
            ("real\t0m0.003s", "real\t1m2.110s"),
            ("ok (5 ms)", "ok (812µs)"),
            ("took 1 second", "took 2.5 seconds"),
            ("2027-01-02T12:00:01.123Z up", "2027-01-03T01:10:09.9+01:00 up"),
            ("2027-01-02 12:00:01,123 INFO", "2027-02-03 09:10:11,004 INFO"),
            ("Sat Jan  2 12:47:47 UTC 2027", "Sun Jan 10 01:02:03 UTC 2027"),
            ("Date: Sat, 02 Jan 2027 12:47:47 GMT", "Date: Sun, 03 Jan 2027 00:00:01 GMT"),
            ("[02/Jan/2027:12:47:47 +0000]", "[03/Jan/2027:01:07:40 +0000]"),
            ("Time: 00:00.012, 4 tests", "Time: 00:01.500, 4 tests"),
            ("# duration_ms 41.7", "# duration_ms 52.01"),
            ("thread 'f' (14228) panicked at", "thread 'f' (9) panicked at"),
            ("<A at 0x7f3a9c0b1d90> in /tmp/tmpab_3x", "<A at 0x7f11e20c4f10> in /tmp/tmpzz91k"),
            ("Started job 1.", "Started job 2."),
            ("a ... ok\nb ... FAILED", "b ... FAILED\na ... ok"),
            ("at 1798894067", "at 1798894099"),
            ("PASS [   9.1s] a", "PASS [  10.1s] a"),
        ] {
            assert_eq!(of_text(a), of_text(b), "{a} / {b}");
        }
    }

    #[test]
    fn counts_places_and_versions_are_news() {
        for (a, b) in [
            ("3 passed in 0.1s", "4 passed in 0.1s"),
            ("3 skipped", "4 skipped"),
            ("2 manual steps", "1 manual steps"),
            ("main.rs:10:15: error", "main.rs:11:15: error"),
            ("version 1.2.3", "version 1.2.4"),
            ("loss 0.31", "loss 0.29"),
            ("commit 12ab3s", "commit 12ab4s"),
        ] {
            assert_ne!(of_text(a), of_text(b), "{a} / {b}");
        }
    }

    #[test]
    fn a_call_is_known_by_its_arguments_output_and_exit_alone() {
        let run = |id: &str, command: &str, exit| {
            let call = ToolCall { id: id.into(), name: "shell".into(), arguments: command.into() };
            let (text, log) = (format!("cut; see /logs/{id}.txt"), Some(format!("/logs/{id}.txt").into()));
            let took_ms = id.len() as u64;
            of(&call, &ToolResult { call: id.into(), text, exit: Some(exit), took_ms, log, ..Default::default() })
        };
        assert_eq!(run("a", "make", 0), run("bb", "make", 0));
        assert_ne!(run("a", "make", 0), run("a", "make", 1));
        assert_ne!(run("a", "make", 0), run("a", "make all", 0));
    }

    #[test]
    fn a_further_word_is_always_news() {
        for text in noise(&["1", "20", ":", ".", "s", " ", "µ", "Jan", "-", "T", "\n"], 2_000) {
            assert_ne!(of_text(&text), of_text(&format!("{text} word")), "{text}");
        }
    }
}
