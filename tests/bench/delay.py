"""Relays one loopback port to another, and holds everything back for a while: delay.py FROM TO SECONDS."""

import asyncio
import contextlib
import sys

HOST = "127.0.0.1"


async def pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.suppress(ConnectionError):
        while data := await reader.read(1 << 20):
            loop.call_later(delay, writer.write, data)
    loop.call_later(delay, writer.close)


async def relay(port: int, target: int, delay: float) -> None:
    async def connect(near_reader: asyncio.StreamReader, near_writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection(HOST, target)
        await asyncio.gather(pipe(near_reader, far_writer, delay), pipe(far_reader, near_writer, delay))

    server = await asyncio.start_server(connect, HOST, port)
    await server.serve_forever()


asyncio.run(relay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
