"""`wavepool dap`, driven as an editor drives it. Every message is checked against the protocol's schema."""

import importlib.metadata
import json
import subprocess
import sys

import jsonschema
import pytest

from debugger.subject import SOURCE, line

# debugpy ships Microsoft's published file.
(_SCHEMA_FILE,) = (file for file in importlib.metadata.files("debugpy") if file.name == "debugProtocol.json")
DEFINITIONS = json.loads(_SCHEMA_FILE.read_text("utf-8"))["definitions"]


def check(message, name):
    schema = {"definitions": DEFINITIONS, "$ref": f"#/definitions/{name[0].upper()}{name[1:]}"}
    jsonschema.Draft4Validator(schema).validate(message)


class Editor:
    def __init__(self, process):
        self.process, self.events, self._sent, self._received = process, [], 0, 0

    def _read(self):
        length = int(self.process.stdout.readline().removeprefix(b"Content-Length:"))
        assert self.process.stdout.readline() == b"\r\n"
        message = json.loads(self.process.stdout.read(length))
        self._received += 1
        assert message["seq"] == self._received
        if message["type"] == "event":
            check(message, f"{message['event']}Event")
            self.events.append(message)
        else:
            check(message, f"{message['command']}Response" if message["success"] else "ErrorResponse")
        return message

    def ask(self, command, succeeds=True, /, **arguments):
        self._sent += 1
        request = {"seq": self._sent, "type": "request", "command": command, "arguments": arguments}
        if succeeds:
            check(request, f"{command}Request")
        body = json.dumps(request).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
        while (response := self._read())["type"] != "response":
            pass
        assert (response["request_seq"], response["success"]) == (self._sent, succeeds), response
        return response["body"] if succeeds else response["message"]

    def event(self, name):
        while not (found := [each for each in self.events if each["event"] == name]):
            assert self._read().get("event") != "terminated" or name == "terminated", self.events
        self.events.remove(found[0])
        return found[0]["body"]

    def move(self, command, thread):
        self.ask(command, threadId=thread)
        stopped = self.event("stopped")
        return stopped["reason"], self.frames(stopped["threadId"])[0]["line"]

    def frames(self, thread):
        return self.ask("stackTrace", threadId=thread)["stackFrames"]

    def children(self, parent):
        return {
            each["name"]: each
            for each in self.ask("variables", variablesReference=parent["variablesReference"])["variables"]
        }


@pytest.fixture
def editor():
    command = [sys.executable, "-m", "wavepool", "dap"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        editor = Editor(process)
        assert editor.ask("initialize", adapterID="wavepool")["supportsStepBack"]
        editor.event("initialized")
        yield editor
        editor.ask("disconnect")
        assert process.wait(60) == 0


def test_a_whole_run(editor, tmp_path):
    buffers = [f"--arg=out:int32:2048:{name}.npy" for name in ("out", "log", "points")]
    editor.ask("launch", program=str(SOURCE), cwd=str(tmp_path), args=["--kernel=tour", "--grid=128", *buffers])
    wanted = [{"line": line("calls"), "condition": "wave 1"}, {"line": line("first"), "condition": "i > 3"}]
    results = editor.ask("setBreakpoints", source={"path": str(SOURCE)}, breakpoints=wanted)["breakpoints"]
    assert [each["verified"] for each in results] == [True, False]
    editor.ask("setExceptionBreakpoints", filters=[])
    editor.ask("configurationDone")

    stopped = editor.event("stopped")
    thread = stopped["threadId"]
    assert (stopped["reason"], stopped["hitBreakpointIds"]) == ("breakpoint", [results[0]["id"]])
    assert {"id": thread, "name": "workgroup (0, 0, 0) wave 1: tour"} in editor.ask("threads")["threads"]
    assert editor.move("stepIn", thread) == ("step", line("twice"))
    inner, outer = editor.frames(thread)
    assert (inner["name"], outer["line"], outer["source"]["path"]) == ("twice", line("calls"), str(SOURCE))
    scope, registers = editor.ask("scopes", frameId=outer["id"])["scopes"]
    variables = editor.children(scope)
    assert (variables["i"]["value"], variables["i"]["type"]) == ("[0-63] 64..127", "int")
    assert editor.children(variables["i"])["lane 3"]["value"] == "67"
    assert editor.children(editor.children(variables["p"])["tags"])["[2]"]["value"] == "0"
    assert editor.children(registers)["exec"]["value"] == str(2**64 - 1)
    assert editor.ask("evaluate", expression="table[2]", frameId=inner["id"])["result"] == "3"
    assert "no variable is called 'nothing'" in editor.ask("evaluate", False, expression="nothing", frameId=inner["id"])
    assert editor.move("next", thread) == ("step", line("logs"))
    assert editor.move("stepBack", thread) == ("step", line("twice"))
    assert editor.move("stepOut", thread) == ("step", line("calls"))
    assert editor.move("next", thread) == ("step", line("branches"))
    assert editor.move("reverseContinue", thread) == ("step", line("calls"))

    editor.ask("setBreakpoints", source={"path": str(SOURCE)}, breakpoints=[])
    editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "twice"}])
    assert editor.move("continue", thread) == ("breakpoint", line("twice"))
    editor.ask("continue", threadId=thread)
    assert editor.event("exited") == {"exitCode": 0}
    assert "wrote" in editor.event("output")["output"]
    editor.event("terminated")


def test_other_waves_faults_and_bad_requests(editor, tmp_path):
    assert "does not exist" in editor.ask("launch", False, program="missing.hip")
    assert "no wave is stopped" in editor.ask("next", False, threadId=1)
    assert "does not support" in editor.ask("readMemory", False)
    arguments = ["--kernel=reverse", "--grid=128", "--arg=out:int32:100:data.npy"]
    editor.ask("configurationDone")
    editor.ask("launch", program=str(SOURCE), cwd=str(tmp_path), args=arguments, stopOnEntry=True)
    first = editor.event("stopped")["threadId"]
    editor.ask("continue", threadId=first)
    stopped = editor.event("stopped")
    assert stopped["reason"] == "exception" and "past the end" in stopped["text"]
    lines = {each["id"]: editor.frames(each["id"])[0]["line"] for each in editor.ask("threads")["threads"]}
    assert lines[stopped["threadId"]] == line("fills") and lines[first] in (line("waits"), line("reads"))
    editor.ask("continue", threadId=first)
    assert editor.event("exited") == {"exitCode": 1}
