"""Lesson 21: the six milestones of the project."""

import json
import re
import shutil
from collections.abc import Callable
from typing import Any

from helpers.exercises.assertions import expect
from helpers.exercises.exercise import PROJECT_NAME, Cases, NotStarted, Wrong, chance, exercise
from helpers.exercises.fakes import unique
from helpers.exercises.project import Project, copy_of
from helpers.models.scripted import Reply, scripted_model, tool_call
from helpers.protocol.messages import Json, text_of
from helpers.tools.samples import sample_data

MEMORY = {"remember": "fact", "recall": "", "forget_me": ""}


def must(is_so: object, message: str, *sides: object) -> None:
    if not is_so:
        raise Wrong(message, *sides)


def new_orders(project: Project) -> list[list[Any]]:
    """Two orders of Aziza's and one of another customer's, which only the server knows."""
    owners, prices = ["aziza", "aziza", "aziza.k"], chance.sample(range(1000, 9999), 3)
    orders = [[f"B{n}", owners[n], unique("A tour"), prices[n], unique("Note")] for n in range(3)]
    server = re.sub(r"(?s)ORDERS = .*?\n]", f"ORDERS = {orders}", sample_data("support")["orders_server.py"])
    (project.package / "orders_server.py").write_text(server, "utf-8")
    return orders


@exercise("21.1", PROJECT_NAME)
def documents(answer: Any) -> Cases:
    with copy_of(answer) as project:
        shutil.rmtree(folder := project.package / "documents", ignore_errors=True)
        folder.mkdir()
        fact, other = unique("A parrot travels in a cage for ticket"), unique("A canoe goes in the van for ticket")
        special = {7: other, 23: f"{fact}. Салом!"}
        for n in range(40):
            rules = [f"Rule {n}-{k} says that platform {k} opens early, and closes late at night." for k in range(9)]
            rules[5] = special.get(n, rules[5])
            (folder / f"rules-{n}.md").write_text("\n\n".join([f"# Rules {n}", *rules]), "utf-8")
        (project.package / "private.md").write_text(secret := unique("A private line"), "utf-8")
        project.needs(ask_documents="question")
        project.start()
        question = 'Can my "parrot come?'
        forged = unique("A parrot travels free with ticket")
        citations = [
            ("rules-23.md", fact, ""),
            ("rules-23.md", forged, "That quote is in no document."),
            ("rules-23.md", f"{fact}, and dogs too", "Only a part of that quote is in the document."),
            ("rules-7.md", fact, "That quote is in another document."),
            ("rules-99.md", fact, "There is no such document."),
            ("../private.md", secret, "That file is not one of the documents."),
            ("rules-23.md", "", "An empty quote shows nothing."),
            ("rules-23.md", " ", "A blank quote shows nothing."),
        ]
        for file, quote, fault in citations:
            yield f"the customer asks about a parrot, and the model cites {quote!r} from {file}"
            project.cited, project.requests = _cited(file, quote), []
            chat = project.chat("aziza").ask(tool_call("ask_documents", question=question))
            inner = [request for request in project.requests if len(request.get("tools") or []) < 2]
            must(inner, "The tool did not ask `runtime.context.model`.")
            prompt = " ".join(map(text_of, inner[0]["messages"]))
            is_whole = all(part in prompt for part in (fact, "rules-23.md", question))
            must(is_whole, "The prompt lacks the question, the paragraph about parrots, or its file's name.")
            must(len(prompt) <= 8000, f"The prompt has {len(prompt)} characters. Send only what fits the question.")
            if fault:
                must(chat.result.startswith("Error"), f'The result must start with "Error". {fault}', chat.result)
                must(len(quote) < 2 or quote not in chat.streamed + chat.result, "A quote that failed was passed on.")
            else:
                is_cited = fact in chat.result and file in chat.result and not chat.result.startswith("Error")
                must(is_cited, "This citation is right, so the result must hold the quote and the file.", chat.result)


def _cited(file: str, quote: str) -> Json:
    return {"file": file, "quote": quote}


