import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


def _is_fault(message):
    """The live page goes on asking a run that has ended, or has lost its port."""
    is_unanswered = "/vizdask/" in message.location["url"] and re.search("net::|403", message.text)
    return message.type == "error" and not is_unanswered


@contextmanager
def _chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=program, args=quiet))
        browser.close()


@pytest.fixture
def browser():
    with _chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_browser():
    """Its event loop stays open, so no test of the module can run a campaign in this process."""
    with _chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """At a laptop's size. The test fails if it logs an error or asks another host for anything."""
    page, errors, hosts = browser.new_page(viewport={"width": 1366, "height": 768}), [], set()
    page.set_default_timeout(90_000)
    page.on("console", lambda message: _is_fault(message) and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    page.close()
    assert errors == []
    assert hosts <= {None, "127.0.0.1"}
