"""Polls a marker that an unset user event holds, and is then killed."""

import itertools
import signal
import time

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
gate = cl.UserEvent(context)
marker = cl.enqueue_marker(queue, wait_for=[gate])
queue.flush()
polls = itertools.count()
while marker.command_execution_status != cl.command_execution_status.COMPLETE:  # poll
    time.sleep(0.002)
    if next(polls) == 50:
        signal.raise_signal(signal.SIGTERM)
