"""Turns a typed function into a route: its arguments are validated, and its result is sent as JSON."""

import inspect
import io
from collections.abc import Callable
from typing import Any

from PIL import Image as Pillow
from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from roomfix.core.arrays import Image
from roomfix.core.errors import ConflictError, RoomfixError


def get(path: str, function: Callable[..., Any]) -> Route:
    """Its arguments come from the query."""
    return _route("GET", path, function)


def post(path: str, function: Callable[..., Any]) -> Route:
    """Its arguments come as a JSON object."""
    return _route("POST", path, function)


def picture(image: Image) -> Response:
    file = io.BytesIO()
    Pillow.fromarray(image).save(file, "jpeg", quality=85)
    return Response(file.getvalue(), media_type="image/jpeg")


def _route(method: str, path: str, function: Callable[..., Any]) -> Route:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    fields: dict[str, Any] = {parameter.name: (parameter.annotation, ...) for parameter in parameters}
    arguments = create_model("Arguments", __config__=ConfigDict(allow_inf_nan=False), **fields)

    def answer(given: bytes) -> Response:
        try:
            validated = arguments.model_validate_json(given)
        except ValidationError as error:
            first = error.errors()[0]
            return PlainTextResponse(f"{'.'.join(map(str, first['loc'])) or 'request'}: {first['msg']}", 400)
        try:
            result = function(**dict(validated))
        except (RoomfixError, OSError) as error:
            return PlainTextResponse(str(error), 409 if isinstance(error, ConflictError) else 422)
        if isinstance(result, Response):
            return result
        content = to_json(result, inf_nan_mode="null", fallback=lambda array: array.tolist())
        return Response(content, media_type="application/json")

    async def endpoint(request: Request) -> Response:
        given = await request.body() if method == "POST" else to_json(dict(request.query_params))
        return await run_in_threadpool(answer, given)

    return Route(f"/api/{path}", endpoint, methods=[method])
