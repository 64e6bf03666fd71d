"""How long a request's body is held before it is sent on. A model's is held until it is whole, as mitmproxy holds
any; the rest stream through as soon as it is plain that they will not be saved."""

from mitmproxy import ctx

from ..wire.limits import MAX_BODY_BYTES
from ..wire.mitmproxy_internals import HeldBody
from .config import ProxyConfig
from .open_flow import OTHER_BODY_BYTES, OpenFlow
from .triage import GLANCE_BYTES, Likelihood

# More text than any context window takes. Only images make a request longer, and they come in a history.
_UNDECIDED_BYTES = 8 << 20
# With one of these, mitmproxy acts on a request once it is whole, which a streamed one would slip past.
_WHOLE_REQUEST_OPTIONS = ("map_local", "map_remote", "modify_body", "intercept", "server_replay", "stickyauth")


def should_release(open_flow: OpenFlow, held: HeldBody, config: ProxyConfig | None) -> bool:
    """Asked after each piece of a request's body."""
    size = len(held)
    if open_flow.likelihood is Likelihood.YES and size <= MAX_BODY_BYTES:
        return False
    if size == _declared_size(open_flow):
        return False  # it is whole, and leaves anyway
    # A new glance each time that the body has doubled, so that many small pieces cost little.
    if open_flow.likelihood is Likelihood.MAYBE and 2 * open_flow.glanced_at <= size < 4 * GLANCE_BYTES:
        open_flow.glance(bytes(held), whole=False)
    return size > _limit(open_flow.likelihood, config) and _may_leave_early(open_flow, config)


def _limit(likelihood: Likelihood, config: ProxyConfig | None) -> int:
    if likelihood is Likelihood.YES:
        return MAX_BODY_BYTES
    if likelihood is Likelihood.MAYBE:
        return _UNDECIDED_BYTES
    return 0 if config and config.model_only else OTHER_BODY_BYTES


def _may_leave_early(open_flow: OpenFlow, config: ProxyConfig | None) -> bool:
    if open_flow.auth_mode == "block" and open_flow.has_real_credential:
        return False
    if config:
        return True
    # Another script may route or change the request, or add a credential to it.
    return len(ctx.options.scripts) == 1 and not any(
        getattr(ctx.options, name, None) for name in _WHOLE_REQUEST_OPTIONS
    )


def _declared_size(open_flow: OpenFlow) -> int | None:
    length = open_flow.flow.request.headers.get("content-length", "")
    return int(length) if length.isdecimal() else None
