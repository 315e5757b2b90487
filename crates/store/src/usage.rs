//! Spend by day, model and purpose, summed as it is logged.

use attain_protocol::{Event, Purpose, Record, SessionId, UsageRow};
use rusqlite::{Connection, Params, params};

use crate::database::{Json, json, signed};
use crate::{Store, StoreError};

/// A damaged record is passed over, so that its session can be removed and the others' spend summed.
const SPENDING: &str = r#"SELECT record FROM events WHERE record GLOB '{"type":"spent"*' AND json_valid(record)"#;

/// Which sum a request is added to.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    All,
    /// That of removed sessions, which the log cannot give again.
    Removed,
}

impl Store {
    /// The spend of the last `days` local days, today among them. The latest day comes first.
    pub fn usage(&self, days: u32) -> Result<Vec<UsageRow>, StoreError> {
        let query = "
            SELECT day, model, purpose, requests, prompt_tokens, cache_read_tokens, output_tokens, cost_usd, saved_usd
            FROM usage WHERE scope = 'all' AND day > coalesce(date('now', 'localtime', -? || ' days'), '')
            ORDER BY day DESC, model, purpose";
        let read = |row: &rusqlite::Row<'_>| {
            // A sum that overflows becomes a real.
            let count = |column| row.get::<_, f64>(column).map(|count| count as u64);
            Ok(UsageRow {
                day: row.get(0)?,
                model: row.get(1)?,
                purpose: row.get::<_, Json<Purpose>>(2)?.0,
                requests: count(3)?,
                prompt_tokens: count(4)?,
                cache_read_tokens: count(5)?,
                output_tokens: count(6)?,
                cost_usd: row.get(7)?,
                saved_usd: row.get(8)?,
            })
        };
        self.database().read(|db| db.prepare_cached(query)?.query_map([days], read)?.collect())
    }
}

/// Sums the log's spend again. That of removed sessions is kept.
pub(crate) fn rebuild(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(
        "DELETE FROM usage WHERE scope = 'all';
         INSERT INTO usage SELECT 'all', day, model, purpose, requests, prompt_tokens, cache_read_tokens,
             output_tokens, cost_usd, saved_usd FROM usage",
    )?;
    add_each(db, Scope::All, SPENDING, [])
}

/// Notes a session's spend before its events go.
pub(crate) fn keep(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    add_each(db, Scope::Removed, &format!("{SPENDING} AND session = ?"), [&id.0])
}

fn add_each(db: &Connection, scope: Scope, query: &str, params: impl Params) -> rusqlite::Result<()> {
    db.prepare(query)?.query_map(params, json)?.try_for_each(|record| add(db, scope, &record?))
}

/// Adds the record's spend, if it has any.
pub(crate) fn add(db: &Connection, scope: Scope, record: &Record) -> rusqlite::Result<()> {
    let Event::Spent(spend) = &record.event else { return Ok(()) };
    let upsert = "
        INSERT INTO usage VALUES (?, date(?, 'unixepoch', 'localtime'), ?, ?, 1, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
            requests = requests + 1,
            prompt_tokens = prompt_tokens + excluded.prompt_tokens,
            cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
            output_tokens = output_tokens + excluded.output_tokens,
            cost_usd = coalesce(cost_usd + excluded.cost_usd, cost_usd, excluded.cost_usd),
            saved_usd = saved_usd + excluded.saved_usd";
    let scope = match scope {
        Scope::All => "all",
        Scope::Removed => "removed",
    };
    db.prepare_cached(upsert)?.execute(params![
        scope,
        record.at.as_second(),
        spend.model,
        Json(spend.purpose),
        signed(spend.usage.prompt),
        signed(spend.usage.cache_read.unwrap_or(0)),
        signed(spend.usage.output),
        spend.cost_usd,
        spend.saved_usd,
    ])?;
    Ok(())
}
