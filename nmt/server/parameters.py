"""Parsing and validation of the parameters of /translate and /translate_file."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any, Literal
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, ValidationError, model_validator
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from nmt.errors import UserError
from nmt.server.connections import limit_request_body
from nmt.server.limits import (
    MAX_ALTERNATIVES,
    MAX_REQUEST_BYTES,
    MAX_REQUEST_CHARACTERS,
    MAX_UPLOAD_BYTES,
    count_request_characters,
)

_MAX_FORM_OVERHEAD_BYTES = 10_000
"""The allowance for an upload's multipart headers and other fields."""


class LanguageParameters(BaseModel):
    source: str = "auto"
    target: str

    @model_validator(mode="before")
    @classmethod
    def drop_unset_values(cls, values: Any) -> Any:
        """Clients send null or an empty string for an optional parameter that they do not set."""
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if name == "q" or value not in (None, "")}


class TextParameters(LanguageParameters):
    """The parameters of /translate. All but `details` are LibreTranslate's."""

    q: str | list[str]
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(default=0, le=MAX_ALTERNATIVES)
    details: bool = False

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


async def parse_text_request(request: Request) -> TextParameters:
    """Parse the parameters from a JSON body, or else from the query string and a form."""
    size_message = f"The request body exceeds {MAX_REQUEST_BYTES:,} bytes. Split it into several requests."
    request = limit_request_body(request, MAX_REQUEST_BYTES, size_message)
    try:
        if "json" in request.headers.get("content-type", ""):
            parameters = TextParameters.model_validate_json(await request.body())
        else:
            parameters = TextParameters.model_validate(await _read_fields(request))
    except UnicodeDecodeError:
        raise UserError("Invalid request: the text is not valid UTF-8.") from None
    except ValidationError as error:
        raise _convert_validation_error(error) from None
    # The last text's terminator is not counted, so that a single text may have the full length.
    if count_request_characters(parameters.texts) - 1 > MAX_REQUEST_CHARACTERS:
        message = f"`q` exceeds {MAX_REQUEST_CHARACTERS:,} characters. Split it into several requests."
        raise HTTPException(HTTPStatus.CONTENT_TOO_LARGE, message)
    return parameters


@asynccontextmanager
async def parse_file_request(request: Request) -> AsyncIterator[tuple[LanguageParameters, UploadFile]]:
    """Yield the parameters and the file of a multipart form."""
    size_message = f"The file exceeds {MAX_UPLOAD_BYTES:,} bytes. Translate it with `nmt translate` instead."
    request = limit_request_body(request, MAX_UPLOAD_BYTES + _MAX_FORM_OVERHEAD_BYTES, size_message)
    async with request.form(max_files=1) as form:
        upload = form.get("file")
        if not isinstance(upload, UploadFile) or not upload.filename:
            raise UserError("Invalid request: `file` must be a named file in a multipart form.")
        if (upload.size or 0) > MAX_UPLOAD_BYTES:
            raise HTTPException(HTTPStatus.CONTENT_TOO_LARGE, size_message)
        try:
            parameters = LanguageParameters.model_validate({**request.query_params, **form})
        except ValidationError as error:
            raise _convert_validation_error(error) from None
        yield parameters, upload


def _convert_validation_error(error: ValidationError) -> UserError:
    first_error = error.errors()[0]
    location = f"`{first_error['loc'][0]}`" if first_error["loc"] else "the body"
    return UserError(f"Invalid request, in {location}: {first_error['msg']}.")


async def _read_fields(request: Request) -> dict[str, Any]:
    """Return the last value of each field of the query string and the form. A repeated `q` is a list."""
    form_values = {**_parse_urlencoded(request.scope["query_string"]), **await _read_form(request)}
    return {name: values if name == "q" and len(values) > 1 else values[-1] for name, values in form_values.items()}


async def _read_form(request: Request) -> Mapping[str, list[Any]]:
    """Return the values of each field of a URL-encoded or multipart form."""
    body = await request.body()
    if "multipart" not in request.headers.get("content-type", ""):
        return _parse_urlencoded(body)
    body.decode()  # Raises on invalid UTF-8, where Starlette would fall back to Latin-1.
    form = await request.form(max_files=0)
    return {name: form.getlist(name) for name in form}


def _parse_urlencoded(content: bytes) -> Mapping[str, list[Any]]:
    # Starlette's parser would decode unescaped non-ASCII characters, which `curl -d` sends, as Latin-1.
    return parse_qs(content.decode(), keep_blank_values=True, errors="strict")
