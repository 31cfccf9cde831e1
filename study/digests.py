"""Short stand-ins for what a study depends on, which is not itself stored."""

import ast
import hashlib
import json

from solvers.errors import InputError

_MAIN_GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)


def digest(meaning: object) -> str:
    return hashlib.sha256(json.dumps(meaning, default=str).encode()).hexdigest()


def digest_of_code(text: str, file: str) -> str:
    return digest(ast.dump(syntax_of(text, file)))


def syntax_of(text: str | bytes, file: object) -> ast.Module:
    """Without comments, spacing, docstrings and what runs only as a script."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        raise InputError(f"it is not valid Python: {error.args[0]}", file, f"line {line}" if line else None) from None
    tree.body = [node for node in tree.body if not (isinstance(node, ast.If) and ast.dump(node.test) == _MAIN_GUARD)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree
