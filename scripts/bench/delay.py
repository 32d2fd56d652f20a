"""A TCP relay on 127.0.0.1 that acts as a long link: `delay LISTEN_PORT SERVER_PORT ROUND_TRIP_SECONDS`."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Iterator

from scripts.controlplane import free_port


@contextlib.contextmanager
def relay(server_port: int, round_trip: float) -> Iterator[str]:
    """Its URL, while it runs in a process of its own."""
    port = free_port()
    command = [sys.executable, "-m", __name__, *map(str, (port, server_port, round_trip))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()


class End(asyncio.Protocol):
    """One end of a relayed connection. Like distance, it delays each packet without queueing the next."""

    def __init__(self, delay: float, other: "End | None" = None) -> None:
        self.delay, self.other = delay, other

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        asyncio.get_running_loop().call_later(self.delay, self.other.write, data)

    def connection_lost(self, error: Exception | None) -> None:
        if self.other:
            asyncio.get_running_loop().call_later(self.delay, self.other.transport.close)

    def write(self, data: bytes) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)


class ClientEnd(End):
    def __init__(self, round_trip: float, server_port: int) -> None:
        super().__init__(round_trip / 2)
        self.server_port = server_port

    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(transport)
        transport.pause_reading()
        self.connecting = asyncio.ensure_future(self.connect())

    async def connect(self) -> None:
        await asyncio.sleep(2 * self.delay)  # The kernel has accepted at once what takes a round trip.
        loop, end = asyncio.get_running_loop(), End(self.delay, self)
        _, self.other = await loop.create_connection(lambda: end, "127.0.0.1", self.server_port)
        self.transport.resume_reading()


async def main(listen_port: int, server_port: int, round_trip: float) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: ClientEnd(round_trip, server_port), "127.0.0.1", listen_port)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
