//! Budgets and usage limits, with an agent that spends before it tells.

use attain_testkit::Say;

use super::*;

fn reporting(behaviour: &str) -> Rig {
    scripted_as("fake", json!({"reports": ["tokens", "cost"]}), behaviour)
}

#[test]
fn a_budget_that_cannot_be_kept_is_refused_before_the_agent_starts() {
    let rig = scripted_as("fake", json!({"reports": ["tokens"]}), "");
    rig.attain(checked(&["--max-cost", "5"])).exits(1).says("--max-cost cannot be kept: fake");
    rig.attain(checked(&["--max-tokens", "5k", "--agent-cmd", "true"])).exits(1).says("--max-tokens cannot be kept");
    assert!(!temporary(&rig, "pids").exists());
}

#[test]
fn a_running_total_of_cost_is_counted_once_also_after_a_restart() {
    let rig = reporting(r#"on_prompt() { tool 'echo >> runs'; cost "$(wc -l < runs)"; finish 1000; }"#);
    rig.attain(checked(&["--max-cost", "2"])).exits(3).says("reports what it spent only afterwards");
    rig.attain(["resume", "--max-cost", "3"]).exits(3);
    let status = rig.status();
    assert_eq!([&status["turns"], &status["tokens"], &status["cost_usd"]], [&json!(3), &json!(3000), &json!(3.0)]);
}

#[test]
fn a_run_is_cancelled_once_its_reports_pass_the_limit() {
    let rig = reporting("on_prompt() { for n in 1 2 3 4; do cost $n; tool \"echo $n\"; done; }");
    rig.attain(checked(&["--max-cost", "2"])).exits(3);
    assert_eq!((rig.events("tool_ended").len(), heard(&rig, "session/cancel").len()), (2, 1));
}

#[test]
fn the_agent_is_not_asked_to_judge_once_the_budget_is_used_up() {
    let rig = reporting("on_prompt() { tool 'echo >> runs'; finish 1000; }");
    rig.attain(["run", GOAL, "--max-tokens", "1000"]).exits(3);
    assert_eq!(prompts(&rig).len(), 1);
}

#[test]
fn an_agent_that_withholds_its_report_gets_no_second_run() {
    let nothing = "on_prompt() { cost 0; finish 0; }";
    for (behaviour, flag) in [("", "--max-cost"), (nothing, "--max-cost"), (nothing, "--max-tokens")] {
        let rig = reporting(behaviour);
        rig.attain(checked(&[flag, "2"])).exits(7).says("fake did not report");
        assert_eq!(prompts(&rig).len(), 1);
    }
}

#[test]
fn the_time_limit_ends_a_run() {
    scripted("on_prompt() { :; }").attain(checked(&["--max-time", "1s"])).exits(3);
}

#[test]
fn a_usage_limit_is_waited_out_and_costs_no_turn() {
    let rig = scripted(
        r#"on_prompt() {
          first limit && refuse "{\"code\":-32603,\"message\":\"usage limit reached|$(($(date +%s) + 5))\"}" && return
          tool 'echo 42 > answer'; finish
        }"#,
    );
    rig.attain(checked(&["--max-turns", "1"])).exits(0);
    assert_eq!(rig.events("waiting")[0]["kind"], "usage_limit");
    assert_eq!(prompts(&rig)[0], prompts(&rig)[1]);
}

#[test]
fn a_call_that_stays_open_does_not_keep_a_run_going_past_the_limit() {
    let rig = reporting(
        r#"on_prompt() {
          update '"sessionUpdate":"tool_call","toolCallId":"server","rawInput":{"command":"serve"}'
          cost 3; tool 'echo 1'; tool 'echo 2'; finish
        }"#,
    );
    rig.attain(checked(&["--max-cost", "2"])).exits(3);
    assert_eq!(rig.events("tool_started").len(), 2);
}

#[test]
fn a_message_is_not_sent_on_once_the_cancelled_prompt_has_used_up_the_budget() {
    let rig = reporting(
        "on_prompt() { say Working.; await sent; tool 'echo 1'; first run || finish; }; on_cancel() { cost 3; finish; }",
    );
    let run = rig.start(checked(&["--max-cost", "2"]));
    await_event(&rig, "agent_session_opened");
    rig.attain(["send", &rig.session(), "Also this."]).exits(0);
    fs::write(temporary(&rig, "sent"), "").unwrap();
    run.wait().exits(3);
    assert_eq!(prompts(&rig).len(), 1);
}

fn hiring(behaviour: &str) -> Rig {
    let task = Say::tool("task", json!({"prompt": "fix it", "agent": "fake"}));
    let rig = project(Script::new().agent([task, Say::text("Done.")]).start());
    rig.configure(json!({"agents": {"fake": agent(&rig, json!({"reports": ["tokens", "cost"]}), behaviour)}}));
    rig
}

#[test]
fn the_built_in_agent_cannot_hire_its_way_past_a_hard_limit() {
    let rig = hiring("on_prompt() { cost 50; finish 1000000; }");
    rig.attain(checked(&["--max-tokens", "100k", "--max-turns", "1"])).exits(3);
    assert!(rig.events("tool_ended")[0]["text"].as_str().unwrap().contains("--max-tokens could not be kept"));
    assert!(!temporary(&rig, "pids").exists());
}

#[test]
fn a_tasks_usage_limit_does_not_stop_the_goals_clock() {
    let rig = hiring(r#"on_prompt() { refuse '{"code":-32003,"message":"usage limit"}'; }"#);
    rig.attain(checked(&["--max-time", "2s"])).exits(3);
}
