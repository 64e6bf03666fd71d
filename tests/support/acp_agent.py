"""A small ACP agent on Chat Completions. Each argument switches on one fault or habit."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

FAULTS = set(sys.argv[1:])
SAVED = Path.home() / "history.json"
history, cancelled, permission_answered, writing = [], threading.Event(), threading.Event(), threading.Lock()


class RpcError(Exception):
    pass


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})


def say(text):
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})


def complete(messages):
    body = json.dumps(
        {"model": "gpt-4o", "stream": True, "stream_options": {"include_usage": True}, "messages": messages}
    )
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body.encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            for line in response:
                for choice in json.loads(line[6:])["choices"] if line.startswith(b"data: {") else ():
                    yield choice["delta"].get("content", "")
    except urllib.error.HTTPError as error:
        raise RpcError(-32603, f"{error} with {headers}") from None


def initialize(params):
    if "noisy" in FAULTS:
        print("a banner that is not JSON", flush=True)
        print("." * (1 << 21), f"key: {os.environ['OPENAI_API_KEY']}", sep="\n", file=sys.stderr, flush=True)
    if "invalid" in FAULTS:
        return {}
    info = {"name": "toy", "version": "1.0"}
    return {"protocolVersion": 1, "agentCapabilities": {"loadSession": "no-load" not in FAULTS}, "agentInfo": info}


def new_session(params):
    if "wants-login" in FAULTS:
        raise RpcError(-32000, "Authentication required")
    return {"sessionId": "s"}


def load_session(params):
    if "lost-session" in FAULTS:
        raise RpcError(-32002, "Session not found")
    if "forgets" not in FAULTS:
        history.extend(json.loads(SAVED.read_text()))
    for _ in range(200):
        say(json.loads(SAVED.read_text())[-1]["content"])
    return {}


def prompt(params):
    text = params["prompt"][0]["text"]
    if FAULTS & {"hangs", "dies"}:
        leave_a_stubborn_child()
        if "dies" in FAULTS:
            print("out of cheese", file=sys.stderr, flush=True)
            os._exit(3)
        time.sleep(600)
    if "asks-permission" in FAULTS:
        update(sessionUpdate="tool_call", toolCallId="t", title="rm")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
        asking = {"sessionId": "s", "toolCall": {"toolCallId": "t"}, "options": options}
        send(id="p", method="session/request_permission", params=asking)
        permission_answered.wait()
        return {"stopReason": "end_turn"}
    if "refuses" in FAULTS:
        return {"stopReason": "refusal"}
    if "titles" in FAULTS:
        title = [{"role": "user", "content": f"Give a title to: {text} {SAVED.exists() and SAVED.read_text()}"}]
        threading.Thread(target=list, args=(complete(title),), daemon=True).start()
    return {"stopReason": answer(text)}


def answer(text):
    system = f"You are process {os.getpid()}." if "changes-prompt" in FAULTS else "You are a toy."
    history.append({"role": "user", "content": text})
    pieces, said = complete([{"role": "system", "content": system}, *history]), ""
    for piece in pieces:
        if cancelled.is_set() and "ignores-cancel" not in FAULTS:
            if "keeps-reading" in FAULTS:
                threading.Thread(target=list, args=(pieces,), daemon=True).start()
            else:
                pieces.close()
            return "cancelled"
        said += piece
        say(piece)
    SAVED.write_text(json.dumps([*history, {"role": "assistant", "content": said}]))
    return "end_turn"


def leave_a_stubborn_child():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    Path(os.environ["PIDS"]).write_text(f"{os.getpid()} {child.pid}")


def respond(message):
    methods = {"initialize": initialize, "session/new": new_session, "session/load": load_session}
    try:
        send(id=message["id"], result=methods.get(message["method"], prompt)(message["params"]))
    except RpcError as error:
        send(id=message["id"], error={"code": error.args[0], "message": error.args[1]})


def main():
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            cancelled.set()
        elif message.get("id") == "p":
            say(message["result"]["outcome"]["optionId"])
            permission_answered.set()
        elif "method" in message and "id" in message:
            threading.Thread(target=respond, args=(message,), daemon=True).start()


if __name__ == "__main__":
    main()
