//! What is kept off pages and out of answers.

use attain_testkit::KEY;

use crate::*;

#[tokio::test]
async fn no_key_leaves_the_server() {
    let secret = "hunter2-of-the-database";
    let (gate, reply) = (Gate::new(), format!("The keys are {KEY} and {secret}"));
    let agent = [Say::shell("cat .env | tee copy").after(&gate), Say::text(reply)];
    let served = serve(Script::new().agent(agent).judge([Say::verdict("blocked", &format!("Is it {secret}?"))]));
    served.rig.write(".env", &format!("DB_PASSWORD={secret}\n"));
    let session = served.create(json!({})).await;
    let mut stream = Events::of(served.message(&session, GOAL)).await;
    stream.until("run_started").await;
    gate.open();
    let events = stream.rest().await;
    let deltas = events.iter().filter(|(name, _)| name == "delta").filter_map(|(_, delta)| delta["text"].as_str());
    assert_eq!(deltas.collect::<String>(), "The keys are [redacted] and [redacted]");

    let mut sent = vec![json!(events).to_string(), served.command(&session, "/diff").await.to_string()];
    let page = session.replace("/api", "/ui");
    let paths = [format!("{session}/records"), format!("{session}/report"), format!("{page}/report"), page, session];
    for path in paths.iter().map(String::as_str).chain(["/ui", "/api/sessions"]) {
        sent.push(served.text(path).await);
    }
    for text in sent {
        assert!(text.contains("[redacted]") && !text.contains(KEY) && !text.contains(secret), "{text}");
    }
}

#[tokio::test]
async fn a_secret_stays_hidden_after_its_file_is_gone() {
    let secret = "hunter2-of-the-database";
    let agent = [Say::shell("cut -d= -f2 .env; rm .env"), Say::text("Removed.")];
    let served = serve(Script::new().agent(agent).judge([Say::verdict("blocked", &format!("Is it {secret}?"))]));
    served.rig.write(".env", &format!("DB_PASSWORD={secret}\n"));
    let session = served.create(json!({})).await;
    let mut sent = vec![json!(Events::of(served.message(&session, GOAL)).await.rest().await).to_string()];
    for path in [&format!("{session}/records"), &session.replace("/api", "/ui"), &session, "/ui", "/api/sessions"] {
        sent.push(served.text(path).await);
    }
    for text in sent {
        assert!(text.contains("[redacted]") && !text.contains(secret), "{text}");
    }
}

#[tokio::test]
async fn an_open_stream_hides_a_secret_that_is_newer_than_itself() {
    let write = "until [ -e go ]; do sleep 0.01; done; echo DB_PASSWORD=hunter$((6 * 7))-of-the-database > .env; cut -d= -f2 .env";
    let job = json!({"command": write, "background": "task"});
    for (calls, before) in
        [(vec![Say::shell(write)], "tool_started"), (vec![Say::tool("shell", job), Say::text("Wait.")], "run_ended")]
    {
        let agent = calls.into_iter().chain([Say::text("It is hunter42-of-the-database now.")]);
        let served = serve(Script::new().agent(agent).judge([Say::verdict("blocked", "Which?")]));
        let mut stream = Events::of(served.message(&served.create(json!({})).await, GOAL)).await;
        stream.until(before).await;
        served.rig.write("go", "");
        let sent = json!(stream.rest().await).to_string();
        assert!(sent.contains("It is [redacted] now.") && !sent.contains("hunter42"), "{sent}");
    }
}

#[tokio::test]
async fn no_key_leaves_the_server_in_an_error() {
    let secret = "hunter2-of-the-database";
    let served = serve(Script::new());
    served.rig.write("other/.env", &format!("DB_PASSWORD={secret}\n"));
    let session = served.create(json!({"folder": "other"})).await;
    let cases = [
        ("/api/sessions".to_owned(), json!({ "folder": KEY })),
        ("/api/sessions".to_owned(), json!({ KEY: 1 })),
        (format!("{session}/commands"), json!({"text": format!("/model {secret}:x")})),
        (session.replace("/api", "/ui") + "/input", json!({ "type": secret })),
    ];
    for (path, body) in cases {
        let error = served.post(&path, body).await.1["error"].to_string();
        assert!(error.contains("[redacted]") && !error.contains(KEY) && !error.contains(secret), "{error}");
    }
}

#[tokio::test]
async fn a_goal_that_would_lose_a_secret_is_not_offered() {
    let proposal = json!({"goal": "it logs in", "checks": [format!("probe {KEY}")], "protect": []});
    let served = serve(Script::new().on("draft", [Say::json(proposal)]).agent([Say::hang()]));
    let session = served.create(json!({})).await;
    Events::of(served.message(&session, "/draft log in")).await.rest().await;
    let page = served.text(&session.replace("/api", "/ui")).await;
    assert!(page.contains("probe [redacted]") && !page.contains("Set this goal"), "{page}");

    served.command(&session, &format!("/goal it logs in with {KEY}")).await;
    let (status, problem) = served.post(&format!("{session}/commands"), json!({"text": "/goal edit"})).await;
    assert!(status == 409 && problem["error"].to_string().contains("--edit"), "{problem}");
}

#[tokio::test]
async fn an_approval_with_a_hidden_part_can_only_be_denied_on_the_page() {
    let hiding = "ls \x1b]0;; touch a\x07\nAPI_KEY=x;./planted";
    let served = Served::start(rig(Script::new().agent([Say::shell(hiding)]).start()), &["--sandbox", "off"]);
    let session = served.create(json!({})).await;
    Events::of(served.message(&session, "go")).await.until("approval_asked").await;
    let page = served.text(&session.replace("/api", "/ui")).await;
    assert!(page.contains("; touch a") && page.contains("is hidden here"), "{page}");
    assert!(page.contains(">Deny<") && !page.contains(">Allow"), "{page}");
}
