"""What the owner does with the passes that are kept: look, teach, undo, discard, mark as wrong."""

import logging
import re
import threading
import time
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import NamedTuple

from gaitwatch.enrolment.vetting import Take
from gaitwatch.events import Event
from gaitwatch.gallery.records import PassRecord, person_id
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.decision import MatchingSettings
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.probe import Verdict, final_verdict
from gaitwatch.review.likeness import Sketch, grouped, keep_varied
from gaitwatch.review.mistakes import Mistakes
from gaitwatch.review.settings import ReviewSettings
from gaitwatch.review.shelf import ID_PATTERN, Held, Shelf
from gaitwatch.signatures import STRIPS
from gaitwatch.system.clock import DAY_S
from gaitwatch.types import Body, GaitwatchError

log = logging.getLogger("gaitwatch")

HOUR_S = 3600
WRONG = "wrong"  # the folder of mistakes
TAUGHT = "taught "  # begins the source of a pass that was
PASSES_A_LESSON = 4  # of a group; more of one outfit add little
MAX_TAUGHT = 50  # of one person
LIKE_ANOTHER = 0.5  # under `match_score`


class Group(NamedTuple):
    """Passes that look like one walker, newest first."""

    passes: list[Held]
    nearest: str | None  # of those enrolled now, and no match


class _Judged(NamedTuple):
    """What an index makes of a kept pass."""

    sketch: Sketch | None  # none if it has no segment
    is_named: bool
    nearest: str | None


class Lesson(NamedTuple):
    """One answer of the owner's, as it stands in the gallery."""

    id: str
    person: str
    time: str
    passes: int


