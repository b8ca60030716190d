"""The prompt's commands that look at a stopped wave. Each method's docstring is its help."""

import os
import re
from collections.abc import Iterable

import numpy as np

from wavepool._debug import show
from wavepool._debug.inferior import Ask
from wavepool._reports.sources import source_lines
from wavepool._terminal import escape_controls
from wavepool.errors import Error, InvalidArgument
from wavepool.v1 import debug_pb2 as pb

_LISTED_LINES = 10
_LDS_WORDS, _WORDS_A_ROW = 64, 8


def say(*lines: str) -> None:
    for line in lines:
        print(escape_controls(line), flush=True)


def number(text: str, default: int | None = None) -> int:
    if not text and default is not None:
        return default
    if not re.fullmatch(r"[0-9]{1,9}|0[xX][0-9a-fA-F]{1,8}", text):
        raise InvalidArgument(f"{text!r} is not a number")
    return int(text, 16 if text[:2].lower() == "0x" else 10)


class Examining:
    def __init__(self) -> None:
        self.ask: Ask | None = None
        self.current: pb.Stop | None = None
        self.frame = 0
        self._displays: dict[int, str] = {}
        self._listed: tuple[str, int] | None = None  # the file, and the next line

    @property
    def stop(self) -> pb.Stop:
        if self.current is None:
            raise InvalidArgument('no wave has stopped: set a breakpoint and "run", or "start"')
        return self.current

    def request(self, command: pb.Debug) -> pb.DebugResult:
        assert self.stop and self.ask
        return self.ask(command)

    def arrive(self, stop: pb.Stop) -> None:
        """Shows a new Stop: its line, and as much more as has changed."""
        before, self.current, self.frame, self._listed = self.current, stop, 0, None
        top = stop.frames[0]
        heading = {"breakpoint": f"Breakpoint {stop.point}, ", "watch": f"Watchpoint {stop.point}, "}.get(
            stop.reason, ""
        )
        if stop.message:
            say(f"Lane {stop.lane} has stored: {stop.message}" if stop.reason == "watch" else stop.message)
        same = before and (before.wave, before.active, before.frames[0].function) == (
            stop.wave,
            stop.active,
            top.function,
        )
        if stop.reason != "step" or not same:
            say(f"{heading}{show.place(top)}, {show.wave(stop.wave)}, {show.active_lanes(stop)}")
        self._show_line()
        for key in self._displays:
            self._display(key)

    def evaluate(self, expression: str) -> pb.Value:
        if expression.startswith("$"):
            command = pb.Debug(read_registers=pb.ReadRegisters(stop=self.stop.id, names=[expression]))
        else:
            command = pb.Debug(evaluate=pb.Evaluate(stop=self.stop.id, frame=self.frame, expression=expression))
        return self.request(command).values[0]

    def locals(self) -> Iterable[pb.Value]:
        return self.request(pb.Debug(list_locals=pb.ListLocals(stop=self.stop.id, frame=self.frame))).values

    def do_print(self, text: str) -> None:
        """print[/x] EXPRESSION: its value in every lane. Try total, p->x, a[i + 1], threadIdx, $v3 or $exec."""
        form, expression = re.fullmatch(r"(/\w*)?\s*(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
        if form not in (None, "/x", "/d"):
            raise InvalidArgument(f"the formats are /x and /d, not {form}")
        say(*show.lines(expression, self.evaluate(expression), self.stop.active, hexadecimal=form == "/x"))

    def do_whatis(self, expression: str) -> None:
        """whatis EXPRESSION: its type."""
        say(f"type = {self.evaluate(expression).type}")

    def do_display(self, text: str) -> None:
        """display EXPRESSION: print it at every stop."""
        if text:
            self._displays[max(self._displays, default=0) + 1] = text
        for key in list(self._displays)[-1 if text else 0 :] if self.current else ():
            self._display(key)

    def do_undisplay(self, text: str) -> None:
        """undisplay [N]: stop displaying one expression, or all."""
        self._displays = {key: each for key, each in self._displays.items() if text and key != number(text)}

    def do_backtrace(self, _: str) -> None:
        """backtrace: the call stack, with inlined functions."""
        say(*(show.frame(*each) for each in enumerate(self.stop.frames)))

    def do_frame(self, text: str) -> None:
        """frame [N]: look at a frame of the call stack."""
        self._select(number(text, self.frame))

    def do_up(self, text: str) -> None:
        """up [N]: look at the caller."""
        self._select(self.frame + number(text, 1))

    def do_down(self, text: str) -> None:
        """down [N]: look at the function that this one called."""
        self._select(self.frame - number(text, 1))

    def do_list(self, text: str) -> None:
        """list [[FILE:]LINE]: source around the current line, or that one; again, what follows."""
        here, (file, _, line) = self.current and self.current.frames[self.frame], text.rpartition(":")
        if not file and not (here and here.line):
            raise InvalidArgument("there is no current source file: list FILE:LINE")
        file, first = file or (here.file if here else ""), number(line, here.line if here else 1) - _LISTED_LINES // 2
        file, first = self._listed if self._listed and not text else (file, max(first, 1))
        if not (found := source_lines(file, first, _LISTED_LINES)):
            raise InvalidArgument(f"{file} has no line {first}, or cannot be read")
        current = here.line if here and os.path.basename(file) == os.path.basename(here.file) else 0
        say(*(f"{'>' if n == current else ' '}{n:4}  {each}" for n, each in enumerate(found, first)))
        self._listed = file, first + len(found)

    def do_disassemble(self, text: str) -> None:
        """disassemble [N]: N instructions on either side of the next one."""
        self._disassemble(number(text, 8), number(text, 8) + 1)

    def do_lds(self, text: str) -> None:
        """lds [OFFSET [COUNT [TYPE]]]: the workgroup's LDS, by default as int32. TYPE is numpy's, such as float32."""
        offset, count, name = (*text.split(), "", "", "")[:3]
        if name and name not in (each for each in np.sctypeDict if re.fullmatch(r"(u?int|float)\d+", str(each))):
            raise InvalidArgument(f"{name!r} is not a type such as int32, uint8 or float32")
        start, dtype = number(offset, 0), np.dtype(name or "int32")
        data = self.request(pb.Debug(read_lds=pb.ReadLds(stop=self.stop.id))).lds
        if start >= len(data):
            raise InvalidArgument(f"the workgroup has {len(data):,} bytes of LDS")
        words = np.frombuffer(data, dtype, min(number(count, _LDS_WORDS), (len(data) - start) // dtype.itemsize), start)
        for at in range(0, len(words), _WORDS_A_ROW):
            say(
                f"{start + at * dtype.itemsize:#06x}: "
                + " ".join(f"{each!s:>11}" for each in words[at : at + _WORDS_A_ROW])
            )

    def do_thread(self, text: str) -> None:
        """thread N: turn to another wave, as numbered by "info threads"."""
        waves, index = self._waves(), number(text) - 1
        if not 0 <= index < len(waves):
            raise InvalidArgument(f"there is no wave {text}: {len(waves)} have started and not ended")
        self.arrive(self.request(pb.Debug(select_wave=waves[index].id)).stop)

    def info_locals(self, _: str) -> None:
        found = [line for value in self.locals() for line in show.lines(value.name, value, self.stop.active)]
        say(*found or ["No variables. Was this code built with -g?"])

    def info_registers(self, text: str) -> None:
        command = pb.Debug(read_registers=pb.ReadRegisters(stop=self.stop.id, names=text.split()))
        for value in self.request(command).values:
            is_vector = re.match(r"[va][\d\[]", value.name)
            text = show.across_lanes(value, self.stop.active) if is_vector else show.in_lane(value, 0, hexadecimal=True)
            say(f"{value.name:6} {text}")

    def info_threads(self, _: str) -> None:
        for index, each in enumerate(self._waves(), 1):
            say(f"{'*' if each.id == self.stop.wave else ' '} {index:<4} {show.wave(each.id)}  {each.place}")

    def _waves(self) -> list[pb.WaveSummary]:
        return list(self.request(pb.Debug(list_waves=pb.ListWaves())).waves)

    def _select(self, frame: int) -> None:
        if not 0 <= frame < len(self.stop.frames):
            raise InvalidArgument(f"there is no frame {frame}: the stack has {len(self.stop.frames)}")
        self.frame, self._listed = frame, None
        say(show.frame(frame, self.stop.frames[frame]))
        self._show_line()

    def _show_line(self) -> None:
        here = self.stop.frames[self.frame]
        if here.line:
            say(f"{here.line}\t{''.join(source_lines(here.file, here.line, 1))}")
        elif not self.frame:
            self._disassemble(0, 1)

    def _disassemble(self, before: int, after: int) -> None:
        command = pb.Debug(disassemble=pb.Disassemble(stop=self.stop.id, before=before, after=after))
        for each in self.request(command).instructions:
            say(f"{'=>' if each.address == self.stop.pc else '  '} {each.address:#x} <{each.place}>  {each.text}")

    def _display(self, key: int) -> None:
        try:
            print(f"{key}: ", end="")
            self.do_print(self._displays[key])
        except Error as error:
            say(f"{self._displays[key]} = <{error}>")
