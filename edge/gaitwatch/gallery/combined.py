"""A box's own gallery and its copy of the host's, read as one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from gaitwatch.gallery.consent import Bar, barred
from gaitwatch.gallery.records import Manifest
from gaitwatch.gallery.store import Gallery
from gaitwatch.types import Array


class Combined(Gallery):
    """A read-only view of several galleries.

    As in an index, the same id in several parts is one person, with the last part's details.
    """

    def __init__(self, parts: Sequence[Gallery]) -> None:
        super().__init__(parts[-1].folder)
        self.parts = parts
        self.history = parts[0].history  # a copy keeps none

    @contextmanager
    def reading(self) -> Iterator[Manifest]:
        with ExitStack() as stack:
            manifests = [stack.enter_context(part.reading()) for part in self.parts]
            whole = manifests[-1].model_copy(update={"people": {}})
            for manifest in manifests:
                for person, record in manifest.people.items():
                    earlier = whole.people[person].passes if person in whole.people else []
                    passes = {stored.sha256: stored for stored in (*earlier, *record.passes)}
                    update = {"passes": list(passes.values())}
                    whole.people[person] = record.model_copy(update=update)
            yield whole

    def barred(self) -> dict[str, Bar]:
        return barred([part.read() for part in self.parts])

    def changing(self) -> NoReturn:
        raise self._error("this is a copy of the host's gallery; change it on the host")

    def content(self, digest: str, person: str) -> bytes:
        holder = next((part for part in self.parts if part.holds(digest)), self.parts[-1])
        return holder.content(digest, person)

    def could_cache(self, name: str) -> bool:
        return False

    def cached(self, name: str, derive: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        for part in self.parts:
            if saved := part.from_cache(name):
                return saved
        return derive()
