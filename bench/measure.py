"""The work that the benchmarks give attain, and how they time it."""

from __future__ import annotations

import contextlib
import itertools
import re
import sqlite3
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from provider import Answer, Mock
from wire import Reply, Request

GOAL = "all tests pass"
STEP_DONE = Reply("That step is done; more remains.")


def working(commands: Callable[[int], list[str]], final: Reply = STEP_DONE, mock: type[Mock] = Mock) -> Mock:
    """An agent that runs these commands in each turn, and a judge that is never satisfied."""
    turn, step = 1, 0

    def answer(request: Request) -> Answer:
        nonlocal turn, step
        if request.purpose != "agent":
            return Answer("judge", turn - 1, Reply('{"reason": "Some tests still fail.", "verdict": "not_met"}'))
        if left := commands(turn)[step:]:
            step += 1
            return Answer("tool", turn, Reply(tool="shell", args={"command": left[0]}))
        turn, step = turn + 1, 0
        return Answer("final", turn - 1, final)

    return mock(answer)


def overheads(mock: Mock) -> dict[int, float]:
    """Milliseconds in each turn between a reply and the next request."""
    turns = defaultdict[int, float](float)
    for this, following in itertools.pairwise(mock.log):
        turns[this.answer.run] += (following.arrived - this.finished) * 1000
    return turns


def timed(work: Callable[[], object], repeats: int = 21) -> float:
    """The median, in milliseconds."""

    def once() -> float:
        began = time.monotonic()
        work()
        return (time.monotonic() - began) * 1000

    return statistics.median(once() for _ in range(repeats))


def cpu_ms(pid: int) -> float:
    """So far, without its children's. This is how Linux names another process's clock."""
    return time.clock_gettime(~pid << 3 | 2) * 1000


def three_calls(turn: int) -> list[str]:
    """As in the `work` scenario: 4 KiB each, and something changes."""
    return [f"printf 'turn {turn} call {call} line %044d\\n' {{1..64}}; echo {turn} > state" for call in range(3)]


def make_files(root: Path, count: int) -> None:
    for number in range(count):
        folder = root / f"package{number // 2000}/module{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.py").write_text(f"VALUE = {number}\n" * 20)


def tree_pss(pid: int) -> float:
    """Of attain and its supervisors, in MiB."""
    with contextlib.suppress(OSError):
        children = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        is_ours = Path(f"/proc/{pid}/comm").read_text().startswith("attain")
        own = re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M) if is_ours else []
        return sum(map(int, own)) / 1024 + sum(tree_pss(int(child)) for child in children)
    return 0


def fill(store: Path, sessions: int, events: int) -> None:
    """Copies the one session that is there, and spreads its spend over a year."""
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "
    with contextlib.closing(sqlite3.connect(store)) as db, db:
        (source,) = db.execute("SELECT id FROM sessions").fetchone()
        copy = "printf('copy%05d', i)"
        db.execute(
            f"{counting} INSERT INTO sessions SELECT {copy}, folder, updated - i, replace(summary, id, {copy}) "
            "FROM n, sessions WHERE id = ?",
            (sessions, source),
        )
        db.execute(
            f"{counting} INSERT INTO events SELECT {copy}, seq, record FROM n CROSS JOIN events "
            "WHERE session = ? AND seq <= ?",
            (sessions, source, events // sessions),
        )
        db.execute(
            f"{counting} INSERT INTO usage SELECT scope, date(day, '-' || i || ' days'), model, purpose, requests, "
            "prompt_tokens, cache_read_tokens, output_tokens, cost_usd, saved_usd FROM n, usage",
            (365,),
        )
