"""A cell's record, from what the agent said and what the wire shows."""

from ..formats.lifecycle_matrix import Attempt, CellResult, Stage, WireEvidence
from .attempt import WATCH_SECONDS, Trial
from .evidence import Evidence


def explain(trial: Trial, evidence: Evidence) -> None:
    """Add to an attempt what only the wire knows: whether a real model answered, and why the attempt failed."""
    attempt = trial.attempt
    attempt.inference = evidence.inference(trial)
    if attempt.cause is None or trial.prompted_at is None:
        return
    if not (requests := evidence.during(trial)):
        attempt.cause += "; no model request reached the proxy"
        return
    last = evidence.turn_of(trial) or requests[-1]
    if last.call.outcome != "error" or last.call.http is None:
        return
    status = last.call.http.status
    problem = f"answered {status}" if status else f"could not be reached ({last.call.http.error})"
    attempt.cause = f"the endpoint {problem}; {attempt.cause}"
    if status in (401, 403):
        attempt.status = "waiting_auth"


def record(harness: str, stage: Stage, first: Attempt, second: Attempt | None, wire: WireEvidence) -> CellResult:
    cell = CellResult(**dict(first), harness=harness, stage=stage, resume=second, wire=wire)
    if second and second.status == "prompt_ok":
        cell.status = "resume_ok"
    elif second:
        cell.status = "resume_failed" if second.status == "prompt_mismatch" else second.status
        lost = "; the token was not in the request" if wire.token_on_wire is False else ""
        cell.cause = f"after the restart, {second.cause}{lost}"
    elif first.status == "cancel_ok" and wire.upstream_closed is False:
        cell.status = "upstream_left_open"
        cell.cause = f"the agent said `cancelled`, but did not close the model's stream within {WATCH_SECONDS:g} s"
    return cell
