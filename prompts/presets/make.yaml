summary: Make
detect: [Makefile]
priority: -1
gates:
  test: make test
  check: make check
  lint: make lint
fallbacks:
  build: make build
when:
  test: ["Makefile~^test:"]
  check: ["Makefile~^check: & !Makefile~^test:"]
  lint: ["Makefile~^lint:"]
  build: ["Makefile~^build:"]
