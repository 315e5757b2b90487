//! `attain acp`, driven by the official TypeScript client library. The scenarios are in `scenarios.js`.
//! After `npm ci` in this folder: `cargo test -p attain --test editor -- --ignored`.

use std::collections::BTreeMap;
use std::process::Command;

use attain_testkit::{Ran, Rig, Say, Script};
use serde_json::json;

fn drive(scenario: &str, script: Script) -> Rig {
    let program = env!("CARGO_BIN_EXE_attain");
    let rig = Rig::new(program, script.start());
    rig.write("answer", "41\n");
    let env: BTreeMap<_, _> = rig.env.iter().cloned().collect();
    let setup = json!({"scenario": scenario, "program": program, "folder": rig.work, "env": env});
    let scenarios = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/editor/scenarios.js");
    Ran::from(Command::new("node").args([scenarios, &setup.to_string()]).output().unwrap()).exits(0);
    rig
}

fn met() -> Say {
    Say::verdict("met", "The answer is 42.").confirm("grep -qx 42 answer")
}

#[test]
#[ignore = "needs Node"]
fn a_whole_goal_streams_within_one_prompt_and_a_reload_replays_it() {
    let edit = Say::tool("edit", json!({"path": "answer", "old": "41", "new": "42"}));
    let agent = [Say::shell("exit 3").thinking("Hmm."), Say::text("Not yet."), edit, Say::text("Done.")];
    drive("goal", Script::new().agent(agent).judge([Say::verdict("not_met", "It is 41."), met()]));
}

#[test]
#[ignore = "needs Node"]
fn cancel_pauses_the_goal_and_the_end_of_input_interrupts_it() {
    let sleeper = Say::shell("echo $$ > pid.new; mv pid.new pid; sleep 1000");
    let rig = drive("cancel", Script::new().agent([sleeper]));
    assert_eq!(rig.events("halted").iter().map(|it| &it["by"]).collect::<Vec<_>>(), ["pause", "close"]);
    assert!(!attain_testkit::is_alive(&rig.work.join("pid")));
}

#[test]
#[ignore = "needs Node"]
fn without_a_sandbox_each_command_is_a_permission_request() {
    let agent = ["touch denied", "touch once", "touch always", "touch unasked"].map(Say::shell);
    let rig = drive("approvals", Script::new().agent(agent.into_iter().chain([Say::text("Done.")])));
    assert_eq!(rig.sh("ls"), "always\nanswer\nonce\nunasked\n");
}

#[test]
#[ignore = "needs Node"]
fn mentions_reach_the_model_and_are_never_read_as_flags() {
    let script = Script::new().agent([Say::text("Seen.")]).judge([Say::verdict("not_met", "No.")]);
    let rig = drive("context", script);
    let expected = "compare @/my notes.md with @/a.rs#L1-2\n\n@/a.rs#L1-2:\n````\n``` --max-turn 5\n````";
    assert_eq!(rig.provider.requests_for("agent")[0].last_user_text(), expected);
    assert_eq!(rig.status()["goal"], "tidy @/a.rs#L1-2");
    let about_a_path = rig.provider.requests_for("agent").pop().unwrap().last_user_text().to_owned();
    assert!(about_a_path.contains("/api/users") && about_a_path.contains("--max-turn 5"), "{about_a_path}");
}

#[test]
#[ignore = "needs Node"]
fn the_editors_mcp_server_is_used() {
    drive("mcp", Script::new().agent([Say::tool("mcp__lent__greet", json!({})), Say::text("Done.")]));
}
