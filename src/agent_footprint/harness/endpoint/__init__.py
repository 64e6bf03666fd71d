"""A scripted model endpoint on loopback, in four dialects.

with Endpoint(Steps(Wanted("read_file", {"path": "a.txt"}), "Done.")) as endpoint:
    ...  # point a client at endpoint.url, then read endpoint.log

`Steps` finds a tool however the request offers it. Any other callable from `Asked` to `Answer` is a script too.
"""

from .calling import Wanted, code_runner, offered, resolve, searches
from .director import fitting_answer
from .model import Answer, Asked, Call, Output, Script, Seen, Tool
from .server import Endpoint
from .steps import Step, Steps

__all__ = [
    "Answer",
    "Asked",
    "Call",
    "Endpoint",
    "Output",
    "Script",
    "Seen",
    "Step",
    "Steps",
    "Tool",
    "Wanted",
    "code_runner",
    "fitting_answer",
    "offered",
    "resolve",
    "searches",
]
