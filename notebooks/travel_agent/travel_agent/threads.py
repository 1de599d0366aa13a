"""A thread as its owner sees it, and the two changes that need no run: a message, and a stop."""

from functools import lru_cache
from typing import Any
from uuid import uuid4

from langchain.messages import HumanMessage
from langgraph.graph import END, START
from markdown_it import MarkdownIt

from travel_agent.agent import Agent
from travel_agent.approval import CANCELLED, pause_of
from travel_agent.history import ending_for

Json = dict[str, Any]
ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}
CUT_OFF = "This step was stopped. If it had begun, it may have taken effect."
# A model's HTML stays text. A picture's address could carry a secret away, so none is shown.
as_html = lru_cache(4096)(MarkdownIt("js-default", {"html": False}).disable("image").render)


def config_of(thread_id: str) -> Any:
    return {"configurable": {"thread_id": thread_id}}


def shown(message: Any) -> Json:
    """If a tool's artifact is text, the user sees that, and only the model sees the result."""
    artifact = getattr(message, "artifact", None)
    text = artifact if isinstance(artifact, str) else str(message.text)
    name = {"name": message.name} if message.type == "tool" else {}
    return {"role": ROLES.get(message.type), "text": text, **name}


def read(agent: Agent, thread_id: str) -> Json:
    state = agent.get_state(config_of(thread_id))
    everything, pause = map(shown, state.values.get("messages", [])), pause_of(state)
    messages = [each for each in everything if each["role"] and (each["text"] or "name" in each)]
    # Not `state.next`, which is also empty after a crash between a step and its checkpoint.
    status = "paused" if pause else "unfinished" if state.tasks else "idle"
    return {"status": status, "messages": messages, "pause": pause}


def add_message(agent: Agent, thread_id: str, text: str) -> None:
    """Save it before the run starts, so that a message which was accepted is never lost."""
    earlier = agent.get_state(config := config_of(thread_id)).values.get("messages", [])
    messages = [*ending_for(earlier, CUT_OFF), HumanMessage(text)]
    agent.update_state(config, {"messages": with_ids(messages)}, START)


def abandon(agent: Agent, thread_id: str) -> None:
    """Drop the steps that wait. What has finished stays."""
    state = agent.get_state(config := config_of(thread_id))
    if state.tasks:
        pause = pause_of(state)
        agent.update_state(config, None, END)
        result = CANCELLED if pause and pause["actions"] else CUT_OFF
        ending = ending_for(agent.get_state(config).values.get("messages", []), result)
        agent.update_state(
            config, {"messages": with_ids(ending)}, "ModelCallLimitMiddleware.after_model"
        )


def with_ids(messages: list[Any]) -> list[Any]:
    return [message.model_copy(update={"id": str(uuid4())}) for message in messages]
