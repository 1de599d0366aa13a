"""The programs whose threads are stored beside this file. Their model is scripted. Never change one."""

import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import interrupt

import helpers
from helpers import parallel, state, superstate, tool_call


def clerk(saver, booked):
    """Its model asks for two tickets at once."""

    def book(city: str) -> str:
        """Book a ticket."""
        booked.append(city)
        return f"booked {city}"

    script = [[tool_call("book", city="Khiva"), tool_call("book", city="Bukhara")], "Done.", "You are welcome."]
    return helpers.build_agent(helpers.scripted_model(script), [book], checkpointer=saver, needs_approval=["book"])


def player(saver):
    inside = [state("Playing", on={"pause": "Paused"}), state("Paused", on={"play": "Playing"})]
    on = superstate("On", inside, initial="Playing", history="shallow", on={"power": "Off"})
    chart = superstate("player", [state("Off", on={"power": "On"}), on], initial="Off")
    return helpers.build_machine(chart, checkpointer=saver)


class Trip(helpers.MachineState, total=False):
    spent: Annotated[int, operator.add]
    notes: Annotated[list[str], operator.add]
    messages: Annotated[list, add_messages]
    city: str


def planner(saver, ran):
    """Three regions under a deep history. `ran` lists each action and each piece of work that runs."""

    def noting(text, spent=0):
        def action(values):
            ran.append(text)
            return {"notes": [text], "spent": spent}

        return action

    def pay(values):
        return noting(f"paid by {interrupt('Which card?')}", 100)(values)

    steps = [
        state("Train", on={"train": "Fare"}, exit=noting("left Train")),
        state("Fare", noting("fare", 5), on={"done": "Seat"}),
        state("Seat", on={"seat": END}, entry=noting("at Seat")),
    ]
    stay = [state("Hotel", on={"hotel": "Pay", "camp": END}), state("Pay", pay, on={"done": END})]
    regions = [
        superstate("Travel", steps, initial="Train"),
        superstate("Stay", stay, initial="Hotel", exit=noting("left Stay")),
        state("Visa"),
    ]
    prepare = parallel("Prepare", regions, on={"done": END}, entry=noting("at Prepare", 1))
    booking = superstate("Booking", [prepare], initial="Prepare", history="deep", on={"help": "Help", "done": END})
    chart = superstate("trip", [booking, state("Help", on={"back": "Booking"})], initial="Booking")
    return helpers.build_machine(chart, Trip, checkpointer=saver)


def agency(saver, ran):
    """A graph that holds the planner as a node."""
    graph = StateGraph(Trip).add_node("plan", planner(None, ran)).add_edge(START, "plan")
    return graph.compile(checkpointer=saver)
