//! A limit is a limit.

use attain_testkit::{Provider, Say, Script, Seen};
use serde_json::json;

use crate::*;

fn runaway() -> Provider {
    Provider::start(|seen: &Seen| Say::shell(format!("seq {0}000 {0}900", seen.number)))
}

#[test]
fn a_runaway_run_stays_under_its_tokens_and_dollars() {
    let rig = rig(runaway());
    let outcome = rig.attain(["run", GOAL, "--max-tokens", "100k", "--json"]).exits(3).last();
    assert!((80_000..=100_000).contains(&rig.provider.totals().tokens()), "{outcome}");
    assert_eq!((&outcome["tokens"], &outcome["turns"]), (&json!(rig.provider.totals().tokens()), &json!(0)));

    let outcome = rig.attain(["run", GOAL, "--max-cost", "$0.10", "--json"]).exits(3).last();
    assert!((0.03..=0.10).contains(&outcome["cost_usd"].as_f64().unwrap()), "{outcome}");
}

#[test]
fn resuming_an_exhausted_goal_grants_its_budget_again_and_spend_never_resets() {
    let rig = rig(runaway());
    rig.attain(["run", GOAL, "--max-tokens", "30k"]).exits(3).says("needs up to");
    rig.attain(["resume"]).exits(3).says("granted again: 30k tokens more");
    assert!((30_000..=60_000).contains(&rig.status()["tokens"].as_u64().unwrap()));
    rig.attain(["resume", "--max-tokens", "20k"]).exits(1).says("Budgets are totals");
}

#[test]
fn a_cost_limit_with_an_unknown_price_is_refused_at_the_start() {
    let rig = rig(runaway());
    rig.attain(["run", GOAL, "--max-cost", "5", "--model", "anthropic:unheard-of"]).exits(1).says("price");
    assert!(rig.provider.requests().is_empty());
}

#[test]
fn time_runs_out_in_the_middle_of_a_command_or_a_request() {
    for say in [Say::shell("sleep 1000"), Say::hang()] {
        let rig = rig(Script::new().agent([say]).start());
        assert_eq!(rig.attain(["run", GOAL, "--max-time", "1s", "--json"]).exits(3).last()["exhausted"], "time");
    }
}

#[test]
fn passing_errors_cost_no_turn_and_a_cut_stream_is_paid_for() {
    let agent = [Say::status(529).header("retry-after-ms", 1), Say::cut(), fix(), Say::text("Done.")];
    let rig = project(Script::new().agent(agent).judge([met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(0).last()["turns"], 1);
    let spent = rig.events("spent");
    assert_eq!((&spent[0]["usage"]["prompt"], &spent[1]["basis"]), (&json!(0), &json!("estimated")));
    assert!(spent[1]["usage"]["prompt"].as_u64().unwrap() > 0);
}

#[test]
fn a_usage_limit_is_one_visible_wait() {
    let rig = rig(Script::new().agent([Say::status(429).header("retry-after", 7_200)]).start());
    let run = rig.start(["run", GOAL]);
    attain_testkit::eventually("the wait", || run.stderr().contains("Waiting for the reset: 2h").then_some(()));
    assert_eq!((&rig.status()["activity"]["kind"], rig.provider.requests().len()), (&json!("waiting"), 1));
    run.signal("INT");
    run.wait().exits(130);
}

#[test]
fn the_same_call_ten_times_ends_the_run_as_a_turn_and_then_the_goal_stalls() {
    let rig = rig(Script::new().agent([Say::shell("echo same")]).judge([not_met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(4).last()["turns"], 4);
    assert_eq!(rig.provider.requests_for("agent").len(), 40);
}

#[test]
fn a_resume_has_the_permissions_of_the_first_turn_whatever_the_config_says_by_then() {
    let probe = Say::shell("touch ~/granted/file ~/other/file");
    let rig = rig(Script::new().agent([Say::text("Hm."), probe, Say::text("Hm.")]).judge([not_met()]).start());
    rig.sh("mkdir ~/granted ~/other");
    rig.attain(["run", GOAL, "--max-turns", "1", "--allow-path", "../home/granted"]).exits(3);
    rig.configure(json!({"sandbox": {"mode": "off"}}));
    rig.attain(["resume"]).exits(3).says("--allow-path");
    assert_eq!(rig.sh("cd; ls granted other"), "granted:\nfile\n\nother:\n");
}

#[test]
fn the_agent_cannot_widen_its_sandbox_by_posing_as_a_linked_worktree() {
    let pose = Say::shell(r#"echo "gitdir: $PWD" > .git; echo "$PWD/.git" > gitdir"#);
    let agent = [pose, Say::text("Hm."), Say::shell("touch ../../outside"), Say::text("Hm.")];
    let rig = rig(Script::new().agent(agent).judge([not_met()]).start());
    rig.sh("mkdir -p worktrees/feature");
    rig.attain(["-C", "worktrees/feature", "run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["-C", "worktrees/feature", "resume"]).exits(3);
    assert_eq!(rig.read("outside"), None);
}
