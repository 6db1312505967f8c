"""Keeps the index in step with the galleries."""

import threading
import time
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import Protocol

from gaitwatch.gallery.consent import barred
from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import PersonRecord, Terms
from gaitwatch.gallery.trusted_clock import UNTRUSTED_EXPIRY
from gaitwatch.recognition.index import Index, OvertakenError, Snapshot
from gaitwatch.service import memory
from gaitwatch.service.galleries import Galleries
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.syncer import Syncer
from gaitwatch.signatures.method import Method
from gaitwatch.sync.replica import Replica
from gaitwatch.types import GaitwatchError

POLL_S = 0.2
RETRY_S = 30
EXPIRY_EVERY_S = 2


class Audience(Protocol):
    """Whoever holds something about enrolled people."""

    def announce(self, people: Mapping[str, PersonRecord]) -> None: ...

    def erase_all_but(self, kept: Kept) -> None: ...


class GalleryWatcher(threading.Thread):
    """Rebuilds the index on a thread of its own, so that no camera ever waits for it.

    Once stopped, it tells no one anything, so it cannot speak for its successor.
    """

    def __init__(
        self,
        galleries: Galleries,
        syncer: Syncer | None,
        method: Method,
        health: Health,
        *audiences: Audience,
    ) -> None:
        super().__init__(daemon=True)
        self.index = Index(method, available=False)
        self.loaded = threading.Event()  # with what is on the disk
        self.settled = threading.Event()  # and with what the host has, if it answers
        self.fault: GalleryError | None = None
        self.galleries = galleries
        self.syncer = syncer
        self._method = method
        self._health = health
        self._audiences = audiences
        self._ending = threading.Event()
        self._lock = threading.RLock()
        self._built: Index | None = None
        self._present: Mapping[str, PersonRecord] | None = None  # until the galleries are read
        self._barred: Container[str] = ()  # they are not named, and nothing of theirs is erased
        self._terms: Terms | None = None
        self._withheld = 0  # people who have expired by a clock that cannot be trusted
        self._erased_here = Erasures()
        self._erased_by_host = Erasures()
        if galleries.replica:
            galleries.replica.listen(self._hear_erasure)

    def take_over(self, old: "GalleryWatcher") -> None:
        """Succeed a stopped watcher. Its index serves meanwhile, if it is of the same people."""
        if (self._method, self.galleries.origin()) == (old._method, old.galleries.origin()):
            self._built = old._built
            self.index = old.index
            self._erased_by_host = replace(old._erased_by_host, everyone=False)
        if self.syncer:
            self.syncer.succeed(old.syncer)

    def stop(self) -> None:
        """Fall silent, and stop the syncer."""
        with self._lock:
            self._ending.set()
        if self.syncer:
            self.syncer.stop()

    def run(self) -> None:
        if not self.index.available:
            self._report("gallery", "waiting for it to be read", is_fault=False)
        if self.syncer:
            self.syncer.start()
            self.syncer.opened.wait()
        stamps = None
        loaded_s = expired_s = 0.0
        while not self._ending.is_set():
            if time.monotonic() - expired_s > EXPIRY_EVERY_S:
                expired_s = time.monotonic()
                self._expire()
            latest = self._stamps()
            if latest != stamps or (self.fault and time.monotonic() - loaded_s > RETRY_S):
                self._load(latest)
                memory.give_back()
                stamps = latest
                loaded_s = time.monotonic()
            self._offer()
            if self._built or self.fault or self.galleries.awaits_host:
                self.loaded.set()
            if self._built or self.fault or "sync" in self._health.problems:
                self.settled.set()
            self._ending.wait(POLL_S)

    def _stamps(self) -> object:
        """What the index depends on. A clock that is put right brings back whom it expired."""
        return self.galleries.stamp(), self._withheld

    def _load(self, stamps: object) -> None:
        try:
            self._rebuild()
            self.fault = None
        except OvertakenError:
            return
        except GalleryError as error:
            if stamps != self._stamps():  # a file was erased while it was being read
                return
            self.fault = error
        except GaitwatchError as error:
            self.fault = GalleryError(str(error))
        except Exception as error:  # noqa: BLE001  (the cameras say gallery_unavailable)
            self.fault = GalleryError(describe_bug(error))
        if self.fault:
            self._swap(None)
            self._report("gallery", self.fault.loggable)
            if self.syncer:
                self.syncer.mend()
        elif self._built:
            self._report("gallery", None)
            if self.galleries.all:
                log.info("gallery version %s is in use", self._built.version)

    def _rebuild(self) -> None:
        """In three steps, since the last may take minutes on a small box."""
        held = self.galleries.read()
        if held is None:
            self._swap(None)
            self._report_wait("the host's gallery")
            return
        present = {
            person: record for _, manifest in held for person, record in manifest.people.items()
        }
        manifests = [manifest for _, manifest in held]
        self._barred = barred(manifests)
        self._terms = manifests[-1].terms if manifests else None
        if self._built:
            self._swap(self._built.pending(self._named(present)))
        else:
            self._report_wait("its index to be built")
        local = self.galleries.local
        if local and local.folder.is_dir():
            self._erased_here = local.history.erasures()
        self._tell(present)
        snapshot = Snapshot(
            [gallery for gallery, _ in held], self._method, is_wanted=self._is_running
        )
        stopgap = snapshot.stopgap(self._built) if self._built else None
        if stopgap:
            self._swap(stopgap)
        self._swap(snapshot.index())

    def _named(self, people: Mapping[str, PersonRecord]) -> dict[str, PersonRecord]:
        return {person: each for person, each in people.items() if person not in self._barred}

    def _is_running(self) -> bool:
        return not self._ending.is_set()

    def _expire(self) -> None:
        """People stop being named at once, by any clock. Erasing them takes a trusted one."""
        if not self.galleries.local:
            return
        now_s = self.galleries.local.now()
        with self._lock:
            if self._built:
                expired = _ids(self._built, lambda record: record.has_expired(now_s))
                if expired:
                    self._swap(self._built.without(expired))
                    present = self._present or self._built.records
                    self._tell(_without(present, lambda record: record.has_expired(now_s)))
        self._withheld = self.galleries.erase_lapsed(self._is_running)
        self._report("expiry", UNTRUSTED_EXPIRY if self._withheld else None)

    def _hear_erasure(self, erasures: Erasures) -> None:
        with self._lock:
            self._erased_by_host |= erasures
            self._swap(self._built)
            if erasures.everyone:
                self._tell(self.galleries.own_people())
            elif self._present is None:
                self._tell(None)
            else:
                self._tell(_without(self._present, lambda record: record.key in erasures.keys))

    def _tell(self, present: Mapping[str, PersonRecord] | None) -> None:
        with self._lock:
            if not self._is_running():
                return
            if present is not None:
                self._present = _without(present, self.galleries.is_banned)
                for audience in self._audiences:
                    audience.announce(self._named(self._present))
            erased = self._erased_here | self._erased_by_host
            for audience in self._audiences:
                audience.erase_all_but(Kept(self._present or {}, erased, terms=self._terms))

    def _report_wait(self, awaited: str) -> None:
        self._report("gallery", f"waiting for {awaited}, so no one is named yet", is_fault=False)

    def _report(self, subject: str, problem: str | None, *, is_fault: bool = True) -> None:
        with self._lock:
            if self._is_running():
                self._health.set(subject, problem, is_fault=is_fault)

    def _swap(self, index: Index | None) -> None:
        with self._lock:
            if index and self.galleries.all and not index.version:  # emptied since it was read
                index = None
            if index:
                banned = _ids(index, self.galleries.is_banned)
                if banned:
                    index = index.without(banned)
            self._built = index
            self._offer()

    def _offer(self) -> None:
        """Give the cameras the index, unless the host is so long silent that a removal may wait."""
        usable = True
        if replica := self.galleries.replica:
            usable, problem = _freshness(replica, self._health)
            self._report("freshness", problem)
        with self._lock:
            if self._built and usable:
                self.index = self._built
            else:
                version = self._built.version if self._built else None
                self.index = Index(self._method, version, available=False)


def _freshness(replica: Replica, health: Health) -> tuple[bool, str | None]:
    """Whether the copy of the host's gallery may name people, and what to say of its age."""
    age_h = replica.age_s / 3600
    settings = replica.settings
    if not replica.has_gallery:
        if "sync" in health.problems:
            return False, "nothing has been synced from the host, so no one is named"
        return False, None  # the first sync is under way
    usable = age_h <= settings.max_age_h
    if age_h <= settings.warn_after_h:
        return usable, None
    silence = f"nothing signed by the host in {settings.warn_after_h:g} h"
    if usable:
        return True, f"{silence}; after {settings.max_age_h:g} h no one will be named"
    return False, f"{silence}; no one is named"


def _without(
    people: Mapping[str, PersonRecord], is_gone: Callable[[PersonRecord], bool]
) -> dict[str, PersonRecord]:
    return {person: record for person, record in people.items() if not is_gone(record)}


def _ids(index: Index, wanted: Callable[[PersonRecord], bool]) -> set[str]:
    return {person for person, record in index.records.items() if wanted(record)}
