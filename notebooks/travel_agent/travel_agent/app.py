"""Put the parts together as one web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from travel_agent.database import Stopped, open_database
from travel_agent.model import make_model
from travel_agent.routes import router
from travel_agent.runs import Runner
from travel_agent.settings import Settings
from travel_agent.telemetry import start_logging


def serve() -> FastAPI:
    settings = Settings()
    start_logging(hiding=settings.model_key.get_secret_value())
    return make_app(settings)


def make_app(given: Settings | None = None, model: Any = None) -> FastAPI:
    settings = given or Settings()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # Each open stream waits in one of FastAPI's 40 background threads, so add enough for all.
        current_default_thread_limiter().total_tokens += settings.max_runs
        with open_database(settings.database) as database:
            app.state.runner = Runner(model or make_model(settings), database, settings)
            with closing(app.state.runner):
                yield

    app = FastAPI(
        title="Travel agent",
        lifespan=lifespan,
        max_body_size=64 * 1024,  # a larger request is refused before it is read
        docs_url=None,  # these two pages would load scripts from other sites
        redoc_url=None,
        # Spans go to OTEL_EXPORTER_OTLP_ENDPOINT if that is set, and otherwise nowhere.
        telemetry={"auto_configure": True, "metrics": False, "logs": False},
    )

    @app.exception_handler(RequestValidationError)
    def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        """One sentence, like every other refusal. FastAPI would send the whole input back."""
        fault = error.errors()[0]
        return JSONResponse({"detail": f"{fault['loc'][-1]}: {fault['msg']}"}, 422)

    @app.exception_handler(Stopped)
    def too_late(request: Request, error: Stopped) -> JSONResponse:
        return JSONResponse({"detail": "This thread was stopped meanwhile."}, 409)

    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
