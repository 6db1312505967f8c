"""A running Home Assistant, as the lab sees it."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel

from gaitwatch.types import GaitwatchError
from gaitwatch_lab import rig

INSIDE = Path(__file__).with_name("inside.py")
STOP_PATIENCE_S = 30
CONFIGURATION = """
http: {{ server_host: [127.0.0.1], server_port: {port} }}  # MQTT depends on it
automation: !include automations.yaml
"""


class View(BaseModel):
    """What Home Assistant holds."""

    states: dict[str, str]  # by entity
    notifications: list[str]
    complaints: list[str]  # its warnings and errors


class Core:
    """Asks and tells Home Assistant, over the pipes of `inside.py`."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log

    def view(self) -> View:
        """What it holds now."""
        return self._ask(None)

    def call(self, domain: str, service: str, entity: str) -> None:
        """As when someone presses a switch."""
        self._ask([domain, service, {"entity_id": entity}])

    def _ask(self, call: object) -> View:
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(call), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            raise GaitwatchError(f"Home Assistant has ended: {self._log.read_text()[-2000:]}")
        return View.model_validate_json(line)


@contextmanager
def running(python: Path, folder: Path, broker_port: int) -> Iterator[Core]:
    """Home Assistant, with the automations.yaml in `folder`, until the block ends."""
    (folder / "configuration.yaml").write_text(CONFIGURATION.format(port=rig.free_port()))
    log = folder / "stderr.txt"
    command = [str(each) for each in (python, "-I", INSIDE, folder, broker_port)]
    with log.open("w") as errors:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, env={}
        )
    try:
        yield Core(process, log)
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=STOP_PATIENCE_S)  # which ends its stdin
        process.kill()
        process.wait()
