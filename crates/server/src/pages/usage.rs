//! The dashboard: spend by day and model, the judge's apart from the agent's, and what the cache saved.

use std::collections::BTreeMap;

use attain_protocol::UsageRow;
use attain_protocol::quantity::{show_count, show_tokens};
use axum::extract::{Query, State};
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};
use maud::{Markup, html};
use serde::Deserialize;

use super::widgets::{NO_PRICE, tile};
use super::{Page, chart};
use crate::app::App;

const PERIODS: [u16; 3] = [7, 30, 90];
const MAX_DAYS: u16 = 366;
/// The last colour is for all further models.
const SERIES: [&str; 6] = ["series-0", "series-1", "series-2", "series-3", "series-4", "series-5"];

#[derive(Deserialize)]
pub(super) struct View {
    days: Option<u16>,
    unit: Option<Unit>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Cost,
    Tokens,
}

/// How a page writes its amounts. All have the same decimals, so that the parts add up to the whole.
#[derive(Clone, Copy)]
struct Scale {
    unit: Unit,
    decimals: usize,
}

impl Scale {
    fn new(unit: Option<Unit>, total: &Sum) -> Self {
        let cost = total.cost.unwrap_or(0.0);
        let unit = unit.unwrap_or(if cost > 0.0 { Unit::Cost } else { Unit::Tokens });
        Self { unit, decimals: if cost > 0.0 && cost < 1.0 { 4 } else { 2 } }
    }

    fn of(self, sum: &Sum) -> f64 {
        match self.unit {
            Unit::Cost => sum.cost.unwrap_or(0.0),
            Unit::Tokens => sum.tokens() as f64,
        }
    }

    fn dollars(self, amount: f64) -> String {
        let (decimals, least) = (self.decimals, 0.1_f64.powi(self.decimals as i32));
        if amount > 0.0 && amount < least / 2.0 {
            format!("<${least:.decimals$}")
        } else {
            format!("${amount:.decimals$}")
        }
    }

    fn show(self, amount: f64) -> String {
        match self.unit {
            Unit::Cost => self.dollars(amount),
            Unit::Tokens => show_tokens(amount as u64),
        }
    }

    fn show_sum(self, sum: &Sum) -> String {
        let is_unpriced = self.unit == Unit::Cost && sum.requests > 0 && sum.cost.is_none();
        if is_unpriced { NO_PRICE.into() } else { self.show(self.of(sum)) }
    }
}

#[derive(Default)]
struct Sum {
    requests: u64,
    prompt: u64,
    cached: u64,
    output: u64,
    cost: Option<f64>,
    saved: f64,
}

impl Sum {
    fn of<'a>(rows: impl IntoIterator<Item = &'a UsageRow>) -> Self {
        rows.into_iter().fold(Self::default(), |sum, row| Self {
            requests: sum.requests.saturating_add(row.requests),
            prompt: sum.prompt.saturating_add(row.prompt_tokens),
            cached: sum.cached.saturating_add(row.cache_read_tokens),
            output: sum.output.saturating_add(row.output_tokens),
            cost: sum.cost.into_iter().chain(row.cost_usd).reduce(|sum, cost| sum + cost),
            saved: sum.saved + row.saved_usd,
        })
    }

    fn tokens(&self) -> u64 {
        self.prompt.saturating_add(self.output)
    }
}

/// Some rows, summed as a whole and by who spent.
struct Split {
    all: Sum,
    agent: Sum,
    judge: Sum,
}

impl Split {
    fn of<'a>(rows: impl Iterator<Item = &'a UsageRow> + Clone) -> Self {
        let side = |is_judging| Sum::of(rows.clone().filter(|row| row.purpose.is_judging() == is_judging));
        Self { agent: side(false), judge: side(true), all: Sum::of(rows) }
    }
}

pub(super) async fn page(State(app): State<App>, Query(view): Query<View>) -> Page {
    let days = view.days.unwrap_or(30).clamp(1, MAX_DAYS);
    let rows = app.read(move |app| app.attain.usage(days.into())).await?;
    let total = Split::of(rows.iter());
    let scale = Scale::new(view.unit, &total.all);
    let mut models: Vec<_> =
        group(&rows, |row| &row.model).into_iter().map(|(name, rows)| (name, Split::of(rows.into_iter()))).collect();
    models.sort_by(|(_, a), (_, b)| scale.of(&b.all).total_cmp(&scale.of(&a.all)));
    let link = |label: &str, to_days: u16, to_unit: Unit| {
        let name = if to_unit == Unit::Cost { "cost" } else { "tokens" };
        let current = (to_days == days && to_unit == scale.unit).then_some("true");
        html! { a href={ "/usage?days=" (to_days) "&unit=" (name) } aria-current=[current] { (label) } }
    };
    super::page(html! {
        div.column.sheet {
            div.heading {
                h1 { "Usage" }
                div.switch { (link("Cost", days, Unit::Cost)) (link("Tokens", days, Unit::Tokens)) }
                div.switch { @for period in PERIODS { (link(&format!("{period} days"), period, scale.unit)) } }
            }
            (tiles(&total, scale))
            @if rows.is_empty() {
                p.card.empty { "Nothing was spent in these days." }
            } @else {
                section.card { h2 { "By day" } (by_day(&rows, &models, days, scale)) }
                section.card { h2 { "By model" } (by_model(&models, scale)) }
                section.card { h2 { "Day by day" } (table(&rows, scale)) }
            }
        }
    })
}

