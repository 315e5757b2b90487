use std::os::unix::fs::symlink;

use attain_config::trust;

use super::*;

const CHECK: &str = r#"{"goal": {"checks": ["make"]}}"#;

fn reasons(user: &str, project: &str) -> Vec<String> {
    match Scene::new(user).with_project(project) {
        Ok(_) => Vec::new(),
        Err(ConfigError::Untrusted { reasons, .. }) => reasons,
        Err(error) => panic!("{project}: {error}"),
    }
}

#[test]
fn a_project_adds_checks_and_overrides_the_rest() {
    let scene = Scene::new(
        r#"{"model": "a:a", "goal": {"checks": ["lint"], "protect": ["a"], "maxCost": 5, "maxTurns": 9},
            "mcpServers": {"s": {"command": "s"}}, "providers": {"p": {"apiKeyEnv": "K"}}}"#,
    );
    let project = r#"{"model": "b:b", "goal": {"checks": ["test", "lint"], "protect": ["b"], "maxCost": null, "maxTurns": 2},
        "mcpServers": {"s": {"url": "http://s"}}, "providers": {"p": {"api": "chat"}}, "sandbox": {"allowPaths": ["d"]}}"#;
    assert!(scene.with_project(project).is_err());
    trust(&scene.dirs, &scene.repository).unwrap();
    let expected = format!(
        r#"{{"model": "b:b", "goal": {{"checks": ["lint", "test"], "protect": ["a", "b"], "maxCost": 5, "maxTurns": 2}},
            "mcpServers": {{"s": {{"url": "http://s"}}}}, "providers": {{"p": {{"apiKeyEnv": "K", "api": "chat"}}}},
            "sandbox": {{"allowPaths": [{:?}]}}}}"#,
        scene.repository.join("d")
    );
    assert_eq!(scene.with_project(project).unwrap(), parse(expected).unwrap());
}

#[test]
fn the_nearest_file_within_the_repository_counts() {
    let scene = Scene::new("");
    let place = |folder: &Path, name| {
        write(&folder.join(".attain/config.json"), format!(r#"{{"goal":{{"protect":["{name}"]}}}}"#))
    };
    let protect = |folder: &Path| load(&scene.dirs, folder).unwrap().goal.protect;
    let deep = scene.repository.join("a/b");
    fs::create_dir_all(&deep).unwrap();
    place(scene.repository.parent().unwrap(), "outside");
    assert!(protect(&deep).is_empty());
    assert_eq!(trust(&scene.dirs, &deep).unwrap(), None);
    place(&scene.repository, "root");
    assert_eq!(protect(&deep), ["root"]);
    place(&scene.repository.join("a"), "near");
    assert_eq!(protect(&deep), ["near"]);
}

#[test]
fn only_what_is_harmless_needs_no_trust() {
    let strict = r#"{"goal": {"maxCost": 5, "maxTurns": 9}, "sandbox": {"mode": "read-only", "network": false}}"#;
    for (user, project) in [
        ("", r#"{"goal": {"protect": ["a"], "maxTurns": 20, "maxCost": 1, "checks": [], "evaluatorExtra": {}}}"#),
        ("", r#"{"sandbox": {"mode": "read-only", "network": false}, "context": {"fold": false}, "model": null}"#),
        (strict, r#"{"goal": {"maxCost": "$4", "maxTokens": "1M", "maxTurns": null}}"#),
    ] {
        assert_eq!(reasons(user, project), [""; 0], "{project}");
    }
    for (user, project) in [
        ("", r#"{"model": "a:b"}"#),
        ("", r#"{"agent": "claude"}"#),
        ("", r#"{"agents": {"claude": {"env": {"NODE_OPTIONS": "x"}}}}"#),
        ("", r#"{"providers": {"openai": {"baseUrl": "http://example.test"}}}"#),
        ("", r#"{"providers": {"openai": {"models": {"m": {"price": {"input": 0, "output": 0}}}}}}"#),
        ("", r#"{"mcpServers": {"a": {"url": "http://example.test"}}}"#),
        ("", r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "x"}]}]}}"#),
        ("", r#"{"onGoalStop": "x"}"#),
        ("", r#"{"chat": {"discord": {"folder": "/"}}}"#),
        ("", r#"{"goal": {"evaluatorModel": "a:b"}}"#),
        ("", r#"{"goal": {"evaluatorExtra": {"model": "b"}}}"#),
        ("", r#"{"goal": {"evaluatorFallback": "any"}}"#),
        ("", r#"{"goal": {"maxTurns": 21}}"#),
        ("", r#"{"goal": {"maxTurns": "none"}}"#),
        ("", r#"{"goal": {"maxTokens": "900b"}}"#),
        ("", r#"{"sandbox": {"mode": "off"}}"#),
        ("", r#"{"sandbox": {"allow": ["github"]}}"#),
        ("", r#"{"sandbox": {"allowPaths": ["/"]}}"#),
        ("", r#"{"sandbox": {"allowEnv": ["KEY"]}}"#),
        (strict, r#"{"goal": {"maxCost": 6}}"#),
        (strict, r#"{"goal": {"maxCost": "none"}}"#),
        (strict, r#"{"sandbox": {"mode": "workspace"}}"#),
        (strict, r#"{"sandbox": {"network": true}}"#),
    ] {
        assert_eq!(reasons(user, project).len(), 1, "{project}");
    }
}

#[test]
fn trust_is_tied_to_the_path_and_the_content() {
    let scene = Scene::new("");
    assert!(scene.with_project(CHECK).unwrap_err().to_string().contains("attain trust"));
    let trusted = trust(&scene.dirs, &scene.repository).unwrap().unwrap();
    assert_eq!(trusted.reasons, [r#"runs a program: goal.checks = ["make"]"#]);
    assert_eq!(scene.with_project(CHECK).unwrap().goal.checks, ["make"]);

    let other = scene.repository.with_file_name("other");
    fs::create_dir(&other).unwrap();
    symlink(scene.repository.join(".attain"), other.join(".attain")).unwrap();
    assert!(matches!(load(&scene.dirs, &other), Err(ConfigError::Untrusted { .. })));
    assert!(matches!(scene.with_project(&CHECK.replace("make", "rm")), Err(ConfigError::Untrusted { .. })));
}

#[test]
fn the_users_own_file_is_never_a_project() {
    let mut scene = Scene::new("");
    scene.dirs.config = scene.repository.join(".attain");
    assert_eq!(scene.with_project(CHECK).unwrap().goal.checks, ["make"]);
}
