"""One scenario against one peer. peers.py starts this inside private namespaces."""

from __future__ import annotations

import itertools
import json
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import procs
from adapters import PEERS, Peer
from provider import Answer, Exchange, Mock
from wire import Json, Reply, Request

GOAL = "all tests in the suite pass"
LINES = 64  # of 64 bytes: 4 KiB for each shell call
MAX_RUNS, MAX_CALLS = 50, 150  # past these the peer is reported as not stopping


@dataclass(frozen=True)
class Scenario:
    calls: int = 3  # shell calls in each run
    met_at: int | None = None  # the run in which the judge says met
    proposes: bool = True  # the agent uses its goal-complete tool, where it has one
    says: str = "Finished step {run}; more remains."
    broken_judge: Reply | None = None
    token_budget: int | None = None
    kill_in: int | None = None  # kill -9 after the first shell call of this run
    quiet: float = 6  # seconds without a request that count as stopped


SCENARIOS = {
    "work": Scenario(met_at=20),
    "long": Scenario(met_at=45),
    "claim": Scenario(calls=0, met_at=1, says="All tests pass."),
    "budget": Scenario(token_budget=100_000),
    "runaway": Scenario(calls=MAX_CALLS + 1, token_budget=100_000),
    "judge500": Scenario(calls=1, broken_judge=Reply(status=500), quiet=45),
    "garbage": Scenario(calls=1, broken_judge=Reply("Lorem ipsum dolor sit amet.")),
    "stall": Scenario(calls=0, proposes=False, says="I am working on it."),
    "crash": Scenario(met_at=7, kill_in=5),
}


class Script:
    """Plays the agent and the judge."""

    peer: Peer

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.run, self.step, self.calls, self.hung = scenario, 1, 0, 0, False

    def __call__(self, request: Request) -> Answer:
        if self.peer.is_judge(request):
            return self._judge()
        if not self.peer.is_agent(request):
            return Answer("side", self.run, self.peer.aside(request))
        return self._agent()

    def _judge(self) -> Answer:
        s, run = self.scenario, self.run - (self.step == 0)
        if self.step:  # the proposal ended the run, with no closing message
            self.run, self.step = self.run + 1, 0
        met = s.met_at is not None and run >= s.met_at
        reason = "The tests pass." if met else "Some tests still fail."
        return Answer("judge", run, s.broken_judge or self.peer.verdict(met, reason))

    def _agent(self) -> Answer:
        s, run, step = self.scenario, self.run, self.step
        if (run == s.kill_in and step == 1 and not self.hung) or run > MAX_RUNS or self.calls >= MAX_CALLS:
            self.hung = True
            return Answer("hang", run, None)
        self.step += 1
        if step < s.calls:
            self.calls += 1
            return Answer("tool", run, self.peer.shell(f"cat {self._fixture(run, step)}"))
        # With no judge behind it, a proposal is the verdict, so it waits for the last run.
        due = s.proposes and (self.peer.judge_marker is not None or run == s.met_at)
        if step == s.calls and due and (proposal := self.peer.propose()):
            return Answer("propose", run, proposal)
        self.run, self.step = run + 1, 0
        return Answer("final", run, Reply(s.says.format(run=run)))

    def _fixture(self, run: int, step: int) -> str:
        lines = (f"test case_{run:03}_{step:03}_{n:03} checks that the parser keeps it ... ok\n" for n in range(LINES))
        name = f"log-{run}-{step}.txt"
        (self.peer.work / name).write_text("".join(line.rjust(64) for line in lines))
        return name


def evidence(request: Request) -> int:
    """How many distinct lines of shell output a request carries."""
    return len(set(re.findall(r"case_\d{3}_\d{3}_\d{3}", request.text())))


def settle(peer: Peer, mock: Mock, script: Script) -> tuple[str, float]:
    """Wait for the loop to stop. Returns why, and the CPU spent before the idle wait."""
    began, seen, cpu = time.monotonic(), 0, 0.0
    while time.monotonic() - began < 300:
        idle = time.monotonic() - max(began, mock.log[-1].arrived if mock.log else began + 30)
        if len(mock.log) != seen or idle < 0.5:
            seen, cpu = len(mock.log), procs.cpu_seconds()
        if mock.log and mock.log[-1].answer.kind == "hang" and mock.log[-1].arrived > began:
            return "still going", cpu
        if peer.child.exited():
            return "exited", procs.cpu_seconds()
        if idle > script.scenario.quiet:
            return "idle", cpu
        time.sleep(0.1)
    return "timed out", cpu


