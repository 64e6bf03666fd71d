"""The endpoint as a context manager: aiohttp on a loopback port, in a thread of its own."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ...formats.endpoint_scenario import DEFAULT_MAX_REQUESTS, DEFAULT_MODELS
from ..loopback import HOST, listen
from ..serving import serving
from .director import Director, fitting_answer
from .model import IncomingRequest, Script, ServedExchange
from .routes import Routes


class Endpoint:
    """Answers turns from `script`, and side requests, warm-ups and compactions by itself.

    With `on_end`, each finished exchange goes there instead of into `log`. With `websocket=False`, an upgrade is
    refused. With `tls=True`, clients must trust `ca_file`.
    """

    url: str
    port: int
    ca_file: Path | None = None

    def __init__(
        self,
        script: Script = fitting_answer,
        *,
        port: int = 0,
        max_requests: int | None = DEFAULT_MAX_REQUESTS,
        models: Sequence[str] = DEFAULT_MODELS,
        websocket: bool = True,
        tls: bool = False,
        on_end: Callable[[ServedExchange], None] | None = None,
    ) -> None:
        self.port = port
        self.log: list[ServedExchange] = []
        self._tls = tls
        self._director = Director(script, max_requests)
        self._routes = Routes(
            self._director,
            models=models,
            websocket=websocket,
            on_start=_ignore if on_end else self.log.append,
            on_end=on_end or _ignore,
        )

    @property
    def requests(self) -> list[IncomingRequest]:
        """The model requests so far, of every kind."""
        return [served.incoming for served in list(self.log) if served.incoming]

    @property
    def problems(self) -> list[str]:
        """Why requests were refused: the cap, or an exception in the script."""
        return self._director.problems

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(listen(self.port))
            self.port = listener.getsockname()[1]
            self.url = f"{'https' if self._tls else 'http'}://{HOST}:{self.port}"
            context = None
            if self._tls:
                from .tls import loopback_tls

                context, self.ca_file = loopback_tls(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            stack.enter_context(serving(self._routes.application(), listener, context))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()


def _ignore(served: ServedExchange) -> None:
    pass
