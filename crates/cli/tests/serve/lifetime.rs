//! Starting, stopping, and sharing sessions with other processes.

use attain_testkit::{eventually, is_alive};

use crate::*;

#[test]
fn a_port_in_use_is_a_clear_error() {
    let served = serve(Script::new());
    let port = served.address.split_once(':').unwrap().1;
    served.rig.attain(["serve", "--port", port]).exits(1).says("is in use").says("--port");
}

#[tokio::test]
async fn a_signal_interrupts_every_goal_tells_its_stream_and_leaves_no_child() {
    for signal in ["INT", "TERM"] {
        let served = serve(Script::new().agent([Say::shell("echo $$ > pid; exec sleep 600")]));
        let stream = Events::of(served.message(&served.create(json!({})).await, GOAL)).await;
        eventually("the command to start", || served.rig.read("pid").filter(|pid| pid.ends_with('\n')));
        served.process.signal(signal);
        assert_eq!(outcome(&records(stream.rest().await)), "interrupted");
        served.process.wait().exits(0);
        assert!(!is_alive(&served.rig.work.join("pid")));
        assert_eq!(served.rig.events("halted")[0]["by"], "close");
    }
}

#[tokio::test]
async fn an_idle_session_is_let_go_but_not_one_with_a_goal_a_job_or_a_loop() {
    let service = Say::tool("shell", json!({"command": "sleep 600", "background": "service"}));
    let provider = attain_testkit::Provider::start(move |seen| match seen.last_user_text() {
        "serve" if !seen.follows_tool() => service.clone(),
        text if text.contains("42") => Say::hang(),
        _ => Say::text("Done."),
    });
    let served = Served::start(rig(provider), &["--release-after", "2s"]);
    let mut sessions = Vec::new();
    for text in [GOAL, "serve", "/loop 1h look", "hello"] {
        sessions.push(served.create(json!({})).await);
        served.post(&format!("{}/input", sessions.last().unwrap()), json!({"type": "text", "text": text})).await;
    }
    // Only a session that no process owns takes new settings.
    let is_held = |session: &String| {
        let id = session.rsplit('/').next().unwrap();
        served.rig.attain(["resume", id, "--no-network"]).stderr.contains("open in another attain process")
    };
    eventually("the idle session to be let go", || (!is_held(&sessions[3])).then_some(()));
    assert!(sessions[..3].iter().all(is_held));
    let again = records(Events::of(served.message(&sessions[3], "hello again")).await.rest().await);
    assert!(again.iter().any(|record| record["text"] == "Done."));
}

#[tokio::test]
async fn an_empty_session_goes_when_idle_unless_a_page_has_shown_it() {
    let served = Served::start(rig(Script::new().start()), &["--release-after", "3s"]);
    let shown = served.create(json!({})).await;
    served.text(&shown.replace("/api", "/ui")).await;
    let unseen = served.create(json!({})).await;
    let id = unseen.rsplit('/').next().unwrap();
    eventually("the unseen session to go", || (!served.rig.attain(["sessions"]).stdout.contains(id)).then_some(()));
    assert_eq!(served.get(&shown).await["title"], "");
}

#[tokio::test]
async fn a_goal_of_another_process_is_listed_followed_and_paused() {
    let served = serve(two_turns(&Gate::new()));
    let run = served.rig.start(["run", "the answer is 42"]);
    served.rig.provider.wait_for(|_| true);
    let session = format!("/api/sessions/{}", served.get("/api/sessions").await[0]["id"].as_str().unwrap());
    let mut events = Events::of(served.request(Method::GET, &format!("{session}/events?until=idle"))).await;
    events.until("evaluated").await;
    assert_eq!(served.command(&session, "/goal pause").await["type"], "toast");
    assert_eq!(outcome(&records(events.rest().await)), "paused");
    run.wait().exits(8);
}
