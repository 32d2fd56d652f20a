"""A TCP relay on 127.0.0.1 that holds what the client sends: `delay LISTEN_PORT SERVER_PORT SECONDS`."""

import asyncio
import contextlib
import sys


async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seconds: float) -> None:
    """Like distance, it delays each chunk without making the next one queue behind it."""
    loop = asyncio.get_running_loop()
    with contextlib.suppress(OSError):
        while chunk := await reader.read(2**16):
            loop.call_later(seconds, writer.write, chunk)
    loop.call_later(seconds, writer.close)


async def main(listen_port: int, server_port: int, seconds: float) -> None:
    async def relay(client_reader: asyncio.StreamReader, client_writer: asyncio.StreamWriter) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(pump(client_reader, writer, seconds), pump(reader, client_writer, 0))

    server = await asyncio.start_server(relay, "127.0.0.1", listen_port)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
