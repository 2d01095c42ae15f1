"""A stand-in for GitHub's REST API on loopback, with the traps that its documentation describes."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "token-of-the-test"
REPOSITORY = "acme/analytics"


class GitHub:
    def __init__(self, files):
        self.objects, self.pulls, self.requests = {}, [], []
        self.refs = {"trunk": self._commit(files)}
        self.modes = {}
        self.comments = []
        self.login = None
        """Whose the token is. None for that of a workflow's run."""
        self.failures = {}
        """By (method, path), one answer to give instead. None does the work and drops the reply."""
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.settings = {"repository": REPOSITORY, "token": TOKEN, "api": self.url}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def files(self, ref):
        return self.objects[self.objects[self.refs.get(ref, ref)]["tree"]]

    def push(self, branch, files):
        self.refs[branch] = self._commit({**self.files(branch), **files})

    def merge(self, number=1):
        pull = self.pulls[number - 1]
        self.refs[pull["base"]["ref"]] = self.refs[pull["head"]["ref"]]
        pull.update(state="closed", merged_at="2026-03-03T09:00:00Z")

    def answer(self, method, target, token, body):
        address = urlsplit(target)
        path = unquote(address.path).removeprefix(f"/repos/{REPOSITORY}")
        with self._lock:
            self.requests.append((method, path))
            if token != f"Bearer {TOKEN}":
                return 401, {"message": "Bad credentials"}
            failure = self.failures.pop((method, path), ())
            if failure:
                return failure
            try:
                query = dict(parse_qsl(address.query))
                if path == "/user" or path.startswith("/issues/"):
                    return self._on_comments(method, path, query, body)
                done = self._get(path, query) if method == "GET" else self._post(path, body)
            except (KeyError, IndexError, ValueError):
                done = 404, {"message": "Not Found"}
            return None if failure is None else done

    def _on_comments(self, method, path, query, body):
        if path == "/user":
            refusal = 403, {"message": "Resource not accessible by integration"}
            return (200, {"login": self.login}) if self.login else refusal
        if method == "GET":
            size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
            return 200, self.comments[(page - 1) * size : page * size]
        if len(body["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}
        if method == "PATCH":
            self.comments[int(path.rpartition("/")[2])].update(body)
            return 200, {}
        author = {"login": self.login or "github-actions[bot]"}
        self.comments.append({**body, "id": len(self.comments), "user": author})
        return 201, self.comments[-1]

    def _get(self, path, query):
        name = path.rpartition("/")[2]
        if path == "":
            return 200, {"default_branch": "trunk"}
        if path.startswith("/git/ref/heads/"):
            return 200, {"object": {"sha": self.refs[path.removeprefix("/git/ref/heads/")]}}
        if path.startswith("/git/commits/"):
            return 200, {"sha": name, "tree": {"sha": self.objects[name]["tree"]}}
        if path.startswith("/git/blobs/"):
            return 200, {"encoding": "base64", "content": _encoded(self.objects[name])}
        if path.startswith("/contents/"):
            text = self.files(query.get("ref", "trunk"))[path.removeprefix("/contents/")]
            encoding, content = ("none", "") if len(text) > 2**20 else ("base64", _encoded(text))
            return 200, {"sha": self._store(text), "encoding": encoding, "content": content}
        if path == "/pulls":
            states = ("open", "closed") if query.get("state") == "all" else (query.get("state", "open"),)
            found = (p for p in self.pulls if f"acme:{p['head']['ref']}" == query["head"])
            return 200, [pull for pull in found if pull["state"] in states]
        return 200, self.pulls[int(name) - 1]

    def _post(self, path, body):
        if path == "/git/trees":
            files = dict(self.objects[body["base_tree"]]) if "base_tree" in body else {}
            self.modes.update((entry["path"], entry["mode"]) for entry in body["tree"])
            files.update((entry["path"], entry.get("content")) for entry in body["tree"])
            return 201, {"sha": self._store({k: v for k, v in files.items() if v is not None})}
        if path == "/git/commits":
            return 201, {"sha": self._store(body)}
        if path == "/git/refs":
            if (branch := body["ref"].removeprefix("refs/heads/")) in self.refs:
                return 422, {"message": "Reference already exists"}
            self.refs[branch] = body["sha"]
            return 201, {}
        taken = any(p["head"]["ref"] == body["head"] and p["state"] == "open" for p in self.pulls)
        if taken or self.refs[body["head"]] == self.refs[body["base"]] or len(body["body"]) > 65_536:
            return 422, {"message": "Validation Failed", "errors": [{"message": "It cannot be created"}]}
        url = f"{self.url}/{REPOSITORY}/pull/{len(self.pulls) + 1}"
        refs = {side: {"ref": body[side]} for side in ("head", "base")}
        self.pulls.append({**body, **refs, "state": "open", "merged_at": None, "html_url": url})
        return 201, self.pulls[-1]

    def _commit(self, files):
        return self._store({"tree": self._store(files)})

    def _store(self, value):
        sha = hashlib.sha1(json.dumps(value, sort_keys=True).encode()).hexdigest()
        self.objects[sha] = value
        return sha


def _encoded(text):
    return base64.encodebytes(text.encode()).decode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        answer = self.server.github.answer(self.command, self.path, self.headers["Authorization"], body)
        if answer:
            status, document, *headers = answer
            self.send_response(status)
            for name, value in headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
