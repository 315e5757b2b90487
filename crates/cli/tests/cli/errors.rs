//! Mistakes get a short message that says what to do.

use attain_testkit::{Options, Ran, Say, Script};
use serde_json::json;

use crate::*;

#[track_caller]
fn refused(ran: Ran, code: i32, advice: &str) {
    let ran = ran.exits(code).says(advice);
    assert!(ran.stderr.lines().count() <= 10 && ran.stdout.is_empty(), "{ran:#?}");
}

/// An address on which this test's own server listened, and nothing does now.
fn dead_address() -> String {
    format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

#[test]
fn wrong_usage_sends_nothing_and_leaves_no_session() {
    let rig = rig(Script::new().start());
    rig.write("huge.txt", &"x".repeat(100_001));
    for (args, advice) in [
        (&["run", " "][..], "empty"),
        (&["run"], "GOAL"),
        (&["run", "fix", "the", "tests"], "Quote the goal"),
        (&["run", GOAL, "--max-turns", "0"], "above zero"),
        (&["run", GOAL, "--max-cost=0"], "above zero"),
        (&["run", GOAL, "--max-time", "90"], "90m"),
        (&["run", GOAL, "--max-turn", "5"], "--max-turns"),
        (&["run", GOAL, "--evaluator", "check"], "--check"),
        (&["run", "-f", "missing.txt"], "missing.txt"),
        (&["run", "-f", "huge.txt"], "characters"),
        (&["run", "huge.txt"], "run -f huge.txt"),
        (&["draft", &"x".repeat(100_001)], "characters"),
        (&["usage", "--days", "99999999999"], "at most"),
        (&["statsu"], "`attain status`"),
        (&["fix", "the", "tests"], "attain run"),
        (&["--model", "a:b", "run", GOAL], "command first"),
    ] {
        refused(rig.attain(args), 2, advice);
    }
    assert!(rig.provider.requests().is_empty() && rig.attain(["sessions", "--json"]).stdout.is_empty());
}

#[test]
fn a_broken_config_is_named_with_its_line() {
    let rig = rig(Script::new().start());
    rig.configure("{\n  // a comment\n  \"model\" \"a:b\"\n}");
    refused(rig.attain(["run", GOAL]), 1, "config.json:3");
    rig.configure("{\"model\": \"a:b”}");
    refused(rig.attain(["run", GOAL]), 1, "curly quotes");
}

#[test]
fn a_wrong_key_names_its_variable() {
    let rig = rig(Options::new().key("another").start(|_| Say::text("Hello.")));
    refused(rig.attain(["run", GOAL]), 7, "ANTHROPIC_API_KEY");
}

#[test]
fn an_unreachable_server_is_named() {
    let (mut rig, address) = (rig(Script::new().start()), dead_address());
    rig.set_env("ANTHROPIC_BASE_URL", &address);
    refused(rig.attain(["run", GOAL]), 7, &address);
}

#[test]
fn with_no_key_a_local_server_is_used_and_with_none_three_lines_say_what_to_do() {
    let mut rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).start());
    rig.env.retain(|(name, _)| !name.ends_with("_API_KEY"));
    rig.set_env("OLLAMA_HOST", &dead_address());
    rig.attain(["run", GOAL]).exits(0);
    rig.set_env("LLAMACPP_BASE_URL", &dead_address());
    assert_eq!(rig.attain(["run", GOAL]).exits(1).says("ANTHROPIC_API_KEY").stderr.lines().count(), 3);
}

#[test]
fn a_projects_config_runs_nothing_until_it_is_trusted_as_it_reads() {
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).start());
    rig.write(".attain/config.json", &json!({"goal": {"checks": ["sh test.sh"]}}).to_string());
    refused(rig.attain(["run", GOAL]), 1, "--trust");
    rig.attain(["trust"]).exits(0);
    rig.attain(["run", GOAL]).exits(0).says("verified by `sh test.sh`");
    rig.write(".attain/config.json", &json!({"onGoalStop": "touch ~/ran"}).to_string());
    refused(rig.attain(["run", GOAL]), 1, "--trust");
    assert!(!rig.home.join("ran").exists());
}

#[test]
fn doctor_says_what_to_fix() {
    let rig = rig(Script::new().start());
    assert!(rig.attain(["doctor"]).exits(0).stdout.contains("anthropic:"));
    rig.configure(json!({"mcpServers": {"notes": {"command": "no-such-server"}}}));
    let findings = rig.attain(["doctor", "--json"]).exits(1).lines();
    assert!(findings.iter().any(|finding| finding["topic"] == "mcp notes" && finding["health"] == "broken"));
}
