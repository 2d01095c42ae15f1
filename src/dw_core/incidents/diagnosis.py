"""Where a fault began, as far as measurement can tell. Stored as JSON: a new field needs a default.

Tables are named by their ids in the graph. Only `Join.missing_keys` and `Finding.segment` hold row values.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Kind = Literal[
    "source_nulls",  # A source or seed has the NULLs.
    "expression_nulls",  # A model's expression makes NULLs from values that are there.
    "missing_keys",  # A join finds no match, as the lookup lacks the keys.
    "filtered_keys",  # A join finds no match, as a filter excludes keys that exist.
    "source_duplicates",  # A source or seed repeats the key.
    "fan_out",  # A join matches several rows of its lookup.
    "model_duplicates",  # A model's union or key expression repeats keys that its inputs do not.
    "not_rebuilt",  # The stored table has the fault, and its SQL on today's inputs does not.
    "rows_lost",
    "rows_added",
    "segment_moved",  # The total holds, and rows changed segment.
    "stale",
    "schema",
    "edit",  # A model's SQL has changed, and its last good SQL does not give the fault.
    "source_values",  # A source or seed has wrong values, other than NULLs.
    "model_values",  # A model makes wrong values from inputs that do not have them.
]
WrongValues = Literal[
    "zeros", "blanks", "negatives", "level", "labels", "out_of_range", "not_accepted", "orphans", "restated"
]
CAUSE_NOT_FOUND = "Cause not found."


@dataclass(frozen=True)
class Join:
    """A join in the SQL of the finding's table."""

    lookup: str
    """The table that is joined, seen through any CTEs."""
    alias: str
    """What the SQL calls it."""
    keys: tuple[str, ...]
    """The columns that are looked up."""
    lookup_keys: tuple[str, ...]
    """The columns of `lookup` that they are compared with."""
    outer: bool = True
    """An outer join leaves NULLs where an inner one loses rows."""
    condition: str = ""
    keys_from: str | None = None
    """The table that `keys` are read from."""
    output_keys: tuple[str, ...] = ()
    """What the finding's table calls `keys`. Empty if it does not select them all."""
    root: str | None = None
    """The seed or source from which the lookup takes its keys. It may be `lookup` itself."""
    root_keys: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    """The conditions that exclude keys which exist."""
    filter_table: str | None = None
    """The model whose SQL holds `filters`."""
    filter_clause: Literal["on", "where"] | None = None
    missing_rows: int = 0
    missing_count: int = 0
    """Distinct keys that the lookup lacks."""
    filtered_rows: int = 0
    filtered_count: int = 0
    null_key_rows: int = 0
    """Rows that have no key to look up."""
    missing_keys: tuple[tuple[str, ...], ...] = ()
    """The commonest of them, as text. Listed only if `root` is a seed and the domain allows it."""
    near_misses: int = 0
    """How many of them would match but for case or spaces."""


@dataclass(frozen=True)
class Duplicates:
    """A repeated key: of the finding's table, or for `fan_out` of the join's lookup."""

    key: tuple[str, ...]
    rows: int
    surplus: int
    """Rows beyond the first of each key."""
    differing: tuple[str, ...] | None = None
    """Columns in which the copies of a key differ. Empty for exact copies, None if not measured."""
    path: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each node from the origin's child down to the failed table, with its names for the key."""
    in_scope: int | None = None
    """The surplus among only the rows that reach the failed check. The rest may be by design."""


@dataclass(frozen=True)
class AffectedIncremental:
    """An incremental model or snapshot, which keeps wrong rows after its inputs are mended."""

    table: str
    kind: Literal["incremental", "snapshot"]
    key: tuple[str, ...] = ()
    """Its own names for the repeated key, if it carries that."""
    surplus: int | None = None
    """None where it could not be counted, as in a model that sums the rows."""


@dataclass(frozen=True)
class EditedCode:
    """A model, macro or seed that differs from what the last good build had."""

    unique_id: str
    path: str | None = None
    """Its file, from the dbt project's folder. None in an installed package."""
    before: str = ""
    """Its text at the last good build. For a macro, only that macro's. Empty for a seed, or if not known."""
    after: str = ""
    checksum_before: str = ""
    """dbt's own checksum of a model's or a seed's file at the last good build."""
    commit_before: str = ""
    """The short hash of a commit that has the file as it was then. Empty if git does not tell."""

    @property
    def resource_type(self) -> str:
        """Such as `model`, `macro` or `seed`."""
        return self.unique_id.partition(".")[0]

    @property
    def is_whole_file(self) -> bool:
        """A macro or a snapshot is one block of its file."""
        return self.resource_type not in ("macro", "snapshot")


