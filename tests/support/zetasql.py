"""ZetaSQL, the analyzer that BigQuery is built on. The emulator runs on DuckDB, and forgives much more."""

import json
import subprocess
from pathlib import Path

from tests.support.stand_ins import program_in


class ZetaSql:
    """It starts in the background, and the first question waits for it."""

    def __enter__(self):
        command = [program_in("bigquery", "python"), "-I", Path(__file__).with_name("zetasql_server.py")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def error_in(self, sql, tables):
        """Why it refuses a statement, or None. `tables` has the API's fields by (project, dataset, name)."""
        described = [{"path": path, "fields": fields} for path, fields in tables.items()]
        return self._ask(sql, described).get("error")

    def rows(self, sql, name, columns, rows):
        """Run a query on one table, called `name` alone. `columns` has each one's type by its name."""
        fields = [{"name": column, "type": kind} for column, kind in columns.items()]
        answer = self._ask(sql, [{"path": [name], "fields": fields, "rows": rows}])
        assert "error" not in answer, f"{answer['error']}\n{sql}"
        return [tuple(row) for row in answer["rows"]]

    def _ask(self, sql, tables):
        print(json.dumps({"sql": sql, "tables": tables}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())
