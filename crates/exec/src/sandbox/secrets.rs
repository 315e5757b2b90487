//! Where credentials usually lie.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Policy;
use super::environment::holds_key;
use crate::paths::{entries, path_in, resolve};

const IN_HOME: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".codex",
    ".docker/config.json",
    ".gem/credentials",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/fish/fish_history",
    ".local/share/keyrings",
    ".local/share/opencode",
    ".mozilla",
    ".netrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".qwen",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
    #[cfg(target_os = "macos")]
    "Library/Application Support/Firefox",
    #[cfg(target_os = "macos")]
    "Library/Application Support/Google/Chrome",
    #[cfg(target_os = "macos")]
    "Library/Cookies",
    #[cfg(target_os = "macos")]
    "Library/Keychains",
];

const IN_CONFIG: &[&str] =
    &["chromium", "gcloud", "gh", "git/credentials", "github-copilot", "glab-cli", "google-chrome", "op", "rclone"];

/// Hidden only if a key is written in them, since a login shell complains when it cannot read them.
const SHELL_FILES: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".config/fish/config.fish",
    ".config/fish/fish_variables",
    ".env",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// `HOME`, and the account's own home folder, which is the one that ssh uses.
pub(super) fn homes(policy: &Policy) -> Vec<PathBuf> {
    let named = [path_in(&policy.env, "HOME"), account_home()];
    let mut homes: Vec<_> = named.iter().flatten().map(|home| resolve(home)).collect();
    homes.dedup();
    homes
}

/// Credentials by their usual names, whether or not they exist yet.
pub(super) fn credentials(policy: &Policy, homes: &[PathBuf]) -> Vec<PathBuf> {
    let env = &policy.env;
    let mut paths = Vec::new();
    for home in homes {
        paths.extend(IN_HOME.iter().map(|name| home.join(name)));
        let has_key =
            |file: &PathBuf| std::fs::read(file).is_ok_and(|text| holds_key(policy, &String::from_utf8_lossy(&text)));
        paths.extend(SHELL_FILES.iter().map(|name| home.join(name)).filter(has_key));
    }
    for config in config_folders(policy, homes) {
        paths.extend(IN_CONFIG.iter().map(|name| config.join(name)));
    }
    let moved = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GH_CONFIG_DIR", "GNUPGHOME", "GOOGLE_APPLICATION_CREDENTIALS"];
    paths.extend(moved.iter().filter_map(|variable| path_in(env, variable)));
    paths.extend(path_in(env, "CARGO_HOME").map(|cargo| cargo.join("credentials.toml")));
    paths
}

/// What `--allow github` lets be read: gh's login, and all that ssh needs but the private keys.
pub(super) fn github(policy: &Policy, homes: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths: Vec<_> = config_folders(policy, homes).map(|config| config.join("gh")).collect();
    paths.extend(path_in(&policy.env, "GH_CONFIG_DIR"));
    let is_public = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("config") || name.starts_with("known_hosts") || name.ends_with(".pub")
    };
    paths.extend(homes.iter().flat_map(|home| entries(&home.join(".ssh"))).filter(is_public));
    paths
}

fn config_folders(policy: &Policy, homes: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    homes.iter().map(|home| home.join(".config")).chain(path_in(&policy.env, "XDG_CONFIG_HOME"))
}

fn account_home() -> Option<PathBuf> {
    let mut text = [0; 4096];
    let mut found = std::ptr::null_mut();
    // SAFETY: the buffers are as large as stated, and outlive the entry that points into them.
    unsafe {
        let mut entry = std::mem::zeroed();
        libc::getpwuid_r(libc::geteuid(), &mut entry, text.as_mut_ptr(), text.len(), &mut found);
        Some(OsStr::from_bytes(CStr::from_ptr(found.as_ref()?.pw_dir).to_bytes()).into())
    }
}
