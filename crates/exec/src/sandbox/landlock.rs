//! Confinement on Linux: Landlock for files and signals, seccomp for the network, and no capabilities.

use std::error::Error;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use attain_protocol::Network;
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{Rules, SandboxError};
use crate::paths::{entries, resolve};

const NEWEST: ABI = ABI::V9;

/// The rest of `/dev` is hidden, since root owns the disks and could read any file from them.
const DEVICES: [&str; 11] = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "dxg"];

/// Sockets that look up names and users.
const NAME_SERVICES: [&str; 4] = ["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes"];

/// What is open below each version of Landlock.
const GAPS: [(i64, &str); 6] = [
    (2, "no file can be renamed into another folder (needs Linux 5.19)"),
    (3, "files outside the sandbox can be truncated (needs Linux 6.2)"),
    (6, "commands can signal your other processes and reach abstract sockets (needs Linux 6.12)"),
    (9, "commands can reach Unix sockets, such as Docker's and the SSH agent's (needs Linux 7.1)"),
    (i64::MAX, "names in hidden folders can be listed, and the modes and times of your files changed"),
    (i64::MAX, "commands can open your terminals in /dev/pts"),
];

pub(super) fn gaps() -> Result<Vec<String>, SandboxError> {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) };
    if version < 1 {
        let cause = io::Error::last_os_error();
        return Err(SandboxError::Unsupported(format!("it needs Linux 5.13 with Landlock enabled: {cause}")));
    }
    Ok(GAPS.iter().filter(|(closed_in, _)| version < *closed_in).map(|(_, gap)| gap.to_string()).collect())
}

pub(super) fn enter(rules: &Rules) -> io::Result<()> {
    restrict_files(rules).map_err(io::Error::other)?;
    if rules.network == Network::Off {
        restrict_network().map_err(io::Error::other)?;
    }
    // With its capabilities, root could read attain's environment in /proc.
    let wanted = if rules.overrides_file_modes { CapabilitySet::DAC_OVERRIDE } else { CapabilitySet::empty() };
    let kept = capabilities(None)?.permitted & wanted;
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() })?;
    // Commands share the sandbox with their keepers, and must not trace them to forge an exit status.
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

type Failed = Box<dyn Error + Send + Sync>;

fn restrict_files(rules: &Rules) -> Result<(), Failed> {
    let (all, read) = (AccessFs::from_all(NEWEST), AccessFs::from_read(NEWEST));
    let write = all & !(AccessFs::ResolveUnix | AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?.create()?;
    let mut grant = |path: &Path, access: BitFlags<AccessFs>| match open(path) {
        Some((fd, FileType::Directory)) => (&mut ruleset).add_rule(PathBeneath::new(fd, access)).map(drop),
        Some((fd, _)) => (&mut ruleset).add_rule(PathBeneath::new(fd, access & AccessFs::from_file(NEWEST))).map(drop),
        None => Ok(()),
    };

    let hidden: Vec<_> = rules.hidden.iter().map(PathBuf::as_path).chain([Path::new("/dev")]).collect();
    grant(Path::new("/"), AccessFs::ReadDir.into())?;
    for path in all_but(Path::new("/"), &hidden).iter().chain(&rules.readable) {
        grant(path, read)?;
    }
    for path in &rules.writable {
        grant(path, write)?;
    }
    for path in entries(Path::new("/dev")).filter(|path| is_harmless_device(path)) {
        grant(&path, read | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev)?;
    }
    let name_services =
        NAME_SERVICES.iter().filter(|_| rules.network == Network::On).map(|path| resolve(path.as_ref()));
    for path in name_services.chain(rules.sockets.iter().cloned()) {
        // Reading is named too, since an older kernel would refuse a rule that is left with no right that it knows.
        grant(&path, AccessFs::ResolveUnix | AccessFs::ReadFile)?;
    }
    match ruleset.restrict_self()?.ruleset {
        RulesetStatus::NotEnforced => Err("Landlock is not enforced".into()),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

/// Never through a symlink, which may have taken a folder's place since the rules were made.
fn open(path: &Path) -> Option<(OwnedFd, FileType)> {
    let fd = openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?;
    let kind = FileType::from_raw_mode(fstat(&fd).ok()?.st_mode);
    Some((fd, kind))
}

/// Landlock only grants, so a path is hidden by granting its siblings at each level.
fn all_but(path: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    let inside: Vec<_> = hidden.iter().copied().filter(|hidden| hidden.starts_with(path)).collect();
    if inside.is_empty() {
        vec![path.to_owned()]
    } else if inside.contains(&path) {
        Vec::new()
    } else {
        entries(path).flat_map(|entry| all_but(&entry, &inside)).collect()
    }
}

fn is_harmless_device(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    DEVICES.contains(&&*name) || name.starts_with("nvidia")
}

/// Landlock knows TCP and UDP at best, so every socket that could leave the machine is refused instead.
fn restrict_network() -> Result<(), Failed> {
    let is_not = |family| SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64);
    let not_local = SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?;
    // io_uring can make sockets too.
    let mut calls = vec![(libc::SYS_socket, vec![not_local]), (libc::SYS_io_uring_setup, Vec::new())];
    if cfg!(target_arch = "x86_64") {
        const X32_CALL: i64 = 0x4000_0000;
        calls.extend(calls.clone().into_iter().map(|(call, rules)| (call | X32_CALL, rules)));
    }
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    let machine = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(calls.into_iter().collect(), SeccompAction::Allow, refuse, machine)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
