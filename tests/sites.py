"""A host and its boxes in one process, which really publish and sync through a folder."""

import os

import numpy as np

from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.sync import keys, publishing
from gaitwatch.sync.host import Host, Outlet
from gaitwatch.sync.replica import Replica
from gaitwatch.sync.settings import SyncSettings
from gaitwatch.types import SILHOUETTE_SHAPE, Body


def noise(seed):
    """A pass of about 11 kB, a fifth of a real one, that is nobody's."""
    silhouette = np.random.default_rng(seed).integers(0, 256, SILHOUETTE_SHAPE, np.uint8)
    return [NewPass([Body(0, silhouette, (0, 0), 1, None, "given")], "test", (640, 360))]


def held(gallery):
    """Who has which passes, with every file checked."""
    with gallery.reading() as manifest:
        gallery.verify(manifest)
        return {
            person: [each.sha256 for each in record.passes]
            for person, record in manifest.people.items()
        }


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "published"
        self.gallery = Gallery(folder / "host")
        self.gallery.tidy()
        self.host = Host(self.gallery)
        with self.host.changing() as record:
            record.outlet = Outlet(folder=self.out, gallery=self.gallery.folder)

    def enrol(self, *people):
        for person in people:
            self.gallery.add(person, noise(int.from_bytes(os.urandom(4), "big")))
        self.publish()

    def change(self, person, **details):
        with self.gallery.changing() as manifest:
            manifest.people[person] = manifest.people[person].model_copy(update=details)
        self.publish()

    def remove(self, person):
        self.gallery.remove(person)
        self.publish()

    def publish(self):
        with self.host.changing() as record:
            return publishing.publish(self.host, record, self.out)

    def add_box(self, name, site="all", **settings):
        key = keys.new_key()
        (self.folder / f"{name}.key").write_text(key)
        with self.host.changing() as record:
            record.add_box(name, site, key)
        self.publish()
        return self.boot(name, site=site, **settings)

    def boot(self, name, **settings):
        state = self.folder / name
        state.mkdir(exist_ok=True)
        usual = {
            "url": str(self.out),
            "host_key": self.host.read().root,
            "key": {"file": self.folder / f"{name}.key"},
        }
        replica = Replica(SyncSettings(**usual | settings), state, state / "gallery")
        replica.local.tidy()
        replica.open()
        return replica
