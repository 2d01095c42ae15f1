"""A table's runs judged in memory, with no warehouse and no store."""

from collections import defaultdict
from datetime import datetime, timedelta, timezone

from dw_core.checks import rules, shape
from dw_core.checks.inputs import CheckInput, Column, LearnedShape, Profile, SeriesHistory
from dw_core.config.tables import TableSettings

MONDAY = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)


def columns(text):
    return tuple(Column(*part.strip().split(" ", 1)) for part in text.split(";"))


class Judged:
    def __init__(self, **settings):
        self.settings = TableSettings.model_validate(settings)
        self.at, self.learned, self.history = MONDAY, LearnedShape(), defaultdict(SeriesHistory)

    def run(self, days=1, *, rows=1000, schema="id int", timezone="UTC", window=None, **measured):
        """The same measurements once a day. Returns the last day's results by label."""
        for _ in range(days):
            profile = Profile(columns(schema), rows, **measured)
            history = dict(self.history)
            self.inputs = CheckInput(
                "main.orders", self.at, self.settings, profile, self.learned, history, None, timezone, window
            )
            results = rules.judge(self.inputs)
            self.learned = shape.learn(self.inputs, failed=any(r.outcome == "fail" for r in results))
            for result in results:
                if result.value is not None and result.outcome != "fail":
                    self.history[result.series].points.append((self.at, result.value))
            self.at += timedelta(days=1)
        return {result.label: result for result in results}

    def outcome(self, label, days=1, **measured):
        return self.run(days, **measured)[label].outcome
