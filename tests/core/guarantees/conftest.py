import multiprocessing

import pytest


@pytest.fixture(scope="session")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "dw_core.workflows.checking.check",
            "dw_core.workflows.rebuilding.verify",
            "dw_core.workflows.publishing.publish",
            "alembic.command",
        ]
    )
    return context
