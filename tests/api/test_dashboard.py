"""The dashboard, in headless Chromium."""

import os
import tempfile

import pytest
from harness import wait_until
from web_client import Web

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=\"document.title='broken'\"><b>bold</b>"


@pytest.fixture(scope="module")
def browser():
    # Only `tests/run --ci` and `--all` install it.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    with tempfile.TemporaryDirectory(prefix="rmgr-chromium-") as folder:
        options = webdriver.ChromeOptions()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for word in (
            "--headless", "--window-size=1280,800", "--disable-dev-shm-usage",
            f"--user-data-dir={folder}", "--no-proxy-server", "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            # Its sandbox refuses to start as root.
            *["--no-sandbox"] * (os.geteuid() == 0),
        ):
            options.add_argument(word)
        service = Service("/usr/bin/chromedriver", env={**os.environ, "HOME": folder})
        with webdriver.Chrome(service=service, options=options) as driver:
            yield driver


class Page:
    def __init__(self, browser, web):
        self.browser = browser
        self.web = web

    def open(self, place):
        self.browser.get(f"{self.web.url}#{place}")

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((each) => each.checkVisibility()).map((each) => each.textContent)", selector)

    def shows(self, selector, text):
        wait_until(lambda: text in " ".join(self.texts(selector)), f"{text!r} in {selector}")

    def rows(self):
        return self.texts("td [data-stop]")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def style(self, selector, name):
        return self.browser.find_element("css selector", selector).value_of_css_property(name)


@pytest.fixture
def page(browser, rmgr):
    rmgr.write_config('[resources]\ncpus = 4\n[[resources.gpus]]\nid = "0"\nmake = "other"\n')
    page = Page(browser, Web(rmgr))
    page.open(f"token={page.web.token}")
    page.shows("#live", "Live")
    yield page
    browser.get("about:blank")
    # Such as exceptions, and all that the content security policy has blocked.
    assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]


def test_the_queue_is_live_and_jobs_are_cancelled_and_retried_by_keyboard(rmgr, page):
    first, second = (rmgr.submit("sleep", "600") for _ in range(2))
    wait_until(lambda: page.texts("tbody .badge") == ["running"] * 2)
    page.press("j", "j")
    rmgr.submit("--hold", "true")
    page.shows("tbody", "held")
    page.press("c")
    page.shows("dialog", f"Cancel job {second}?")
    page.press("\n")  # the harmless button has the focus
    page.press("k", "c", "\t", "\n")
    rmgr.wait_for(first, "cancelled")
    assert rmgr.show(second)["state"] == "running"
    wait_until(lambda: str(first) not in page.rows())

    page.open(f"/job/{first}")
    page.shows(".heading", "cancelled")
    page.press("r", "\t", "\n")
    page.shows(".heading", "running")
    assert rmgr.show(first)["attempt"] == 2


def test_a_jobs_page_says_why_it_waits_then_follows_its_log_and_use(rmgr, page):
    os.mkfifo(rmgr.work / "gate")
    wide = rmgr.submit("--cpus", "4", "sleep", "600")
    job = rmgr.submit("--mem", "200M", "--time", "1h", "--shell", "echo one; cat gate")
    page.open(f"/job/{job}")
    page.shows("[data-key='Why it waits']", f"job {wide} of")
    rmgr("cancel", wide)
    page.shows(".log", "one")
    page.shows(".meters", "of 200M")
    (rmgr.work / "gate").write_text("\x1b[31mtwo\x1b[0m\n10%\r100%\n")
    page.shows(".log", "one\ntwo\n100%\n")
    page.shows(".heading", "succeeded")
    assert not page.texts("[data-key='Why it waits']")


def test_every_view_shows_the_jobs_and_their_text_stays_text(rmgr, page):
    job = rmgr.submit("--name", MARKUP + "\u202e", "--cpus", "3", "--gpus", "1",
                      "sh", "-c", 'echo "$0"; sleep 600', MARKUP)
    user = rmgr.wait_for(job, "running")["user"]
    for place, selector, text in [
        ("/jobs", "td.name", MARKUP + "\\u202e"),
        (f"/job/{job}", ".log", MARKUP),
        ("/timeline", ".lane:last-child .bar", MARKUP),
        ("/usage", "td.name", user),
        ("/nodes", ".gpu", MARKUP),
    ]:
        page.open(place)
        page.shows(selector, text)
        assert not page.texts("main img") and "bold" not in page.texts("main b")
    assert len(page.texts(".node .cpu.booked")) == 3 and len(page.texts(".node .cpu")) == 4
    page.press("2")
    page.shows(".lane", "4 CPUs")
    page.press("j", "\n")
    page.shows("h1", MARKUP)


def test_a_hundred_thousand_jobs_cost_the_page_no_more_than_fifty(rmgr, page):
    for _ in range(10):
        page.web.submit(*[{"command": ["true"]}] * 10_000, defaults={"hold": True})
    needle = rmgr.submit("--hold", "--name", "needle", "true")
    page.shows(".choices", "100,001")
    page.press("n")
    wait_until(lambda: page.rows() == [str(job) for job in range(51, 101)])
    page.press("/", "eedl")
    wait_until(lambda: page.rows() == [str(needle)])
    sizes = page.browser.execute_script(
        "return performance.getEntriesByType('resource').map((each) => each.encodedBodySize)")
    assert 10_000 < max(sizes) < 200_000


def test_it_recovers_from_a_stopped_broker_and_asks_for_a_renewed_token(rmgr, page):
    assert page.web.token not in page.browser.current_url and not page.browser.get_cookies()
    rmgr("stop")
    page.shows("#live", "Offline")
    page.shows("#problem", "'rmgr start'")
    job = rmgr.submit("--hold", "true")
    wait_until(lambda: page.rows() == [str(job)] and not page.texts("#problem"))
    token = rmgr("web", "token", "--renew").out
    page.shows("#sign-in", "Sign in")
    assert not page.rows()
    page.press(token)
    wait_until(page.rows)


def test_it_follows_the_systems_theme_until_told_otherwise(page):
    colours = []
    for scheme in ("dark", "light"):
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        colours.append(page.style("html", "background-color"))
    page.press("t")
    page.browser.refresh()
    assert page.style("html", "background-color") == colours[0] != colours[1]


def test_the_map_has_the_machines_shape_with_its_pinned_and_drained_cpus(rmgr, page):
    rmgr("stop")
    rmgr.write_config("")
    rmgr.env["HWLOC_SYNTHETIC"] = "package:2 [numa] core:4 pu:2"
    job = rmgr.submit("--cores", "1", "sleep", "600")
    rmgr("resource", "drain", "--cpus", "13-15")
    page.open("/nodes")
    parts = (".socket", ".core", ".cpu", ".cpu.drained", f".cpu.pinned[href='#/job/{job}']")
    wait_until(lambda: [len(page.texts(f".node {part}")) for part in parts] == [2, 8, 16, 3, 2])
    page.shows(".node .meters", "2 of 16")
