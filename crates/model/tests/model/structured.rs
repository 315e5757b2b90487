use attain_model::Structured;
use attain_testkit::Say;

use crate::*;

async fn judge(talk: &Talk, extra: Value) -> Result<Response, ModelError> {
    let properties = json!({"reason": {"type": "string", "maxLength": 300}, "confirm": {"type": "string"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["reason"]});
    let structured = Some(Structured { schema: &schema, extra: extra.as_object().unwrap() });
    talk.send(Request { structured, max_output: Some(500), ..talk.request() }).await
}

#[tokio::test]
async fn each_service_is_asked_for_json_without_thinking_in_its_own_way() {
    let expected = [
        ("/output_config/format/type", "json_schema", "/thinking/type", json!("disabled")),
        ("/text/format/type", "json_schema", "/reasoning/effort", json!("none")),
        ("/response_format/type", "json_schema", "/reasoning/effort", json!("none")),
        ("/response_format/type", "json_object", "/thinking/type", json!("disabled")),
        ("/response_format/type", "json_schema", "/reasoning_effort", json!("none")),
        ("/response_format/type", "json_schema", "/chat_template_kwargs/enable_thinking", json!(false)),
    ];
    for (model, (format_at, format, thinking_at, thinking)) in MODELS.into_iter().zip(expected) {
        let provider = Provider::start(|_| Say::text("{}"));
        judge(&Talk::new(&provider, model).await, json!({"seed": 1, "max_tokens": 99_999})).await.unwrap();
        let seen = &provider.requests()[0];
        assert_eq!(
            (seen.body.pointer(format_at), seen.body.pointer(thinking_at)),
            (Some(&json!(format)), Some(&thinking))
        );
        assert_eq!((&seen.body["seed"], seen.output_limit(), seen.tokens.cache_write), (&json!(1), Some(500), 0));
    }
}

#[tokio::test]
async fn only_the_rejected_parameters_are_dropped_and_they_stay_dropped() {
    let provider = Provider::start(|seen| match () {
        () if seen.schema().is_some() => Say::error(400, "invalid", "This response_format type is unavailable"),
        () if seen.body["temperature"].is_number() => Say::error(400, "invalid", "Unsupported: 'temperature'"),
        () => Say::text("{}"),
    });
    let talk = Talk::new(&provider, MODELS[4]).await;
    for _ in 0..2 {
        judge(&talk, json!({"seed": 1, "temperature": 0})).await.unwrap();
    }
    let [.., third, fourth] = &provider.requests()[..] else { panic!("four requests") };
    assert_eq!((fourth.number, &fourth.body), (4, &third.body));
    let kept = ["seed", "temperature", "response_format", "reasoning_effort"].map(|name| fourth.body[name].clone());
    assert_eq!(kept, [json!(1), json!(null), json!({"type": "json_object"}), json!("none")]);
}

#[tokio::test]
async fn a_server_that_rejects_everything_is_given_up_on() {
    let provider = Provider::start(|_| Say::error(400, "invalid", "No."));
    let error = judge(&Talk::new(&provider, MODELS[1]).await, json!({"seed": 1})).await.unwrap_err();
    assert_eq!((error.to_string(), provider.requests().len()), ("openai answered 400: No.".into(), 5));
}

#[tokio::test]
async fn reasoning_effort_reaches_each_api() {
    let places = ["/output_config/effort", "/reasoning/effort", "/reasoning/effort", "/reasoning_effort"];
    for (model, place) in MODELS.into_iter().zip(places) {
        let provider = Provider::start(|_| Say::text("Hi"));
        Talk::with(full_catalog(&provider, json!({"reasoningEffort": "high"})).model(model).await.unwrap())
            .step()
            .await;
        assert_eq!(provider.requests()[0].body.pointer(place), Some(&json!("high")));
    }
}

#[tokio::test]
async fn llama_cpp_gets_a_schema_by_the_one_api_on_which_it_heeds_one() {
    for model in &MODELS[..2] {
        let provider = Provider::start(|_| Say::text("{}").header("server", "llama.cpp"));
        let mut talk = Talk::new(&provider, model).await;
        talk.step().await;
        talk.say("Is it met?");
        judge(&talk, json!({})).await.unwrap();
        let seen = &provider.requests()[1];
        assert_eq!((seen.api, seen.schema().is_some()), (attain_testkit::Api::Chat, true));
    }
}
