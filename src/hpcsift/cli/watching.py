"""Under `ulimit -v`, a library in Rust or C++ that is refused memory aborts. Only a parent can still say why."""

import ctypes
import os
import resource
import signal

_PR_SET_PDEATHSIG = 1
_PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


def go_on_in_a_child() -> int | None:
    """None in the child. In the parent, once that has ended, its exit code, or minus the signal that ended it."""
    parent = os.getpid()
    awaited = {*_PASSED_ON, signal.SIGCHLD}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    if not (child := os.fork()):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.environ.setdefault("RUST_BACKTRACE", "0")
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        return None
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        arrived = signal.sigwaitinfo(awaited)
        # What a terminal sends comes from no process, and reaches the child as well.
        if arrived.si_signo in _PASSED_ON and arrived.si_pid:
            os.kill(child, arrived.si_signo)
    return os.waitstatus_to_exitcode(ended[1])
