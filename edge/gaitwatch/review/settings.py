"""The `[review]` and `[learning]` tables. Both are off by default."""

from pydantic import Field

from gaitwatch.gallery.records import PersonRecord
from gaitwatch.system.settings import Settings


class ReviewSettings(Settings):
    """What is kept for the owner to review, and for how long."""

    hours: float = Field(default=0, ge=0, le=24 * 30)
    max_passes: int = Field(default=200, ge=1, le=1000)
    pictures: bool = False
    wrong_days: int = Field(default=365, ge=1, le=3650)


class LearningSettings(Settings):
    """Who has agreed to be learnt from, whenever a face or a badge confirms a pass."""

    people: list[str] = []
    groups: list[str] = []
    max_passes: int = Field(default=24, ge=1, le=40)  # learnt, of one person

    @property
    def is_on(self) -> bool:
        return bool(self.people or self.groups)

    def covers(self, person: str, record: PersonRecord) -> bool:
        """Whether they have opted in."""
        return person in self.people or any(each in self.groups for each in record.groups)
