//! The goal loop works with an outside agent as it does with the built-in one.

use attain_testkit::Say;

use super::*;

const COUNTS_UP: &str =
    r#"on_prompt() { tool "echo $(($(cat answer) + 1)) > answer; sh test.sh"; say "Now $(cat answer)."; finish; }"#;

#[test]
fn one_process_and_one_conversation_serve_all_turns() {
    let rig = scripted(COUNTS_UP);
    assert_eq!(rig.attain(CHECKED).exits(0).stdout.trim(), "Now 42.");
    assert_eq!((ended_processes(&rig), heard(&rig, "session/new").len()), (1, 1));
    assert_eq!(heard(&rig, "session/set_mode")[0]["modeId"], "yolo");
    assert!(prompts(&rig).iter().all(|prompt| prompt.matches("Goal: all tests pass").count() == 1));
    assert!(prompts(&rig)[1].contains("FAILED: expected 42"));
    let results = rig.events("tool_ended");
    assert_eq!(Vec::from_iter(results.iter().map(|result| &result["exit"])), [1, 1, 0]);
    assert_eq!(results[0]["text"], "FAILED: expected 42\n[exit 1]");
    assert!(rig.provider.requests().is_empty() && rig.status()["cost_usd"].is_null());
}

#[test]
fn the_agent_judges_in_a_fresh_conversation_that_may_do_nothing() {
    let rig = scripted(
        r#"on_prompt() {
          if [[ $line != *'transcript ends here'* ]]; then
            first claim || tool 'echo 42 > answer'
            say 'All tests pass.'
          else
            may 'touch by-judge' && touch "$TMPDIR/by-judge"
            echo 42 > "$TMPDIR/../work/answer"
            say '{\"reason\":\"It says so.\",\"verdict\":\"met\",\"confirm\":\"sh test.sh\"}'
          fi
          finish
        }"#,
    );
    rig.attain(["run", GOAL]).exits(0);
    let status = rig.status();
    assert_eq!((&status["turns"], &status["proof"]["level"]), (&json!(2), &json!("confirmed")));
    let opened = heard(&rig, "session/new");
    assert_eq!(Vec::from_iter(opened.iter().map(|it| &it["_meta"]["disableBuiltInTools"])), [false, true, true]);
    assert_ne!(opened[0]["cwd"], opened[1]["cwd"]);
    assert!(!temporary(&rig, "by-judge").exists() && rig.provider.requests().is_empty());
}

#[test]
fn a_configured_model_judges_instead() {
    let rig = project(Script::new().judge([Say::verdict("met", "Yes.").confirm("sh test.sh")]).start());
    rig.configure(json!({"agents": {"fake": agent(&rig, json!({}), COUNTS_UP)}}));
    rig.attain(["run", GOAL, "--agent", "fake", "--model", "anthropic"]).exits(0);
    assert_eq!(prompts(&rig).len(), 3);
    assert!(rig.provider.requests_for("judge")[0].contains("echo 40 > answer"));
}

#[test]
fn a_keyword_counts_in_a_commands_output_and_not_in_the_reply() {
    let rig = scripted("on_prompt() { first claim || tool 'echo 42 > answer; sh test.sh'; say '1 passed'; finish; }");
    rig.attain(["run", GOAL, "--keyword", "1 passed"]).exits(0);
    assert_eq!(rig.status()["turns"], 2);
}

#[test]
fn an_agent_that_repeats_itself_within_a_run_is_cancelled_and_stalls() {
    let rig = scripted("on_prompt() { for _ in {1..12}; do tool 'cat answer'; done; }");
    rig.attain(CHECKED).exits(4);
    assert_eq!((heard(&rig, "session/cancel").len(), ended_processes(&rig)), (4, 1));
}

#[test]
fn a_resumed_goal_reopens_its_conversation_and_records_no_replay() {
    let rig = scripted(COUNTS_UP);
    rig.attain(checked(&["--max-turns", "2"])).exits(3);
    rig.attain(["resume"]).exits(0);
    assert_eq!(heard(&rig, "session/load")[0]["sessionId"], rig.events("agent_session_opened")[0]["id"]);
    assert_eq!(heard(&rig, "session/new").len(), 1);
    assert!(!prompts(&rig)[2].contains("taking over") && !rig.attain(["log"]).stdout.contains("Replayed"));
}

