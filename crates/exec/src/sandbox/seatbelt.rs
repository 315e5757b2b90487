//! Confinement on macOS, by a Seatbelt profile.

use std::path::PathBuf;

use attain_protocol::{Network, text};

use super::Rules;

#[cfg(not(target_os = "linux"))]
pub(super) fn gaps() -> Result<Vec<String>, super::SandboxError> {
    Ok(vec![
        "system services, such as the keychain, stay in reach".into(),
        "a daemon that leaves its process group can outlive its session".into(),
    ])
}

#[cfg(not(target_os = "linux"))]
pub(super) fn enter(rules: &Rules) -> std::io::Result<()> {
    use std::ffi::{CStr, CString, c_char, c_int};

    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let profile = CString::new(profile(rules))?;
    let mut error = std::ptr::null_mut();
    // SAFETY: the profile is a C string, and so is the error that a failure leaves.
    unsafe {
        match sandbox_init(profile.as_ptr(), 0, &mut error) {
            0 => Ok(()),
            _ => Err(std::io::Error::other(CStr::from_ptr(error).to_string_lossy())),
        }
    }
}

fn profile(rules: &Rules) -> String {
    let files = [
        each("(deny file-read-data file-read-xattr {path})", &rules.hidden),
        each("(allow file-read* {path})", &rules.readable),
        each("(allow file-read* file-write* {path})", &rules.writable),
    ];
    let network = match rules.network {
        Network::On => "(allow network-outbound (literal \"/private/var/run/mDNSResponder\"))\n",
        Network::Off => "(deny network* (local ip) (remote ip))\n",
    };
    // Seatbelt cannot tell whose a socket is, so those in the shared /tmp, the SSH agent's among them, stay closed.
    let private = rules.writable.iter().filter(|path| *path != std::path::Path::new("/private/tmp"));
    let sockets: Vec<_> = private.chain(&rules.sockets).cloned().collect();
    let network = network.to_owned() + &each("(allow network-outbound (remote unix-socket {path}))", &sockets);
    text::fill(include_str!("seatbelt.sb"), &[("files", &files.concat()), ("network", &network)])
}

fn each(rule: &str, paths: &[PathBuf]) -> String {
    let quoted = |path: &PathBuf| path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    paths.iter().map(|path| text::fill(rule, &[("path", &format!("(subpath \"{}\")", quoted(path)))]) + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_add_a_rule_and_exceptions_follow_what_they_undo() {
        let rules = Rules {
            hidden: vec!["/data".into()],
            readable: vec!["/data/out".into()],
            writable: vec![r#"/a")) (allow default) \"#.into()],
            ..Rules::default()
        };
        let expected = r#"(deny file-read-data file-read-xattr (subpath "/data"))
(allow file-read* (subpath "/data/out"))
(allow file-read* file-write* (subpath "/a\")) (allow default) \\"))
"#;
        assert!(profile(&rules).contains(expected));
    }
}
