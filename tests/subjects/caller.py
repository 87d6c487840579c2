"""An adapter that runs the Python statements in each request, so that tests can make any system call."""

import mmap
import os
import signal
import subprocess
import threading

from tailproof.hosts.host import Host


class Caller(Host):
    def op_run(self, request):
        scope = {"os": os, "mmap": mmap, "signal": signal, "subprocess": subprocess, "threading": threading}
        os.chdir(request["dir"])
        exec(request["code"], scope)
        return {"result": scope.get("result")}


Caller(dict, "caller", "sink").serve()
