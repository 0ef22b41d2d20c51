"""What the user leaves on a log, kept in the user's data folder.

`notes` are marks on lines, `decisions` are what the user concluded about incidents, and `views` are where the viewer
was left. All three name their records by `anchors`.
"""

from logscope.store.marks.notes import Mark, load_marks, remove_mark, save_mark, stored_mark

__all__ = ["Mark", "load_marks", "remove_mark", "save_mark", "stored_mark"]
