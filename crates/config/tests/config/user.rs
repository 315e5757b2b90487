use attain_config::Env;
use attain_protocol::quantity::TurnLimit;

use super::*;

#[test]
fn folders_follow_the_environment() {
    let locate = |variables: &[(&str, &str)]| Dirs::locate(&variables.iter().copied().collect::<Env>());
    let both = |path: PathBuf| Dirs { config: path.clone(), data: path };
    assert_eq!(locate(&[("ATTAIN_HOME", "~/a"), ("HOME", "/h")]).unwrap(), both("/h/a".into()));
    assert_eq!(locate(&[("ATTAIN_HOME", "a")]).unwrap(), both(std::env::current_dir().unwrap().join("a")));
    let dirs = locate(&[("HOME", "/h"), ("XDG_CONFIG_HOME", "/c"), ("XDG_DATA_HOME", "relative")]).unwrap();
    assert_eq!(dirs.config_file(), Path::new("/c/attain/config.json"));
    assert!(dirs.data.starts_with("/h"));
    assert!(matches!(locate(&[("ATTAIN_HOME", "")]), Err(ConfigError::NoHome)));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = parse(r#"{"goal": {"checks": ["make été"]}}"#).unwrap();
    assert_eq!(clean.goal.checks, ["make été"]);
    let saved = "\u{feff}// mine\r\n{\r\n\r\n\t\"goal\": { /* x */ \"checks\": [\"make été\",],},\r\n}\r\n";
    assert_eq!(parse(saved).unwrap(), clean);
}

#[test]
fn nothing_and_null_mean_the_defaults() {
    for text in
        ["", "\u{feff}\r\n", "// later", "{}", r#"{"sandbox": null, "goal": {"maxCost": null, "checks": null}}"#]
    {
        assert_eq!(parse(text).unwrap(), Config::default(), "{text}");
    }
    let extra = parse(r#"{"goal": {"evaluatorExtra": {"stop": null}}}"#).unwrap().goal.evaluator_extra;
    assert!(extra["stop"].is_null());
}

#[test]
fn budgets_read_as_the_flags_do() {
    let budgets = |text| {
        let goal = parse(format!(r#"{{"goal": {{{text}}}}}"#)).unwrap().goal;
        (goal.max_turns, goal.max_tokens, goal.max_cost, goal.max_time)
    };
    let set = (Some(TurnLimit::At(3)), Some(100_000), Some(5.0), Some(5400));
    assert_eq!(budgets(r#""maxTurns": 3, "maxTokens": 100000, "maxCost": 5, "maxTime": "1h30m""#), set);
    assert_eq!(budgets(r#""maxTurns": "3", "maxTokens": "100k", "maxCost": "$5", "maxTime": "90m""#), set);
    assert_eq!(budgets(r#""maxTurns": "none", "maxCost": "none""#), (Some(TurnLimit::None), None, None, None));
}

#[test]
fn every_mistake_names_its_line_and_the_fix() {
    let cases = [
        (r#""modle": "a:b""#, "`modle`: unknown key; did you mean `model`?"),
        (r#""goal": {"max_turns": 3}"#, "`goal.max_turns`: unknown key; did you mean `maxTurns`?"),
        (r#""maxCost": 3"#, "belongs inside `goal`"),
        (r#""checks": []"#, "belongs inside `goal`"),
        (r#""zzz": 3"#, "use one of `model`"),
        (r#""goal": {"maxTurns": 0}"#, "above zero"),
        (r#""goal": {"maxCost": -1}"#, "above zero"),
        (r#""goal": {"maxTokens": 100.000}"#, "100k"),
        (r#""goal": {"maxTime": 90}"#, "with its unit"),
        (r#""goal": {"evaluateEveryNTurns": 0}"#, "above zero"),
        (r#""goal": {"checks": "make"}"#, "give a list"),
        (r#""goal": {"checks": ["a", " "]}"#, "`goal.checks.1`: this is empty"),
        (r#""goal": {}, "goal": {}"#, "set twice"),
        (r#""sandbox": ["off"]"#, "give an object"),
        (r#""sandbox": {"mode": "none"}"#, "use one of `workspace`, `read-only`, `off`"),
        (r#""sandbox": {"mode": false}"#, "give one name"),
        (r#""sandbox": {"network": "no"}"#, "true or false"),
        (r#""sandbox": {"allowPaths": ["data"]}"#, "starts with / or ~/"),
        (r#""providers": {"a.b": {"baseUrl": "localhost:8080"}}"#, "http://"),
        (r#""providers": {"a": {"apiKeyEnv": "sk-secret"}}"#, "not its value"),
        (r#""providers": {"a": {"apiKey": "sk-secret"}}"#, "did you mean `apiKeyEnv`?"),
        (r#""providers": {"a": {"models": {"m": {"price": {"input": 1}}}}}"#, "`output` is missing"),
        (r#""providers": {"a": {"models": {"m": {"price": {"input": -1, "output": 0}}}}}"#, "per million"),
        (r#""mcpServers": {"a": {"cmd": "x"}}"#, "either `command` or `url`"),
        (r#""\u001b[2J": 1"#, "unknown key"),
        (r#""model": 'a'"#, "must be JSON"),
        (r#"model: "a""#, "must be JSON"),
        (r#""model": "a" "agent": "b""#, "must be JSON"),
    ];
    for (entry, advice) in cases {
        let message = parse(format!("\u{feff}{{\r\n  // é\r\n  {entry}\r\n}}")).unwrap_err().to_string();
        assert!(message.contains("config.json:3: ") && message.contains(advice), "{entry}: {message}");
        assert!(!message.contains("secret") && !message.contains('\x1b'), "{message}");
    }
}

#[test]
fn what_is_no_config_file_is_refused() {
    assert!(parse(b"{\n\"model\": \"\xe9\"}").unwrap_err().to_string().contains(":2: this is not UTF-8"));
    assert!(matches!(parse(" ".repeat((1 << 20) + 1)), Err(ConfigError::TooLarge(_))));
    for text in ["[]".to_owned(), r#"{"a":"#.repeat(100_000), format!("{}1{}", r#"{"a":"#.repeat(99), "}".repeat(99))] {
        assert!(matches!(parse(text), Err(ConfigError::Invalid { line: 1, .. })));
    }
    for make in [&["mkfifo"][..], &["mkdir"], &["ln", "-s", "missing"]] {
        let scene = Scene::new("");
        let path = scene.dirs.config_file();
        fs::remove_file(&path).unwrap();
        assert_eq!(load_user(&scene.dirs).unwrap(), Config::default());
        assert!(std::process::Command::new(make[0]).args(&make[1..]).arg(path).status().unwrap().success());
        assert!(matches!(load_user(&scene.dirs), Err(ConfigError::NotAFile(_))), "{make:?}");
    }
}

#[test]
fn a_tilde_is_the_home_folder() {
    let Some(home) = std::env::home_dir() else { return };
    let config = parse(r#"{"sandbox": {"allowPaths": ["~", "~/x"]}, "agents": {"a": {"command": "~/a"}}}"#).unwrap();
    assert_eq!(config.sandbox.allow_paths, [home.clone(), home.join("x")]);
    assert_eq!(config.agents["a"].command.as_deref(), home.join("a").to_str());
}

#[test]
fn the_example_in_the_manual_is_valid() {
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/configuration.md")).unwrap();
    let example = manual.split("```").find_map(|block| block.strip_prefix("jsonc")).unwrap();
    assert_eq!(parse(example).unwrap().goal.max_cost, Some(5.0));
}
