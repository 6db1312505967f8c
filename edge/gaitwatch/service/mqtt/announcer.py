"""Keeps what a box has retained on the broker for Home Assistant in step with who is enrolled."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from paho.mqtt.client import topic_matches_sub

from gaitwatch.gallery.records import KEY_PATTERN, PersonRecord
from gaitwatch.service.mqtt import home_assistant
from gaitwatch.service.mqtt.session import RefusedError, Session
from gaitwatch.service.mqtt.whereabouts import Whereabouts
from gaitwatch.service.settings import ServiceSettings
from gaitwatch.service.status import LastSeen
from gaitwatch.system.files import write_atomically


class Announcer:
    """Announces a box's entities, and clears those of people who are gone.

    Some brokers tell a wildcard nothing of what they retain, so it notes whose topics it has made,
    in a file of people's random keys. At worst, a damaged key clears a topic that is not there.
    """

    def __init__(self, box: str, prefix: str, folder: Path | None) -> None:
        self.whereabouts = Whereabouts(box, folder / "whereabouts.json" if folder else None)
        self._box = box
        self._prefix = prefix
        self._path = folder / "retained.txt" if folder else None
        self._root = f"gaitwatch/{box}"
        self._last_seen = f"{self._root}/last_seen/"
        states = (f"{self._root}/{level}/+" for level in home_assistant.STATE_LEVELS)
        self.filters = *states, home_assistant.config_topics(prefix, box)
        self._keys: set[str] = set()
        self._saved_keys: set[str] = set()
        self._found: set[str] = set()  # topics that the broker says it retains
        self._announced: dict[str, str] = {}
        self._announced_for: object = None
        self._made: tuple[object, dict[str, str]] = None, {}
        self._must_repeat = False

    def load(self) -> None:
        """Read the note that an earlier run left."""
        self.whereabouts.load()
        with suppress(OSError):
            if self._path:
                self._keys = set(re.findall(KEY_PATTERN, self._path.read_text("latin-1")))
                self._saved_keys = self._keys

    def repeat(self) -> None:
        """Everything is sent again at the next `announce`."""
        self._must_repeat = True

    def hear_retained(self, topic: str) -> None:
        """Learn of a topic that the broker retains."""
        if any(topic_matches_sub(each, topic) for each in self.filters):
            self._found.add(topic)

    def seen(self, session: Session, record: PersonRecord, sighting: LastSeen) -> None:
        """Publish when and where a person was last named."""
        self._note(self._keys | {record.key})
        session.send(f"{self._last_seen}{record.key}", sighting.model_dump_json(), retain=True)

    def announce(
        self, session: Session, settings: ServiceSettings, people: Mapping[str, PersonRecord]
    ) -> None:
        """Send what has changed, and clear the topics of anyone erased, even while the box was off.

        If the broker refuses to clear one, this does the rest and raises. It tries again on the
        next connection.
        """
        if self._must_repeat:
            self._must_repeat = False
            self._announced = dict.fromkeys(self._announced, "")
            self._announced_for = None
        found = self._found.copy()
        sightings = self.whereabouts.sightings
        if self._announced_for == (settings, people, found, sightings):
            return
        wanted = {}
        keys = set()
        if settings.home_assistant.enabled:
            wanted = self._configs(settings, people) | self.whereabouts.states(settings, people)
            keys = {record.key for record in people.values()}
        self._note(self._keys | keys)
        for topic, payload in wanted.items():
            if self._announced.get(topic) != payload:
                session.send(topic, payload, retain=True)
                self._announced[topic] = payload
        noted = self._topics_of(self._keys - keys) | self.whereabouts.topics()
        known = found | self._announced.keys() | noted
        stale = known - wanted.keys() - {f"{self._last_seen}{key}" for key in keys}
        self._found -= stale
        refusals = {}
        # A sensor goes before its state, which it could not read once that is empty.
        for topic in sorted(stale, key=lambda topic: not topic.endswith("/config")):
            try:
                session.deliver(topic, "", retain=True)
            except RefusedError as error:
                refusals[topic] = error
        left = {key for key in self._keys - keys if self._topics_of({key}) & refusals.keys()}
        self._note(keys | left)
        self.whereabouts.keep_only(wanted.keys() | refusals.keys(), keys | left)
        self._announced = wanted
        self._announced_for = settings, people, found - stale, sightings
        if refusals:
            raise next(iter(refusals.values()))

    def _configs(
        self, settings: ServiceSettings, people: Mapping[str, PersonRecord]
    ) -> dict[str, str]:
        """They are slow to make for a large gallery, and a sighting changes none."""
        made_for, configs = self._made
        if made_for != (settings, people):
            configs = home_assistant.entities(settings, people)
            self._made = (settings, people), configs
        return configs

    def _topics_of(self, keys: set[str]) -> set[str]:
        topics_of = partial(home_assistant.person_topics, self._prefix, self._box)
        return {topic for key in keys for topic in topics_of(key)}

    def _note(self, keys: set[str]) -> None:
        self._keys = keys
        if self._path and keys != self._saved_keys:
            with suppress(OSError):  # they are still known until the box stops
                write_atomically(self._path, "".join(f"{key}\n" for key in sorted(keys)).encode())
                self._saved_keys = keys
