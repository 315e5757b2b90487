//! Jobs, services and subagents.

use attain_testkit::{Provider, Say, Script, Seen, eventually, is_alive};
use serde_json::json;

use crate::*;

fn background(kind: &str, command: &str) -> Say {
    Say::tool("shell", json!({"command": command, "background": kind}))
}

#[test]
fn a_job_causes_no_model_call_while_it_runs_and_one_wake_up() {
    let job = background("task", "until [ -e go ]; do sleep 0.01; done; echo 42 > answer; echo built-it");
    let rig = project(Script::new().agent([job, Say::text("Waiting."), Say::text("Done.")]).judge([met()]).start());
    let run = rig.start(["run", GOAL]);
    eventually("the wait", || run.stderr().contains("waiting for job 1").then_some(()));
    assert_eq!((&rig.status()["activity"]["kind"], rig.provider.requests().len()), (&json!("waiting"), 2));
    rig.write("go", "");
    run.wait().exits(0);
    let purposes: Vec<_> = rig.provider.requests().iter().map(|request| request.purpose.clone()).collect();
    assert_eq!(purposes, ["agent", "agent", "agent", "judge"]);
    assert!(rig.provider.requests()[2].last_user_text().ends_with("\nbuilt-it"));
}

#[test]
fn a_dev_server_delays_no_verdict_and_ends_with_the_session() {
    let server = background("service", "setsid sh -c 'echo $$ > pid; echo listening; sleep 1000' & wait");
    let look = [Say::shell("until [ -s pid ]; do sleep 0.01; done"), Say::tool("job", json!({"id": 1}))];
    let rig = project(
        Script::new().agent([server].into_iter().chain(look).chain([fix(), Say::text("Done.")])).judge([met()]).start(),
    );
    rig.attain(["run", GOAL]).exits(0).says("Ends with the session: setsid");
    assert!(rig.provider.requests()[3].last_tool_result().unwrap().contains("Job 1 is running"));
    assert!(!is_alive(&rig.work.join("pid")));
}

#[test]
fn a_stopped_job_is_not_awaited() {
    let agent =
        [background("task", "sleep 1000"), Say::tool("job", json!({"id": 1, "stop": true})), fix(), Say::text("Done.")];
    let rig = project(Script::new().agent(agent).judge([met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(0).last()["turns"], 1);
}

#[test]
fn a_subagent_starts_empty_reports_once_and_spends_from_the_goal() {
    for in_background in [false, true] {
        let rig =
            project(Provider::start(move |seen: &Seen| match (&*seen.purpose, seen.tool_names().contains(&"task")) {
                ("judge", _) => met(),
                (_, false) if seen.follows_tool() => Say::text("SUB-RESULT"),
                (_, false) => fix(),
                (_, true) if seen.contains("Set the answer.") => Say::text("Delegated."),
                (_, true) => Say::tool("task", json!({"prompt": "Set the answer.", "background": in_background})),
            }));
        let outcome = rig.attain(["run", GOAL, "--json"]).exits(0).last();
        assert_eq!(outcome["tokens"], rig.provider.totals().tokens());
        let requests = rig.provider.requests();
        assert!(requests.iter().all(|request| request.tool_names().contains(&"task") || !request.contains(GOAL)));
        assert_eq!(requests.last().unwrap().text().matches("SUB-RESULT").count(), 1);
    }
}

#[test]
fn runaway_subagents_share_the_budget() {
    let rig = rig(Provider::start(|seen: &Seen| match seen.tool_names().contains(&"task") {
        true if seen.follows_tool() => Say::text("Waiting."),
        true => [(); 3]
            .map(|()| Say::tool("task", json!({"prompt": "Count.", "background": true})))
            .into_iter()
            .reduce(Say::and)
            .unwrap(),
        false => Say::shell(format!("seq {0}000 {0}500", seen.number)),
    }));
    rig.attain(["run", GOAL, "--max-tokens", "150k"]).exits(3);
    assert!(rig.provider.totals().tokens() <= 150_000);
}

#[test]
fn a_background_command_that_fails_at_once_is_reported_in_the_same_turn_or_the_next() {
    let agent = [background("task", "echo port-taken; exit 1"), fix(), Say::text("Done.")];
    let rig = project(Script::new().agent(agent).judge([met()]).start());
    rig.attain(["run", GOAL]).exits(0);
    assert_eq!(rig.provider.requests().last().unwrap().text().matches("port-taken\n[exit 1]").count(), 1);
}
