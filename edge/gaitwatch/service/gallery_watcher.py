"""Keeps the index in step with the galleries, on a thread of its own, so that no camera ever waits for it."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from gaitwatch.gallery.erasures import Erasures, Kept
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import Manifest, PersonRecord, digest_of
from gaitwatch.gallery.store import Gallery
from gaitwatch.gallery.trusted_clock import UNTRUSTED_EXPIRY
from gaitwatch.recognition.index import Index, OvertakenError, Snapshot
from gaitwatch.service import memory
from gaitwatch.service.health import Health, describe_bug, log
from gaitwatch.service.syncer import Syncer
from gaitwatch.signatures.method import Method
from gaitwatch.types import GaitwatchError

POLL_S = 0.2
RETRY_S = 30
EXPIRY_EVERY_S = 2
LOST_LOCAL = (
    "the people enrolled at this box are gone from {}; mount or restore it, or else delete {}"
)


class Audience(Protocol):
    """Whoever holds something about enrolled people."""

    def announce(self, people: Mapping[str, PersonRecord]) -> None: ...

    def erase_all_but(self, kept: Kept) -> None: ...


class GalleryWatcher(threading.Thread):
    """Once stopped, it tells no one anything, so it cannot speak for its successor.

    The file `marker` exists while the box's own gallery has people, so that losing them shows.
    """

    def __init__(
        self,
        local: Gallery | None,
        syncer: Syncer | None,
        method: Method,
        health: Health,
        audience: Audience,
        marker: Path | None,
    ) -> None:
        super().__init__(daemon=True)
        self.index = Index(method, available=False)
        self.enrolled_here = 0
        self.loaded = threading.Event()  # with what is on the disk
        self.settled = threading.Event()  # and with what the host has, if it answers
        self.fault: GalleryError | None = None
        self.syncer = syncer
        self._local = local
        self._replica = syncer.replica if syncer else None
        self._galleries = [
            each for each in (local, self._replica and self._replica.gallery) if each
        ]
        self._method, self._health, self._audience, self._marker = method, health, audience, marker
        self._ending, self._lock = threading.Event(), threading.RLock()
        self._built: Index | None = None
        self._present: Mapping[str, PersonRecord] | None = (
            None  # none until the galleries have been read
        )
        self._withheld = 0  # people who have expired by a clock that cannot be trusted
        self._erased_here = Erasures()
        self._erased_by_host = Erasures()
        if self._replica:
            self._replica.on_erasure = self._hear_erasure

    def take_over(self, old: "GalleryWatcher") -> None:
        """Its index serves until this one's is built, if it is of the same people."""
        if self._origin() == old._origin():
            self._built, self.index = old._built, old.index
            self._erased_by_host = replace(old._erased_by_host, everyone=False)
        if self.syncer:
            self.syncer.predecessor = old.syncer

    def _origin(self) -> object:
        return (
            self._method,
            [gallery.folder for gallery in self._galleries],
            self._replica and self._replica.memory.trust,
        )

    def stop(self) -> None:
        with self._lock:
            self._ending.set()
        if self.syncer:
            self.syncer.stop()

    def trusted_now(self) -> float:
        return min(
            (gallery.trusted_clock.now() for gallery in self._galleries), default=time.time()
        )

    def run(self) -> None:
        if not self.index.available:
            self._report("gallery", "waiting for it to be read", is_fault=False)
        if self.syncer:
            self.syncer.start()
            self.syncer.opened.wait()
        stamps, loaded_s, expired_s = None, 0.0, 0.0
        while not self._ending.is_set():
            if time.monotonic() - expired_s > EXPIRY_EVERY_S:
                expired_s = time.monotonic()
                self._expire()
            latest = self._stamps()
            if latest != stamps or (self.fault and time.monotonic() - loaded_s > RETRY_S):
                self._load(latest)
                memory.give_back()
                stamps, loaded_s = latest, time.monotonic()
            self._offer()
            if self._built or self.fault or (self._replica and not self._replica.has_gallery):
                self.loaded.set()
            if self._built or self.fault or "sync" in self._health.problems:
                self.settled.set()
            self._ending.wait(POLL_S)

    def _stamps(self) -> list[object]:
        """What the index depends on. A clock that is put right brings back those whom it expired."""
        stamps: list[object] = [gallery.stamp() for gallery in self._galleries]
        return [*stamps, self._replica and self._replica.has_gallery, self._withheld]

    def _load(self, stamps: list[object]) -> None:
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
        except Exception as error:  # noqa: BLE001  (the cameras carry on, and say gallery_unavailable)
            self.fault = GalleryError(describe_bug(error))
        if self.fault:
            self._swap(None)
            self._report("gallery", self.fault.loggable)
            if self.syncer:
                self.syncer.mend()
        elif self._built:
            self._report("gallery", None)
            if self._galleries:
                log.info("gallery version %s is in use", self._built.version)

    def _rebuild(self) -> None:
        """In three steps, since the last may take minutes on a small box."""
        held = self._read()
        if held is None:
            self._swap(None)
            self._report(
                "gallery", "waiting for the host's gallery, so no one is named yet", is_fault=False
            )
            return
        present = {
            person: record for _, manifest in held for person, record in manifest.people.items()
        }
        if self._built:
            self._swap(self._built.pending(present))
        else:
            self._report(
                "gallery",
                "waiting for its index to be built, so no one is named yet",
                is_fault=False,
            )
        if self._local and self._local.folder.is_dir():
            self._erased_here = self._local.history.erasures()
        self._tell(present)
        snapshot = Snapshot(
            [gallery for gallery, _ in held], self._method, is_wanted=self._is_running
        )
        if self._built and (stopgap := snapshot.stopgap(self._built)):
            self._swap(stopgap)
        self._swap(snapshot.index())

    def _is_running(self) -> bool:
        return not self._ending.is_set()

    def _read(self) -> list[tuple[Gallery, Manifest]] | None:
        """None until the host's gallery has come."""
        if not self._local:
            return []
        if not self._replica:
            manifest = self._local.read()
            self._local.require_begun(manifest.version)
            self._check_own_people(self._local, manifest)
            return [(self._local, manifest)]
        held = [(self._local, self._local.read())] if self._local.folder.exists() else []
        self._check_own_people(self._local, held[0][1] if held else Manifest())
        if not self._replica.has_gallery:
            return None
        synced = self._replica.gallery.read()
        self._replica.gallery.require_begun(synced.version)
        return [*held, (self._replica.gallery, synced)]

    def _check_own_people(self, local: Gallery, manifest: Manifest) -> None:
        self.enrolled_here = len(manifest.people)
        if not self._marker:
            return
        if not manifest.version and self._marker.exists():
            raise GalleryError(LOST_LOCAL.format(local.folder, self._marker))
        with suppress(OSError):  # a read-only state folder
            if manifest.people:
                self._marker.touch(0o600)
            else:
                self._marker.unlink(missing_ok=True)

    def _expire(self) -> None:
        """They stop being named at once, by any clock. Erasing them takes one that can be trusted."""
        if not self._local:
            return
        now_s = self._local.now()
        with self._lock:
            if self._built and (
                expired := _ids(self._built, lambda record: record.has_expired(now_s))
            ):
                self._swap(self._built.without(expired))
                self._tell(self._built.records)
        withheld = 0
        for gallery in self._galleries:
            with suppress(GalleryError):  # on a read-only disk they are still never named
                if self._is_running() and gallery.may_have_lapsed():
                    self._erase_lapsed(gallery)
                    withheld += len(gallery.withheld())
        self._withheld = withheld
        self._report("expiry", UNTRUSTED_EXPIRY if withheld else None)

    def _erase_lapsed(self, gallery: Gallery) -> None:
        if self._replica and gallery is self._replica.gallery:
            self._replica.expire()
        elif gallery.lapsed():
            gallery.tidy()

    def _hear_erasure(self, erasures: Erasures) -> None:
        with self._lock:
            self._erased_by_host |= erasures
            self._swap(self._built)
            if erasures.everyone:
                self._tell(self._own_people())
            elif self._present is None:
                self._tell(None)
            else:
                self._tell(
                    {
                        person: each
                        for person, each in self._present.items()
                        if each.key not in erasures.keys
                    }
                )

    def _own_people(self) -> Mapping[str, PersonRecord]:
        with suppress(GalleryError):
            return self._local.read().people if self._local else {}
        return {}

    def _tell(self, present: Mapping[str, PersonRecord] | None) -> None:
        with self._lock:
            if not self._is_running():
                return
            if present is not None:
                self._present = {
                    person: each for person, each in present.items() if not self._is_banned(each)
                }
                self._audience.announce(self._present)
            self._audience.erase_all_but(
                Kept(self._present or {}, self._erased_here | self._erased_by_host)
            )

    def _report(self, subject: str, problem: str | None, *, is_fault: bool = True) -> None:
        with self._lock:
            if self._is_running():
                self._health.set(subject, problem, is_fault=is_fault)

    def _is_banned(self, record: PersonRecord) -> bool:
        return bool(self._replica and record.key in self._replica.removed)

    def _swap(self, index: Index | None) -> None:
        with self._lock:
            if index and self._galleries and not index.version:  # emptied since it was read
                index = None
            banned = _ids(index, self._is_banned) if index else ()
            self._built = index.without(banned) if index and banned else index
            self._offer()

    def _offer(self) -> None:
        """A removal may have been missed if the host has not been heard from, so then no one is named."""
        usable, problem = True, None
        if replica := self._replica:
            age_h, settings = replica.age_s / 3600, replica.settings
            usable = replica.has_gallery and age_h <= settings.max_age_h
            if not replica.has_gallery:
                failed = (
                    "sync" in self._health.problems
                )  # until then, the first sync is only under way
                problem = (
                    "nothing has been synced from the host, so no one is named" if failed else None
                )
            elif age_h > settings.warn_after_h:
                outcome = (
                    f"after {settings.max_age_h:g} h no one will be named"
                    if usable
                    else "no one is named"
                )
                problem = f"nothing signed by the host in {settings.warn_after_h:g} h; {outcome}"
            self._report("freshness", problem)
        with self._lock:
            built = self._built
            self.index = (
                built
                if built and usable
                else Index(self._method, built.version if built else None, available=False)
            )


def marker_of(gallery: Path, state: Path) -> Path:
    return state / f"gallery-{digest_of(os.fsencode(gallery.absolute()))[:8]}.has-people"


def _ids(index: Index, wanted: Callable[[PersonRecord], bool]) -> set[str]:
    return {person for person, record in index.records.items() if wanted(record)}
