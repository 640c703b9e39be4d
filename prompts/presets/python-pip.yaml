summary: Python with pip
detect: [pyproject.toml, requirements.txt, setup.py]
setup: >-
  python3 -m venv .venv && echo '*' > .venv/.gitignore
  && for file in requirements.txt requirements-dev.txt requirements-test.txt;
  do [ ! -f $file ] || .venv/bin/pip install -q -r $file || exit; done
  && if [ -f setup.py ] || grep -qs '^\[build-system]\|^\[project]' pyproject.toml; then .venv/bin/pip install -q -e .; fi
  && .venv/bin/pip install -q pytest
gates:
  test: .venv/bin/python -m pytest -q
conventions:
  - Test with pytest, in the layout the project already has.
  - Annotate new functions, and catch only the exceptions you can handle.
  - Use the interpreter in .venv, and declare a new dependency where the project lists the others.
