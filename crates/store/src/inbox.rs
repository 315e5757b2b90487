//! Carries input to the process that owns a session, and its answer back.

use std::time::Duration;

use attain_protocol::{Answer, Input, SessionId};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::Json;
use crate::doorbell::Doorbell;
use crate::{Owner, Store, StoreError};

const UNANSWERED: &str =
    "the process that ran this session took the input but ended before it answered; `attain log` shows what it did";
/// The longest pause between a sender's looks for its answer.
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Input that another process left for a session's owner.
#[derive(Clone, Debug, PartialEq)]
pub struct Letter {
    pub id: i64,
    pub input: Input,
}

impl Store {
    /// Leaves input for the session's owner, and waits for its answer.
    ///
    /// `None`: the owner went away without taking it. The input is then withdrawn, as it is when this future is dropped.
    pub async fn post(&self, id: &SessionId, input: &Input) -> Result<Option<Result<Answer, String>>, StoreError> {
        let insert = "INSERT INTO inbox (session, input) VALUES (?, ?) RETURNING id";
        let letter = self.database().write(|db| db.query_one(insert, params![id.0, Json(input)], |row| row.get(0)))?;
        let posted = Posted { store: self, letter };
        let bell = self.bell_path(id);
        Doorbell::ring(&bell).map_err(|cause| StoreError::io(&bell, cause))?;
        let mut pause = Duration::from_millis(1);
        while posted.is_waiting()? && self.is_owned(id) {
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        posted.collect()
    }
}

struct Posted<'a> {
    store: &'a Store,
    letter: i64,
}

impl Posted<'_> {
    fn is_waiting(&self) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM inbox WHERE id = ? AND answer IS NULL";
        self.store.database().read(|db| db.prepare_cached(query)?.exists([self.letter]))
    }

    /// Takes the letter out of the inbox and sees what became of it in one step, so that no owner can take it after.
    fn collect(&self) -> Result<Option<Result<Answer, String>>, StoreError> {
        let delete = "DELETE FROM inbox WHERE id = ? RETURNING taken, answer";
        let row =
            self.store.database().write(|db| db.query_one(delete, [self.letter], |row| row.try_into()).optional());
        Ok(match row? {
            Some((_, Some(Json(answer)))) => Some(answer),
            Some((true, None)) => Some(Err(UNANSWERED.to_owned())),
            Some((false, None)) | None => None,
        })
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        // If this fails, the session's next owner clears the letter.
        let _ = self.collect();
    }
}

impl Owner {
    /// Waits for the next letter. No letter is given twice, and none is lost if this future is dropped.
    pub async fn next_letter(&self) -> Result<Letter, StoreError> {
        let path = self.store.bell_path(self.id());
        let failed = |cause| StoreError::io(&path, cause);
        let bell = self.bell.get_or_try_init(|| async { Doorbell::install(&path) }).await.map_err(failed)?;
        loop {
            if let Some(letter) = self.take_letter()? {
                return Ok(letter);
            }
            bell.rung().await.map_err(failed)?;
        }
    }

    fn take_letter(&self) -> Result<Option<Letter>, StoreError> {
        let oldest = "SELECT min(id) FROM inbox WHERE session = ? AND NOT taken";
        let take = "UPDATE inbox SET taken = 1 WHERE id = ? RETURNING input";
        let database = self.store.database();
        let find = |db: &Connection| db.prepare_cached(oldest)?.query_one([&self.id().0], |row| row.get(0));
        while let Some(id) = database.read(find)? {
            let input = database.write(|db| db.query_one(take, [id], |row| row.get::<_, String>(0)).optional())?;
            match input.map(|input| serde_json::from_str(&input)) {
                Some(Ok(input)) => return Ok(Some(Letter { id, input })),
                Some(Err(_)) => self.answer(id, &Err("an older attain runs this session; restart it".to_owned()))?,
                // Its sender withdrew it just now.
                None => {}
            }
        }
        Ok(None)
    }

    pub fn answer(&self, letter: i64, answer: &Result<Answer, String>) -> Result<(), StoreError> {
        let update = "UPDATE inbox SET answer = ? WHERE id = ?";
        self.store.database().write(|db| db.execute(update, params![Json(answer), letter]).map(drop))
    }
}

/// Ends the letters to an owner that is gone. Their senders may be gone too, so none is ever carried out later.
pub(crate) fn settle(db: &Connection, id: &SessionId) -> rusqlite::Result<()> {
    let unanswered = Json(Err::<Answer, _>(UNANSWERED));
    db.execute("DELETE FROM inbox WHERE session = ? AND (NOT taken OR posted < unixepoch() - 86400)", [&id.0])?;
    db.execute(
        "UPDATE inbox SET answer = ?, input = '' WHERE session = ? AND answer IS NULL",
        params![unanswered, id.0],
    )
    .map(drop)
}
