//! The variables that commands get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use attain_protocol::{Grant, SandboxMode};

use super::Policy;

pub(super) type Variables = BTreeMap<OsString, OsString>;

/// Nobody is there to page, edit or type a password, and a log should show output as it comes.
const UNATTENDED: [(&str, &str); 13] = [
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("EDITOR", "false"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    // Accepts the message that git proposes, so that a merge or a rebase goes on.
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PAGER", "cat"),
    ("PYTHONUNBUFFERED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("TERM", "dumb"),
    // With no input, vim waits for keys on its standard error. This runs after any `-c` commands.
    ("VIMINIT", "autocmd VimEnter * cquit"),
    ("VISUAL", "false"),
];

const GITHUB: [&str; 5] =
    ["GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITHUB_TOKEN", "SSH_AUTH_SOCK"];
/// The same credentials as in the hidden folders.
const CLOUD: [&str; 5] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET", "VAULT_TOKEN"];

/// Anything shorter is a placeholder, such as `ollama`, and may turn up anywhere by chance.
const SHORTEST_KEY: usize = 16;

pub(super) fn unattended<'a>(inherited: impl Iterator<Item = (&'a OsStr, &'a OsStr)>) -> Variables {
    let settable = inherited.filter(|(name, _)| !name.is_empty() && !name.as_encoded_bytes().contains(&b'='));
    let fixed = UNATTENDED.map(|(name, value)| (OsStr::new(name), OsStr::new(value)));
    settable.chain(fixed).map(|(name, value)| (name.into(), value.into())).collect()
}

pub(super) fn for_agent(policy: &Policy) -> Variables {
    let permissions = &policy.permissions;
    let mut withheld: Vec<&str> = policy.withheld.iter().map(String::as_str).collect();
    if permissions.sandbox != SandboxMode::Off {
        withheld.extend(CLOUD);
        withheld.extend(GITHUB);
    }
    unattended(policy.env.iter().filter(|(name, value)| {
        let is_secret = withheld.iter().any(|secret| name == secret) || holds_key(policy, &value.to_string_lossy());
        !is_secret || is_allowed(policy, &name.to_string_lossy())
    }))
}

fn is_allowed(Policy { permissions, .. }: &Policy, name: &str) -> bool {
    permissions.allow_env.iter().any(|allowed| allowed == name)
        || permissions.allow.contains(&Grant::Github) && GITHUB.contains(&name)
}

/// Whether the text holds the value of a withheld variable.
pub(super) fn holds_key(policy: &Policy, text: &str) -> bool {
    let names = policy.withheld.iter().filter(|name| !is_allowed(policy, name));
    text.len() >= SHORTEST_KEY
        && names.filter_map(|name| policy.env.get(name)).any(|key| key.len() >= SHORTEST_KEY && text.contains(key))
}
