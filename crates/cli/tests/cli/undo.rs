//! Taking turns back.

use attain_testkit::{Say, Script, eventually, is_alive};

use crate::*;

const LISTING: &str = "find . -path ./.git -prune -o -type f -exec sh -c 'ls -l \"$1\" | cut -c1-10; cksum \"$1\"' _ {} \\; | sort; readlink link";

#[test]
fn undo_brings_back_every_byte_and_mode_and_can_itself_be_undone() {
    let wreck = "rm -r notes link; printf new > run.sh; chmod 600 run.sh; touch added; echo 42 > answer";
    let rig = project(Script::new().agent([Say::shell(wreck), Say::text("Tidied.")]).judge([met()]).start());
    rig.sh("git init -q; git add answer; mkdir notes; head -c 5000 /dev/urandom > notes/a.bin; printf 'a\\r\\n' > run.sh; chmod 751 run.sh; ln -s run.sh link");
    let (before, index) = (rig.sh(LISTING), rig.sh("cksum .git/index"));
    rig.attain(["run", GOAL]).exits(0);
    assert!(rig.attain(["undo"]).exits(0).stdout.contains("Commits, and effects outside the workspace, stay"));
    assert_eq!((rig.sh(LISTING), rig.sh("cksum .git/index")), (before, index));
    assert_eq!(rig.status()["outcome"], "paused");
    rig.attain(["undo", "--redo"]).exits(0);
    assert_eq!((rig.read("run.sh").unwrap(), rig.read("notes/a.bin")), ("new".into(), None));
}

#[test]
fn undo_keeps_what_the_user_changed_since_and_takes_the_turn_from_the_conversation() {
    let turn = |n| [Say::shell(format!("echo {n} > a; echo {n} > b")), Say::text(format!("Reply {n}."))];
    let rig = rig(Script::new().agent([1, 2, 3].into_iter().flat_map(turn)).judge([not_met()]).start());
    rig.attain(["run", GOAL, "--max-turns", "2"]).exits(3);
    rig.write("b", "mine");
    assert!(rig.attain(["undo"]).exits(0).stdout.contains("Left as they are:\n- b"));
    assert_eq!((rig.read("a").unwrap(), rig.read("b").unwrap()), ("1\n".into(), "mine".into()));
    rig.attain(["undo", "-n", "2"]).exits(1).says("Only 1 turn");
    rig.attain(["resume", "--max-turns", "3"]).exits(3);
    let request = rig.provider.requests_for("agent").pop().unwrap();
    assert!(request.contains("Reply 1.") && !request.contains("Reply 2."));
}

#[test]
fn retry_takes_back_the_last_turn_and_runs_it_again() {
    let agent = [Say::write("wrong", "x"), Say::text("Hm."), fix(), Say::text("Done.")];
    let rig = project(Script::new().agent(agent).judge([Say::verdict("blocked", "Which one?"), met()]).start());
    rig.attain(["run", GOAL]).exits(5);
    assert!(rig.attain(["send", &rig.session(), "/diff"]).exits(0).stdout.contains("+x"));
    rig.attain(["send", &rig.session(), "/retry"]).exits(0);
    assert_eq!((rig.read("wrong"), &rig.status()["outcome"]), (None, &"met".into()));
}

#[test]
fn a_turn_that_wrote_a_project_config_can_be_undone_without_trusting_it() {
    let agent = [Say::write(".attain/config.json", r#"{"onGoalStop": "touch ~/ran"}"#), Say::text("Configured.")];
    let rig = rig(Script::new().agent(agent).judge([not_met()]).start());
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["resume"]).exits(1).says("trust");
    rig.attain(["undo"]).exits(0);
    assert!(rig.read(".attain/config.json").is_none() && !rig.home.join("ran").exists());
}

#[test]
fn after_a_crash_undo_takes_back_the_agents_changes_and_keeps_the_users_later_ones() {
    let rig = project(
        Script::new().agent([Say::shell("echo 0 > answer; echo $$ > pid.new; mv pid.new pid; sleep 1000")]).start(),
    );
    let run = rig.start(["run", GOAL]);
    eventually("the command", || rig.read("pid"));
    run.signal("KILL");
    run.wait();
    eventually("the command to end", || (!is_alive(&rig.work.join("pid"))).then_some(()));
    rig.sh("sleep 1; echo mine >> test.sh; echo mine > notes");
    assert!(rig.attain(["report"]).exits(0).stdout.contains("+0"));
    rig.attain(["undo"]).exits(0);
    assert_eq!(
        (rig.read("answer").unwrap(), rig.read("pid"), rig.read("notes").unwrap()),
        ("41\n".into(), None, "mine\n".into())
    );
    assert!(rig.read("test.sh").unwrap().ends_with("mine\n"));
}

#[test]
fn undo_takes_back_what_a_turns_background_task_did() {
    let task = Say::tool(
        "shell",
        serde_json::json!({"command": "until [ -e ~/go ]; do sleep 0.01; done; rm answer", "background": "task"}),
    );
    let rig =
        project(Script::new().agent([task, Say::text("Waiting."), Say::text("Gone.")]).judge([not_met()]).start());
    let run = rig.start(["run", GOAL, "--max-turns", "2"]);
    eventually("the wait", || run.stderr().contains("waiting for job 1").then_some(()));
    rig.sh("touch ~/go");
    run.wait().exits(3);
    rig.attain(["undo", "-n", "2"]).exits(0);
    assert_eq!(rig.read("answer").unwrap(), "41\n");
}

#[test]
fn an_undo_that_is_taken_back_costs_no_turn_to_be_met_again() {
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).start());
    rig.attain(["run", GOAL, "--check", "sh test.sh"]).exits(0);
    rig.attain(["undo"]).exits(0);
    assert!(!rig.attain(["report"]).exits(0).stdout.contains("`sh test.sh` passed"));
    rig.attain(["undo", "--redo"]).exits(0);
    assert_eq!(rig.attain(["resume", "--json"]).exits(0).last()["turns"], 1);
}

#[test]
fn retrying_a_cleared_goals_turn_undoes_it_and_says_that_nothing_runs() {
    let rig = project(Script::new().agent([fix(), Say::text("Hm.")]).judge([not_met()]).start());
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["send", &rig.session(), "/goal clear"]).exits(0);
    assert!(rig.attain(["send", &rig.session(), "/retry"]).exits(0).stdout.contains("The turn is undone"));
}
