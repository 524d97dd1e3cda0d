"""Why a model was partitioned as it was."""

import html
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from dagcut import _checks, _native
from dagcut.types import Path


class Answer(Mapping[str, Any]):
    """Prints as the command's text, and holds the keys of its JSON output."""

    def __init__(self, text: str, json_text: str) -> None:
        self._text = text
        self._json_text = json_text

    @cached_property
    def _fields(self) -> dict[str, Any]:
        return dict(json.loads(self._json_text))

    def __getitem__(self, key: str) -> Any:
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return self._text.rstrip("\n")


class Explanation(Answer):
    """The answer of `dagcut explain`, which takes further questions. A notebook draws it."""

    def __init__(self, native: _native.Explanation, title: str) -> None:
        super().__init__(*native.whole())
        self._native = native
        self._title = title

    def node(self, name: str) -> Answer:
        """Where the node of this name, or with an output of this name, went, and why."""
        return Answer(*self._native.node(_checks.expect("name", name, str)))

    def apart(self, first: str, second: str) -> Answer:
        """Why two nodes do not share a subgraph."""
        return Answer(*self._native.apart(*_checks.list_of("the names", (first, second), str)))

    def to_html(self) -> str:
        """The report: one page that needs no other file and no network."""
        return self._native.html(self._title)

    def to_dot(self) -> str:
        """The graph for Graphviz, with a cluster for each subgraph."""
        return self._native.dot(self._title)

    def report(self, path: Path) -> None:
        """Writes one of those two, as the name ends in .html or .dot."""
        self._native.save(self._title, path)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        return (
            f'<iframe srcdoc="{html.escape(self.to_html())}" sandbox="allow-scripts" '
            'title="dagcut report" style="width: 100%; height: 40em; border: 0"></iframe>'
        )
