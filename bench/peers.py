"""Run scenarios against the peers, each in private namespaces, and print the tables."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from adapters import PEERS
from procs import ISOLATE
from trial import SCENARIOS
from wire import Json

HERE = Path(__file__).resolve().parent
FACTS = [
    "ended",
    "runs",
    "shell_calls",
    "lines_last_judge",
    "spent",
    "requests_over_budget",
    "resumed_unasked",
    "ended_after_resume",
]
WORK_ROWS: dict[str, Callable[[Json], float | None]] = {
    "launch to first request, ms": lambda r: r["first_request_ms"],
    "overhead per run, ms": lambda r: r["per_run_ms"],
    "- one shell call, ms": lambda r: r["tool_gap_ms"],
    "- run end to next run, ms": lambda r: r["boundary_ms"],
    "CPU, ms": lambda r: r["cpu_s"] * 1000,
    "peak RSS, MiB": lambda r: r["rss_mib"],
    "peak PSS, MiB": lambda r: r["pss_mib"],
    "agent runs": lambda r: r["runs"],
    "first request, tokens": lambda r: sum(r["first_tokens"].values()),
    "- system and tools": lambda r: r["first_tokens"]["system"] + r["first_tokens"]["tools"],
    "agent input, cached": lambda r: r["agent"]["cached"],
    "agent input, uncached": lambda r: r["agent"]["uncached"],
    "judge calls": lambda r: r["judge"]["requests"],
    "judge input, cached": lambda r: r["judge"]["cached"],
    "judge input, uncached": lambda r: r["judge"]["uncached"],
    "- if only breakpoints cache": lambda r: r["judge"]["uncached_at_breakpoints"],
    "other input": lambda r: r["side"]["cached"] + r["side"]["uncached"],
    "billed input": lambda r: billed(r),
    "- billed if only breakpoints cache": lambda r: billed(r, "uncached_at_breakpoints"),
    "output lines the agent got": lambda r: r["lines_last_agent"],
    "output lines the last judge saw": lambda r: r["lines_last_judge"],
}


def billed(result: Json, misses: str = "uncached") -> int:
    """All input in full-price tokens: a cache read costs 0.1 and anything else 1.25, as a cache write does."""
    groups = [result[name] for name in ("agent", "judge", "side")]
    total, missed = sum(g["cached"] + g["uncached"] for g in groups), sum(g[misses] for g in groups)
    return round(float((total - missed) * 0.1 + missed * 1.25))


def isolated(script: str, *args: object) -> Json:
    command = [*ISOLATE, sys.executable, "-B", str(HERE / script), *map(str, args)]
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return {"error": done.stderr[-1500:]} if done.returncode else dict(json.loads(done.stdout))


def cell(values: list[float | None]) -> str:
    """The median, and the range where the repeats differ by more than 2%."""
    known = [v for v in values if v is not None]
    if not known:
        return "-"
    middle, low, high = statistics.median(known), min(known), max(known)
    shape = ",.1f" if 0 < middle < 20 and isinstance(low, float) else ",.0f"
    return f"{middle:{shape}}" + (f" ({low:{shape}}-{high:{shape}})" if high - low > middle / 50 else "")


def report(results: dict[str, dict[str, list[Json]]]) -> None:
    work = {peer: [r for r in found.get("work", []) if "error" not in r] for peer, found in results.items()}
    print("| | " + " | ".join(work) + " |\n|---" + "|--:" * len(work) + "|")
    for label, read in WORK_ROWS.items():
        print(f"| {label} | " + " | ".join(cell([read(r) for r in runs]) for runs in work.values()) + " |")
    for scenario in SCENARIOS:
        for peer, found in results.items():
            for r in found.get(scenario, [])[:1]:
                facts = {key: r[key] for key in FACTS if key in r} | ({"billed": billed(r)} if "agent" in r else {})
                print(f"\n{scenario}, {peer}: {facts}, judge calls {r.get('judge', {}).get('requests')}")
                for key in "error", "status_after_kill", "status":
                    if key in r:
                        print(f"  {key}: " + r[key].replace("\n", "\n    "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--installs", type=Path, default=os.environ.get("PEERS_DIR"), help="default: $PEERS_DIR")
    parser.add_argument("--out", type=Path, help="logs and results.json; default: INSTALLS/out")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--scenarios", nargs="*", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--repeats", type=int, default=3, help="of the work scenario, which always runs alone")
    parser.add_argument("--jobs", type=int, default=2, help="other scenarios to run at once")
    args = parser.parse_args()
    if args.installs is None:
        parser.error("give --installs or set PEERS_DIR")
    installs = args.installs.resolve()
    out = (args.out or installs / "out").resolve()
    out.mkdir(parents=True, exist_ok=True)

    results: dict[str, dict[str, list[Json]]] = {}

    def measure(peer: str, scenario: str) -> None:
        if SCENARIOS[scenario].broken_judge and PEERS[peer].judge_marker is None:
            return
        times = args.repeats if scenario == "work" else 1
        trials = [isolated("trial.py", installs, out, peer, scenario) for _ in range(times)]
        results.setdefault(peer, {})[scenario] = trials
        print(peer, scenario, *(t.get("ended", "FAILED") for t in trials), file=sys.stderr)

    for peer in args.peers if "work" in args.scenarios else []:
        measure(peer, "work")
    with ThreadPoolExecutor(args.jobs) as pool:
        for job in [pool.submit(measure, p, s) for s in args.scenarios if s != "work" for p in args.peers]:
            job.result()
    (out / "results.json").write_text(json.dumps(results, indent=1, ensure_ascii=False))
    report({peer: results[peer] for peer in args.peers if peer in results})


if __name__ == "__main__":
    main()
