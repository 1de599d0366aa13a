"""Diagrams and plots: drawn offline, silently, and with a description that says what they show."""

import io
import itertools
import os
import subprocess
import sys

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from PIL import Image, ImageChops, ImageColor

import helpers
from helpers import build_agent, calculator, draw_chart, draw_graph, parallel, state, superstate, thread
from helpers.views.checkpoints import MAX_BOXES
from helpers.views.drawing.canvas import Canvas
from helpers.views.drawing.layout import lay_out
from helpers.views.view import INK, LIT

# A socket that an earlier test left open may be collected during any of these.
pytestmark = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
SOUND = helpers.flat_chart("Sound", {("Playing", "pause"): "Paused", ("Paused", "play"): "Playing"})
ON = parallel("On", [SOUND, state("Light")], on={"power": "Off", "reset": "On"})
PLAYER = superstate("Player", [state("Off", on={"power": "On"}), ON], initial="Off")


def agent(**options):
    return build_agent(helpers.scripted_model(lambda request: "Yes"), [calculator], **options)


def image(png):
    return Image.open(io.BytesIO(png)).convert("RGB")


def pixels_of(colour, png):
    wanted = ImageColor.getrgb(colour)
    near = (count for count, rgb in image(png).getcolors() if all(abs(rgb[n] - wanted[n]) < 16 for n in range(3)))
    return sum(near)


