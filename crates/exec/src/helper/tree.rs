//! Finds and ends the processes beneath this one.

use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpid, kill_process, kill_process_group, test_kill_process_group, waitid,
};

/// Time to clean up after SIGTERM: enough for git to remove its lock.
const GRACE: Duration = Duration::from_millis(300);
/// A process in an uninterruptible wait, or of another user, outlasts any number of them.
const MAX_KILLS: usize = 100;

/// Makes a process whose parent dies a child of this one, so that a daemon stays in reach.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Ends a process group and every descendant but the `spared` and theirs. `meanwhile` runs between looks.
pub(super) fn end(group: Option<Pid>, spared: &[Pid], mut meanwhile: impl FnMut()) {
    let began = Instant::now();
    // On Linux the group's members are all descendants, and a second SIGTERM would cut their clean-up short.
    let group = group.filter(|_| !cfg!(target_os = "linux"));
    let mut rounds = 0;
    while rounds <= MAX_KILLS {
        let living = descendants(spared);
        let group = group.filter(|group| test_kill_process_group(*group).is_ok());
        if living.is_empty() && group.is_none() {
            break;
        }
        let signal = if rounds == 0 || began.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
        // What starts during the grace may be the clean-up itself, and is left until the end of it.
        if rounds == 0 || signal == Signal::KILL {
            living.iter().for_each(|pid| _ = kill_process(*pid, signal));
            group.inspect(|group| _ = kill_process_group(*group, signal));
            rounds += 1;
        }
        std::thread::sleep((began.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(25)));
        meanwhile();
    }
    meanwhile();
}

/// Parents come before their children, so that a shell cannot go on to its next command.
fn descendants(spared: &[Pid]) -> Vec<Pid> {
    let look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if waitid(WaitId::All, look).is_err() {
        return Vec::new();
    }
    let children_of = children();
    let mut found = vec![getpid()];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children_of(parent).into_iter().filter(|child| !spared.contains(child)));
        next += 1;
    }
    found.split_off(1)
}

#[cfg(target_os = "linux")]
fn children() -> impl Fn(Pid) -> Vec<Pid> {
    let mut children = std::collections::HashMap::<Pid, Vec<Pid>>::new();
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    for (pid, parent) in entries.filter_map(|entry| living_with_parent(entry.file_name().to_str()?)) {
        children.entry(parent).or_default().push(pid);
    }
    move |parent| children.get(&parent).cloned().unwrap_or_default()
}

#[cfg(target_os = "linux")]
fn living_with_parent(name: &str) -> Option<(Pid, Pid)> {
    let pid = Pid::from_raw(name.parse().ok()?)?;
    let stat = std::fs::read(format!("/proc/{name}/stat")).ok()?;
    // The program's name comes in parentheses, and may hold anything.
    let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
    let mut fields = after_name.split_whitespace();
    let (state, parent, threads) = (fields.next()?, fields.next()?, fields.nth(15)?);
    (state != "Z" || threads != "1").then_some((pid, Pid::from_raw(parent.parse().ok()?)?))
}

#[cfg(not(target_os = "linux"))]
fn children() -> impl Fn(Pid) -> Vec<Pid> {
    |parent| {
        let mut pids = [0; 4096];
        let size = size_of_val(&pids) as libc::c_int;
        // SAFETY: the buffer is as large as stated.
        unsafe { libc::proc_listchildpids(parent.as_raw_pid(), pids.as_mut_ptr().cast(), size) };
        pids.into_iter().map_while(Pid::from_raw).collect()
    }
}
