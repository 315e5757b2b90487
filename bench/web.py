"""Time the HTTP API, and the web pages in real Chromium, on a small input and on large ones.

It needs Node and Chromium, and `npm ci --prefix crates/server/web`.
"""

from __future__ import annotations

import argparse
import functools
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from measure import GOAL, STEP_DONE, cpu_ms, fill, overheads, timed, working
from provider import Mock
from scratch import Server, scratch
from wire import Json, Reply

TIMINGS = Path(__file__).parent.parent / "crates/server/web/tests/timings.js"
SECTION = """## Step {0}

The parser now keeps **comments** and `trailing commas`, so that a file reads the same after it is saved. See below.

- the lexer gives each token its position
- errors name the line

```rust
fn step_{0}(text: &str) -> usize {{
    text.lines().count() + {0}
}}
```

"""

Times = dict[str, float]


def one_call(turn: int) -> list[str]:
    return [f"printf 'turn {turn} line %050d\\n' {{1..64}}; echo {turn} > state"]


def change_files(turn: int) -> list[str]:
    write = f"printf 'turn {turn} line %044d\\n' {{1..10}} > $file"
    return [f"mkdir -p module{{1..100}}; for file in module{{1..100}}/file{{1..100}}; do {write}; done"]


@dataclass(frozen=True)
class Input:
    about: str
    turns: int = 5
    goal: str = GOAL
    commands: Callable[[int], list[str]] = one_call
    reply: Reply = STEP_DONE
    copies: int = 0  # of the session, added to the store


INPUTS = {
    "small": Input("a goal of five turns, each a shell call that prints 4 KiB"),
    "turns": Input("500 such turns", turns=500),
    "files": Input("a turn changes 10,000 files, with a diff of 6 MB", turns=1, commands=change_files),
    "reply": Input(
        "1 MB of Markdown in 50,000 pieces, which take over 5 s for the page",
        turns=1,
        reply=Reply("".join(map(SECTION.format, range(4000)))[:1_000_000], piece=20, pause=0.00005),
    ),
    "goal": Input(
        "a goal of 100,000 characters, in each of 100 sessions",
        goal="".join(f"Test {number:04} passes.\n" for number in range(5556))[:100_000],
        copies=99,
    ),
    "store": Input("10,000 sessions", copies=9_999),
}


def create(server: Server) -> str:
    return str(json.loads(server.ask("POST", "/api/sessions", {}))["id"])


def run_goal(server: Server, mock: Mock, command: str) -> tuple[str, Times]:
    """Follows a goal to its end in one stream, and gives its session's id."""
    began = time.monotonic()
    session = create(server)
    stream = server.ask("POST", f"/api/sessions/{session}/messages", {"text": command})
    ended = time.monotonic()
    assert b'"outcome":"exhausted"' in stream, stream[-1000:]
    return session, {
        "new session to first request": (mock.log[0].arrived - began) * 1000,
        "overhead per turn": statistics.median(overheads(mock).values()),
        "last reply to end of stream": (ended - mock.log[-1].finished) * 1000,
    }


def time_requests(server: Server, session: str) -> Times:
    own = f"/api/sessions/{session}"
    requests: dict[str, tuple[str, str, Json | None]] = {
        "list sessions": ("GET", "/api/sessions", None),
        "a session": ("GET", own, None),
        "a page of records": ("GET", f"{own}/records", None),
        "stream the whole log": ("GET", f"{own}/events?until=idle", None),
        "report": ("GET", f"{own}/report", None),
        "/diff": ("POST", f"{own}/commands", {"text": "/diff"}),
        "/goal status": ("POST", f"{own}/commands", {"text": "/goal status"}),
        "interrupt": ("POST", f"{own}/input", {"type": "interrupt"}),
        "usage": ("GET", "/api/usage", None),
        "save settings": ("PATCH", "/api/settings/goal", {"maxTurns": 30}),
        "complete a command": ("GET", "/api/completions?text=/goal+--max", None),
        "openapi.json": ("GET", "/api/openapi.json", None),
    }
    return {name: timed(functools.partial(server.ask, *request), repeats=5) for name, request in requests.items()}


def in_browser(server: Server, part: str, **setup: str) -> Times:
    given = json.dumps({"part": part, "link": server.link} | setup)
    printed = subprocess.run(["node", TIMINGS], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {f"page: {name}": float(took) for name, took in json.loads(printed).items()}


def measure(attain: Path, case: Input) -> Times:
    command = f"/goal {case.goal} --max-turns {case.turns}"
    mock = working(case.commands, replace(case.reply, pause=0))
    with scratch(attain, mock.url) as place, place.serve() as server:
        session, times = run_goal(server, mock, command)
        if case.copies:
            fill(place.home / "attain/attain.db", sessions=case.copies, events=case.copies)
        times |= time_requests(server, session)
        pages, own = in_browser(server, "open", session=session), f"/api/sessions/{session}"
        times["/undo"] = timed(lambda: server.ask("POST", f"{own}/commands", {"text": "/undo"}), repeats=1)
        times["delete"] = timed(lambda: server.ask("DELETE", own), repeats=1)
        pages |= in_browser(server, "start", command=command)
    with scratch(attain, working(case.commands, case.reply).url) as place, place.serve() as server:
        pages |= in_browser(server, "follow", session=create(server), command=command)
        return times | pages | {"page:   the server's CPU": cpu_ms(server.pid)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attain", type=Path)
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=list(INPUTS))
    args = parser.parse_args()
    columns = {name: measure(args.attain, INPUTS[name]) for name in args.only}
    print(f"{'milliseconds':40}" + "".join(f"{name:>9}" for name in columns))
    for row in max(columns.values(), key=len):
        cells = (times.get(row) for times in columns.values())
        print(f"{row:40}" + "".join(f"{'-':>9}" if it is None else f"{it:9.{int(it < 10)}f}" for it in cells))
    for name in columns:
        print(f"{name}: {INPUTS[name].about}")


if __name__ == "__main__":
    main()
