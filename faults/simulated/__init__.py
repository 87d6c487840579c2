"""The in-process injector: `os` on pyfakefs, with greenlets for threads and a virtual clock."""
