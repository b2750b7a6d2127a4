"""Each provider's form of a reply, and what its service is documented to refuse. `loopback.py` serves them.

A reply that has a thought is noted in `issued`, by its calls' ids, so that a later request can be held to it.
"""

import base64
import hashlib
import json
import re
import uuid


def written(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def events(frames, named=False):
    lines = ((f"event: {frame['type']}\n" if named else "") + f"data: {json.dumps(frame)}\n\n" for frame in frames)
    return "".join(lines), "text/event-stream"


def whole(value):
    return json.dumps(value), "application/json"


def sealed(*things):
    return base64.b64encode(hashlib.sha256(json.dumps(things, sort_keys=True).encode()).digest()).decode()


class Protocol:
    def __init__(self, path, body, issued):
        self.path, self.body, self.issued = path, body, issued

    def messages(self):
        return self.body["messages"]

    def ids(self, ending):
        if ending.thought is None:
            return [f"c{number}" for number in range(len(ending.calls))]
        ids = [f"call_{uuid.uuid4().hex[:20]}" for _ in ending.calls]
        self.issued |= dict.fromkeys(ids, ending.thought)
        return ids


class Completions(Protocol):
    """OpenAI's older protocol, with DeepSeek's rule for thought. watsonx.ai speaks it too."""

    def refusal(self):
        model, messages = self.body.get("model", ""), self.body["messages"]
        if model.endswith("-pro") and model.startswith("gpt"):
            return 404, "This model is only supported in v1/responses and not in v1/chat/completions."
        if re.match(r"gpt-5\.[4-9]", model) and self.body.get("tools") and self.body.get("reasoning_effort") != "none":
            return 400, (
                f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
                "Please use /v1/responses instead."
            )
        made = [(call["id"], each) for each in messages for call in each.get("tool_calls", [])]
        if [given for given, _ in made] != [each["tool_call_id"] for each in messages if each["role"] == "tool"]:
            return 400, "Each of an assistant's tool_calls must be followed by a message with its tool_call_id."
        if any(given in self.issued and each.get("reasoning_content") != self.issued[given] for given, each in made):
            return 400, "The `reasoning_content` in the thinking mode must be passed back to the API."
        return None

    def reply(self, ending):
        head = {"id": uuid.uuid4().hex, "model": "m", "created": 0, "object": "chat.completion"}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15} | ending.usage
        usage |= {"prompt_tokens_details": {"cached_tokens": ending.cached}} if ending.cached else {}
        more = {"refusal": ending.refusal} if ending.refusal else {}
        for number, (given, call) in enumerate(zip(self.ids(ending), ending.calls, strict=True)):
            function = {"name": call["name"], "arguments": written(call["arguments"])}
            made = {"index": number, "id": given, "type": "function", "function": function}
            more.setdefault("tool_calls", []).append(made)
        thoughts = [] if ending.thought is None else [{"reasoning_content": part} for part in halves(ending.thought)]
        if not (self.body.get("stream") or self.path.endswith("_stream")):
            message = {"role": "assistant", "content": ending.text, **more}
            message |= {"reasoning_content": ending.thought} if thoughts else {}
            choice = {"index": 0, "message": message, "finish_reason": ending.reason}
            return whole({**head, "choices": [choice], "usage": usage})
        first, second = halves(ending.text)
        deltas = [*thoughts, {"role": "assistant", "content": first, **more}, {"content": second}]
        frames = [{**head, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        if ending.reason:
            last = {"index": 0, "delta": {"content": ""}, "finish_reason": ending.reason}
            frames.append({**head, "choices": [last], "usage": usage})
        return events(frames)


class Responses(Protocol):
    def messages(self):
        def text(content):
            return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)

        said = [item for item in self.body["input"] if item["type"] in ("message", "function_call_output")]
        return [
            {"role": item.get("role", "tool"), "content": text(item.get("content", item.get("output")))}
            for item in said
        ]

    def refusal(self):
        for key in {"seed", "max_tokens", "messages", "response_format", "reasoning_effort"} & self.body.keys():
            return 400, f"Unknown parameter: '{key}'."
        thought, made = None, set()
        for item in self.body["input"]:
            if item["type"] == "reasoning":
                if not (thought := item.get("encrypted_content")):
                    return 404, f"Item with id '{item['id']}' not found. Items are not persisted when `store` is false."
            elif item["type"] == "function_call":
                made.add(item["call_id"])
                if "id" in item and item["call_id"] in self.issued and thought != sealed(self.issued[item["call_id"]]):
                    return 400, f"Item '{item['id']}' was provided without its required 'reasoning' item."
            elif item["type"] == "function_call_output" and item["call_id"] not in made:
                return 400, f"No tool call found for function call output with call_id {item['call_id']}."
        return None

    def reply(self, ending):
        output = []
        if ending.thought is not None:
            is_asked_for = "reasoning.encrypted_content" in self.body.get("include", [])
            output.append(
                {
                    "type": "reasoning",
                    "summary": [],
                    "encrypted_content": sealed(ending.thought) if is_asked_for else None,
                }
            )
        if ending.text or ending.refusal:
            part = {"type": "output_text", "text": ending.text, "annotations": []}
            part = {"type": "refusal", "refusal": ending.refusal} if ending.refusal else part
            output.append({"type": "message", "role": "assistant", "status": "completed", "content": [part]})
        for given, call in zip(self.ids(ending), ending.calls, strict=True):
            output.append({"type": "function_call", "call_id": given, **call, "arguments": written(call["arguments"])})
        output = [{"id": f"item_{uuid.uuid4().hex}", **item} for item in output]
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        usage |= {
            "input_tokens_details": {"cached_tokens": ending.cached},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        response = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": 0, "model": "m", "tools": []}
        response |= {"parallel_tool_calls": True, "tool_choice": "auto", "output": [], "status": "in_progress"}
        ended = response | {"output": output, "usage": usage, "status": "completed"}
        if ending.reason == "length":
            ended |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        if not self.body.get("stream"):
            return whole(ended)
        frames = [("created", {"response": response})]
        for index, item in enumerate(output):
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
            frames.append(("output_item.added", {"output_index": index, "item": item | empty}))
            if item["type"] == "function_call":
                frames += [
                    ("function_call_arguments.delta", place | {"delta": each}) for each in halves(item["arguments"])
                ]
            elif item["type"] == "message" and ending.refusal:
                frames.append(("refusal.done", place | {"refusal": ending.refusal}))
            elif item["type"] == "message":
                frames += [("output_text.delta", place | {"delta": each}) for each in halves(ending.text)]
                frames.append(("output_text.done", place | {"text": ending.text}))
            frames.append(("output_item.done", {"output_index": index, "item": item}))
        frames += [(ended["status"], {"response": ended})] if ending.reason else []
        return events(({"type": f"response.{kind}", **data} for kind, data in frames), named=True)


class Anthropic(Protocol):
    def messages(self):
        system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        return system + self.body["messages"]

    def signature(self, thought, count):
        """It covers all that came before the thought, as that of the newest models does."""
        return sealed(thought, self.body.get("system"), self.body.get("tools"), self.body["messages"][:count])

    def refusal(self):
        messages = self.body["messages"]
        if self.body["max_tokens"] > 21_333 and not self.body.get("stream"):
            return 400, "Streaming is required for operations that may take longer than 10 minutes."
        for place, message in enumerate(messages):
            blocks = [] if isinstance(message["content"], str) else message["content"]
            for block in (each for each in blocks if each["type"] == "thinking"):
                if block["signature"] != self.signature(block["thinking"], place) or len(block) > 3:
                    return 400, f"messages.{place}.content.0: Invalid `signature` in `thinking` block"
            made = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if made and made != [each.get("tool_use_id") for each in messages[place + 1]["content"][: len(made)]]:
                return 400, f"messages.{place}: `tool_use` ids were found without `tool_result` blocks"
        return None

    def reply(self, ending):
        blocks = [{"type": "text", "text": ending.text}] if ending.text else []
        if ending.thought is not None:
            blocks.insert(
                0, {"type": "thinking", "thinking": ending.thought, "signature": self.signature(ending.thought, None)}
            )
        for given, call in zip(self.ids(ending), ending.calls, strict=True):
            blocks.append({"type": "tool_use", "id": given, "name": call["name"], "input": call["arguments"]})
        reason = {"stop": "end_turn", "length": "max_tokens"}.get(ending.reason, ending.reason)
        finish = {"stop_reason": "refusal" if ending.refusal else reason, "stop_sequence": None}
        usage = {"input_tokens": 10, "output_tokens": 5}
        if ending.cached and "cache_control" in self.body:
            usage |= {
                "input_tokens": 0,
                "cache_read_input_tokens": ending.cached,
                "cache_creation_input_tokens": 10 - ending.cached,
            }
        message = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": "m", "usage": usage}
        if not self.body.get("stream"):
            return whole({**message, "content": blocks, **finish})
        frames = [("message_start", {"message": {**message, "content": []}})]
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                start, deltas = {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
            elif block["type"] == "thinking":
                start = {"thinking": "", "signature": ""}
                deltas = [{"type": "thinking_delta", "thinking": part} for part in halves(ending.thought)]
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            else:
                start, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": written(block["input"])}]
            frames.append(("content_block_start", {"index": index, "content_block": block | start}))
            frames += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
            frames.append(("content_block_stop", {"index": index}))
        if ending.reason:  # the last event may repeat the prompt's tokens, and need not
            counted = usage if ending.calls else {"output_tokens": 5}
            frames += [("message_delta", {"delta": finish, "usage": counted}), ("message_stop", {})]
        return events(({"type": kind, **data} for kind, data in frames), named=True)


class Gemini(Protocol):
    def messages(self):
        def text(part):
            return part.get("text") or json.dumps(part.get("functionResponse", {}).get("response", ""))

        contents = [{**self.body.get("systemInstruction", {"parts": []}), "role": "system"}, *self.body["contents"]]
        return [
            {"role": each["role"].replace("model", "assistant"), "content": "".join(map(text, each["parts"]))}
            for each in contents
            if each["parts"]
        ]

    def refusal(self):
        contents = self.body["contents"]
        for place, content in enumerate(contents):
            made = [part for part in content["parts"] if "functionCall" in part]
            ids = [part["functionCall"].get("id") for part in made]
            if made and ids != [part["functionResponse"].get("id") for part in contents[place + 1]["parts"]]:
                return 400, "The function response parts must match the function call parts."
            signature = made and made[0].get("thoughtSignature", "").replace("-", "+").replace("_", "/")
            if made and ids[0] in self.issued and signature != sealed(self.issued[ids[0]]):
                return 400, "Function call is missing a thought_signature in functionCall parts."
        return None

    def reply(self, ending):
        calls = zip(self.ids(ending), ending.calls, strict=True)
        parts = [
            {"functionCall": {"id": given, "name": call["name"], "args": call["arguments"]}} for given, call in calls
        ]
        texts = [{"text": part} for part in halves(ending.text) if part]
        if ending.thought is not None:
            (parts[0] if parts else texts[-1])["thoughtSignature"] = sealed(ending.thought)
        reason = "SAFETY" if ending.refusal else {"stop": "STOP", "length": "MAX_TOKENS"}.get(ending.reason)
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
        usage |= {"cachedContentTokenCount": ending.cached} if ending.cached else {}

        def frame(parts, is_last):
            candidate = {"content": {"role": "model", "parts": parts}} | ({"finishReason": reason} if is_last else {})
            return {"candidates": [candidate], "modelVersion": "m"} | ({"usageMetadata": usage} if is_last else {})

        if "stream" not in self.path:
            return whole(frame(texts + parts, reason))
        return events([*(frame([text], False) for text in texts), frame(parts or [{"text": ""}], reason)])


class Ollama(Protocol):
    def refusal(self):
        return None

    def reply(self, ending):
        said = [{"thinking": part} for part in halves(ending.thought or "") if part]
        said += [{"content": part} for part in halves(ending.text)]
        if ending.calls:
            calls = zip(self.ids(ending), ending.calls, strict=True)
            said[-1]["tool_calls"] = [{"id": given, "function": call} for given, call in calls]
        frames = [{"message": {"role": "assistant", "content": "", **each}, "done": False} for each in said]
        if ending.reason:
            counts = {"prompt_eval_count": 10, "eval_count": 5, "prompt_eval_duration": 10**8, "eval_duration": 10**9}
            frames.append({"message": {"role": "assistant"}, "done": True, "done_reason": ending.reason, **counts})
        return "".join(json.dumps({"model": "m", **frame}) + "\n" for frame in frames), "application/json"


def protocol_of(path, body):
    """The class for a request to a model, or None for any other request."""
    if "contents" in body:
        return Gemini
    if path.partition("?")[0].endswith("/responses"):
        return Responses
    return {"/v1/messages": Anthropic, "/api/chat": Ollama}.get(path, Completions) if "messages" in body else None