class Desk:
    """For the daemon and for commands alike. `index` gives everyone who is enrolled."""

    def __init__(
        self,
        folder: Path,
        settings: ReviewSettings,
        gallery: Gallery | None,
        index: Callable[[], Index],
        matching: MatchingSettings,
        now: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings
        self.mistakes = Mistakes(folder / WRONG)
        self._shelf = Shelf(folder)
        self._gallery = gallery
        self._index = index
        self._matching = matching
        self._now = now
        self._listed: tuple[object, list[Group]] = None, []
        self._judged: tuple[object, dict[str, _Judged]] = None, {}  # by an index, and by id
        self._listing = threading.Lock()

    def keep(
        self,
        event: Event,
        bodies: Sequence[Body],
        frame_size: tuple[int, int],
        picture: bytes | None = None,
    ) -> None:
        """Takes a usable pass. A match is kept too, so that it can be marked as wrong."""
        held = Held(
            event=event, frame_size=frame_size, kept_s=self._now(), has_picture=bool(picture)
        )
        self._shelf.add(held, bodies, picture)
        self.expire()

    def expire(self) -> None:
        """Erases what is too old, and the oldest of too many. Matches take no one else's room."""
        now_s, settings = self._now(), self.settings
        everything = self._shelf.all()
        kept = set()
        for awaits_answer in (True, False):
            alike = [each for each in everything if each.awaits_answer == awaits_answer]
            kept |= {each.id for each in alike[: settings.max_passes]}
        excess = {each.id for each in everything} - kept
        longest_s = settings.hours * HOUR_S
        self._shelf.erase(lambda held: held.id in excess or abs(now_s - held.kept_s) > longest_s)
        self.mistakes.erase(lambda _, kept_s: abs(now_s - kept_s) > settings.wrong_days * DAY_S)
        for held in () if settings.pictures else self._shelf.all():
            if held.has_picture:
                self._shelf.drop_picture(held)
        self._forget_erased()

    def erase_all_but(self, kept: Container[str]) -> None:
        erase_all_but(self._shelf.folder, kept)
        self._forget_erased()

    def waiting(self) -> list[Held]:
        """The passes that have had no answer, newest first."""
        return [each for each in self._unexpired() if each.awaits_answer]

    def groups(self) -> list[Group]:
        """The same, less those that the gallery could name by now."""
        waiting = self.waiting()
        index = self._index()
        key = [each.id for each in waiting], index.records, index.available
        with self._listing:
            if key != self._listed[0]:
                self._listed = key, self._grouped(waiting, index)
            return self._listed[1]

    def group_of(self, pass_id: str) -> list[Held]:
        """That pass, and then the others that look like the same walker."""
        held = self._find(pass_id)
        group = next((each.passes for each in self.groups() if held in each.passes), [])
        return [held, *(each for each in group if each != held)]

    def bodies(self, pass_id: str) -> list[Body]:
        return list(self._shelf.new_pass(self._find(pass_id)).bodies)

    def picture(self, pass_id: str) -> bytes | None:
        return self._shelf.picture(self._find(pass_id))

    def warnings(self, pass_ids: Sequence[str], person: str) -> list[str]:
        """Why these passes may not be that person's."""
        person, index = person_id(person), self._index()
        found = []
        for held in map(self._find, pass_ids):
            if held.is_wrong and held.event.person == person:
                found.append(f"{held.id[:8]} was marked as not being {person}")
            ranking = self._verdict(Take(self._shelf.new_pass(held)), index).ranking
            least = self._matching.match_score - LIKE_ANOTHER
            for best in ranking[:1]:
                is_known = held.is_wrong and held.event.person == best.person
                if best.person != person and best.score >= least and not is_known:
                    found.append(f"{held.id[:8]} looks like {best.person}")
        for other in index.records:
            if other != person and other.casefold() == person.casefold():
                found.append(f"{person} would be a new person, beside {other}")
        return found

    def teach(self, pass_ids: Sequence[str], person: str, consent: str | None = None) -> int:
        """Enrols the first few, as one lesson with the first one's id. Gives how many."""
        person, gallery = person_id(person), self._require_gallery()
        chosen = [self._find(each) for each in pass_ids]
        if not chosen:
            raise GaitwatchError("no pass is chosen")
        for held in chosen:
            if held.taught_as:
                raise GaitwatchError(
                    f"{held.id[:8]} is taught as {held.taught_as}; undo that first"
                )
        lesson = chosen[0].id
        passes = [
            self._shelf.new_pass(held, f"{TAUGHT}{lesson} {number}")
            for number, held in enumerate(chosen[:PASSES_A_LESSON], 1)
        ]
        gallery.tidy()
        keep_varied(gallery, person, TAUGHT, MAX_TAUGHT, len(passes))
        added = gallery.add(person, passes, consent)
        for held in chosen:
            self._shelf.update(held.model_copy(update={"taught_as": person, "lesson": lesson}))
            if held.event.person == person:
                self.mistakes.remove(held.id)
            elif held.event.person:
                self._note_mistake(held)
        log.info("review: lesson %s is taught", lesson[:8])
        return added

    def lessons(self) -> list[Lesson]:
        """Those that can be undone, newest first."""
        if not self._gallery or not self._gallery.folder.is_dir():
            return []
        found: dict[str, Lesson] = {}
        for person, record in self._gallery.read().people.items():
            for stored in record.passes:
                if lesson := _lesson_of(stored):
                    count = found[lesson].passes if lesson in found else 0
                    found[lesson] = Lesson(lesson, person, stored.date, count + 1)
        return sorted(found.values(), key=lambda each: each.time, reverse=True)

    def undo(self, lesson_id: str) -> Lesson:
        """Takes its passes out of the gallery. Those still kept await an answer again."""
        lessons = [each for each in self.lessons() if _is_meant(lesson_id, each.id)]
        if len(lessons) != 1:
            raise GaitwatchError(
                f"there is no one lesson {lesson_id!r}; see `gaitwatch review lessons`"
            )
        (lesson,) = lessons
        with self._require_gallery().changing() as manifest:
            record = manifest.people[lesson.person]
            record.passes = [each for each in record.passes if _lesson_of(each) != lesson.id]
        for held in self._shelf.all():
            if held.lesson == lesson.id:
                self._shelf.update(held.model_copy(update={"taught_as": None, "lesson": None}))
                if not held.is_wrong:
                    self.mistakes.remove(held.id)
        log.info("review: lesson %s is undone", lesson.id[:8])
        return lesson

    def discard(self, pass_ids: Sequence[str]) -> None:
        """Erases them now. A mistake that was marked is still not repeated."""
        unwanted = {self._find(each).id for each in pass_ids}
        self._shelf.erase(lambda held: held.id in unwanted)
        self._forget_erased()

    def can_mark(self, pass_id: str) -> bool:
        """Whether it is a match that is still kept, and has not been marked."""
        held = self._shelf.get(pass_id)
        return bool(held and held.event.person and not held.is_wrong and not held.taught_as)

    def mark_wrong(self, pass_id: str) -> Held:
        """A walk that is more like this one than like the person is no longer given their name."""
        held = self._find(pass_id)
        if not held.event.person:
            raise GaitwatchError(f"{held.id[:8]} was not a match")
        self._note_mistake(held)
        self._shelf.update(held.model_copy(update={"is_wrong": True}))
        log.info("review: pass %s is marked as a wrong match", held.id[:8])
        return held

    def _note_mistake(self, held: Held) -> None:
        description = Take(self._shelf.new_pass(held)).description
        self.mistakes.add(held.id, held.event.person or "", description, self._now())

    def _grouped(self, waiting: list[Held], index: Index) -> list[Group]:
        """Each pass is judged once by each index, so a newcomer to a long queue costs little."""
        judge = index.records, index.available
        earlier = self._judged[1] if self._judged[0] == judge else {}
        judged: dict[str, _Judged] = {}
        self._judged = judge, judged
        passes, sketches, nearest = [], [], []  # another thread may erase from `judged`
        for held in waiting:
            try:
                judged[held.id] = found = earlier.get(held.id) or self._judge(held, index)
            except GaitwatchError:  # it is just being written or erased
                continue
            if found.sketch and (held.is_wrong or not found.is_named):
                passes.append(held)
                sketches.append(found.sketch)
                nearest.append(found.nearest)
        return [Group([passes[n] for n in own], nearest[own[0]]) for own in grouped(sketches)]

    def _judge(self, held: Held, index: Index) -> _Judged:
        take = Take(self._shelf.new_pass(held))
        verdict = self._verdict(take, index)
        return _Judged(
            sketch=Sketch.of(take) if take.segments else None,
            is_named=bool(verdict.decision.person),
            nearest=verdict.ranking[0].person if verdict.ranking else None,
        )

    def _forget_erased(self) -> None:
        """A signature must not outlive its pass, even in memory."""
        _, judged = self._judged
        for pass_id in list(judged):
            if not self._shelf.get(pass_id):
                judged.pop(pass_id, None)

    def _verdict(self, take: Take, index: Index) -> Verdict:
        descriptions = take.descriptions if index.method == STRIPS else ()
        return final_verdict(index, take.best_cycles, self._matching, descriptions)

    def _unexpired(self) -> list[Held]:
        longest_s = self.settings.hours * HOUR_S
        return [each for each in self._shelf.all() if abs(self._now() - each.kept_s) <= longest_s]

    def _find(self, pass_id: str) -> Held:
        found = [each for each in self._unexpired() if _is_meant(pass_id, each.id)]
        if len(found) > 1:
            raise GaitwatchError(f"{pass_id!r} could be several passes; give more of the id")
        if not found:
            raise GaitwatchError(f"no pass {pass_id!r} is kept; see `gaitwatch review list`")
        return found[0]

    def _require_gallery(self) -> Gallery:
        if not self._gallery:
            raise GaitwatchError("there is no gallery to teach; set `gallery` to a folder")
        return self._gallery


def erase_all_but(folder: Path, kept: Container[str]) -> None:
    """Whatever in a review folder is, or may be, of someone who has been erased."""
    Shelf(folder).erase(lambda held: not all(each in kept for each in held.people))
    Mistakes(folder / WRONG).erase(lambda person, _: person not in kept)


def _is_meant(typed: str, whole: str) -> bool:
    typed = typed.strip().lower()
    return bool(re.fullmatch(ID_PATTERN, typed)) and whole.startswith(typed)


def _lesson_of(stored: PassRecord) -> str | None:
    source = stored.source or ""
    return source.removeprefix(TAUGHT).split()[0] if source.startswith(TAUGHT) else None