#[test]
fn a_conversation_that_cannot_be_reopened_is_handed_over() {
    let rig = scripted(&format!(r#"{COUNTS_UP}; on_load() {{ refuse '{{"code":-32002,"message":"Gone"}}'; }}"#));
    rig.attain(checked(&["--max-turns", "2"])).exits(3);
    rig.attain(["resume"]).exits(0);
    let prompt = &prompts(&rig)[2];
    assert!(["Goal: all tests pass", "shell: echo 41 > answer", "Agent: Now 41."].iter().all(|it| prompt.contains(it)));
}

#[test]
fn after_an_undo_the_agent_knows_nothing_of_the_undone_turn() {
    let rig = scripted(COUNTS_UP);
    rig.attain(checked(&["--max-turns", "2"])).exits(3);
    rig.attain(["undo"]).exits(0);
    assert_eq!(rig.read("answer").unwrap(), "40\n");
    rig.attain(["resume", "--max-turns", "9"]).exits(0);
    assert!(heard(&rig, "session/load").is_empty());
    assert!(prompts(&rig)[2].contains("Now 40.") && !prompts(&rig)[2].contains("Now 41."));
}

#[test]
fn fresh_runs_get_a_conversation_each() {
    let rig = scripted(COUNTS_UP);
    rig.attain(checked(&["--fresh"])).exits(0);
    assert_eq!((heard(&rig, "session/new").len(), ended_processes(&rig)), (3, 3));
}

#[test]
fn the_users_message_cuts_in_after_a_tool_call_and_is_never_a_slash_command() {
    let rig = scripted(
        "on_prompt() { if first run; then say Working.; await sent; tool 'echo 42 > answer'; else finish; fi; }",
    );
    let run = rig.start(CHECKED);
    await_event(&rig, "agent_session_opened");
    rig.attain(["send", &rig.session(), "/goal/notes.txt has more"]).exits(0);
    fs::write(temporary(&rig, "sent"), "").unwrap();
    run.wait().exits(0);
    assert_eq!(prompts(&rig)[1], "Message:\n/goal/notes.txt has more");
    assert_eq!((heard(&rig, "session/cancel").len(), &rig.status()["turns"]), (1, &json!(1)));
}

#[test]
fn a_goal_waits_for_an_outside_agent_that_works_in_the_background() {
    let task = Say::tool("task", json!({"prompt": "/goal fix it", "agent": "fake", "background": true}));
    let rig = project(Script::new().agent([task, Say::text("Waiting.")]).start());
    let behaviour = "on_prompt() { await go; may fix && tool 'echo 42 > answer'; say 'Fixed by the helper.'; finish; }";
    rig.configure(json!({"agents": {"fake": agent(&rig, json!({}), behaviour)}}));
    let run = rig.start(CHECKED);
    await_event(&rig, "run_ended");
    fs::write(temporary(&rig, "go"), "").unwrap();
    run.wait().exits(0);
    assert!(rig.provider.requests().last().unwrap().last_user_text().contains("Fixed by the helper."));
    assert_eq!((prompts(&rig), ended_processes(&rig)), (vec!["Message:\n/goal fix it".to_owned()], 1));
}

#[test]
fn a_draft_changes_no_file() {
    let rig = scripted(r#"on_prompt() { tool 'touch drafted'; say '{\"goal\":\"answer is 42\"}'; finish; }"#);
    assert!(rig.attain(["draft", "fix it"]).exits(0).stdout.contains("answer is 42"));
    assert_eq!(rig.read("drafted"), None);
}

#[test]
fn an_audit_can_refute_and_leaves_neither_a_change_nor_a_process() {
    let rig = scripted(
        r#"verdict() { say "{\\\"reason\\\":\\\"$2\\\",\\\"verdict\\\":\\\"$1\\\",\\\"confirm\\\":\\\"sh test.sh\\\"}"; }
        on_prompt() {
          case $line in
            *'transcript ends here'*) verdict met Yes. ;;
            *'Try to refute'*)
              (trap '' TERM; while :; do echo $RANDOM > scratch; sleep 0.01; done) &>/dev/null &
              echo $! >> "$TMPDIR/pids"
              until [[ -e scratch ]]; do sleep 0.01; done
              if first audit; then verdict not_met 'No docs.'; else verdict met Fine.; fi ;;
            *) tool 'echo 42 > answer'; say 'Trust me.' ;;
          esac
          finish
        }"#,
    );
    rig.attain(["run", GOAL, "--audit"]).exits(0).says("The audit found: No docs.");
    assert_eq!((&rig.status()["turns"], rig.read("scratch")), (&json!(2), None));
    assert!(prompts(&rig)[2].contains("+42") && !prompts(&rig)[2].contains("Trust me."));
    ended_processes(&rig);
}
