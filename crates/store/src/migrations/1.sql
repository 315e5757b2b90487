-- The log. `record` is a `Record` in JSON.
CREATE TABLE events (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);

-- `summary` is a `SessionSummary` in JSON, and `updated` is in microseconds.
CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    folder BLOB NOT NULL,
    updated INTEGER NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (updated);
CREATE INDEX sessions_by_folder ON sessions (folder, updated);

-- Spend by local day. Rows of the scope 'removed' repeat the share of 'all' that the log no longer holds.
CREATE TABLE usage (
    scope TEXT NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    requests INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost_usd REAL,
    saved_usd REAL NOT NULL,
    PRIMARY KEY (scope, day, model, purpose)
) WITHOUT ROWID;

-- Input for a session's owner. An id is never used again, so a late answer cannot reach another letter.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    posted INTEGER NOT NULL DEFAULT (unixepoch()),
    input TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    answer TEXT
);
