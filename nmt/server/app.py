"""HTTP endpoints: LibreTranslate's API, and the interactive translation page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from nmt.errors import UserError
from nmt.formats.registry import TRANSLATABLE_SUFFIXES
from nmt.server.connections import InterruptionMiddleware, cancel_on_disconnect
from nmt.server.downloads import DownloadStore
from nmt.server.languages import ServedLanguages
from nmt.server.limits import DOWNLOAD_EXPIRY_SECONDS, MAX_UPLOAD_BYTES, OverloadError
from nmt.server.messages import TextJob, TranslationError
from nmt.server.parameters import TextParameters, parse_file_request, parse_text_request
from nmt.server.uploads import translate_upload
from nmt.server.worker_pool import WorkerPool
from nmt.text.language_codes import format_language_pair
from nmt.web import render_template

# An uploaded HTML file must not run its scripts in the server's origin, nor stay in a shared cache.
_DOWNLOAD_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "sandbox",
    "X-Content-Type-Options": "nosniff",
}


def create_app(worker_pool: WorkerPool) -> FastAPI:
    """Create the ASGI application, which passes translation requests to `worker_pool`."""
    app = FastAPI(openapi_url=None, lifespan=_open_download_store)
    languages = ServedLanguages(worker_pool.language_pairs)
    app.include_router(_create_information_router(languages))
    app.include_router(_create_translation_router(languages, worker_pool))
    app.add_middleware(InterruptionMiddleware)
    for error_class in (HTTPException, UserError, OverloadError, TranslationError):
        app.add_exception_handler(error_class, _build_error_response)
    return app


@asynccontextmanager
async def _open_download_store(_app: FastAPI) -> AsyncIterator[dict[str, DownloadStore]]:
    with TemporaryDirectory(prefix="nmt-serve-", ignore_cleanup_errors=True) as directory:
        yield {"download_store": DownloadStore(Path(directory))}


def _create_information_router(languages: ServedLanguages) -> APIRouter:
    router = APIRouter()
    index_page = render_template(
        "translate.html",
        pair_labels={codes: format_language_pair(pair) for pair, codes in languages.public_codes.items()},
        suffixes=TRANSLATABLE_SUFFIXES,
        max_upload_bytes=MAX_UPLOAD_BYTES,
        download_expiry_seconds=DOWNLOAD_EXPIRY_SECONDS,
    )

    @router.get("/")
    async def get_index_page() -> HTMLResponse:
        return HTMLResponse(index_page)

    @router.api_route("/health", methods=["GET", "HEAD"])
    async def get_health() -> JSONResponse:
        return JSONResponse({"status": "ok"})

    @router.api_route("/languages", methods=["GET", "POST"])
    async def list_languages() -> JSONResponse:
        return JSONResponse(languages.describe())

    return router


def _create_translation_router(languages: ServedLanguages, worker_pool: WorkerPool) -> APIRouter:
    router = APIRouter()

    @router.post("/translate")
    async def translate_texts(request: Request) -> JSONResponse:
        parameters = await parse_text_request(request)
        try:
            pair = languages.select_pair(parameters.source, parameters.target)
        except UserError as error:
            if _is_weblate_settings_check(request, parameters):
                return JSONResponse({"translatedText": [""], "error": str(error)})
            raise
        is_html, alternative_count = parameters.format == "html", max(0, parameters.alternatives)
        job = TextJob(pair, parameters.texts, is_html, alternative_count, parameters.details)
        body: dict[str, Any] = await cancel_on_disconnect(request, worker_pool.run_job(job))
        if parameters.source == "auto":
            source_code, _ = languages.public_codes[pair]
            body["detectedLanguage"] = [{"language": source_code, "confidence": 0}] * len(job.texts)
        if isinstance(parameters.q, str):
            body = {key: values[0] for key, values in body.items()}
        return JSONResponse(body)

    @router.post("/translate_file")
    async def translate_file(request: Request) -> JSONResponse:
        async with parse_file_request(request) as (parameters, upload):
            pair = languages.select_pair(parameters.source, parameters.target)
            _, target_code = languages.public_codes[pair]
            translation = translate_upload(upload, pair, target_code, worker_pool, request.state.download_store)
            token = await cancel_on_disconnect(request, translation)
        return JSONResponse({"translatedFileUrl": str(request.url_for("download_file", token=token))})

    @router.get("/download_file/{token}")
    async def download_file(request: Request, token: str) -> FileResponse:
        download = request.state.download_store.find_download(token)
        if download is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "The file does not exist or has expired. Upload it again.")
        return FileResponse(download.path, headers=_DOWNLOAD_HEADERS, filename=download.file_name)

    return router


def _is_weblate_settings_check(request: Request, parameters: TextParameters) -> bool:
    """Weblate saves a service's settings only if this request has status 200, whichever languages the service lists."""
    is_weblate = request.headers.get("user-agent", "").startswith("Weblate/")
    return is_weblate and (parameters.texts, parameters.source, parameters.target) == (["test"], "en", "de")


async def _build_error_response(_request: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        case UserError():
            return JSONResponse({"error": str(error)}, HTTPStatus.BAD_REQUEST)
        case OverloadError():
            body = {"error": "The server is overloaded. Retry the request later."}
            return JSONResponse(body, HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "1"})
        case _:
            return JSONResponse({"error": "Translation failed."}, HTTPStatus.INTERNAL_SERVER_ERROR)
