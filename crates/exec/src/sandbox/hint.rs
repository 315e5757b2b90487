//! Names the setting that would allow what the sandbox refused.

use std::path::{Path, PathBuf};

use attain_protocol::{Grant, Network, SandboxMode};

use super::rules::own_files;
use super::{Policy, Rules, secrets};
use crate::paths::{follow_symlinks, is_within, resolve};

const DENIED: [&str; 4] = ["permission denied", "operation not permitted", "eacces", "eperm"];
const NO_LOGIN: [&str; 6] = [
    "error connecting to agent",
    "permission denied (publickey",
    "host key verification failed",
    "gh auth login",
    "could not read username for 'https://github.com",
    "could not open a connection to your authentication agent",
];
const OFFLINE: [&str; 7] = [
    "network is unreachable",
    "could not resolve",
    "couldn't connect",
    "failed to connect",
    "name resolution",
    "eai_again",
    "enetunreach",
];

const GITHUB: &str = "[sandbox: SSH keys and gh's login are hidden. The user can allow their use with --allow github]";
const NETWORK: &str = "[sandbox: the network is off. The user can allow it by leaving out --no-network]";
const READ_ONLY: &str = "[sandbox: the workspace is read-only. The user can allow writes with --sandbox workspace]";
const OWN_FILES: &str = "[sandbox: attain's own files are hidden. Only --sandbox off opens them]";

pub(super) fn for_output(policy: &Policy, rules: &Rules, output: &str) -> Option<String> {
    let lowered = output.to_ascii_lowercase();
    let says = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    if rules.network == Network::Off && says(&lowered, &OFFLINE) {
        return Some(NETWORK.into());
    }
    if !policy.permissions.allow.contains(&Grant::Github) && says(&lowered, &NO_LOGIN) {
        return Some(GITHUB.into());
    }
    if !says(&lowered, &DENIED) {
        return None;
    }
    let lines: Vec<_> = output.lines().collect();
    let denials: Vec<_> =
        lowered.lines().enumerate().filter(|(_, line)| says(line, &DENIED)).map(|(at, _)| at).collect();
    // Some programs name the path a few lines before the cause.
    let mut before = (denials.first()?.saturating_sub(3)..denials[0]).rev();
    let hint_at = |at: usize| for_path(policy, rules, &policy.workspace.join(last_path(lines[at])?));
    let names_path = denials.iter().any(|at| last_path(lines[*at]).is_some());
    let by_path = if names_path { denials.iter().copied().find_map(hint_at) } else { before.find_map(hint_at) };
    by_path.or_else(|| (policy.permissions.sandbox == SandboxMode::ReadOnly).then(|| READ_ONLY.into()))
}

/// The last, since a message begins with the program that gives it.
fn last_path(line: &str) -> Option<&str> {
    let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()[]".contains(c));
    words.rev().find(|word| word.starts_with('/') || word.starts_with("../"))
}

pub(super) fn for_path(policy: &Policy, rules: &Rules, path: &Path) -> Option<String> {
    let path = resolve(&follow_symlinks(path));
    let is_socket = path.metadata().is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_socket(&found.file_type()));
    if is_within(&path, if is_socket { &rules.sockets } else { &rules.writable }) || path.starts_with("/proc") {
        return None;
    }
    if path.starts_with(resolve(&policy.workspace)) && !is_socket {
        return Some(READ_ONLY.into());
    }
    if is_within(&path, &own_files(policy)) {
        return Some(OWN_FILES.into());
    }
    let hidden = rules.hidden.iter().find(|hidden| path.starts_with(hidden));
    let is_github = hidden.is_some_and(|hidden| hidden.ends_with(".ssh") || hidden.ends_with("gh"));
    if is_github && !policy.permissions.allow.contains(&Grant::Github) {
        return Some(GITHUB.into());
    }
    let is_temporary = path.parent() == Some(&resolve("/tmp".as_ref()));
    let instead = if is_temporary { " Use $TMPDIR for temporary files." } else { "" };
    let setting = match hidden.cloned().or_else(|| grantable(policy, rules, &path)) {
        Some(grant) => format!("allow it with --allow-path {}", grant.display()),
        None => "create it and allow it with --allow-path".into(),
    };
    Some(format!("[sandbox: {} is outside the sandbox.{instead} The user can {setting}]", path.display()))
}

/// The nearest path that exists, unless granting it would be refused for what else it holds.
fn grantable(policy: &Policy, rules: &Rules, path: &Path) -> Option<PathBuf> {
    let nearest = path.ancestors().find(|step| step.exists())?;
    let homes = secrets::homes(policy);
    let mut kept = rules.hidden.iter().filter(|hidden| hidden.exists()).chain(&homes);
    (!kept.any(|kept| kept.starts_with(nearest))).then(|| nearest.to_owned())
}
