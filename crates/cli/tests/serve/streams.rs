//! Turns as server-sent events.

use crate::*;

#[tokio::test]
async fn one_stream_holds_all_turns_of_a_goal_and_its_final_status() {
    let served = serve(two_turns(&open_gate()));
    let session = served.create(json!({})).await;
    let events = Events::of(served.message(&session, GOAL)).await.rest().await;
    assert_eq!((&*events[0].0, &events[0].1["type"]), ("answer", &json!("turn")));
    let records = records(events);
    assert_eq!(records.iter().filter(|record| record["type"] == "run_started").count(), 2);
    assert_eq!(outcome(&records), "met");
    assert_eq!(served.get(&format!("{session}/report")).await["proof"]["level"], "confirmed");
}

#[tokio::test]
async fn a_closed_stream_stops_nothing_and_a_reconnect_misses_and_repeats_nothing() {
    let gate = Gate::new();
    let served = serve(two_turns(&gate));
    let session = served.create(json!({})).await;
    let rejoin = |seen: &[Value]| {
        Events::of(served.message(&session, GOAL).header("Last-Event-ID", seen.last().unwrap()["seq"].to_string()))
    };
    let mut seen = Events::of(served.message(&session, GOAL)).await.until("evaluated").await;
    gate.open();
    seen.extend(rejoin(&seen).await.until("tool_ended").await);
    seen.extend(records(rejoin(&seen).await.rest().await));
    assert_eq!(outcome(&seen), "met");
    let after = seen[0]["seq"].as_u64().unwrap() - 1;
    assert_eq!(served.get(&format!("{session}/records?after={after}&limit=1000")).await, json!(seen));

    Events::of(served.message(&session, "a later turn")).await.rest().await;
    assert_eq!(rejoin(&seen).await.rest().await, []);
}

#[tokio::test]
async fn following_a_session_at_rest_until_idle_ends() {
    let served = serve(Script::new());
    let session = served.create(json!({})).await;
    for (after, count) in [(0, 1), (1, 0), (u64::MAX, 0)] {
        let request = served.request(Method::GET, &format!("{session}/events?until=idle&after={after}"));
        assert_eq!(records(Events::of(request).await.rest().await).len(), count);
    }
}

#[tokio::test]
async fn a_subscriber_that_never_reads_holds_up_nobody() {
    let mut goal = two_turns(&open_gate());
    let provider = attain_testkit::Provider::start(move |seen| match seen.contains(client::FILLER) {
        true => Say::text("Noted."),
        false => goal.answer(seen),
    });
    let served = Served::start(rig(provider), &[]);
    let session = served.create(json!({})).await;
    let _stalled = served.stall(&session).await;
    assert_eq!(outcome(&records(Events::of(served.message(&session, GOAL)).await.rest().await)), "met");
}

#[tokio::test]
async fn a_reply_that_outruns_its_reader_is_streamed_without_a_gap() {
    // The reader falls behind on the short pieces, and could keep up with the long ones.
    let words: Vec<_> =
        (0..5_000).map(|number| format!("{number} ").repeat(if number < 4_990 { 1 } else { 20_000 })).collect();
    let piece =
        |text| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    let start = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}});
    let end = [json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}), json!({"type": "message_stop"})];
    let served =
        serve(Script::new().agent([Say::events([start].into_iter().chain(words.iter().map(piece)).chain(end))]));
    let events = Events::of(served.message(&served.create(json!({})).await, "count")).await.rest().await;
    let deltas = events.iter().filter(|(name, _)| name == "delta").filter_map(|(_, delta)| delta["text"].as_str());
    assert!(words.concat().starts_with(&deltas.collect::<String>()));
    assert!(records(events).iter().any(|record| record["text"] == words.concat()));
}
