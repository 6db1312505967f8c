"""Who was last named at each camera, and who is at home, as retained messages."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from gaitwatch.events import Direction
from gaitwatch.gallery.records import Key, PersonRecord
from gaitwatch.service.mqtt.home_assistant import last_person_topic, presence_topic
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import LastPerson, Presence
from gaitwatch.system.files import write_atomically

PRESENCE: dict[Direction, Presence] = {"in": "home", "out": "not_home"}


class _Note(BaseModel):
    last_people: dict[str, Key] = {}  # by camera
    presence: dict[Key, Presence] = {}


class Whereabouts:
    """Knows people only by their random keys. Its note lets it say all again after a restart."""

    def __init__(self, box: str, path: Path | None) -> None:
        self.sightings = 0  # that have changed it
        self._root = f"gaitwatch/{box}"
        self._path = path
        self._note = _Note()

    def load(self) -> None:
        """Read the note that an earlier run left. With none, no one has been seen."""
        with suppress(OSError, ValidationError):
            if self._path:
                self._note = _Note.model_validate_json(self._path.read_bytes())

    def seen(self, key: str, camera: str, direction: Direction | None) -> None:
        """A pass that crossed no line says nothing of who is at home."""
        crossing = {key: PRESENCE[direction]} if direction else {}
        note = _Note(
            last_people=self._note.last_people | {camera: key},
            presence=self._note.presence | crossing,
        )
        self.sightings += note != self._note
        self._keep(note)

    def topics(self) -> set[str]:
        """Those on which it may have said something of someone."""
        topics = [last_person_topic(camera) for camera in self._note.last_people]
        topics += [presence_topic(key) for key in self._note.presence]
        return {f"{self._root}/{topic}" for topic in topics}

    def states(
        self, settings: ServiceSettings, people: Mapping[str, PersonRecord]
    ) -> dict[str, str]:
        """What the broker should retain, by topic. Whoever is not in `people` is in none of it."""
        ids = {record.key: person for person, record in people.items()}
        states = {}
        for camera in settings.cameras:
            person = ids.get(self._note.last_people.get(camera, ""))
            name = people[person].display_name if person else None
            last = LastPerson(person=person, display_name=name)
            states[last_person_topic(camera)] = last.model_dump_json()
        if any(camera.line for camera in settings.cameras.values()):
            for key in self._note.presence.keys() & ids.keys():
                states[presence_topic(key)] = self._note.presence[key]
        return {f"{self._root}/{topic}": state for topic, state in states.items()}

    def keep_only(self, topics: set[str], keys: set[str]) -> None:
        """Forget all but these people, on these topics."""
        last_people = {
            camera: key
            for camera, key in self._note.last_people.items()
            if key in keys and f"{self._root}/{last_person_topic(camera)}" in topics
        }
        presence = {
            key: presence
            for key, presence in self._note.presence.items()
            if f"{self._root}/{presence_topic(key)}" in topics
        }
        self._keep(_Note(last_people=last_people, presence=presence))

    def _keep(self, note: _Note) -> None:
        if self._path and note != self._note:
            with suppress(OSError):  # it is still known until the box stops
                write_atomically(self._path, note.model_dump_json().encode())
        self._note = note
