-- An empty file has nothing to lose, so it is set up without waiting for the disk.
PRAGMA synchronous = OFF;
PRAGMA journal_mode = WAL;
BEGIN;

CREATE TABLE chunks (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

-- An object is the chunks from `first` to `last`. Both are null for contents that there was no room for.
CREATE TABLE objects (hash BLOB PRIMARY KEY, first INTEGER, last INTEGER) WITHOUT ROWID;
CREATE INDEX left_out ON objects (hash) WHERE first IS NULL;

CREATE TABLE stat_caches (folder BLOB PRIMARY KEY, cache BLOB NOT NULL);

PRAGMA user_version = 1;
COMMIT;
