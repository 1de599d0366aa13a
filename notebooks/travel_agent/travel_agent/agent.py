"""The agent: a model, its tools, and the middleware that keeps the loop safe."""

import re
from collections.abc import Callable, Sequence
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents import middleware as mw
from langchain.chat_models import BaseChatModel
from langchain.messages import AIMessage
from langchain.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer
from openai import APIStatusError

from travel_agent.approval import StaffApproval, asking_about
from travel_agent.context import Context, with_plain_form
from travel_agent.database import Stopped
from travel_agent.history import State, shorten_history
from travel_agent.telemetry import Spans
from travel_agent.tools import NEEDS_APPROVAL, NEEDS_STAFF, TOOLS

SYSTEM = "You are a travel assistant. Answer in one or two sentences."
MAX_MODEL_CALLS = 8  # in one run
BROKEN_REPLY = "The model's reply was cut off or broken, so it was dropped. Please ask again."

Agent = CompiledStateGraph[Any, Context, Any, Any]


@mw.wrap_model_call
def drop_broken_reply(request: mw.ModelRequest[Any], handler: Callable[..., Any]) -> Any:
    """Without this, LangChain completes the arguments of a cut-off call, and runs it."""
    response = handler(request)
    reply = response.result[0]
    ending = reply.response_metadata.get("finish_reason") or "error"  # it may come twice, joined
    is_cut_off = re.search("length|filter|error", ending, re.IGNORECASE)
    if is_cut_off or reply.invalid_tool_calls or not (reply.text or reply.tool_calls):
        return AIMessage(BROKEN_REPLY)
    seen = {None, ""}
    for call in reply.tool_calls:  # two calls with one id would share one idempotency key
        call["id"] = uuid4().hex[:9] if call["id"] in seen else call["id"]
        seen.add(call["id"])
    return response


def is_worth_another_try(error: Exception) -> bool:
    """The client retries by status. It does not retry a stream that broke, or a garbled call."""
    if isinstance(error, APIStatusError):
        return error.code == "tool_use_failed"
    return not isinstance(error, Stopped)


def make_agent(
    model: BaseChatModel,
    checkpointer: Checkpointer,
    store: BaseStore | None = None,
    *,
    system: str = SYSTEM,
    tools: Sequence[BaseTool] = TOOLS,
) -> Agent:
    middleware: list[Any] = [  # each one wraps those below it
        mw.ModelCallLimitMiddleware(run_limit=MAX_MODEL_CALLS),
        StaffApproval(asking_about(NEEDS_STAFF)),
        mw.HumanInTheLoopMiddleware(asking_about(NEEDS_APPROVAL)),
        drop_broken_reply,
        shorten_history,
        mw.ModelRetryMiddleware(max_retries=1, retry_on=is_worth_another_try, on_failure="error"),
        Spans(),
    ]
    agent = create_agent(
        model,
        [with_plain_form(tool) for tool in tools],
        system_prompt=system,
        middleware=middleware,
        state_schema=State,
        context_schema=Context,
        checkpointer=checkpointer,
        store=store,
    )
    return agent.with_config(recursion_limit=10 * MAX_MODEL_CALLS)  # a round takes six steps
