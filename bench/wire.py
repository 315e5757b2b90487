"""Read requests and write replies in the three provider wire formats."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
Event = tuple[str | None, Json | str]  # server-sent event: name, data


@dataclass(frozen=True)
class Block:
    """One unit of the prompt. The simulated cache matches whole blocks."""

    section: str  # tools, system or messages
    text: str
    breakpoint: bool = False  # carries Anthropic's cache_control


@dataclass
class Request:
    wire: str  # anthropic, chat or responses
    body: Json
    blocks: list[Block]
    purpose: str | None = None  # the Attain-Purpose header
    unread_bytes: int = 0  # of a prompt that is not in `blocks`

    @property
    def model(self) -> str:
        return str(self.body.get("model"))

    def text(self, section: str | None = None) -> str:
        return "\n".join(b.text for b in self.blocks if section in (None, b.section))

    def tokens(self, section: str | None = None) -> int:
        return count_tokens([b for b in self.blocks if section in (None, b.section)]) + self.unread_bytes // 4


@dataclass(frozen=True)
class Reply:
    text: str = ""
    tool: str = ""
    args: Json | str = field(default_factory=dict)  # a string is input to a free-form tool
    status: int = 200
    piece: int = 0  # characters of text to a streamed event, on Anthropic's wire; 0 is all at once
    pause: float = 0  # seconds between streamed events

    @property
    def tokens(self) -> int:
        return len((self.text or json.dumps(self.args)).encode()) // 4 + 1

    def pieces(self) -> list[str]:
        size = self.piece
        return [self.text[at : at + size] for at in range(0, len(self.text), size)] if size else [self.text]


def count_tokens(blocks: list[Block]) -> int:
    return sum(len(b.text.encode()) for b in blocks) // 4


def wire_for(path: str) -> str | None:
    endings = {"/messages": "anthropic", "/chat/completions": "chat", "/responses": "responses"}
    return next((w for end, w in endings.items() if path.split("?")[0].endswith(end)), None)


def _canonical(value: Json) -> str:
    kept = {k: v for k, v in value.items() if k != "cache_control"}
    return json.dumps(kept, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _blocks(section: str, content: Any, prefix: str = "") -> list[Block]:
    """A bare string and a single text part are the same prompt."""
    parts = [{"text": content}] if isinstance(content, str) else content or []
    return [Block(section, prefix + (p.get("text") or _canonical(p)), "cache_control" in p) for p in parts]


def parse(wire: str, body: Json) -> Request:
    system = _blocks("system", body.get("system") or body.get("instructions"))
    blocks = _blocks("tools", body.get("tools"))
    blocks += [b for b in system if not b.text.startswith("x-anthropic-billing-header")]  # not part of the prompt
    for item in body.get("messages") or body.get("input") or []:
        role = item.get("role")
        if item.get("tools"):  # Responses may carry the tool list as an input item
            blocks += _blocks("tools", item["tools"])
            continue
        section = "system" if role in ("system", "developer") else "messages"
        blocks += _blocks(section, item.get("content"), f"{role}:") if role else _blocks(section, [item])
        blocks += _blocks(section, item.get("tool_calls"))
    return Request(wire, body, blocks)


def render(request: Request, reply: Reply, serial: int, cached: int) -> tuple[Json, list[Event]]:
    """The reply as one JSON document, and as a stream of events."""
    renderer = {"anthropic": _anthropic, "chat": _chat, "responses": _responses}[request.wire]
    return renderer(request, reply, serial, cached)


def _anthropic(request: Request, reply: Reply, serial: int, cached: int) -> tuple[Json, list[Event]]:
    empty: Json
    if reply.tool:
        block: Json = {"type": "tool_use", "id": f"toolu_{serial:06}", "name": reply.tool, "input": reply.args}
        empty, deltas = block | {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(reply.args)}]
    else:
        block = {"type": "text", "text": reply.text}
        empty, deltas = block | {"text": ""}, [{"type": "text_delta", "text": text} for text in reply.pieces()]
    usage = {
        "input_tokens": request.tokens() - cached,
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": reply.tokens,
    }
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn", "stop_sequence": None}
    head = {"id": f"msg_{serial:06}", "type": "message", "role": "assistant", "model": request.model, "usage": usage}
    steps: list[Json] = [
        {"type": "message_start", "message": head | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return head | stop | {"content": [block]}, [(s["type"], s) for s in steps]


def _chat(request: Request, reply: Reply, serial: int, cached: int) -> tuple[Json, list[Event]]:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.args)}
        message["tool_calls"] = [{"index": 0, "id": f"call_{serial:06}", "type": "function", "function": function}]
    usage = {
        "prompt_tokens": request.tokens(),
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": reply.tokens,
        "total_tokens": request.tokens() + reply.tokens,
    }
    finish = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
    head = {"id": f"chatcmpl-{serial:06}", "created": 0, "model": request.model}
    chunk = head | {"object": "chat.completion.chunk"}
    events: list[Event] = [
        (None, chunk | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]}),
        (None, chunk | {"choices": [finish | {"delta": {}}]}),
        (None, chunk | {"choices": [], "usage": usage}),
        (None, "[DONE]"),
    ]
    return head | {"object": "chat.completion", "choices": [finish | {"message": message}], "usage": usage}, events


def _responses(request: Request, reply: Reply, serial: int, cached: int) -> tuple[Json, list[Event]]:
    if reply.tool:
        item: Json = {"id": f"fc_{serial:06}", "call_id": f"call_{serial:06}", "name": reply.tool}
        if isinstance(reply.args, str):
            item |= {"type": "custom_tool_call", "input": reply.args}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.args)}
    else:
        item = {"type": "message", "id": f"msg_{serial:06}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply.text, "annotations": []}]
    usage = {
        "input_tokens": request.tokens(),
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": reply.tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": request.tokens() + reply.tokens,
    }
    head = {"id": f"resp_{serial:06}", "object": "response", "created_at": 0, "model": request.model}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    steps: list[Json] = [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [(s["type"], s) for s in steps]
