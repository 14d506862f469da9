"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import itertools
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = [
    "--headless",
    "--no-sandbox",  # Its sandbox refuses root, as CI often is. It opens only pages that the tests made.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Chromium:
    """One tab. `events` holds what the browser has said of the page that is open."""

    def __init__(self, profile):
        self._process = subprocess.Popen(
            [
                "sh",
                "-c",
                'exec "$@" 3<&0 4>&1 </dev/null >/dev/null',
                "sh",
                PROGRAM,
                *FLAGS,
                f"--user-data-dir={profile}",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._ids, self._buffer, self._session, self.events = itertools.count(1), b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.communicate(timeout=60)  # It quits when its pipe closes.

    def call(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path):
        self._load("Page.navigate", url=path.as_uri())

    def reload(self):
        self._load("Page.reload")

    def _load(self, method, **params):
        self.events.clear()
        self.call(method, **params)
        while not self.heard("Page.loadEventFired"):
            self._receive()

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    def click(self, selector):
        self.evaluate(
            f"document.querySelector({selector!r}).click(); new Promise(done => setTimeout(done, 20))"
        )

    def search(self, text):
        self.evaluate("document.querySelector('input').focus(); document.querySelector('input').select()")
        self.call("Input.insertText", text=text)

    def press(self, key, code):
        for kind in ("keyDown", "keyUp"):
            text = "\r" if (key, kind) == ("Enter", "keyDown") else ""
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def resize(self, width, height):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def screenshot(self, path):
        """Save what the window shows as a PNG."""
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium does not answer"
            chunk = os.read(self._process.stdout.fileno(), 1 << 16)
            assert chunk, "Chromium has quit"
            self._buffer += chunk
        message, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]
