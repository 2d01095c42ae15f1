"""How every dw-gate task waits: in the triggerer or rescheduled, never in a worker slot.

A trigger only says "look again". The task decides, so a triggerer that is behind, or that
cannot read the configuration, can cost time but cannot open a gate.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

import dw_core
from dw_airflow import settings
from dw_airflow.cached_project import project_arguments
from dw_airflow.compat import (
    AirflowFailException,
    AirflowSensorTimeout,
    BaseSensorOperator,
    Context,
    PokeReturnValue,
)
from dw_airflow.hook import PROJECT_FIELDS, UsesProject
from dw_airflow.links import IncidentLink
from dw_airflow.polling import Answer, subscribe

SETTLE = 3.0
"""Seconds before a task may come back. The scheduler fails one that returns before it has seen it leave."""
FOREVER = timedelta(days=3650)
NO_FILES = dw_core.DwError("It cannot read dw.yml. Give it the DAGs' files, or access to their bundle.")
WAIT = PokeReturnValue(is_done=False)


class StoreTrigger(BaseTrigger):
    """Polls the store until ``changed``. It is stored with connection ids, never with credentials.

    Airflow keeps a subclass's path and arguments while a task is deferred, also across an upgrade.
    So no trigger may move, or change its name or the keys of ``about``.
    """

    def __init__(self, *, hook: dict[str, str | None], interval: float, **about: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.hook = hook
        self.interval = interval
        self.about = about

    def changed(self, project: dw_core.Project) -> bool | dict[str, Any]:
        """Tell whether the task should look again; a dict is handed to it. Runs on a thread."""
        raise NotImplementedError

    @classmethod
    def poll(cls, project: dw_core.Project, triggers: Sequence[Any]) -> list[Answer]:
        """Return ``changed``, or its error, for each of these triggers of one project. Runs on a thread."""
        answers: list[Answer] = []
        for trigger in triggers:
            try:
                answers.append(trigger.changed(project))
            except Exception as error:
                answers.append(error)
        return answers

    @classmethod
    def poll_store_alone(cls, store: dw_core.Project, triggers: Sequence[Any]) -> list[Answer]:
        """As ``poll``, where the triggerer has the store's connection and not the project's files."""
        return [NO_FILES] * len(triggers)

    def serialize(self) -> tuple[str, dict[str, Any]]:
        path = f"{type(self).__module__}.{type(self).__name__}"
        return path, {"hook": self.hook, "interval": self.interval, **self.about}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        """Wait until something changes. An outage is waited out, and any other error left to the task."""
        await asyncio.sleep(SETTLE)
        last_error = None
        with subscribe(self, delay=max(self.interval - SETTLE, 0)) as answers:
            while isinstance(answer := await answers.get(), dw_core.Unreachable):
                if str(answer) != last_error:
                    self.log.warning("Still waiting. %s", answer)
                last_error = str(answer)
        if isinstance(answer, Exception):
            traceback = None if isinstance(answer, dw_core.DwError) else answer
            self.log.warning("The triggerer could not look, so the task will. %s", answer, exc_info=traceback)
        yield TriggerEvent(answer if isinstance(answer, dict) else {})  # type: ignore[no-untyped-call]


class StoreSensor(UsesProject, BaseSensorOperator):
    """Waits on the store. A store that cannot be reached is a reason to go on waiting."""

    template_fields: Sequence[str] = PROJECT_FIELDS
    operator_extra_links: Sequence[IncidentLink] = (IncidentLink(),)
    ui_color = "#fdf0d5"
    event: Any = None
    """What woke the task."""

    def __init__(
        self,
        *,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        deferrable: bool | None = None,
        poke_interval: timedelta | float | None = None,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("soft_fail") or kwargs.get("never_fail"):
            raise dw_core.DwError(
                f"{type(self).__name__} cannot turn a failure into a skip, which some trigger rules "
                "take for a pass. Remove soft_fail and never_fail."
            )
        if deferrable is None:
            deferrable = kwargs.get("mode") is None and settings.deferrable()
        # Passing these also overrules a DAG's default_args.
        kwargs |= {"soft_fail": False, "never_fail": False}
        default_interval = settings.poll_interval()
        if deferrable:
            kwargs.setdefault("mode", "poke")
        else:
            kwargs.setdefault("mode", "reschedule")
            default_interval = max(default_interval, 2 * SETTLE)
        super().__init__(poke_interval=poke_interval or default_interval, **kwargs)
        self.use_project(config, store_conn_id, warehouse_conn_id)
        self.deferrable = deferrable

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        """Look at the store once. Return ``WAIT`` or the task's result, or raise to skip or fail."""
        raise NotImplementedError

    def trigger(self, context: Context, **common: Any) -> StoreTrigger:
        """Build the trigger to defer to. ``common`` has the arguments that every trigger takes."""
        raise NotImplementedError

    def poke(self, context: Context) -> PokeReturnValue:
        try:
            with self.hook.project() as project:
                return self.look(project, context)
        except dw_core.Unreachable as error:
            self.log.warning("Waiting. %s", error)
            return WAIT
        except dw_core.DwError as error:
            raise AirflowFailException(str(error)) from None

    def execute(self, context: Context) -> Any:
        if not self.deferrable:
            return super().execute(context)
        return self.look_again(context)

    def look_again(self, context: Context, deadline: float | None = None, event: Any = None) -> Any:
        """Look, and defer until the deadline unless that ends the wait.

        Airflow stores this method's name and its ``deadline`` for a deferred task, so they stay.
        """
        # There is no deadline at first, nor under Airflow 3's dag.test(), which drops a deferral's kwargs.
        deadline = deadline or time.time() + self.timeout
        self.event = event
        if result := self.poke(context):
            return result.xcom_value
        seconds_left = deadline - time.time()
        if seconds_left <= 0:
            raise AirflowSensorTimeout(f"Still waiting after {self.timeout:.0f} s.")
        return self.defer(
            trigger=self.trigger(context, hook=project_arguments(self.hook), interval=self.poke_interval),
            method_name="look_again",
            kwargs={"deadline": deadline},
            timeout=timedelta(seconds=seconds_left),
        )