def test_text_is_drawn_silently_whatever_the_computers_font_settings(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig><unknown-element/>")
    code = "import sys, helpers; sys.stdout.buffer.write(helpers.course_map().png)"
    settings = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    drawn = subprocess.run([sys.executable, "-c", code], env=settings, capture_output=True, check=True)
    assert drawn.stderr == b""
    assert drawn.stdout == helpers.course_map().png and pixels_of(INK, drawn.stdout) > 2000


def test_the_plain_agent_has_four_arrows():
    assert draw_graph(agent()).text == "Graph: START -> model; tools -> model; model -> tools; model -> END."


def test_a_subgraph_is_a_box_and_its_nodes_can_be_lit():
    graph = StateGraph(MessagesState).add_node("WORKING", agent()).add_edge(START, "WORKING")
    app = graph.add_conditional_edges("WORKING", lambda state: "stop", {"again": "WORKING", "stop": END}).compile()
    view = draw_graph(app, "tools")
    assert "WORKING -> WORKING (again)" in view.text and view.text.endswith("Active: WORKING/tools.")
    assert pixels_of(LIT, view.png) > 1000 > 0 == pixels_of(LIT, draw_graph(app).png)


@pytest.mark.parametrize("direction", ["LR", "TB"])
def test_lighting_another_state_moves_nothing_and_nothing_touches_the_edge(direction):
    first, second = (image(draw_chart(PLAYER, name, direction=direction).png) for name in ("Playing", "Paused"))
    assert first.size == second.size and first != second
    paper = Image.new("RGB", first.size, first.getpixel((0, 0)))
    left, top, right, bottom = ImageChops.difference(first, paper).getbbox()
    assert min(left, top, first.width - right, first.height - bottom) >= 10


@pytest.mark.parametrize("direction", ["LR", "TB"])
def test_no_box_or_label_overlaps_another_among_25_arrows(direction):
    sizes, label = [complex(60 + 30 * number, 30 + 20 * number) for number in range(5)], 50 + 16j
    layout = lay_out(sizes, [(*pair, label) for pair in itertools.product(range(5), repeat=2)], direction)
    placed = [*zip(layout.centres, sizes, strict=True), *((route.label, label) for route in layout.routes)]
    for (one, size), (other, other_size) in itertools.combinations(placed, 2):
        apart, needed = one - other, (size + other_size) / 2 - 1 - 1j
        assert abs(apart.real) >= needed.real or abs(apart.imag) >= needed.imag


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: draw_graph(agent(), "tool"), "no node called 'tool'"),
        (lambda: draw_graph(StateGraph(MessagesState)), "compile"),
        (lambda: draw_chart(PLAYER, "Of"), "no state called 'Of'"),
        (lambda: draw_chart(PLAYER, direction="up"), "direction must be"),
        (lambda: helpers.draw_checkpoints(agent(checkpointer=InMemorySaver()), "mian"), "no thread called 'mian'"),
    ],
)
def test_mistakes_are_named(draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw()


def tree(turns):
    app = agent(checkpointer=InMemorySaver())
    for turn in range(2 * turns):
        app.invoke({"messages": [("user", f"Turn {turn + 1}")]}, thread("main"))
    app.invoke({"messages": [("user", "Instead")]}, helpers.fork(app, "main", "side", after_turn=turns))
    return helpers.draw_checkpoints(app, "main", "side").text.splitlines()[1:]


def test_two_threads_share_a_trunk():
    assert tree(1) == [
        "1. user: Turn 1",
        "2 (after 1). model (scripted): Yes",
        "3 (after 2). user: Turn 2",
        "4 (after 3). model (scripted): Yes [head of main]",
        "5 (after 2). user: Instead",
        "6 (after 5). model (scripted): Yes [head of side]",
    ]


def test_a_large_tree_is_folded_and_every_checkpoint_is_accounted_for():
    lines = tree(10)
    folds = [int(line.split()[-3]) for line in lines if line.endswith("checkpoints ...")]
    assert len(lines) <= MAX_BOXES and len(lines) - len(folds) + sum(folds) == 42
    assert all(text in "".join(lines) for text in ["Turn 1", "Turn 11", "Instead", "head of main", "head of side"])


def test_the_course_map_lights_the_stage_of_a_lesson():
    assert helpers.course_map(4).text.endswith("You are at: A loop.")


def test_plots_describe_their_numbers():
    lines = helpers.plot_lines([1, 2], {"$a^$": [-1, 2.5]}, "steps", "cost in $")
    assert lines.text == "Line chart of cost in $ against steps: $a^$ goes from -1 to 2.5."
    with helpers.watch() as calls:
        helpers.scripted_model(["Yes"]).invoke("Go")
    cost = helpers.plot_rounds(calls, helpers.Prices(input=1, output=0)).text.split()[-1]
    assert cost == f"{calls[0].input_tokens / 1e6:f}".rstrip("0") + "."


def test_plots_take_any_name_and_gaps():
    assert helpers.plot_lines(range(3), {0.7: [1, None, 2]}, "x", 5).text.endswith("0.7 goes from 1 to 2.")
    bars = helpers.plot_bars("abcd", {2024: [float("nan"), None, float("inf"), 1]})
    assert bars.text == "Bar chart. 2024: a no value, b no value, c inf, d 1."
    assert helpers.plot_rounds([]).png and helpers.plot_lines([], {"none": []}, "x", "y").png
    with pytest.raises(ValueError, match="'cost' has 1 value"):
        helpers.plot_bars("ab", {"cost": [1]})


def test_points_and_timelines_take_any_name_and_describe_what_they_show():
    points = helpers.plot_points({"$a^$": {"$b^$": (0, 1), 2: (1, 0)}, "none": {}}, "x", "y")
    assert points.text == "Points on a plane. $a^$: $b^$, 2; none: ."
    timeline = helpers.plot_timeline([("$b^$", 1e9 + 1, 1e9 + 1), ("a", 1e9, 1e9 + 2)])
    assert timeline.text == "Timeline, in order of start: a, $b^$."
    assert helpers.plot_timeline([]).png


def test_a_large_drawing_is_painted_smaller_and_an_unreadable_one_is_refused():
    image = Canvas(6000 + 3000j).finish()
    assert image.width * image.height < 15_000_000 and image.width > 5000
    with pytest.raises(helpers.CourseError, match="too large"):
        Canvas(60_000 + 30_000j)
