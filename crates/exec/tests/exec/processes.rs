use std::os::unix::process::CommandExt;
use std::time::Duration;

use attain_exec::{Command, OUTPUT_LIMIT};
use attain_protocol::Exit;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{Machine, is_alive, line_in, succeeded, until};

/// Leaves an orphan that ignores SIGTERM, on Linux in a session of its own, and waits until it has written its id.
const DAEMON: &str = r#"($(command -v setsid) sh -c 'trap "" TERM; echo $$ > pid; exec sleep 600' &)
until test -s pid; do sleep 0.01; done"#;

#[tokio::test]
async fn output_is_merged_in_order_with_the_exit_status() {
    let machine = Machine::new();
    let finished = machine.run("echo one; echo two >&2; echo three > /dev/stdout; exit 3").await;
    assert_eq!((finished.exit, finished.output.as_str()), (Exit::Code(3), "one\ntwo\nthree\n"));
    assert_eq!(machine.run("kill -9 $$").await.exit, Exit::Code(137));
}

#[tokio::test]
async fn colours_progress_bars_and_nul_bytes_leave_the_output() {
    let script = r"printf '\033[31mred\033[0m\r\n10%%\r99%%\r\033[K\na\0b\377\n'";
    assert_eq!(Machine::new().output(script).await, "red\n99%\nab\u{FFFD}");
}

#[tokio::test]
async fn commands_start_with_ordinary_signals() {
    let script = "yes | head -1; echo ${PIPESTATUS[0]}; sh -c 'kill $$' & wait $! 2>/dev/null; echo $?";
    assert_eq!(Machine::new().output(script).await, "y\n141\n143");
}

#[tokio::test]
async fn nothing_waits_for_a_terminal_a_pager_or_an_editor() {
    let mut machine = Machine::new();
    machine.set("GIT_EDITOR", "sleep 600;");
    let script = "cat; vim README; ! (: < /dev/tty) 2>/dev/null && git init -q && git add . && ! git commit";
    assert!(machine.output(script).await.contains("empty commit message"));
}

#[tokio::test]
async fn a_timeout_ends_the_command() {
    let machine = Machine::new();
    let command = machine.shell("sleep 600").timeout(Duration::from_millis(20));
    assert_eq!(machine.group.run(&machine.sandbox(), command).await.unwrap().exit, Exit::TimedOut);
}

#[tokio::test]
async fn a_flood_keeps_its_head_and_tail_in_the_output_and_in_a_bounded_log() {
    let machine = Machine::new();
    let log = machine.root.join("attain/output/1.log");
    let command = machine.shell("echo first; yes middle | head -c 70000000; echo last").log(&log);
    let output = succeeded(machine.group.run(&machine.sandbox(), command).await.unwrap());
    assert!(output.len() < OUTPUT_LIMIT + 200 && output.contains(&format!("bytes cut; see {} …]\n", log.display())));
    let logged = std::fs::read_to_string(log).unwrap();
    assert!(logged.len() <= 16 << 20 && logged.matches("bytes cut").count() == 1);
    for kept in [output.as_str(), logged.trim_end()] {
        assert!(kept.starts_with("first\nmiddle\n") && kept.ends_with("middle\nlast"));
    }
}

#[tokio::test]
async fn a_script_may_be_longer_than_an_argument_but_holds_no_nul() {
    let machine = Machine::new();
    let script = format!("cat > big <<'END'\n{}\nEND\necho $# $(wc -c < big)", "é$x\\".repeat(100_000));
    assert_eq!(machine.output(&script).await, "0 500001");
    let refused = machine.group.run(&machine.sandbox(), machine.shell("echo \0")).await.unwrap_err();
    assert!(refused.to_string().contains("NUL"));
}

#[tokio::test]
async fn input_is_given_whole_and_need_not_be_read() {
    let machine = Machine::new();
    for (script, expected) in [("wc -c | tr -d ' '", "1000000"), ("echo no", "no")] {
        let command = machine.shell(script).stdin(vec![b'x'; 1_000_000]);
        assert_eq!(succeeded(machine.group.run(&machine.sandbox(), command).await.unwrap()), expected);
    }
}

#[tokio::test]
async fn a_missing_program_or_folder_is_named() {
    let machine = Machine::new();
    let missing = [Command::program("no-such", ["x"], &machine.root), Command::shell("true", "/no-such")];
    for command in missing {
        let error = machine.group.run(&machine.sandbox(), command).await.unwrap_err();
        assert!(error.kind() == std::io::ErrorKind::NotFound && error.to_string().contains("no-such"), "{error}");
    }
}

#[tokio::test]
async fn a_spawned_program_talks_through_separate_pipes() {
    let machine = Machine::new();
    let mut child = machine.group.spawn(&machine.sandbox(), machine.shell("cat; echo err >&2; exit 4")).await.unwrap();
    child.stdin.take().unwrap().write_all(b"in").await.unwrap();
    let (mut stdout, mut stderr) = (String::new(), String::new());
    child.stdout.take().unwrap().read_to_string(&mut stdout).await.unwrap();
    child.stderr.take().unwrap().read_to_string(&mut stderr).await.unwrap();
    assert_eq!((stdout.as_str(), stderr.as_str(), child.wait().await), ("in", "err\n", Exit::Code(4)));
    assert_eq!(child.wait().await, Exit::Code(4));
}

#[tokio::test]
async fn a_daemon_outlives_its_command_and_ends_with_its_own_group() {
    let (machine, other) = (Machine::new(), Machine::new());
    machine.output(DAEMON).await;
    other.output(DAEMON).await;
    let (pid, others) = (line_in(&machine.root.join("work/pid")).await, line_in(&other.root.join("work/pid")).await);
    assert!(is_alive(&pid));
    machine.group.end().await;
    assert!(!is_alive(&pid) && is_alive(&others));
    drop(other);
    until("the dropped group's daemon to end", || !is_alive(&others)).await;
}

