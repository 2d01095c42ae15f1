"""A random dbt-style project, and one fault in it whose origin and kind are known.

Healthy data is untidy too: filters drop rows, lookups miss a key, and columns have some NULLs.
"""

import random
from typing import NamedTuple

ROWS, KEYS = 1200, 24


class Fault(NamedTuple):
    kind: str
    origin: str
    statements: tuple = ()
    skip: tuple = ()
    changed: tuple = ()
    """The sources whose change is the real origin, if `origin` is only the model in which it shows."""


class RandomProject:
    def __init__(self, pipeline, seed):
        self.pipeline = pipeline
        self.random = random.Random(seed)
        self.faults = {}
        self.names = {role: role for role in ("id", "note", "code", "status", "at", "k0", "k1", "k2", "k3")}
        """What the newest model calls each column."""
        self.head = self._staging()
        steps = [
            self._left_join,
            *self.random.sample([self._left_join, self._left_join, self._inner_join], 2),
        ]
        steps += self.random.sample([self._rename, self._rename, self._filter, self._cast, self._rank], 3)
        self.random.shuffle(steps)
        self._lookups = 0
        for number, step in enumerate(steps):
            name = f"int_{number}"
            self.head = self._model(name, step(name))
        self.table = self._model("fct", self._dressed(f"select * from @{self.head}"), "table")

    def settings(self):
        self.pipeline.build()
        ((rows,),) = self.pipeline.query("select count(*) from fct")
        return {
            "key": [self.names["id"]],
            "row_count": {"min": rows * 0.93, "max": rows * 1.07},
            "freshness": {"column": self.names["at"], "max_age": "3d", "timezone": "UTC"},
        }

    def fault(self):
        """Each sort of fault is as likely as any other that the project allows."""
        return self.random.choice(self.faults[self.random.choice(sorted(self.faults))])

    def _allow(self, sort, kind, origin, *statements, skip=(), changed=()):
        self.faults.setdefault(sort, []).append(Fault(kind, origin, statements, skip, tuple(changed)))

    def _model(self, name, sql, materialized=None):
        materialized = materialized or self.random.choice(["view", "table", "table", "ephemeral"])
        self.pipeline.model(name, sql, materialized)
        if materialized == "table" and name.startswith("int"):
            newer = [f"update raw.{s} set made_at = made_at + interval 9 day" for s in self.sources]
            self._allow("build skipped", "not_rebuilt", name, *newer, skip=(name,))
        return name

    def _staging(self):
        self.sources = ["orders", "legacy_orders"][: self.random.choice([1, 1, 2])]
        gaps = self.random.choice([0, 0, 40])
        for index, source in enumerate(self.sources):
            keys = ", ".join(f"hash(range, {k}) % {KEYS} as ref_{k}" for k in range(4))
            self.pipeline.source(
                source,
                f"select range + {index * 100_000} as order_no, {keys}, (range % 90)::text as code,"
                f" case when {gaps} = 0 or range % 41 > 0 then 'n' || range end as remark,"
                " case when hash(range, 'status') % 6 = 0 then 'void' else 'ok' end as status,"
                f" timestamp '2026-03-02' - interval (range + {index * 5000}) minute as made_at"
                f" from range({ROWS})",
            )
            keys = ", ".join(f"ref_{k} as k{k}" for k in range(4))
            select = (
                f'select order_no as id, remark as note, code, status, made_at as "at", {keys} from @{source}'
            )
            self._model(f"stg_{source}", self._dressed(select))
            table, some = f"raw.{source}", "hash(order_no, 'fault') % 5 < 2"
            picked, every = f"from {table} where {some}", self.random.choice([3, 50])
            self._allow("nulls", "source_nulls", source, f"update {table} set remark = null where {some}")
            self._allow("null keys", "source_nulls", source, f"update {table} set ref_0 = null where {some}")
            self._allow("lost", "rows_lost", source, f"delete from {table} where {some}")
            more = f"insert into {table} select * replace (order_no + 5000 as order_no) {picked}"
            self._allow("added", "rows_added", source, more)
            copies = f"insert into {table} select * from {table} where order_no % {every} = 0"
            self._allow("copies", "source_duplicates", source, copies)
            self._allow("retyped", "schema", source, f"alter table {table} alter ref_3 type text")
        self._allow("late", "stale", "orders")
        if len(self.sources) == 1:
            return "stg_orders"
        overlap = "update raw.legacy_orders set order_no = order_no - 100000 where order_no % 4 = 0"
        self._allow("overlap", "model_duplicates", "all_orders", overlap, changed=["legacy_orders"])
        union = self.random.choice(["union all", "union all by name"])
        return self._model(
            "all_orders", f"select * from @stg_orders {union} select * from @stg_legacy_orders"
        )

    def _dressed(self, select):
        return self.random.choice(
            [
                select,
                f"with final as ({select}) select * from final",
                f"with renamed as ({select}), final as (select renamed.* from renamed) select * from final",
                f"select t.* from ({select}) t",
            ]
        )

    def _quoted(self, role):
        return f'"{self.names[role]}"'

    def _rename(self, name):
        old = {role: self._quoted(role) for role in self.names}
        for role in self.random.sample(sorted(self.names), 4):
            self.names[role] = f"{role}_{name}"
        columns = [f"{old[role]} as {self._quoted(role)}" for role in self.names]
        self.random.shuffle(columns)
        return self._dressed(f"select {', '.join(columns)} from @{self.head}")

    def _filter(self, name):
        voided = (f"update raw.{s} set status = 'void' where order_no % 3 = 1" for s in self.sources)
        self._allow("filter", "rows_lost", name, *voided, changed=self.sources)
        return self._dressed(f"select * from @{self.head} where {self._quoted('status')} <> 'void'")

    def _cast(self, name):
        spoilt = (f"update raw.{s} set code = 'n/a' where order_no % 3 = 1" for s in self.sources)
        self._allow("cast", "expression_nulls", name, *spoilt, changed=self.sources)
        self.names["number"] = "number"
        return self._dressed(f"select *, try_cast({self._quoted('code')} as int) as number from @{self.head}")

    def _rank(self, name):
        self.names["rank"] = "nth"
        rank = f"row_number() over (partition by {self._quoted('code')} order by {self._quoted('id')}) as nth"
        return self._dressed(f"select *, {rank} from @{self.head}")

    def _inner_join(self, name):
        return self._join(name, "inner join")

    def _left_join(self, name):
        return self._join(name, self.random.choice(["left join", "left outer join"]))

    def _join(self, name, join):
        number, self._lookups = self._lookups, self._lookups + 1
        root, value, key = f"lookup_{number}", f"label_{number}", self._quoted(f"k{number}")
        known = KEYS - (join != "inner join" and self.random.random() < 0.3)
        rows = f"select range::ubigint as pk, 'v' || range % 5 as label, true as is_live from range({known})"
        self.random.choice([self.pipeline.seed, self.pipeline.source])(root, rows)
        table = self.pipeline.id(root)

        place = self.random.choice(["nowhere", "on", "cte", "staging"])
        staged = f"select pk as lookup_key, label, is_live from @{root}" + " where is_live" * (
            place == "staging"
        )
        lookup = self._model(f"stg_{root}", self._dressed(staged))
        where = " where is_live" * (place == "cte")
        on = " and l.is_live" * (place == "on")
        if place != "on" and self.random.random() < 0.3:
            side = f"(select lookup_key as {key}, label as {value} from @{lookup}{where}) l"
            sql = f"select * from @{self.head} {join} {side} using ({key})"
        else:
            equal = self.random.choice([f"f.{key} = l.lookup_key", f"(l.lookup_key = f.{key})"])
            sql = (
                f"with facts as (select * from @{self.head}), lookup as (select * from @{lookup}{where}) "
                f"select f.*, l.label as {value} from facts f {join} lookup as l on {equal}{on}"
            )
        self.names[value] = value
        some = f"pk % 3 = {self.random.randrange(3)}"
        self._allow(
            f"missing in {join[:4]}",
            "missing_keys",
            name,
            f"delete from {table} where {some}",
            changed=[root],
        )
        self._allow(
            "fan out",
            "fan_out",
            name,
            f"insert into {table} select * from {table} where {some}",
            changed=[root],
        )
        self._allow("null labels", "source_nulls", root, f"update {table} set label = null where {some}")
        if place != "nowhere":
            retired = f"update {table} set is_live = false where {some}"
            self._allow(f"filtered in {join[:4]}", "filtered_keys", name, retired)
        return sql
