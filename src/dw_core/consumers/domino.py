"""Domino's registered models. It does not know their tables, so a tag lists them."""

from __future__ import annotations

import re
from collections import defaultdict
from operator import attrgetter
from typing import Any

from dw_core.config.consumer_sources import Domino
from dw_core.consumers.api import PAGE_SIZE, Api, Page, Shape, Unreadable, in_path
from dw_core.consumers.found import Found, Reads
from dw_core.lineage.graph import ALL_COLUMNS


class _Project(Shape):
    name: str = ""
    owner_username: str = ""


class _Model(Shape):
    name: str
    owner_username: str | None = None
    project: _Project | None = None
    tags: dict[str, Any] = {}


class _Metadata(Shape):
    next_page_token: str | None = None


class _Models(Shape):
    items: list[_Model]
    metadata: _Metadata


class _Attachment(Shape):
    type: str = ""
    identifier: Any = None


class _Policy(Shape):
    policy_name: str | None = None
    stage: str | None = None
    deactivated_at: str | None = None


class _Bundle(_Policy):
    id: str
    name: str = ""
    state: str = ""
    policies: list[_Policy] | None = None
    attachments: list[_Attachment] | None = None


class _Pagination(Shape):
    total_count: int | None = None


class _Meta(Shape):
    pagination: _Pagination | None = None


class _Bundles(Shape):
    data: list[_Bundle] | None
    meta: _Meta | None = None


def read_domino(api: Api, settings: Domino) -> list[Found]:
    """The models that have the tag."""

    def page_at(token: str | None) -> Page:
        page = api.get(_Models, "/api/registeredmodels/v2", maxResults=PAGE_SIZE, pageToken=token)
        return Page(page.items, page.metadata.next_page_token or None)

    models: list[_Model] = api.every("registered models", page_at, attrgetter("name"))
    bundles = _bundles_by_model(api) if settings.bundles else {}
    found = []
    for model in models:
        if tables := _listed(model.tags.get(settings.tables_tag)):
            reads = _reads(tables, _listed(model.tags.get(settings.features_tag)))
            url = note = None
            if model.project and model.project.owner_username:
                project = f"{in_path(model.project.owner_username)}/{in_path(model.project.name)}"
                url = f"{settings.url}/u/{project}/model-registry/{in_path(model.name)}/model-card"
            if bundles is not None:
                note = " ".join([f'"{model.name}" in Domino.', *sorted(bundles.get(model.name, ()))])
            found.append(Found(model.name, model.name, "ml_model", reads, model.owner_username, url, note))
    return found


def _listed(value: object) -> list[str]:
    """Commas, semicolons or spaces part the names. A list that was written as JSON or Python does too."""
    tag = str(value or "")
    if tag.lstrip().startswith("["):
        tag = re.sub(r"""[\[\]'"]""", "", tag)
    return re.findall(r'(?:"[^"]*"|`[^`]*`|[^\s,;])+', tag)


def _reads(tables: list[str], features: list[str]) -> Reads:
    """A table for which no feature is listed is read whole."""
    reads = Reads()
    for feature in features:
        of_table, _, column = feature.lower().replace('"', "").rpartition(".")
        last_part = of_table.rpartition(".")[2]
        named = [table for table in tables if re.split("[.:]", table.lower())[-1] == last_part]
        for table in named or tables:
            reads.add(table, [column])
    for table in tables:
        reads.columns.setdefault(table, {ALL_COLUMNS})
    return reads


def _bundles_by_model(api: Api) -> dict[str, set[str]] | None:
    """A sentence for each bundle that a model is in. None if they cannot be read."""

    def page_at(offset: int | None) -> Page:
        page = api.get(_Bundles, "/api/governance/v1/bundles", limit=PAGE_SIZE, offset=offset or 0)
        items = page.data or []
        total = page.meta.pagination.total_count if page.meta and page.meta.pagination else None
        end = (offset or 0) + len(items)
        has_more = len(items) == PAGE_SIZE if total is None else items and end < total
        return Page(items, end if has_more else None, total)

    try:
        bundles: list[_Bundle] = api.every("governed bundles", page_at, attrgetter("id"))
    except Unreadable as error:
        advice = "Without Domino Governance, set `bundles: false`."
        api.problems.append(f"The governed bundles were not read. {error} {advice}")
        return None
    by_model = defaultdict(set)
    for bundle in bundles:
        for attachment in bundle.attachments or ():
            is_model = attachment.type == "ModelVersion" and isinstance(attachment.identifier, dict)
            if is_model and bundle.state != "Archived":
                by_model[str(attachment.identifier.get("name"))].add(_in_words(bundle))
    return by_model


def _in_words(bundle: _Bundle) -> str:
    policies = [policy for policy in bundle.policies or () if not policy.deactivated_at] or [bundle]
    stages = [f"policy {each.policy_name or 'unknown'}, stage {each.stage or 'unknown'}" for each in policies]
    return f'Governed bundle "{bundle.name}": {"; ".join(stages)}.'
