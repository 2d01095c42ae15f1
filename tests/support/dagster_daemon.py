"""The daemon's own code for a tick, in this process. Only tests may use these private parts of Dagster."""

import logging
import sys
import time
import types
import uuid
from contextlib import contextmanager

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import create_test_daemon_workspace_context, instance_for_test
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.load_target import InProcessWorkspaceLoadTarget
from dagster._daemon.sensor import execute_sensor_iteration

AT_ONCE = {
    "run_coordinator": {"module": "dagster._core.run_coordinator", "class": "DefaultRunCoordinator"},
    "run_launcher": {
        "module": "dagster._core.launcher.sync_in_memory_run_launcher",
        "class": "SyncInMemoryRunLauncher",
    },
}


@contextmanager
def with_daemon(site, monkeypatch):
    """Give a site, whose sensors' interval is 1 s, an instance on disk, a `workspace` and `daemon_tick`."""
    module = types.ModuleType(f"site_{uuid.uuid4().hex}")
    module.defs = dg.Definitions.merge(site.defs, dg.Definitions(executor=dg.in_process_executor))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    origin = LoadableTargetOrigin(
        executable_path=sys.executable, module_name=module.__name__, attribute="defs"
    )
    target = InProcessWorkspaceLoadTarget(InProcessCodeLocationOrigin(origin, location_name="shop"))
    with (
        instance_for_test(AT_ONCE) as instance,
        create_test_daemon_workspace_context(target, instance) as workspace,
    ):

        def tick(crash_at=None):
            time.sleep(1)  # The sensors' interval.
            flags = crash_at and {"dw_repairs": {crash_at: Exception("The daemon died.")}}
            list(
                execute_sensor_iteration(workspace, logging.getLogger(), None, None, debug_crash_flags=flags)
            )

        site.instance, site.workspace, site.daemon_tick = instance, workspace, tick
        yield site
