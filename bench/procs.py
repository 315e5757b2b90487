"""Start a peer, talk to it, and account for its whole process tree.

A trial is pid 1 of its own pid and network namespaces, so every other process
it can see is one that it started, and loopback is all that they can reach.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pty
import re
import resource
import signal
import socket
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from pathlib import Path

from wire import Json

ISOLATE = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
ISOLATE += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
_FORKED_NO_EXEC = 0x40
_ESCAPES = re.compile(r"\x1b(\[[0-9;?<>= ]*[a-zA-Z~]|[\]_][^\x07\x1b]*(\x07|\x1b\\)|[=>78])")


def require_isolation() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if os.getpid() != 1 or interfaces != ["lo"]:
        raise SystemExit(f"not in a private namespace (interfaces: {interfaces}); start this through peers.py")


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


class Child:
    """A process on pipes or on a terminal, with all of its output kept unless a `reader` takes it."""

    def __init__(
        self,
        argv: list[str],
        env: dict[str, str],
        cwd: Path,
        mode: str = "batch",
        reader: Callable[[bytes], None] | None = None,
    ) -> None:
        self._raw = bytearray()
        self._reader = reader or self._raw.extend
        if mode == "terminal":
            self._input, far = pty.openpty()
            fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
            source, stdin, stdout = self._input, far, far
            argv = ["setsid", "--ctty", *argv]
        else:
            (stdin, self._input), (source, stdout) = os.pipe(), os.pipe()
        self.process = subprocess.Popen(argv, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stdout)
        for fd in {stdin, stdout} | ({self._input} if mode == "batch" else set()):
            os.close(fd)
        threading.Thread(target=self._drain, args=(source,), daemon=True).start()

    def _drain(self, source: int) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(source, 1 << 16):
                self._reader(data)

    def mark(self) -> int:
        return len(self._raw)

    def output(self, since: int = 0) -> str:
        return _ESCAPES.sub("", self._raw[since:].decode(errors="replace")).replace("\r", "")

    def exited(self) -> bool:
        return self.process.poll() is not None

    def write(self, text: str) -> None:
        os.write(self._input, text.encode())

    def expect(self, pattern: str, since: int = 0, seconds: float = 60) -> None:
        if not wait_until(lambda: re.search(pattern, self.output(since)), seconds):
            raise TimeoutError(f"never saw {pattern!r}: {self.output(since)[-1500:]}")

    def messages(self, since: int = 0) -> list[Json]:
        return [json.loads(line) for line in self.output(since).split("\n")[:-1] if line.startswith('{"')]

    def send(self, message: Json) -> None:
        self.write(json.dumps({"jsonrpc": "2.0"} | message) + "\n")

    def call(self, method: str, params: Json) -> Json:
        """One JSON-RPC request over stdio."""
        since, ident = self.mark(), f"call-{time.monotonic_ns()}"
        self.send({"id": ident, "method": method, "params": params})
        self.expect(ident + ".*\n", since)
        answer = next(m for m in self.messages(since) if m.get("id") == ident)
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return dict(answer["result"])


def _descendants() -> list[int]:
    require_isolation()
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def kill_tree() -> None:
    """kill -9 each process this trial started, and reap them."""
    while pids := _descendants():
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()


def cpu_seconds() -> float:
    """User and system time so far of all descendants, living or reaped."""
    ticks = 0
    for pid in _descendants():
        with contextlib.suppress(OSError):
            ticks += sum(map(int, _stat(pid)[11:15]))
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    return ticks / os.sysconf("SC_CLK_TCK") + reaped.ru_utime + reaped.ru_stime


class MemoryPeak:
    """Peak of the tree's summed RSS and PSS in MiB, sampled ten times a second and whenever `sample` is called."""

    def __init__(self) -> None:
        self.peak = {"Rss": 0.0, "Pss": 0.0}
        threading.Thread(target=self._keep_sampling, daemon=True).start()

    def _keep_sampling(self) -> None:
        while True:
            self.sample()
            time.sleep(0.1)

    def sample(self) -> None:
        text = ""
        for pid in _descendants():
            with contextlib.suppress(OSError):
                if not _borrows_its_parents_memory(pid):
                    text += Path(f"/proc/{pid}/smaps_rollup").read_text()
        for key, peak in self.peak.items():
            self.peak[key] = max(peak, sum(map(int, re.findall(rf"^{key}: +(\d+)", text, re.M))) / 1024)


def _borrows_its_parents_memory(pid: int) -> bool:
    """True between vfork and exec. attain's supervisors are forks that stay, so they do count."""
    is_supervisor = Path(f"/proc/{pid}/comm").read_text().startswith("attain")
    return bool(int(_stat(pid)[6]) & _FORKED_NO_EXEC) and not is_supervisor
