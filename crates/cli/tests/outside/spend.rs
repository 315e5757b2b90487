//! Budgets and usage limits, with an agent that spends before it tells.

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
    let rig = reporting("");
    rig.attain(checked(&["--max-cost", "2"])).exits(7).says("fake did not report");
    assert_eq!(prompts(&rig).len(), 1);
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
