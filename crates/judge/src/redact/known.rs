//! Picks the secrets out of variables. Hiding a value such as `true` or `3000` everywhere would blind the judge.

use std::collections::BTreeSet;

const SECRET_ENDINGS: &[&str] =
    &["KEY", "KEYS", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"];
const SECRET_WORDS: &[&str] =
    &["PASS", "PW", "PAT", "PIN", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "SALT", "SK", "WEBHOOK"];
/// A name that ends in one of these holds a setting, even if the setting is about a secret.
const SETTINGS: &[&str] = &[
    "DIR", "ENV", "FILE", "HOST", "LANG", "LEVEL", "LOCALE", "METHOD", "MODE", "MODEL", "NAME", "PATH", "PORT",
    "REGION", "SOCK", "TIMEOUT", "TIMEZONE", "TTL", "TYPE", "TZ", "USER", "USERNAME", "VERSION", "DB", "DATABASE",
];
const COMMON_VALUES: &[&str] = &[
    "default",
    "development",
    "disabled",
    "enabled",
    "example",
    "localhost",
    "ollama",
    "password",
    "postgres",
    "production",
    "secret",
    "testing",
];
/// A shorter secret is hidden only beside its name.
const MIN_SECRET_BYTES: usize = 6;

/// Each secret as it is, and as it stands in JSON.
pub(super) fn secrets(variables: impl IntoIterator<Item = (String, String)>, env_files: &[String]) -> BTreeSet<String> {
    let mut secrets = Vec::new();
    for (name, value) in variables {
        secrets.extend(in_variable(&name, value.trim(), false));
    }
    for (name, value) in env_files.iter().flat_map(|file| assignments(file)) {
        secrets.extend(in_variable(name, value, true));
        if value.contains('\\') {
            let unescaped = value.replace("\\n", "\n").replace("\\\"", "\"").replace("\\$", "$").replace("\\\\", "\\");
            secrets.extend(in_variable(name, &unescaped, true));
        }
    }
    let with_escaped = |secret: String| {
        let json = serde_json::Value::from(secret.as_str()).to_string();
        let escaped = &json[1..json.len() - 1];
        [escaped.replace('/', "\\/"), escaped.to_owned(), secret]
    };
    secrets.into_iter().flat_map(with_escaped).collect()
}

fn in_variable(name: &str, value: &str, is_from_file: bool) -> Vec<String> {
    let uppercase = name.to_ascii_uppercase();
    let words: Vec<&str> = uppercase.split(['_', '-', '.']).collect();
    let is_setting = words.last().is_some_and(|word| SETTINGS.contains(word));
    let is_secret_word =
        |word: &&str| SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let is_named_secret = !is_setting && (words.iter().any(is_secret_word) || uppercase.ends_with("_PWD"));
    let is_switch =
        ["", "0", "1", "true", "false", "yes", "no", "on", "off", "none"].contains(&value.to_lowercase().as_str());

    let mut secrets: Vec<String> =
        url_password(value).filter(|password| stands_out(password)).map(Into::into).into_iter().collect();
    let is_password = words.iter().any(|word| word.starts_with("PASS")) && !is_setting;
    if is_switch || is_path(value) && !is_password {
        return secrets;
    }
    if is_named_secret && !stands_out(value) {
        secrets.extend(["", "\"", "'"].map(|quote| format!("{name}={quote}{value}{quote}")));
    } else if is_named_secret || is_from_file && !is_setting && !is_plain(value) {
        secrets.push(value.to_owned());
        // Output often numbers or indents the lines of a long secret.
        secrets.extend(value.lines().map(str::trim).filter(|line| line.len() >= 16).map(Into::into));
    }
    secrets
}

fn stands_out(value: &str) -> bool {
    value.len() >= MIN_SECRET_BYTES && !COMMON_VALUES.contains(&value)
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split(['/', ' ']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Whether a part of it mixes letters and digits at length, or is longer than words are.
fn has_random_part(value: &str) -> bool {
    value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .any(|part| part.len() >= 24 || part.len() >= 10 && super::shapes::is_mixed(part))
}

/// A base64 secret may start with a slash too.
fn is_path(value: &str) -> bool {
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && !has_random_part(value)
        && !value.contains(['+', '='])
}

/// A word, number or address.
fn is_plain(value: &str) -> bool {
    value.len() < 8
        || value.len() < 16 && value.chars().all(|c| c.is_ascii_lowercase())
        || value.len() < 22
            && value.trim_start_matches("localhost").chars().all(|c| c.is_ascii_digit() || ".:".contains(c))
        || value.contains("://") && !has_random_part(value)
}

/// The names and values of a `.env` file as written, so that a broken line hides no other and `pa$$word` stays
/// whole. Lines that are commented out count too, since old secrets often still work.
fn assignments(file: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), file.trim_start_matches('\u{FEFF}'));
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some((name, value)) = line.split_once('=') {
            let name = name.trim_start_matches(['#', ' ', '\t']).trim_start_matches("export ").trim();
            let to_end = &rest[line.len() - value.trim_start().len()..];
            let bare = || value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
            if name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
                found.push((name, quoted(to_end).unwrap_or_else(bare)));
            }
        }
        rest = after;
    }
    found
}

fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| "\"'`".contains(*c))?;
    let (end, _) = text.match_indices(quote).skip(1).find(|(at, _)| !text[..*at].ends_with('\\'))?;
    Some(&text[1..end])
}
