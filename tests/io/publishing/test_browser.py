"""The report in Chromium. A page of the test's own frames it, and tells what the browser made."""

import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from napari_leafseg.io.exports import export_project
from napari_leafseg.io.publishing.choices import NOTHING
from napari_leafseg.io.store.project import Project
from napari_leafseg.leaves import Exclusion, Target

TRAYS = "a&amp;b 'x' {{ 7 }}", "葉 ü"
GENOTYPES = "<script>window.ran = true</script>", '"><img src="asked.png">'
REASON = "</td><b>eaten</b>"
PROBE = """<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,">
<iframe src="report.html" width="1100"></iframe><iframe src="report.html" width="390"></iframe>
<script>
onload = () => {
  const seen = [frames[0], frames[1]].map(frame => {
    const page = frame.document, all = query => [...page.querySelectorAll(query)];
    all("details").forEach(each => each.open = true);
    return {
      ran: !!frame.ran,
      scripts: all("script").length,
      text: page.body.innerText,
      pictures: all("img").map(each => each.naturalWidth),
      targets: all("a").map(each => !!page.querySelector(each.getAttribute("href"))),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    };
  });
  document.body.innerHTML = "<output></output>";
  document.querySelector("output").textContent = JSON.stringify(seen);
};
</script>"""


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        self.server.asked.add(self.path)


def loaded(address, profile):
    """Return the document once its scripts have run. The browser can reach only loopback."""
    options = [
        *("--headless", "--disable-gpu", "--no-first-run", "--no-proxy-server"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={profile}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")  # It does not start as root otherwise.
    command = [shutil.which("chromium"), *options, "--dump-dom", address]
    return subprocess.run(command, capture_output=True, check=True, timeout=180).stdout.decode()


@pytest.fixture(scope="module")
def visit(write_trial, tmp_path_factory):
    """What a wide and a narrow window show of a report that was sent alone, and what they fetch."""
    folder, alone = tmp_path_factory.mktemp("trial"), tmp_path_factory.mktemp("alone")
    with Project(write_trial(folder, TRAYS, GENOTYPES)) as project:
        project.write_exclusions(project.entries()[0].id, [Exclusion(Target.PLANT, 1, REASON)])
        assert not export_project(
            project, folder / "out", publication=replace(NOTHING, report=True)
        )
    shutil.copy(folder / "out/report.html", alone)
    (alone / "probe.html").write_text(PROBE, "utf-8")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=alone)) as server:
        server.asked = set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page = loaded(f"http://127.0.0.1:{server.server_port}/probe.html", folder / "profile")
        server.shutdown()
    wide, narrow = json.loads(unescape(re.search(r"(?s)<output>(.*)</output>", page)[1]))
    return wide, narrow, server.asked


def test_it_needs_no_other_file_and_every_picture_and_link_works(visit):
    wide, _, asked = visit
    assert asked == {"/probe.html", "/report.html"}
    assert len(wide["pictures"]) == wide["text"].count("Figure ") + 6 + 2 > 9
    assert all(wide["pictures"])
    assert wide["targets"] == [True] * 4


def test_names_and_sheet_cells_are_shown_as_they_were_typed(visit):
    wide, *_ = visit
    assert (wide["ran"], wide["scripts"]) == (False, 0)
    assert [text for text in (*TRAYS, *GENOTYPES, REASON) if text not in wide["text"]] == []


def test_it_fits_a_screen_and_a_phone(visit):
    assert [window["overflow"] for window in visit[:2]] == [0, 0]
