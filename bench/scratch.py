"""A scratch home and workspace for running attain with an empty environment."""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wire import Json

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    """A running `attain serve`."""

    pid: int
    link: str

    def ask(self, method: str, path: str, body: Json | None = None) -> bytes:
        url, token = self.link.split("/#token=")
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        with _DIRECT.open(urllib.request.Request(url + path, data, headers, method=method)) as response:
            return bytes(response.read())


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

    @contextlib.contextmanager
    def serve(self) -> Iterator[Server]:
        with self.start("serve", "--port", "0") as process:
            try:
                yield Server(process.pid, next(line for line in process.stdout or [] if "#token=" in line).strip())
            finally:
                process.terminate()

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
