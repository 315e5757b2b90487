//! An agent that misbehaves gives a named stop, and leaves no process.

use super::*;

const DAEMON: &str = r#"setsid sleep 600 & echo $! >> "$TMPDIR/pids""#;

#[test]
fn each_way_to_break_is_named() {
    for (behaviour, reason) in [
        ("echo 'no such module' >&2; exit 9", "fake exited with status 9. It last printed: no such module"),
        ("on_prompt() { say Starting; kill -9 $$; }", "fake exited with status 137"),
        ("on_prompt() { exec >&-; sleep 600; }", "fake "),
        ("yes $'\\xff junk'", "does not speak the Agent Client Protocol"),
        ("cat /dev/zero", "does not speak the Agent Client Protocol"),
        (r#"on_prompt() { answer '{"stopReason":"refusal"}'; }"#, "Its model refused to go on"),
        ("on_prompt() { say Starting; on_cancel; }", "It cancelled its run unasked"),
        ("on_initialize() { answer 7; }", "does not speak version 1"),
        ("on_new() { answer '[]'; }", "does not speak the Agent Client Protocol"),
        (r#"on_new() { refuse '{"code":-32000,"message":"Sign in"}'; }"#, "fake wants a login (Sign in)"),
        (r#"on_prompt() { refuse '{"code":-32603,"message":"Oops","data":"no model"}'; }"#, "Oops: no model"),
    ] {
        let rig = scripted(&format!("{{ {DAEMON}; }} >/dev/null 2>&1\n{behaviour}"));
        rig.attain(CHECKED).exits(7).says(reason);
        assert_eq!((ended_processes(&rig), &rig.status()["turns"]), (2, &json!(0)), "{behaviour}");
    }
}

#[test]
fn a_crash_is_seen_although_a_child_holds_the_output_open() {
    let rig = scripted(&format!("on_prompt() {{ {DAEMON}; exit 3; }}"));
    rig.attain(CHECKED).exits(7).says("exited with status 3");
    assert_eq!(ended_processes(&rig), 2);
}

#[test]
fn a_hang_ends_after_the_stated_time_even_with_signs_of_life() {
    for behaviour in [
        "on_prompt() { sleep 600; }",
        "on_prompt() { while :; do cost 0; sleep 0.1; done; }",
        "on_initialize() { while :; do say Loading; sleep 0.1; done; }",
    ] {
        let rig = scripted_as("fake", json!({"maxSilence": "1s"}), behaviour);
        rig.attain(CHECKED).exits(7).says("fake made no progress for 1s");
    }
}

#[test]
fn stray_lines_and_unknown_messages_do_no_harm() {
    let rig = scripted(
        r#"echo 'Welcome!'
        on_prompt() {
          update '"sessionUpdate":"invented","toolCallId":7,"cost":[]'; send '"method":"session/update","params":3'
          send '"id":"x","method":"own/request"'; hear; [[ $line == *-32601* ]] && tool 'echo 42 > answer'; finish
        }"#,
    );
    rig.attain(CHECKED).exits(0);
}

#[test]
fn an_interrupt_cancels_the_prompt_and_counts_what_it_spent() {
    let rig = scripted(r#"on_prompt() { say Working; }; on_cancel() { cost 0.25; answer '{}'; }"#);
    let run = rig.start(CHECKED);
    await_event(&rig, "agent_session_opened");
    run.signal("INT");
    run.wait().exits(130);
    assert_eq!((heard(&rig, "session/cancel").len(), ended_processes(&rig)), (1, 1));
    assert_eq!(rig.status()["cost_usd"], 0.25);
}

#[test]
fn an_agent_that_ignores_cancel_is_killed() {
    let rig = scripted("trap '' TERM; on_prompt() { while :; do say 'Busy.'; sleep 0.2; done; }");
    let run = rig.start(CHECKED);
    await_event(&rig, "agent_session_opened");
    run.signal("TERM");
    run.wait().exits(143).says("fake did not stop when asked to");
    assert_eq!(ended_processes(&rig), 1);
}

#[test]
fn a_goal_is_resumed_after_its_agent_crashed() {
    let rig = scripted("on_prompt() { say Hm; first run && exit 1; tool 'echo 42 > answer'; finish; }");
    rig.attain(CHECKED).exits(7);
    rig.attain(["resume"]).exits(0);
}

#[test]
fn a_missing_adapter_comes_with_the_command_that_installs_it() {
    let mut rig = project(Script::new().start());
    rig.set_env("PATH", rig.home.clone().to_str().unwrap());
    rig.attain(checked(&["--agent", "codex"])).exits(1).says("npm install -g @agentclientprotocol/codex-acp");
    rig.attain(checked(&["--agent", "clod"])).exits(1).says("claude, codex, gemini, opencode, qwen");
}

#[test]
fn with_no_model_an_installed_agent_is_offered_first() {
    let mut rig = project(Script::new().start());
    rig.env.retain(|(name, _)| !name.ends_with("_API_KEY"));
    // The provider answers no list of models under this path.
    for name in ["LLAMACPP_BASE_URL", "OLLAMA_HOST"] {
        rig.set_env(name, &format!("{}/none", rig.provider.url()));
    }
    rig.set_env("PATH", rig.home.clone().to_str().unwrap());
    std::os::unix::fs::symlink(AGENT, rig.home.join("codex")).unwrap();
    let error = rig.attain(["run", GOAL]).exits(1).says("npm install -g").says("No model is set up").stderr;
    assert!(error.lines().next().unwrap().ends_with("--agent codex"), "{error}");
    std::os::unix::fs::symlink(AGENT, rig.home.join("codex-acp")).unwrap();
    assert!(rig.attain(["doctor"]).stdout.contains("home/codex-acp"));
}
