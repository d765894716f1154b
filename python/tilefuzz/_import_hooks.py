"""Changes a module as soon as it has been imported, before its importer sees it."""

import importlib.abc
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

Hook = Callable[[Any], None]
# It is given the module, and what runs its code.
Importer = Callable[[Any, Hook], None]


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, name: str, importer: Importer) -> None:
        self.name = name
        self.importer = importer
        self.is_searching = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self.name or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: self.importer(module, execute)  # type: ignore[method-assign]
        return spec


def import_by(name: str, importer: Importer) -> None:
    sys.meta_path.insert(0, _Finder(name, importer))


def when_imported(name: str, hook: Hook) -> None:
    def execute_and_change(module: Any, execute: Hook) -> None:
        execute(module)
        hook(module)

    if name in sys.modules:
        hook(sys.modules[name])
    else:
        import_by(name, execute_and_change)
