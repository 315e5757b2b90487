-- A store in format 1, with every kind of event. Every later release must read it: add to it, but never edit it.
CREATE TABLE events (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, seq)
);
CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    folder BLOB NOT NULL,
    updated INTEGER NOT NULL,
    summary TEXT NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (updated);
CREATE INDEX sessions_by_folder ON sessions (folder, updated);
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
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL,
    posted INTEGER NOT NULL DEFAULT (unixepoch()),
    input TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,
    answer TEXT
);
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
INSERT INTO events VALUES ('k7m2xq', 1, '{"type":"session_started","folder":"/project","settings":{"agent":"built_in","model":null,"permissions":{"sandbox":"workspace","allow_paths":[],"allow_env":[],"allow":[],"network":"on","approval":"never"}},"seq":1,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 2, '{"type":"settings_changed","settings":{"agent":{"acp":"claude"},"model":"local:qwen","permissions":{"sandbox":"read-only","allow_paths":["/opt/data"],"allow_env":["CI"],"allow":["github"],"network":"off","approval":"ask"}},"seq":2,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 3, '{"type":"notice","text":"hello","seq":3,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 4, '{"type":"idle","seq":4,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 5, '{"type":"goal_set","spec":{"text":"les tests passent: \"é\"\n","subgoals":["docs"],"checks":["cargo test"],"check_timeout_s":1800,"protect":["*.lock"],"evaluator":"llm","keywords":["DONE"],"keyword_in":"output","every":1,"min_turns":1,"allow_test_edits":false,"confirm":true,"audit":true,"fresh":false,"budgets":{"turns":20,"tokens":100000,"cost_usd":0.1,"time_s":5400}},"seq":5,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 6, '{"type":"goal_edited","spec":{"text":"les tests passent: \"é\"\n","subgoals":["docs"],"checks":["cargo test"],"check_timeout_s":1800,"protect":["*.lock"],"evaluator":"llm","keywords":["DONE"],"keyword_in":"output","every":1,"min_turns":1,"allow_test_edits":false,"confirm":true,"audit":true,"fresh":false,"budgets":{"turns":20,"tokens":100000,"cost_usd":0.1,"time_s":5400}},"seq":6,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 7, '{"type":"goal_resumed","budgets":{"turns":20,"tokens":100000,"cost_usd":0.1,"time_s":5400},"seq":7,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 8, '{"type":"halted","by":"crash","seq":8,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 9, '{"type":"goal_stopped","session":"k7m2xq","goal":"tests pass","outcome":"met","reason":"They do.","turns":3,"evaluations":3,"elapsed_s":95,"tokens":48210,"judge_tokens":9100,"cost_usd":0.07,"judge_cost_usd":0.01,"proof":{"level":"verified","commands":["cargo test"]},"budgets":{"turns":20,"tokens":100000,"cost_usd":0.1,"time_s":5400},"exhausted":"cost","subgoals":["docs"],"checks":["cargo test"],"altered_tests":[{"path":"tests/a.rs","kind":"modified"}],"notes":["a hook changed"],"seq":9,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 10, '{"type":"queued","source":"user","text":"go on","seq":10,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 11, '{"type":"run_started","prompts":[{"source":"user","text":"go on"}],"context":"history","seq":11,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 12, '{"type":"steered","prompts":[{"source":"user","text":"go on"}],"seq":12,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 13, '{"type":"replied","text":"ok","thinking":"hm","calls":[{"id":"c1","name":"shell","arguments":"{\"command\":\"ls\"}"}],"native":{"api":"anthropic","model":"anthropic:m","items":[{"type":"thinking","signature":"x","a":[0.25,18446744073709551615,-1,null]}]},"seq":13,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 14, '{"type":"tool_started","id":"c1","name":"shell","arguments":"{\"command\":\"ls\"}","seq":14,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 15, '{"type":"tool_ended","call":"c1","text":"a","status":"failed","exit":1,"took_ms":3,"log":"/data/out/1","image":{"media_type":"image/png","base64":"AA=="},"seq":15,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 16, '{"type":"keyword_seen","keyword":"DONE","seq":16,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 17, '{"type":"run_ended","end":"finished","seq":17,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 18, '{"type":"run_ended","end":{"out_of_budget":{"budget":"tokens","reason":"no room"}},"seq":18,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 19, '{"type":"checkpointed","tree":"ab","head":"cd","seq":19,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 20, '{"type":"scanned","tree":"ab","changed":2,"protected":[{"path":"tests/a.rs","kind":"modified"}],"altered_tests":[{"path":"tests/a.rs","kind":"modified"}],"seq":20,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 21, '{"type":"surveyed","commits":[{"id":"cd","subject":"Fix"}],"notes":["n"],"seq":21,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 22, '{"type":"checked","ticket":{"goal":1,"revision":2},"results":[{"command":"cargo test","exit":{"code":101},"output":"failed","took_ms":12}],"seq":22,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 23, '{"type":"judged","ticket":{"goal":1,"revision":2},"judgement":{"reason":"r","verdict":"not_met","confirm":"make","open":[1]},"seq":23,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 24, '{"type":"scoped","ticket":{"goal":1,"revision":2},"needs":"work","seq":24,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 25, '{"type":"confirmed","ticket":{"goal":1,"revision":2},"result":{"command":"cargo test","exit":"timed_out","output":"failed","took_ms":12},"seq":25,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 26, '{"type":"audited","ticket":{"goal":1,"revision":2},"audit":{"refuted":"no"},"seq":26,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 27, '{"type":"unanswered","ticket":{"goal":1,"revision":2},"question":"judge","why":{"malformed":"prose"},"seq":27,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 28, '{"type":"cache_missed","notice":"n","seq":28,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 29, '{"type":"evaluated","turn":1,"verdict":"met","reason":"r","detail":"d","proof":{"level":"verified","commands":["cargo test"]},"seq":29,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 30, '{"type":"reserved","request":1,"purpose":"agent","model":"local:qwen","prompt":100,"output":50,"cost_usd":0.5,"seq":30,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 31, '{"type":"spent","request":1,"purpose":"agent","model":"local:qwen","usage":{"prompt":100,"cache_read":80,"cache_write":null,"output":5},"cost_usd":0.25,"saved_usd":0.125,"basis":"reported","seq":31,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 32, '{"type":"waiting","kind":"usage_limit","seconds":1.5,"cause":"429","seq":32,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 33, '{"type":"briefed","system":"s","tools":[{"name":"shell","description":"d","parameters":{"type":"object"}}],"seq":33,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 34, '{"type":"agent_session_opened","id":"s1","seq":34,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 35, '{"type":"folded","seq":35,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 36, '{"type":"summarised","summary":"s","kept":2,"seq":36,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 37, '{"type":"conversation_cleared","seq":37,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 38, '{"type":"errand_asked","errand":{"draft":"faster"},"seq":38,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 39, '{"type":"errand_ended","proposal":{"goal":"x","checks":["make"],"protect":["tests"],"command":"/goal x"},"seq":39,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 40, '{"type":"undone","from":11,"before":"ab","after":"ef","seq":40,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 41, '{"type":"redone","seq":41,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 42, '{"type":"job_started","id":1,"kind":"service","title":"npm start","seq":42,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 43, '{"type":"job_ended","id":1,"status":"ok","report":"done","seq":43,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 44, '{"type":"approval_asked","id":1,"action":"rm x","seq":44,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 45, '{"type":"approval_given","request":1,"decision":"deny","seq":45,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 46, '{"type":"hooks_ran","block":"lint","seq":46,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 47, '{"type":"loop_set","id":1,"every_s":60,"text":"t","seq":47,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 48, '{"type":"loop_fired","id":1,"seq":48,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 49, '{"type":"loops_cleared","seq":49,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 50, '{"type":"measured","tokens":105,"sent":"2027-01-02T12:00:00.123456789Z","seq":50,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 51, '{"type":"scan_failed","cause":"no room","seq":51,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO events VALUES ('k7m2xq', 52, '{"type":"jobs_overdue","seq":52,"at":"2027-01-02T12:00:00.123456789Z"}');
INSERT INTO sessions VALUES ('k7m2xq', CAST('/project' AS BLOB), 1798891200123456, '{"id":"k7m2xq","folder":"/project","title":"tests pass","created":"2027-01-02T12:00:00.123456789Z","updated":"2027-01-02T12:00:00.123456789Z","settings":{"agent":{"acp":"claude"},"model":"local:qwen","permissions":{"sandbox":"read-only","allow_paths":["/opt/data"],"allow_env":["CI"],"allow":["github"],"network":"off","approval":"ask"}},"activity":{"kind":"waiting","what":"a job","until":"2027-01-02T12:00:00.123456789Z"},"goal":{"session":"k7m2xq","goal":"tests pass","outcome":"met","reason":"They do.","turns":3,"evaluations":3,"elapsed_s":95,"tokens":48210,"judge_tokens":9100,"cost_usd":0.07,"judge_cost_usd":0.01,"proof":{"level":"verified","commands":["cargo test"]},"budgets":{"turns":20,"tokens":100000,"cost_usd":0.1,"time_s":5400},"exhausted":"cost","subgoals":["docs"],"checks":["cargo test"],"altered_tests":[{"path":"tests/a.rs","kind":"modified"}],"notes":["a hook changed"]},"jobs":[{"id":1,"kind":"service","title":"npm start"}],"queued":1}');
INSERT INTO usage VALUES ('all', '2027-01-02', 'local:qwen', '"agent"', 1, 100, 80, 5, 0.25, 0.125);
