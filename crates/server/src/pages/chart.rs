//! Stacked bars. The shapes are SVG, since the page may have no inline styles; the words are HTML, so they do not stretch.

use maud::{Markup, html};

/// A class for its colour, and an amount.
pub(super) type Part<'a> = (&'a str, f64);

/// Lying, as a share of `full`.
pub(super) fn bar(parts: &[Part<'_>], full: f64) -> Markup {
    html! {
        svg.bar viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true" {
            @for (class, start, length) in stack(parts, full) { rect.(class) x=(start) width=(length) height="1" {} }
        }
    }
}

/// Standing, as a share of `full`.
pub(super) fn column(parts: &[Part<'_>], full: f64) -> Markup {
    html! {
        svg viewBox="0 -100 1 100" preserveAspectRatio="none" aria-hidden="true" {
            @for (class, start, length) in stack(parts, full) {
                rect.(class) y=(-start - length) width="1" height=(length) {}
            }
        }
    }
}

pub(super) fn legend<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Markup {
    html! { ul.legend { @for (class, label) in entries { li.(class) { (label) } } } }
}

/// The top of an axis: a round amount, whose half is round too.
pub(super) fn round_up(highest: f64) -> f64 {
    let magnitude = 10_f64.powf(highest.log10().floor());
    [1.0, 2.0, 4.0, 6.0, 8.0, 10.0]
        .map(|step| step * magnitude)
        .into_iter()
        .find(|&top| top >= highest)
        .unwrap_or(highest)
}

/// Each part's start and length, in hundredths.
fn stack<'a>(parts: &[Part<'a>], full: f64) -> impl Iterator<Item = (&'a str, f32, f32)> {
    parts.iter().filter(move |(_, amount)| *amount > 0.0 && full > 0.0).scan(0.0, move |start, &(class, amount)| {
        let length = (100.0 * amount / full) as f32;
        *start += length;
        Some((class, *start - length, length))
    })
}
