"""Notes on how a table was read. Saved files are passed on, so they get less than the terminal does."""


class Note(str):
    """The whole text, with a `shareable` one that has only counts and line numbers in place of a skipped
    line's text, the names of unused columns, or the labels of rows."""

    shareable: str

    def __new__(cls, text: str, shareable: str = "") -> "Note":
        note = super().__new__(cls, text)
        note.shareable = shareable or text
        return note


def shareable(note: str) -> str:
    return note.shareable if isinstance(note, Note) else note
