"""Time attain on large inputs, against a scripted provider on loopback."""

from __future__ import annotations

import argparse
import functools
import statistics
import time
from pathlib import Path

from measure import GOAL, fill, make_files, overheads, three_calls, timed, tree_pss, working
from provider import Mock, SteadyMock
from scratch import Scratch, scratch


def long_goal(attain: Path) -> None:
    """A machine's speed drifts within seconds, so turn 5 is that of a new goal, straight after turn 500."""

    def around(turn: int, place: Scratch, mock: Mock) -> float:
        assert place.events("run", GOAL, "--max-turns", str(turn + 4))[-1]["turns"] == turn + 4
        turns = overheads(mock)
        return statistics.median(turns[n] for n in range(turn - 3, turn + 4))

    pairs, commands = [], []
    for _ in range(7):
        long, short = (working(three_calls, mock=SteadyMock) for _ in range(2))
        with scratch(attain, long.url) as old, scratch(attain, short.url) as new:
            pairs.append((around(500, old, long), around(5, new, short)))
            commands.append({name: time_command(old, name, repeats=3) for name in ("status", "log", "report")})
    late, early = map(statistics.median, zip(*pairs, strict=True))
    ratios = ", ".join(f"{ratio:.2f}" for ratio in sorted(a / b for a, b in pairs))
    print(f"turn 5: {early:.1f} ms; turn 500: {late:.1f} ms; the ratio in each pair: {ratios}")
    for name in commands[0]:
        print(f"  {name} of that session: {statistics.median(times[name] for times in commands):.0f} ms")


def large_repository(attain: Path) -> None:
    mock = working(three_calls)
    with scratch(attain, mock.url) as place:
        make_files(place.work, 100_000)
        place.shell("git init -q; git add -A; git -c gc.auto=0 -c user.name=a -c user.email=a@example.com commit -qm a")
        git = timed(lambda: place.shell("git status"), repeats=9)
        launched = time.monotonic()
        place.events("run", GOAL, "--max-turns", "12")
        turns = overheads(mock)
        turn = statistics.median(turns[n] for n in range(3, 12))
        print(f"100,000 files: a turn {turn:.0f} ms, git status {git:.0f} ms ({turn / git:.2f}x)")
        print(f"  first request after {(mock.log[0].arrived - launched) * 1000:.0f} ms; first turn {turns[1]:.0f} ms")


def flood(attain: Path) -> None:
    def peak(command: str) -> tuple[float, int]:
        with scratch(attain, working(lambda _: [command]).url) as place:
            run, most = place.start("run", GOAL, "--max-turns", "1", "--json"), 0.0
            while run.poll() is None:
                most = max(most, tree_pss(run.pid))
                time.sleep(0.005)
            run.communicate()
            return most, sum(log.stat().st_size for log in place.home.glob("attain/sessions/*/out/*"))

    (quiet, _), (loud, kept) = peak("sleep 1"), peak("yes 'a line of output' | head -c 1000000000")
    print(f"1 GB of output: {loud - quiet:+.1f} MiB of memory, {kept / 2**20:.0f} MiB kept on disk")


def time_command(place: Scratch, *args: str, repeats: int = 41) -> float:
    return timed(lambda: place.start(*args).communicate(), repeats)


def time_pages(place: Scratch) -> dict[str, float]:
    with place.serve() as server:
        paths = "/ui", "/ui/usage", "/api/sessions", "/api/usage"
        return {f"GET {path}": timed(functools.partial(server.ask, "GET", path)) for path in paths}


def full_store(attain: Path) -> None:
    with scratch(attain, working(lambda turn: [f"echo {turn}"]).url) as place:
        place.events("run", GOAL, "--max-turns", "8")

        def times() -> dict[str, float]:
            return {name: time_command(place, name) for name in ("sessions", "status", "usage")} | time_pages(place)

        empty = times()
        fill(place.home / "attain/attain.db", sessions=10_000, events=1_000_000)
        print("10,000 sessions and a million events, against one session:")
        for name, full in times().items():
            print(f"  {name}: {full:.1f} ms against {empty[name]:.1f} ms ({full / empty[name]:.1f}x)")


BENCHMARKS = {"long": long_goal, "repository": large_repository, "flood": flood, "store": full_store}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attain", type=Path)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    args = parser.parse_args()
    for name in args.only:
        BENCHMARKS[name](args.attain)


if __name__ == "__main__":
    main()
