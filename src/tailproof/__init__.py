"""Check size-capped logs and traces under disk, rename and stream faults."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class _OldNames:
    """Imports a moved module by its old name. It is asked last, so it costs other imports nothing."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if not name.startswith("tailproof.") or name not in import_module("tailproof.moved").MOVED:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(import_module("tailproof.moved").MOVED[module.__name__])


sys.meta_path.append(_OldNames())
