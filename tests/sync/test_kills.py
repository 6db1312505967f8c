import random
from collections import Counter
from functools import partial

from gaitwatch.gallery.store import Gallery
from kills import run_until
from sites import Site, held, noise


def test_a_hundred_kills_each_leave_the_old_gallery_or_the_new(tmp_path):
    site, chance, outcomes, lengths = Site(tmp_path), random.Random(4), Counter(), {}
    site.add_box("porch")
    site.add_box("witness")
    site.enrol("a", "b", "c")
    site.boot("porch").sync()

    def published():
        (witness := site.boot("witness")).sync()
        return held(witness.gallery)

    def survives(step, action, look):
        old, length = look(), lengths.get(step, 0)
        # Few calls come after the swap, so half the kills are aimed there.
        last_call = chance.randint(chance.choice([1, length - 6]), length + 2) if length else None
        if (calls := run_until(action, last_call)) != last_call:
            lengths[step] = calls
            return
        found = look()
        action()
        new = look()
        assert old != new
        assert found in (old, new)
        outcomes[step, found == new] += 1

    number = 0
    while outcomes.total() < 100:
        number += 2
        if number % 8 == 0:  # each removal makes the steps a little longer
            lengths.clear()
        survives(
            "enrol",
            partial(site.gallery.add, f"p{number}", noise(number) + noise(number + 1)),
            partial(held, site.gallery),
        )
        site.gallery.remove(next(iter(held(site.gallery))))
        survives("publish", site.publish, published)
        survives(
            "sync",
            lambda: site.boot("porch").sync(),
            lambda: held(Gallery(tmp_path / "porch" / "synced")),
        )
    assert len(outcomes) == 6, outcomes
    assert not list(tmp_path.rglob("*.partial"))
