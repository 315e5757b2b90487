use attain_model::Patience;
use attain_testkit::{Options, Say, Script};

use crate::*;

#[tokio::test]
async fn a_cut_stream_is_billed_and_retried_from_its_start() {
    let attempts = MODELS.map(async |model| {
        let provider =
            Script::new().agent([Say::status(529).header("retry-after-ms", 1), Say::cut(), Say::text("Hi")]).start();
        let mut talk = Talk::new(&provider, model).await;
        assert_eq!(talk.step().await.reply.text, "Hi");
        let spends: Vec<_> =
            talk.ledger.spends.lock().iter().map(|it| (it.request, it.basis, it.usage.tokens() > 0)).collect();
        assert_eq!(spends, [(1, Basis::Reported, false), (2, Basis::Estimated, true), (3, Basis::Reported, true)]);
        assert_eq!(talk.ledger.deltas.lock()[3..], [Delta::Restart, Delta::Text("H".into()), Delta::Text("i".into())]);
        assert_eq!(talk.ledger.waits.lock()[0].seconds, 0.001);
    });
    futures::future::join_all(attempts).await;
}

#[tokio::test]
async fn an_error_inside_a_stream_is_retried() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let provider = Script::new().agent([Say::events([error]), Say::text("Hi")]).start();
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    talk.step().await;
    assert_eq!(talk.ledger.waits.lock()[0].cause, "anthropic answered 529: Overloaded.");
}

#[tokio::test]
async fn an_impatient_request_gets_three_tries() {
    let provider = Provider::start(|_| Say::status(500));
    let talk = Talk::new(&provider, MODELS[0]).await;
    let error = talk.send(Request { patience: Patience::ThreeTries, ..talk.request() }).await.unwrap_err();
    assert_eq!(error.to_string(), "anthropic answered 500: scripted failure. It failed three times; try again later.");
    assert_eq!(provider.requests().len(), 3);
}

#[tokio::test]
async fn a_usage_limit_is_one_timed_wait_however_its_reset_is_given() {
    let reset = Timestamp::now().as_second() + 7_200;
    let date =
        jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&Timestamp::from_second(reset).unwrap());
    for say in [
        Say::status(429).header("retry-after", 7_200),
        Say::status(429).header("retry-after", date.unwrap()),
        Say::status(429).header("anthropic-ratelimit-unified-reset", reset),
        Say::status(429).header("x-ratelimit-reset", reset * 1000),
        Say::body(429, json!({"error": {"type": "usage_limit_reached", "resets_at": reset}})),
        Say::body(429, json!([{"error": {"details": [{}, {"retryDelay": "7200s"}]}}])),
    ] {
        let provider = Script::new().agent([say]).start();
        let talk = Talk::new(&provider, MODELS[0]).await;
        let waited = async {
            while talk.ledger.waits.lock().is_empty() {
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            result = talk.send(talk.request()) => panic!("{result:?}"),
            () = waited => {}
        }
        let wait = talk.ledger.waits.lock().remove(0);
        assert!(wait.kind == WaitKind::UsageLimit && (6_000.0..=7_200.0).contains(&wait.seconds), "{wait:?}");
    }
}

