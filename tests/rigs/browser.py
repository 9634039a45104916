"""Opening a page in Chromium or Firefox, with a note of all that it asks for and complains of.

Both give `visit(file)`. Chromium's `page` is Playwright's, and its visit takes the options of Playwright's `new_page`,
as in `visit(file, **PHONE)`. Playwright cannot drive Debian's Firefox, whose `page` is therefore a `FirefoxPage`.
"""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright

from tests.rigs.programs import program

LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}

# Neither browser looks for updates, sends reports, uses a proxy, probes the network or resolves a name.
_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--enable-features=EnableIPv6ReachabilityOverride",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    # It chooses a free port, and writes it into the profile.
    "marionette.port": 0,
    # Downloads go to browser.download.dir.
    "browser.download.folderList": 2,
}
# A busy machine may need this long to start Firefox.
_PATIENCE_S = 60
# Runs with the browser's own rights, and takes the errors that pages have logged since it last ran.
_TAKE_ERRORS = """
const errors = Services.console.getMessageArray().filter((message) => message instanceof Ci.nsIScriptError)
  .filter((error) => error.flags === Ci.nsIScriptError.errorFlag && error.sourceName.startsWith("file:"));
Services.console.reset();
return errors.map((error) => error.errorMessage);
"""


class Visit(NamedTuple):
    page: Any
    requests: list[str] | None
    errors: list[str]


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_CHROMIUM_FLAGS)

        def visit(file, **options):
            seen = Visit(browser.new_page(offline=True, **(LAPTOP | options)), [], [])
            own = (file.as_uri(), "data:")
            seen.page.on("request", lambda request: request.url.startswith(own) or seen.requests.append(request.url))
            seen.page.on("console", lambda message: message.type == "error" and seen.errors.append(message.text))
            seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
            seen.page.goto(file.as_uri())
            return seen

        yield visit
        browser.close()


@contextmanager
def firefox():
    """It has one tab, so a visit ends the one before. It notes errors, and no requests."""
    path = program("firefox-esr")
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder)
        downloads = profile / "downloads"
        downloads.mkdir()
        preferences = _FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}
        lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        command = [path, "--headless", "--marionette", "--remote-allow-system-access", "--profile", folder]
        environment = {"HOME": folder, "PATH": "/usr/bin:/bin"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT) as process:
            try:
                port = int(_awaited(profile, "MarionetteActivePort").read_text())
                with socket.create_connection(("127.0.0.1", port), _PATIENCE_S) as connection:
                    yield FirefoxPage(connection, downloads).visit
            finally:
                process.terminate()


class FirefoxPage:
    """The few methods of Playwright's page that a test needs in both browsers, by Firefox's Marionette protocol."""

    def __init__(self, connection, downloads):
        self._connection = connection
        self._downloads = downloads
        self._errors = []
        self._receive()  # the greeting
        self._send("WebDriver:NewSession")

    def visit(self, file):
        self._errors = []
        self._act("WebDriver:Navigate", url=file.as_uri())
        return Visit(self, None, self._errors)

    def reload(self):
        self._act("WebDriver:Refresh")

    def evaluate(self, expression):
        return self._act("WebDriver:ExecuteScript", script=f"return ({expression})", args=[])["value"]

    def click(self, selector):
        self._act("WebDriver:ElementClick", id=self._find(selector))

    def fill(self, selector, text):
        self._act("WebDriver:ElementClear", id=self._find(selector))
        self.press(selector, text)

    def press(self, selector, text):
        self._act("WebDriver:ElementSendKeys", id=self._find(selector), text=text)

    def text_content(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def input_value(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).value")

    def download(self, selector):
        """Click, and give the text of the file that this saves. Playwright has `expect_download` for that."""
        self.click(selector)
        file = _awaited(self._downloads, "*")
        text = file.read_text()
        file.unlink()
        return text

    def _find(self, selector):
        (reference,) = self._send("WebDriver:FindElement", using="css selector", value=selector)["value"].values()
        return reference

    def _act(self, command, **parameters):
        answer = self._send(command, **parameters)
        self._send("Marionette:SetContext", value="chrome")
        self._errors += self._send("WebDriver:ExecuteScript", script=_TAKE_ERRORS, args=[])["value"]
        self._send("Marionette:SetContext", value="content")
        return answer

    def _send(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self._connection.sendall(b"%d:%b" % (len(message), message))
        _, _, error, answer = self._receive()
        assert error is None, error["message"]
        return answer

    def _receive(self):
        """A message is its length, a colon, and JSON."""
        digits = b""
        while (byte := self._connection.recv(1)).isdigit():
            digits += byte
        with self._connection.makefile("rb") as stream:
            return json.loads(stream.read(int(digits)))


def _awaited(folder, pattern):
    """The file that Firefox is about to write, once it is whole."""
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        files = list(folder.glob(pattern))
        if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
            return files[0]
        time.sleep(0.05)
    raise TimeoutError(f"Firefox wrote no {pattern} in {folder}")
