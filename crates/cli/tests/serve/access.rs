//! Who gets in.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::*;

#[tokio::test]
async fn all_but_the_empty_page_needs_the_token() {
    let served = serve(Script::new());
    let session = served.create(json!({})).await;
    let page = session.replace("/api", "/ui");
    let events = format!("{session}/events");
    for path in ["/api/openapi.json", "/api/sessions", &session, &events, "/ui", "/ui/live", "/ui/settings", &page] {
        let bare = || served.client.get(served.url(path));
        let cookie = bare().header("Cookie", format!("token={}", served.token));
        for request in [bare(), bare().bearer_auth(&served.token[1..]), bare().bearer_auth(""), cookie] {
            assert_eq!(request.send().await.unwrap().status(), 401, "{path}");
        }
    }
    let shell = served.client.get(served.url("/")).send().await.unwrap();
    assert!(shell.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
    assert!(!shell.headers().contains_key("set-cookie") && !shell.text().await.unwrap().contains(&served.token));
}

#[tokio::test]
async fn other_hosts_and_origins_are_refused_even_with_the_token() {
    let served = Served::start(rig(Script::new().start()), &["--allow-host", "Box.test"]);
    let own = served.url("");
    let cases = [
        ("Host", "localhost:9", 200),
        ("Host", "box.test", 200),
        ("Host", "other.test", 403),
        ("Host", "127.0.0.1.other.test", 403),
        ("Origin", &own, 200),
        ("Origin", "https://box.test", 200),
        ("Origin", "http://box.test", 403),
        ("Origin", "http://127.0.0.1:9", 403),
        ("Origin", "null", 403),
    ];
    for (name, value, status) in cases {
        let response = served.request(Method::GET, "/api/sessions").header(name, value).send().await.unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
    }
}

#[tokio::test]
async fn the_token_is_out_of_the_agents_reach() {
    let look = Say::shell("cat \"$ATTAIN_HOME\"/serve/* > seen 2>&1; env >> seen");
    let served = serve(Script::new().agent([look, Say::text("Looked.")]));
    Events::of(served.message(&served.create(json!({})).await, "look")).await.rest().await;
    let seen = served.rig.read("seen").unwrap();
    assert!(seen.contains("Permission denied") && !seen.contains(&served.token), "{seen}");
    // The server's output is a file here, which an agent could read.
    assert!(!served.process.stdout().contains(&served.token));
}

#[test]
fn the_link_is_printed_for_whoever_reads_the_output() {
    let rig = rig(Script::new().start());
    let mut server = rig.command(["serve", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines: Vec<_> = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap).take(4).collect();
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(lines[3].starts_with("  http://127.0.0.1:") && lines[3].contains("/#token="), "{lines:?}");
}
