"""A testbench's end of `--wire step:PATH`, for cocotb or plain Python. See docs/wire.md."""

import socket
import struct
import time
from collections import deque

_HEADER = struct.Struct("<cQ")
_MAX_MESSAGE = _HEADER.size + 16384


class StepWire:
    """Its calls block, which is what holds the simulator's clock."""

    def __init__(self, path: str, patience_s: float = 10) -> None:
        self.frames: deque[bytes] = deque()  # For the design, oldest first.
        self._turn_end_ns: int | None = None
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        deadline = time.monotonic() + patience_s
        while self._socket.connect_ex(path) != 0:
            if time.monotonic() > deadline:
                raise ConnectionError(f"Fabscope does not listen at {path}")
            time.sleep(0.01)

    def sync(self, now_ns: int) -> bool:
        """Waits until the design may run on from that time. False once Fabscope has ended."""
        try:
            while self._turn_end_ns is None or now_ns >= self._turn_end_ns:
                if self._turn_end_ns is not None:
                    self._end_turn(b"T", now_ns)
                message = self._socket.recv(_MAX_MESSAGE)
                if not message:
                    return False
                kind, time_ns = _HEADER.unpack_from(message)
                if kind == b"R":
                    self._turn_end_ns = time_ns
                else:
                    self.frames.append(message[_HEADER.size :])
        except ConnectionError:
            return False
        return True

    def send(self, frame: bytes, now_ns: int) -> None:
        """A frame from the design, without preamble and FCS."""
        if self._turn_end_ns is not None or self.sync(now_ns):
            self._end_turn(b"F", now_ns, frame)

    def _end_turn(self, kind: bytes, now_ns: int, frame: bytes = b"") -> None:
        self._turn_end_ns = None
        self._socket.send(_HEADER.pack(kind, now_ns) + frame, socket.MSG_NOSIGNAL)
