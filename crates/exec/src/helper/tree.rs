//! Finds and ends the processes beneath this one.

use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgid, getpid, kill_process, kill_process_group, test_kill_process_group,
    waitid,
};

/// Time to clean up after SIGTERM: enough for git to remove its lock.
const GRACE: Duration = Duration::from_millis(300);
/// A process in an uninterruptible wait, or of another user, outlasts any number of them.
const MAX_KILLS: u64 = 75;

/// Makes a process whose parent dies a child of this one, so that a daemon stays in reach.
pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

/// Ends a command's process group and every other descendant. `reap` must collect the children that have ended.
pub(super) fn end(group: Pid, mut reap: impl FnMut()) {
    let mut is_gone = || {
        reap();
        !has_children() && test_kill_process_group(group).is_err()
    };
    // The group is usually all there is, and that saves a look at every process of the system.
    let _ = kill_process_group(group, Signal::TERM);
    if holds_within(GRACE / 10, &mut is_gone) {
        return;
    }
    let strays = descendants(&[]).into_iter().filter(|pid| getpgid(Some(*pid)) != Ok(group));
    strays.for_each(|pid| _ = kill_process(pid, Signal::TERM));
    if !holds_within(GRACE, &mut is_gone) {
        let _ = kill_process_group(group, Signal::KILL);
        kill_all_but(&[]);
        holds_within(GRACE, is_gone);
    }
}

/// Gives keepers the time to end their commands, and kills whatever is left then.
pub(super) fn outlast(mut reap: impl FnMut()) {
    let is_gone = || {
        reap();
        !has_children()
    };
    if !holds_within(3 * GRACE, is_gone) {
        kill_all_but(&[]);
    }
}

/// Kills every descendant but the `spared` and theirs.
pub(super) fn kill_all_but(spared: &[Pid]) {
    for round in 0..MAX_KILLS {
        let living = descendants(spared);
        if living.is_empty() {
            return;
        }
        living.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
        std::thread::sleep(Duration::from_millis(1 + round));
    }
}

fn holds_within(time: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !holds() {
        if began.elapsed() > time {
            return false;
        }
        std::thread::sleep(Duration::from_micros(200) + began.elapsed() / 8);
    }
    true
}

fn has_children() -> bool {
    waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok()
}

/// Parents come before their children, so that a shell cannot go on to its next command.
fn descendants(spared: &[Pid]) -> Vec<Pid> {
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
