"""Templates that the user has marked as expected, kept for each project in the user's data folder."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import platformdirs
from numpy.typing import ArrayLike, NDArray

from logscope.atomic_write import write_atomically
from logscope.errors import LogscopeError
from logscope.parsing.templates.matching import TemplateMatcher
from logscope.parsing.templates.secrets import shareable_stored_template, shareable_template
from logscope.parsing.templates.table import MASKING_VERSION, Templates
from logscope.parsing.templates.value_slots import KNOWN_MASKINGS
from logscope.store.earlier_templates import EarlierTemplates
from logscope.store.log import Log

VERSION = 1


def current_project() -> Path:
    """The repository that holds the working folder, or else the working folder."""
    folder = Path.cwd()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


class Expected:
    """One file a template, so that two running copies of logscope cannot undo each other's marks."""

    def __init__(self, project: Path | None = None) -> None:
        self.project = (project or current_project()).resolve()
        self._folder = platformdirs.user_data_path("logscope") / "expected" / _digest(os.fsencode(self.project))
        self.problems: list[str] = []
        """Marks that could not be read, and so do not apply."""
        self.revision = 0
        """Rises with each change."""
        self._templates: Templates | None = None
        self._covered_earlier: dict[int, bool | None] = {}  # by record
        self._load()

    def list(self) -> list[str]:
        return [*map(self._shareable, self._texts)]

    def __contains__(self, template: str) -> bool:
        return bool(self._stored_as(template))

    def add(self, template: str, among: Templates | None = None) -> None:
        """`among` is the table that it comes from. Without that, any open log may show a part of it to be a secret."""
        template = shareable_template(template, among.originals if among else ())
        mark = {"version": VERSION, "masking": MASKING_VERSION, "project": str(self.project), "template": template}
        write_atomically(self._path(template), json.dumps(mark).encode())
        self._load()

    def remove(self, template: str) -> None:
        for path in map(self._path, self._stored_as(template)):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise LogscopeError(f"Cannot remove {path}: {error.strerror}.") from error
        self._load()

    def covers(self, log: Log, records: ArrayLike, templates: ArrayLike) -> NDArray[np.bool_]:
        """Whether a mark covers each of these records, which have these template ids. They may have aged out."""
        if self._templates is not log.templates:
            current = [text for text in self._texts if text not in self._earlier_texts]
            self._templates, self._matcher, self._covered_earlier = log.templates, TemplateMatcher(current), {}
        is_covered = self._matcher.match(log.templates)[np.asarray(templates, np.int64)] >= 0
        if self._earlier_texts:
            is_covered |= self._covers_earlier(log, np.asarray(records, np.int64))
        return is_covered

    def _covers_earlier(self, log: Log, records: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Marks of masking version 1 go by the record, as today's template may join several of that version's."""
        known = {record: self._covered_earlier.get(record) for record in records.tolist()}
        new = [record for record, covered in known.items() if covered is None and record in log.ids]
        found = self._earlier.find(log, np.array(new, np.int64))[0] >= 0
        self._covered_earlier = known | dict(zip(new, found.tolist(), strict=True))
        return np.array([self._covered_earlier[record] for record in records.tolist()], np.bool_)

    def _stored_as(self, template: str) -> set[str]:
        """An early release stored marks with their secrets."""
        safe = shareable_template(template)
        return {
            text
            for text in self._texts
            if text == template or {self._shareable(text), shareable_template(text)} & {template, safe}
        }

    def _shareable(self, text: str) -> str:
        return shareable_stored_template(text) if text in self._earlier_texts else shareable_template(text)

    def _path(self, template: str) -> Path:
        return self._folder / f"{_digest(template.encode())}.json"

    def _load(self) -> None:
        texts, earlier, problems = [], set(), []
        for path in self._folder.glob("*.json"):
            try:
                mark = json.loads(path.read_bytes())
                if mark["version"] != VERSION or mark["masking"] not in KNOWN_MASKINGS:
                    problems.append(f"The expected template in {path} is from another version and does not apply.")
                else:
                    texts.append(mark["template"].encode().decode())
                    if mark["masking"] != MASKING_VERSION:
                        earlier.add(texts[-1])
            except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
                problems.append(f"The expected template in {path} cannot be read. Delete that file.")
        self._texts, self._earlier_texts, self.problems = sorted(texts), earlier, problems
        self._earlier = EarlierTemplates(sorted(earlier))
        self._templates = None
        self.revision += 1


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