@dataclass(frozen=True)
class Edit:
    """The change to a dbt project that made the fault."""

    code: tuple[EditedCode, ...] = ()
    """Empty if no file of a model, macro or seed differs, as when a variable has changed."""
    lines: tuple[str, ...] = ()
    """The changed lines, each led by `-` or `+`. Never a seed's."""
    commits: tuple[str, ...] = ()
    """Each as its short hash and subject, oldest first. Empty if git does not tell."""
    uncommitted: bool = False
    """Whether the project's folder has some of the edit in no commit."""


@dataclass(frozen=True)
class WritingRun:
    """An orchestrator's run that wrote a table.

    Args:
        orchestrator: Its name for a sentence, such as `Airflow`.
        name: What ran, such as `the task ingest.orders` or `the asset raw/orders`.
        run_id: The orchestrator's id of the run.
        started_at: When the task or step began, if that is known.
        ended_at: When it reported the table as written. A run without it is never named.
        url: The run's page.
    """

    orchestrator: str = ""
    name: str = ""
    run_id: str = ""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    url: str | None = None


@dataclass(frozen=True)
class Load:
    """The load, or the span of loads, that wrote a source's wrong rows."""

    loader: str | None = None
    """Such as `Airbyte`. None if no known loader has left its columns."""
    column: str = ""
    """The column, or dbt's `loaded_at_field`, that tells when a row was loaded."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    loads: int | None = None
    """How many. None if the rows' times do not tell one load from the next."""
    load_id: str | None = None
    """Airbyte's sync id or dlt's load id, for a single load."""
    generation: str | None = None
    rows: int = 0
    """All the rows that the table still has from them."""
    wrong_rows: int | None = None
    """None if the wrong rows cannot be picked out. These are then the loads since the last good build."""
    before_good_build: bool = False
    """Whether they ended before the last good build, so that something else may have changed the rows."""
    written_by: WritingRun | None = None


@dataclass(frozen=True)
class Finding:
    """One cause, with the measurements that show it."""

    kind: Kind
    table: str
    """The origin: the first table, or ephemeral model, in which the fault is present."""
    summary: str
    evidence: tuple[str, ...] = ()
    query: str = ""
    """SQL that an owner can run to see it for themselves."""
    column: str | None = None
    """As the origin calls it."""
    rows: int | None = None
    """How many of the origin's rows are wrong, lost or extra."""
    failed_table: str | None = None
    """Where the fault was noticed."""
    failed_column: str | None = None
    join: Join | None = None
    duplicates: Duplicates | None = None
    absorbed: tuple[AffectedIncremental, ...] = ()
    segment: str | None = None
    segment_column: str | None = None
    """For a source: the column in which nearly all wrong rows have one label. `segment` may name that."""
    load: Load | None = None
    dependents: tuple[str, ...] = ()
    """For `schema`: what depends on the column, each as `table.column`."""
    edit: Edit | None = None
    """Set if an edit to `table`, which is a model or a seed, is the cause."""
    effect_of: str | None = None
    """Set if this only tells how a fault that began in that table got further. `table` is then no origin."""
    failed_check: str | None = None
    """The key of the check in `failed_table` that this explains."""
    wrong_values: WrongValues | None = None
    """For `source_values` and `model_values`: what is wrong with `column`."""


@dataclass(frozen=True)
class Precedent:
    """An earlier incident of the same kind along the same lineage."""

    incident: str
    closed_at: datetime
    state: str
    summary: str
    fix: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """What those who decided wrote, each led by their name."""


@dataclass(frozen=True)
class Diagnosis:
    """All that one search for an incident's cause found, and what it ruled out."""

    summary: str = CAUSE_NOT_FOUND
    origins: tuple[str, ...] = ()
    """The first tables in which the fault is present."""
    findings: tuple[Finding, ...] = ()
    ruled_out: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    """What changed since the last good build."""
    precedents: tuple[Precedent, ...] = ()
    queries: int = 0
    """How many queries the search ran."""
