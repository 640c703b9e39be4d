summary: Python with uv
detect: [uv.lock]
priority: 10
setup: uv sync --frozen --all-extras
gates:
  test: uv run --no-sync pytest -q
conventions:
  - Test with pytest, in the layout the project already has.
  - Annotate new functions, and catch only the exceptions you can handle.
  - Add a dependency with `uv add`, and never edit uv.lock by hand.
