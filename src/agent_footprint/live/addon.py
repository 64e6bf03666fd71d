"""What the script loads: it declares the options and puts the head and the tail in the hook chain."""

import asyncio
import gc
import logging
import signal
from collections.abc import Collection

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader

from . import guard
from .hooks import Head, Tail
from .managed import Managed
from .session import Session
from .settings import Settings

AUTH_MODES = ("flag", "block", "allow")

logger = logging.getLogger(__name__)


class Footprint:
    def load(self, loader: Loader) -> None:
        loader.add_option(
            "footprint_auth",
            str,
            "flag",
            "What to do with a request that carries a credential: forward it and report a fault, refuse it, "
            "or forward it as expected. The value is never saved.",
            choices=AUTH_MODES,
        )
        if not ctx.master.addons.get(Tail.name):  # they outlive a reload of the script, a failed one too
            _splice()

    def configure(self, updated: Collection[str]) -> None:
        if "footprint_auth" in updated and ctx.options.footprint_auth not in AUTH_MODES:
            # An error in the log stops the start. An OptionsError from a script would add a traceback.
            logger.error("footprint_auth is %r; use one of %s.", ctx.options.footprint_auth, ", ".join(AUTH_MODES))

    def running(self) -> None:
        # mitmproxy ignores an unknown option, and a mistyped `block` would let credentials out.
        for name in ctx.options.deferred:
            if name.startswith("footprint"):
                logger.error("Unknown option %s. The addon's option is footprint_auth.", name)
        # With the eager strategy, an upstream that is down leaves no flow.
        ctx.options.connection_strategy = "lazy"
        # That option would send requests on before they are seen. Replies stream without it.
        ctx.options.stream_large_bodies = None
        # A full collection stalls every stream, and most of it would go over the modules just imported.
        gc.freeze()
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
            # A closed terminal would otherwise lose the exchanges in flight.
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, ctx.master.shutdown)


def _splice() -> None:
    """Scripts share one place in the chain and one exception guard, so a script alone can neither see what
    its neighbours change nor be sure to run before a flow is saved. Top-level addons can."""
    manager = ctx.master.addons
    settings = Settings.from_environment()
    secrets = guard.install()
    session = Session(secrets, settings)
    head, tail = Head(session), Tail(session)
    last = [Managed(session, settings)] if settings else []
    for addon in (head, tail, *last):
        manager.lookup[addon.name] = addon  # type: ignore[attr-defined]
    at = manager.chain.index(manager.get("save"))
    manager.chain = [head, *manager.chain[:at], tail, *manager.chain[at:], *last]
