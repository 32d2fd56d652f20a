"""An HTTP proxy that tunnels every CONNECT to one port of 127.0.0.1, whatever host it names."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def proxy_to(port):
    """Yields its address, and a list of the CONNECT requests that it has seen."""
    seen = []

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            seen.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(("127.0.0.1", port)) as upstream, contextlib.suppress(OSError):
                other = {upstream: self.connection, self.connection: upstream}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", seen
        finally:
            server.shutdown()
