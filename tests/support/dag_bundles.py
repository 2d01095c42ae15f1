"""Real DAG bundles: a folder, and a git repository on this machine."""

import json
import subprocess


def local_bundle(name, folder):
    kind = "airflow.dag_processing.bundles.local.LocalDagBundle"
    return {"name": name, "classpath": kind, "kwargs": {"path": str(folder)}}


def git_bundle(name, repository):
    kind = "airflow.providers.git.bundles.git.GitDagBundle"
    return {"name": name, "classpath": kind, "kwargs": {"repo_url": str(repository), "tracking_ref": "main"}}


def bundle_settings(downloads, *bundles):
    return {
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(bundles),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(downloads),
    }


def commit(repository, files):
    """Write the files and commit them, in a new repository if there is none. Returns the commit's id."""
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ("init --quiet --initial-branch=main", "add --all", "commit --quiet --message=Change"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
