"""The profile of all that was read, and of each conversation in it, by the name that the page knows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ...analysis.profile import Profile
from ...analysis.summary import grouped, summarise
from ...errors import FootprintError
from ...model import GROUPINGS
from ...probe.side_by_side import Passage, all_passages
from ...session.tracker import Step
from ...wire.values import Json
from .disclosure import Disclosure
from .overview import catalog, overview

_KEPT_PROFILES = 8


class Scopes:
    """A scope is a conversation with those that it started, as `--conversation` chooses it. "" is everything."""

    def __init__(self, whole: Profile, disclosure: Disclosure, probe_folders: Sequence[Path] = ()) -> None:
        self.whole = whole
        self.disclosure = disclosure
        self.probe_folders = probe_folders
        self._passages: dict[int, dict[str, list[Passage]]] = {}
        self._narrowed: dict[str, Profile] = {}

    def profile(self, conversation: str) -> Profile:
        if not conversation:
            return self.whole
        name = self.steps(conversation)[0].conversation
        if len(self._steps) == 1:
            return self.whole
        if name not in self._narrowed:
            if len(self._narrowed) == _KEPT_PROFILES:
                del self._narrowed[next(iter(self._narrowed))]
            self._narrowed[name] = self.whole.narrowed(name)
        return self._narrowed[name]

    def steps(self, conversation: str) -> list[Step]:
        """The conversation's own."""
        if conversation not in self._steps:
            raise FootprintError(f"there is no conversation {conversation!r}")
        return self._steps[conversation]

    def passages(self, place: int) -> dict[str, list[Passage]]:
        """Of the probe at that place among those that were given."""
        if place not in self._passages:
            self._passages[place] = all_passages(self.whole.probes[place], self.probe_folders[place])
        return self._passages[place]

    def catalog(self) -> Json:
        groups = {key: grouped(self.whole, key)["groups"] for key in GROUPINGS}
        return catalog(self._summary, groups, len(self.whole.probes), self.disclosure)

    def overview(self, conversation: str) -> Json:
        profile = self.profile(conversation)
        return overview(self._summary if profile is self.whole else summarise(profile), self.disclosure)

    @cached_property
    def _summary(self) -> Json:
        return summarise(self.whole)

    @cached_property
    def _steps(self) -> dict[str, list[Step]]:
        by_name: defaultdict[str, list[Step]] = defaultdict(list)
        for step in self.whole.steps:
            by_name[step.conversation].append(step)
        return {self.disclosure.conversation(name): steps for name, steps in by_name.items()}
