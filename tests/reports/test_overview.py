"""The lanes, the chain of blame and the error groups in the HTML and Markdown reports."""

import html
import re
import subprocess
import sys

import pytest

import logscope
from logscope.reports.render import render_report

SECRET = "Hk7" + "qLmZp2XvWn"


def write(path, lines):
    path.write_text("".join(f"2025-03-04T10:{at // 60:02}:{at % 60:02}Z {text}\n" for at, text in sorted(lines)))


@pytest.fixture
def logs(tmp_path):
    work = [(second, "INFO handled an order") for second in range(300)]
    trace = (
        f"\nx.ConnectException: Connection refused: db://app:{SECRET}@db:5432\n\tat shop.Orders.save(Orders.java:41)"
    )
    write(tmp_path / "db.log", [*work[:240], (240, "FATAL out of memory, aborting")])
    write(tmp_path / "cart.log", work + [(at, f"ERROR could not save{trace}") for at in range(241, 300)])
    calls = [(at, "ERROR call to http://cart:81/pay timed out") for at in range(242, 300)]
    write(tmp_path / "<i>web.log", work + calls + [(at, "WARN <b>bad</b> login") for at in range(5, 300, 40)])
    return tmp_path


def report(logs, format, **options):
    return render_report(format, logscope.read(logs), logscope.scan(logs), **options)


def test_markdown_has_the_lanes_the_chain_and_the_error_groups(logs):
    text = report(logs, "markdown")
    assert re.search(r"^db +[▁-▆]+✗┄+ +1  suspect.*\ncart +[▁-▆]+▓+ +59  .*→ db\n<i>web ", text, re.MULTILINE)
    assert "- `<i>web` → `cart` → `db`: calls cannot reach it (59 lines)" in text
    assert re.search(r"\*\*new\*\*: `ConnectException: .*` at `shop.Orders.save \(Orders.java:41\)` \(59× ", text)
    assert "- **routine**: `<b>bad</b> login` (8× " in text


def test_html_has_them_too_and_keeps_log_text_as_text(logs):
    page = report(logs, "html")
    assert [html.unescape(name) for name in re.findall(r'class="name">(.*?)<', page)] == ["db", "cart", "<i>web"]
    words = " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())
    assert "<i>web → cart → db calls cannot reach it" in words and "routine <b>bad</b> login" in words
    assert "at shop.Orders.save (Orders.java:41)" in words and 'class="silence"' in page
    assert "<i>web" not in page and "<b>bad" not in page


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_an_error_group_is_masked_unless_that_is_turned_off(logs, format):
    assert SECRET not in report(logs, format)
    assert SECRET in report(logs, format, mask=False).rpartition("Error groups")[2]


def test_a_stale_file_squeezes_no_chart(logs):
    (logs / "cron.log").write_text("2025-02-24T10:00:00Z INFO tick\n")
    page = report(logs, "html")
    assert page.count("Only Mar 04 10:00:00–10:04:59 (4 min 59 s) is shown.") == 2
    assert 75 < float(re.search(r'class="pin high" style="left: ([\d.]+)%', page)[1]) < 85


def test_one_service_has_no_lanes(logs):
    text = report(logs / "db.log", "markdown")
    assert "## Services" not in text and "## Error groups" in text


def test_the_other_formats_do_none_of_this_work(logs):
    script = f"""
import sys, logscope
from logscope.reports.render import render_report
for format in ("text", "json", "github"):
    render_report(format, logscope.read({str(logs)!r}), logscope.scan({str(logs)!r}))
print([name for name in sys.modules if "overview" in name])"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "[]\n"
