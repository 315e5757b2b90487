//! Commands, settings and refusals.

use crate::*;

#[tokio::test]
async fn a_command_answers_with_a_panel_a_toast_or_that_it_is_a_message() {
    let served = serve(Script::new().agent([Say::hang()]));
    let session = served.create(json!({})).await;
    assert_eq!(served.command(&session, "/tmp is full").await, json!({"type": "message", "text": "/tmp is full"}));
    for (text, kind) in [(GOAL, "turn"), ("/goal", "panel"), ("/goal pause", "toast"), ("/goal edit", "offer")] {
        assert_eq!(served.command(&session, text).await["type"], kind, "{text}");
    }
    let log = served.get(&format!("{session}/records")).await.to_string();
    assert!(!log.contains("/tmp is full") && !log.contains("/goal pause"), "{log}");
}

#[tokio::test]
async fn bad_input_is_refused_with_a_reason() {
    let served = serve(Script::new());
    let session = served.create(json!({})).await;
    let (commands, input) = (format!("{session}/commands"), format!("{session}/input"));
    let goal = |flags| json!({"type": "goal", "text": "x", "flags": flags});
    let cases = [
        ("/api/sessions/none/commands", json!({"text": "/help"}), 404, "no session matches"),
        ("/api/sessions/%00/input", json!({"type": "interrupt"}), 404, "no session matches"),
        ("/api/sessions", json!({"folder": "missing"}), 422, "Cannot work in"),
        ("/api/sessions", json!({"folder": "\0"}), 422, "Cannot work in"),
        ("/api/sessions", json!({"flags": {"modle": "x"}}), 422, "unknown field"),
        ("/api/nothing", json!({}), 404, "openapi.json"),
        (&commands, json!({"text": "/goal x --max-turn 3"}), 400, "--max-turns"),
        (&commands, json!({"text": "/goal resume"}), 409, "goal"),
        (&commands, json!({"text": "x".repeat(4 << 20)}), 413, "4 MiB"),
        (&input, json!({"type": "text", "text": " "}), 400, "empty"),
        (&input, goal(json!({"budgets": {"max_turns": 0}})), 400, "above zero"),
        (&input, goal(json!({"budgets": {"max_cost": -1}})), 400, "above zero"),
        (&input, goal(json!({"every": 0})), 400, "above zero"),
    ];
    for (path, body, status, reason) in cases {
        let (answered, problem) = served.post(path, body).await;
        assert!(
            answered == status && problem["error"].as_str().unwrap().contains(reason),
            "{path}: {answered} {problem}"
        );
    }
}

#[tokio::test]
async fn the_flags_of_serve_are_defaults_for_new_sessions() {
    let served = Served::start(rig(Script::new().start()), &["--model", "openai:gpt-6.2-sol", "--no-network"]);
    let usual = served.get(&served.create(json!({})).await).await;
    assert_eq!(usual["settings"]["model"], "openai:gpt-6.2-sol");
    let own = served.get(&served.create(json!({"flags": {"model": "openai:other"}})).await).await;
    assert_eq!(own["settings"]["model"], "openai:other");
    assert_eq!(own["settings"]["permissions"]["network"], "off");
}

#[tokio::test]
async fn trust_given_at_the_start_does_not_cover_a_later_config() {
    let rig = rig(Script::new().start());
    rig.write(".attain/config.json", r#"{"goal": {"checks": ["true"]}}"#);
    let served = Served::start(rig, &["--trust"]);
    served.create(json!({})).await;
    served.rig.write(".attain/config.json", r#"{"goal": {"checks": ["make"]}}"#);
    let (status, problem) = served.post("/api/sessions", json!({})).await;
    assert!(status == 422 && problem["untrusted"].to_string().contains("make"), "{problem}");
}

#[tokio::test]
async fn settings_are_saved_with_the_comments_kept_and_bad_ones_are_not() {
    let served = serve(Script::new());
    served.rig.configure("{\n  // mine\n  \"goal\": {\"maxCost\": 5}\n}");
    let save = |changes: Value| served.request(Method::PATCH, "/api/settings/goal").json(&changes).send();
    assert_eq!(save(json!({"maxTurns": 7, "maxCost": null})).await.unwrap().status(), 200);
    assert_eq!(save(json!({"maxTurns": 0})).await.unwrap().status(), 422);
    assert_eq!(served.get("/api/settings/goal").await, json!({"maxTurns": 7}));
    assert!(std::fs::read_to_string(served.rig.home.join("attain/config.json")).unwrap().contains("// mine"));
}

#[tokio::test]
async fn every_schema_that_the_document_names_is_in_it() {
    let document = serve(Script::new()).get("/api/openapi.json").await;
    let text = document.to_string();
    let names: Vec<_> = text.split("#/components/schemas/").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(names.contains(&"GoalFlags"));
    for name in names {
        assert!(document["components"]["schemas"][name].is_object(), "{name}");
    }
}

#[tokio::test]
async fn ten_thousand_sessions_are_listed_a_page_at_a_time_and_searched_whole() {
    let served = serve(Script::new().agent([Say::text("Hello.")]));
    Events::of(served.message(&served.create(json!({})).await, "hi")).await.rest().await;
    let copies = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO sessions SELECT 'c' || i, folder, i, json_set(summary, '$.id', 'c' || i, '$.title', 'copy-' || i || '.')
        FROM n, (SELECT * FROM sessions LIMIT 1)";
    rusqlite::Connection::open(served.rig.home.join("attain/attain.db")).unwrap().execute(copies, []).unwrap();
    for (path, rows) in [("/ui", 50), ("/ui?rows=99999", 800), ("/ui?search=COPY-7.", 1)] {
        let page = served.text(path).await;
        assert_eq!(page.matches("class=\"entry\"").count(), rows, "{path}");
    }
}

#[tokio::test]
async fn a_setting_that_is_shown_without_its_secret_cannot_be_saved_over_it() {
    let key = attain_testkit::KEY;
    let rig = rig(Script::new().start());
    let config = json!({"goal": {"checks": [format!("probe {key}")], "evaluatorExtra": {"type": key}}}).to_string();
    rig.configure(&config);
    let served = Served::start(rig, &[]);
    let shown = served.get("/api/settings/goal").await;
    assert_eq!(shown, json!({"checks": ["probe [redacted]"], "evaluatorExtra": {"type": "[redacted]"}}));
    assert_eq!(served.request(Method::PATCH, "/api/settings/goal").json(&shown).send().await.unwrap().status(), 400);
    assert_eq!(served.post("/ui/settings", json!({"checks": "probe [redacted]\nmake test"})).await.0, 400);
    assert_eq!(std::fs::read_to_string(served.rig.home.join("attain/config.json")).unwrap(), config);
}
