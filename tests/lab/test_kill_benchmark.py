import json

import pytest

from support import lab


@pytest.mark.usefixtures("model")
def test_a_few_kills_lose_nothing_and_are_counted():
    report = json.loads(lab("kills", 6, "--seed", 1).stdout)
    assert (report["kills"], report["events_lost"], report["failures"]) == (6, 0, [])
    assert report["galleries_checked"] > 0
    assert report["residents_passes"]["match"] > 0
