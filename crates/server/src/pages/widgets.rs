//! Small pieces that several pages use.

use std::path::Path;

use attain_protocol::quantity::{seconds_between, show_count, show_dollars};
use attain_protocol::text::{clip, plain};
use attain_protocol::{CommandResult, Input, Timestamp, Tone};
use maud::{Markup, html};

use crate::app::App;

pub(super) const NO_PRICE: &str = "no price";
const MAX_OUTPUT_BYTES: usize = 16_000;

pub(super) fn tone(tone: Tone) -> &'static str {
    match tone {
        Tone::Quiet => "quiet",
        Tone::Goal => "active",
        Tone::Good => "good",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
    }
}

/// One of attain's own sentences, with its `commands` set as code.
pub(super) fn sentence(text: &str) -> Markup {
    let text = plain(text);
    let pieces: Vec<&str> = text.split('`').collect();
    let is_paired = pieces.len() % 2 == 1 && !text.contains("``");
    html! {
        @if is_paired {
            @for (index, piece) in pieces.iter().enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        } @else { (text) }
    }
}

pub(super) fn output(text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { pre { (plain(&clip(text.trim_end(), MAX_OUTPUT_BYTES))) } } }
}

pub(super) fn command_result(result: &CommandResult) -> Markup {
    let outcome = if result.passed() { Tone::Good } else { Tone::Bad };
    html! {
        details.call.(tone(outcome)) {
            summary { span.mark { (outcome.mark()) } span.subject { (sentence(&result.summary())) } }
            @if result.output.trim().is_empty() { pre.muted { "No output" } } @else { (output(&result.output)) }
        }
    }
}

/// A button that gives the page's session this input.
pub(super) fn button(label: &str, class: &str, input: &Input) -> Markup {
    html! { button.(class) type="button" data-input=[serde_json::to_string(input).ok()] { (label) } }
}

pub(super) fn tile(label: &str, value: &str, note: &str) -> Markup {
    html! { div.tile { span.muted { (label) } strong { (value) } small.muted { (note) } } }
}

pub(super) fn dollars(cost: Option<f64>) -> String {
    cost.map_or_else(|| NO_PRICE.into(), show_dollars)
}

pub(super) fn ago(time: Timestamp, now: Timestamp) -> String {
    let minutes = seconds_between(time, now) / 60;
    match minutes {
        0 => "just now".into(),
        1..60 => format!("{minutes} min ago"),
        60..1440 => format!("{} ago", show_count(minutes / 60, "hour")),
        _ => format!("{} ago", show_count(minutes / 1440, "day")),
    }
}

pub(super) fn folder(app: &App, folder: &Path) -> String {
    let in_home = app.attain.env().get("HOME").and_then(|home| folder.strip_prefix(home).ok());
    in_home.map_or_else(|| folder.display().to_string(), |rest| format!("~/{}", rest.display()))
}
