summary: Go modules
detect: [go.mod]
priority: 5
setup: go mod download
gates:
  test: go test ./...
  lint: go vet ./...
conventions:
  - Format with gofmt, and run `go mod tidy` after changing dependencies.
  - Handle every error, or wrap it with %w and return it.
  - Pass a context to whatever can block.
