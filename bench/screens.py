"""Time attain through a terminal, an editor and the chats, against a scripted provider on loopback."""

from __future__ import annotations

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fronts import Discord, Editor, Front, Terminal, Weixin
from measure import GOAL, make_files, overheads, three_calls, tree_pss, working
from provider import Answer, Mock
from scratch import Scratch, scratch
from wire import Reply

FRONTS: dict[str, type[Front]] = {"terminal": Terminal, "editor": Editor, "discord": Discord, "weixin": Weixin}
END = "∎"
# A chat leaves out the end of a long text, and says so.
ENDED = f"{END}|too long for a chat|More is waiting"
SECTION = """## Step {n}

The `parser` reads **one** token at a time, so [a note](https://example.com/{n}) on naïve 日本語 input is due.

1. Read the file
2. Check it

```rust
let value = parse(input, {n})?;
```

| Case | Time |
|---|--:|
| Small | {n} |

"""

Rows = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Trial:
    attain: Path
    kind: type[Front]

    @contextlib.contextmanager
    def open(self, mock: Mock, prepare: Callable[[Scratch], object] = lambda _: None) -> Iterator[Front]:
        with scratch(self.attain, mock.url) as place:
            prepare(place)
            with contextlib.closing(self.kind(place, None)) as front:
                yield front


def replying(reply: Reply) -> Mock:
    return Mock(lambda _: Answer("final", 1, reply))


def exchange(front: Front, text: str, answer: str, repeats: int = 1) -> str:
    """The time until the answer shows, and attain's CPU time until all is quiet again."""

    def once() -> tuple[float, float]:
        began, cpu = time.monotonic(), front.cpu_ms()
        front.say(text)
        front.screen.expect(answer)
        took = (time.monotonic() - began) * 1000
        time.sleep(0.1)
        return took, front.cpu_ms() - cpu

    took, cpu = map(statistics.median, zip(*(once() for _ in range(repeats)), strict=True))
    return f"{took:.0f} ({cpu:.0f})"


def small(trial: Trial) -> Rows:
    with scratch(trial.attain, replying(Reply(END)).url) as place:
        began = time.monotonic()
        with contextlib.closing(trial.kind(place, None)) as front:
            yield "Launch until ready", f"{(time.monotonic() - began) * 1000:.0f} ({front.cpu_ms():.0f})"
            yield "A message and its reply", exchange(front, "hello", END, repeats=9)
            yield "`/help`", exchange(front, "/help", "/compact", repeats=9)
            cpu = front.cpu_ms()
            time.sleep(2)
            yield "Two idle seconds", f"({front.cpu_ms() - cpu:.0f})"


def goal(trial: Trial) -> Rows:
    mock = working(three_calls)
    with trial.open(mock) as front:
        yield "A goal of 20 turns", exchange(front, f"/goal {GOAL}", "exhausted")
        yield "Overhead per turn", f"{statistics.median(overheads(mock).values()):.1f}"
        yield "Memory after it, MiB", f"{tree_pss(front.child.process.pid):.0f}"


def replies(trial: Trial) -> Rows:
    sections, code = (SECTION.format(n=n) for n in range(2_000)), "let value = parse(input)?;\n" * 1_111
    prose = "".join(sections)
    for name, text, pause in (
        ("400 kB of Markdown, in 100,000 pieces at once", prose[:400_000], 0),
        ("400 kB on one line, likewise", "word " * 80_000, 0),
        ("30 kB of Markdown, at 2,000 pieces a second", prose[:30_000], 0.0004),
        ("A 30 kB block of code, likewise", f"```\n{code}```", 0.0004),
    ):
        with trial.open(replying(Reply(f"{text}\n\n{END}\n", piece=4, pause=pause))) as front:
            yield name, exchange(front, "write", ENDED)


def long_input(trial: Trial) -> Rows:
    words = "naïve 日本語 words on a line\n"
    with trial.open(working(three_calls)) as front:
        yield "A goal of 100,000 characters", exchange(front, f"/goal --max-turns 1 {words * 3_840}.", "exhausted")
    with trial.open(replying(Reply(END))) as front:
        yield "A message of 400 kB", exchange(front, words * 12_500, END)


def many_changes(trial: Trial) -> Rows:
    change = "find . -name '*.py' | xargs sed -i '$a CHANGED = 1'"
    for command, answer in ("/diff", f"{ENDED}|more files"), ("/undo", r"and \d+ more"):
        with trial.open(working(lambda _: [change]), lambda place: make_files(place.work, 10_000)) as front:
            exchange(front, f"/goal {GOAL} --max-turns 1", "exhausted")
            yield f"`{command}` of 10,000 files", exchange(front, command, answer)


def large_repository(trial: Trial) -> Rows:
    with trial.open(replying(Reply(END)), lambda place: make_files(place.work, 100_000)) as front:
        exchange(front, "hello", END)
        time.sleep(3)
        yield "A message among 100,000 files", exchange(front, "hello", END, repeats=5)


def long_session(trial: Trial) -> Rows:
    with scratch(trial.attain, working(three_calls).url) as place:
        earlier = place.events("run", GOAL, "--max-turns", "500")[-1]
        began = time.monotonic()
        with contextlib.closing(trial.kind(place, earlier)) as front:
            front.say("/subgoal list")
            front.screen.expect("(?i)no subgoals")
            yield "Opening a session of 500 turns", f"{(time.monotonic() - began) * 1000:.0f} ({front.cpu_ms():.0f})"
            yield "Memory then, MiB", f"{tree_pss(front.child.process.pid):.0f}"


BENCHMARKS = {
    it.__name__: it for it in (small, goal, replies, long_input, many_changes, large_repository, long_session)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attain", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--fronts", nargs="+", choices=FRONTS, default=list(FRONTS))
    args = parser.parse_args()
    print(f"| ms (CPU ms) | {' | '.join(args.fronts)} |")
    for name in args.only:
        columns = [list(BENCHMARKS[name](Trial(args.attain, FRONTS[front]))) for front in args.fronts]
        for cells in zip(*columns, strict=True):
            print(f"| {cells[0][0]} | {' | '.join(figure for _, figure in cells)} |", flush=True)


if __name__ == "__main__":
    main()
