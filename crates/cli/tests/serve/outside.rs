//! The server as real Chromium and schemathesis find it. `scripts/test-web` sets these up and runs them.

use std::process::Command;

use attain_testkit::{Api, Ran};

use crate::*;

/// Runs a scenario of `crates/server/web/tests/scenarios.js`.
fn browse(served: &Served, scenario: &str) {
    let link = served.url(&format!("/#token={}", served.token));
    let setup = json!({"scenario": scenario, "link": link, "folder": served.rig.work, "home": served.rig.home});
    let scenarios = concat!(env!("CARGO_MANIFEST_DIR"), "/../server/web/tests/scenarios.js");
    Ran::from(Command::new("node").args([scenarios, &setup.to_string()]).output().unwrap()).exits(0);
}

/// A project in the home folder, so that pages show it as `~/slugify`.
fn project(script: Script) -> attain_testkit::Rig {
    let mut rig = rig(script.start());
    rig.work = rig.home.join("slugify");
    rig.write("slug.sh", "slug() {\n  echo \"$1\" | tr ' ' '-'\n}\n");
    let expect = |text, slug| format!("[ \"$(slug '{text}')\" = {slug} ] || {{ echo 'FAILED: {slug}'; exit 1; }}\n");
    rig.write("test.sh", &[". ./slug.sh\n", &expect("A b", "a-b"), &expect("a  b", "a-b"), "echo 2 passed\n"].concat());
    rig
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_goal_is_set_paused_extended_resumed_met_and_found_on_the_dashboard() {
    let edit = |old: &str, new: &str| Say::tool("edit", json!({"path": "slug.sh", "old": old, "new": new}));
    let agent = [
        Say::tool("read", json!({"path": "slug.sh"})),
        edit("  echo \"$1\" | tr ' ' '-'", "  echo \"$1\" | tr 'A-Z' 'a-z' | tr ' ' '-'"),
        Say::text("`slug` kept capitals, so I lowered the text before joining the words."),
        Say::text("Two spaces still give **two** dashes. I will squeeze them.")
            .and(edit("tr ' ' '-'", "tr -s ' ' '-'")),
        Say::hang(),
        Say::write("README.md", "# slugify\n\n`slug 'A  b'` prints `a-b`.\n").and(Say::shell("sh test.sh")),
        Say::text("Both tests pass now:\n\n- capitals are lowered\n- runs of spaces become one dash"),
    ];
    let judge = [
        Say::verdict("not_met", "Capitals are handled, but nothing shows that repeated spaces become one dash."),
        Say::verdict("met", "Both tests pass, and the README has an example.").confirm("sh test.sh"),
    ];
    let rig = project(Script::new().agent(agent).judge(judge));
    rig.configure("{\n  // Mine.\n  \"goal\": {}\n}\n");
    let served = Served::start(rig, &["--model", Api::Anthropic.model()]);
    browse(&served, "goal");
    assert!(served.rig.provider.requests_for("judge")[1].contains("the README has an example"));
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_reply_streams_and_its_markup_stays_text() {
    let reply = "<img src=x onerror=alert(1)> [run](javascript:alert(1)) ![pixel](/pixel) **bold**";
    let agent = [Say::shell("echo '<b id=page>out</b>'"), Say::text(reply), Say::stall()];
    browse(&Served::start(project(Script::new().agent(agent)), &[]), "chat");
}

#[test]
#[ignore = "needs Node and Chromium"]
fn what_is_typed_and_what_answers_it_are_not_lost() {
    browse(&Served::start(project(Script::new().agent([Say::text("Noted."), Say::text("Noted.")])), &[]), "input");
}

#[test]
#[ignore = "needs Node and Chromium"]
fn approvals_are_answered_on_the_page() {
    let agent = [Say::shell("touch denied"), Say::shell("touch allowed"), Say::text("Done.")];
    let served = Served::start(project(Script::new().agent(agent)), &["--sandbox", "off"]);
    browse(&served, "approvals");
    assert_eq!((served.rig.read("denied"), served.rig.read("allowed")), (None, Some(String::new())));
}

#[test]
#[ignore = "needs Node and Chromium"]
fn a_long_session_of_another_process_shows_up_live_and_opens_at_its_end() {
    let steps = (1..=120).map(|step| Say::shell(format!("echo step-{step}"))).chain([Say::hang()]);
    let served = Served::start(project(Script::new().agent(steps)), &[]);
    std::thread::scope(|scope| {
        let browser = scope.spawn(|| browse(&served, "elsewhere"));
        attain_testkit::eventually("the page", || {
            served.rig.read("watching").or(browser.is_finished().then(String::new))
        });
        served.rig.attain(["run", "count to 120"]).exits(8);
    });
}

#[test]
#[ignore = "needs Node and Chromium"]
fn an_open_page_drops_old_messages_and_settles_a_long_reply() {
    let steps = (1..=190).map(|step| Say::shell(format!("echo step-{step}")));
    let long: String = (1..=2000).map(|number| format!("Paragraph {number}.\n\n")).collect();
    let script = Script::new().agent(steps.chain([Say::text("Counted."), Say::text(long).stalled()]));
    browse(&Served::start(project(script), &[]), "long");
}

#[tokio::test]
#[ignore = "needs schemathesis"]
async fn schemathesis_finds_no_server_error() {
    let script = Script::new().agent([Say::text("Hello.")]).judge([Say::verdict("blocked", "What is meant?")]);
    let served = serve(script);
    let session = served.create(json!({})).await;
    Events::of(served.message(&session, GOAL)).await.rest().await;
    // All input goes to one confined session, since it may hold commands. Its stream must end.
    let id = session.rsplit('/').next().unwrap();
    let config = served.rig.home.join("schemathesis.toml");
    let settings = format!(
        "[parameters]\n\"path.id\" = \"{id}\"\n\"query.until\" = \"idle\"\n\
         [[operations]]\ninclude-operation-id = \"session.delete\"\nparameters = {{ \"path.id\" = \"none\" }}\n"
    );
    std::fs::write(&config, settings).unwrap();
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut command = Command::new("schemathesis");
    command.current_dir(&served.rig.home).env("NO_PROXY", "127.0.0.1").arg("--config-file").arg(config);
    command.args(["run", &served.url("/api/openapi.json"), "-H", &format!("Authorization: Bearer {}", served.token)]);
    command.args(["--checks", checks, "--phases", "examples,coverage,fuzzing", "--max-examples", "50", "--seed", "1"]);
    println!("{}", Ran::from(command.args(["--request-timeout", "120"]).output().unwrap()).exits(0).stdout);
    assert_eq!(served.process.stderr(), "");
}
