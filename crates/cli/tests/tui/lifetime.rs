//! Starting, resting and ending.

use attain_session::{Attain, Attendance, Env};
use attain_testkit::{eventually, is_alive};
use rustix::process::Signal;
use serde_json::json;

use crate::*;

#[test]
fn with_no_terminal_the_error_names_attain_run() {
    rig(chat()).attain([""; 0]).exits(2).says("attain run");
}

#[test]
fn an_unused_session_leaves_nothing_behind() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    window.press(CTRL_C).shows("Press it again to quit");
    assert_eq!(window.press(CTRL_C).exits(0).trim().lines().count(), 1);
    assert_eq!(rig.attain(["sessions", "--json"]).exits(0).stdout, "");
}

#[test]
fn every_way_out_restores_the_terminal_and_closes_the_session() {
    for (signal, code) in [(Some(Signal::TERM), 143), (Some(Signal::HUP), 129), (Some(Signal::INT), 130), (None, 0)] {
        let rig = rig(Script::new().agent([Say::shell("echo $$ > pid.new; mv pid.new pid; sleep 1000")]));
        let mut window = Window::ready(&rig, &[]);
        window.enter("/goal it works");
        eventually("the command", || rig.read("pid"));
        window.shows("Esc pauses");
        match signal {
            Some(signal) => window.signal(signal),
            None => _ = window.press(CTRL_D).press(CTRL_D),
        }
        let screen = window.exits(code);
        assert!(screen.contains(&format!("attain {}", rig.session())) && !screen.contains("Esc pauses"), "{screen}");
        assert_eq!(
            (&rig.status()["outcome"], &rig.events("halted")[0]["by"]),
            (&json!("interrupted"), &json!("close"))
        );
        assert!(!is_alive(&rig.work.join("pid")));
    }
}

/// The test runs itself in the window, where it makes the interface panic.
#[test]
fn a_panic_is_readable_and_restores_the_terminal() {
    if std::env::var_os("IN_THE_WINDOW").is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let attain = Attain::new(Env::of_process(), env!("CARGO_BIN_EXE_attain").into(), Attendance::Screen).unwrap();
        let (flags, bug) = (Default::default(), async { panic!("first line\nsecond line") });
        let ended = runtime.block_on(attain_tui::run::<()>(&attain, ".".as_ref(), None, &flags, bug));
        runtime.block_on(attain.shutdown());
        return assert!(matches!(ended, Err(attain_tui::Error::Bug)));
    }
    let mut rig = rig(chat());
    rig.set_env("IN_THE_WINDOW", "1");
    let args = ["a_panic_is_readable", "--nocapture"];
    let mut window = Window::running(&rig, std::env::current_exe().unwrap().to_str().unwrap(), &args);
    assert!(window.exits(0).contains("\nfirst line\nsecond line\n"));
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let rig = rig(chat());
    let script = r#"before=$(stty -g); "$0"; [ "$(stty -g)" = "$before" ] && echo As it was.; read -r; fg > /dev/null"#;
    let mut window = Window::running(&rig, "/bin/bash", &["-mc", script, env!("CARGO_BIN_EXE_attain")]);
    window.shows(READY);
    window.press("half a thought").shows("› half a thought");
    assert!(!window.press("\x1a").shows("As it was.").contains("half a thought"));
    window.enter("").shows("› half a thought");
    window.enter("").shows("Noted.");
    window.enter("/quit").exits(0);
}

#[test]
fn a_session_of_ten_thousand_events_opens_with_only_its_tail() {
    let call = |number: u32| Say::tool("absent", json!({"n": number}));
    let rig = rig(Script::new()
        .agent([(1..5_000).map(call).fold(call(0), Say::and), Say::text("That was all.")])
        .judge([Say::verdict("blocked", "What next?")]));
    rig.attain(["run", "many calls"]).exits(5);
    assert!(rig.events("idle")[0]["seq"].as_u64().unwrap() > 10_000);
    let window = Window::open(&rig, &["-c"]);
    assert!(window.shows("› Answer the question").contains("What next?"));
    assert!(window.output().contains("attain log") && window.output().lines().count() < 250);
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_screen_never_wakes() {
    let rig = rig(chat());
    let mut window = Window::ready(&rig, &[]);
    window.enter("hello").shows(&format!("Noted.\n\n{READY}"));
    let wakings = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", window.id())).unwrap();
        let counts = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        counts.collect::<String>()
    };
    eventually("a stretch of time in which no thread runs", || {
        let before = wakings();
        std::thread::sleep(std::time::Duration::from_millis(1_500));
        (!before.is_empty() && wakings() == before).then_some(())
    });
}
