"""Every key of the log page. The help, the command palette and the bindings are all read from this table."""

from typing import NamedTuple


class Key(NamedTuple):
    keys: str
    action: str
    """The path of a method, starting from `ActionGroups`."""
    meaning: str

    @property
    def label(self) -> str:
        return " ".join(_LABELS.get(name, name.replace("ctrl+", "^")) for name in self.keys.split())


_LABELS = {
    "down": "↓",
    "up": "↑",
    "left": "←",
    "right": "→",
    "pagedown": "pgdn",
    "pageup": "pgup",
    "escape": "esc",
    "backspace": "bksp",
}

SECTIONS: dict[str, tuple[Key, ...]] = {
    "Incidents": (
        Key("]", "incidents.next", "Next incident"),
        Key("[", "incidents.previous", "Previous incident"),
        Key("}", "incidents.next_finding", "Next finding within it"),
        Key("{", "incidents.previous_finding", "Previous finding"),
        Key(".", "incidents.revisit", "Back to this incident"),
        Key("i", "pages.incidents", "All incidents, with evidence"),
        Key("I", "display.toggle_panel", "Hide or show their panel"),
        Key("x", "incidents.toggle_expected", "Mark this template as expected"),
    ),
    "Your conclusion": (
        Key("K", "conclusion.toggle_cause", "Mark this line as the cause"),
        Key("A", "conclusion.open", "Retitle, split, merge, dismiss"),
    ),
    "Look closer": (
        Key("enter p", "pages.detail", "Fields, JSON, the whole trace"),
        Key("o tab", "display.toggle_open", "Open a trace or folded repeats"),
        Key("@", "pages.services", "Services, on one time axis"),
        Key("#", "pages.errors", "Errors, in groups"),
        Key("t", "pages.templates", "Templates"),
        Key("*", "filters.follow_value", "Follow this id in all sources"),
        Key("C", "pages.compare", "Compare selection or incident"),
        Key("!", "pages.notices", "Notices about the input"),
    ),
    "Search": (
        Key("/", "search.ask", "Search"),
        Key("n", "search.next", "Next match"),
        Key("N", "search.previous", "Previous match"),
        Key("e", "navigation.next_error", "Next error"),
        Key("E", "navigation.previous_error", "Previous error"),
        Key("w", "navigation.next_warning", "Next warning"),
        Key("W", "navigation.previous_warning", "Previous warning"),
        Key(":", "navigation.ask", "Go to a time or a line"),
    ),
    "Filter": (
        Key("&", "filters.ask", "Add a filter"),
        Key("L", "filters.cycle_level", "Warnings up, errors, or all"),
        Key("S", "filters.only_source", "Show only this source"),
        Key("=", "filters.only_template", "Show only this template"),
        Key("X", "filters.hide_template", "Hide this template"),
        Key("+", "filters.more_context", "More context"),
        Key("-", "filters.less_context", "Less context"),
        Key("backspace", "filters.undo", "Undo the last filter"),
        Key("ctrl+f", "filters.toggle", "Full log, and back"),
        Key("H", "named.open", "Named filters and highlights"),
    ),
    "Ask": (
        Key("%", "questions.values", "A field's top values"),
        Key("B", "questions.breakdown", "Count and percentiles by field"),
        Key(";", "questions.ask_sql", "SQL"),
    ),
    "Keep and share": (
        Key("v", "marks.select", "Start or end a selection"),
        Key("m", "marks.toggle", "Mark or unmark it"),
        Key("a", "marks.ask_note", "Write a note"),
        Key("'", "marks.next", "Next mark"),
        Key("M", "pages.marks", "All marks and notes"),
        Key("c y", "export.copy", "Copy the record or selection"),
        Key("s", "export.ask_save", "Save selected or filtered lines"),
        Key("R", "export.ask_report", "Write the report"),
    ),
    "Move": (
        Key("j down", "navigation.down", "Line down"),
        Key("k up", "navigation.up", "Line up"),
        Key("space pagedown", "navigation.page_down", "Page down"),
        Key("b pageup", "navigation.page_up", "Page up"),
        Key("d ctrl+d", "navigation.half_down", "Half a page down"),
        Key("u ctrl+u", "navigation.half_up", "Half a page up"),
        Key("g home", "navigation.to_start", "Start"),
        Key("G end", "navigation.to_end", "End"),
        Key("h left", "navigation.left", "Left"),
        Key("l right", "navigation.right", "Right"),
        Key("F", "navigation.follow", "Follow the end"),
        Key("`", "navigation.back", "Back from the last jump"),
        Key(",", "resume.resume", "Back to where you left"),
    ),
    "Timeline": (
        Key("z", "timeline.zoom_in", "Zoom in, or to the selection"),
        Key("Z", "timeline.zoom_out", "Zoom out"),
        Key(">", "timeline.later", "One column later"),
        Key("<", "timeline.earlier", "One column earlier"),
    ),
    "Display": (
        Key("r", "display.toggle_raw", "Raw lines or compact headers"),
        Key("ctrl+w", "display.toggle_wrap", "Wrap long lines"),
        Key("O", "display.toggle_folding", "Fold repeats, or stop"),
        Key("f", "pages.columns", "Choose fields as columns"),
        Key("T", "display.ask_zone", "Change the time zone"),
        Key("D", "viewer.toggle_theme", "Light or dark"),
    ),
    "General": (
        Key("? f1", "pages.help", "Help"),
        Key("ctrl+p", "viewer.action_command_palette", "Command palette"),
        Key("escape", "cancel", "Cancel job, selection or search"),
        Key("q", "viewer.leave", "Quit"),
    ),
}
KEYS = tuple(key for section in SECTIONS.values() for key in section)