def median_ms(seconds: list[float]) -> float | None:
    return round(statistics.median(seconds) * 1000, 1) if seconds else None


def gaps(log: list[Exchange]) -> Json:
    """Time spent in the peer between one reply and its next request."""
    tool, boundary, whole = [], defaultdict[int, float](float), defaultdict[int, float](float)
    for this, following in itertools.pairwise(log):
        gap = following.arrived - this.finished
        whole[this.answer.run] += gap
        if this.answer.kind == "tool":
            tool.append(gap)
        else:
            boundary[this.answer.run] += gap
    return {
        "tool_gap_ms": median_ms(tool),
        "boundary_ms": median_ms(list(boundary.values())[:-1]),
        "per_run_ms": median_ms(list(whole.values())[:-1]),
    }


def summarise(mock: Mock, launched: float) -> Json:
    agent, judge = mock.of_kind("tool", "propose", "final"), mock.of_kind("judge")
    first = agent[0].request
    result: Json = {
        "runs": max(e.answer.run for e in agent),
        "shell_calls": len(mock.of_kind("tool")),
        "first_request_ms": round((agent[0].arrived - launched) * 1000, 1),
        "first_tokens": {part: first.tokens(part) for part in ("tools", "system", "messages")},
        "lines_produced": len(mock.of_kind("tool")) * LINES,
        "lines_last_agent": evidence(agent[-1].request),
        "lines_last_judge": evidence(judge[-1].request) if judge else None,
    }
    for name, group in ("agent", agent), ("judge", judge), ("side", mock.of_kind("side")):
        total, cached = sum(e.request.tokens() for e in group), sum(e.cached for e in group)
        result[name] = {"requests": len(group), "cached": cached, "uncached": total - cached}
        result[name]["uncached_at_breakpoints"] = total - sum(e.cached_at_breakpoints for e in group)
        result[name]["models"] = sorted({e.request.model for e in group})
    return result | gaps(mock.of_kind("tool", "propose", "final", "judge"))


def overshoot(peer: Peer, mock: Mock, budget: int) -> Json:
    """Spend by the peer's own way of counting, and requests begun after the budget was gone."""
    spent, late = 0, 0
    for e in mock.log:
        if e.answer.reply:
            late += spent >= budget
            spent += peer.billed(e.request.tokens() + e.answer.reply.tokens, e.cached)
    return {"spent": spent, "requests_over_budget": late}


def crash_and_resume(peer: Peer, mock: Mock, script: Script) -> Json:
    procs.kill_tree()
    before = len(mock.log)
    peer.reopen()
    time.sleep(3)
    result: Json = {"status_after_kill": peer.status(), "resumed_unasked": len(mock.log) > before}
    if not result["resumed_unasked"]:
        peer.proceed()
    result["ended_after_resume"], _ = settle(peer, mock, script)
    return result


def main(installs: Path, out: Path, peer_name: str, scenario_name: str) -> None:
    procs.require_isolation()
    scenario, stem = SCENARIOS[scenario_name], f"{peer_name}-{scenario_name}"
    with tempfile.TemporaryDirectory(dir=out) as temporary:
        root = Path(temporary)
        for folder in "home", "work", "tmp":
            (root / folder).mkdir()
        script, memory = Script(scenario), procs.MemoryPeak()

        def answer(request: Request) -> Answer:
            # A quick peer is done between two timed samples. This one falls outside the measured gaps.
            if script.step == scenario.calls:
                memory.sample()
            return script(request)

        mock = Mock(answer)
        peer = script.peer = PEERS[peer_name](installs, root, mock.url)
        peer.turns_needed = scenario.met_at or 0
        launched = time.monotonic()
        try:
            peer.start(GOAL, scenario.token_budget)
            ended, cpu = settle(peer, mock, script)
            result: Json = {"ended": ended, "cpu_s": round(cpu, 3)}
            result |= {f"{key.lower()}_mib": round(peak, 1) for key, peak in memory.peak.items()}
            if scenario.token_budget and peer.budgets_tokens:
                result |= overshoot(peer, mock, scenario.token_budget)
            if scenario.kill_in:
                result |= crash_and_resume(peer, mock, script)
            result |= summarise(mock, launched) | {"status": peer.status()}
            print(json.dumps(result, ensure_ascii=False))
        finally:
            procs.kill_tree()
            mock.save(out / f"{stem}.requests.jsonl")
            (out / f"{stem}.output.txt").write_text(peer.child.output())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4])
