"""The one thread that touches the session: it answers questions in turn, and between them looks for new requests."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Condition, Thread
from typing import TYPE_CHECKING, Any, NamedTuple

from ..analysis.query import Query, ShowProgress, no_progress
from ..errors import FootprintError
from ..render.html.disclosure import Disclosure
from ..render.html.overview import catalog, overview
from ..render.html.page import Answered
from ..wire.values import Json

if TYPE_CHECKING:
    from ..analysis.watch import Watch
    from ..render.html.scopes import Scopes

_OWN_FAULT = "A fault in footprint itself keeps this page from updating. Its terminal has the traceback."
_POLL_SECONDS = 0.1
_FIRST_SCREEN_SECONDS = 0.3
_REPEAT_SECONDS = 2  # only a failed write shows that a page has left
_IDLE_SHARE = 10  # looking at files that have not changed takes no more than one part in this many of the time


class _Job(NamedTuple):
    kind: str
    values: Mapping[str, str]
    result: Future[Any]


class Analyst:
    """`paths` are the ones that the user named, in which files may yet appear. None means the clients' own logs."""

    def __init__(self, query: Query, paths: Sequence[Path] | None) -> None:
        self._state: Json = {"version": 0, "trouble": None}
        self._news = Condition()  # of a change to the state, or of the end
        self._watchers = 0  # without an open page, the files are looked at only before an answer
        self._has_stopped = False
        self._query = query
        self._paths = query.inputs.captures if query.inputs.probes else paths
        self._watch: Watch | None = None
        self._scopes: Scopes | None = None
        self._from_index: dict[str, Json] = {}
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._next_poll = 0.0
        self._opened: str | None = None  # a conversation whose text will soon be wanted

    def prepare(self, progress: ShowProgress) -> list[str]:
        """Do what the first screen needs, so that bad input is refused at once. Returns the warnings."""
        if not self._query.is_of_logs:
            self._read(progress)
            assert self._scopes
            return self._scopes.whole.warnings
        # Building a session of hundreds of logs takes seconds, and can wait until the first screen is up.
        summary, groups = self._query.summary_and_groups(progress)
        self._from_index = {
            "catalog": catalog(summary, groups, 0, Disclosure()),
            "overview": overview(summary, Disclosure()),
        }
        return list(summary["warnings"])

    @property
    def first_answers(self) -> list[Answered]:
        """Those that are ready while the session is not."""
        return [] if self._scopes else [(kind, {}, answer) for kind, answer in self._from_index.items()]

    def ask(self, kind: str, values: Mapping[str, str]) -> Future[Any]:
        result: Future[Any] = Future()
        if self._scopes is None and not values and kind in self._from_index:
            result.set_result(self._from_index[kind])
        else:
            self._jobs.put(_Job(kind, values, result))
        return result

    def watch(self, tell: Callable[[Json], object]) -> None:
        """For an open page: tell the state whenever it changes, until the work ends or `tell` raises."""
        with self._news:
            self._watchers += 1
        try:
            while not self._has_stopped:
                state = self._state
                tell(state)
                with self._news:
                    if self._state == state and not self._has_stopped:
                        self._news.wait(_REPEAT_SECONDS)
        finally:
            with self._news:
                self._watchers -= 1

    @contextmanager
    def working(self) -> Iterator[None]:
        # A daemon, so that Ctrl-C does not wait for a long reading. It writes nothing but the index.
        Thread(target=self._work, name="analyst", daemon=True).start()
        try:
            yield
        finally:
            with self._news:
                self._has_stopped = True
                self._news.notify_all()

    def _work(self) -> None:
        if self._from_index:
            time.sleep(_FIRST_SCREEN_SECONDS)  # building the session would take a core from the browser
        while not self._has_stopped:
            job = None
            with suppress(Empty):
                job = self._jobs.get(timeout=_POLL_SECONDS)
            if (job or self._watchers) and time.monotonic() >= self._next_poll:
                self._poll()
            if job:
                self._run(job)
            else:
                self._read_ahead()

    def _run(self, job: _Job) -> None:
        from ..render.html.questions import answer

        try:
            if self._scopes is None:
                raise FootprintError(self._state["trouble"])
            job.result.set_result(answer(self._scopes, job.kind, job.values))
        except Exception as error:  # whoever waits for the result reports it
            job.result.set_exception(error)
        if job.kind == "map":  # the last thing that a summary asks for
            self._opened = job.values.get("conversation")

    def _read_ahead(self) -> None:
        conversation, self._opened = self._opened, None
        with suppress(FootprintError):  # the question that needs the text will say what is wrong
            if self._scopes and conversation:
                spans = self._scopes.steps(conversation)[-1].context.spans()
                self._scopes.whole.session.texts.read_ahead([span.part for span in spans])

    def _poll(self) -> None:
        started, has_changed, trouble = time.monotonic(), False, None
        try:
            has_changed = self._read()
        except (FootprintError, OSError) as error:  # a file went away, or has only just begun; the next look may do
            trouble = str(error)
        except Exception:  # without this thread, every question would wait for ever
            trouble = _OWN_FAULT
            if self._state["trouble"] != trouble:
                traceback.print_exc()
        state = {"version": self._state["version"] + has_changed, "trouble": trouble}
        if state != self._state:
            with self._news:
                self._state = state
                self._news.notify_all()
        pause = 0 if has_changed else _IDLE_SHARE * (time.monotonic() - started)
        self._next_poll = time.monotonic() + max(pause, _POLL_SECONDS)

    def _read(self, progress: ShowProgress = no_progress) -> bool:
        """Whether there is a new profile."""
        from ..analysis.watch import Watch
        from ..render.html.scopes import Scopes

        query = self._query
        self._watch = self._watch or Watch(self._paths, query.prices, query.selection, query.inputs.probes)
        profile = self._watch.poll(progress)
        if profile is None and self._scopes:
            return False
        self._scopes = Scopes(profile or self._watch.profile(), Disclosure(), query.inputs.probe_folders)
        return True
