"""Loopback stand-ins for Lightdash, Domino and Hex, whose answers follow the published shapes."""

import json
import math
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "s3cret-token"
PROJECT = "3675b69e-8324-4110-bdca-059031aa8da3"
PAGE = 2
"""Each list is cut this short, so that every test follows pages."""


class Tools:
    """One server for all three. `answers[path]` has (status, body, headers) to send first, in turn."""

    def __init__(self):
        self.explores, self.charts, self.sql_charts, self.dashboards = {}, {}, {}, {}
        self.contents, self.schedulers, self.models, self.bundles = [], [], [], []
        self.projects, self.queried = [], {}
        self.answers, self.requests, self.page, self._made = {}, [], PAGE, 0
        tools = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body, headers = tools._answer(self.path, self.headers)
                text = (body if isinstance(body, str) else json.dumps(body)).encode()
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(text)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def settings(self, *tools, **more):
        """The `import_consumers` section."""
        own = {"lightdash": {"project": PROJECT}}
        return {tool: {"url": self.url, "token": TOKEN, **own.get(tool, {}), **more} for tool in tools}

    def explore(self, tables, joins=()):
        """The first of `tables` is the base. A join is a table's name, its SQL, and any other keys."""
        base = tables[0]["name"]
        self.explores[base] = {
            "name": base,
            "baseTable": base,
            "targetDatabase": "postgres",
            "tables": {each["name"]: each for each in tables},
            "joinedTables": [
                {"table": name, "sqlOn": sql, "compiledSqlOn": compiled(sql, name), **more}
                for name, sql, more in joins
            ],
        }

    def chart(self, title, explore, *dimensions, listed=True, **query):
        key = self._content("chart", title, listed, source="dbt_explore")
        query = {"metrics": [], "filters": {}, "sorts": [], "tableCalculations": [], "limit": 500, **query}
        query |= {"exploreName": explore, "dimensions": dimensions}
        self.charts[key] = {"uuid": key, "name": title, "tableName": explore, "metricQuery": query}
        return key

    def sql_chart(self, title, sql, listed=True):
        key = self._content("chart", title, listed, source="sql")
        self.sql_charts[key] = {"savedSqlUuid": key, "name": title, "sql": sql}
        return key

    def dashboard(self, title, *charts, filters=()):
        """A tile has the uuid of its chart."""
        key = self._content("dashboard", title, True)
        tiles = [{"uuid": self._uuid(), "type": "markdown", "properties": {"title": "", "content": "Hi"}}]
        tiles.append({"uuid": self._uuid(), "type": "saved_chart", "properties": {"savedChartUuid": None}})
        for chart in charts:
            kind, field = ("sql", "savedSqlUuid") if chart in self.sql_charts else ("saved", "savedChartUuid")
            tiles.append({"uuid": chart, "type": f"{kind}_chart", "properties": {field: chart}})
        filters = {"dimensions": list(filters), "metrics": [], "tableCalculations": []}
        self.dashboards[key] = {"uuid": key, "name": title, "tiles": tiles, "filters": filters}
        return key

    def delivery(self, title, **more):
        scheduler = {"schedulerUuid": self._uuid(), "name": title, "cron": "0 7 * * 1", "enabled": True}
        scheduler |= {"createdByName": "Support Lead", "dashboardUuid": None, "savedChartUuid": None}
        self.schedulers.append({**scheduler, "targets": [], **more})

    def model(self, name, owner="safety_science", **tags):
        project = {"id": "66a0", "name": "signals", "ownerUsername": "safety"}
        self.models.append({"name": name, "ownerUsername": owner, "project": project, "tags": tags})

    def bundle(self, name, model, **more):
        attachments = [{"type": "ModelVersion", "identifier": {"name": model, "version": 3}}]
        bundle = {"id": self._uuid(), "name": name, "state": "Active", "attachments": attachments}
        self.bundles.append({**bundle, "stage": "Validation", "policyName": "GxP", **more})

    def notebook(self, title, *tables, connection="Warehouse", **more):
        key = self._uuid()
        project = {"id": key, "title": title, "type": "PROJECT", "owner": {"email": "analyst@example.com"}}
        self.projects.append({**project, "archivedAt": None, "trashedAt": None, **more})
        source = {"dataConnectionId": str(uuid.UUID(int=len(connection))), "dataConnectionName": connection}
        self.queried[key] = [{**source, "tableName": name} for name in tables]
        return key

    def _uuid(self):
        self._made += 1
        return str(uuid.uuid5(uuid.NAMESPACE_URL, str(self._made)))

    def _content(self, kind, title, listed, **more):
        key = self._uuid()
        author = {"uuid": PROJECT, "firstName": "Support", "lastName": "Ops"}
        content = {"contentType": kind, "uuid": key, "name": title, "slug": key[:8], "createdBy": author}
        self.contents += [{**content, **more}] * listed
        return key

    def _answer(self, address, headers):
        path = unquote(urlsplit(address).path)
        query = {key: values[-1] for key, values in parse_qs(urlsplit(address).query).items()}
        self.requests.append(SimpleNamespace(path=path, query=query))
        if self.answers.get(path):
            return self.answers[path].pop(0)
        for scheme, tool in (("ApiKey", self._lightdash), ("Bearer", self._domino), ("Bearer", self._hex)):
            if (body := tool(path, query)) is not None:
                return (200, body, {}) if headers["Authorization"] == f"{scheme} {TOKEN}" else (401, {}, {})
        return 404, {"status": "error", "error": {"statusCode": 404, "name": "NotFoundError"}}, {}

    def _lightdash(self, path, query):
        folder, _, key = path.rpartition("/")
        results = {
            "/api/v1/dashboards": self.dashboards,
            "/api/v1/saved": self.charts,
            f"/api/v1/projects/{PROJECT}/sqlRunner/saved": self.sql_charts,
            f"/api/v1/projects/{PROJECT}/explores": self.explores,
        }.get(folder, {}).get(key)
        lists = {"/api/v2/content": self.contents, f"/api/v1/schedulers/{PROJECT}/list": self.schedulers}
        if path in lists:
            items, page = lists[path], int(query["page"])
            pagination = {"page": page, "pageSize": self.page, "totalResults": len(items)}
            pagination["totalPageCount"] = math.ceil(len(items) / self.page)
            results = {"data": items[(page - 1) * self.page : page * self.page], "pagination": pagination}
        return results and {"status": "ok", "results": results}

    def _domino(self, path, query):
        if path == "/api/registeredmodels/v2":
            items, token = self._from(self.models, query.get("pageToken"))
            metadata = {"requestId": "1", "notices": [], **({"nextPageToken": token} if token else {})}
            return {"items": items, "metadata": metadata}
        if path == "/api/governance/v1/bundles":
            offset = int(query["offset"])
            pagination = {"offset": offset, "limit": self.page, "totalCount": len(self.bundles)}
            return {"data": self._from(self.bundles, offset)[0], "meta": {"pagination": pagination}}
        return None

    def _hex(self, path, query):
        lists = {f"/api/v1/projects/{key}/queriedTables": tables for key, tables in self.queried.items()}
        items = self.projects if path == "/api/v1/projects" else lists.get(path)
        if items is None:
            return None
        values, after = self._from(items, query.get("after"))
        return {"values": values, "pagination": {"after": after, "before": None}}

    def _from(self, items, cursor):
        end = int(cursor or 0) + self.page
        return items[end - self.page : end], str(end) if end < len(items) else None


def compiled(sql, name):
    """As Lightdash compiles references, where each field is the column of its name."""
    sql = re.sub(r"\$\{(\w+)\.(\w+)\}", r'("\1".\2)', sql.replace("${TABLE}", f'"{name}"'))
    return re.sub(r"\$\{(\w+)\}", rf'("{name}".\1)', sql)


def table(name, relation, *columns, dimensions=None, metrics=None, sql_filter=None, **more):
    """A table of an explore. `dimensions` and `metrics` have SQL by name."""

    def fields(sql_by_name):
        return {
            field: {"name": field, "table": name, "sql": sql, "compiledSql": compiled(sql, name)}
            for field, sql in sql_by_name.items()
        }

    plain = {column: f"${{TABLE}}.{column}" for column in columns}
    if sql_filter:
        more |= {"sqlWhere": compiled(sql_filter, name), "uncompiledSqlWhere": sql_filter}
    both = {"dimensions": fields(plain | (dimensions or {})), "metrics": fields(metrics or {})}
    return {"name": name, "sqlTable": relation, **both, **more}


def rule(field, **more):
    """A filter on a field."""
    target = {"fieldId": field, "tableName": field.partition("_")[0]}
    return {"id": "1", "operator": "notNull", "target": target, **more}