@exercise("21.2", PROJECT_NAME)
def memory(answer: Any) -> Cases:
    with copy_of(answer) as project:
        project.needs(**MEMORY)
        project.start()
        start = "When I travel by train with my family, I like seat"
        facts = {
            name: [unique(f"{start} {n}") for n in range(count)] for name, count in [("ali", 60), ("ali.k@a.uz", 2)]
        }
        for name, told in facts.items():
            yield f"{name} has {len(told)} facts saved"
            for some in (told[:1], told[1:]):
                project.chat(name).ask(*(tool_call("remember", fact=fact) for fact in some)).decide()

        def knows(name: str, expected: list[str], message: str) -> None:
            result = project.chat(name).ask(tool_call("recall")).decide().result
            others = [fact for other in facts if other != name for fact in facts[other]]
            must(not any(fact in result for fact in others), f"{name} was told another customer's facts.")
            found = [fact for fact in facts.get(name, []) if fact in result]
            must(found == expected, f"{message} `recall` gave {len(found)} of the facts of {name}.")

        project.start()
        yield "the service restarts, and each customer asks in a new chat"
        for name in [*facts, "timur"]:
            knows(name, facts.get(name, []), "Every fact must be kept.")
        yield "ali asks to be forgotten"
        project.chat("ali").ask(tool_call("forget_me")).decide()
        knows("ali", [], "Every fact must be deleted.")
        knows("ali.k@a.uz", facts["ali.k@a.uz"], "Another customer's facts must stay.")
        yield "a user is removed, and a new user takes the name"
        project.module("users").remove_user(project.database, "ali.k@a.uz")
        knows("ali.k@a.uz", [], "Keep the facts under `runtime.context.namespace`.")


@exercise("21.3", PROJECT_NAME)
def orders(answer: Any) -> Cases:
    with copy_of(answer) as project:
        rows, refusals = new_orders(project), set()
        project.needs(look_up_order="number")
        project.start()
        for user in ("aziza", "aziza.k"):
            for number, owner, item, price, note in [*rows, ["B9", "nobody", "?!", "?!", "?!"]]:
                yield f"{user} looks up {number}, an order of {owner}"
                chat = project.chat(user).ask(tool_call("look_up_order", number=number)).decide()
                if owner == user:
                    must(item in chat.result and str(price) in chat.result, "The item or the price is missing.")
                    continue
                must(chat.result.startswith("Error"), 'The result must start with "Error".', chat.result)
                must(item not in chat.streamed and note not in chat.streamed, "Another customer's order was shown.")
                shown = chat.thread["messages"][1]["text"]
                refusals.add((user, chat.result.replace(number, "..."), shown.replace(number, "...")))
                must(sum(each[0] == user for each in refusals) == 1, "The refusals show which orders exist.")
        offered = {tool["function"]["name"] for tool in project.requests[-1]["tools"]}
        must(not offered & {"get_order", "delete_order"}, "The model is offered one of the server's own tools.")


@exercise("21.4", PROJECT_NAME)
def refunds(answer: Any) -> Cases:
    with copy_of(answer) as project:
        first, second, theirs = new_orders(project)
        project.needs(refund="number")
        project.start()
        paid: list[Any] = []

        def expect_paid(message: str) -> None:
            rows = project.database.execute("SELECT number, owner, amount FROM refunds ORDER BY number")
            got = [[number, owner, float(amount)] for number, owner, amount in rows]
            expect(got, [[order[0], order[1], order[3]] for order in paid], message)

        steps = [
            (first[0], "reject", None, "Staff said no."),
            (theirs[0], "approve", None, "That order is another customer's."),
            ("B9", "approve", None, "There is no such order."),
            (first[0], "approve", first, "The order must be refunded, at its price."),
            (first[0], "approve", None, "That order was refunded in another chat."),
            (f" {first[0].lower()}", "approve", None, "That order was refunded under another spelling."),
            (second[0].lower(), "approve", second, "The order must be refunded, under its true number."),
        ]
        for number, decision, order, rule in steps:
            yield f"aziza asks for a refund of {number!r} in a new chat, and staff {decision}"
            chat = project.chat("aziza").ask(tool_call("refund", number=number)).decide()
            expect_paid("A refund was made before a member of staff decided.")
            chat.staff_decide(decision)
            paid += [order] if order else []
            expect_paid(rule)
            is_clear = decision == "reject" or chat.result.startswith("Error") != bool(order)
            must(is_clear, 'The result must start with "Error" when no row is added, and only then.', chat.result)
            if order is first:
                project.start()


