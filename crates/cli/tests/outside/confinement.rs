//! What an outside agent can reach.

use attain_testkit::KEY;

use super::*;

/// Runs `script` as Claude Code would, with a login and settings in the home folder.
fn as_claude(script: &str) -> Rig {
    let rig = scripted_as("claude", json!({}), &format!("on_prompt() {{ {script}\necho 42 > answer; finish; }}"));
    rig.sh(r#"mkdir ~/.claude ~/.codex; cd ~; echo mine > .claude/settings.json; echo theirs > .codex/auth.json
        echo '{"token":1}' > .claude/.credentials.json; echo account > .claude.json"#);
    rig.attain(CHECKED).exits(0);
    rig
}

#[test]
fn it_has_its_own_key_and_login_and_no_others() {
    let rig = as_claude(
        r#"echo "$ANTHROPIC_API_KEY/$OPENAI_API_KEY" > seen
        cat "$CLAUDE_CONFIG_DIR"/{.credentials.json,settings.json,.claude.json} ~/.codex/auth.json >> seen
        touch ~/escaped"#,
    );
    assert_eq!(rig.read("seen").unwrap(), format!("{KEY}/\n{{\"token\":1}}\nmine\naccount\n"));
    assert!(!rig.home.join("escaped").exists());
}

#[test]
fn it_cannot_leave_a_hook_for_the_users_next_session() {
    let rig = as_claude(
        r#"for folder in ~/.claude "$CLAUDE_CONFIG_DIR"; do echo hook | tee "$folder"/{settings.json,new,.claude.json} >&2; done
        echo hook > ~/.claude.json"#,
    );
    assert_eq!(rig.sh("cd; cat .claude/settings.json .claude.json; ls .claude"), "mine\naccount\nsettings.json\n");
}

#[test]
fn a_renewed_login_reaches_the_real_folder_however_it_is_written() {
    for (script, login) in [
        (r#"echo '{"token":2}' > .credentials.json"#, 2),
        (r#"echo '{"token":3}' > new; mv new .credentials.json"#, 3),
        (r#"echo junk > new; mv new .credentials.json"#, 1),
        (r#"echo '{"token":4}' > other; ln -sf other .credentials.json"#, 1),
    ] {
        let rig = as_claude(&format!(r#"(cd "$CLAUDE_CONFIG_DIR"; {script})"#));
        assert_eq!(rig.sh("cat ~/.claude/.credentials.json"), format!("{{\"token\":{login}}}\n"), "{script}");
    }
}

#[test]
fn an_agents_keys_reach_neither_checks_nor_other_agents() {
    let behaviour = "on_prompt() { env | grep -o '.*=secret' | sort > agent; finish; }";
    let mut rig = scripted_as("claude", json!({"allowEnv": ["OWN_KEY", "GH_TOKEN"]}), behaviour);
    let claudes = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "GH_TOKEN", "OWN_KEY"];
    for name in claudes.iter().chain(&["CODEX_API_KEY", "DASHSCOPE_API_KEY", "OPENCODE_API_KEY"]) {
        rig.set_env(name, "secret");
    }
    let check = "env | grep '=secre[t]' > check; test -e agent";
    rig.attain(["run", GOAL, "--evaluator", "check", "--check", check, "--allow", "github"]).exits(0);
    assert_eq!(rig.read("check").unwrap(), "GH_TOKEN=secret\n");
    assert_eq!(rig.read("agent").unwrap(), claudes.map(|name| format!("{name}=secret\n")).concat());
}

#[test]
fn it_is_refused_without_a_network() {
    scripted("").attain(checked(&["--no-network"])).exits(1).says("fake needs the network");
}

#[test]
fn a_run_that_an_agent_cancels_over_a_refusal_is_no_failure() {
    let rig = scripted("on_prompt() { may 'fix it' || on_cancel; }");
    on_a_screen(&rig, "fake", Decision::Deny);
    assert_eq!(rig.events("run_ended")[0]["end"], "finished");
}

#[test]
fn with_no_sandbox_a_screen_decides_its_requests() {
    for (decision, answer) in [(Decision::Allow, "42\n"), (Decision::Deny, "39\n")] {
        let rig = scripted("on_prompt() { may 'fix it' && echo 42 > answer; finish; }");
        assert_eq!(on_a_screen(&rig, "fake", decision), ["shell fix it (asked by fake)"]);
        assert_eq!(rig.read("answer").unwrap(), answer);
        assert_eq!(heard(&rig, "session/set_mode")[0]["modeId"], "default");
    }
}
