"""The outcome of each recipe that a run has finished, so that equal inputs are translated once."""

from __future__ import annotations

import marshal
import sqlite3
from collections.abc import Iterable

from spvkit.batch._scratch import blob
from spvkit.batch._tasks import Outcome, Task


class Done:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE done (recipe PRIMARY KEY, body)")

    def add(self, tasks: Iterable[Task], outcomes: Iterable[Outcome]) -> None:
        rows = [
            (blob(task.recipe), blob(marshal.dumps((task.output, *outcome))))
            for task, outcome in zip(tasks, outcomes, strict=True)
        ]
        self._database.executemany("INSERT INTO done VALUES (?, ?)", rows)

    def among(self, tasks: Iterable[Task]) -> set[bytes]:
        """Return those of their recipes that are done."""
        recipes = [blob(task.recipe) for task in tasks]
        query = f"SELECT recipe FROM done WHERE recipe IN ({', '.join('?' * len(recipes))})"
        return {recipe for (recipe,) in self._database.execute(query, recipes)}

    def find(self, recipe: bytes) -> tuple[Outcome, str | None]:
        """Return its outcome, and the output that this was for."""
        query = "SELECT body FROM done WHERE recipe = ?"
        output, *fields = marshal.loads(self._database.execute(query, [blob(recipe)]).fetchone()[0])
        return Outcome(*fields), output
