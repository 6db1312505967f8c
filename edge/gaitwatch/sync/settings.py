"""The `[sync]` table of a box's settings."""

from pathlib import Path

from pydantic import Field, model_validator

from gaitwatch.sync.bundle import EVERYONE, Name
from gaitwatch.sync.fetching import Location
from gaitwatch.sync.keys import KeyText
from gaitwatch.system.files import runtime_folder
from gaitwatch.system.settings import Secret, Settings, UserPath


class SyncSettings(Settings):
    """Where a box fetches the gallery, with which keys, and for how long a copy is good."""

    url: Location
    site: Name = EVERYONE
    host_key: KeyText
    key: Secret
    ca_file: UserPath | None = None
    interval_s: float = Field(default=300, ge=1)
    warn_after_h: float = Field(default=24, gt=0)
    max_age_h: float = Field(default=168, gt=0)
    max_megabytes: float = Field(default=2000, gt=0)
    ram_only: bool = False

    @model_validator(mode="after")
    def _warns_first(self) -> "SyncSettings":
        if self.warn_after_h > self.max_age_h:
            raise ValueError("warn_after_h cannot be above max_age_h")
        return self

    @property
    def trust(self) -> str:
        """Whom the box follows. What it remembers of another host or site does not count."""
        return f"{self.host_key} {self.site}"

    def folder(self, state: Path, *, create: bool = False) -> Path:
        """Where the box's copy is kept."""
        parent = runtime_folder(state, create=create) if self.ram_only else state
        return parent / "synced"
