from dw_core.approvals.identity import Person
from dw_core.incidents.plan import Signal
from dw_core.lineage.dbt_project import DbtProject
from dw_core.repairs.plan.attached import diff_step


def test_an_attached_rename_is_named_and_awaited_under_its_new_name():
    diff = (
        "diff --git a/dbt/macros/a.sql b/dbt/macros/b.sql\n"
        "rename from dbt/macros/a.sql\nrename to dbt/macros/b.sql\n"
    )
    step, _ = diff_step(diff, Person("owner"), DbtProject(), {"macros/a.sql": b"select 1\n"}.get)
    assert "dbt/macros/b.sql" in step.text
    assert (step.blocking, step.signals) == (True, (Signal("file_changed", "macros/b.sql"),))
