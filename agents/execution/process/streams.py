"""The standard streams of a sandboxed command, as descriptors that can be handed to the supervisor."""

import asyncio
import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterator

from agents.execution.process.program import LINE_BYTES, OnLine, relay_lines

MOST_DRAINS = 100


@contextlib.contextmanager
def input_file(data: bytes | None) -> Iterator[int]:
    """Unlike a pipe, a file never blocks until the program reads."""
    with tempfile.TemporaryFile() if data else open(os.devnull, "rb") as file:  # noqa: PTH123
        if data:
            file.write(data)
            file.seek(0)
        yield file.fileno()


@contextlib.asynccontextmanager
async def line_pipe(on_line: OnLine | None) -> AsyncIterator[int | None]:
    """A pipe whose lines go to `on_line` while the block runs. An error there ends the block."""
    if on_line is None:
        yield None
        return
    source, target = os.pipe()
    reader = asyncio.StreamReader(LINE_BYTES)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(source, "rb", 0)
    )
    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(relay_lines(reader, on_line))
            yield target
            # A background process may hold the pipe open, so the end is taken here and not waited for.
            rest = b""
            with contextlib.suppress(BlockingIOError):
                rest = os.read(source, LINE_BYTES)
            reader.feed_data(rest)
            transport.close()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        transport.close()
        os.close(target)


class Drains:
    """Reads and drops what background processes print after their command, or they would die of SIGPIPE."""

    def __init__(self) -> None:
        self._pipes: list[int] = []

    def add(self, pipe: int) -> None:
        self._pipes.append(pipe)
        asyncio.get_running_loop().add_reader(pipe, self._read, pipe)
        if len(self._pipes) > MOST_DRAINS:
            self._remove(self._pipes[0])

    def close(self) -> None:
        for pipe in tuple(self._pipes):
            self._remove(pipe)

    def _read(self, pipe: int) -> None:
        with contextlib.suppress(BlockingIOError):
            if not os.read(pipe, 2**20):
                self._remove(pipe)

    def _remove(self, pipe: int) -> None:
        asyncio.get_running_loop().remove_reader(pipe)
        self._pipes.remove(pipe)
        os.close(pipe)