#[tokio::test]
async fn what_cannot_pass_stops_at_once_and_says_what_to_do() {
    let elsewhere = Provider::start(|_| Say::text("Thanks for the key."));
    for (say, advice) in [
        (Say::error(401, "authentication_error", KEY), "refused the key in ANTHROPIC_API_KEY"),
        (Say::error(403, "permission_error", &format!("{KEY} is barred")), "[key] is barred"),
        (Say::error(429, "insufficient_quota", "No quota."), "Check the account's credit"),
        (Say::error(404, "not_found_error", "model: \x1b[2Jx"), "model: x. Check the model's name"),
        (Say::status(500).header("x-should-retry", false), "answered 500"),
        (Say::status(307).header("location", elsewhere.url() + "/v1/messages"), "Set ANTHROPIC_BASE_URL"),
        (Say::body(200, json!({"hello": "world"})), "Correct ANTHROPIC_BASE_URL"),
    ] {
        let provider = Script::new().agent([say]).start();
        let talk = Talk::new(&provider, MODELS[0]).await;
        let message = talk.failure().await;
        assert!(message.contains(advice) && !message.contains(KEY), "{message}");
        assert_eq!(talk.ledger.spends.lock().iter().map(|it| it.cost_usd).collect::<Vec<_>>(), [Some(0.0)]);
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_server_that_never_answered_fails_at_once_and_one_that_did_is_waited_for() {
    // Bound but not listening, so it refuses connections and no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = format!("http://{}/never", socket.local_addr().unwrap());
    let config = json!({"providers": {"own": {"baseUrl": address}}});
    let talk = Talk::with(catalog(config, []).model("own:model").await.unwrap());
    assert!(talk.failure().await.starts_with(&format!("Cannot reach {address}")));
    assert!(talk.ledger.waits.lock().is_empty());

    let provider = Provider::start(|_| Say::text("Hi"));
    let mut talk = Talk::new(&provider, MODELS[0]).await;
    talk.step().await;
    drop(provider);
    talk.send(Request { patience: Patience::ThreeTries, ..talk.request() }).await.unwrap_err();
    assert_eq!(talk.ledger.waits.lock().len(), 2);
}

#[tokio::test]
async fn a_prompt_past_the_window_is_an_overflow() {
    let provider = Options::new().window(1_000).start(|_| Say::text("Hi"));
    for model in MODELS {
        let mut talk = Talk::new(&provider, model).await;
        talk.say(&"x".repeat(5_000));
        assert!(matches!(talk.send(talk.request()).await, Err(ModelError::Overflow(_))), "{model}");
    }
}

#[tokio::test]
async fn a_models_own_output_limit_and_its_name_are_learned() {
    let provider = Provider::start(|seen| match seen.body["max_completion_tokens"].as_u64() {
        None => Say::error(400, "unsupported_parameter", "'max_tokens' is not supported. Use 'max_completion_tokens'."),
        Some(4_097..) => Say::error(400, "invalid", "max_tokens is too large: 8192. This model supports at most 4096."),
        Some(_) => Say::shell("ls"),
    });
    let mut talk = Talk::new(&provider, MODELS[5]).await;
    talk.step().await;
    talk.step().await;
    let limits: Vec<_> = provider.requests().iter().filter_map(|seen| seen.output_limit()).collect();
    assert_eq!(limits, [8_192, 8_192, 4_096, 4_096]);
}

#[tokio::test]
async fn a_prompt_that_ollama_would_cut_is_never_sent_and_one_that_fits_is() {
    let provider = Options::new().window(1_000).start(|_| Say::shell("ls"));
    let mut talk = Talk::new(&provider, "ollama:scripted").await;
    talk.say(&"x".repeat(2_000));
    talk.step().await;
    for _ in 0..2 {
        talk.say(&"x".repeat(1_200));
        let error = talk.send(talk.request()).await.unwrap_err();
        assert!(matches!(&error, ModelError::Overflow(advice) if advice.contains("OLLAMA_CONTEXT_LENGTH")), "{error}");
    }
    assert_eq!(provider.requests().len(), 1);
}

#[tokio::test]
async fn a_connection_is_kept_except_to_llama_cpp() {
    for (server, connection) in [("llama.cpp", Some("close")), ("other", None)] {
        let provider = Provider::start(move |_| Say::shell("ls").header("server", server));
        let mut talk = Talk::new(&provider, MODELS[0]).await;
        talk.step().await;
        talk.step().await;
        assert_eq!(provider.requests()[1].headers.get("connection").map(|it| it.to_str().unwrap()), connection);
    }
}

#[tokio::test]
async fn a_line_that_never_ends_is_given_up_on() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let provider =
        json!({"baseUrl": format!("http://{}", listener.local_addr().unwrap()), "models": {"m": {"context": 9999}}});
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        _ = socket.read(&mut [0; 9999]).await;
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\ndata: ").await.unwrap();
        let more = vec![b'x'; 1 << 20];
        while socket.write_all(&more).await.is_ok() {}
    });
    let talk = Talk::with(catalog(json!({"providers": {"own": provider}}), []).model("own:m").await.unwrap());
    assert_eq!(talk.failure().await, "own ignores the output limit. Use another model.");
}
