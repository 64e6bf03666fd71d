"""A scripted model endpoint on loopback, in four dialects.

with Endpoint(StepwiseScript(WantedCall("read_file", {"path": "a.txt"}), "Done.")) as endpoint:
    ...  # point a client at endpoint.url, then read endpoint.log

`StepwiseScript` finds a tool however the request offers it.
Any other callable from `IncomingRequest` to `Answer` is a script too.
"""

from .calling import WantedCall, code_runner, offered, resolve, searches
from .director import fitting_answer
from .model import Answer, IncomingRequest, OfferedTool, ReceivedOutput, Script, ScriptedCall, ServedExchange
from .server import Endpoint
from .steps import ScriptStep, StepwiseScript

__all__ = [
    "Answer",
    "Endpoint",
    "IncomingRequest",
    "OfferedTool",
    "ReceivedOutput",
    "Script",
    "ScriptStep",
    "ScriptedCall",
    "ServedExchange",
    "StepwiseScript",
    "WantedCall",
    "code_runner",
    "fitting_answer",
    "offered",
    "resolve",
    "searches",
]
