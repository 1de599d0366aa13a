"""The log, and a span for each model call and each tool call. Neither holds a message's text."""

import logging
from collections.abc import Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ToolCallRequest
from opentelemetry import trace

tracer = trace.get_tracer("travel_agent")


class Spans(AgentMiddleware[Any, Any]):
    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        with tracer.start_as_current_span("chat") as span:
            response = handler(request)
            if usage := response.result[0].usage_metadata:
                span.set_attribute("gen_ai.usage.input_tokens", usage["input_tokens"])
                span.set_attribute("gen_ai.usage.output_tokens", usage["output_tokens"])
            return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        name = request.tool.name if request.tool else "unknown"
        with tracer.start_as_current_span(f"execute_tool {name}"):
            return handler(request)


def start_logging(hiding: str) -> None:
    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            line = super().format(record)  # a provider's error may quote the key
            return line.replace(hiding, "[the key]") if len(hiding) >= 10 else line

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter("%(asctime)s %(levelname)s %(message)s"))
    for name in ["travel_agent", "uvicorn", "uvicorn.access"]:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