fn group(rows: &[UsageRow], key: fn(&UsageRow) -> &String) -> BTreeMap<&str, Vec<&UsageRow>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    rows.iter().for_each(|row| groups.entry(key(row).as_str()).or_default().push(row));
    groups
}

fn percent(part: f64, whole: f64) -> String {
    match if whole > 0.0 { 100.0 * part / whole } else { 0.0 } {
        share if share > 0.0 && share < 1.0 => "<1%".into(),
        share if share > 99.0 && part < whole => ">99%".into(),
        share => format!("{share:.0}%"),
    }
}

fn tiles(Split { all, agent, judge }: &Split, scale: Scale) -> Markup {
    let share =
        |sum: &Sum| format!("{} · {}", percent(scale.of(sum), scale.of(all)), show_count(sum.requests, "request"));
    let cached = format!("{} of input was cached", percent(all.cached as f64, all.prompt as f64));
    html! {
        div.tiles {
            (tile("In all", &scale.show_sum(all), &format!("{} in, {} out", show_tokens(all.prompt), show_tokens(all.output))))
            (tile("Agent", &scale.show_sum(agent), &share(agent)))
            (tile("Judge", &scale.show_sum(judge), &share(judge)))
            (tile("Cache savings", &scale.dollars(all.saved), &cached))
        }
    }
}

fn by_day(rows: &[UsageRow], models: &[(&str, Split)], days: u16, scale: Scale) -> Markup {
    let by_day = group(rows, |row| &row.day);
    let highest = by_day.values().map(|rows| scale.of(&Sum::of(rows.iter().copied()))).fold(0.0, f64::max);
    let top = chart::round_up(highest);
    let mut dates: Vec<Date> = ZonedDateTime::now().date().series((-1).day()).take(days.into()).collect();
    dates.reverse();
    let name = |date: &Date| date.strftime("%b %-d").to_string();
    let series = |rank: usize| SERIES[rank.min(SERIES.len() - 1)];
    let column = |date: &Date| {
        let rows = by_day.get(date.to_string().as_str()).map(Vec::as_slice).unwrap_or_default();
        let amount = |model: &str| scale.of(&Sum::of(rows.iter().copied().filter(|row| row.model == model)));
        let parts: Vec<_> = models.iter().enumerate().map(|(rank, (model, _))| (series(rank), amount(model))).collect();
        let label = format!("{}: {}", name(date), scale.show_sum(&Sum::of(rows.iter().copied())));
        html! { div title=(label) { (chart::column(&parts, top)) } }
    };
    let legend = models.iter().take(SERIES.len()).enumerate().map(|(rank, (model, _))| {
        (series(rank), if rank + 1 == SERIES.len() && models.len() > SERIES.len() { "others" } else { *model })
    });
    html! {
        div.chart role="img" aria-label="Spend by day and model. The table below has the numbers." {
            div.scale { @for share in [1.0, 0.5, 0.0] { span { (scale.show(top * share)) } } }
            div.columns { @for date in &dates { (column(date)) } }
            div.dates { @for index in [0, dates.len() / 2, dates.len() - 1] { span { (name(&dates[index])) } } }
        }
        (chart::legend(legend))
    }
}

fn by_model(models: &[(&str, Split)], scale: Scale) -> Markup {
    let highest = models.first().map_or(0.0, |(_, split)| scale.of(&split.all));
    html! {
        @for (name, Split { all, agent, judge }) in models {
            div.model {
                span { (name) }
                strong { (scale.show_sum(all)) }
                (chart::bar(&[("agent", scale.of(agent)), ("judge", scale.of(judge))], highest))
                small.muted {
                    "agent " (scale.show_sum(agent)) " · judge " (scale.show_sum(judge))
                    " · the cache saved " (scale.dollars(all.saved))
                }
            }
        }
        (chart::legend([("agent", "Agent"), ("judge", "Judge, with scope questions and audits")]))
    }
}

fn table(rows: &[UsageRow], scale: Scale) -> Markup {
    html! {
        table.numbers {
            thead { tr { th { "Day" } th { "Agent" } th { "Judge" } th { "In all" } th { "Saved" } } }
            tbody {
                @for (day, rows) in group(rows, |row| &row.day).into_iter().rev() {
                    @let Split { all, agent, judge } = Split::of(rows.into_iter());
                    tr {
                        td { (day) }
                        @for sum in [&agent, &judge, &all] { td { (scale.show_sum(sum)) } }
                        td { (scale.dollars(all.saved)) }
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pages_amounts_have_the_same_decimals_and_little_never_shows_as_nothing() {
        let shown = |total, amounts: [f64; 3]| {
            amounts.map(|amount| Scale::new(None, &Sum { cost: Some(total), ..Sum::default() }).show(amount))
        };
        assert_eq!(shown(0.0314, [0.0243, 0.0071, 0.0]), ["$0.0243", "$0.0071", "$0.0000"]);
        assert_eq!(shown(12.504, [12.5, 0.004, 0.0]), ["$12.50", "<$0.01", "$0.00"]);
        assert_eq!(
            [0.0, 0.2, 40.0, 99.8, 100.0].map(|part| percent(part, 100.0)),
            ["0%", "<1%", "40%", ">99%", "100%"]
        );
        assert_eq!([0.0, 3.0, 20.0, 48_210.0, 81.0].map(chart::round_up), [0.0, 4.0, 20.0, 60_000.0, 100.0]);
    }
}
