import html
import json
import os
import re
import shutil
import subprocess

import pytest

from logscope.api import Report
from logscope.reports.render import render_report
from logscope.store.marks import Mark
from logscope.testing import Clock, make_log

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
MESSAGE = '"><script>document.title="ran"</script><img src=x> [bold] 注文 🟢 ' + "x" * 400

# The report allows no script of its own, so a page around it does the measuring.
PROBE = """<iframe src="report.html" width="420" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const middle = (element) => { const box = element.getBoundingClientRect(); return box.left + box.width / 2; };
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    foreign: all("script, img, link, iframe, [src]").length + frames[0].performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    bars: all("rect.records").filter((bar) => bar.getBoundingClientRect().height > 0).length,
    pinToError: Math.abs(middle(all("a.pin")[0]) - middle(all("rect.errors")[0])),
    targets: all("a.pin").map((link) => page.querySelector(link.hash).querySelector("h3").textContent),
    landing: all(".landing code")[0].textContent,
    against: all(".against i").map((bar) => bar.getBoundingClientRect().width),
  });
};
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium on PATH")
def test_the_html_report_in_a_browser(tmp_path, incident_at):
    clock = Clock()
    lines = clock.lines("INFO ok", times=400) + clock.lines(f"ERROR {MESSAGE}") + clock.lines("INFO ok", times=199)
    log = make_log(lines)
    page = render_report("html", log, Report(len(log), (incident_at(log, 400),)), notes=[Mark(5, 9, "<b>deploy</b>")])
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE)

    command = [BROWSER, *FLAGS, f"--user-data-dir={tmp_path}/profile", "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))

    assert (seen["title"], seen["foreign"], seen["overflow"], seen["bars"]) == ("Log report: test.log", 0, 0, 120)
    assert seen["pinToError"] < 4
    assert seen["targets"] == [f"1 · high {MESSAGE}", "<b>deploy</b>"]
    assert seen["landing"] == lines[400]
    assert seen["against"][0] < 3 < 50 < seen["against"][1]
