"""The page in a stock Firefox, driven through Marionette, its own remote protocol."""

import json
import shutil
import socket
import subprocess
import time

import pytest

from tests.report.driving import LEFT_HALF
from tests.report.trees import CODES

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# WebDriver's codes for keys.
ENTER, TAB, CONTROL = "\ue007", "\ue004", "\ue009"
# The mean share of the map's width at which the oaks' colour appears.
OAKS = """
const { width, height } = map, { data } = map.getContext("2d").getImageData(0, 0, width, height);
const found = [];
for (let i = 0; i < data.length; i += 4) {
  if (data[i] > 220 && data[i + 2] < 9) found.push(i / 4 % width);
}
return found.reduce((sum, x) => sum + x) / found.length / width;
"""


def until(ready):
    for _ in range(600):
        if result := ready():
            return result
        time.sleep(0.1)
    pytest.fail("Firefox did not get there in a minute.")


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self._read()
        self.call("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result

    def run(self, script):
        return self.call("ExecuteScript", script=script, args=[], sandbox=None)["value"]

    def text(self, selector):
        return self.run(f"return document.querySelector({selector!r}).innerText")

    def settle(self):
        until(lambda: self.run("return !!document.querySelector('#map[aria-busy=false]')"))

    def drag(self, selector, shares=((0.5, 0.5),)):
        """Press at the first of some shares of an element's sides, and let go at the last."""
        box = self.run(f"return document.querySelector({selector!r}).getBoundingClientRect()")
        places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares]
        first, *others = [{"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in places]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        mouse = {"type": "pointer", "id": "mouse", "actions": [first, down, *others, up]}
        self.call("PerformActions", actions=[mouse])
        self.settle()

    def press(self, *chords):
        actions = []
        for keys in chords:
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])
        self.settle()


@pytest.fixture
def firefox(tmp_path):
    """It downloads into ``tmp_path``."""
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        "browser.download.alwaysOpenPanel": False,
    }
    profile = tmp_path / "profile"
    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        announced = profile / "MarionetteActivePort"
        port = int(until(lambda: announced.exists() and announced.read_text()))
        with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
            yield Marionette(connection)
    finally:
        process.terminate()
        process.wait()


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_firefox_draws_selects_downloads_searches_and_undoes(firefox, trees_report, tmp_path):
    firefox.call("SetWindowRect", width=1366, height=900)
    firefox.call("Navigate", url=trees_report.page.as_uri())
    firefox.settle()
    firefox.drag("#gallery [title=split]")
    assert firefox.run(OAKS) < 0.35
    assert firefox.run("return document.querySelectorAll('#names li').length") == 2
    firefox.drag("#map", LEFT_HALF)
    assert firefox.text("#panel-title") == "60 rows selected (50%)"
    firefox.drag("#download")
    saved = until(lambda: "".join(one.read_text("utf-8") for one in tmp_path.glob("*.csv")))
    assert [code for code in CODES if f",{code}," in saved] == CODES[::2]
    firefox.drag("#search")
    firefox.press(*"lodz", ENTER)
    assert firefox.text("#panel-title") == "Line 17"
    assert firefox.run("return document.querySelectorAll('#neighbors li').length") == 15
    firefox.press(TAB, CONTROL + "z")
    assert firefox.text("#panel-title") == "60 rows selected (50%)"
