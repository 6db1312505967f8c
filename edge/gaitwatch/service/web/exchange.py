"""What the routes share: reading a request, and the forms of a reply."""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from bottle import request
from pydantic import BaseModel, ConfigDict, ValidationError

from gaitwatch.service.web.access import Audience
from gaitwatch.types import GaitwatchError

Reply = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)


class Route(NamedTuple):
    """One thing that can be asked. Unless it says otherwise, it needs the token."""

    method: str
    path: str
    answer: Callable[..., object]
    audience: Audience = Audience.OWNER


class Asked(BaseModel):
    """The base of what a request may say."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def body_as(model: type[Model]) -> Model:
    """The request's JSON, checked."""
    try:
        return model.model_validate_json(request.body.read())
    except ValidationError as error:
        raise _worded(error) from None


def query_as(model: type[Model]) -> Model:
    """The request's query, checked. An empty value counts as none."""
    try:
        return model.model_validate(
            {key: text for key, text in request.query.decode().items() if text}
        )
    except ValidationError as error:
        raise _worded(error) from None
    except UnicodeError:
        raise GaitwatchError("the query is not UTF-8") from None


def data_address(kind: str, content: bytes) -> str:
    """An image inside a reply, since an <img> cannot send a bearer token."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _worded(error: ValidationError) -> GaitwatchError:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    cause = fault["msg"].removeprefix("Value error, ")
    return GaitwatchError(f"{place}: {cause}" if place else cause)
