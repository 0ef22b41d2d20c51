"""How the log is shown: folds, raw lines, wrapping, the zone and the theme."""

from dataclasses import replace
from typing import TYPE_CHECKING

from logscope.errors import LogscopeError
from logscope.parsing.zones import local_zone_name, zone_named
from logscope.tui.part import Part
from logscope.tui.prompt import Prompt

if TYPE_CHECKING:
    from logscope.tui.log_page import LogPage


class Showing(Part):
    def __init__(self, page: "LogPage") -> None:
        super().__init__(page)
        self.panel = True
        self._chosen_folding: bool | None = None
        self._folding = False
        self._visited: set[int] = set()
        self._unfolded: dict[int, list[int]] = {}

    def refold(self, *, reconsider: bool) -> None:
        """Folding is off in a tail, where each new line should be seen to arrive, unless the user asks for it."""
        desk = self.desk
        if self._chosen_folding is not None:
            self._folding = self._chosen_folding
        elif reconsider:
            self._folding = not self.viewer.tail and not desk.following and desk.listing.suits_folding()
        revealed = self._visited.union(
            (incident.record for incident in desk.incidents),
            (mark.first for mark in desk.marks),
            *self._unfolded.values(),
        )
        desk.listing.fold(self._folding, revealed)

    def reveal(self, record: int) -> None:
        if len(self.desk.listing) and self.desk.listing.head(record) != record:
            self._visited.add(record)
            self.refold(reconsider=False)

    def toggle_open(self) -> None:
        record, listing = self.record, self.desk.listing
        self.page.moving.pause()
        run = listing.at(listing.run(record)).tolist()
        head = next((head for head, members in self._unfolded.items() if record in members), None)
        if len(run) > 1:
            self._unfolded[record] = run
        elif len(self.pane.rows.entry(record).raw_lines) > 1:
            self.desk.opened ^= {record}
        elif head is not None:
            self._visited -= set(self._unfolded.pop(head))
        else:
            raise LogscopeError("Nothing is folded here.")
        self.refold(reconsider=False)

    def toggle_folding(self) -> None:
        self._chosen_folding = not self._folding
        self._unfolded.clear()
        self._visited = set() if self.pane.record is None else {self.pane.record}
        self.refold(reconsider=False)
        self.page.say("Repeats are folded." if self._folding else "Every repeat has its own row.")

    def toggle_panel(self) -> None:
        self.panel = not self.panel

    def toggle_raw(self) -> None:
        self.desk.look = replace(self.desk.look, raw=not self.desk.look.raw)

    def toggle_wrap(self) -> None:
        self.desk.look = replace(self.desk.look, wrap=not self.desk.look.wrap)

    def toggle_column(self, name: str) -> None:
        columns = self.desk.look.columns
        columns = tuple(each for each in columns if each != name) if name in columns else (*columns, name)
        self.desk.look = replace(self.desk.look, columns=columns, raw=False)

    def toggle_theme(self) -> None:
        self.viewer.theme = "light" if self.viewer.current_theme.dark else "dark"

    def ask_zone(self) -> None:
        usual = [zone for zone in ("UTC", local_zone_name(), self.desk.log.timezone) if zone != self.desk.look.zone]
        other = next(iter(usual), "UTC")

        def switch(text: str) -> None:
            name = {"": other, "local": local_zone_name()}.get(text.strip(), text.strip())
            zone_named(name)
            self.desk.look = replace(self.desk.look, zone=name)

        self.page.prompt = Prompt("show times in ", switch, hint=f"Europe/Oslo, +02:00, local, or enter for {other}")
