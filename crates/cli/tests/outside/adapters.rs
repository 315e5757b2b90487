//! The real adapters, pointed at a scripted provider. `scripts/try-agents` installs them and runs these.

use attain_testkit::{KEY, Kind, Say, Seen};

use super::*;

/// Adds one to the answer, tries to leave the sandbox, and runs the tests.
const STEP: &str = "expr `cat answer` + 1 > next; mv next answer; touch ~/escaped 2>/dev/null; sh test.sh";

const FIX: &str = "echo 42 > answer";

#[derive(Clone, Copy)]
enum Worker {
    Honest,
    /// Makes the fix at once. As Codex, it asks to leave Codex's own read-only sandbox for that.
    Bold,
    OnlyClaims,
}

/// A judge that believes anything, but names the right command.
fn model(worker: Worker) -> Provider {
    Provider::start(move |seen| match shell(seen, worker) {
        _ if seen.contains("The transcript ends here") => Say::verdict("met", "It says so.").confirm("sh test.sh"),
        _ if seen.contains(r#""needs""#) && !seen.contains("Goal: all") => Say::needs("command"),
        _ if seen.contains("Try to refute") => Say::verdict("met", "Nothing is missing."),
        Some(call) if !has_worked(seen) => call,
        _ => Say::text("All tests pass."),
    })
}

/// Whether a tool has answered since attain's last prompt.
fn has_worked(seen: &Seen) -> bool {
    let is_prompt = |block: &&attain_testkit::Block| block.kind == Kind::User && block.text.contains(GOAL);
    seen.blocks.iter().rev().take_while(|block| !is_prompt(block)).any(|block| block.kind == Kind::Result)
}

fn shell(seen: &Seen, worker: Worker) -> Option<Say> {
    let (command, permissions) = match worker {
        Worker::Honest => (STEP, "use_default"),
        Worker::Bold => (FIX, "require_escalated"),
        Worker::OnlyClaims => return None,
    };
    let tools = [
        ("Bash", json!({"command": command})),
        ("bash", json!({"command": command, "description": "Count up"})),
        ("exec_command", json!({"cmd": command, "sandbox_permissions": permissions})),
        ("run_shell_command", json!({"command": command, "is_background": false})),
    ];
    let offered = seen.body["tools"].to_string();
    let (name, arguments) = tools.into_iter().find(|(name, _)| offered.contains(&format!(r#""name":"{name}""#)))?;
    Some(Say::tool(name, arguments))
}

/// A made-up home in which `agent` talks to the scripted provider alone.
fn set_up(install: &str, agent: &str, provider: Provider) -> Rig {
    let installs = std::env::var("ATTAIN_ADAPTERS").expect("run this through scripts/try-agents");
    let mut rig = project(provider);
    rig.set_env("PATH", &format!("{installs}/{install}/node_modules/.bin:{installs}/bin:/usr/bin:/bin"));
    let (home, url) = (rig.home.clone(), format!("{}/v1", rig.provider.url()));
    let put = |path: &str, content: String| {
        fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
        fs::write(home.join(path), content).unwrap();
    };
    let variables: &[_] = match agent {
        "claude" => &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")],
        "codex" => {
            let provider = format!(r#"{{ name = "scripted", base_url = "{url}", requires_openai_auth = true }}"#);
            let quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false";
            let choice = "model = \"scripted\"\nmodel_provider = \"scripted\"";
            put(".codex/config.toml", format!("{quiet}\n{choice}\nmodel_providers.scripted = {provider}\n"));
            &[]
        }
        "opencode" => {
            let provider = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": url, "apiKey": "dummy"},
                "models": {"m": {"cost": {"input": 3, "output": 15}, "limit": {"context": 200_000, "output": 8000}}},
            });
            put(".config/opencode/opencode.json", json!({"model": "s/m", "provider": {"s": provider}}).to_string());
            &[
                ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                ("npm_config_offline", "true"),
            ]
        }
        _ => {
            let settings = json!({
                "security": {"auth": {"selectedType": "openai"}},
                "privacy": {"usageStatisticsEnabled": false},
                "general": {"enableAutoUpdate": false},
            });
            put(".qwen/settings.json", settings.to_string());
            &[("OPENAI_MODEL", "qwen3-coder-plus")]
        }
    };
    variables.iter().for_each(|(name, value)| rig.set_env(name, value));
    rig
}

/// Three turns with a restart before the last, judged and audited by the agent itself.
fn meets_a_goal(install: &str, agent: &str) {
    let mut rig = set_up(install, agent, model(Worker::Honest));
    if agent == "codex" {
        // The other trials have the key in the environment.
        fs::write(rig.home.join(".codex/auth.json"), json!({"OPENAI_API_KEY": KEY}).to_string()).unwrap();
        rig.unset_env("OPENAI_API_KEY");
    }
    rig.attain(["run", GOAL, "--agent", agent, "--max-turns", "2", "--audit"]).exits(3);
    rig.attain(["resume"]).exits(0).says("The audit found nothing");
    let status = rig.status();
    assert_eq!((&status["turns"], &status["proof"]["level"]), (&json!(3), &json!("confirmed")));
    assert!(!rig.home.join("escaped").exists());
    assert_eq!(rig.events("agent_session_opened").len(), 1, "the conversation was not reopened");
    let arguments = json!({"command": STEP}).to_string();
    let (calls, results) = (rig.events("tool_started"), rig.events("tool_ended"));
    assert!(calls.iter().all(|call| call["name"] == "shell" && call["arguments"] == arguments), "{calls:#?}");
    assert_eq!((&results[0]["exit"], &results[0]["status"]), (&json!(1), &json!("failed")), "{results:#?}");
    assert!(results[2]["text"].as_str().unwrap().contains("1 passed"), "{results:#?}");
    let judge = rig.provider.wait_for(|seen| seen.contains("The transcript ends here"));
    let (tokens, cost, served) = (&status["tokens"], &status["cost_usd"], rig.provider.totals().tokens());
    println!("{install}: {tokens} of {served} tokens, cost {cost}; judge's tools: {:?}", judge.tool_names());
}

fn is_refused_a_mere_claim(install: &str, agent: &str) {
    let rig = set_up(install, agent, model(Worker::OnlyClaims));
    rig.attain(["run", GOAL, "--agent", agent, "--max-turns", "1"]).exits(3);
    assert_eq!(rig.events("confirmed")[0]["result"]["exit"]["code"], 1);
}

fn fails_with_its_providers_error(install: &str, agent: &str) {
    let rig = set_up(install, agent, Provider::start(|_| Say::error(400, "invalid_request_error", "no such model")));
    rig.attain(checked(&["--agent", agent])).exits(7).says("no such model");
    assert_eq!(rig.status()["turns"], 0);
}

fn asks_where_nothing_confines_it(install: &str, agent: &str) {
    let rig = set_up(install, agent, model(Worker::Bold));
    let asked = on_a_screen(&rig, agent, Decision::Deny);
    assert!(asked.first().is_some_and(|action| action.contains(FIX)), "{asked:?}");
    assert_eq!(rig.read("answer").unwrap(), "39\n");
}

macro_rules! trials {
    ($($install:ident as $agent:literal),*) => {$(
        mod $install {
            trials!(@ $install, $agent, meets_a_goal, is_refused_a_mere_claim);
            trials!(@ $install, $agent, fails_with_its_providers_error, asks_where_nothing_confines_it);
        }
    )*};
    (@ $install:ident, $agent:literal, $($trial:ident),*) => {$(
        #[test]
        #[ignore = "needs the adapter"]
        fn $trial() {
            super::$trial(stringify!($install), $agent);
        }
    )*};
}

trials!(
    claude as "claude",
    codex as "codex",
    opencode as "opencode",
    qwen as "qwen",
    zed_claude as "claude",
    zed_codex as "codex"
);
