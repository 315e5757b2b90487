//! Reads amounts as the flags do, from a number or from text.

use attain_protocol::quantity::{self, TurnLimit};
use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;

pub(crate) fn count<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    read(input, quantity::count)
}

pub(crate) fn tokens<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    read(input, quantity::tokens)
}

pub(crate) fn turn_limit<'de, D: Deserializer<'de>>(input: D) -> Result<Option<TurnLimit>, D::Error> {
    read(input, str::parse).map(Some)
}

pub(crate) fn token_limit<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    limit(input, quantity::tokens)
}

pub(crate) fn cost_limit<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    limit(input, quantity::dollars)
}

pub(crate) fn time_limit<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    limit(input, quantity::seconds)
}

pub(crate) fn price<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    read(input, |text| match text.parse() {
        Ok(0.0) => Ok(0.0),
        _ => quantity::dollars(text).map_err(|_| "give dollars per million tokens, such as 0 or 2.5".to_owned()),
    })
}

pub(crate) fn optional_price<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    price(input).map(Some)
}

fn limit<'de, D: Deserializer<'de>, T>(input: D, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, D::Error> {
    read(input, |text| if text == "none" { Ok(None) } else { parse(text).map(Some) })
}

fn read<'de, D: Deserializer<'de>, T>(input: D, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, D::Error> {
    match Value::deserialize(input)? {
        Value::String(text) => parse(&text),
        other => parse(&other.to_string()),
    }
    .map_err(D::Error::custom)
}
