"""The steps of `gaitwatch setup`, whether their answers come from questions or from options."""

from dataclasses import dataclass

from gaitwatch.capture import address
from gaitwatch.cli.common import say
from gaitwatch.diagnostics import trials
from gaitwatch.diagnostics.draft import Draft
from gaitwatch.service.onsite import daemon_status
from gaitwatch.system.text import printable
from gaitwatch.types import GaitwatchError

PLAINTEXT_RISK = "without TLS, others on the network could read the login, and who walks past"


@dataclass
class Steps:
    """Each tests an answer and puts it in the draft, or raises and changes nothing."""

    draft: Draft
    testing: bool

    def camera(self, name: str, readings: list[trials.CameraChoice]) -> None:
        choice = readings[0]
        if self.testing:
            say(printable(f"Trying {address.public(choice.source)}"))
            if self._is_watched(choice.source):
                say("The camera works: gaitwatch is watching it.")
            else:
                choice, frames = trials.try_camera(readings)
                say(f"The camera works: {frames}.")
        self.draft.set_camera(name, choice)

    def broker(self, choice: trials.BrokerChoice) -> None:
        if trials.crosses_the_network_in_plain(choice.address) and not choice.allow_plaintext:
            raise GaitwatchError(f"{PLAINTEXT_RISK}; write mqtts://HOST, or give --allow-plaintext")
        if self.testing:
            trials.try_broker(choice, self.draft.settings().mqtt)
            say("The broker takes this box's login and messages.")
        self.draft.set_broker(choice)

    def _is_watched(self, source: str) -> bool:
        """An attached camera cannot be opened twice, so the daemon's word is taken."""
        settings = self.draft.settings()
        names = [name for name, camera in settings.cameras.items() if camera.source == source]
        if not names or address.kind_of(source) == "rtsp":
            return False
        status = daemon_status(settings)
        cameras = status.cameras if status else {}
        return any(name in cameras and cameras[name].state == "ok" for name in names)
