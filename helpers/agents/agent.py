"""The model-and-tools graph of lesson 06, with the safeguards of lessons 04 and 07."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer, Send

from helpers.agents.approval import review_calls
from helpers.agents.limits import Limits
from helpers.agents.safety.guarded_agent import GuardedAgent
from helpers.agents.safety.history import AgentState, unanswered_calls
from helpers.agents.safety.model_step import ModelStep
from helpers.agents.safety.tool_runner import ToolRunner, for_next_step


def build_agent(
    model: BaseChatModel,
    tools: Sequence[BaseTool | Callable[..., Any]],
    *,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
    system_prompt: str | None = None,
    limits: Limits | None = None,
    needs_approval: Collection[str] = (),
) -> CompiledStateGraph[Any]:
    """A graph over `{"messages": [...]}` that ends every turn with an answer in words."""
    limits = limits or Limits()
    dangerous = {needs_approval} if isinstance(needs_approval, str) else set(needs_approval)
    tool_node = ToolRunner(tools, limits, dangerous)
    if unknown := dangerous - tool_node.tools_by_name.keys():
        raise ValueError(f"needs_approval names {sorted(unknown)}, but the tools are {list(tool_node.tools_by_name)}.")
    model_with_tools = model.bind_tools(list(tool_node.tools_by_name.values())) if tools else model
    instructions = [SystemMessage(system_prompt)] if system_prompt else []

    def call_model(state: AgentState) -> AgentState:
        step = ModelStep(instructions, state["messages"], limits)
        if step.may_use_tools() and step.ask(model_with_tools):
            return {"messages": step.reply_and_refusals()}
        if step.may_ask():
            step.ask(model)  # with no tools on offer, it can only answer in words
        return {"messages": [step.last_word()]}

    def approve(state: AgentState) -> AgentState:
        return {"messages": review_calls(state["messages"], dangerous)}

    def to_tools(state: AgentState, config: RunnableConfig) -> list[Send]:
        # One task for each call, so a crash in one does not make the others run again.
        calls = [for_next_step(call, config) for call in unanswered_calls(state["messages"])]
        return [Send("tools", [call]) for call in calls] or [Send("tools", [])]

    def after_model(state: AgentState, config: RunnableConfig) -> str | list[Send]:
        if any(call["name"] in dangerous for call in unanswered_calls(state["messages"])):
            return "approve"
        last = state["messages"][-1]
        return END if isinstance(last, AIMessage) and not last.tool_calls else to_tools(state, config)

    graph = StateGraph(AgentState)
    graph.add_node("model", call_model)
    graph.add_node("tools", tool_node)
    graph.add_edge(START, "model")
    graph.add_edge("tools", "model")
    graph.add_conditional_edges("model", after_model, ["tools", END, *(["approve"] if dangerous else [])])
    if dangerous:
        graph.add_node("approve", approve)
        graph.add_conditional_edges("approve", to_tools, ["tools"])
    return GuardedAgent.of(graph.compile(checkpointer=checkpointer, store=store), recursion_limit=3 * limits.steps + 3)