#[tokio::test]
async fn a_later_command_can_stop_a_server_that_an_earlier_one_left() {
    let machine = Machine::new();
    let sandbox = machine.sandbox();
    let pid = succeeded(machine.group.run(&sandbox, machine.shell("sleep 600 & echo $!")).await.unwrap());
    succeeded(machine.group.run(&sandbox, machine.shell(&format!("kill {pid}"))).await.unwrap());
    until("the server to end", || !is_alive(&pid)).await;
}

#[tokio::test]
async fn commands_keep_running_however_many_sandboxes_are_in_use() {
    let machine = Machine::new();
    let mut children = Vec::new();
    for _ in 0..20 {
        children.push(machine.group.spawn(&machine.sandbox(), machine.shell("cat")).await.unwrap());
    }
    // Longer than an abandoned launcher lets its commands live.
    tokio::time::sleep(Duration::from_secs(1)).await;
    for mut child in children {
        child.stdin = None;
        assert_eq!(child.wait().await, Exit::Code(0));
    }
}

#[tokio::test]
async fn dropping_a_running_command_ends_its_whole_tree() {
    let machine = Machine::new();
    let running = machine.group.start(&machine.sandbox(), machine.shell(&format!("{DAEMON}; sleep 600"))).await;
    let pid = line_in(&machine.root.join("work/pid")).await;
    drop(running.unwrap());
    until("the daemon to end", || !is_alive(&pid)).await;
}

#[tokio::test]
async fn a_running_command_has_a_readable_log() {
    let machine = Machine::new();
    let log = machine.root.join("attain/output/1.log");
    let command = machine.shell("echo up; exec sleep 600").log(&log);
    let _running = machine.group.start(&machine.sandbox(), command).await.unwrap();
    assert_eq!(line_in(&log).await, "up");
}

#[tokio::test]
async fn a_keeper_serves_again_only_if_it_is_alive_and_has_nothing_beneath_it() {
    let machine = Machine::new();
    let sandbox = machine.sandbox();
    let run = async |script: &str| succeeded(machine.group.run(&sandbox, machine.shell(script)).await.unwrap());
    let first = run("echo $PPID").await;
    assert_eq!(run("sleep 600 & echo $PPID").await, first);
    let second = run("echo $PPID").await;
    assert_ne!(second, first);
    kill_process(Pid::from_raw(second.parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    until("the idle keeper to end", || !is_alive(&second)).await;
    assert_ne!(run("echo $PPID").await, second);
}

#[tokio::test]
async fn a_command_inherits_nothing_from_the_one_before() {
    let machine = Machine::new();
    let sandbox = machine.sandbox();
    let look = machine.shell("pwd; env; ls /dev/fd; cat");
    let before = succeeded(machine.group.run(&sandbox, look.clone()).await.unwrap());
    let other =
        Command::shell("echo other", &machine.root).env("ONCE", "1").stdin("unread").log(machine.root.join("log"));
    machine.group.run(&sandbox, other).await.unwrap();
    assert_eq!(succeeded(machine.group.run(&sandbox, look).await.unwrap()), before);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_command_that_stops_or_kills_its_keeper_gains_nothing() {
    let machine = Machine::new();
    assert_eq!(machine.output("kill -STOP $PPID; echo on").await, "on");
    assert_eq!(machine.run(&format!("{DAEMON}; kill -9 $PPID; sleep 600")).await.exit, Exit::Code(137));
    let pid = line_in(&machine.root.join("work/pid")).await;
    until("the daemon to end", || !is_alive(&pid)).await;
    assert_eq!(machine.output("echo again").await, "again");
}

/// Runs this test again as the process to kill, with a key in its real environment.
#[tokio::test]
async fn kill_9_leaves_no_process_and_the_key_was_never_in_reach() {
    const ROLE: &str = "PARENT_WORKSPACE";
    let mut machine = Machine::new();
    if let Some(workspace) = std::env::var_os(ROLE) {
        machine.policy.workspace = workspace.into();
        let search = format!("(env; cat /proc/{}/environ /proc/$PPID/environ) > seen 2>&1", std::process::id());
        machine.run(&format!("{search}; {DAEMON}; sleep 600")).await;
        return;
    }
    let mut parent = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("kill_9_leaves_no_process")
        .env_clear()
        .envs(machine.policy.env.iter())
        .envs([(ROLE, &machine.policy.workspace), ("TMPDIR", &machine.root)])
        .stdout(std::process::Stdio::null())
        .process_group(0)
        .spawn()
        .unwrap();
    let pid = line_in(&machine.root.join("work/pid")).await;
    // The whole group, as a terminal would signal it.
    kill_process_group(Pid::from_child(&parent), Signal::KILL).unwrap();
    parent.wait().unwrap();
    until("the daemon to end", || !is_alive(&pid)).await;
    let seen = std::fs::read_to_string(machine.root.join("work/seen")).unwrap();
    assert!(seen.contains("HOME=") && !seen.contains(crate::KEY), "{seen}");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_supervisor_is_the_program_as_it_was_even_if_the_file_is_replaced() {
    let mut machine = Machine::new();
    let program = machine.root.join("work/attain");
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), &program).unwrap();
    machine.group = attain_exec::Supervisor::new(program.clone()).group();
    std::fs::remove_file(&program).unwrap();
    std::os::unix::fs::symlink("/bin/false", &program).unwrap();
    assert_eq!(machine.output("echo fine").await, "fine");
}
