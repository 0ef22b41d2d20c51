"""Copying to the clipboard, saving raw lines to a file, and writing the report or cases for training."""

import os
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from logscope.atomic_write import replacing, write_atomically
from logscope.errors import LogscopeError
from logscope.parsing.lines.ansi import clean_text
from logscope.reports.printable import printable
from logscope.reports.render import render_report
from logscope.tui.log_view.actions.base import Actions
from logscope.tui.state.jobs import ReportProgress
from logscope.tui.widgets.prompt import Prompt
from logscope.wording import counted

_CLIPBOARD_BYTES = 500_000  # tmux drops a sequence over 1 MB, and base64 adds a third
_WRITTEN_AT_ONCE = 2000  # records; joining them copies their text several times
_REPORT_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


class ExportActions(Actions):
    def copy(self) -> None:
        ids = self.state.chosen_ids() if self.state.selection else np.array([self.record])
        self._check_size(len(ids))
        self._check_size(int(self.state.log.columns(ids).length.sum()))
        self.copy_text("\n".join(self.state.log.texts(ids)), counted(len(ids), "record"))
        self.state.clear_selection()

    def copy_text(self, text: str, what: str) -> None:
        self._check_size(len(text.encode(errors="replace")))
        lines = ("\t".join(map(printable, line.split("\t"))) for line in clean_text(text).split("\n"))
        self.viewer.copy_to_clipboard("\n".join(lines))
        self.viewer.say(f"Copied {what}.")

    def ask_save(self) -> None:
        self.require_finished_filter()
        log, ids = self.state.log, self.state.chosen_ids()
        if not len(ids):
            raise LogscopeError("There are no records to save.")

        def save(path: Path, report_progress: ReportProgress) -> str:
            saved, oldest = 0, ids.start if isinstance(ids, range) else ids.min()
            with replacing(path) as file:
                for batch, texts in log.text_batches(ids):
                    report_progress(saved / len(ids))
                    if oldest < log.ids.start or log.has_left_spool(batch):
                        raise LogscopeError("The first of those records have aged out. Choose again.")
                    for part in texts.to_frame().iter_slices(_WRITTEN_AT_ONCE):
                        file.write((part.to_series().str.join("\n").item() + "\n").encode())
                    saved += len(batch)
            return f"Saved {counted(saved, 'record')} to {path}."

        self._ask_path(f"save {counted(len(ids), 'record')} to ", "excerpt", ".log", save)

    def ask_report(self) -> None:
        marks = self.state.marks
        if self.state.snapshot.report is None or self.state.in_preview:
            raise LogscopeError("Still looking for incidents. Try again in a moment.")

        def write(path: Path, _: ReportProgress) -> str:
            if path.suffix.lower() not in _REPORT_FORMATS:
                raise LogscopeError("End the report's name with .html or .md.")
            # While the name was typed, records may have aged out, or a conclusion come through.
            log, report = self.state.log, self.state.snapshot.report
            assert report
            held = [mark for mark in marks if mark.first in log.ids]
            write_atomically(
                path, render_report(_REPORT_FORMATS[path.suffix.lower()], log, report, notes=held).encode()
            )
            return f"Wrote {path}, with secrets masked."

        self._ask_path("write the report to ", "report", ".html", write, hint="end it with .md for Markdown")

    def ask_cases(self) -> None:
        from logscope.reports.cases import export_cases, labelled_incidents  # it loads the trainer's reader

        if (report := self.state.snapshot.report) is None:
            raise LogscopeError("Still looking for incidents. Try again in a moment.")
        labelled_incidents(report)

        def write(folder: Path, report_progress: ReportProgress) -> str:
            export = export_cases(self.state.log, report, folder, report_progress)
            wrote = f"Wrote {counted(len(export.cases), 'case')}, with secrets masked."
            command = f"logscope train {shlex.quote(str(folder))} --method ranking -o ours.model"
            return " ".join([wrote, *export.remarks, f"Next: {command}"])

        def submit(text: str) -> None:
            if not text.strip():
                raise LogscopeError("Name a folder, or press esc.")
            self._start(partial(write, Path(os.path.expanduser(text.strip()))))

        self.viewer.ask(Prompt("export cases to ", submit, text="logscope-cases", hint="a folder for each system"))

    def _start(self, write: Callable[[ReportProgress], str]) -> None:
        self.jobs.when_free("export", partial(self.jobs.start, "export", write, self.viewer.say, label="writing"))

    def _ask_path(
        self, label: str, stem: str, suffix: str, write: Callable[[Path, ReportProgress], str], hint: str = ""
    ) -> None:
        names = (f"logscope-{stem}{f'-{number}' * (number > 1)}{suffix}" for number in range(1, 1000))
        warned: list[Path] = []

        def submit(text: str) -> None:
            try:
                path = Path(text.strip()).expanduser()
                exists, is_file = path.exists(), path.is_file()
            except (OSError, RuntimeError) as error:
                raise LogscopeError(f"Cannot use that name: {error}.") from error
            if exists and not is_file:
                raise LogscopeError(f"{path} is not a plain file. Give a file's name.")
            if exists and path not in warned:
                warned.append(path)
                raise LogscopeError(f"{path} exists. Press enter again to replace it.")
            self._start(partial(write, path))

        self.viewer.ask(
            Prompt(label, submit, text=next((name for name in names if not Path(name).exists()), ""), hint=hint)
        )

    def _check_size(self, size: int) -> None:
        if size > _CLIPBOARD_BYTES:
            raise LogscopeError(f"Terminals will not copy over {_CLIPBOARD_BYTES // 1000} kB. Press s to save it.")
