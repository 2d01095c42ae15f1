"""The names that dw-gate adds to a Dagster deployment. Users filter and alert on them, so they stay."""

from __future__ import annotations

import dagster as dg

RESOURCE = "dw"
TABLE_CHECK = "dw_checks"
HOLD_CHECK = "dw_hold"
INCIDENTS = dg.AssetKey(["dw", "incidents"])
AWAITING_CHECK = "nothing_awaits_a_decision"
DECIDE_JOB = "dw_decide"
STEP_JOB = "dw_mark_done"
CODE_JOB = "dw_send_code"
PUBLISH_JOB = "dw_publish"
CATCH_UP = "dw_catch_up"

# Metadata of definitions.
TABLE = "dw/table"
SETTINGS = "dw/settings"
GATED = "dw/gated"
CANDIDATE = "dw/candidate"

# Metadata of events.
AWAITS_PUBLICATION = "dw/awaits_publication"
LAST_GOOD = "dw/last_good"

# Tags of runs.
AT = "dw/at"
HELD = "dw/held"
FAILED = "dw/failed/"
"""Followed by the incident, since a tag can be looked up only by its whole value."""
CATCH_UP_STATE = "dw/catch_up"
CATCHES_UP = "dw/catches_up"
REBUILD = "dw/rebuild"
INCIDENT = "dw/incident"
CLAIM = "dw/claim"
PUBLISHES = "dw/publishes"
RUNS = "dw/runs"
