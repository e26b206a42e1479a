"""CPU time over several processes. Unlike wall time, it changes little with the machine's load."""

import time

import psutil


def cpu_seconds_of(processes):
    """With that of their children which have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def cpu_seconds_below():
    """Of the live processes below this one, such as a private server and its workers."""
    return cpu_seconds_of(psutil.Process().children(recursive=True))


def cpu_seconds():
    """Of those and of this process."""
    return time.process_time() + cpu_seconds_below()
