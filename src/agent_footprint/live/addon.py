"""What the script loads: it declares the options and puts the head and the tail in the hook chain."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Collection, Sequence

from mitmproxy import ctx, version
from mitmproxy.addonmanager import Loader

from ..wire import mitmproxy_internals
from .config import ProxyConfig
from .guard import LogFilter, guarded
from .hooks import Head, Tail
from .managed import ManagedHooks
from .observer import FlowObserver

AUTH_MODES = ("flag", "block", "allow")

logger = logging.getLogger(__name__)


class Footprint:
    """The addon as mitmproxy sees it. A reload of the script replaces this object and nothing else."""

    def load(self, loader: Loader) -> None:
        loader.add_option(
            "footprint_auth",
            str,
            "flag",
            "What to do with a request that carries a credential: forward it and report a fault, refuse it, "
            "or forward it as expected. The value is never saved.",
            choices=AUTH_MODES,
        )
        loader.add_option(
            "footprint_keep_header",
            Sequence[str],
            [],
            "A header whose value is saved although it is not known to be harmless, or ?NAME for a query parameter.",
        )
        if not ctx.master.addons.get(Tail.name):  # they outlive a reload of the script, a failed one too
            _install()

    def configure(self, updated: Collection[str]) -> None:
        if "footprint_auth" in updated and ctx.options.footprint_auth not in AUTH_MODES:
            # An error in the log stops the start. An OptionsError from a script would add a traceback.
            logger.error("footprint_auth is %r; use one of %s.", ctx.options.footprint_auth, ", ".join(AUTH_MODES))

    def running(self) -> None:
        # mitmproxy ignores an unknown option, and a mistyped `block` would let credentials out.
        for name in ctx.options.deferred:
            if name.startswith("footprint"):
                logger.error("Unknown option %s. The addon has footprint_auth and footprint_keep_header.", name)
        # With the eager strategy, an upstream that is down leaves no flow.
        ctx.options.connection_strategy = "lazy"
        # That option would send requests on before they are seen. Replies stream without it.
        ctx.options.stream_large_bodies = None
        # A full collection stalls every stream, and most of it would go over the modules just imported.
        gc.freeze()
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
            # A closed terminal would otherwise lose the exchanges in flight.
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, ctx.master.shutdown)


def _install() -> None:
    if faults := mitmproxy_internals.redaction_faults(ctx.master, guarded):
        logger.error(
            "footprint will not record under mitmproxy %s, because a credential could reach the disk: %s. "
            "It is known to work under mitmproxy 12.3.",
            version.VERSION,
            "; ".join(faults),
        )
        sys.exit(1)  # the error alone would stop only a mitmproxy that is still starting
    if texts := mitmproxy_internals.reworded_errors():
        logger.warning("This mitmproxy lacks the error texts %s, so footprint may take a cancel for a cut.", texts)
    config, log_filter = ProxyConfig.from_environment(), LogFilter()
    observer = FlowObserver(log_filter, config)
    for limit in mitmproxy_internals.work_round_http_limits(observer.release):
        logger.warning("Under this mitmproxy, %s.", limit)
    first: list[object] = [Head(observer)]
    last: list[object] = []
    if config:
        managed = ManagedHooks(observer, config)
        last.append(managed)
        if config.model_only:
            first.append(managed.tunnels)
    mitmproxy_internals.guard_writers(ctx.master, guarded, log_filter)
    mitmproxy_internals.add_to_chain(ctx.master, first=first, before_save=[Tail(observer)], last=last)
