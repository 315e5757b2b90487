//! kill -9, and a full disk.

use std::time::Duration;

use attain_testkit::{Provider, Rig, Say, Script, Seen, eventually, is_alive};
use serde_json::Value;

use crate::*;

#[test]
fn after_a_kill_the_command_in_flight_is_reported_as_cut_off_and_no_child_lives_on() {
    let command = "echo ran >> count; setsid sh -c 'echo $$ > pid.new; mv pid.new pid; sleep 1000' & sleep 1000";
    let rig = project(
        Script::new()
            .agent([Say::text("Hm."), Say::shell(command), fix(), Say::text("Done.")])
            .judge([not_met(), met()])
            .start(),
    );
    let run = rig.start(["run", GOAL]);
    eventually("the command", || rig.read("pid"));
    run.signal("KILL");
    run.wait();
    eventually("the children to end", || (!is_alive(&rig.work.join("pid"))).then_some(()));
    let (status, requests) = (rig.status(), rig.provider.requests().len());
    assert_eq!((&status["outcome"], &status["turns"], requests), (&"interrupted".into(), &1.into(), 3));
    rig.attain(["resume"]).exits(0);
    assert!(rig.provider.requests()[3].contains("Cut off") && rig.read("count").unwrap() == "ran\n");
}

/// An agent that adds a line each turn, until there are six.
fn counter() -> Rig {
    rig(Provider::start(|seen: &Seen| match &*seen.purpose {
        "judge" => Say::verdict("met", "Enough.").confirm("test $(wc -l < lines) -ge 6"),
        _ if seen.follows_tool() => Say::text("One more.").thinking("Next."),
        _ => Say::shell("echo line >> lines; seq 3000; wc -l lines").thinking("Add."),
    }))
}

fn is_intact(rig: &Rig) -> bool {
    let store = rusqlite::Connection::open(rig.home.join("attain/attain.db")).unwrap();
    store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap() == "ok"
}

/// `ATTAIN_TEST_KILLS=200` gives the long version.
#[test]
fn killed_at_random_moments_a_goal_loses_nothing_and_ends_met() {
    let mut kills_left: u32 = std::env::var("ATTAIN_TEST_KILLS").map_or(15, |kills| kills.parse().unwrap());
    let mut rng = fastrand::Rng::with_seed(7);
    while kills_left > 0 {
        let (rig, mut reported) = (counter(), (0, 0));
        let mut run = rig.start(["run", "six lines", "--json"]);
        rig.provider.wait_for(|_| true);
        loop {
            std::thread::sleep(Duration::from_micros(rng.u64(..60_000)));
            if kills_left > 0 {
                run.signal("KILL");
            }
            let ran = run.wait();
            let status = rig.status();
            let now = (status["turns"].as_u64().unwrap(), status["tokens"].as_u64().unwrap());
            let printed: Vec<Value> = ran.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            let spent = printed.iter().filter(|event| event["type"] == "spent");
            let tokens: u64 = spent
                .map(|event| event["usage"]["prompt"].as_u64().unwrap() + event["usage"]["output"].as_u64().unwrap())
                .sum();
            let turns = printed.iter().filter(|event| event["end"] == "finished").count() as u64;
            assert!(now.0 >= reported.0 + turns && now.1 >= reported.1 + tokens, "{status} after {reported:?}");
            reported = now;
            if status["outcome"] == "met" {
                break;
            }
            assert_eq!(status["outcome"], "interrupted", "{ran:#?}");
            kills_left -= 1;
            run = rig.start(["resume", "--json"]);
        }
        assert!(is_intact(&rig) && reported.1 >= rig.provider.totals().tokens());
    }
}

#[test]
fn a_disk_that_takes_no_more_gives_a_clear_stop_and_loses_nothing_stored() {
    let rig = counter();
    // Past this limit on a file's size, writes fail as they do on a full disk.
    let limited = "trap '' XFSZ; ulimit -f 400; \"$0\" run 'six lines' --json; echo $? >&2";
    let mut command = std::process::Command::new("bash");
    command
        .args(["-c", limited, env!("CARGO_BIN_EXE_attain")])
        .env_clear()
        .envs(rig.env.clone())
        .current_dir(&rig.work);
    let ran = attain_testkit::Ran::from(command.output().unwrap());
    assert_eq!((ran.stderr.as_str(), &ran.last()["outcome"]), ("7\n", &"failed".into()));
    let (mut printed, stored) = (ran.lines(), rig.attain(["log", "--json"]).lines());
    printed.pop();
    assert!(printed.len() > 3 && printed.iter().all(|event| stored.contains(event)) && is_intact(&rig));
    rig.attain(["resume"]).exits(0);
}

#[test]
fn damaged_summary_rows_are_rebuilt_from_the_log() {
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).start());
    rig.attain(["run", GOAL]).exits(0);
    rig.attain(["run", "they still pass"]).exits(0);
    let shown = || ["sessions", "usage"].map(|list| rig.attain([list, "--json"]).exits(0).lines());
    let before = shown();
    let damage =
        "DELETE FROM sessions WHERE rowid = 1; UPDATE sessions SET summary = '{'; UPDATE usage SET requests = 0;
                  INSERT INTO sessions VALUES ('ghost', '', 0, '')";
    rusqlite::Connection::open(rig.home.join("attain/attain.db")).unwrap().execute_batch(damage).unwrap();
    rig.attain(["sessions"]).exits(1).says("attain doctor --rebuild");
    assert!(rig.attain(["doctor", "--rebuild"]).stdout.contains("from 2 logs"));
    assert_eq!(shown(), before);
}

#[test]
fn after_a_kill_during_an_audit_its_changes_are_put_back_and_the_users_later_ones_stay() {
    let audit = [Say::shell("echo 0 > answer; echo $$ > pid.new; mv pid.new pid; sleep 1000"), met()];
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).on("audit", audit).start());
    let run = rig.start(["run", GOAL, "--audit"]);
    eventually("the auditor's command", || rig.read("pid"));
    run.signal("KILL");
    run.wait();
    eventually("the command to end", || (!is_alive(&rig.work.join("pid"))).then_some(()));
    rig.sh("sleep 1; echo mine > notes");
    assert!(rig.status()["reason"].as_str().unwrap().contains("during an audit"));
    rig.attain(["resume"]).exits(0).says("Put back what changed during the audit");
    assert_eq!(
        ["answer", "pid", "notes"].map(|name| rig.read(name)),
        [Some("42\n".into()), None, Some("mine\n".into())]
    );
    assert_eq!(rig.status()["turns"], 1);
}
