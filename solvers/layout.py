"""The files of a solution's directory. Loads no torch."""

MODEL = "model.safetensors"
RESULT = "result.json"
HISTORY = "history.json"
RECIPE = "recipe.toml"
PAGE = "report.html"
