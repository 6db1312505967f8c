"""How other recognisers send their results, and the settings that say which to hear."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    Field,
    ValidationError,
    model_validator,
)

from gaitwatch.system.settings import Settings

MAX_BYTES = 4096


def _is_filter(topic: str) -> str:
    *levels, last = topic.split("/")
    wild = [level for level in (*levels, last) if set(level) & set("+#")]
    is_misplaced = "#" in levels or any(len(level) > 1 for level in wild)
    if not topic or not topic.isprintable() or is_misplaced:
        raise ValueError(
            "it is not an MQTT topic; + stands for one whole level, and # for all the last"
        )
    return topic


class FusionSettings(Settings):
    """A `[fusion.NAME]` table: one source of external evidence."""

    topic: Annotated[str, Field(max_length=256), AfterValidator(_is_filter)]
    format: Literal["plain", "frigate"] = "plain"
    kind: Literal["face", "badge"] = "face"
    cameras: dict[str, str] = {}  # from its names to this box's, where they differ

    @model_validator(mode="after")
    def _sees_faces(self) -> "FusionSettings":
        if self.format == "frigate" and self.kind != "face":
            raise ValueError("Frigate reports faces, not badges")
        return self


class PlainReport(BaseModel):
    """A result from another recogniser. `time` is ISO 8601 with a zone, or seconds since 1970."""

    person: str = Field(max_length=100, coerce_numbers_to_str=True)
    camera: str
    time: AwareDatetime
    score: float = Field(default=0.9, ge=0, le=1)


class FrigateReport(BaseModel):
    """The name so far for one of Frigate's tracked objects. No name withdraws the last."""

    type: Literal["face"]
    id: str | None = None
    person: str | None = Field(default=None, alias="name", max_length=100)
    camera: str
    time: AwareDatetime = Field(alias="timestamp")
    score: float | None = Field(default=None, ge=0, le=1)


def parse(settings: FusionSettings, payload: bytes) -> PlainReport | FrigateReport | None:
    """The report in a message, if it is one."""
    if len(payload) > MAX_BYTES:
        return None
    model = PlainReport if settings.format == "plain" else FrigateReport
    try:
        return model.model_validate_json(payload)
    except (ValidationError, OverflowError):  # Frigate has other kinds of update on the same topic
        return None
