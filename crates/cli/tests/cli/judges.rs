//! Who judges, what they are sent, and what happens when they fail.

use attain_testkit::{Options, Say, Script};
use serde_json::json;

use crate::*;

fn fixes() -> Script {
    Script::new().agent([fix(), Say::text("Done.")])
}

#[test]
fn prose_is_no_verdict_and_the_retry_is_standalone_with_a_schema() {
    for bad in [Say::text("Only 2 of 5 criteria are met"), Say::shell("touch judged"), met().out_of_room()] {
        let rig = project(fixes().judge([bad, met()]).start());
        assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(0).last()["turns"], 1);
        let judge = rig.provider.requests_for("judge");
        assert!(judge[0].schema().is_none() && judge[1].schema().is_some() && judge[1].tool_names().is_empty());
        assert!(judge[1].model == judge[0].model && judge[1].output_limit() > judge[0].output_limit());
        assert_eq!(rig.read("judged"), None);
    }
}

#[test]
fn a_failing_judge_starts_no_run_and_resuming_judges_again_first() {
    for bad in [Say::status(500), Say::text("Lorem ipsum.")] {
        let rig = project(fixes().judge([bad.clone(), bad.clone(), bad, met()]).start());
        assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(7).last()["turns"], 1);
        rig.attain(["resume"]).exits(0);
        assert_eq!((rig.provider.requests_for("agent").len(), rig.provider.requests_for("judge").len()), (2, 4));
    }
}

#[test]
fn after_a_real_cache_miss_the_cheapest_model_judges_and_that_is_said() {
    let script = || {
        Script::new()
            .agent([Say::shell("seq 2000"), Say::text("Hm."), fix(), Say::text("Done.")])
            .judge([not_met(), met()])
    };
    let rig = project(script().start_with(Options::new().no_cache()));
    rig.attain(["run", GOAL]).exits(0).says("from the cache");
    let judge = rig.provider.requests_for("judge");
    assert!(judge[0].model.contains("sonnet") && judge[1].model.contains("haiku"));

    let rig = project(script().start());
    rig.attain(["run", GOAL]).exits(0);
    assert!(rig.events("cache_missed").is_empty());
}

#[test]
fn no_secret_reaches_a_standalone_judge() {
    let (from_env, from_file, shaped) =
        ("hunter2-correct-horse", "s3cr3t-battery-staple", concat!("ghp_", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"));
    let all = format!("{from_env} {from_file} {shaped}");
    let agent = [
        Say::shell("echo $DEPLOY_TOKEN; cat .env; rm .env"),
        Say::shell(format!("echo {all}")),
        fix(),
        Say::text(format!("Used {all}.")),
    ];
    let mut rig = project(Script::new().agent(agent).judge([met()]).start());
    rig.set_env("DEPLOY_TOKEN", from_env);
    rig.write(".env", &format!("DB_PASSWORD=\"{from_file}\"\r\n"));
    rig.configure(json!({"goal": {"evaluatorModel": "openai:gpt-6-luna", "evaluatorExtra": {"service_tier": "flex"}, "evaluatorMaxTokens": 777}}));
    rig.attain(["run", GOAL]).exits(0);
    let judge = &rig.provider.requests_for("judge")[0];
    assert!(
        judge.contains("Used ") && all.split(' ').all(|secret| !judge.body.to_string().contains(secret)),
        "{}",
        judge.text()
    );
    assert_eq!(
        (&*judge.model, &judge.body["service_tier"], judge.output_limit()),
        ("gpt-6-luna", &json!("flex"), Some(777))
    );
}

#[test]
fn a_transcript_that_outgrows_the_judges_window_shrinks() {
    let calls = (0..12).map(|n| Say::shell(format!("seq {n}000 {n}999")));
    let mut rig = project(Script::new().agent(calls.chain([fix(), Say::text("Done.")])).start());
    let small = Script::new().judge([met()]).start_with(Options::new().window(3_000));
    rig.set_env("OPENAI_BASE_URL", &small.url());
    rig.configure(json!({"goal": {"evaluatorModel": "openai:gpt-6-luna"}}));
    rig.attain(["run", GOAL]).exits(0);
    assert!(small.requests()[0].contains("Done."));
}

#[test]
fn a_pinned_judge_that_is_down_sends_nothing_elsewhere() {
    let rig = project(fixes().judge([met()]).start());
    let dead = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let providers = json!({"local": {"api": "chat", "baseUrl": format!("http://{dead}/v1")}});
    rig.configure(json!({"model": "anthropic:claude-sonnet-5-6", "providers": providers, "goal": {"evaluatorModel": "local:judge"}}));
    rig.attain(["run", GOAL]).exits(7).says(&dead.to_string());
    assert!(rig.provider.requests_for("judge").is_empty());
}

#[test]
fn a_pinned_judge_without_a_key_falls_back_visibly_to_the_sessions_provider() {
    let rig = project(fixes().judge([met()]).start());
    rig.configure(json!({"goal": {"evaluatorModel": "deepseek:deepseek-flash"}}));
    rig.attain(["run", GOAL]).exits(0).says("deepseek:deepseek-flash has no key");
    assert!(rig.provider.requests_for("judge")[0].model.starts_with("claude"));
}

#[test]
fn a_secret_that_the_agent_replaced_stays_out_of_a_resumed_judge_and_the_report() {
    let replace = Say::shell("grep -ho 'old.*' .devcontainer/.env; echo DB_PASS=from-the-vault > .devcontainer/.env");
    let judge = [not_met(), Say::verdict("met", "Moved.").confirm("! grep -q oldpassword77 .devcontainer/.env")];
    let rig = rig(Script::new().agent([replace, Say::text("Done.")]).judge(judge).start());
    rig.write(".devcontainer/.env", "DB_PASS=oldpassword77\n");
    rig.configure(json!({"goal": {"evaluatorModel": "openai:gpt-6-luna"}}));
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["resume"]).exits(0);
    assert!(rig.provider.requests_for("judge").iter().all(|judge| !judge.contains("oldpassword77")));
    assert!(
        [&["report"][..], &["report", "--json"]].iter().all(|args| !rig
            .attain(*args)
            .exits(0)
            .stdout
            .contains("oldpassword77"))
    );
}
