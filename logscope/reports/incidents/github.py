"""GitHub Actions annotations, one line an incident."""

from logscope.reports.incidents.content import ReportContent

_COMMANDS = {"high": "error", "medium": "warning", "low": "notice"}


def render(content: ReportContent) -> str:
    lines = []
    for entry in content.entries:
        incident = entry.incident
        reasons = [f"{row.label}: {' · '.join(filter(None, [row.text, row.place, *row.facts]))}" for row in entry.rows]
        message = _data("\n".join([f"{entry.place}: {entry.landing}", *reasons]))
        properties = f"file={_property(incident.source)},line={incident.line},title={_property(incident.headline)}"
        lines.append(f"::{_COMMANDS[incident.severity]} {properties}::{message}\n")
    return "".join(lines)


def _data(text: str) -> str:
    # `##[` begins the older form of command, wherever on a line it stands.
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
