"""A first index that other processes help with."""

import shutil

import numpy as np
import psutil
import pytest

from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition import assistants
from gaitwatch.recognition.index import Index
from gaitwatch.recognition.stored import Stored, cache_name
from support import STRIPS, drawn_pass, wait_for


@pytest.fixture
def passes(tmp_path, monkeypatch):
    monkeypatch.setattr(assistants, "_cores", lambda: 2)
    gallery = Gallery(tmp_path / "gallery")
    gallery.add("Ana", [drawn_pass(1, take) for take in (0, 1)])
    return [Stored(gallery, "Ana", each) for each in gallery.read().people["Ana"].passes]


def children():
    found = psutil.Process().children()
    return [each for each in found if assistants.__name__ in each.cmdline()]


def test_an_assistant_caches_what_the_parent_would(passes, monkeypatch):
    monkeypatch.setattr(assistants, "PASSES_A_PROCESS", 1)
    monkeypatch.setattr(assistants, "NICENESS", 0)  # or a busy machine would starve it
    gallery = passes[0].gallery
    with assistants.assisted(passes, STRIPS):
        wait_for(lambda: gallery.from_cache(cache_name(passes[0], STRIPS)), "the assistant")
    helped = Index.load([gallery], STRIPS).fitted
    shutil.rmtree(gallery.folder / "cache")
    np.testing.assert_equal(Index.load([gallery], STRIPS).fitted, helped)
    assert not children()


def test_a_small_gallery_gets_no_assistant(passes, monkeypatch):
    monkeypatch.setattr(assistants, "_started", pytest.fail)
    Index.load([passes[0].gallery], STRIPS)


def test_a_cached_gallery_gets_no_assistant(passes, monkeypatch):
    Index.load([passes[0].gallery], STRIPS)
    monkeypatch.setattr(assistants, "PASSES_A_PROCESS", 1)
    monkeypatch.setattr(assistants, "_started", pytest.fail)
    Index.load([passes[0].gallery], STRIPS)
