"""The page that runs SQL over a scope. A row leads to its record, or to the first record of its group."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.text import Text

from logscope.errors import LogscopeError
from logscope.reports.tables.short_query import short_query
from logscope.tui.questions.completion import Completer
from logscope.tui.questions.question_page import Asking, QuestionPage
from logscope.tui.questions.sql_table import SqlTable
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.drawing import fit, paragraph
from logscope.tui.widgets.prompt import Prompt
from logscope.wording import counted

_EXAMPLES = (
    "select source, level, count(*) from log group by 1, 2 order by 3 desc",
    "select time, duration_s, message from log where duration_s > 1 order by 2 desc",
    "select source, route, quantile_disc(duration_s, 0.95) as p95 from log where route is not null group by 1, 2",
)
_DETAIL_ROWS = 3
_QUERY_ROWS = 2


@dataclass
class SqlMemory:
    """What the page shows when it is opened again."""

    history: list[str] = field(default_factory=lambda: list(reversed(_EXAMPLES)))
    sql: str = ""
    scope: Hashable = None
    table: SqlTable | None = None
    row: int = 0


class SqlPage(QuestionPage):
    REOPEN = ";"

    def __init__(self, asking: Asking, memory: SqlMemory) -> None:
        super().__init__(asking)
        self._memory, self._completer = memory, Completer()
        self._first_column, self.index = 0, memory.row
        self.bind(";", lambda: self._open_prompt(""))
        self.bind("e", lambda: self._open_prompt(memory.sql))
        self.bind_row("o", self.choose)
        self.bind("h left", lambda: self._shift(-1))
        self.bind("l right", lambda: self._shift(1))
        if asking.answers.is_working_on((self.scopes.current.key, memory.sql)):
            self._run(memory.sql)
        self._open_prompt("")
        self._learn_columns()

    def ask(self) -> None:
        self._learn_columns()
        if self._memory.sql:
            self._run(self._memory.sql)

    def press(self, key: str, character: str | None) -> bool:
        if self.prompt and key == "shift+tab":
            self.change_scope(1)
            return True
        was_asking, is_handled = self.prompt is not None, super().press(key, character)
        if was_asking and self.prompt is None and not self._memory.sql:
            self.close()
        return is_handled

    def close(self) -> None:
        self._memory.row = self.index
        super().close()

    def show_failure(self, error: LogscopeError) -> None:
        if self.prompt is None:
            self._open_prompt(self._memory.sql).show_error(error)
        else:
            self.failure = str(error)
        self._memory.sql = ""

    def count(self) -> int:
        return self._memory.table.height if self._memory.table else 0

    def choose(self) -> None:
        table = self._memory.table
        assert table
        if table.records is None or (record := table.records[self.index]) is None:
            raise LogscopeError("This row leads to no record. It would with the columns source and line.")
        self.go_to(table.log, record)

    def hints(self) -> tuple[tuple[str, str], ...]:
        table = self._memory.table
        go = [("enter", "go to the record")] if table and table.height and table.records else []
        sideways = [("h l", "columns")] if self._first_column or self._overflows(self.viewer.size.width - 2) else []
        return super().hints() or (*go, ("e", "edit"), (";", "new query"), *sideways, ("q", "back"))

    def draw_title(self) -> Text:
        facts = ""
        if table := self._memory.table:
            facts = f"  {'the first ' * table.is_cut}{counted(table.height, 'row')}"
            facts += ", from before the scope changed" * (self._memory.scope != self.scopes.current.key)
        return Text.assemble(("SQL", self.palette.strong), (facts, self.palette.muted))

    def draw_subtitle(self, width: int) -> list[Text]:
        query = paragraph(self._memory.sql, width, self.palette.accent)[:_QUERY_ROWS] if self._memory.sql else []
        return [*super().draw_subtitle(width), *query]

    def empty_message(self) -> str:
        if self.failure or not self._memory.sql:
            return self.failure
        if self._memory.table:
            return "No rows."
        return "Running…" if self.asking.answers.is_running else "It did not finish."

    def draw(self, width: int, height: int) -> list[Text]:
        lines = super().draw(width, height)
        if self._memory.sql or self.failure:
            return lines
        palette, lines = self.palette, lines[:-1]
        lines.append(self.section("Examples, which ↑ recalls", width))
        lines += (line for example in _EXAMPLES for line in paragraph(example, width, palette.accent))
        lines += [Text(), self.section("Columns of the table log. Durations are in seconds, and sizes in bytes", width)]
        return [*lines, *paragraph("  ".join(self._completer.columns)[: width * height], width, palette.soft)]

    def draw_headings(self, width: int) -> list[Text]:
        return [Text.assemble(" ", self._draw_cells(None, width - 2), style=self.palette.muted)] if self.count() else []

    def draw_row(self, index: int, width: int) -> Text:
        return self._draw_cells(index, width - 1)

    def draw_details(self, width: int, height: int) -> list[Text]:
        """What was cut from the chosen row."""
        assert self._memory.table
        table = self._memory.table
        widths = zip(table.columns[self._first_column :], table.widths(self._first_column, width - 2), strict=False)
        if not (cut := [column for column, room in widths if column.width > room]):
            return []
        widest = max(cut, key=lambda column: len(column.cells[self.index]))
        lines = paragraph(widest.cells[self.index][: width * _DETAIL_ROWS], width, self.palette.soft)
        return [self.section(widest.name, width), *[*lines, *[Text()] * _DETAIL_ROWS][:_DETAIL_ROWS]]

    def _draw_cells(self, row: int | None, width: int) -> Text:
        """A row, or the headings."""
        assert self._memory.table
        table, line = self._memory.table, Text()
        for column, room in zip(
            table.columns[self._first_column :], table.widths(self._first_column, width), strict=False
        ):
            cell = column.name if row is None else column.cells[row]
            text = Text(" " * (room - cell_len(cell)) * column.is_number + cell)
            if column.is_number and row is not None:
                text.stylize(self.palette.accent)
            line.append(fit(text, room)).append("  ")
        line.rstrip()
        return line

    def _overflows(self, width: int) -> bool:
        if (table := self._memory.table) is None:
            return False
        widths = table.widths(self._first_column, width)
        return self._first_column + len(widths) < len(table.columns) or sum(widths) + 2 * len(widths) - 2 > width

    def _shift(self, direction: int) -> None:
        if direction < 0 or self._overflows(self.viewer.size.width - 2):
            self._first_column = max(self._first_column + direction, 0)

    def _open_prompt(self, text: str) -> Prompt:
        hint = "tab completes  ↑ earlier" + "  esc to the rows" * bool(self._memory.sql)
        self.prompt = Prompt(";", self._run, text, hint, self._memory.history)
        self.prompt.complete = lambda before: self._completer.complete(before)
        return self.prompt

    def _learn_columns(self) -> None:
        scope = self.scopes.current
        self.viewer.jobs.start(
            "page", lambda _: Completer.of(scope.log, scope.offers()), lambda found: setattr(self, "_completer", found)
        )

    def _run(self, sql: str) -> None:
        if not sql.strip():
            return
        memory, scope = self._memory, self.scopes.current
        memory.sql, memory.scope, memory.table = sql, scope.key, None
        self._first_column = self.index = 0

        def work(progress: ReportProgress) -> SqlTable:
            return SqlTable.of(scope.log, short_query(scope.log, scope.ids(), sql, progress))

        self.start(sql, work, lambda table: setattr(memory, "table", table), "querying")
