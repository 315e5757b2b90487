"""A scratch home and workspace for running attain with an empty environment."""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wire import Json


@dataclass(frozen=True)
class Scratch:
    attain: Path
    home: Path
    work: Path
    env: dict[str, str]

    def start(self, *args: str) -> subprocess.Popen[str]:
        command = [str(self.attain), *args]
        return subprocess.Popen(command, env=self.env, cwd=self.work, stdout=subprocess.PIPE, text=True)

    def events(self, *args: str) -> list[Json]:
        return [json.loads(line) for line in self.start(*args, "--json").communicate()[0].splitlines()]

    def shell(self, script: str) -> None:
        subprocess.run(["bash", "-ec", script], env=self.env, cwd=self.work, check=True, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def scratch(attain: Path, provider_url: str) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as root:
        home, work = Path(root, "home"), Path(root, "work")
        home.mkdir()
        work.mkdir()
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(home), "ATTAIN_HOME": str(home / "attain")}
        env |= dict.fromkeys(["ANTHROPIC_BASE_URL", "LLAMACPP_BASE_URL", "OLLAMA_HOST"], provider_url)
        yield Scratch(attain.resolve(), home, work, env | {"ANTHROPIC_API_KEY": "dummy-key"})
