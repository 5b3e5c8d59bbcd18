"""Prints its own Python frames, and then computes NaNs at that very place until it is ended.
It gets there in a second thread, by every kind of call, and through native code."""

import ctypes
import json
import sys
import threading

kernels = ctypes.CDLL(sys.argv[1])


def announce():
    frame, frames = sys._getframe(1), []
    while frame:
        frames.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    print(json.dumps(frames), flush=True)


def étape():
    kernels.compute(announce())


def 計算():
    kernels.call_back(
        ctypes.CFUNCTYPE(None)(étape),
    )


def steps():
    for _ in range(2):
        try:
            yield [計算() for _ in range(2)]
        finally:
            pass


# Its line table has steps that do not fit in one entry.
exec(compile("def far():\n" + "    x = 1; x += x\n" * 200 + "\n" * 700 + "    return list(steps())",
             "/srv/far.py", "exec"))


class Job:
    def __init__(self, start):
        if start:
            globals()["far"]()


def work():
    for turn in range(100):  # Often enough for the interpreter to specialize the call.
        Job(turn == 99)


threading.Thread(target=work).start()
