"""A loopback TCP proxy that can stop passing bytes while its connections stay open."""

import socket
import threading
from contextlib import suppress


class FreezingProxy:
    """Stands in front of a loopback port. `route(url)` gives the URL that goes through it.

    While it is frozen the kernel still accepts connections and acknowledges packets, so neither keepalives
    nor a server's own time limits help a client.
    """

    def __init__(self, target_port):
        self.target_port = target_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._trigger = None
        self._flowing = threading.Event()
        self._flowing.set()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for opened in (self._listener, *self._sockets):
            _shut(opened)
            opened.close()
        self.thaw()

    def route(self, url):
        return url.replace(f":{self.target_port}/", f":{self.port}/")

    @property
    def frozen(self):
        return not self._flowing.is_set()

    def freeze(self, *, at=None):
        """Freeze now, or as soon as either side sends the bytes `at`, which are then not passed on."""
        self._trigger = at
        if at is None:
            self._flowing.clear()

    def thaw(self):
        self._trigger = None
        self._flowing.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self.target_port))
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=(source, sink), daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                trigger = self._trigger
                if trigger and trigger in data:
                    self.freeze()
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()  # Nor does the other side learn that this one has gone.
        _shut(sink)


def _shut(opened):
    with suppress(OSError):
        opened.shutdown(socket.SHUT_RDWR)
