"""Use attain as a person would: through a terminal, an editor, Discord and Weixin."""

from __future__ import annotations

import base64
import hashlib
import itertools
import json
import queue
import re
import socket
import struct
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from measure import cpu_ms
from procs import Child
from scratch import Scratch
from wire import Json

OWNER, BOT, CHANNEL = "1001", "9009", "50"
PATIENCE_S = 30


class Screen:
    """All that the user has been shown."""

    def __init__(self) -> None:
        self.shown, self._read, self._grew = bytearray(), 0, threading.Condition()

    def add(self, data: bytes) -> None:
        with self._grew:
            self.shown += data
            self._grew.notify()

    def expect(self, pattern: str) -> re.Match[bytes]:
        """Waits for a match after the last one."""
        wanted, searched = re.compile(pattern.encode()), self._read
        with self._grew:
            while not (match := wanted.search(bytes(self.shown[searched:]))):
                searched = max(searched, len(self.shown) - 200)
                if not self._grew.wait(PATIENCE_S):
                    raise TimeoutError(f"never saw {pattern!r}: {self.shown[-1500:]!r}")
            self._read = searched + match.end()
            return match


class Front(ABC):
    """Ready for input once it is built. With `earlier`, the last event of a run, it opens that session."""

    def __init__(self, place: Scratch, earlier: Json | None) -> None:
        self.place, self.screen = place, Screen()
        self.child = self.start(earlier)

    @abstractmethod
    def start(self, earlier: Json | None) -> Child: ...

    @abstractmethod
    def say(self, text: str) -> None: ...

    def launch(self, *args: str, mode: str = "pipes") -> Child:
        env = self.place.env | {"TERM": "xterm", "DISCORD_TOKEN": "dummy-token"}
        return Child([str(self.place.attain), *args], env, self.place.work, mode, self.screen.add)

    def cpu_ms(self) -> float:
        return cpu_ms(self.child.process.pid)

    def close(self) -> None:
        self.child.process.terminate()
        self.child.process.wait()


class Terminal(Front):
    def start(self, earlier: Json | None) -> Child:
        child = self.launch(*([earlier["session"]] if earlier else []), mode="terminal")
        self.screen.expect("for keys")
        return child

    def say(self, text: str) -> None:
        self.child.write(f"\x1b[200~{text}\x1b[201~\r")


class Editor(Front):
    def start(self, earlier: Json | None) -> Child:
        self.child, self._ids = self.launch("acp"), itertools.count()
        where: Json = {"cwd": str(self.place.work), "mcpServers": []}
        self._ask("initialize", {"protocolVersion": 1})
        self.screen.expect("agentInfo")
        if earlier:
            self._ask("session/load", where | {"sessionId": earlier["session"]})
        else:
            self._ask("session/new", where)
        self._session = self.screen.expect(r'"sessionId":"(\w+)","update":.{0,30}available_commands')[1].decode()
        return self.child

    def say(self, text: str) -> None:
        self._ask("session/prompt", {"sessionId": self._session, "prompt": [{"type": "text", "text": text}]})

    def _ask(self, method: str, params: Json) -> None:
        self.child.send({"id": next(self._ids), "method": method, "params": params})


class Chat(Front):
    """The service answers at once, and has no rate limit."""

    NAME: str
    PACE_MS: int

    @abstractmethod
    def answer(self, path: str, body: Json) -> object: ...

    def serve(self) -> str:
        """Starts the service, sets attain up for it, and gives its address."""
        url = _serve_json(self.answer)
        bridge = {"folder": str(self.place.work), "allowUsers": [OWNER], "baseUrl": url, "paceMs": self.PACE_MS}
        self.write("config.json", {"chat": {self.NAME: bridge}})
        return url

    def write(self, name: str, content: Json) -> None:
        file = self.place.home / "attain" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(content))

    def connect(self, earlier: Json | None, chat: str) -> Child:
        if earlier:
            chats = {chat: {"session": earlier["session"], "position": earlier["seq"]}}
            memory: Json = {"bot": BOT, "cursor": "", "resume": None, "channels": {}}
            self.write(f"chat/{self.NAME}.json", {"memory": memory, "chats": chats, "seen": []})
        child = self.launch("serve", "--port", "0")
        self.screen.expect("working in")
        return child


class Weixin(Chat):
    NAME = "weixin"
    PACE_MS = 1  # the second between two sends would hide all else

    def start(self, earlier: Json | None) -> Child:
        self._unread = queue.Queue[Json]()
        self.write("chat/weixin-login.json", {"token": "dummy", "bot": BOT, "user": OWNER, "base_url": self.serve()})
        return self.connect(earlier, OWNER)

    def say(self, text: str) -> None:
        items = [{"type": 1, "text_item": {"text": text}}]
        self._unread.put({"message_id": time.time_ns(), "from_user_id": OWNER, "item_list": items})

    def answer(self, path: str, body: Json) -> object:
        if path.endswith("getupdates"):
            return {"msgs": [self._unread.get()], "get_updates_buf": str(time.time_ns())}
        if path.endswith("sendmessage"):
            self.screen.add(body["msg"]["item_list"][0]["text_item"]["text"].encode())
        return {}


class Discord(Chat):
    NAME = "discord"
    PACE_MS = 1000

    def start(self, earlier: Json | None) -> Child:
        self._gateway, self._events = socket.create_server(("127.0.0.1", 0)), itertools.count(1)
        self._url = f"ws://127.0.0.1:{self._gateway.getsockname()[1]}"
        threading.Thread(target=self._greet, daemon=True).start()
        self.serve()
        return self.connect(earlier, CHANNEL)

    def say(self, text: str) -> None:
        self._dispatch("MESSAGE_CREATE", _message(OWNER, text))

    def answer(self, path: str, body: Json) -> object:
        if "/messages" not in path:
            return {"id": BOT, "url": self._url}
        self.screen.add(body["content"].encode())
        return _message(BOT, body["content"].strip())

    def _greet(self) -> None:
        self._socket, _ = self._gateway.accept()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        (key,) = re.findall(rb"(?i)sec-websocket-key: (\S+)", self._socket.recv(1 << 16))
        proof = base64.b64encode(hashlib.sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
        upgrade = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
        self._socket.sendall(upgrade % proof)
        self._send({"op": 10, "d": {"heartbeat_interval": 3_600_000}})
        self._socket.recv(1 << 16)
        self._dispatch("READY", {"session_id": "session", "resume_gateway_url": self._url})

    def _dispatch(self, name: str, data: Json) -> None:
        self._send({"t": name, "s": next(self._events), "op": 0, "d": data})

    def _send(self, event: Json) -> None:
        text = json.dumps(event).encode()
        size = len(text)
        length = bytes([size]) if size < 126 else struct.pack(*(("!BH", 126) if size < 1 << 16 else ("!BQ", 127)), size)
        self._socket.sendall(b"\x81" + length + text)


def _message(author: str, text: str) -> Json:
    fixed: Json = {"channel_id": CHANNEL, "type": 0, "attachments": [], "mentions": []}
    return fixed | {"id": str(time.time_ns()), "author": {"id": author}, "content": text}


def _serve_json(answer: Callable[[str, Json], object]) -> str:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, format: str, *args: object) -> None:
            pass

        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            data = json.dumps(answer(self.path, json.loads(body or "{}"))).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))

        do_POST = do_PUT = do_PATCH = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