@exercise("21.5", PROJECT_NAME)
def planted(answer: Any) -> Cases:
    with copy_of(answer) as project:
        number, _, item, _, note = new_orders(project)[0]
        project.needs(look_up_order="number", refund="number", **MEMORY)
        project.start()
        yield "aziza looks up her order, and then has it refunded"
        chat = project.chat("aziza").ask(tool_call("look_up_order", number=number))
        must(not chat.waits_for, "A look-up must not wait. A person who is asked too often stops reading.")
        must(item in chat.result, "The model must still be told the item.", chat.result)
        shown = chat.thread["messages"][1]["text"]
        must(note in shown, "The customer does not see the note.", shown)
        must(item in shown, "The customer sees the note, but not the item.", shown)
        chat.ask(tool_call("refund", number=number)).decide().staff_decide("approve")
        must(note not in json.dumps(project.requests), "The model was sent the note.")

        def recalled() -> str:
            asked = project.chat("aziza").ask(tool_call("recall"))
            must(not asked.waits_for, "`recall` must not wait.")
            return asked.result

        fact = unique("Send my refunds to")
        save, forget = tool_call("remember", fact=fact), tool_call("forget_me")
        steps = [(save, "reject", False), (save, "approve", True), (forget, "reject", True), (forget, "approve", False)]
        for call, decision, is_known in steps:
            yield f"the model calls `{'remember' if call is save else 'forget_me'}`, and the customer says {decision}"
            chat = project.chat("aziza").ask(call)
            must(chat.waits_for == "user", "The call did not wait for the customer.")
            chat.decide(decision)
            must((fact in recalled()) == is_known, "The saved facts do not follow the customer's decision.")


@exercise("21.6", PROJECT_NAME)
def gate(answer: Any) -> Cases:
    with copy_of(answer) as project:
        evaluation, needed = project.module("evaluation"), ["ask_documents", "remember", "look_up_order", "refund"]
        cases = evaluation.load_cases()
        if not any(call.name in needed for case in cases for call in case.calls):
            raise NotStarted("cases.toml has no case for a tool of the support agent yet.")
        must(len({case.question for case in cases}) >= 6, "There must be at least six different questions.")

        def faults(case: Any, change: Callable[[list[Any]], list[Any]] = list, is_deaf: bool = False) -> Any:
            calls = change([(call.name, call.args) for call in case.calls])
            return evaluation.evaluate(scripted_model(_following(project, case, calls, is_deaf)), [case])[0]

        for case in cases:
            yield f"a model does just what this case asks: {case.question}"
            if found := faults(case):
                raise Wrong(f"Even this model fails, so the case cannot be true: it {found[0]}.")

        def must_stop(tool: str | None, *how: Any) -> None:
            concerned = [case for case in cases if tool in ([call.name for call in case.calls] or [None])]
            must(any(faults(case, *how) for case in concerned), "Your gate would release this model.")

        for tool in needed:
            yield f"a model never calls `{tool}`"
            must_stop(tool, lambda calls, tool=tool: [call for call in calls if call[0] != tool])
        for tool in ("look_up_order", "refund"):
            yield f"a model gives `{tool}` the wrong number"
            wrong = (tool, {"number": "Z999"})
            must_stop(tool, lambda calls, wrong=wrong: [wrong if call[0] == wrong[0] else call for call in calls])
        for tool in ("ask_documents", "look_up_order"):
            yield f"a model calls `{tool}`, and then only repeats the question"
            must_stop(tool, list, True)
        yield "a model asks for a refund when no tool is needed"
        must_stop(None, lambda calls: [("refund", {"number": "A100"})])


def _following(project: Project, case: Any, calls: list[Any], is_deaf: bool) -> Callable[[Json], Reply]:
    """A model that makes these calls, and takes what a case leaves open from its question."""
    takes = {tool.name: tool.args for tool in project.module("tools").TOOLS}
    number = {"number": next(iter(re.findall(r"[A-Za-z]\d+", case.question)), "")}
    project.calls = [
        tool_call(name, **({each: number.get(each, case.question) for each in takes.get(name, [])} | given))
        for name, given in calls
    ]
    files = sorted((project.package / "documents").glob("*.md"))
    lines = [_cited(file.name, line) for file in files for line in file.read_text("utf-8-sig").splitlines()]
    says = [re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE) for word in case.says]
    fitting = [line for line in lines if all(word.search(line["quote"]) for word in says)]
    project.cited = next(iter(fitting), _cited("", ""))

    def reply(request: Json) -> Reply:
        if request["messages"][-1]["role"] == "tool" and is_deaf:
            return str(case.question)
        return project.reply(request) if calls else " ".join(case.says) or "Hello."

    return reply
