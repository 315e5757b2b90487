//! Knows secrets by their look. The prefixes are those that each service documents; gitleaks lists many more.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Each pattern's one group is the secret. All are ASCII, which compiles far faster.
const PATTERNS: [(&str, Filter); 7] = [
    (
        r"(?:\b|\\[nrt]) (
            (?:gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt)-|hf_|gsk_|r8_|dop_v1_|shp(?:at|ss|ca)_|lin_api_|whsec_|pypi-AgE|ya29\.|hvs\.)[\w-]{20,}
          | (?:npm_|pplx-|xai-|dapi)[A-Za-z0-9]{32,}
          | [sr]k_(?:live|test)_\w{10,}
          | (?:xox[abeprs]|xapp)-[\w-]{10,}
          | (?:AKIA|ASIA)[A-Z0-9]{16}
          | AIza[\w-]{30,} | GOCSPX-[\w-]{20,} | SG\.[\w-]{16,}\.[\w-]{16,} | AGE-SECRET-KEY-1\w{20,}
          | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
          | \d{8,10}:AA[\w-]{30,}
          | [MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}
          | hooks\.slack\.com/[\w/]{30,} | discord(?:app)?\.com/api/webhooks/[\w/-]{30,}
        )",
        any,
    ),
    (r"(?:\b|\\[nrt]) (sk-[\w-]{20,})", is_mixed),
    (r"://[\w.%+-]*:([!$-.0-;=@-Z^-z~]+)@", any),
    (r"(?i: bearer | authorization[\x22':\x20]+(?:basic|token) )\x20+([\w.~+/=-]{12,})", is_mixed),
    (
        r"(?i: (?:api|access|secret|private|account)[_-]?key | secret | token | passw(?:or)?d ) [\x22'\\]*\x20*[:=]\x20*[\x22'\\]* ([\w+/=-]{16,})",
        is_mixed,
    ),
    // A line of a `.env` file that is gone by now.
    (
        r"(?m: ^ | \\n ) (?:export\x20)? [A-Z_]*(?:PASS|PASSWORD|SECRET|TOKEN|_KEY) = [\x22']? ([!\#%-&(-\[\]-~]{8,})",
        any,
    ),
    // A block whose start or end was cut away is still a key.
    (
        r"( -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?: (?:-{0,4}[^-])* -{5,6}END[A-Z\x20]*----- | (?:[^A-Za-z+/]* [\w+/=\\]{16,})* )
          | (?:[\w+/=]{40,} [^A-Za-z+/]+)+ [\w+/=\\]* [^A-Za-z+/]* -----END[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- )",
        any,
    ),
];

/// Whether a match is a secret.
type Filter = fn(&str) -> bool;

static SHAPES: LazyLock<[(Regex, Filter); 7]> = LazyLock::new(|| {
    PATTERNS.map(|(pattern, filter)| (Regex::new(&format!("(?x-u){pattern}")).expect("the pattern is valid"), filter))
});

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    SHAPES.iter().flat_map(move |(shape, is_secret)| {
        let matches = shape.captures_iter(text.as_bytes()).filter_map(|captures| Some(captures.get(1)?.range()));
        matches.filter(move |range| text.get(range.clone()).is_some_and(is_secret))
    })
}

fn any(_: &str) -> bool {
    true
}

/// Letters with digits, or with many changes of case: unlike a name in code.
pub(super) fn is_mixed(text: &str) -> bool {
    let capitals = text.bytes().filter(u8::is_ascii_uppercase).count();
    let has_digits = text.bytes().filter(u8::is_ascii_digit).count() > 1;
    has_digits && text.contains(char::is_alphabetic) || capitals * 4 > text.len() && text.contains(char::is_lowercase)
}
