//! Input from another process, and signals.

use attain_testkit::{Gate, Say, Script, eventually, is_alive};
use serde_json::json;

use crate::*;

#[test]
fn a_message_from_another_process_cuts_into_the_run() {
    let gate = Gate::new();
    let agent = [Say::shell("true").after(&gate), Say::text("Stopping.")];
    let rig = rig(Script::new().agent(agent).judge([Say::verdict("blocked", "You said to stop.")]).start());
    let run = rig.start(["run", GOAL, "--every", "5"]);
    rig.provider.wait_for(|_| true);
    assert_eq!((&rig.status()["outcome"], &rig.status()["activity"]["kind"]), (&json!(null), &json!("working")));
    rig.attain(["resume"]).exits(1).says("active already");
    rig.attain(["send", &rig.session(), "please stop"]).exits(0);
    gate.open();
    run.wait().exits(5);
    assert_eq!(rig.provider.requests_for("agent")[1].last_user_text(), "please stop");
}

#[test]
fn a_pause_from_another_process_ends_the_run_with_exit_eight() {
    let rig = project(Script::new().agent([Say::hang(), fix(), Say::text("Done.")]).judge([met()]).start());
    let run = rig.start(["run", GOAL]);
    rig.provider.wait_for(|_| true);
    assert!(rig.attain(["send", &rig.session(), "/goal pause"]).exits(0).stdout.contains("/goal resume"));
    run.wait().exits(8);
    rig.attain(["send", &rig.session(), "/subgoal the answer is 42"]).exits(0);
    rig.attain(["resume"]).exits(0);
    assert!(rig.provider.requests_for("judge")[0].last_user_text().contains("1. the answer is 42"));
}

#[test]
fn a_replaced_goal_says_what_went_with_it_and_the_run_lasts_until_the_new_one_stops() {
    let rig = project(Script::new().agent([Say::hang(), fix(), Say::text("Done.")]).judge([met()]).start());
    let run = rig.start(["run", "an earlier goal", "--check", "false", "--max-turns", "7"]);
    rig.provider.wait_for(|_| true);
    rig.attain(["send", &rig.session(), "/goal all tests pass --max-turns=3"]).exits(0);
    run.wait().exits(0).says("With it went:\n  Check: false\n  Limits: 7 turns").says("1/3 turns");
}

#[test]
fn a_blocked_goal_shows_its_question_and_takes_an_answer() {
    let agent = [Say::text("Which number?"), fix(), Say::text("Done.")];
    let rig = project(Script::new().agent(agent).judge([Say::verdict("blocked", "Which number?"), met()]).start());
    rig.attain(["run", GOAL]).exits(5).says("Goal blocked: Which number?").says("--message");
    rig.attain(["resume", "--message", "42"]).exits(0);
    assert_eq!(rig.provider.requests_for("agent")[1].last_user_text(), "42");
    rig.attain(["resume"]).exits(1).says("final");
}

#[test]
fn a_signal_during_a_command_a_check_or_a_judgement_interrupts_cleanly() {
    let sleeper = "echo $$ > pid.new; mv pid.new pid; sleep 1000";
    let check = format!("! grep -q 42 answer || {{ {sleeper}; }}");
    for (signal, code, first, check, judge) in [
        ("INT", 130, Say::shell(sleeper), "true", met()),
        ("TERM", 143, fix(), &*check, met()),
        ("INT", 130, fix(), "true", Say::hang()),
    ] {
        let rig = project(Script::new().agent([first, Say::text("Done.")]).judge([judge]).start());
        let run = rig.start(["run", GOAL, "--check", check, "--json"]);
        eventually("the work", || {
            (rig.read("pid").is_some() || !rig.provider.requests_for("judge").is_empty()).then_some(())
        });
        run.signal(signal);
        assert_eq!(run.wait().exits(code).last()["outcome"], "interrupted");
        assert!(rig.read("pid").is_none() || !is_alive(&rig.work.join("pid")));
    }
}

#[test]
fn stop_hooks_send_the_agent_back_after_an_ordinary_turn_and_a_broken_one_blocks_nothing() {
    let rig = rig(Script::new().agent([Say::text("Hello.")]).judge([Say::verdict("blocked", "Which one?")]).start());
    rig.attain(["run", GOAL]).exits(5);
    rig.attain(["send", &rig.session(), "/clear"]).exits(0);
    for (hook, runs) in [
        (r#"grep -q '"stop_hook_active":false' && echo '{"decision": "block", "reason": "Run the tests."}'; true"#, 2),
        ("echo Again. >&2; exit 2", 9),
        ("no-such-program", 1),
    ] {
        rig.configure(json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": hook}]}]}}));
        let before = rig.provider.requests_for("agent").len();
        rig.attain(["send", &rig.session(), "hi"]).exits(0);
        assert_eq!(rig.provider.requests_for("agent").len() - before, runs, "{hook}");
    }
}

#[test]
fn a_script_cannot_spend_outside_a_stopped_goals_budgets_by_sending_to_it() {
    let rig = rig(Script::new().agent([Say::text("Hm.")]).judge([not_met()]).start());
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["send", &rig.session(), "carry on"]).exits(1).says("--message");
    rig.attain(["send", &rig.session(), "/loop 1m ping"]).exits(1).says("stays open");
    assert_eq!(rig.provider.requests().len(), 2);
}

#[test]
fn a_resume_that_is_refused_changes_no_setting() {
    let rig = rig(Script::new()
        .agent([Say::text("Hm."), Say::shell("touch ~/escaped"), Say::text("Hm.")])
        .judge([not_met()])
        .start());
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["resume", "--sandbox", "off", "--max-turns", "1"]).exits(1);
    rig.attain(["resume", "--model", "typo:x"]).exits(1);
    rig.attain(["resume"]).exits(3);
    assert!(!rig.home.join("escaped").exists());
}

#[test]
fn a_message_during_the_last_reply_of_the_last_turn_is_read() {
    let gate = Gate::new();
    let rig = project(
        Script::new().agent([fix(), Say::text("Done.").after(&gate), Say::text("Noted.")]).judge([met()]).start(),
    );
    let run = rig.start(["run", GOAL, "--max-turns", "1"]);
    rig.provider.wait_for(|seen| seen.follows_tool());
    rig.attain(["send", &rig.session(), "one more thing"]).exits(0);
    gate.open();
    assert_eq!(run.wait().exits(0).stdout, "Noted.\n");
}

#[test]
fn a_reader_that_stops_reading_does_not_hold_up_the_goal() {
    let rig = rig(attain_testkit::Provider::start(|seen| Say::shell(format!("seq {0}000 {0}999", seen.number))));
    let mut run = rig
        .command(["run", GOAL, "--json", "--max-tokens", "2M"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    rig.provider.wait_for(|_| true);
    eventually("the stop", || (rig.status()["outcome"] == "exhausted").then_some(()));
    run.kill().and_then(|()| run.wait()).unwrap();
}
