"""Finds a report format among the plugins, built-in or not, and renders with it."""

from collections.abc import Sequence

from logscope.analysis.findings import Report
from logscope.config import Settings, unknown_name
from logscope.pipeline import registry_for
from logscope.plugin_host.guards import ContentReporter
from logscope.reports.incidents.content import ReportContent
from logscope.store.log import Log
from logscope.store.marks import Mark


def find_reporter(name: str, settings: Settings) -> ContentReporter:
    known = []
    for reporter in registry_for(settings).reporters():
        if reporter.name == name:
            return reporter
        known.append(reporter.name)
    raise unknown_name("No report format", name, known)


def render_report(
    format: str | ContentReporter,
    log: Log,
    report: Report,
    *,
    notes: Sequence[Mark] = (),
    mask: bool = True,
    top: int | None = None,
    width: int = 80,
    colour: bool = False,
    verbose: bool = False,
) -> str:
    """`format` is a reporter, or the name of an installed one. `top` limits the incidents listed."""
    reporter = find_reporter(format, Settings()) if isinstance(format, str) else format
    content = ReportContent(log, report, notes, mask, top, width, colour, verbose)
    return reporter.render(log, content.report, content)
