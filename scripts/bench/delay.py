"""A TCP relay on 127.0.0.1 that holds what the client sends: `delay LISTEN_PORT SERVER_PORT SECONDS`."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Iterator

from scripts.controlplane import free_port


@contextlib.contextmanager
def relay(server_port: int, seconds: float) -> Iterator[str]:
    """Its URL, while it runs in a process of its own."""
    port = free_port()
    command = [sys.executable, "-m", __name__, *map(str, (port, server_port, seconds))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()


async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seconds: float) -> None:
    """Like distance, it delays each chunk without making the next one queue behind it."""
    loop = asyncio.get_running_loop()
    with contextlib.suppress(OSError):
        while chunk := await reader.read(2**16):
            loop.call_later(seconds, writer.write, chunk)
    loop.call_later(seconds, writer.close)


async def main(listen_port: int, server_port: int, seconds: float) -> None:
    async def serve(client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(pump(client_reader, writer, seconds), pump(reader, client_writer, 0))

    server = await asyncio.start_server(serve, "127.0.0.1", listen_port)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
