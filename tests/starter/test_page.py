"""The chat page in Chromium, on a phone's screen, used rightly and wrongly."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright
from stand_in import calls, says

from benchmarks.service import PATIENCE, STARTER_TESTS, Service
from tests.browser.conftest import FLAGS

HTML = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def service(serve):
    return serve()


@pytest.fixture(scope="module")
def users(service):
    return service.travellers(20)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser, service, user):
    """Signed in, with an empty chat."""
    with browser.new_page(viewport={"width": 390, "height": 700}) as page:
        faults = []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(service.url) or faults.append(request.url))
        page.goto(service.url)
        sign_in(page, user.token)
        yield page
        assert faults == []


def button(page, name):
    return page.get_by_role("button", name=name)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    button(page, "Sign in").click()


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    button(page, "Send").click()


def test_tokens_appear_as_they_come_and_a_reload_does_not_stop_the_run(page, hold):
    release = hold()
    say(page, "Hello")
    expect(page.locator(".assistant")).to_have_text("All")
    expect(page.get_by_role("status")).to_have_text("Working…")
    page.reload()
    button(page, "Resume").click()
    expect(page.get_by_role("alert")).to_contain_text("busy")
    release.set()
    expect(page.locator("#messages > *")).to_have_text(["Hello", "All done."])
    expect(button(page, "Send")).to_be_enabled()


def test_html_stays_text_and_a_long_word_stays_on_the_screen(page, model):
    model.script = [says(HTML + "w" * 200)[:-1] + calls("book_train", {"city": HTML}), calls(HTML, {})]
    page.evaluate(
        """() => new MutationObserver(() => document.querySelector("img, b") && (document.title = "parsed"))
            .observe(document.body, {childList: true, subtree: true})"""
    )
    say(page, HTML)
    expect(page.locator("#question")).to_contain_text("<b>bold</b>")
    assert page.evaluate("[document.documentElement, scroller].every(box => box.scrollWidth <= box.clientWidth)")
    button(page, "Approve").click()
    expect(button(page, "Send")).to_be_enabled()
    for role in ["user", "tool", "assistant"]:
        expect(page.locator(f".{role}").last).to_contain_text(HTML)
    assert page.title() == "Travel agent"


def test_a_double_click_books_once_and_leaves_the_next_pause(page, model, user):
    model.script = [calls("book_train", {"city": city}) for city in ["Khiva", "Bukhara"]]
    say(page, "Book my trip.")
    button(page, "Approve").dblclick()
    expect(page.locator("#question")).to_contain_text("Bukhara")
    button(page, "Approve").dispatch_event("click", {"detail": 2})  # a slow second click, on the new button
    button(page, "Reject").click()
    expect(page.locator(".tool").last).to_contain_text("cancelled")
    assert user.tickets() == ["Khiva"]


def test_a_second_window_learns_that_the_pause_was_answered(page, user):
    user.say("Book a train to Khiva.")
    page.goto(f"{page.url}#{user.path.removeprefix('/threads/')}")
    expect(button(page, "Reject")).to_be_visible()
    user.decide("approve")
    button(page, "Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("no longer waiting")
    expect(page.locator(".tool")).to_contain_text("Booked")


def test_an_approval_survives_a_reload_and_two_kills(page, service, user, hold):
    say(page, "Book a train to Khiva.")
    expect(button(page, "Approve")).to_be_visible()
    page.reload()
    expect(button(page, "Approve")).to_be_visible()
    service.kill()
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    service.start()
    hold()
    button(page, "Approve").click()
    expect(page.locator(".assistant")).to_have_text("All")
    service.kill()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(button(page, "Approve")).to_be_hidden()  # it was answered
    service.start()
    button(page, "Resume").click()
    expect(page.locator(".assistant")).to_contain_text("Booked")
    assert user.tickets() == ["Khiva"]


@pytest.mark.parametrize(("length", "words"), [(4001, "at most 4000 characters"), (100_000, "too long")])
def test_a_message_that_is_too_long_is_refused_and_kept(page, length, words):
    say(page, "a" * length)
    expect(page.get_by_role("alert")).to_contain_text(words)
    assert len(page.get_by_label("Message", exact=True).input_value()) == length


def test_a_failed_run_is_shown_and_can_be_resumed(page, model):
    model.script = [401]
    say(page, "Hello")
    expect(page.get_by_role("alert")).to_contain_text("The run stopped")
    button(page, "Resume").click()
    expect(page.locator("#messages > *")).to_have_text(["Hello", "Scripted reply: Hello"])


def test_a_new_chat_is_empty_and_back_returns_to_the_old_one(page):
    say(page, "Hello")
    expect(page.locator(".assistant")).to_have_text("Scripted reply: Hello")
    button(page, "New chat").click()
    expect(page.locator("#messages > *")).to_have_count(0)
    expect(button(page, "Send")).to_be_enabled()
    page.go_back()
    expect(page.locator(".user")).to_have_text("Hello")


def test_a_wrong_token_and_another_users_link_show_nothing(page, service, user, users):
    user.say("My secret.")
    button(page, "Sign out").click()
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    sign_in(page, users.pop().token)
    page.goto(f"{service.url}/#{user.path.removeprefix('/threads/')}")
    expect(page.get_by_role("alert")).to_contain_text("no such thread")
    expect(page.locator("#messages > *")).to_have_count(0)


def test_markdown_is_drawn_and_fetches_nothing(page, model):
    model.script = [says("**Yes.**\n\n- one\n- two\n\n![p](http://127.0.0.1:9/p.png) [run](javascript:alert(1))")]
    page.get_by_label("Message", exact=True).fill("First line")
    page.get_by_label("Message", exact=True).press("Shift+Enter")
    page.keyboard.type("second")
    page.keyboard.press("Enter")
    expect(page.locator(".assistant strong")).to_have_text("Yes.")
    expect(page.locator(".assistant li")).to_have_text(["one", "two"])
    expect(page.locator("#messages :is(img, [href^=javascript])")).to_have_count(0)
    assert model.requests[0]["messages"][-1]["content"] == "First line\nsecond"


def test_stop_ends_a_run_and_a_pause_and_the_chat_goes_on(page, hold, user):
    hold()
    say(page, "Hello")
    expect(page.locator(".assistant")).to_have_text("All")
    button(page, "Stop").dblclick()
    expect(page.locator(".assistant")).to_contain_text("stopped")
    expect(page.get_by_role("alert")).to_be_hidden()
    say(page, "Book a train to Khiva.")
    expect(page.locator("#question")).to_contain_text("Book a train ticket to a city.")
    button(page, "Stop").click()
    expect(page.locator(".tool")).to_have_attribute("data-name", "book train")
    expect(button(page, "Send")).to_be_enabled()
    assert user.tickets() == []


def test_a_past_chat_is_opened_and_deleted(page, user):
    user.say("An old question")
    page.reload()
    page.get_by_text("Past chats").click()
    page.get_by_role("link", name="An old question").click()
    expect(page.locator(".user")).to_have_text("An old question")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Past chats").click()
    button(page, "Delete").click()
    expect(page.locator("#messages > *, #threads li")).to_have_count(0)
    assert user.get("/threads") == {"threads": []}


def test_staff_decide_from_their_queue_and_the_customers_page_follows(browser, model, tmp_path):
    """The service imports the package that lies in its folder: a copy, with the README's recipe."""
    package = shutil.copytree(STARTER_TESTS.with_name("travel_agent"), tmp_path / "travel_agent")
    with (package / "tools.py").open("a") as tools:
        print("NEEDS_STAFF += [book_train]", file=tools)
    with closing(Service(tmp_path, model.url)) as service, browser.new_page() as aziza, browser.new_page() as lola:
        for page, arguments in [(aziza, ["aziza"]), (lola, ["lola", "--staff"])]:
            command = [sys.executable, "-m", "travel_agent", "token", *arguments]
            page.goto(service.url)
            sign_in(page, subprocess.check_output(command, cwd=tmp_path, env=service.environment, text=True))
        say(aziza, "Book a train to Khiva.")
        button(aziza, "Approve").click()
        expect(aziza.locator("#paused")).to_contain_text("Waiting for a member of staff")
        expect(button(aziza, "Approve")).to_be_hidden()
        lola.get_by_label("Reason", exact=True).fill("The line is closed.")
        button(lola, "Reject").click()
        expect(lola.locator("#staff")).to_have_text("Waiting for staff: 0")
        expect(aziza.locator(".tool")).to_contain_text("The line is closed.")
