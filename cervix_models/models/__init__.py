"""The torch modules. After `import cervix_models.models`, transformers' Auto classes know the exported models.

Importing transformers takes longer than importing torch, and training and graph building never use it. So the models
are registered now if it is already imported, and otherwise at the moment that it is.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any


def _register() -> None:
    import_module(f"{__name__}.pretrained")


class _RegisteringLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _register()


class _TransformersFinder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "transformers" else None
        if spec and spec.origin:
            spec.loader = _RegisteringLoader(name, spec.origin)
        return spec


if "transformers" in sys.modules:
    _register()
else:
    sys.meta_path.insert(0, _TransformersFinder)
