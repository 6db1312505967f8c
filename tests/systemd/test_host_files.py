import os

import pytest

from support import gaitwatch

SERVICE_USER = 4321


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
def test_what_root_publishes_stays_the_services_to_sign_again(tmp_path):
    for name in ("gallery", "published"):
        (tmp_path / name).mkdir()
        os.chown(tmp_path / name, SERVICE_USER, SERVICE_USER)
    gaitwatch(
        "gallery", "publish", "--gallery", tmp_path / "gallery", "--out", tmp_path / "published"
    )
    assert {path.stat().st_uid for path in tmp_path.glob("*/**/*")} == {SERVICE_USER}
